/* Remembers a tensor's rows from one run to the next, for a window that slides over time. */
#ifndef ARENAC_HISTORY_H
#define ARENAC_HISTORY_H

#include <stdint.h>

typedef struct {
    int32_t start, size; /* in bytes, from the oldest that is remembered */
} arenac_recalled;

/* Sizes are in bytes, and for one block. There are several blocks if other axes come before time. */
typedef struct {
    int32_t blocks;
    int32_t input_size;
    int32_t new_start, new_size; /* the part of the input to remember */
    int32_t ring_size;
    int32_t count;
    const arenac_recalled *recalled;
} arenac_history_layer;

/* Copies the input to the output, with the recalled bytes before the new ones. Then the new bytes replace the ring's
 * oldest. `position` is an int32_t that says where those are. */
void arenac_history(const arenac_history_layer *layer, const void *input, void *output, void *ring, void *position);

#endif
