#include "arenac_optimize.h"

#include "arenac_winograd.h"

#define POSITIONS 16
#define SUMS_BYTES (POSITIONS * 2 * 4 * 4) /* for two tiles and four channels */

typedef int16_t tile_value ARENAC_MAY_ALIAS;

void arenac_winograd(const arenac_winograd_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                     void *scratch, const arenac_slice *slice)
{
    const int32_t row_values = layer->chunk_width / 4 * POSITIONS * layer->band.channels; /* half a row of tiles */
    const int32_t block_words = 2 * POSITIONS * layer->band.channels + 12, width = layer->output.width;
    void *sums = (int8_t *)scratch + layer->band_bytes, *room = (int8_t *)sums + SUMS_BYTES;
    int16_t *tiles = room;

    /* Tiles count from the slice's first row. Below its last input row they find padding, which no output uses. */
    const arenac_axis filter = {3, 1, 1, layer->band.y.padding};
    const arenac_band read = arenac_band_of(&filter, layer->band.input.height, slice);
    arenac_band_layout layout = layer->band;
    layout.input.height = read.first_row + read.rows;
    layout.y.padding -= slice->first_row;
    arenac_moving_band band;
    band.layout = &layout;
    band.room = scratch;
    band.input = input;
    band.first_row = read.first_row;

    for (int32_t done = 0; done < width; done += layer->chunk_width) {
        const int32_t x = arenac_min(done, width - layer->chunk_width); /* the last chunk may repeat a few pixels */
        layout.x.padding = layer->band.x.padding - x;
        arenac_aim_band(&band, 0, layer->chunk_width + 2);
        for (int32_t top = 0; top < slice->rows; top += layer->chunk_height) {
            const int32_t rows = arenac_min(layer->chunk_height, slice->rows - top);
            for (int32_t y = 0; y < rows; y += 2) {
                layer->convert(tiles + y * row_values, arenac_fill_band(&band, (top + y) / 2), layer);
            }
            for (int32_t c = 0; c < slice->channels; c += 4) {
                for (int32_t y = 0; y < rows; y += 2) {
                    int8_t *upper = output + (top + y) * layer->output.row_stride + x * layer->output.pixel_stride + c;
                    int8_t *lower = y + 1 < rows ? upper + layer->output.row_stride : upper;
                    layer->multiply(tiles + y * row_values, weights + c / 4 * block_words, upper, lower, sums, layer);
                }
            }
        }
    }
}

/* Where a tile's channel lies within a position. */
ARENAC_INLINE int32_t place(int32_t tile, int32_t channel)
{
    return channel / 4 * 8 + channel % 2 * 4 + tile % 2 * 2 + channel / 2 % 2;
}

void arenac_transform_tiles(int16_t *tiles, const int8_t *band, const arenac_winograd_layer *layer)
{
    static const int8_t first[4] = {0, 1, 2, 1}, second[4] = {2, 2, 1, 3}, sign[4] = {-1, 1, -1, -1};
    const int32_t channels = layer->band.channels;
    for (int32_t tile = 0; tile < layer->chunk_width / 2; tile++) {
        for (int32_t position = 0; position < POSITIONS; position++) {
            const int32_t y = position / 4, x = position % 4, a = first[y] * channels, b = second[y] * channels;
            const int8_t *left = band + (2 * tile + first[x]) * 4 * channels;
            const int8_t *right = band + (2 * tile + second[x]) * 4 * channels;
            tile_value *values = tiles + (tile / 2 * POSITIONS + position) * 2 * channels;
            for (int32_t c = 0; c < channels; c++) {
                const int32_t one = left[a + c] + sign[y] * left[b + c], other = right[a + c] + sign[y] * right[b + c];
                values[place(tile, c)] = (int16_t)(one + sign[x] * other);
            }
        }
    }
}

void arenac_multiply_tiles(const int16_t *tiles, const uint32_t *weights, int8_t *upper, int8_t *lower, uint32_t *sums,
                           const arenac_winograd_layer *layer)
{
    const int32_t channels = layer->band.channels;
    const uint32_t *records = weights + 2 * POSITIONS * channels;
    for (int32_t i = 0; i < 2 * layer->chunk_width; i++) {
        const int32_t tile = i / 4, channel = i % 4;
        const uint32_t *word = weights + channel;
        for (int32_t position = 0; position < POSITIONS; position++) {
            const tile_value *pair = tiles + (tile / 2 * POSITIONS + position) * 2 * channels + place(tile, 0);
            uint32_t sum = 0;
            for (int32_t c = 0; c < channels; c += 2, pair += 4, word += 4) {
                sum += (uint32_t)(pair[0] * (int16_t)*word + pair[1] * (int16_t)(*word >> 16));
            }
            sums[position] = sum;
        }
        for (int32_t x = 0; x < 2; x++) {
            uint32_t rows[4];
            for (int32_t y = 0; y < 4; y++) {
                const uint32_t *m = sums + 4 * y;
                rows[y] = x == 0 ? m[0] + m[1] + m[2] : m[1] - m[2] - m[3];
            }
            const int32_t at = (2 * tile + x) * layer->output.pixel_stride + channel;
            const int32_t above = (int32_t)(rows[0] + rows[1] + rows[2]);
            const int32_t below = (int32_t)(rows[1] - rows[2] - rows[3]);
            lower[at] = (int8_t)arenac_finish((uint32_t)(below / 4), records, channel, &layer->packing);
            upper[at] = (int8_t)arenac_finish((uint32_t)(above / 4), records, channel, &layer->packing);
        }
    }
}
