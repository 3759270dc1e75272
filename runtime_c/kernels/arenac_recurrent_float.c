#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <string.h>

#include "arenac_quad.h"
#include "arenac_recurrent_float.h"

float arenac_activated(float value, const arenac_float_activation *activation)
{
    return activation->is_tanh ? arenac_tanh(value) : arenac_between(value, activation->low, activation->high);
}

ARENAC_INLINE arenac_quad add_input(arenac_quad sums, float value, const arenac_real *weights)
{
    return arenac_add_multiple(sums, value, arenac_quad_of(weights[0], weights[1], weights[2], weights[3]));
}

const arenac_real *arenac_add_four_sums(arenac_real sums[4], const arenac_real *block, const arenac_real *values,
                                        int32_t count)
{
    arenac_quad quad = arenac_quad_of(sums[0], sums[1], sums[2], sums[3]);
    for (; count >= 2; count -= 2, values += 2, block += 8) {
        quad = add_input(add_input(quad, values[0], block), values[1], block + 4);
    }
    if (count != 0) {
        quad = add_input(quad, values[0], block);
        block += 4;
    }
    sums[0] = quad.a, sums[1] = quad.b, sums[2] = quad.c, sums[3] = quad.d;
    return block;
}

void arenac_multiply_vectors(arenac_real *output, int32_t outputs, const arenac_real *weights,
                             const arenac_float_vector vectors[2], const arenac_float_activation *activation)
{
    for (int32_t first = 0; first < outputs; first += 4) {
        float sums[4] = {weights[0], weights[1], weights[2], weights[3]};
        weights = arenac_add_four_sums(sums, weights + 4, vectors[0].values, vectors[0].count);
        weights = arenac_add_four_sums(sums, weights, vectors[1].values, vectors[1].count);
        for (int32_t i = 0; i < arenac_min(4, outputs - first); i++) {
            output[first + i] = arenac_activated(sums[i], activation);
        }
    }
}

void arenac_rnn(const arenac_rnn_layer *layer, const arenac_real *input, arenac_real *output,
                const arenac_real *weights, arenac_real *hidden, const arenac_slice *slice)
{
    const int32_t inputs = layer->sequence.inputs, units = layer->sequence.outputs;
    arenac_restart(&layer->sequence, slice, hidden, units * (int32_t)sizeof *hidden, 0);
    for (int32_t row = 0; row < slice->rows; row++) {
        arenac_real *last = hidden + units * arenac_batch_of(&layer->sequence, slice->first_row + row);
        const arenac_float_vector vectors[2] = {{input + row * inputs, inputs}, {last, units}};
        arenac_multiply_vectors(output + row * units, units, weights, vectors, &layer->activation);
        (void)memcpy(last, output + row * units, (size_t)units * sizeof *last);
    }
}

/* Ages a filter's memory by one run, and weighs it. */
static float weigh(arenac_real *memory, const arenac_real *weights, int32_t count, float value)
{
    float sum = 0;
    do {
        const float older = memory[--count];
        memory[count] = value;
        sum = arenac_add_product(sum, value, weights[count]);
        value = older;
    } while (count != 0);
    return sum;
}

static void compute_units(const arenac_float_svdf_layer *layer, const arenac_real *input, arenac_real *output,
                          const arenac_real *weights, arenac_real *state, int32_t units)
{
    const int32_t count = layer->memory;
    for (int32_t first = 0; first < units; first += 4) {
        const int32_t lanes = arenac_min(4, units - first);
        float totals[4] = {weights[0], weights[1], weights[2], weights[3]};
        weights += 4;
        for (int32_t filter = 0; filter < layer->rank; filter++, weights += 4 * count) {
            float sums[4] = {0, 0, 0, 0};
            weights = arenac_add_four_sums(sums, weights, input, layer->inputs);
            for (int32_t i = 0; i < lanes; i++) {
                arenac_real *memory = state + ((first + i) * layer->rank + filter) * count;
                totals[i] += weigh(memory, weights + i * count, count, sums[i]);
            }
        }
        for (int32_t i = 0; i < lanes; i++) {
            output[first + i] = arenac_activated(totals[i], &layer->activation);
        }
    }
}

void arenac_float_svdf(const arenac_float_svdf_layer *layer, const arenac_real *input, arenac_real *output,
                       const arenac_real *weights, arenac_real *state, const arenac_slice *slice)
{
    for (int32_t row = 0; row < slice->rows; row++) {
        const int32_t first_unit = (slice->first_row + row) * layer->units + slice->first_channel;
        compute_units(layer, input + row * layer->inputs, output + row * layer->units, weights,
                      state + first_unit * layer->rank * layer->memory, slice->channels);
    }
}
