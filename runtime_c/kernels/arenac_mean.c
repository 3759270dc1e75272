#include "arenac_optimize.h"

#include "arenac_layers.h"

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

void arenac_mean(const arenac_mean_layer *layer, const int8_t *input, int8_t *output)
{
    const arenac_loop *kept = layer->kept;
    for (int32_t i = 0; i < kept[0].extent; i++) {
        for (int32_t j = 0; j < kept[1].extent; j++) {
            for (int32_t k = 0; k < kept[2].extent; k++) {
                const int8_t *first = input + i * kept[0].stride + j * kept[1].stride + k * kept[2].stride;
                const uint32_t sum = (uint32_t)sum_from(first, layer->reduced) + (uint32_t)layer->bias;
                *output++ = arenac_requantize((int32_t)sum, &layer->multiplier, &layer->range);
            }
        }
    }
}
