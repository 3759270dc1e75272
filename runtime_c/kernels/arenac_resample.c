#include "arenac_optimize.h"

#include <string.h>

#include "arenac_resample.h"

typedef arenac_any_int16 i16;

#define WEIGHT_BITS 10

void arenac_typed_pool(const arenac_typed_pool_layer *layer, const void *input, void *output,
                       const arenac_slice *slice)
{
    const arenac_view *view = &layer->input;
    const int32_t first_input_row = arenac_band_of(&layer->y, view->height, slice).first_row;
    for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y++) {
        const arenac_slice one_row = {y, 1, 0, 0};
        const arenac_band band = arenac_band_of(&layer->y, view->height, &one_row);
        const uint8_t *source = (const uint8_t *)input + arenac_row_offset(view, band.first_row, first_input_row);
        uint8_t *target = (uint8_t *)output + arenac_row_offset(&layer->output, y, slice->first_row);
        for (int32_t x = 0; x < layer->output.width; x++) {
            const int32_t left = x * layer->x.stride - layer->x.padding, first = arenac_max(left, 0);
            const int32_t columns = arenac_min(left + layer->x.size, view->width) - first;
            const arenac_patch patch = {source + first * view->pixel_stride, band.rows, columns};
            layer->run(&patch, target + x * layer->output.pixel_stride, slice->channels, layer);
        }
    }
}

/* Unlike in arenac_rounded_mean(), the sum may fill its 32 bits. */
ARENAC_INLINE int32_t mean_of(int32_t sum, int32_t count)
{
    const uint32_t magnitude = sum < 0 ? 0 - (uint32_t)sum : (uint32_t)sum;
    const int32_t mean = (int32_t)((magnitude + (uint32_t)count / 2) / (uint32_t)count);
    return sum < 0 ? -mean : mean;
}

ARENAC_POOLING(arenac_average_pool_uint8, uint8_t, int32_t, arenac_output_range, 0, total + x, mean_of(total, count))
ARENAC_POOLING(arenac_average_pool_int16, i16, int32_t, arenac_output_range, 0, total + x, mean_of(total, count))
ARENAC_POOLING(arenac_max_pool_uint8, uint8_t, int32_t, arenac_output_range, 0, arenac_max(total, x), total)
ARENAC_POOLING(arenac_max_pool_int16, i16, int32_t, arenac_output_range, INT16_MIN, arenac_max(total, x), total)

void arenac_resize(const arenac_resize_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const int32_t first_input_row = arenac_band_of(&layer->reads, layer->input.height, slice).first_row;
    const int32_t first_row = slice->first_row * layer->group;
    for (int32_t y = first_row; y < first_row + slice->rows * layer->group; y++) {
        layer->run((const uint8_t *)input + arenac_row_offset(&layer->input, layer->y.positions[y], first_input_row), y,
                   (uint8_t *)output + arenac_row_offset(&layer->output, y, first_row), slice->channels, layer);
    }
}

void arenac_resize_nearest(const uint8_t *row, int32_t y, uint8_t *output, int32_t channels,
                           const arenac_resize_layer *layer)
{
    const int32_t bytes = channels * layer->element_size;
    (void)y;
    for (int32_t x = 0; x < layer->output.width; x++) {
        const uint8_t *source = row + layer->x.positions[x] * layer->input.pixel_stride;
        (void)memcpy(output + x * layer->output.pixel_stride, source, (size_t)bytes);
    }
}

ARENAC_INLINE int32_t between(int32_t first, int32_t second, int32_t share)
{
    return first * (1 << WEIGHT_BITS) + (second - first) * share;
}

/* Halves round away from zero. */
ARENAC_INLINE int32_t wide_between(int32_t first, int32_t second, int32_t share)
{
    const int64_t sum = (int64_t)first * (1 << WEIGHT_BITS) + (int64_t)(second - first) * share;
    return (int32_t)((sum + (1 << (2 * WEIGHT_BITS - 1)) - (sum < 0)) >> (2 * WEIGHT_BITS));
}

#define UPPER between(upper[0], upper[right], across)
#define LOWER between(lower[0], lower[right], across)

ARENAC_BILINEAR(arenac_resize_bilinear_int8, int8_t, int16_t,
                arenac_rounding_shift(between(UPPER, LOWER, down), 2 * WEIGHT_BITS))
ARENAC_BILINEAR(arenac_resize_bilinear_int16, i16, int16_t, wide_between(UPPER, LOWER, down))
