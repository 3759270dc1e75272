#include "arenac_optimize.h"

#include <string.h>

#include "arenac_movement.h"

/* Number `at` of the positions, brought into the range from 0 to below `limit`. */
static int32_t position_within(const void *positions, int32_t at, int32_t size, int32_t limit)
{
    const int64_t value = size == 4   ? ((const int32_t *)positions)[at]
                          : size == 2 ? ((const int16_t *)positions)[at]
                                      : ((const int64_t *)positions)[at];
    return value < 0 ? 0 : value < limit ? (int32_t)value : limit - 1;
}

void arenac_gather(const arenac_gather_layer *layer, const void *table, const void *positions, void *output,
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
                const int32_t limit = layer->limits[axis];
                entry = entry * limit + position_within(numbers, i * layer->depth + axis, layer->position_size, limit);
            }
            arenac_copy_block(&block, entries + entry * entry_bytes, start + i * entry_bytes, groups.count);
        }
    }
}

void arenac_update(const arenac_update_layer *layer, const void *input, const void *update, const void *position,
                   void *output, const arenac_slice *slice)
{
    int32_t corner = 0;
    for (int32_t axis = 0; axis < layer->depth; axis++) {
        corner += position_within(position, axis, layer->position_size, layer->limits[axis]) * layer->steps[axis];
    }
    memcpy(output, input, (size_t)layer->bytes);
    arenac_copy_block(&layer->block, update, (int8_t *)output + corner, slice->rows);
}
