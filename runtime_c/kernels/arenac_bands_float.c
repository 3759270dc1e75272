#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_bands.h"

void arenac_bands(const arenac_bands_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const arenac_float_bounds bounds = layer->bounds;
    const int32_t *const last = layer->bands + 2 * layer->channels;
    arenac_any_float *target = output;
    for (int32_t row = 0; row < slice->rows; row++) {
        const arenac_any_float *const values = (const arenac_any_float *)input + row * layer->depth;
        const float *factor = layer->factors;
        for (const int32_t *band = layer->bands; band != last; band += 2) {
            const arenac_any_float *x = values + band[0], *const end = x + band[1];
            float total = *factor++;
            while (x != end) {
                total += *x++ * *factor++;
            }
            *target++ = ARENAC_WITHIN(total, bounds);
        }
    }
}
