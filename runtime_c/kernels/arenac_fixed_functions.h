/* Functions in fixed point. Qm.n is an int32 with m integer and n fraction bits. */
#ifndef ARENAC_FIXED_FUNCTIONS_H
#define ARENAC_FIXED_FUNCTIONS_H

#include "arenac_fixed_point.h"

/* The value must not be 0. */
ARENAC_INLINE int32_t arenac_leading_zeros(uint32_t value)
{
#if defined(__GNUC__) && defined(__ARM_FEATURE_CLZ)
    return __builtin_clz(value);
#else
    int32_t zeros = 0;
    for (; value < 0x80000000u; value <<= 1) {
        zeros++;
    }
    return zeros;
#endif
}

ARENAC_INLINE int32_t arenac_saturating_shift(int32_t value, int32_t shift)
{
    const int32_t most = INT32_MAX >> shift;
    return value > most ? INT32_MAX : value < -most ? INT32_MIN : (int32_t)((uint32_t)value << shift);
}

/* 1 / (1 + fraction) in Q0.31, by three Newton steps in Q2.29 from 48/17 - 32/17 * d. */
ARENAC_INLINE int32_t arenac_one_over_one_plus(uint32_t fraction)
{
    const int32_t half_denominator = (int32_t)((fraction + 0x80000000u) >> 1);
    int32_t estimate = 1515870810 + arenac_doubling_high_multiply(half_denominator, -1010580540);
    for (int step = 0; step < 3; step++) {
        const int32_t error = 0x20000000 - arenac_doubling_high_multiply(half_denominator, estimate);
        estimate += 4 * arenac_doubling_high_multiply(estimate, error);
    }
    return estimate >= 0x40000000 ? INT32_MAX : 2 * estimate;
}

/* Of a positive value that is first scaled to lie from 1 to 2, in Q0.31. */
ARENAC_INLINE int32_t arenac_reciprocal(int32_t value, int32_t leading_zeros)
{
    return arenac_one_over_one_plus(((uint32_t)value << leading_zeros) - 0x80000000u);
}

#endif
