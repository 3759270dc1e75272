/* The exponential, the logistic function and tanh without libm, within a few units of the last place. */
#ifndef ARENAC_EXPONENTIAL_H
#define ARENAC_EXPONENTIAL_H

#include "arenac_quad.h"

/* The compiler cannot fuse this product with an addition. Fusing pays where one sum takes many products. Elsewhere it
 * costs a copy of the addend, a cycle more on the Cortex-M4, and on the M7 a wait before each addition that follows. */
ARENAC_INLINE float arenac_unfused(float x, float y)
{
    float product = x * y;
#if ARENAC_HAS_FPU && !ARENAC_HAS_HELIUM
    __asm__("" : "+t"(product));
#endif
    return product;
}

/* sum + x * y. A fused multiply-add takes a cycle more on the Cortex-M4, so there the compiler is kept from fusing.
 * An FPU with doubles, or Helium, shows a faster core. */
ARENAC_INLINE float arenac_then_add(float sum, float x, float y)
{
#if ARENAC_HAS_FPU && defined(__ARM_FP) && !(__ARM_FP & 8) && !ARENAC_HAS_HELIUM
    return sum + arenac_unfused(x, y);
#else
    return arenac_add_product(sum, x, y);
#endif
}

/* e^x is power * (1 + rest), where the power is one of 2. */
typedef struct {
    float power, rest;
} arenac_power;

typedef union {
    float value;
    uint32_t bits;
} arenac_float_bits;

#define ARENAC_LARGEST_EXPONENT 0x42AE0000u /* the bits of 87 */

/* Comparing bits takes one test for both signs. NaN fails it too. */
ARENAC_INLINE bool arenac_is_moderate(float x)
{
    const arenac_float_bits argument = {x};
    return argument.bits << 1 <= ARENAC_LARGEST_EXPONENT << 1;
}

/* NaN stays NaN. */
ARENAC_INLINE float arenac_limited(float x, float limit)
{
    return x > limit ? limit : x < -limit ? -limit : x;
}

/* For a moderate argument, or NaN. */
ARENAC_INLINE arenac_power arenac_moderate_power_of(float x)
{
    const float rounder = 0x1.8p23f; /* adding it leaves the nearest whole number in the lowest bits */
    arenac_float_bits exponent = {arenac_then_add(rounder, x, 1.44269504f)};
    const float whole = exponent.value - rounder;
    const float r = arenac_then_add(arenac_then_add(x, whole, -0.693359375f), whole, 2.12194440e-4f);
    /* The best fit for |r| up to half of ln 2. */
    const float lower = arenac_then_add(0.499992316f, r, 0.166671146f);
    const float upper = arenac_then_add(0.0418901484f, r, 0.00831252185f), square = r * r;
    exponent.bits = (exponent.bits << 23) + 0x3F800000u;
    const arenac_power result = {exponent.value,
                                 arenac_then_add(r, square, arenac_then_add(lower, square, upper))};
    return result;
}

/* An argument beyond 87 counts as 87. */
ARENAC_INLINE arenac_power arenac_power_of(float x)
{
    return arenac_moderate_power_of(arenac_is_moderate(x) ? x : arenac_limited(x, 87.0f));
}

/* e^x + addend. With -1 it is precise around 0 too. */
ARENAC_INLINE float arenac_power_plus(arenac_power e, float addend)
{
    return arenac_then_add(e.power + addend, e.power, e.rest);
}

ARENAC_INLINE float arenac_exp(float x)
{
    const bool is_moderate = arenac_is_moderate(x);
    const arenac_power e = arenac_power_of(is_moderate ? x : 0.5f * x);
    const float value = arenac_then_add(e.power, e.power, e.rest);
    return is_moderate ? value : value * value;
}

ARENAC_INLINE float arenac_logistic(float x)
{
    return 1.0f / arenac_power_plus(arenac_power_of(-x), 1.0f);
}

ARENAC_INLINE float arenac_tanh(float x)
{
    const float less_one = arenac_power_plus(arenac_power_of(x + x), -1.0f);
    return less_one / (less_one + 2.0f);
}

#endif
