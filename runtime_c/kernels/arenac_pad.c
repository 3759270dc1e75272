#include "arenac_optimize.h"

#include <string.h>

#include "arenac_movement.h"

/* Copies one row of the input into its place in one row of the output. Returns the input's next row. */
static const int8_t *copy_row(const arenac_pad_layer *layer, const int8_t *input, int8_t *output)
{
    const int32_t last = layer->rank - 1;
    int32_t index[ARENAC_MAX_RANK] = {0};
    while (index[0] == 0) {
        int32_t at = 0, axis;
        for (axis = 1; axis <= last; axis++) {
            at += (index[axis] + layer->axes[axis].before) * layer->axes[axis].output_stride;
        }
        memcpy(output + at, input, (size_t)layer->axes[last].extent);
        input += layer->axes[last].extent;
        for (axis = last - 1; ++index[axis] == layer->axes[axis].extent && axis > 0; axis--) {
            index[axis] = 0;
        }
    }
    return input;
}

void arenac_pad(const arenac_pad_layer *layer, const int8_t *input, int8_t *output, const arenac_slice *slice)
{
    const int32_t row_bytes = layer->axes[0].output_stride;
    memset(output, layer->value, (size_t)(slice->rows * row_bytes));
    for (int32_t y = 0; y < slice->rows; y++) {
        const int32_t input_row = slice->first_row + y - layer->axes[0].before;
        if (input_row >= 0 && input_row < layer->axes[0].extent) {
            input = copy_row(layer, input, output + y * row_bytes);
        }
    }
}
