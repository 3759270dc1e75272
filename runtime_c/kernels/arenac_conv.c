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
    if (in_tiles != 0) {
        const int8_t *factors = windows;
        if (layer->convert != NULL) {
            layer->convert(scratch + layer->band_bytes, windows, in_tiles);
            factors = scratch + layer->band_bytes;
        }
        layer->multiply_tiles(factors, weights, output, channels, in_tiles, layer);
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
