#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_matmul.h"
#include "arenac_quad.h"

/* Four rows or columns from `first` on. Where fewer are left, the last is repeated. */
typedef struct {
    int32_t a, b, c, d;
} four_numbers;

ARENAC_INLINE four_numbers four_from(int32_t first, int32_t count)
{
    const int32_t last = count - 1;
    const four_numbers four = {first, arenac_min(first + 1, last), arenac_min(first + 2, last),
                               arenac_min(first + 3, last)};
    return four;
}

ARENAC_INLINE arenac_quad load(const arenac_real *base, four_numbers at, int32_t apart)
{
    return arenac_quad_of(base[at.a * apart], base[at.b * apart], base[at.c * apart], base[at.d * apart]);
}

ARENAC_INLINE void store(arenac_real *row, four_numbers at, arenac_quad sums)
{
    row[at.a] = sums.a;
    row[at.b] = sums.b;
    row[at.c] = sums.c;
    row[at.d] = sums.d;
}

ARENAC_INLINE void multiply(const arenac_matmul_layer *layer, const arenac_real *left, const arenac_real *right,
                            arenac_real *output, four_numbers rows, bool is_one_row)
{
    const arenac_matmul_layer shape = *layer;
    for (int32_t column = 0; column < shape.columns; column += 4) {
        const four_numbers columns = four_from(column, shape.columns);
        arenac_quad a = arenac_quad_of(0, 0, 0, 0), b = a, c = a, d = a;
        for (int32_t k = 0; k < shape.depth; k++) {
            const arenac_quad x = load(left + k * shape.left.depth, rows, shape.left.row);
            const arenac_quad y = load(right + k * shape.right.depth, columns, shape.right.column);
            a = arenac_add_multiple(a, x.a, y);
            b = arenac_add_multiple(b, x.b, y);
            c = arenac_add_multiple(c, x.c, y);
            d = arenac_add_multiple(d, x.d, y);
        }
        store(output + rows.a * shape.columns, columns, a);
        if (!is_one_row) {
            store(output + rows.b * shape.columns, columns, b);
            store(output + rows.c * shape.columns, columns, c);
            store(output + rows.d * shape.columns, columns, d);
        }
    }
}

void arenac_matmul_float32(const arenac_matmul_layer *layer, const void *left, const void *right, void *output,
                           int32_t rows, void *scratch)
{
    (void)scratch;
    for (int32_t row = 0; row < rows; row += 4) {
        if (row == rows - 1) {
            multiply(layer, left, right, output, four_from(row, rows), true);
        } else {
            multiply(layer, left, right, output, four_from(row, rows), false);
        }
    }
}
