#include "arenac_optimize.h"

#include "arenac_layers.h"

#define HEADROOM (1 << 20)

/* No multiplier of an addition shifts left. */
ARENAC_INLINE int32_t scale_down(int32_t value, arenac_multiplier by)
{
    return arenac_rounding_shift(arenac_doubling_high_multiply(value, by.mantissa), by.right_shift);
}

void arenac_add_by_tables(const int8_t *first, const int8_t *second, int8_t *output, int32_t count,
                          const int32_t *tables, const arenac_add_layer *layer)
{
    for (int32_t i = 0; i < count; i++) {
        const int32_t sum = tables[2 + (uint8_t)first[i]] + tables[2 + 256 + (uint8_t)second[i]];
        output[i] = arenac_clamp(scale_down(sum, layer->multiplier) + layer->range.zero_point, &layer->range);
    }
}

void arenac_add_run(const int8_t *first, const int8_t *second, int8_t *output, int32_t count, const int32_t *tables,
                    const arenac_add_layer *layer)
{
    (void)tables;
    const int32_t first_step = layer->first.view.channels == layer->output.channels;
    const int32_t second_step = layer->second.view.channels == layer->output.channels;
    for (const int8_t *end = output + count; output < end; first += first_step, second += second_step) {
        const int32_t sum = scale_down((*first - layer->first.zero_point) * HEADROOM, layer->first.multiplier) +
                            scale_down((*second - layer->second.zero_point) * HEADROOM, layer->second.multiplier);
        *output++ = arenac_clamp(scale_down(sum, layer->multiplier) + layer->range.zero_point, &layer->range);
    }
}

void arenac_add(const arenac_add_layer *layer, const int8_t *first, const int8_t *second, int8_t *output,
                const arenac_slice *slice)
{
    const arenac_view *a = &layer->first.view, *b = &layer->second.view, *sum = &layer->output;
    const int32_t channels = slice->channels;
    const bool row_is_one_run = a->pixel_stride == channels && b->pixel_stride == channels &&
                                sum->pixel_stride == channels && a->channels == b->channels;
    const bool is_one_run = row_is_one_run && a->row_stride == sum->width * channels &&
                            b->row_stride == a->row_stride && sum->row_stride == a->row_stride;
    const int32_t rows = is_one_run ? slice->rows : 1, runs = row_is_one_run ? 1 : sum->width;
    for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y += rows) {
        for (int32_t x = 0; x < runs; x++) {
            layer->run(first + arenac_row_offset(a, y, slice->first_row) + x * a->pixel_stride,
                       second + arenac_row_offset(b, y, slice->first_row) + x * b->pixel_stride,
                       output + arenac_row_offset(sum, y, slice->first_row) + x * sum->pixel_stride,
                       row_is_one_run ? rows * sum->width * channels : channels, layer->tables, layer);
        }
    }
}
