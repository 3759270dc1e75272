#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_quad.h"
#include "arenac_weighted.h"

enum { LOW = 4, HIGH, RECORD_WORDS };

ARENAC_INLINE arenac_quad quad_at(const arenac_real *four)
{
    return arenac_quad_of(four[0], four[1], four[2], four[3]);
}

void arenac_multiply_reals(const void *windows, const uint32_t *weights, int8_t *output, int32_t channels,
                           int32_t pixels, const arenac_conv_layer *layer)
{
    const arenac_real *block = (const void *)weights;
    for (int32_t first = 0; first < channels; first += 4, block += 4 * layer->depth + RECORD_WORDS) {
        const arenac_real *record = block + 4 * layer->depth, low = record[LOW], high = record[HIGH];
        for (int32_t p = 0; p < pixels; p++) {
            const arenac_real *window = (const void *)((const int8_t *)windows + p * layer->step);
            arenac_real *target = (void *)(output + p * layer->output.pixel_stride);
            arenac_quad sums = quad_at(record);
            for (const arenac_real *factors = block; factors != record; factors += 4) {
                sums = arenac_add_multiple(sums, *window++, quad_at(factors));
            }
            const float four[4] = {sums.a, sums.b, sums.c, sums.d};
            for (int32_t c = 0; c < arenac_min(4, channels - first); c++) {
                target[first + c] = four[c] < low ? low : four[c] > high ? high : four[c];
            }
        }
    }
}
