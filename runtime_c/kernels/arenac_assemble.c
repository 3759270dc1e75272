#include "arenac_optimize.h"

#include <string.h>

#include "arenac_movement.h"

static void fill(const arenac_assemble_layer *layer, int8_t *output, int32_t bytes)
{
    if (layer->pattern_size == 1) {
        (void)memset(output, layer->pattern[0], (size_t)bytes);
        return;
    }
    (void)memcpy(output, layer->pattern, (size_t)layer->pattern_size);
    for (int32_t done = layer->pattern_size; done < bytes; done *= 2) {
        (void)memcpy(output + done, output, (size_t)arenac_min(done, bytes - done));
    }
}

void arenac_assemble(const arenac_assemble_layer *layer, const void *const *inputs, void *output,
                     const arenac_slice *slice)
{
    const int32_t row_bytes = layer->pieces[0].block.axes[0].output_step;
    if (layer->pattern_size != 0) {
        fill(layer, output, slice->rows * row_bytes);
    }
    for (int32_t i = 0; i < layer->count; i++) {
        const arenac_piece *const piece = &layer->pieces[i];
        const int32_t first = arenac_max(piece->top - slice->first_row, 0);
        const int32_t end = arenac_min(piece->top + piece->block.axes[0].count - slice->first_row, slice->rows);
        if (first < end) {
            int8_t *const corner = (int8_t *)output + first * row_bytes + piece->offset;
            arenac_copy_block(&piece->block, inputs[i], corner, end - first);
        }
    }
}
