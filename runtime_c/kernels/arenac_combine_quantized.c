#include "arenac_optimize.h"

#include "arenac_combine.h"
#include "arenac_fixed_functions.h"

typedef arenac_any_int16 i16;

ARENAC_INLINE int32_t aligned(int32_t value, int input, const arenac_alignment *with)
{
    return arenac_scale_small(value - with->zero_points[input], &with->inputs[input]);
}

ARENAC_INLINE int32_t sum(int32_t a, int32_t b, const arenac_alignment *with)
{
    return arenac_into_range(arenac_scale(aligned(a, 0, with) + aligned(b, 1, with), &with->multiplier), &with->range);
}

ARENAC_INLINE int32_t difference(int32_t a, int32_t b, const arenac_alignment *with)
{
    return arenac_into_range(arenac_scale(aligned(a, 0, with) - aligned(b, 1, with), &with->multiplier), &with->range);
}

ARENAC_INLINE int32_t squared_difference(int32_t a, int32_t b, const arenac_alignment *with)
{
    const int32_t apart = aligned(a, 0, with) - aligned(b, 1, with);
    return arenac_into_range(arenac_scale(apart * apart, &with->multiplier), &with->range);
}

ARENAC_INLINE int32_t outcome(int32_t a, int32_t b, const arenac_alignment *with)
{
    const int32_t apart = aligned(a, 0, with) - aligned(b, 1, with);
    return apart < 0 ? with->outcomes.less : apart > 0 ? with->outcomes.greater : with->outcomes.equal;
}

#define ALIGNING(name, Type, Output, function) \
    ARENAC_BINARY(name, Type, Type, Output, ARENAC_WITH(arenac_alignment), function(a, b, &with))

ALIGNING(arenac_add_int8, int8_t, int8_t, sum)
ALIGNING(arenac_add_uint8, uint8_t, uint8_t, sum)
ALIGNING(arenac_add_int16, i16, i16, sum)
ALIGNING(arenac_sub_int8, int8_t, int8_t, difference)
ALIGNING(arenac_sub_uint8, uint8_t, uint8_t, difference)
ALIGNING(arenac_sub_int16, i16, i16, difference)
ALIGNING(arenac_squared_difference_int8, int8_t, int8_t, squared_difference)
ALIGNING(arenac_squared_difference_int16, i16, i16, squared_difference)
ALIGNING(arenac_compare_scaled_int8, int8_t, uint8_t, outcome)
ALIGNING(arenac_compare_scaled_uint8, uint8_t, uint8_t, outcome)
ALIGNING(arenac_compare_scaled_int16, i16, uint8_t, outcome)

ARENAC_INLINE int32_t product(int32_t a, int32_t b, const arenac_product *with)
{
    return arenac_scale(a * b, &with->multiplier);
}

ARENAC_INLINE int32_t rectified(int32_t value, int32_t slope, const arenac_product *with)
{
    return value < 0 ? product(value, slope, with) : arenac_scale(value, &with->positive);
}

static int32_t quotient(int32_t a, int32_t b, const arenac_product *with)
{
    if (a == 0 || b == 0) {
        return a * 65536;
    }
    const int32_t dividend = b < 0 ? -a : a, divisor = b < 0 ? -b : b;
    const int32_t zeros = arenac_leading_zeros((uint32_t)divisor);
    const int32_t headroom = arenac_leading_zeros((uint32_t)(dividend < 0 ? ~dividend : dividend) << 1 | 1);
    const int32_t unscaled =
        arenac_doubling_high_multiply((int32_t)((uint32_t)dividend << headroom), arenac_reciprocal(divisor, zeros));
    const int32_t scaled = arenac_doubling_high_multiply(unscaled, with->multiplier.mantissa);
    const int32_t shift = headroom + 31 - zeros + with->multiplier.right_shift - with->multiplier.left_shift;
    return shift > 31 ? 0 : arenac_rounding_shift(scaled, arenac_max(shift, 0));
}

#define MULTIPLYING(name, Type, Second, function)                        \
    ARENAC_BINARY(name, Type, Second, Type, ARENAC_WITH(arenac_product), \
                  arenac_into_range(function(a - with.zero_points[0], b - with.zero_points[1], &with), &with.range))

MULTIPLYING(arenac_mul_int8, int8_t, int8_t, product)
MULTIPLYING(arenac_mul_uint8, uint8_t, uint8_t, product)
MULTIPLYING(arenac_mul_int16, i16, i16, product)
MULTIPLYING(arenac_div_int8, int8_t, int8_t, quotient)
MULTIPLYING(arenac_div_uint8, uint8_t, uint8_t, quotient)
MULTIPLYING(arenac_div_int16, i16, i16, quotient)
MULTIPLYING(arenac_prelu_int8, int8_t, int8_t, rectified)
MULTIPLYING(arenac_prelu_uint8, uint8_t, uint8_t, rectified)
MULTIPLYING(arenac_prelu_int16, i16, int8_t, rectified)
