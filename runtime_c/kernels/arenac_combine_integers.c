/* On the stored values of integers and bools. */
#include "arenac_optimize.h"

#include "arenac_combine.h"

typedef arenac_any_int16 i16;
typedef arenac_any_int32 i32;
typedef arenac_any_int64 i64;

void arenac_select(const uint8_t *const inputs[], void *output, int32_t count, const arenac_combine_layer *layer)
{
    const int32_t size = layer->output_size;
    uint8_t *target = output;
    for (int32_t i = 0; i < count; i++) {
        const int32_t chosen = inputs[0][i * layer->inputs[0].step] ? 1 : 2;
        const uint8_t *source = inputs[chosen] + i * layer->inputs[chosen].step;
        for (int32_t byte = 0; byte < size; byte++) {
            *target++ = source[byte];
        }
    }
}

ARENAC_BINARY(arenac_maximum_int8, int8_t, int8_t, int8_t, ARENAC_NO_SETUP, arenac_max(a, b))
ARENAC_BINARY(arenac_maximum_uint8, uint8_t, uint8_t, uint8_t, ARENAC_NO_SETUP, arenac_max(a, b))
ARENAC_BINARY(arenac_maximum_int16, i16, i16, i16, ARENAC_NO_SETUP, arenac_max(a, b))
ARENAC_BINARY(arenac_minimum_int8, int8_t, int8_t, int8_t, ARENAC_NO_SETUP, arenac_min(a, b))
ARENAC_BINARY(arenac_minimum_uint8, uint8_t, uint8_t, uint8_t, ARENAC_NO_SETUP, arenac_min(a, b))
ARENAC_BINARY(arenac_minimum_int16, i16, i16, i16, ARENAC_NO_SETUP, arenac_min(a, b))
ARENAC_BINARY(arenac_maximum_int32, i32, i32, i32, ARENAC_NO_SETUP, arenac_max(a, b))
ARENAC_BINARY(arenac_minimum_int32, i32, i32, i32, ARENAC_NO_SETUP, arenac_min(a, b))
ARENAC_BINARY(arenac_add_int32, i32, i32, i32, ARENAC_NO_SETUP, (uint32_t)a + (uint32_t)b)
ARENAC_BINARY(arenac_mul_int32, i32, i32, i32, ARENAC_NO_SETUP, (uint32_t)a * (uint32_t)b)
ARENAC_BINARY(arenac_div_int32, i32, i32, i32, ARENAC_NO_SETUP,
              b == 0 || b == -1 ? (uint32_t)a * (uint32_t)b : (uint32_t)(a / b))

#define COMPARISON(name, Type)                                             \
    ARENAC_BINARY(name, Type, Type, uint8_t, ARENAC_WITH(arenac_outcomes), \
                  a < b ? with.less : a > b ? with.greater : with.equal)

COMPARISON(arenac_compare_int8, int8_t)
COMPARISON(arenac_compare_uint8, uint8_t)
COMPARISON(arenac_compare_int16, i16)
COMPARISON(arenac_compare_int32, i32)
COMPARISON(arenac_compare_int64, i64)

static uint64_t power(uint64_t base, int64_t exponent)
{
    uint64_t result = exponent >= 0;
    for (; exponent > 0; exponent >>= 1, base *= base) {
        result *= exponent & 1 ? base : 1;
    }
    return result;
}

static uint64_t divided(int64_t a, int64_t b, arenac_integer_function function)
{
    if (b == 0 || b == -1) { /* C defines neither, for the lowest dividend */
        return function == ARENAC_FLOOR_MOD ? 0 : (uint64_t)a * (uint64_t)b;
    }
    const int64_t quotient = a / b, rest = a - quotient * b;
    const bool lies_above_floor = rest != 0 && (rest < 0) != (b < 0);
    if (function == ARENAC_FLOOR_MOD) {
        return (uint64_t)(lies_above_floor ? rest + b : rest);
    }
    return (uint64_t)(quotient - (function == ARENAC_FLOOR_DIV && lies_above_floor));
}

/* What else models do in wide integers is for indices and counters, so one loop serves every function. */
static uint64_t calculated(int64_t a, int64_t b, arenac_integer_function function)
{
    const uint64_t difference = (uint64_t)a - (uint64_t)b;
    switch (function) {
    case ARENAC_ADD:
        return (uint64_t)a + (uint64_t)b;
    case ARENAC_SUB:
        return difference;
    case ARENAC_MUL:
        return (uint64_t)a * (uint64_t)b;
    case ARENAC_POW:
        return power((uint64_t)a, b);
    case ARENAC_SQUARED_DIFFERENCE:
        return difference * difference;
    case ARENAC_MAXIMUM:
        return (uint64_t)(a > b ? a : b);
    case ARENAC_MINIMUM:
        return (uint64_t)(a < b ? a : b);
    default:
        return divided(a, b, function);
    }
}

ARENAC_INLINE int64_t within(int64_t value, const arenac_calculation *bounds)
{
    return ARENAC_WITHIN(value, *bounds);
}

ARENAC_BINARY(arenac_calculate_int32, i32, i32, i32, ARENAC_WITH(arenac_calculation),
              within((int32_t)calculated(a, b, with.function), &with))
ARENAC_BINARY(arenac_calculate_int64, i64, i64, i64, ARENAC_WITH(arenac_calculation),
              within((int64_t)calculated(a, b, with.function), &with))
