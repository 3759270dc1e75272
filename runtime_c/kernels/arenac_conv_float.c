#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_quad.h"
#include "arenac_weighted.h"

enum { LOW = 4, HIGH, RECORD_WORDS };

ARENAC_INLINE arenac_quad quad_at(const arenac_real *four)
{
    return arenac_quad_of(four[0], four[1], four[2], four[3]);
}

ARENAC_INLINE float activated(float value, const arenac_real *record)
{
    return value < record[LOW] ? record[LOW] : value > record[HIGH] ? record[HIGH] : value;
}

void arenac_multiply_reals(const void *windows, const uint32_t *weights, int8_t *output, int32_t channels,
                           int32_t pixels, const arenac_conv_layer *layer)
{
    const arenac_real *block = (const void *)weights;
    for (int32_t first = 0; first < channels; first += 4, block += 4 * layer->depth + RECORD_WORDS) {
        const arenac_real *record = block + 4 * layer->depth;
        for (int32_t p = 0; p < pixels; p++) {
            const arenac_real *window = (const void *)((const int8_t *)windows + p * layer->step);
            arenac_real *target = (void *)(output + p * layer->output.pixel_stride);
            arenac_quad sums = quad_at(record);
            for (const arenac_real *factors = block; factors != record; factors += 4) {
                sums = arenac_add_multiple(sums, *window++, quad_at(factors));
            }
            const float four[4] = {sums.a, sums.b, sums.c, sums.d};
            for (int32_t c = 0; c < arenac_min(4, channels - first); c++) {
                target[first + c] = activated(four[c], record);
            }
        }
    }
}

void arenac_filter_reals(const arenac_tap *taps, const uint32_t *weights, int8_t *output, int32_t channels,
                         int32_t offset, const arenac_depthwise_layer *layer)
{
    const int32_t count = layer->y.size * layer->x.size;
    arenac_real *target = (void *)output;
    for (int32_t c = 0; c < channels; c++) {
        const arenac_real *block = (const void *)(weights + c / 4 * layer->block_words), *record = block + 4 * count;
        float sum = record[c % 4];
        for (int32_t t = 0; t < count; t++) {
            const arenac_real *pixel = (const void *)(taps[t] + offset);
            sum = arenac_add_product(sum, pixel[c], block[4 * t + c % 4]);
        }
        target[c] = activated(sum, record);
    }
}
