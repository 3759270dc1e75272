#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <string.h>

#include "arenac_recurrent_float.h"

enum { ADMIT, KEEP, CANDIDATE, SHOW, GATES };

static void normalize(arenac_real *sums, const float *norms, int32_t units)
{
    float mean = 0, variance = 0;
    for (int32_t i = 0; i < GATES * units; i += GATES) {
        mean += sums[i];
    }
    mean /= (float)units;
    for (int32_t i = 0; i < GATES * units; i += GATES) {
        sums[i] -= mean;
        variance += sums[i] * sums[i];
    }
    const float factor = 1 / sqrtf(variance / (float)units + 1e-8f);
    for (int32_t i = 0; i < GATES * units; i += GATES) {
        sums[i] *= factor * norms[i];
    }
}

/* Turns one gate's sums into its values. */
static void open_gate(const arenac_float_lstm_layer *layer, arenac_real *gates, int32_t gate, const arenac_real *cell)
{
    for (int32_t unit = 0; layer->peepholes != NULL && unit < layer->units; unit++) {
        gates[GATES * unit + gate] += layer->peepholes[GATES * unit + gate] * cell[unit];
    }
    if (layer->norms != NULL) {
        normalize(gates + gate, layer->norms + gate, layer->units);
    }
    for (int32_t i = gate; i < GATES * layer->units; i += GATES) {
        const float sum = gates[i] + layer->biases[i];
        gates[i] = gate == CANDIDATE ? arenac_activated(sum, &layer->activation) : 1 / (1 + expf(-sum));
    }
}

static void step(const arenac_float_lstm_layer *layer, const arenac_real *input, const arenac_real *weights,
                 arenac_real *gates, arenac_real *hidden, arenac_real *cell)
{
    const int32_t units = layer->units;
    memset(gates, 0, (size_t)units * GATES * sizeof *gates);
    for (int32_t unit = 0; unit < units; unit++) {
        weights = arenac_add_four_sums(gates + GATES * unit, weights, input, layer->sequence.inputs);
        weights = arenac_add_four_sums(gates + GATES * unit, weights, hidden, layer->sequence.outputs);
    }
    for (int32_t gate = layer->couples_gates ? KEEP : ADMIT; gate < SHOW; gate++) {
        open_gate(layer, gates, gate, cell);
    }
    for (int32_t unit = 0; unit < units; unit++) {
        const arenac_real *own = gates + GATES * unit;
        const float added = (layer->couples_gates ? 1 - own[KEEP] : own[ADMIT]) * own[CANDIDATE];
        cell[unit] = arenac_between(own[KEEP] * cell[unit] + added, -layer->cell_limit, layer->cell_limit);
    }
    open_gate(layer, gates, SHOW, cell);
    arenac_real *shown = layer->projects ? gates : hidden; /* over gates that are done with */
    for (int32_t unit = 0; unit < units; unit++) {
        shown[unit] = gates[GATES * unit + SHOW] * arenac_activated(cell[unit], &layer->activation);
    }
    if (layer->projects) {
        const arenac_float_vector vectors[2] = {{shown, units}, {shown, 0}};
        arenac_multiply_vectors(hidden, layer->sequence.outputs, weights, vectors, &layer->after_projection);
    }
}

void arenac_float_lstm(const arenac_float_lstm_layer *layer, const arenac_real *input, arenac_real *output,
                       const arenac_real *weights, arenac_real *scratch, arenac_real *hidden, arenac_real *cell,
                       const arenac_slice *slice)
{
    const int32_t outputs = layer->sequence.outputs;
    arenac_restart(&layer->sequence, slice, hidden, outputs * (int32_t)sizeof *hidden, 0);
    arenac_restart(&layer->sequence, slice, cell, layer->units * (int32_t)sizeof *cell, 0);
    for (int32_t row = 0; row < slice->rows; row++) {
        const int32_t batch = arenac_batch_of(&layer->sequence, slice->first_row + row);
        step(layer, input + row * layer->sequence.inputs, weights, scratch, hidden + batch * outputs,
             cell + batch * layer->units);
        memcpy(output + row * outputs, hidden + batch * outputs, (size_t)outputs * sizeof *output);
    }
}
