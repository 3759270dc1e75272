#include "arenac_optimize.h"

#include "arenac_weighted.h"

/* Gives each of `pixels` output pixels, from number `done` of the row y on, a band of its own. */
static void gather_windows(const arenac_conv_layer *layer, arenac_moving_band band, int32_t y, int32_t done,
                           int32_t pixels)
{
    const int32_t width = layer->output.width, whole_rows = done / width;
    for (int32_t row = y + whole_rows, x = done - whole_rows * width; pixels > 0; pixels--, band.room += layer->step) {
        arenac_aim_band(&band, x, layer->band.x.size);
        (void)arenac_fill_band(&band, row);
        if (++x == width) {
            x = 0;
            row++;
        }
    }
}

ARENAC_INLINE void multiply_chunk(const arenac_conv_layer *layer, const int8_t *windows, const uint32_t *weights,
                                  int8_t *output, int8_t *scratch, int32_t channels, int32_t pixels)
{
    const int32_t in_tiles = pixels == layer->chunk ? pixels : pixels & -layer->tile;
    if (in_tiles != 0 && layer->convert != NULL) {
        layer->convert(scratch + layer->band_bytes, windows, in_tiles);
        layer->multiply_tiles(scratch + layer->band_bytes, weights, output, channels, in_tiles, layer);
    } else if (in_tiles != 0) {
        layer->multiply_tiles(windows, weights, output, channels, in_tiles, layer);
    }
    for (int32_t i = in_tiles; i < pixels; i++) {
        layer->multiply_pixel(windows + i * layer->step, weights, output + i * layer->output.pixel_stride, channels, 1,
                              layer);
    }
}

void arenac_conv(const arenac_conv_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                 void *scratch, const arenac_slice *slice)
{
    const arenac_band_layout *layout = &layer->band;
    const int32_t rows = layer->joins_rows ? slice->rows : 1, count = rows * layer->output.width;
    arenac_moving_band band;
    band.layout = layout;
    band.room = scratch;
    band.input = input;
    band.first_row = arenac_band_of(&layout->y, layout->input.height, slice).first_row;

    for (int32_t done = 0; done < count; done += layer->chunk) {
        const int32_t pixels = arenac_min(layer->chunk, count - done);
        if (layer->windows == ARENAC_SLIDING) {
            arenac_aim_band(&band, done, (pixels - 1) * layout->x.stride + layout->x.size);
        }
        for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y += rows) {
            const int8_t *windows = scratch;
            if (layer->windows == ARENAC_IN_PLACE) {
                windows = input + arenac_row_offset(&layout->input, y * layout->y.stride, band.first_row) +
                          done * layer->step;
            } else if (layer->windows == ARENAC_SLIDING) {
                windows = arenac_fill_band(&band, y);
            } else {
                gather_windows(layer, band, y, done, pixels);
            }
            int8_t *target = output + arenac_row_offset(&layer->output, y, slice->first_row);
            multiply_chunk(layer, windows, weights, target + done * layer->output.pixel_stride, scratch,
                           slice->channels, pixels);
        }
    }
}

/* Adds a window's products to a block's sums, and returns the block's records. */
typedef const uint32_t *summing(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                const arenac_conv_layer *layer);

static const uint32_t *sum_plain(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                 const arenac_conv_layer *layer)
{
    const int32_t group = layer->packing.group;
    const int8_t *factors = (const int8_t *)weights;
    for (int32_t first = 0; first < layer->depth; first += group) {
        const int32_t count = arenac_min(group, layer->depth - first);
        for (int32_t c = 0; c < layer->packing.block_channels; c++, factors += group) {
            uint32_t sum = sums[c];
            for (int32_t i = 0; i < count; i++) {
                sum += (uint32_t)(window[first + i] * factors[i]);
            }
            sums[c] = sum;
        }
    }
    return weights + (factors - (const int8_t *)weights) / 4;
}

static const uint32_t *sum_crossed(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                   const arenac_conv_layer *layer)
{
    for (int32_t i = 0, last = layer->depth - 1; i <= last; i += 4) {
        for (int32_t word = 0; word < 2 * layer->packing.block_channels; word++, weights++) {
            const int32_t at = i + word % 2 * 2;
            const int32_t second = (int16_t)*weights, first = (int16_t)((*weights + 0x8000) >> 16);
            sums[word / 2] +=
                (uint32_t)(window[arenac_min(at, last)] * first + window[arenac_min(at + 1, last)] * second);
        }
    }
    return weights;
}

/* Adds a pair of inputs, times a word of weights, to the sums of two channels. */
ARENAC_INLINE void accumulate(uint32_t sums[2], int32_t first, int32_t second, uint32_t word, int32_t carry)
{
    const int32_t first_high = ((int16_t)word + carry) >> 8, second_high = ((int16_t)(word >> 16) + carry) >> 8;
    sums[0] += (uint32_t)(first * (int8_t)word + second * (int8_t)(word >> 16));
    sums[1] += (uint32_t)(first * first_high + second * second_high);
}

/* Four inputs are the pairs (0, 2) and (1, 3), as SXTB16 makes them. One past the end has weights of zero. */
static const uint32_t *sum_pairs(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                 const arenac_conv_layer *layer)
{
    const int32_t carry = layer->packing.order == ARENAC_MERGED ? 128 : 0, last = layer->depth - 1;
    for (int32_t i = 0; i <= last; i += 4) {
        for (int32_t odd = 0; odd < 2; odd++, weights += 2) {
            const int32_t first = window[arenac_min(i + odd, last)], second = window[arenac_min(i + odd + 2, last)];
            accumulate(sums, first, second, weights[0], carry);
            accumulate(sums + 2, first, second, weights[1], carry);
        }
    }
    return weights;
}

void arenac_multiply(const void *windows, const uint32_t *weights, int8_t *output, int32_t channels, int32_t pixels,
                     const arenac_conv_layer *layer)
{
    const arenac_packing *packing = &layer->packing;
    summing *sum =
        packing->order >= ARENAC_PAIRED ? sum_pairs : packing->order == ARENAC_CROSSED ? sum_crossed : sum_plain;
    for (int32_t p = 0; p < pixels; p++) {
        const int8_t *window = (const int8_t *)windows + p * layer->step;
        const uint32_t *next = weights;
        for (int32_t first = 0; first < channels; first += packing->block_channels) {
            uint32_t sums[4] = {0, 0, 0, 0};
            next = sum(sums, window, next, layer);
            for (int32_t c = 0; c < packing->block_channels && first + c < channels; c++) {
                output[p * layer->output.pixel_stride + first + c] = arenac_finish(sums[c], next, c, packing);
            }
            next += 3 * packing->block_channels;
        }
    }
}
