#include "arenac_optimize.h"

#include <string.h>

#include "arenac_assembly.h"
#include "arenac_recurrent.h"

enum { ADMIT, KEEP, CANDIDATE, SHOW, GATES };

ARENAC_INLINE int32_t saturate(int32_t value)
{
#if ARENAC_HAS_DSP /* gcc 12 does not find this by itself */
    __asm("ssat %0, #16, %0" : "+r"(value));
    return value;
#else
    return arenac_min(arenac_max(value, INT16_MIN), INT16_MAX);
#endif
}

/* Between two entries of the table, with `bits` more bits. */
ARENAC_INLINE int32_t interpolate(const uint16_t *table, int32_t argument, int32_t bits, int32_t beyond)
{
    const int32_t size = argument < 0 ? -argument : argument, index = size >> bits;
    if (index >= 255) {
        return beyond;
    }
    return (table[index] << bits) + (size & ((1 << bits) - 1)) * (table[index + 1] - table[index]);
}

ARENAC_INLINE int32_t logistic(const uint16_t *table, int32_t argument)
{
    const int32_t upper = interpolate(table, argument, 9, 0x7FFF << 10);
    return ((argument >= 0 ? upper : (1 << 25) - 1 - upper) + (1 << 9)) >> 10;
}

ARENAC_INLINE int32_t hyperbolic_tangent(const uint16_t *table, int32_t argument)
{
    const int32_t upper = interpolate(table, argument, 8, 0xFFFF << 8) - (1 << 23);
    return ((argument >= 0 ? upper : -1 - upper) + (1 << 7)) >> 8;
}

static void add_product(int32_t gates[GATES], const arenac_lstm_product *product, const uint32_t *block,
                        const arenac_short *vector, int32_t groups, const uint32_t *biases)
{
    uint32_t sums[GATES];
    arenac_four_sums(sums, block, vector, groups);
    for (int32_t i = 0; i < GATES; i++) {
        const arenac_multiplier by = {product->factors[i][0], product->factors[i][1], product->factors[i][2]};
        gates[i] += saturate(arenac_scale((int32_t)(sums[i] + biases[i]), &by));
    }
}

static void add_long_product(int32_t gates[GATES], const arenac_lstm_product *product, const uint32_t *block,
                             const arenac_short *vector, int32_t groups, const uint32_t *biases)
{
    const int32_t safe = ARENAC_SAFE_PRODUCTS / ARENAC_GROUP;
    uint64_t totals[GATES];
    memcpy(totals, biases, sizeof totals);
    for (int32_t first = 0; first < groups; first += safe) {
        uint32_t sums[GATES];
        arenac_four_sums(sums, block + first * ARENAC_GROUP_WORDS, vector + first * ARENAC_GROUP,
                         arenac_min(safe, groups - first));
        for (int32_t i = 0; i < GATES; i++) {
            totals[i] += (uint64_t)(int64_t)(int32_t)sums[i];
        }
    }
    for (int32_t i = 0; i < GATES; i++) {
        gates[i] += saturate(arenac_scale_long_sum((int64_t)totals[i], product->factors[i]));
    }
}

/* Changes the cell, and returns the unit's output. */
ARENAC_INLINE int32_t update(const arenac_lstm_layer *layer, const int32_t gates[GATES], arenac_short *cell)
{
    const uint16_t *table = layer->sigmoid;
    const int32_t kept = logistic(table, 3 * saturate(gates[KEEP])) * *cell;
    const int32_t candidate = hyperbolic_tangent(table, 3 * saturate(gates[CANDIDATE]));
    const int32_t added = logistic(table, 3 * saturate(gates[ADMIT])) * candidate;
    const int32_t sum = saturate(arenac_scale(kept, &layer->kept)) + saturate(arenac_scale(added, &layer->added));
    const int32_t value = arenac_min(arenac_max(sum, layer->cell_low), layer->cell_high);
    *cell = (int16_t)value;
    const int32_t argument = (value * layer->cell_factor + (1 << layer->cell_shift >> 1)) >> layer->cell_shift;
    const int32_t shown = logistic(table, 3 * saturate(gates[SHOW])) * hyperbolic_tangent(table, argument);
    return arenac_into_range(arenac_scale(shown, &layer->to_hidden), &layer->range);
}

static void step(const arenac_lstm_layer *layer, const arenac_short *vectors, const uint32_t *weights, void *output,
                 arenac_short *cell)
{
    static const uint32_t no_biases[2 * GATES];
    const int32_t units = layer->sequence.outputs;
    const int32_t input_groups = arenac_groups_of(layer->sequence.inputs), hidden_groups = arenac_groups_of(units);
    const arenac_short *hidden = vectors + input_groups * ARENAC_GROUP;
    for (int32_t unit = 0; unit < units; unit++) {
        const uint32_t *hidden_block = weights + input_groups * ARENAC_GROUP_WORDS;
        const uint32_t *biases = hidden_block + hidden_groups * ARENAC_GROUP_WORDS;
        int32_t gates[GATES] = {0, 0, 0, 0};
        if (layer->item_size == 1) {
            add_product(gates, &layer->from_input, weights, vectors, input_groups, biases);
            add_product(gates, &layer->from_hidden, hidden_block, hidden, hidden_groups, no_biases);
        } else {
            add_long_product(gates, &layer->from_input, weights, vectors, input_groups, biases);
            add_long_product(gates, &layer->from_hidden, hidden_block, hidden, hidden_groups, no_biases);
        }
        const int32_t value = update(layer, gates, cell + unit);
        if (layer->item_size == 1) {
            ((int8_t *)output)[unit] = (int8_t)value;
        } else {
            ((arenac_short *)output)[unit] = (int16_t)value;
        }
        weights = biases + GATES * layer->item_size;
    }
}

void arenac_lstm(const arenac_lstm_layer *layer, const void *input, void *output, const uint32_t *weights,
                 void *scratch, void *hidden, void *cell, const arenac_slice *slice)
{
    const int32_t inputs = layer->sequence.inputs, units = layer->sequence.outputs, item = layer->item_size;
    arenac_short *vectors = scratch, *second_vector = vectors + arenac_groups_of(inputs) * ARENAC_GROUP;
    arenac_restart(&layer->sequence, slice, hidden, units * item, layer->from_hidden.zero_point);
    arenac_restart(&layer->sequence, slice, cell, units * (int32_t)sizeof(int16_t), 0);
    for (int32_t row = 0; row < slice->rows; row++) {
        const int32_t first_unit = units * arenac_batch_of(&layer->sequence, slice->first_row + row);
        uint8_t *last = (uint8_t *)hidden + first_unit * item;
        const uint8_t *values = (const uint8_t *)input + row * inputs * item;
        arenac_make_vector(vectors, values, inputs, item, layer->from_input.zero_point);
        arenac_make_vector(second_vector, last, units, item, layer->from_hidden.zero_point);
        step(layer, vectors, weights, last, (arenac_short *)cell + first_unit);
        memcpy((uint8_t *)output + row * units * item, last, (size_t)(units * item));
    }
}
