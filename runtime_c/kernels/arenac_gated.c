#include "arenac_optimize.h"

#include <string.h>

#include "arenac_recurrent.h"

ARENAC_INLINE void multiply(const arenac_gated_layer *layer, const arenac_gate_product *product, const void *input,
                            const uint32_t *weights, uint8_t *scratch, int32_t steps)
{
    const arenac_slice all = {0, steps, 0, layer->sums};
    product->run(product, input, scratch + product->sums_at, weights + product->first_word, scratch + layer->room_at,
                 &all);
}

void arenac_gated(const arenac_gated_layer *layer, const void *input, void *output, const uint32_t *weights,
                  void *scratch, void *hidden, void *cell, const arenac_slice *slice)
{
    const arenac_sequence *sequence = &layer->sequence;
    const int32_t steps = slice->rows * layer->steps_per_row, hidden_bytes = sequence->outputs * layer->item_size;
    uint8_t *room = scratch;
    arenac_restart(sequence, slice, hidden, hidden_bytes, layer->hidden_zero_point);
    if (cell != NULL) {
        arenac_restart(sequence, slice, cell, layer->cell_bytes, 0);
    }
    for (int32_t step = 0, ahead = layer->steps_at_once; step < steps; step++, ahead++) {
        if (ahead == layer->steps_at_once) {
            multiply(layer, &layer->from_input, (const uint8_t *)input + step * sequence->inputs * layer->item_size,
                     weights, room, arenac_min(ahead, steps - step));
            ahead = 0;
        }
        const int32_t batch = arenac_batch_of(sequence, slice->first_row + step);
        uint8_t *last = (uint8_t *)hidden + batch * hidden_bytes;
        multiply(layer, &layer->from_hidden, memcpy(room, last, (size_t)hidden_bytes), weights, room, 1);
        layer->update(room + layer->from_input.sums_at + ahead * layer->sums * layer->sum_size,
                      room + layer->from_hidden.sums_at, last,
                      cell == NULL ? NULL : (uint8_t *)cell + batch * layer->cell_bytes, layer->parameters);
        if (layer->steps_per_row == 1 || step == steps - 1) {
            (void)memcpy((uint8_t *)output + (layer->steps_per_row == 1 ? step * hidden_bytes : 0), last,
                   (size_t)hidden_bytes);
        }
    }
}
