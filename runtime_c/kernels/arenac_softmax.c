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
    const uint32_t doubled = sum < LARGEST_SUM ? 2 * (uint32_t)arenac_reciprocal(sum, zeros) : 0;
    /* TFLite's two roundings are one addend. */
    const uint64_t addend = (UINT64_C(1) << 31) + (UINT64_C(1) << (31 + shift));
    for (const int8_t *x = input; x != end; x++) {
        const int32_t distance = largest - *x;
        const uint32_t exponential = distance < size ? (uint32_t)exponentials[distance] : 0;
        const uint32_t probability = (uint32_t)(((uint64_t)exponential * doubled + addend) >> 32) >> shift;
        *output++ = (int8_t)((probability - (probability >> 8)) ^ 0x80); /* 256 becomes 255 */
    }
}

void arenac_softmax(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                    const arenac_slice *slice)
{
    for (int32_t y = 0; y < slice->rows; y++) {
        softmax_row(layer, input + y * layer->depth, output + y * layer->depth);
    }
}
