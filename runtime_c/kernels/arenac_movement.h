/* The layers that move values without changing them. */
#ifndef ARENAC_MOVEMENT_H
#define ARENAC_MOVEMENT_H

#include "arenac_slice.h"

/* ---- Padding of dense tensors. A row is one index of the first axis. */

#define ARENAC_MAX_RANK 6

typedef struct {
    int32_t rank;
    struct {
        int32_t before, extent, output_stride;
    } axes[ARENAC_MAX_RANK];
    int32_t value;
} arenac_pad_layer;

void arenac_pad(const arenac_pad_layer *layer, const int8_t *input, int8_t *output, const arenac_slice *slice);

#endif
