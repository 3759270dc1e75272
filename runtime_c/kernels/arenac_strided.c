#include "arenac_optimize.h"

#include <string.h>

#include "arenac_movement.h"

/* Repeating a tensor doubles its axes, and the rows are one more. */
#define MAX_AXES (2 * ARENAC_MAX_RANK + 1)
/* Up to here, a loop is quicker than a call of memcpy(). */
#define SHORT_RUN 8

/* With a constant `run`, each copy becomes one load and one store. */
ARENAC_INLINE void copy_each(const int8_t *input, int8_t *output, const arenac_stride *axis, int32_t count, size_t run)
{
    const int32_t input_step = axis->input_step, output_step = axis->output_step;
    (void)memcpy(output, input, run);
    while (--count > 0) {
        input += input_step;
        output += output_step;
        (void)memcpy(output, input, run);
    }
}

static void copy_runs(const int8_t *input, int8_t *output, const arenac_stride *axis, int32_t count, int32_t run)
{
    if (run == 4) {
        copy_each(input, output, axis, count, 4);
    } else if (run == 2) {
        copy_each(input, output, axis, count, 2);
    } else if (run < SHORT_RUN) {
        for (int32_t byte = 0; byte < run; byte++) {
            copy_each(input + byte, output + byte, axis, count, 1);
        }
    } else {
        copy_each(input, output, axis, count, (size_t)run);
    }
}

void arenac_copy_block(const arenac_block *block, const void *input, void *output, int32_t rows)
{
    const arenac_stride *const axes = block->axes;
    const int32_t last = block->rank - 1, count = last ? axes[last].count : rows;
    int32_t index[MAX_AXES], from = 0, to = 0, axis;
    for (axis = 0; axis < last; axis++) {
        index[axis] = 0;
    }
    do {
        copy_runs((const int8_t *)input + from, (int8_t *)output + to, &axes[last], count, block->run);
        for (axis = last - 1; axis >= 0; axis--) {
            from += axes[axis].input_step;
            to += axes[axis].output_step;
            if (++index[axis] < (axis ? axes[axis].count : rows)) {
                break;
            }
            from -= index[axis] * axes[axis].input_step;
            to -= index[axis] * axes[axis].output_step;
            index[axis] = 0;
        }
    } while (axis >= 0);
}

void arenac_rearrange(const arenac_rearrange_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const int32_t start = layer->offset + slice->first_row * layer->skip;
    arenac_copy_block(&layer->block, (const int8_t *)input + start, output, slice->rows);
}
