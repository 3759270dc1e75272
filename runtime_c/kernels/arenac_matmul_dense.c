#include "arenac_optimize.h"

#include <string.h>

#include "arenac_matmul.h"

#define SUMMED 128 /* so many int8 values less their zero point fit an int16 */
#define RECORD_BYTES 48

typedef uint32_t four_bytes ARENAC_MAY_ALIAS;

ARENAC_INLINE uint32_t word_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    return a | b << 8 | c << 16 | d << 24;
}

/* A word holds two inputs of two columns. Returns how many inputs it packed. */
ARENAC_INLINE int32_t pack_pairs(const arenac_matmul_layer *layer, const uint8_t *first_column, four_bytes *factors)
{
    const int32_t apart = layer->right.column, step = layer->right.depth, count = layer->depth & ~1;
    const uint8_t *one = first_column;
    for (int32_t k = 0; k < count; k += 2) {
        const uint8_t *next = &one[step];
        const uint32_t low = word_of(one[0], one[apart], next[0], next[apart]);
        const uint32_t high = word_of(one[2 * apart], one[3 * apart], next[2 * apart], next[3 * apart]);
        factors[k] = low;
        factors[k + 1] = high;
        one = &first_column[arenac_min(k + 2, count - 1) * step];
    }
    return count;
}

/* A word holds four inputs of one column. */
ARENAC_INLINE int32_t pack_runs(const arenac_matmul_layer *layer, const uint8_t *first_column, four_bytes *factors,
                                int32_t group)
{
    const int32_t apart = layer->right.column, step = layer->right.depth, count = layer->depth & ~3;
    for (int32_t k = 0; k < count; k += 4) {
        four_bytes *words = &factors[(k & -group) + (k & (group - 1)) / 4];
        for (int32_t c = 0; c < 4; c++) {
            const uint8_t *x = &first_column[c * apart + k * step];
            words[c * group / 4] = word_of(x[0], x[step], x[2 * step], x[3 * step]);
        }
    }
    return count;
}

/* Returns the end of the blocks. A column beyond the last repeats it. */
static int8_t *pack(const arenac_matmul_layer *described, const int8_t *right, int8_t *blocks)
{
    const arenac_matmul_layer layer = *described; /* or each store would make it load again */
    const bool is_paired = layer.dense->packing.order == ARENAC_PAIRED;
    const int32_t group = is_paired ? 2 : layer.dense->packing.group, inputs = layer.dense->depth;
    const int32_t apart = is_paired ? 2 : 1, padding = is_paired ? 4 : group;
    const int32_t factor_words = (inputs + padding - 1) & -padding;
    four_bytes *block = (void *)blocks;
    for (int32_t first = 0; first < layer.columns; first += 4) {
        const uint8_t *columns = (const uint8_t *)&right[first * layer.right.column];
        for (int32_t i = layer.depth & -padding; i < factor_words; i += padding) {
            (void)memset(&block[i], 0, 4u * (size_t)padding);
        }
        (void)memcpy(&block[factor_words], layer.records, RECORD_BYTES);
        int32_t done = 0;
        if (first + 4 <= layer.columns && (is_paired || group >= 4)) {
            done = is_paired ? pack_pairs(&layer, columns, block) : pack_runs(&layer, columns, block, group);
        }
        for (int32_t k = done; k < inputs; k++) {
            uint8_t *factors = (uint8_t *)block + 4 * k - (k & (group - 1)) * (4 - apart);
            for (int32_t c = 0; c < 4; c++) {
                const int32_t at = arenac_min(c, layer.columns - 1 - first) * layer.right.column;
                factors[is_paired ? c / 2 * 4 + c % 2 : c * group] =
                    k < layer.depth ? columns[at + k * layer.right.depth] : (uint8_t)layer.right_zero_point;
            }
        }
        block = &block[factor_words + RECORD_BYTES / 4];
    }
    return (void *)block;
}

/* Makes int16 of some rows of the left side, without their zero point. */
static void widen(const arenac_matmul_layer *layer, const int8_t *left, int8_t *wide, int32_t rows)
{
    const int32_t depth = layer->depth, step = layer->left.depth, zero_point = layer->left_zero_point;
    const int32_t apart = layer->left.row, row_bytes = layer->dense->step;
    const bool has_sums = layer->right_zero_point != 0;
    for (int32_t first = 0; first < depth; first += SUMMED) {
        const int32_t count = arenac_min(SUMMED, depth - first);
        for (int32_t y = 0; y < rows; y++) {
            const int8_t *x = &left[y * apart + first * step];
            arenac_short *row = (void *)&wide[y * row_bytes];
            four_bytes *pairs = (void *)&row[first];
            int32_t sum = 0, k = 0;
            for (; k + 4 <= count; k += 4) {
                const int32_t a = x[k * step] - zero_point, b = x[(k + 1) * step] - zero_point;
                const int32_t c = x[(k + 2) * step] - zero_point, d = x[(k + 3) * step] - zero_point;
                pairs[k / 2] = ((uint32_t)a & 0xFFFFu) | (uint32_t)b << 16;
                pairs[k / 2 + 1] = ((uint32_t)c & 0xFFFFu) | (uint32_t)d << 16;
                sum += a + b + c + d;
            }
            for (; k < count; k++) {
                row[first + k] = (int16_t)(x[k * step] - zero_point);
                sum += row[first + k];
            }
            if (has_sums) {
                row[depth + first / SUMMED] = (int16_t)-sum;
            }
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
        widen(layer, (const int8_t *)left + done * layer->left.row, wide, some.rows);
        arenac_conv(dense, wide, (int8_t *)output + done * layer->columns, scratch, NULL, &some);
    }
}
