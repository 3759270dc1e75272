#include "arenac_optimize.h"

#include <string.h>

#include "arenac_variable.h"

void arenac_read_variable(void *output, const void *state, size_t row_bytes, const arenac_slice *slice)
{
    const uint8_t *rows = state;
    (void)memcpy(output, &rows[(size_t)slice->first_row * row_bytes], (size_t)slice->rows * row_bytes);
}

void arenac_assign_variable(const void *input, void *output, void *state, size_t bytes, size_t item_size)
{
    (void)memcpy(state, input, bytes);
    (void)memcpy(output, state, item_size);
}
