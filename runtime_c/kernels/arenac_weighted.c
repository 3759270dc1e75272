#include "arenac_optimize.h"

#include "arenac_weighted.h"

int8_t arenac_on_line(uint32_t sum, const uint32_t *record, const arenac_output_range *range)
{
    const uint32_t upper = (uint32_t)((int64_t)(int32_t)sum * (int32_t)record[1] >> 32);
    return (int8_t)arenac_min(arenac_max((int32_t)(upper + record[2]) >> (record[2] & 31), range->low), range->high);
}

/* The shifts' word has the right shift in its low byte, negated for vectors, and the left shift in the next.
 * Its top bit says that there is a right shift. */
int8_t arenac_finish(uint32_t sum, const uint32_t *records, int32_t channel, const arenac_packing *packing)
{
    const bool by_field = packing->order == ARENAC_VECTORS;
    const int32_t vectors = packing->block_channels / 4, apart = by_field ? 4 : 1;
    const uint32_t *record = records + (by_field ? channel % vectors * 12 + channel / vectors : 3 * channel);
    if (packing->is_linear) {
        /* Merged, an odd channel sums 256 times its products, and its start includes the even channel's. */
        const bool is_high = packing->order == ARENAC_MERGED && channel % 2 == 1;
        return arenac_on_line((is_high ? 256 * sum - record[-3] : sum) + record[0], record, &packing->range);
    }
    const uint32_t mantissa = record[apart], shifts = record[2 * apart];
    const arenac_multiplier multiplier = {
        (int32_t)(packing->order >= ARENAC_PAIRED ? mantissa >> 1 : mantissa),
        (int32_t)(shifts >> 8 & 31),
        (int32_t)((by_field ? 0 - shifts : shifts) & 31),
    };
    return arenac_requantize((int32_t)(sum + record[0]), &multiplier, &packing->range);
}
