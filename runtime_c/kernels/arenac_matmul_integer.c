#include "arenac_optimize.h"

#include "arenac_matmul.h"

/* They wrap, as the reference's do. */
typedef struct {
    uint32_t a, b, c, d;
} four_sums;

ARENAC_INLINE four_sums add_products(four_sums sums, int32_t x, int32_t a, int32_t b, int32_t c, int32_t d)
{
    sums.a += (uint32_t)(x * a);
    sums.b += (uint32_t)(x * b);
    sums.c += (uint32_t)(x * c);
    sums.d += (uint32_t)(x * d);
    return sums;
}

ARENAC_INLINE int8_t finish(const arenac_matmul_layer *layer, uint32_t sum)
{
    const arenac_multiplier by = {layer->factor[0], layer->factor[1], layer->factor[2]};
    return (int8_t)arenac_into_range(arenac_scale((int32_t)sum, &by), &layer->range);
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

/* A row times four columns. These are functions of their own, so that each loop has all the registers. */
typedef void column_routine(const arenac_matmul_layer *layer, const int8_t *x, const int8_t *y, four_sums *sums);

static ARENAC_NO_INLINE void add_columns(const arenac_matmul_layer *layer, const int8_t *x, const int8_t *y,
                                         four_sums *sums)
{
    const int32_t zero_point = layer->left_zero_point, step = layer->right.depth;
    const int8_t *end = x + layer->depth;
    four_sums four = *sums;
    for (;; y += step) {
        four = add_products(four, *x++ - zero_point, y[0], y[1], y[2], y[3]);
        if (x == end) {
            break;
        }
    }
    *sums = four;
}

static ARENAC_NO_INLINE void add_transposed_columns(const arenac_matmul_layer *layer, const int8_t *x, const int8_t *y,
                                                    four_sums *sums)
{
    const int32_t zero_point = layer->left_zero_point, apart = layer->right.column;
    const int8_t *end = x + layer->depth, *b = y + apart, *c = b + apart, *d = c + apart;
    four_sums four = *sums;
    do {
        four = add_products(four, *x++ - zero_point, *y++, *b++, *c++, *d++);
    } while (x != end);
    *sums = four;
}

/* The last four columns may overlap those before. */
static void row_in_fours(const arenac_matmul_layer *layer, const int8_t *left, const int8_t *right, int8_t *output)
{
    column_routine *add = layer->right.column == 1 ? add_columns : add_transposed_columns;
    const uint32_t offset = row_offset(layer, left);
    for (int32_t next = 0; next < layer->columns; next += 4) {
        const int32_t column = arenac_min(next, layer->columns - 4);
        four_sums sums = {offset, offset, offset, offset};
        add(layer, left, right + column * layer->right.column, &sums);
        const int8_t a = finish(layer, sums.a), b = finish(layer, sums.b);
        const int8_t c = finish(layer, sums.c), d = finish(layer, sums.d);
        output[column] = a;
        output[column + 1] = b;
        output[column + 2] = c;
        output[column + 3] = d;
    }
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
                        int32_t rows, void *scratch)
{
    (void)scratch;
    for (int32_t row = 0; row < rows; row++) {
        const int8_t *x = (const int8_t *)left + row * layer->left.row;
        int8_t *target = (int8_t *)output + row * layer->columns;
        if (layer->columns < 4 || layer->left.depth != 1 || (layer->right.column != 1 && layer->right.depth != 1)) {
            any_row(layer, x, right, target);
        } else {
            row_in_fours(layer, x, right, target);
        }
    }
}

void arenac_matmul_int16(const arenac_matmul_layer *layer, const void *left, const void *right, void *output,
                         int32_t rows, void *scratch)
{
    (void)scratch;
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
                a += x[k * left_step] * first[k * right_step];
                b += x[k * left_step] * second[k * right_step];
            }
            target[column] = (int16_t)arenac_into_range(arenac_scale_long_sum(a, layer->factor), &layer->range);
            target[other] = (int16_t)arenac_into_range(arenac_scale_long_sum(b, layer->factor), &layer->range);
        }
    }
}
