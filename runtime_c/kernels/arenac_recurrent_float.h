/* Layers with state, in floats. A slice's rows must follow those of the slice before.
 *
 * A block of weights holds, for each input, a weight for each of four sums. */
#ifndef ARENAC_RECURRENT_FLOAT_H
#define ARENAC_RECURRENT_FLOAT_H

#include "arenac_exponential.h"
#include "arenac_recurrent.h"

typedef struct {
    bool is_tanh;
    float low, high;
} arenac_float_activation;

ARENAC_INLINE float arenac_between(float value, float low, float high)
{
    return value < low ? low : value > high ? high : value;
}

float arenac_activated(float value, const arenac_float_activation *activation);

/* Adds to the sums, and returns what follows the block. */
const arenac_real *arenac_add_four_sums(arenac_real sums[4], const arenac_real *block, const arenac_real *values,
                                        int32_t count);

/* For each four outputs, the weights are their biases and a block for each vector. */
typedef struct {
    const arenac_real *values;
    int32_t count;
} arenac_float_vector;

void arenac_multiply_vectors(arenac_real *output, int32_t outputs, const arenac_real *weights,
                             const arenac_float_vector vectors[2], const arenac_float_activation *activation);

/* ---- RNN. */

typedef struct {
    arenac_sequence sequence;
    arenac_float_activation activation;
} arenac_rnn_layer;

void arenac_rnn(const arenac_rnn_layer *layer, const arenac_real *input, arenac_real *output,
                const arenac_real *weights, arenac_real *hidden, const arenac_slice *slice);

/* ---- The updates of arenac_gated(). An LSTM's gates are input, forget, cell and output. A GRU's are update, reset and
 * candidate, and its reset gate scales the candidate's sum from the hidden state. */

typedef struct {
    int32_t units, outputs;
    const float *peepholes, *norms, *biases; /* by gate and unit, or NULL. These biases follow the norms */
    const float *projection;                 /* for arenac_multiply_vectors(), or NULL */
    bool couples_gates;
    arenac_float_activation activation, after_projection;
    float cell_limit;
} arenac_float_cell;

arenac_update_routine arenac_update_gru, arenac_update_plain_lstm, arenac_update_float_lstm;

/* ---- SVDF. The weights of four units are their biases, and for each of the rank a block and each filter's time
 * weights. */

typedef struct {
    int32_t inputs, units, rank, memory;
    arenac_float_activation activation;
} arenac_float_svdf_layer;

void arenac_float_svdf(const arenac_float_svdf_layer *layer, const arenac_real *input, arenac_real *output,
                       const arenac_real *weights, arenac_real *state, const arenac_slice *slice);

#endif
