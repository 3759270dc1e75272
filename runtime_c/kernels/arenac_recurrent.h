/* Layers with state. A slice's rows must follow those of the slice before. */
#ifndef ARENAC_RECURRENT_H
#define ARENAC_RECURRENT_H

#include <string.h>

#include "arenac_general.h"
#include "arenac_weighted.h"

/* Row r of the input and of the output belongs to batch r / rows_in_turn % batches. */
typedef struct {
    int32_t batches, rows_in_turn;
    int32_t inputs, outputs; /* in a row */
    bool restarts;           /* each run starts from a state of zero */
} arenac_sequence;

ARENAC_INLINE int32_t arenac_batch_of(const arenac_sequence *sequence, int32_t row)
{
    return sequence->batches == 1 ? 0 : row / sequence->rows_in_turn % sequence->batches;
}

/* Fills a state with `byte`, if this slice starts a run that must not see the last one's state. */
ARENAC_INLINE void arenac_restart(const arenac_sequence *sequence, const arenac_slice *slice, void *state,
                                  int32_t batch_bytes, int32_t byte)
{
    if (sequence->restarts && slice->first_row == 0) {
        (void)memset(state, byte, (size_t)(sequence->batches * batch_bytes));
    }
}

/* ---- LSTM and GRU. Two dense layers give the sums of all gates: one from the inputs of several steps at once, and
 * one from the hidden state. A routine then updates the state. Sums lie by gate, then unit. */

typedef struct arenac_gate_product arenac_gate_product;
typedef void arenac_gate_routine(const arenac_gate_product *product, const void *input, void *sums,
                                 const uint32_t *weights, void *scratch, const arenac_slice *slice);

struct arenac_gate_product {
    arenac_gate_routine *run;
    const void *layer, *bias;
    int32_t first_word; /* of its weights */
    int32_t sums_at;    /* in scratch */
};

/* For an arenac_conv_layer, and an arenac_general_layer with its bias. */
arenac_gate_routine arenac_gates_by_conv, arenac_gates_by_general;

/* It may change the sums from the hidden state. */
typedef void arenac_update_routine(const void *from_input, void *from_hidden, void *hidden, void *cell,
                                   const void *parameters);

/* Scratch starts with a copy of the hidden state, since a product may read past its input. */
typedef struct {
    arenac_sequence sequence;
    int32_t steps_per_row; /* more than 1 if only the last step's result is wanted */
    int32_t steps_at_once;
    int32_t item_size, sums, sum_size;
    int32_t hidden_zero_point, cell_bytes;
    int32_t room_at; /* in scratch, for the products */
    arenac_gate_product from_input, from_hidden;
    arenac_update_routine *update;
    const void *parameters;
} arenac_gated_layer;

void arenac_gated(const arenac_gated_layer *layer, const void *input, void *output, const uint32_t *weights,
                  void *scratch, void *hidden, void *cell, const arenac_slice *slice);

/* ---- An LSTM in integers. Its sums are int16, and its gates in the order input, forget, cell, output. */

typedef struct {
    const int16_t *sigmoid; /* both ends of each step, less a half. First, for the assembly */
    int32_t units, item_size;
    arenac_multiplier kept, added, to_hidden;
    int32_t cell_low, cell_high;
    int32_t cell_factor, cell_shift; /* from the cell to the argument of its tanh */
    arenac_output_range range;
} arenac_lstm_cell;

arenac_update_routine arenac_update_lstm;

/* ---- SVDF. It multiplies a vector by the filters of four units at a time. Such a block holds, for each group of eight
 * inputs, eight bytes of each filter. The weights of four units are their biases, and for each of the rank a block and
 * each filter's time weights, which have the type of the state. Scratch holds the vector. */

#define ARENAC_GROUP 8
#define ARENAC_GROUP_WORDS 8

ARENAC_INLINE int32_t arenac_groups_of(int32_t count)
{
    return (int32_t)(((uint32_t)count + ARENAC_GROUP - 1) / ARENAC_GROUP);
}

/* Makes whole groups of int8 values, less their zero point, in the order that arenac_four_sums() reads.
 * The vector is aligned to a word. */
void arenac_make_vector(arenac_short *vector, const int8_t *bytes, int32_t count, int32_t zero_point);
void arenac_four_sums(uint32_t sums[4], const uint32_t *block, const arenac_short *vector, int32_t groups);

typedef struct {
    int32_t inputs, units, rank, memory;
    int32_t input_zero_point, state_zero_point, state_item_size;
    arenac_multiplier to_state, multiplier;
    arenac_output_range range;
} arenac_svdf_layer;

void arenac_svdf(const arenac_svdf_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                 void *scratch, void *state, const arenac_slice *slice);

#endif
