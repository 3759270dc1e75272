#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <float.h>
#include <math.h>

#include "arenac_combine.h"

typedef arenac_any_float f32;

ARENAC_INLINE float within(float value, arenac_float_bounds bounds)
{
    return ARENAC_WITHIN(value, bounds);
}

/* A quotient can round up to a whole number. The sign of what then remains tells. */
static float floor_quotient(float a, float b)
{
    const float quotient = a / b, whole = floorf(quotient);
    const bool rounded_up = whole == quotient && fabsf(whole) < 16777216.0f && fmaf(-whole, b, a) / b < 0.0f;
    return rounded_up ? whole - 1.0f : whole;
}

static float floor_remainder(float a, float b)
{
    const float rest = fmodf(a, b);
    return rest != 0.0f && (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}

/* For a value that is no NaN, which VMAXNM would turn into the bound. */
ARENAC_INLINE float number_within(float value, arenac_float_bounds bounds)
{
#if defined(__ARM_FEATURE_NUMERIC_MAXMIN) && defined(__GNUC__)
    return __builtin_fminf(__builtin_fmaxf(value, bounds.low), bounds.high);
#else
    return within(value, bounds);
#endif
}

ARENAC_INLINE float sum_or_product(float x, float y, bool multiplies)
{
    return multiplies ? x * y : x + y;
}

/* One test serves four results, since their sum is finite only if all of them are. */
ARENAC_INLINE void by_fours(const uint8_t *const inputs[], f32 *target, int32_t count,
                            const arenac_combine_layer *layer, bool multiplies)
{
    ARENAC_WITH(arenac_float_bounds);
    const f32 *x = (const void *)inputs[0], *y = (const void *)inputs[1];
    const bool clamps = with.low > -FLT_MAX || with.high < FLT_MAX;
    int32_t i = 0;
    for (; i + 4 <= count; i += 4) {
        float a = sum_or_product(x[i], y[i], multiplies), b = sum_or_product(x[i + 1], y[i + 1], multiplies);
        float c = sum_or_product(x[i + 2], y[i + 2], multiplies), d = sum_or_product(x[i + 3], y[i + 3], multiplies);
        if (!(fabsf((a + b) + (c + d)) <= FLT_MAX)) {
            break;
        }
        if (clamps) {
            a = number_within(a, with);
            b = number_within(b, with);
            c = number_within(c, with);
            d = number_within(d, with);
        }
        target[i] = a;
        target[i + 1] = b;
        target[i + 2] = c;
        target[i + 3] = d;
    }
    for (; i < count; i++) {
        target[i] = within(sum_or_product(x[i], y[i], multiplies), with);
    }
}

void arenac_add_rows_float32(const uint8_t *const inputs[], void *output, int32_t count,
                             const arenac_combine_layer *layer)
{
    by_fours(inputs, output, count, layer, false);
}

void arenac_mul_rows_float32(const uint8_t *const inputs[], void *output, int32_t count,
                             const arenac_combine_layer *layer)
{
    by_fours(inputs, output, count, layer, true);
}

ARENAC_BINARY(arenac_add_float32, f32, f32, f32, ARENAC_WITH(arenac_float_bounds), within(a + b, with))
ARENAC_BINARY(arenac_sub_float32, f32, f32, f32, ARENAC_WITH(arenac_float_bounds), within(a - b, with))
ARENAC_BINARY(arenac_mul_float32, f32, f32, f32, ARENAC_WITH(arenac_float_bounds), within(a * b, with))
ARENAC_BINARY(arenac_div_float32, f32, f32, f32, ARENAC_WITH(arenac_float_bounds), within(a / b, with))
ARENAC_BINARY(arenac_squared_difference_float32, f32, f32, f32, ARENAC_NO_SETUP, (a - b) * (a - b))
ARENAC_BINARY(arenac_maximum_float32, f32, f32, f32, ARENAC_NO_SETUP, a > b ? a : b)
ARENAC_BINARY(arenac_minimum_float32, f32, f32, f32, ARENAC_NO_SETUP, a < b ? a : b)
ARENAC_BINARY(arenac_prelu_float32, f32, f32, f32, ARENAC_NO_SETUP, a >= 0.0f ? a : a * b)
ARENAC_BINARY(arenac_floor_div_float32, f32, f32, f32, ARENAC_NO_SETUP, floor_quotient(a, b))
ARENAC_BINARY(arenac_floor_mod_float32, f32, f32, f32, ARENAC_NO_SETUP, floor_remainder(a, b))
ARENAC_BINARY(arenac_pow_float32, f32, f32, f32, ARENAC_NO_SETUP, powf(a, b))
ARENAC_BINARY(arenac_compare_float32, f32, f32, uint8_t, ARENAC_WITH(arenac_outcomes),
              a < b ? with.less : a > b ? with.greater : a == b ? with.equal : with.unordered)
