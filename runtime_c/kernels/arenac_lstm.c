#include "arenac_optimize.h"

#include "arenac_assembly.h"
#include "arenac_recurrent.h"

enum { ADMIT, KEEP, CANDIDATE, SHOW };

ARENAC_INLINE int32_t saturate(int32_t value)
{
#if ARENAC_HAS_DSP /* gcc 12 does not find this by itself */
    __asm("ssat %0, #16, %0" : "+r"(value));
    return value;
#else
    return arenac_min(arenac_max(value, INT16_MIN), INT16_MAX);
#endif
}

/* The logistic function less a half, with `bits` more bits than the table has. */
ARENAC_INLINE int32_t odd_curve(const int16_t *table, int32_t argument, int32_t bits)
{
    const int32_t sign = argument >> 31, size = arenac_min((argument ^ sign) - sign, (256 << bits) - 1);
    const int16_t *ends = table + 2 * (size >> bits);
    return (ends[0] * (1 << bits) + (size & ((1 << bits) - 1)) * (ends[1] - ends[0])) ^ sign;
}

ARENAC_INLINE int32_t logistic(const int16_t *table, int32_t argument)
{
    return (odd_curve(table, argument, 9) + (1 << 24) + (1 << 9)) >> 10;
}

ARENAC_INLINE int32_t hyperbolic_tangent(const int16_t *table, int32_t argument)
{
    return (odd_curve(table, argument, 8) + (1 << 7)) >> 8;
}

void arenac_update_lstm(const void *from_input, void *from_hidden, void *hidden, void *cell, const void *parameters)
{
    const arenac_lstm_cell *how = parameters;
    const int16_t *table = how->sigmoid;
    const int32_t units = how->units;
    const arenac_short *first = from_input, *second = from_hidden;
    arenac_short *cells = cell;
#define GATE(gate) (3 * saturate(first[(gate) * units + unit] + second[(gate) * units + unit]))
    for (int32_t unit = 0; unit < units; unit++) {
        const int32_t kept = saturate(arenac_scale(logistic(table, GATE(KEEP)) * cells[unit], &how->kept));
        const int32_t added = logistic(table, GATE(ADMIT)) * hyperbolic_tangent(table, GATE(CANDIDATE));
        const int32_t value =
            arenac_within(kept + saturate(arenac_scale(added, &how->added)), how->cell_low, how->cell_high);
        cells[unit] = (int16_t)value;
        const int32_t argument = (value * how->cell_factor + (1 << how->cell_shift >> 1)) >> how->cell_shift;
        const int32_t shown = logistic(table, GATE(SHOW)) * hyperbolic_tangent(table, argument);
        const int32_t result = arenac_into_range(arenac_scale(shown, &how->to_hidden), &how->range);
        if (how->item_size == 1) {
            ((int8_t *)hidden)[unit] = (int8_t)result;
        } else {
            ((arenac_short *)hidden)[unit] = (int16_t)result;
        }
    }
}
