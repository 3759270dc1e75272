#include "arenac_optimize.h"

#include <string.h>

#include "arenac_weighted.h"

/* These loops are too short to gain from the vectors that -O3 would set up for them. */
#define KEEP_SCALAR(variable) __asm__("" : "+r"(variable))

/* Points each tap of the window at (top, left) to its pixel, or to the padding. As a function of its own, it has
 * registers for all that its loops need. */
ARENAC_NO_INLINE static void aim_taps(const arenac_depthwise_layer *layer, arenac_tap *taps, const int8_t *input,
                                      int32_t first_input_row, int32_t top, int32_t left, const int8_t *padding)
{
    const arenac_view *view = &layer->input;
    const int32_t dilation = layer->x.dilation, step = dilation * view->pixel_stride;
    for (int32_t y = top, rows = layer->y.size; rows > 0; rows--, y += layer->y.dilation) {
        const uint32_t width = (uint32_t)y < (uint32_t)view->height ? (uint32_t)view->width : 0;
        const arenac_tap *end = taps + layer->x.size;
        int32_t x = left, at = arenac_row_offset(view, y, first_input_row) + left * view->pixel_stride;
        do {
            *taps++ = (uint32_t)x < width ? input + at : padding;
            x += dilation;
            at += step;
            KEEP_SCALAR(taps);
        } while (taps != end);
    }
}

static void move_taps(arenac_tap *taps, int32_t count, int32_t step, const int8_t *padding)
{
    for (const arenac_tap *end = taps + count; taps != end; taps++) {
        if (*taps != padding) {
            *taps += step;
        }
        KEEP_SCALAR(taps);
    }
}

/* Scratch holds the taps, at 8 bytes each so that a 64-bit host can run the same plan, then a pixel of padding. */
void arenac_depthwise(const arenac_depthwise_layer *layer, const int8_t *input, int8_t *output,
                      const uint32_t *weights, void *scratch, const arenac_slice *slice)
{
    const int32_t first_input_row = arenac_band_of(&layer->y, layer->input.height, slice).first_row;
    const int32_t last_inner_left = layer->input.width - 1 - (layer->x.size - 1) * layer->x.dilation;
    const int32_t step = layer->x.stride * layer->input.pixel_stride;
    arenac_tap *taps = scratch;
    int8_t *padding = (int8_t *)scratch + 8 * layer->y.size * layer->x.size;
    if (layer->padded) {
        (void)memset(padding, layer->input_zero_point, (size_t)(layer->input.channels * layer->item_size));
    }

    for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y++) {
        int8_t *row = output + arenac_row_offset(&layer->output, y, slice->first_row);
        const int32_t top = y * layer->y.stride - layer->y.padding;
        const bool rows_inside = top >= 0 && top + (layer->y.size - 1) * layer->y.dilation < layer->input.height;
        int32_t offset = 0;
        for (int32_t x = 0, left = -layer->x.padding; x < layer->output.width; x++, left += layer->x.stride) {
            if (left < layer->x.stride || left > last_inner_left) {
                aim_taps(layer, taps, input, first_input_row, top, left, padding);
                offset = 0;
            } else if (rows_inside) {
                offset += step;
            } else { /* only whole rows are padding */
                move_taps(taps, layer->y.size * layer->x.size, step, padding);
            }
            for (int32_t m = 0; m < layer->multiplier; m++) {
                layer->filter(taps, weights + m * layer->block_words, row + x * layer->output.pixel_stride + m,
                              slice->channels, offset, layer);
            }
        }
    }
}
