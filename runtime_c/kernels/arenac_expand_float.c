#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_expand.h"
#include "arenac_quad.h"

ARENAC_INLINE arenac_quad four_halves(const uint32_t *words)
{
#if ARENAC_HAS_FPU
    const arenac_real *both = (const void *)words;
    arenac_quad four;
    __asm__("vcvtb.f32.f16 %0, %4\n vcvtt.f32.f16 %1, %4\n vcvtb.f32.f16 %2, %5\n vcvtt.f32.f16 %3, %5"
            : "=&t"(four.a), "=&t"(four.b), "=&t"(four.c), "=&t"(four.d)
            : "t"(both[0]), "t"(both[1]));
    return four;
#else
    return arenac_quad_of(arenac_value_of_half(words[0]), arenac_value_of_half(words[0] >> 16),
                          arenac_value_of_half(words[1]), arenac_value_of_half(words[1] >> 16));
#endif
}

ARENAC_INLINE arenac_quad times_scales(const int8_t *bytes, arenac_quad by)
{
    return arenac_quad_of(by.a * bytes[0], by.b * bytes[1], by.c * bytes[2], by.d * bytes[3]);
}

ARENAC_INLINE void store(arenac_real *to, arenac_quad four)
{
    to[0] = four.a;
    to[1] = four.b;
    to[2] = four.c;
    to[3] = four.d;
}

const uint32_t *arenac_expand_halves(void *factors, const uint32_t *narrow, const arenac_expanding_layer *layer)
{
    for (arenac_real *next = factors, *end = next + layer->factor_words; next != end; next += 4, narrow += 2) {
        store(next, four_halves(narrow));
    }
    return narrow;
}

const uint32_t *arenac_expand_bytes(void *factors, const uint32_t *narrow, const arenac_expanding_layer *layer)
{
    const arenac_real *scales = (const void *)narrow;
    const arenac_quad by = arenac_quad_of(scales[0], scales[1], scales[2], scales[3]);
    narrow += 4;
    const int32_t count = layer->factor_words;
    const int8_t *bytes = (const void *)narrow;
    arenac_real *wide = factors;
    int32_t i = 0;
    for (; i + 8 <= count; i += 8) { /* each step waits for the one before, so eight go side by side */
        const arenac_quad first = times_scales(&bytes[i], by), second = times_scales(&bytes[i + 4], by);
        store(&wide[i], first);
        store(&wide[i + 4], second);
    }
    if (i < count) {
        store(&wide[i], times_scales(&bytes[i], by));
    }
    return &narrow[count / 4];
}
