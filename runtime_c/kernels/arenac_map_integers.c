#include "arenac_optimize.h"

#include "arenac_functions.h"

typedef arenac_any_int16 i16;

void arenac_cast_integers(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    ARENAC_WITH(arenac_cast);
    for (int32_t i = 0; i < count; i++) {
        arenac_store_wide(output, i, with.to, arenac_load_wide(input, i, with.from));
    }
}

void arenac_rescale(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    ARENAC_WITH(arenac_rescaling);
    for (int32_t i = 0; i < count; i++) {
        const uint32_t centred = (uint32_t)arenac_load_integer(input, i, with.types.from) - (uint32_t)with.zero_point;
        const int32_t steps = arenac_scale((int32_t)centred, &with.multiplier);
        arenac_store_integer(output, i, with.types.to, arenac_into_range(steps, &with.range));
    }
}

ARENAC_INLINE int32_t sloped(int32_t x, const arenac_slopes *with)
{
    const int32_t steps = x < 0 ? with->result_sign * arenac_scale(with->negative_sign * x, &with->negative)
                                : arenac_scale(x, &with->positive);
    return arenac_min(arenac_max(steps, INT16_MIN), INT16_MAX);
}

/* The table's entries lie 2^bits apart. The result has as many more bits than they do. */
ARENAC_INLINE int32_t sigmoid(int32_t x, const arenac_sigmoid *with, int32_t bits, int32_t beyond, int32_t middle)
{
    const int32_t argument = (x * with->multiplier + (int32_t)((1u << with->shift) >> 1)) >> with->shift;
    const int32_t magnitude = argument < 0 ? -argument : argument, index = magnitude >> bits;
    int32_t upper = beyond;
    if (index < 255) {
        const int32_t below = with->table[index];
        upper = (below << bits) + (magnitude - (index << bits)) * (with->table[index + 1] - below);
    }
    return (argument < 0 ? (1 << (16 + bits)) - 1 - upper : upper) - middle;
}

ARENAC_UNARY(arenac_two_slopes_int16, i16, i16, ARENAC_WITH(arenac_slopes), sloped(x, &with))
ARENAC_UNARY(arenac_logistic_int16, i16, i16, ARENAC_WITH(arenac_sigmoid),
             (sigmoid(x, &with, 9, 0x7FFF << 10, 0) + 512) >> 10)
ARENAC_UNARY(arenac_tanh_int16, i16, i16, ARENAC_WITH(arenac_sigmoid),
             (sigmoid(x, &with, 8, 0xFFFF << 8, 1 << 23) + 128) >> 8)
ARENAC_UNARY(arenac_interpolate_int16, i16, i16, ARENAC_WITH(arenac_interpolation),
             (uint32_t)(x - with.first_steep) < with.steep_count ? with.steep[x - with.first_steep]
                                                                 : arenac_interpolated(with.table, x))
