/* An LSTM with any of TFLite's extras. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <math.h>

#include "arenac_recurrent_float.h"

enum { ADMIT, KEEP, CANDIDATE, SHOW, GATES };

static void normalize(arenac_real *sums, const float *norms, const float *biases, int32_t units)
{
    float mean = 0, variance = 0;
    for (int32_t i = 0; i < units; i++) {
        mean += sums[i];
    }
    mean /= (float)units;
    for (int32_t i = 0; i < units; i++) {
        sums[i] -= mean;
        variance += sums[i] * sums[i];
    }
    const float factor = 1 / sqrtf(variance / (float)units + 1e-8f);
    for (int32_t i = 0; i < units; i++) {
        sums[i] = sums[i] * factor * norms[i] + biases[i];
    }
}

/* Turns one gate's sums into its values. */
static void open_gate(const arenac_float_cell *how, arenac_real *gates, int32_t gate, const arenac_real *cell)
{
    const int32_t first = gate * how->units;
    for (int32_t unit = 0; how->peepholes != NULL && unit < how->units; unit++) {
        gates[first + unit] += how->peepholes[first + unit] * cell[unit];
    }
    if (how->norms != NULL) {
        normalize(gates + first, how->norms + first, how->biases + first, how->units);
    }
    for (int32_t i = first; i < first + how->units; i++) {
        gates[i] = gate == CANDIDATE ? arenac_activated(gates[i], &how->activation) : arenac_logistic(gates[i]);
    }
}

void arenac_update_float_lstm(const void *from_input, void *from_hidden, void *hidden, void *cell,
                              const void *parameters)
{
    const arenac_float_cell *how = parameters;
    const int32_t units = how->units;
    arenac_real *gates = from_hidden, *cells = cell;
    for (int32_t i = 0; i < GATES * units; i++) {
        gates[i] += ((const arenac_real *)from_input)[i];
    }
    for (int32_t gate = how->couples_gates ? KEEP : ADMIT; gate < SHOW; gate++) {
        open_gate(how, gates, gate, cells);
    }
    for (int32_t unit = 0; unit < units; unit++) {
        const float keep = gates[KEEP * units + unit];
        const float added = (how->couples_gates ? 1 - keep : gates[unit]) * gates[CANDIDATE * units + unit];
        cells[unit] = arenac_between(keep * cells[unit] + added, -how->cell_limit, how->cell_limit);
    }
    open_gate(how, gates, SHOW, cells);
    arenac_real *shown = how->projection != NULL ? gates : hidden; /* over a gate that is done with */
    for (int32_t unit = 0; unit < units; unit++) {
        shown[unit] = gates[SHOW * units + unit] * arenac_activated(cells[unit], &how->activation);
    }
    if (how->projection != NULL) {
        const arenac_float_vector vectors[2] = {{shown, units}, {shown, 0}};
        arenac_multiply_vectors(hidden, how->outputs, how->projection, vectors, &how->after_projection);
    }
}
