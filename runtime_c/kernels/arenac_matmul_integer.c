#include "arenac_optimize.h"

#include "arenac_matmul.h"

/* They wrap, as the reference's do. */
typedef struct {
    uint32_t a, b, c, d;
} four_sums;

ARENAC_INLINE four_sums add_multiple(four_sums sums, int32_t x, const int8_t *right, int32_t apart)
{
    sums.a += (uint32_t)(x * right[0]);
    sums.b += (uint32_t)(x * right[apart]);
    sums.c += (uint32_t)(x * right[2 * apart]);
    sums.d += (uint32_t)(x * right[3 * apart]);
    return sums;
}

static ARENAC_NO_INLINE int8_t finish(const arenac_matmul_layer *layer, uint32_t sum)
{
    const arenac_multiplier by = {layer->factor[0], layer->factor[1], layer->factor[2]};
    return (int8_t)arenac_into_range(arenac_scale((int32_t)sum, &by), &layer->range);
}

ARENAC_INLINE void store(const arenac_matmul_layer *layer, int8_t *output, four_sums sums)
{
    output[0] = finish(layer, sums.a);
    output[1] = finish(layer, sums.b);
    output[2] = finish(layer, sums.c);
    output[3] = finish(layer, sums.d);
}

/* What the right side's zero point adds to each sum of a row. */
static uint32_t row_offset(const arenac_matmul_layer *layer, const int8_t *left)
{
    uint32_t sum = 0;
    for (int32_t k = 0; layer->right_zero_point != 0 && k < layer->depth; k++) {
        sum += (uint32_t)(left[k * layer->left.depth] - layer->left_zero_point);
    }
    return sum * (uint32_t)-layer->right_zero_point;
}

/* Four columns at a time. The last four may overlap those before. */
ARENAC_INLINE void multiply_row(const arenac_matmul_layer *layer, const int8_t *left, const int8_t *right,
                                int8_t *output, int32_t left_step, int32_t right_step, int32_t apart)
{
    const int32_t zero_point = layer->left_zero_point, depth = layer->depth;
    const uint32_t offset = row_offset(layer, left);
    for (int32_t next = 0; next < layer->columns; next += 4) {
        const int32_t column = arenac_min(next, layer->columns - 4);
        const int8_t *x = left, *y = right + column * apart;
        four_sums sums = {offset, offset, offset, offset};
        int32_t k = 0;
        for (; k < depth - 1; k += 2) {
            sums = add_multiple(sums, x[k * left_step] - zero_point, y + k * right_step, apart);
            sums = add_multiple(sums, x[(k + 1) * left_step] - zero_point, y + (k + 1) * right_step, apart);
        }
        if (k < depth) {
            sums = add_multiple(sums, x[k * left_step] - zero_point, y + k * right_step, apart);
        }
        store(layer, output + column, sums);
    }
}

static ARENAC_NO_INLINE void plain_row(const arenac_matmul_layer *layer, const int8_t *left, const int8_t *right,
                                       int8_t *output)
{
    multiply_row(layer, left, right, output, 1, layer->right.depth, 1);
}

static ARENAC_NO_INLINE void row_by_transposed(const arenac_matmul_layer *layer, const int8_t *left,
                                               const int8_t *right, int8_t *output)
{
    multiply_row(layer, left, right, output, 1, 1, layer->right.column);
}

static ARENAC_NO_INLINE void any_row(const arenac_matmul_layer *layer, const int8_t *left, const int8_t *right,
                                     int8_t *output)
{
    const uint32_t offset = row_offset(layer, left);
    const int32_t left_step = layer->left.depth, right_step = layer->right.depth;
    for (int32_t column = 0; column < layer->columns; column++) {
        const int8_t *y = right + column * layer->right.column;
        uint32_t sum = offset;
        for (int32_t k = 0; k < layer->depth; k++) {
            sum += (uint32_t)((left[k * left_step] - layer->left_zero_point) * y[k * right_step]);
        }
        output[column] = finish(layer, sum);
    }
}

void arenac_matmul_int8(const arenac_matmul_layer *layer, const void *left, const void *right, void *output,
                        int32_t rows)
{
    for (int32_t row = 0; row < rows; row++) {
        const int8_t *x = (const int8_t *)left + row * layer->left.row;
        int8_t *target = (int8_t *)output + row * layer->columns;
        if (layer->columns < 4 || layer->left.depth != 1) {
            any_row(layer, x, right, target);
        } else if (layer->right.column == 1) {
            plain_row(layer, x, right, target);
        } else {
            row_by_transposed(layer, x, right, target);
        }
    }
}

void arenac_matmul_int16(const arenac_matmul_layer *layer, const void *left, const void *right, void *output,
                         int32_t rows)
{
    const int32_t left_step = layer->left.depth, right_step = layer->right.depth, depth = layer->depth;
    for (int32_t row = 0; row < rows; row++) {
        const arenac_short *x = (const arenac_short *)left + row * layer->left.row;
        arenac_short *target = (arenac_short *)output + row * layer->columns;
        for (int32_t column = 0; column < layer->columns; column += 2) {
            const int32_t other = arenac_min(column + 1, layer->columns - 1);
            const arenac_short *first = (const arenac_short *)right + column * layer->right.column;
            const arenac_short *second = (const arenac_short *)right + other * layer->right.column;
            int64_t a = 0, b = 0;
            for (int32_t k = 0; k < depth; k++) {
                a += (int64_t)x[k * left_step] * first[k * right_step];
                b += (int64_t)x[k * left_step] * second[k * right_step];
            }
            target[column] = (int16_t)arenac_into_range(arenac_scale_long_sum(a, layer->factor), &layer->range);
            target[other] = (int16_t)arenac_into_range(arenac_scale_long_sum(b, layer->factor), &layer->range);
        }
    }
}
