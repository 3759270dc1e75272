#include "arenac_optimize.h"

#include "arenac_recurrent.h"

/* These age a filter's memory by one run, and weigh it. The state's zero point is folded into the bias. */

static uint32_t weigh_bytes(int8_t *memory, const int8_t *weights, int32_t count, int32_t scaled, int32_t zero_point)
{
    int8_t value = (int8_t)(arenac_within(scaled, INT8_MIN - zero_point, INT8_MAX - zero_point) + zero_point);
    uint32_t sum = 0;
    do {
        const int8_t older = memory[--count];
        memory[count] = value;
        sum += (uint32_t)(value * weights[count]);
        value = older;
    } while (count != 0);
    return sum;
}

static uint32_t weigh_shorts(arenac_short *memory, const arenac_short *weights, int32_t count, int32_t scaled,
                             int32_t zero_point)
{
    int16_t value = (int16_t)(arenac_within(scaled, INT16_MIN - zero_point, INT16_MAX - zero_point) + zero_point);
    uint32_t sum = 0;
    do {
        const int16_t older = memory[--count];
        memory[count] = value;
        sum += (uint32_t)(value * weights[count]);
        value = older;
    } while (count != 0);
    return sum;
}

static void compute_units(const arenac_svdf_layer *layer, const arenac_short *vector, int8_t *output,
                          const uint32_t *weights, uint8_t *state, int32_t units)
{
    const int32_t groups = arenac_groups_of(layer->inputs), count = layer->memory;
    const int32_t filter_bytes = count * layer->state_item_size, zero_point = layer->state_zero_point;
    for (int32_t first = 0; first < units; first += 4) {
        const int32_t lanes = arenac_min(4, units - first);
        uint32_t totals[4] = {weights[0], weights[1], weights[2], weights[3]};
        weights += 4;
        for (int32_t filter = 0; filter < layer->rank; filter++) {
            uint32_t sums[4];
            arenac_four_sums(sums, weights, vector, groups);
            weights += groups * ARENAC_GROUP_WORDS;
            for (int32_t i = 0; i < lanes; i++) {
                void *memory = state + ((first + i) * layer->rank + filter) * filter_bytes;
                const void *time = (const uint8_t *)weights + i * filter_bytes;
                const int32_t scaled = arenac_scale((int32_t)sums[i], &layer->to_state);
                totals[i] += layer->state_item_size == 1 ? weigh_bytes(memory, time, count, scaled, zero_point)
                                                         : weigh_shorts(memory, time, count, scaled, zero_point);
            }
            weights += filter_bytes; /* of four filters, so as many words */
        }
        for (int32_t i = 0; i < lanes; i++) {
            output[first + i] = arenac_requantize((int32_t)totals[i], &layer->multiplier, &layer->range);
        }
    }
}

void arenac_svdf(const arenac_svdf_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                 void *scratch, void *state, const arenac_slice *slice)
{
    const int32_t unit_bytes = layer->rank * layer->memory * layer->state_item_size;
    for (int32_t row = 0; row < slice->rows; row++) {
        const int32_t first_unit = (slice->first_row + row) * layer->units + slice->first_channel;
        arenac_make_vector(scratch, input + row * layer->inputs, layer->inputs, layer->input_zero_point);
        compute_units(layer, scratch, output + row * layer->units, weights, (uint8_t *)state + first_unit * unit_bytes,
                      slice->channels);
    }
}
