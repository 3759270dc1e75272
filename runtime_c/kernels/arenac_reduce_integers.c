#include "arenac_optimize.h"

#include "arenac_axes.h"

typedef arenac_any_int16 i16;
typedef arenac_any_int32 i32;
typedef arenac_any_int64 i64;

#define EXTREMES(largest, smallest, where_largest, where_smallest, Type)                       \
    ARENAC_REDUCTION(largest, Type, Type, *(const Type *)input, x > total ? x : total, total)  \
    ARENAC_REDUCTION(smallest, Type, Type, *(const Type *)input, x < total ? x : total, total) \
    ARENAC_SEARCH(where_largest, Type, x > best)                                               \
    ARENAC_SEARCH(where_smallest, Type, x < best)

EXTREMES(arenac_reduce_max_int8, arenac_reduce_min_int8, arenac_arg_max_int8, arenac_arg_min_int8, int8_t)
EXTREMES(arenac_reduce_max_uint8, arenac_reduce_min_uint8, arenac_arg_max_uint8, arenac_arg_min_uint8, uint8_t)
EXTREMES(arenac_reduce_max_int16, arenac_reduce_min_int16, arenac_arg_max_int16, arenac_arg_min_int16, i16)
EXTREMES(arenac_reduce_max_int32, arenac_reduce_min_int32, arenac_arg_max_int32, arenac_arg_min_int32, i32)
EXTREMES(arenac_reduce_max_int64, arenac_reduce_min_int64, arenac_arg_max_int64, arenac_arg_min_int64, i64)

ARENAC_TOP(arenac_top_int8, int8_t, x > y)
ARENAC_TOP(arenac_top_uint8, uint8_t, x > y)
ARENAC_TOP(arenac_top_int16, i16, x > y)
ARENAC_TOP(arenac_top_int32, i32, x > y)
ARENAC_TOP(arenac_top_int64, i64, x > y)

#define COUNT (*(const int32_t *)layer->parameters)

/* Totals are unsigned, so that they wrap. */
#define TOTALS(sum, mean, product, Type)                                                   \
    ARENAC_REDUCTION(sum, Type, uint64_t, 0, total + (uint64_t)x, total)                   \
    ARENAC_REDUCTION(mean, Type, uint64_t, 0, total + (uint64_t)x, (int64_t)total / COUNT) \
    ARENAC_REDUCTION(product, Type, uint64_t, 1, total * (uint64_t)x, total)

TOTALS(arenac_sum_int32, arenac_mean_int32, arenac_reduce_prod_int32, i32)
TOTALS(arenac_sum_int64, arenac_mean_int64, arenac_reduce_prod_int64, i64)

ARENAC_INLINE uint32_t plus(uint32_t total, int32_t value)
{
    return total + (uint32_t)value;
}

ARENAC_INLINE int32_t scaled_sum(uint32_t total, const arenac_summation *with)
{
    return arenac_into_range(arenac_scale((int32_t)plus(total, with->bias), &with->multiplier), &with->range);
}

ARENAC_REDUCTION(arenac_sum_int8, int8_t, uint32_t, 0, plus(total, x), scaled_sum(total, layer->parameters))
ARENAC_REDUCTION(arenac_sum_uint8, uint8_t, uint32_t, 0, plus(total, x), scaled_sum(total, layer->parameters))
ARENAC_REDUCTION(arenac_sum_int16, i16, uint32_t, 0, plus(total, x), scaled_sum(total, layer->parameters))

static int32_t scaled_product(int32_t a, int32_t b, const arenac_factors *with)
{
    return (int32_t)(((int64_t)a * b * with->mantissa + (INT64_C(1) << (with->shift - 1))) >> with->shift);
}

#define SCALED_PRODUCT(name, Type)                                                               \
    void name(const void *input, void *output, const arenac_axes_layer *layer)                   \
    {                                                                                            \
        const arenac_factors *with = layer->parameters;                                          \
        int32_t total = 0, seen = 0;                                                             \
        ARENAC_ALONG_AXES(Type, const int32_t factor = x - with->zero_point;                     \
                          total = seen++ ? scaled_product(total, factor, with) : factor)         \
        *(Type *)output = (Type)arenac_into_range(scaled_product(total, 1, with), &with->range); \
    }

SCALED_PRODUCT(arenac_reduce_prod_int8, int8_t)
SCALED_PRODUCT(arenac_reduce_prod_int16, i16)

void arenac_cumsum_integers(const void *input, void *output, const arenac_axes_layer *layer)
{
    ARENAC_WITH(arenac_running_sum);
    const int32_t count = layer->along[0].extent, stride = layer->along[0].input_stride;
    uint64_t total = 0;
    for (int32_t i = 0; i < count; i++) {
        const int32_t at = (with.reverse ? count - 1 - i : i) * stride;
        const uint64_t before = total;
        total += (uint64_t)(arenac_load_wide((const uint8_t *)input + at, 0, with.type) - with.zero_point);
        const uint64_t sum = with.exclusive ? before : total;
        const int64_t result = with.type == ARENAC_OF_INT8 ? scaled_sum((uint32_t)sum, &with.scaling) : (int64_t)sum;
        arenac_store_wide((uint8_t *)output + at, 0, with.type, result);
    }
}
