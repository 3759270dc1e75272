#include "arenac_optimize.h"

#include <string.h>

#include "arenac_movement.h"

static int32_t padded_extent(const arenac_mirror_axis *axis)
{
    return axis->before + axis->extent + axis->after;
}

/* The input's index under an index of the output. */
static int32_t mirrored(const arenac_mirror_axis *axis, int32_t index, int32_t skip)
{
    const int32_t at = index - axis->before;
    return at < 0 ? skip - 1 - at : at < axis->extent ? at : 2 * axis->extent - 1 - skip - at;
}

void arenac_mirror(const arenac_mirror_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const arenac_mirror_axis *const axes = layer->axes;
    const int32_t last = layer->rank - 1;
    /* A row at the bottom mirrors one that lies up to twice the border higher. */
    const int32_t top = arenac_max(slice->first_row - axes[0].before - 2 * axes[0].after, 0);
    int32_t index[ARENAC_MAX_RANK + 1] = {0};
    int8_t *next = output;
    index[0] = slice->first_row;
    while (index[0] < slice->first_row + slice->rows) {
        const int32_t runs = last > 0 && index[last] == axes[last].before ? axes[last].extent : 1;
        int32_t from = -top * axes[0].input_step, axis;
        for (axis = 0; axis <= last; axis++) {
            from += mirrored(&axes[axis], index[axis], layer->skip) * axes[axis].input_step;
        }
        (void)memcpy(next, (const int8_t *)input + from, (size_t)(runs * layer->run));
        next += runs * layer->run;
        index[last] += runs;
        for (axis = last; axis > 0 && index[axis] == padded_extent(&axes[axis]); axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
}
