#include "arenac_optimize.h"

#include "arenac_layers.h"

#ifdef __ARM_FEATURE_IDIV
#define FEWEST_MEANS_BY_ROUTINE 1
#else /* without a divider, the reciprocal takes longer than one mean */
#define FEWEST_MEANS_BY_ROUTINE 2
#endif

/* One channel of a run. */
ARENAC_INLINE void pool_channel(const arenac_pool_layer *layer, const int8_t *corner, int8_t *output,
                                const arenac_pool_run *run, bool average)
{
    const int32_t pixel_stride = layer->input.pixel_stride, row_stride = layer->input.row_stride;
    const int32_t rows = run->rows, row_bytes = run->columns * pixel_stride, count = rows * run->columns;
    const int32_t step = layer->x.stride * pixel_stride;
    for (int32_t pixel = 0, pixels = run->pixels; pixel < pixels; pixel++) {
        int32_t result = average ? 0 : INT8_MIN;
        for (int32_t y = 0, at = pixel * step; y < rows; y++, at += row_stride) {
            for (int32_t x = at; x < at + row_bytes; x += pixel_stride) {
                result = average ? result + corner[x] : arenac_max(result, corner[x]);
            }
        }
        output[pixel * layer->output.pixel_stride] =
            arenac_clamp(average ? arenac_rounded_mean(result, count) : result, &layer->range);
    }
}

static void pool_run(const arenac_pool_layer *layer, const int8_t *corner, int8_t *output, int32_t channels,
                     arenac_pool_run *run)
{
    if (layer->reduce != NULL && !(layer->average && run->pixels * channels < FEWEST_MEANS_BY_ROUTINE)) {
        /* A little too large, so that a half rounds away from zero. */
        const uint32_t count = (uint32_t)(run->rows * run->columns);
        run->reciprocal = layer->average && count > 1 ? (int32_t)(0x80000000u / count) + 1 : INT32_MAX;
        layer->reduce(corner, output, channels, run);
        return;
    }
    for (int32_t c = 0; c < channels; c++) {
        if (layer->average) { /* two calls, so that each is compiled without the test in its loop */
            pool_channel(layer, corner + c, output + c, run, true);
        } else {
            pool_channel(layer, corner + c, output + c, run, false);
        }
    }
}

void arenac_pool(const arenac_pool_layer *layer, const int8_t *input, int8_t *output, const arenac_slice *slice)
{
    const arenac_view *view = &layer->input;
    const int32_t first_input_row = arenac_band_of(&layer->y, view->height, slice).first_row;
    for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y++) {
        const arenac_slice one_row = {y, 1, 0, 0};
        const arenac_band band = arenac_band_of(&layer->y, view->height, &one_row);
        const int8_t *source = input + arenac_row_offset(view, band.first_row, first_input_row);
        int8_t *target = output + arenac_row_offset(&layer->output, y, slice->first_row);
        arenac_pool_run run;
        run.rows = band.rows;
        for (int32_t x = 0; x < layer->output.width; x += run.pixels) {
            const int32_t left = x * layer->x.stride - layer->x.padding;
            run.columns = arenac_min(left + layer->x.size, view->width) - arenac_max(left, 0);
            run.pixels = run.columns == layer->x.size ? layer->whole_windows_end - x : 1;
            pool_run(layer, source + arenac_max(left, 0) * view->pixel_stride, target + x * layer->output.pixel_stride,
                     slice->channels, &run);
        }
    }
}
