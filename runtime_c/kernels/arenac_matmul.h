/* The batched product of two matrices. The rows of all batches are one image. */
#ifndef ARENAC_MATMUL_H
#define ARENAC_MATMUL_H

#include "arenac_arithmetic.h"
#include "arenac_weighted.h"

#define ARENAC_BATCH_AXES 4

typedef struct arenac_matmul_layer arenac_matmul_layer;

/* Computes some rows of one batch. `left` is at the first of them, and `right` at the batch's matrix. */
typedef void arenac_matmul_routine(const arenac_matmul_layer *layer, const void *left, const void *right, void *output,
                                   int32_t rows, void *scratch);

/* Strides count elements. */
struct arenac_matmul_layer {
    int32_t rows, columns, depth; /* of one batch */
    struct {
        int32_t row, depth;
    } left;
    struct {
        int32_t column, depth;
    } right;
    struct {
        int32_t extent, left, right;
    } batches[ARENAC_BATCH_AXES]; /* from the innermost on, up to an extent of 0 */
    bool left_is_sliced;          /* its pointer is at the slice's first row, and not at the tensor's */
    int32_t item_size;
    arenac_matmul_routine *multiply;
    int32_t left_zero_point, right_zero_point;
    int32_t factor[3]; /* as in arenac_rounding */
    arenac_output_range range;
    const arenac_conv_layer *dense; /* for arenac_matmul_as_dense() */
    const uint32_t *records;        /* of each of its blocks */
};

void arenac_matmul(const arenac_matmul_layer *layer, const void *left, const void *right, void *output, void *scratch,
                   const arenac_slice *slice);

arenac_matmul_routine arenac_matmul_int8, arenac_matmul_int16, arenac_matmul_float32;

/* For int8: packs the right matrix into scratch as a dense layer's weights, and widens the left a few rows at a time.
 * Further inputs hold the sums of 128 values of a row, and their weights take out the right side's zero point. */
arenac_matmul_routine arenac_matmul_as_dense;

#endif
