/* Qm.n is an int32 with m integer and n fraction bits. */
#include "arenac_optimize.h"

#include "arenac_fixed_functions.h"
#include "arenac_layers.h"

#define SUM_INTEGER_BITS 12
/* From this sum on, every probability rounds to zero. */
#define LARGEST_SUM (512 << (31 - SUM_INTEGER_BITS))

static int32_t exponential(const arenac_softmax_layer *layer, int32_t distance)
{
    return distance < layer->table_size ? layer->exponentials[distance] : 0;
}

static void softmax_row(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output)
{
    int32_t largest = INT8_MIN, sum = 0;
    for (int32_t i = 0; i < layer->depth; i++) {
        largest = arenac_max(largest, input[i]);
    }
    for (int32_t i = 0; i < layer->depth && sum < LARGEST_SUM; i++) {
        sum += arenac_rounding_shift(exponential(layer, largest - input[i]), SUM_INTEGER_BITS);
    }

    int32_t shift = SUM_INTEGER_BITS + 31 - 8;
    uint32_t normalized = (uint32_t)sum;
    for (; normalized < UINT32_C(0x80000000); normalized <<= 1) {
        shift--;
    }
    const int32_t reciprocal = sum < LARGEST_SUM ? arenac_one_over_one_plus(normalized - UINT32_C(0x80000000)) : 0;
    for (int32_t i = 0; i < layer->depth; i++) {
        const int32_t probability = arenac_doubling_high_multiply(reciprocal, exponential(layer, largest - input[i]));
        output[i] = (int8_t)(arenac_min(arenac_rounding_shift(probability, arenac_min(shift, 31)), 255) - 128);
    }
}

void arenac_softmax(const arenac_softmax_layer *layer, const int8_t *input, int8_t *output,
                    const arenac_slice *slice)
{
    for (int32_t y = 0; y < slice->rows; y++) {
        softmax_row(layer, input + y * layer->depth, output + y * layer->depth);
    }
}
