/* Four floats that stay in registers. */
#ifndef ARENAC_QUAD_H
#define ARENAC_QUAD_H

#include "arenac_arithmetic.h"
#include "arenac_assembly.h"

typedef struct {
    float a, b, c, d;
} arenac_quad;

/* One instruction where the FPU has it. ISO C modes would not choose that by themselves. */
ARENAC_INLINE float arenac_add_product(float sum, float x, float y)
{
#if defined(__ARM_FEATURE_FMA) && defined(__ARM_FP) && defined(__GNUC__)
    return __builtin_fmaf(x, y, sum);
#else
    return sum + x * y;
#endif
}

/* Of the finite float16 in the lower half of `bits`. */
ARENAC_INLINE float arenac_value_of_half(uint32_t bits)
{
    union {
        uint32_t bits;
        float value;
    } word = {bits};
#if ARENAC_HAS_THUMB && defined(__ARM_FP)
    __asm__("vcvtb.f32.f16 %0, %0" : "+t"(word.value));
    return word.value;
#else
    word.bits = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13;
    return word.value * 0x1p112f; /* moves the exponent, of subnormal numbers too */
#endif
}

ARENAC_INLINE arenac_quad arenac_quad_of(float a, float b, float c, float d)
{
    const arenac_quad quad = {a, b, c, d};
    return quad;
}

ARENAC_INLINE arenac_quad arenac_add_pairwise(arenac_quad sums, arenac_quad x, arenac_quad y)
{
    return arenac_quad_of(arenac_add_product(sums.a, x.a, y.a), arenac_add_product(sums.b, x.b, y.b),
                          arenac_add_product(sums.c, x.c, y.c), arenac_add_product(sums.d, x.d, y.d));
}

ARENAC_INLINE arenac_quad arenac_add_multiple(arenac_quad sums, float x, arenac_quad y)
{
    return arenac_add_pairwise(sums, arenac_quad_of(x, x, x, x), y);
}

#endif
