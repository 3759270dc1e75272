#include "arenac_optimize.h"

#include <string.h>

#include "arenac_variable.h"

void arenac_read_variable(void *output, const void *state, size_t row_bytes, const arenac_slice *slice)
{
    memcpy(output, (const uint8_t *)state + (size_t)slice->first_row * row_bytes, (size_t)slice->rows * row_bytes);
}

void arenac_assign_variable(const void *input, void *output, void *state, size_t bytes, size_t item_size)
{
    memcpy(state, input, bytes);
    memcpy(output, state, item_size);
}

void arenac_circular_buffer(const void *input, void *output, void *state, size_t bytes, size_t slot_bytes)
{
    uint8_t *slots = state;
    memmove(slots, slots + slot_bytes, bytes - slot_bytes);
    memcpy(slots + bytes - slot_bytes, input, slot_bytes);
    memcpy(output, slots, bytes);
}
