#include "arenac_optimize.h"

#include "arenac_matmul.h"

void arenac_matmul(const arenac_matmul_layer *layer, const void *left, const void *right, void *output, void *scratch,
                   const arenac_slice *slice)
{
    const int32_t size = layer->item_size;
    for (int32_t done = 0, rows; done < slice->rows; done += rows) {
        const int32_t row = (slice->first_row + done) % layer->rows;
        int32_t batch = (slice->first_row + done) / layer->rows, at_left = row * layer->left.row, at_right = 0;
        for (int32_t axis = 0; axis < ARENAC_BATCH_AXES && layer->batches[axis].extent != 0; axis++) {
            const int32_t index = batch % layer->batches[axis].extent;
            at_left += index * layer->batches[axis].left;
            at_right += index * layer->batches[axis].right;
            batch /= layer->batches[axis].extent;
        }
        if (layer->left_is_sliced) {
            at_left = done * layer->depth;
        }
        rows = arenac_min(slice->rows - done, layer->rows - row);
        layer->multiply(layer, (const uint8_t *)left + at_left * size, (const uint8_t *)right + at_right * size,
                        (uint8_t *)output + done * layer->columns * size, rows, scratch);
    }
}
