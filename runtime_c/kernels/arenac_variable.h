/* Layers that only move bytes into and out of a state. */
#ifndef ARENAC_VARIABLE_H
#define ARENAC_VARIABLE_H

#include "arenac_slice.h"

void arenac_read_variable(void *output, const void *state, size_t row_bytes, const arenac_slice *slice);

/* The output gets the first element. */
void arenac_assign_variable(const void *input, void *output, void *state, size_t bytes, size_t item_size);

#endif
