#include "arenac_optimize.h"

#include <string.h>

#include "arenac_movement.h"

static int64_t position_at(const void *positions, int32_t at, int32_t size)
{
    return size == 4   ? ((const int32_t *)positions)[at]
           : size == 2 ? ((const int16_t *)positions)[at]
                       : ((const int64_t *)positions)[at];
}

int arenac_gather(const arenac_gather_layer *layer, const void *table, const void *positions, void *output,
                  const arenac_slice *slice)
{
    const int32_t entry_bytes = layer->entry_bytes;
    const arenac_stride groups = {layer->groups, layer->group_bytes, layer->count * entry_bytes};
    const arenac_block block = {entry_bytes, 1, &groups};
    for (int32_t row = 0; row < slice->rows; row++) {
        const int8_t *const entries = (const int8_t *)table + row * layer->table_step;
        const int8_t *const numbers = (const int8_t *)positions + row * layer->position_step;
        int8_t *const start = (int8_t *)output + row * groups.count * groups.output_step;
        for (int32_t i = 0; i < layer->count; i++) {
            int32_t entry = 0;
            for (int32_t axis = 0; axis < layer->depth; axis++) {
                const int64_t position = position_at(numbers, i * layer->depth + axis, layer->position_size);
                if (position < 0 || position >= layer->limits[axis]) {
                    return ARENAC_ERROR_POSITION;
                }
                entry = entry * layer->limits[axis] + (int32_t)position;
            }
            arenac_copy_block(&block, entries + entry * entry_bytes, start + i * entry_bytes, groups.count);
        }
    }
    return ARENAC_OK;
}

void arenac_update(const arenac_update_layer *layer, const void *input, const void *update, const void *position,
                   void *output, const arenac_slice *slice)
{
    int32_t corner = 0;
    for (int32_t axis = 0; axis < layer->depth; axis++) {
        /* The operator moves an update that would stick out. */
        const int64_t wanted = position_at(position, axis, layer->position_size), last = layer->limits[axis] - 1;
        corner += (int32_t)(wanted < 0 ? 0 : wanted < last ? wanted : last) * layer->steps[axis];
    }
    (void)memcpy(output, input, (size_t)layer->bytes);
    arenac_copy_block(&layer->block, update, (int8_t *)output + corner, slice->rows);
}
