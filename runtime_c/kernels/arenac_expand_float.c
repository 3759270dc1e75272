#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_expand.h"
#include "arenac_quad.h"

const uint32_t *arenac_expand_halves(void *factors, const uint32_t *narrow, const arenac_expanding_layer *layer)
{
    for (arenac_real *next = factors, *end = next + layer->factor_words; next != end; next += 4, narrow += 2) {
        const uint32_t first = narrow[0], second = narrow[1];
        next[0] = arenac_value_of_half(first);
        next[1] = arenac_value_of_half(first >> 16);
        next[2] = arenac_value_of_half(second);
        next[3] = arenac_value_of_half(second >> 16);
    }
    return narrow;
}

const uint32_t *arenac_expand_bytes(void *factors, const uint32_t *narrow, const arenac_expanding_layer *layer)
{
    const arenac_real *scales = (const void *)narrow;
    const arenac_quad by = arenac_quad_of(scales[0], scales[1], scales[2], scales[3]);
    narrow += 4;
    for (arenac_real *next = factors, *end = next + layer->factor_words; next != end; next += 4) {
        const uint32_t bytes = *narrow++;
        next[0] = by.a * (float)(int8_t)bytes;
        next[1] = by.b * (float)(int8_t)(bytes >> 8);
        next[2] = by.c * (float)(int8_t)(bytes >> 16);
        next[3] = by.d * (float)(int8_t)(bytes >> 24);
    }
    return narrow;
}
