#include "arenac_optimize.h"

#include <string.h>

#include "arenac_matmul.h"

#define SUMMED 128 /* so many int8 values less their zero point fit an int16 */
#define RECORD_BYTES 48

/* Returns the end of the blocks. A column beyond the last repeats it. */
static int8_t *pack(const arenac_matmul_layer *layer, const int8_t *right, int8_t *block)
{
    const arenac_packing *packing = &layer->dense->packing;
    const bool is_paired = packing->order == ARENAC_PAIRED;
    const int32_t group = is_paired ? 2 : packing->group, depth = layer->depth, step = layer->right.depth;
    const int32_t apart = is_paired ? 2 : 1, padding = is_paired ? 4 : group, inputs = layer->dense->depth;
    const int32_t factor_bytes = (inputs + padding - 1) / padding * padding * 4;
    for (int32_t first = 0; first < layer->columns; first += 4, block += factor_bytes + RECORD_BYTES) {
        memset(block + depth / group * group * 4, 0, (size_t)(factor_bytes - depth / group * group * 4));
        memcpy(block + factor_bytes, layer->records, RECORD_BYTES);
        for (int32_t c = 0; c < 4; c++) {
            const int8_t *column = right + arenac_min(first + c, layer->columns - 1) * layer->right.column;
            int8_t *factors = block + (is_paired ? c / 2 * 4 + c % 2 : c * group);
            int32_t k = 0;
            for (; k + 2 <= depth; k += 2) { /* a group has an even size */
                int8_t *place = factors + 4 * k - (k & (group - 1)) * (4 - apart);
                const int8_t one = column[k * step], next = column[(k + 1) * step];
                place[0] = one, place[apart] = next;
            }
            for (; k < inputs; k++) {
                factors[4 * k - (k & (group - 1)) * (4 - apart)] =
                    k < depth ? column[k * step] : (int8_t)layer->right_zero_point;
            }
        }
    }
    return block;
}

static void widen(const arenac_matmul_layer *layer, const int8_t *left, arenac_short *row)
{
    const int32_t depth = layer->depth, step = layer->left.depth, zero_point = layer->left_zero_point;
    for (int32_t first = 0; first < depth; first += SUMMED) {
        int32_t sum = 0;
        for (int32_t k = first, end = arenac_min(first + SUMMED, depth); k < end; k++) {
            row[k] = (int16_t)(left[k * step] - zero_point);
            sum += row[k];
        }
        if (layer->right_zero_point != 0) {
            row[depth + first / SUMMED] = (int16_t)-sum;
        }
    }
}

void arenac_matmul_as_dense(const arenac_matmul_layer *layer, const void *left, const void *right, void *output,
                            int32_t rows, void *scratch)
{
    const arenac_conv_layer *dense = layer->dense;
    int8_t *wide = pack(layer, right, scratch);
    arenac_slice some = {0, 0, 0, layer->columns};
    for (int32_t done = 0; done < rows; done += some.rows) {
        some.rows = arenac_min(dense->chunk, rows - done);
        for (int32_t row = 0; row < some.rows; row++) {
            widen(layer, (const int8_t *)left + (done + row) * layer->left.row, (void *)(wide + row * dense->step));
        }
        arenac_conv(dense, wide, (int8_t *)output + done * layer->columns, scratch, NULL, &some);
    }
}
