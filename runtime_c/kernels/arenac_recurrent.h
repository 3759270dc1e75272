/* Layers with state, in integers. A slice's rows must follow those of the slice before.
 *
 * They multiply a vector by four rows of weights at a time: an LSTM unit's gates, or the filters of four SVDF units.
 * Such a block holds, for each group of eight inputs, eight bytes of each row. */
#ifndef ARENAC_RECURRENT_H
#define ARENAC_RECURRENT_H

#include <string.h>

#include "arenac_arithmetic.h"
#include "arenac_slice.h"

#define ARENAC_GROUP 8
#define ARENAC_GROUP_WORDS 8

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
        memset(state, byte, (size_t)(sequence->batches * batch_bytes));
    }
}

ARENAC_INLINE int32_t arenac_groups_of(int32_t count)
{
    return (int32_t)(((uint32_t)count + ARENAC_GROUP - 1) / ARENAC_GROUP);
}

/* Makes whole groups of int8 or int16 values, less their zero point, in the order that arenac_four_sums() reads.
 * The vector is aligned to a word. */
void arenac_make_vector(arenac_short *vector, const void *values, int32_t count, int32_t item_size, int32_t zero_point);
void arenac_four_sums(uint32_t sums[4], const uint32_t *block, const arenac_short *vector, int32_t groups);

/* ---- LSTM. A unit's weights are a block for the input, one for the hidden state, and four biases of 32 bits, or of
 * 64 with int16 values. Gates are in the order input, forget, cell, output. Scratch holds both vectors. */

typedef struct {
    int32_t zero_point;
    int32_t factors[4][3]; /* for int8 a mantissa and two shifts; for int16 a mantissa of 15 bits and a right shift */
} arenac_lstm_product;

typedef struct {
    arenac_sequence sequence;
    int32_t item_size;
    arenac_lstm_product from_input, from_hidden;
    const uint16_t *sigmoid;
    arenac_multiplier kept, added, to_hidden;
    int32_t cell_low, cell_high;
    int32_t cell_factor, cell_shift; /* from the cell to the argument of its tanh */
    arenac_output_range range;
} arenac_lstm_layer;

void arenac_lstm(const arenac_lstm_layer *layer, const void *input, void *output, const uint32_t *weights,
                 void *scratch, void *hidden, void *cell, const arenac_slice *slice);

/* ---- SVDF. The weights of four units are their biases, and for each of the rank a block and each filter's time
 * weights, which have the type of the state. Scratch holds the vector. */

typedef struct {
    int32_t inputs, units, rank, memory;
    int32_t input_zero_point, state_zero_point, state_item_size;
    arenac_multiplier to_state, multiplier;
    arenac_output_range range;
} arenac_svdf_layer;

void arenac_svdf(const arenac_svdf_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                 void *scratch, void *state, const arenac_slice *slice);

#endif
