/* TFLite's fixed-point arithmetic. Like TFLite, it takes >> of a negative number to keep the sign. */
#ifndef ARENAC_FIXED_POINT_H
#define ARENAC_FIXED_POINT_H

#include "arenac_internal.h"

/* The factor mantissa * 2^(left_shift - right_shift - 31). */
typedef struct {
    int32_t mantissa, left_shift, right_shift;
} arenac_multiplier;

typedef struct {
    int32_t zero_point, low, high;
} arenac_output_range;

ARENAC_INLINE int32_t arenac_doubling_high_multiply(int32_t a, int32_t b)
{
    return (int32_t)(((int64_t)a * b + 0x40000000) >> 31);
}

/* Divides by 2^shift, rounding halves away from zero. */
ARENAC_INLINE int32_t arenac_rounding_shift(int32_t value, int32_t shift)
{
    const uint32_t mask = (UINT32_C(1) << shift) - 1;
    const uint32_t threshold = (mask >> 1) + ((uint32_t)value >> 31);
    return (value >> shift) + (((uint32_t)value & mask) > threshold);
}

/* For sums of int8, which leave room for half of the count. */
ARENAC_INLINE int32_t arenac_rounded_mean(int32_t sum, int32_t count)
{
    return (sum + (sum > 0 ? count / 2 : -(count / 2))) / count;
}

ARENAC_INLINE int32_t arenac_within(int32_t value, int32_t low, int32_t high)
{
    return arenac_min(arenac_max(value, low), high);
}

/* gcc finds the instruction only where the limits are not used again nearby. */
ARENAC_INLINE int16_t arenac_saturated_int16(int32_t value)
{
#if defined(__GNUC__) && defined(__ARM_FEATURE_SAT)
    return (int16_t)__builtin_arm_ssat(value, 16);
#else
    return (int16_t)arenac_within(value, INT16_MIN, INT16_MAX);
#endif
}

/* For a value that its left shift cannot overflow. */
ARENAC_INLINE int32_t arenac_scale_small(int32_t value, const arenac_multiplier *by)
{
    const int32_t shifted = (int32_t)((uint32_t)value << by->left_shift);
    return arenac_rounding_shift(arenac_doubling_high_multiply(shifted, by->mantissa), by->right_shift);
}

/* Saturates where TFLite overflows, and leaves room for a zero point. */
ARENAC_INLINE int32_t arenac_scale(int32_t value, const arenac_multiplier *by)
{
    if (by->left_shift != 0) {
        const int32_t largest = (INT32_MAX - 256) >> by->left_shift;
        value = arenac_within(value, -largest, largest);
    }
    return arenac_scale_small(value, by);
}

/* Only the shift rounds, and halves go up. It must be at least 1, and the left shift must not overflow. */
ARENAC_INLINE int32_t arenac_scale_rounding_once(int32_t value, const arenac_multiplier *by)
{
    const int32_t upper = (int32_t)((int64_t)(int32_t)((uint32_t)value << by->left_shift) * by->mantissa >> 31);
    return ((upper >> (by->right_shift - 1)) + 1) >> 1;
}

ARENAC_INLINE int8_t arenac_clamp(int32_t value, const arenac_output_range *range)
{
    return (int8_t)arenac_min(arenac_max(value, range->low), range->high);
}

/* Adds the zero point, and clamps. */
ARENAC_INLINE int32_t arenac_into_range(int32_t steps, const arenac_output_range *range)
{
    return arenac_min(arenac_max((int32_t)((uint32_t)steps + (uint32_t)range->zero_point), range->low), range->high);
}

ARENAC_INLINE int8_t arenac_requantize(int32_t sum, const arenac_multiplier *by, const arenac_output_range *range)
{
    return (int8_t)arenac_into_range(arenac_scale(sum, by), range);
}

#endif
