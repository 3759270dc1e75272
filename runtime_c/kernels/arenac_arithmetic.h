/* How sums of products become outputs, in the layers that take any type. */
#ifndef ARENAC_ARITHMETIC_H
#define ARENAC_ARITHMETIC_H

#include "arenac_fixed_point.h"

/* Layers of other types use the same bytes of an arena before and after. */
typedef float arenac_real ARENAC_MAY_ALIAS;
typedef int16_t arenac_short ARENAC_MAY_ALIAS;

typedef struct {
    float low, high;
    const float *scales; /* for each channel, if the weights are int8 */
} arenac_float_arithmetic;

typedef enum {
    ARENAC_ROUND_TWICE, /* 32-bit sums and biases. A factor is a mantissa, a left shift and a right shift */
    ARENAC_ROUND_WIDE,  /* 64-bit sums and biases. A factor is a mantissa of 15 bits and a right shift */
    ARENAC_ROUND_ONCE   /* 32-bit sums. A factor is two words with 53 fraction bits, and a sum that saturates */
} arenac_rounding;

typedef struct {
    int32_t input_flip;       /* 0x80 makes an int8 unsigned */
    int32_t input_zero_point; /* after that */
    int32_t weight_zero_point;
    arenac_rounding rounding;
    const int32_t *factors;
    int32_t factor_step; /* 0 if all channels have the same */
    arenac_output_range range;
} arenac_integer_arithmetic;

/* A 32-bit sum holds this many products of an int16 and an int8. */
#define ARENAC_SAFE_PRODUCTS 256

ARENAC_INLINE int32_t arenac_scale_long_sum(int64_t sum, const int32_t *factor)
{
    const uint64_t product = (uint64_t)sum * (uint32_t)factor[0];
    const int64_t scaled = (int64_t)(product + (UINT64_C(1) << (factor[1] - 1))) >> factor[1];
    return scaled > INT32_MAX ? INT32_MAX : scaled < -INT32_MAX ? -INT32_MAX : (int32_t)scaled;
}

/* For a sum that TFLite Micro lets overflow. With a left shift the output saturates anyway. */
ARENAC_INLINE int32_t arenac_scale_beyond_32_bits(int64_t sum, const arenac_multiplier *by)
{
    const int64_t scaled = ((sum >> 16) * (by->mantissa >> 15)) >> by->right_shift, largest = 0x40000000;
    return (int32_t)(scaled > largest ? largest : scaled < -largest ? -largest : scaled);
}

ARENAC_INLINE int32_t arenac_scale_once(int32_t sum, const int32_t *factor)
{
    const int32_t bounded = arenac_max(arenac_min(sum, factor[2]), -factor[2]);
    const uint64_t by = (uint64_t)factor[0] << 31 | (uint32_t)factor[1];
    const int32_t size = (int32_t)(((uint32_t)(bounded < 0 ? -bounded : bounded) * by + (UINT64_C(1) << 52)) >> 53);
    return sum < 0 ? -size : size;
}

#endif
