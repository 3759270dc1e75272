#include "arenac_optimize.h"

#include "arenac_layers.h"

/* A row, as in a layer normalisation. */
ARENAC_INLINE int32_t sum_of_row(const int8_t *x, int32_t count)
{
    uint32_t sum = 0;
    int32_t i = 0;
    for (; i + 8 <= count; i += 8) {
        sum += (uint32_t)(x[i] + x[i + 4] + x[i + 1] + x[i + 5] + x[i + 2] + x[i + 6] + x[i + 3] + x[i + 7]);
    }
    for (; i < count; i++) {
        const int32_t value = x[i];
        sum += (uint32_t)value;
    }
    return (int32_t)sum;
}

static int32_t sum_from(const int8_t *input, const arenac_loop reduced[3])
{
    const int32_t stride = reduced[2].stride, end = reduced[2].extent * stride;
    uint32_t sum = 0;
    for (int32_t i = 0; i < reduced[0].extent; i++) {
        for (int32_t j = 0; j < reduced[1].extent; j++) {
            const int8_t *line = input + i * reduced[0].stride + j * reduced[1].stride;
            for (int32_t at = 0; at < end; at += stride) {
                const int32_t value = line[at];
                sum += (uint32_t)value;
            }
        }
    }
    return (int32_t)sum;
}

typedef uint32_t word ARENAC_MAY_ALIAS;

/* For four neighbouring channels at once. Made unsigned, two bytes of a word add up side by side, 256 times. */
static void four_sums_from(const int8_t *input, const arenac_loop *reduced, int32_t sums[4])
{
    const int32_t step = reduced->stride / 4;
    const word *next = (const word *)(const void *)input;
    for (int32_t i = 0; i < 4; i++) {
        sums[i] = -128 * reduced->extent;
    }
    for (int32_t done = 0; done < reduced->extent; done += 256) {
        const int32_t end = arenac_min(done + 256, reduced->extent) * step;
        uint32_t all = 0, odd = 0;
        for (int32_t at = done * step; at != end; at += step) {
            const uint32_t bytes = next[at] ^ 0x80808080u;
            all += bytes;
            odd += bytes >> 8 & 0x00FF00FFu;
        }
        const uint32_t even = all - (odd << 8);
        sums[0] += (int32_t)(even & 0xFFFF), sums[1] += (int32_t)(odd & 0xFFFF);
        sums[2] += (int32_t)(even >> 16), sums[3] += (int32_t)(odd >> 16);
    }
}

void arenac_mean(const arenac_mean_layer *layer, const int8_t *input, int8_t *output)
{
    const arenac_loop *kept = layer->kept, *reduced = layer->reduced;
    const bool takes_fours = layer->takes_fours && (uintptr_t)input % 4 == 0;
    if (kept[0].extent * kept[1].extent * reduced[0].extent * reduced[1].extent == 1 && reduced[2].stride == 1) {
        const arenac_mean_layer rows = *layer; /* or each byte that is stored would make it load again */
        for (int32_t k = 0; k < rows.kept[2].extent; k++) {
            const int32_t count = rows.reduced[2].extent;
            const uint32_t sum = (uint32_t)sum_of_row(&input[k * count], count) + (uint32_t)rows.bias;
            output[k] = arenac_requantize((int32_t)sum, &rows.multiplier, &rows.range);
        }
        return;
    }
    for (int32_t i = 0; i < kept[0].extent; i++) {
        for (int32_t j = 0; j < kept[1].extent; j++) {
            int32_t four[4] = {0, 0, 0, 0};
            for (int32_t k = 0; k < kept[2].extent; k++) {
                const int8_t *first = input + i * kept[0].stride + j * kept[1].stride + k * kept[2].stride;
                if (takes_fours && k % 4 == 0) {
                    four_sums_from(first, &reduced[2], four);
                }
                const uint32_t sum =
                    (uint32_t)(takes_fours ? four[k % 4] : sum_from(first, reduced)) + (uint32_t)layer->bias;
                *output++ = arenac_requantize((int32_t)sum, &layer->multiplier, &layer->range);
            }
        }
    }
}
