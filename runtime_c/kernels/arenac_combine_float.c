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

/* One test serves four products, since their sum is finite only if all of them are. */
void arenac_mul_rows_float32(const uint8_t *const inputs[], void *output, int32_t count,
                             const arenac_combine_layer *layer)
{
    const f32 *x = (const void *)inputs[0], *y = (const void *)inputs[1];
    f32 *target = output, *const end = target + count;
    for (const f32 *const last = target + (count & ~3); target != last; x += 4, y += 4, target += 4) {
        const float a = x[0] * y[0], b = x[1] * y[1], c = x[2] * y[2], d = x[3] * y[3];
        if (!(fabsf((a + b) + (c + d)) <= FLT_MAX)) {
            break;
        }
        target[0] = a;
        target[1] = b;
        target[2] = c;
        target[3] = d;
    }
    ARENAC_WITH(arenac_float_bounds);
    while (target != end) {
        *target++ = within(*x++ * *y++, with);
    }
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
