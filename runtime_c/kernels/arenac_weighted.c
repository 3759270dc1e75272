#include "arenac_optimize.h"

#include "arenac_weighted.h"

typedef int16_t any_int16 ARENAC_MAY_ALIAS;

int8_t arenac_on_line(uint32_t sum, const uint32_t *record, const arenac_output_range *range)
{
    const uint32_t upper = (uint32_t)((int64_t)(int32_t)sum * (int32_t)record[1] >> 32);
    return (int8_t)arenac_min(arenac_max((int32_t)(upper + record[2]) >> (record[2] & 31), range->low), range->high);
}

/* The shifts' word has the right shift in its low byte, negated for vectors, and the left shift in the next.
 * Its top bit says that there is a right shift. */
int32_t arenac_finish(uint32_t sum, const uint32_t *records, int32_t channel, const arenac_packing *packing)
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
    const int32_t total = (int32_t)(sum + record[0]);
    if (packing->rounds_once) {
        return arenac_into_range(arenac_scale_rounding_once(total, &multiplier), &packing->range);
    }
    return arenac_into_range(arenac_scale(total, &multiplier), &packing->range);
}

void arenac_finish_into(void *pixel, int32_t index, uint32_t sum, const uint32_t *records, int32_t channel,
                        const arenac_packing *packing)
{
    const int32_t value = arenac_finish(sum, records, channel, packing);
    if (packing->has_int16_outputs) {
        ((any_int16 *)pixel)[index] = (int16_t)value;
    } else {
        ((int8_t *)pixel)[index] = (int8_t)value;
    }
}

/* Adds a window's products to a block's sums, and returns the block's records. */
typedef const uint32_t *summing(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                const arenac_conv_layer *layer);

static const uint32_t *sum_plain(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                 const arenac_conv_layer *layer)
{
    const int32_t group = layer->packing.group;
    const int8_t *factors = (const int8_t *)weights;
    for (int32_t first = 0; first < layer->depth; first += group) {
        const int32_t count = arenac_min(group, layer->depth - first);
        for (int32_t c = 0; c < layer->packing.block_channels; c++, factors += group) {
            uint32_t sum = sums[c];
            for (int32_t i = 0; i < count; i++) {
                sum += (uint32_t)(window[first + i] * factors[i]);
            }
            sums[c] = sum;
        }
    }
    return weights + (factors - (const int8_t *)weights) / 4;
}

static const uint32_t *sum_crossed(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                   const arenac_conv_layer *layer)
{
    for (int32_t i = 0, last = layer->depth - 1; i <= last; i += 4) {
        for (int32_t word = 0; word < 2 * layer->packing.block_channels; word++, weights++) {
            const int32_t at = i + word % 2 * 2;
            const int32_t second = (int16_t)*weights, first = (int16_t)((*weights + 0x8000) >> 16);
            sums[word / 2] +=
                (uint32_t)(window[arenac_min(at, last)] * first + window[arenac_min(at + 1, last)] * second);
        }
    }
    return weights;
}

/* Adds a pair of inputs, times a word of weights, to the sums of two channels. */
ARENAC_INLINE void accumulate(uint32_t sums[2], int32_t first, int32_t second, uint32_t word, int32_t carry)
{
    const int32_t first_high = ((int16_t)word + carry) >> 8, second_high = ((int16_t)(word >> 16) + carry) >> 8;
    sums[0] += (uint32_t)(first * (int8_t)word + second * (int8_t)(word >> 16));
    sums[1] += (uint32_t)(first * first_high + second * second_high);
}

/* Four inputs are the pairs (0, 2) and (1, 3), as SXTB16 makes them. One past the end has weights of zero. */
static const uint32_t *sum_pairs(uint32_t sums[4], const int8_t *window, const uint32_t *weights,
                                 const arenac_conv_layer *layer)
{
    const int32_t carry = layer->packing.order == ARENAC_MERGED ? 128 : 0, last = layer->depth - 1;
    for (int32_t i = 0; i <= last; i += 4) {
        for (int32_t odd = 0; odd < 2; odd++, weights += 2) {
            const int32_t first = window[arenac_min(i + odd, last)], second = window[arenac_min(i + odd + 2, last)];
            accumulate(sums, first, second, weights[0], carry);
            accumulate(sums + 2, first, second, weights[1], carry);
        }
    }
    return weights;
}

void arenac_multiply(const void *windows, const uint32_t *weights, int8_t *output, int32_t channels, int32_t pixels,
                     const arenac_conv_layer *layer)
{
    const arenac_packing *packing = &layer->packing;
    summing *sum =
        packing->order >= ARENAC_PAIRED ? sum_pairs : packing->order == ARENAC_CROSSED ? sum_crossed : sum_plain;
    for (int32_t p = 0; p < pixels; p++) {
        const int8_t *window = (const int8_t *)windows + p * layer->step;
        const uint32_t *next = weights;
        for (int32_t first = 0; first < channels; first += packing->block_channels) {
            uint32_t sums[4] = {0, 0, 0, 0};
            next = sum(sums, window, next, layer);
            for (int32_t c = 0; c < packing->block_channels && first + c < channels; c++) {
                arenac_finish_into(output + p * layer->output.pixel_stride, first + c, sums[c], next, c, packing);
            }
            next += 3 * packing->block_channels;
        }
    }
}

/* A block has each tap's weights in turn. Paired, two taps take 8 bytes: for channels 0 and 1, and then 2 and 3,
 * the first tap's weights and the second's. */
void arenac_filter(const arenac_tap *taps, const uint32_t *weights, int8_t *output, int32_t channels,
                   int32_t offset, const arenac_depthwise_layer *layer)
{
    const int32_t count = layer->y.size * layer->x.size, multiplier = layer->multiplier;
    const int32_t lanes = layer->packing.block_channels;
    const int32_t paired = layer->packing.order == ARENAC_PAIRED ? count & ~1 : 0;
    for (int32_t c = 0; c * multiplier < channels; c++) {
        const int32_t lane = c & (lanes - 1), at = offset + c * layer->item_size;
        const uint32_t *block = weights + c / lanes * multiplier * layer->block_words;
        const int8_t *factors = (const int8_t *)block;
        uint32_t sum = 0;
        for (int32_t t = 0; t < count; t++) {
            const int32_t place =
                t < paired ? (t & ~1) * 4 + (t & 1) * 2 + (lane & 1) + (lane & 2) * 2 : t * lanes + lane;
            const void *value = taps[t] + at;
            sum += (uint32_t)((layer->item_size == 1 ? *(const int8_t *)value : *(const any_int16 *)value) *
                              factors[place]);
        }
        arenac_finish_into(output, c * multiplier, sum, block + count * lanes / 4, lane, &layer->packing);
    }
}
