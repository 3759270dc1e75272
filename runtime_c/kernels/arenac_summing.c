#include "arenac_optimize.h"

#include "arenac_assembly.h"
#include "arenac_summing.h"

/* Sums wrap, as the reference's do. */
ARENAC_INLINE uint32_t widened(int32_t value)
{
    return (uint32_t)value;
}

static int8_t finish(const arenac_summing_layer *layer, uint32_t sum, int32_t channel)
{
    if (layer->records != NULL) {
        const uint32_t *record = layer->records + 3 * channel;
        const arenac_multiplier by = {(int32_t)record[1], (int32_t)(record[2] >> 8 & 31), (int32_t)(record[2] & 31)};
        return arenac_requantize((int32_t)(sum + record[0]), &by, &layer->range);
    }
    if (layer->divisor != 0) {
        return arenac_clamp(arenac_rounded_mean((int32_t)sum, layer->divisor), &layer->range);
    }
    return arenac_requantize((int32_t)sum, &layer->multiplier, &layer->range);
}

void arenac_summing(const arenac_summing_layer *layer, const int8_t *input, int8_t *output, const int8_t *weights,
                    void *scratch, const arenac_slice *slice)
{
    arenac_sum *sums = scratch;
    for (int32_t c = 0; slice->first_row == 0 && c < layer->channels; c++) {
        sums[c] = (uint32_t)layer->start;
    }
    layer->add(layer, input, weights, sums, slice->first_row * layer->row_bytes, slice->rows * layer->row_bytes);
    for (int32_t c = 0; slice->first_row + slice->rows == layer->rows && c < layer->channels; c++) {
        output[c] = finish(layer, sums[c], c);
    }
}

void arenac_add_values(const arenac_summing_layer *layer, const int8_t *input, const int8_t *weights, arenac_sum *sums,
                       int32_t first, int32_t count)
{
    const int32_t channels = layer->channels;
    int32_t c = 0;
    (void)weights;
    (void)first;
    for (; c + 4 <= channels; c += 4) {
        arenac_sum *four = sums + c;
        uint32_t s0 = four[0], s1 = four[1], s2 = four[2], s3 = four[3];
        for (int32_t at = c; at < count; at += channels) {
            const int8_t *pixel = input + at;
            s0 += widened(pixel[0]);
            s1 += widened(pixel[1]);
            s2 += widened(pixel[2]);
            s3 += widened(pixel[3]);
        }
        four[0] = s0;
        four[1] = s1;
        four[2] = s2;
        four[3] = s3;
    }
    for (; c < channels; c++) {
        for (int32_t at = c; at < count; at += channels) {
            sums[c] += widened(input[at]);
        }
    }
}

void arenac_add_maxima(const arenac_summing_layer *layer, const int8_t *input, const int8_t *weights, arenac_sum *sums,
                       int32_t first, int32_t count)
{
    (void)weights;
    (void)first;
    for (int32_t c = 0, channels = layer->channels; c < channels; c++) {
        int32_t largest = (int32_t)sums[c];
        for (int32_t at = c; at < count; at += channels) {
            largest = arenac_max(largest, input[at]);
        }
        sums[c] = (uint32_t)largest;
    }
}

void arenac_add_products(const arenac_summing_layer *layer, const int8_t *input, const int8_t *weights,
                         arenac_sum *sums, int32_t first, int32_t count)
{
    for (int32_t c = 0, channels = layer->channels; c < channels; c++) {
        uint32_t sum = sums[c];
        for (int32_t at = c; at < count; at += channels) {
            sum += widened(input[at] * weights[first + at]);
        }
        sums[c] = sum;
    }
}

#if ARENAC_HAS_DSP

ARENAC_INLINE uint32_t add_four_products(uint32_t sum, const int8_t *input, const int8_t *weights)
{
    uint32_t x, w, even_x, even_w;
    __builtin_memcpy(&x, input, 4);
    __builtin_memcpy(&w, weights, 4);
    __asm__("sxtb16 %3, %1\n sxtb16 %4, %2\n sxtb16 %1, %1, ror #8\n sxtb16 %2, %2, ror #8\n"
            "smlad %0, %3, %4, %0\n smlad %0, %1, %2, %0"
            : "+r"(sum), "+r"(x), "+r"(w), "=&r"(even_x), "=&r"(even_w));
    return sum;
}

#else

ARENAC_INLINE uint32_t add_four_products(uint32_t sum, const int8_t *input, const int8_t *weights)
{
    return sum + widened(input[0] * weights[0] + input[1] * weights[1] + input[2] * weights[2] + input[3] * weights[3]);
}

#endif

void arenac_add_dot_products(const arenac_summing_layer *layer, const int8_t *input, const int8_t *weights,
                             arenac_sum *sums, int32_t first, int32_t count)
{
    const int8_t *const end = input + count, *const end_of_sixteens = end - count % 16;
    for (int32_t c = 0; c < layer->channels; c++) {
        const int8_t *x = input, *w = weights + c * layer->rows * layer->row_bytes + first;
        uint32_t sum = sums[c];
        for (; x != end_of_sixteens; x += 16, w += 16) {
            sum = add_four_products(add_four_products(sum, x, w), x + 4, w + 4);
            sum = add_four_products(add_four_products(sum, x + 8, w + 8), x + 12, w + 12);
        }
        while (x != end) {
            sum += widened(*x++ * *w++);
        }
        sums[c] = sum;
    }
}
