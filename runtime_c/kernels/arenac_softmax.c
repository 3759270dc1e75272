/* Qm.n is an int32 with m integer and n fraction bits. */
#include "arenac_optimize.h"

#include "arenac_fixed_functions.h"
#include "arenac_layers.h"

#define SUM_INTEGER_BITS 12
/* From this sum on, every probability rounds to zero. */
#define LARGEST_SUM (512 << (31 - SUM_INTEGER_BITS))

/* All values here are positive, so a rounding shift is one shift less, plus one, and halved. */
static void softmax_row(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output)
{
    const int8_t *end = input + layer->depth;
    int32_t largest = INT8_MIN, sum = 0;
    for (const int8_t *x = input; x != end; x++) {
        largest = arenac_max(largest, *x);
    }
    const int32_t *exponentials = layer->exponentials, size = layer->table_size;
    for (const int8_t *x = input; x != end && sum < LARGEST_SUM; x++) {
        const int32_t distance = largest - *x;
        sum += distance < size ? ((exponentials[distance] >> (SUM_INTEGER_BITS - 1)) + 1) >> 1 : 0;
    }

    const int32_t zeros = arenac_leading_zeros((uint32_t)sum);
    const int32_t shift = arenac_min(SUM_INTEGER_BITS + 31 - 8 - zeros, 31);
    const int32_t reciprocal = sum < LARGEST_SUM ? arenac_reciprocal(sum, zeros) : 0;
    for (const int8_t *x = input; x != end; x++) {
        const int32_t distance = largest - *x;
        const int32_t probability =
            distance < size ? arenac_doubling_high_multiply(reciprocal, exponentials[distance]) : 0;
        *output++ = (int8_t)(arenac_min(((probability >> (shift - 1)) + 1) >> 1, 255) - 128);
    }
}

void arenac_softmax(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                    const arenac_slice *slice)
{
    for (int32_t y = 0; y < slice->rows; y++) {
        softmax_row(layer, input + y * layer->depth, output + y * layer->depth);
    }
}
