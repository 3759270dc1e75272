#include "arenac_optimize.h"

#include "arenac_arithmetic.h"
#include "arenac_weighted.h"

/* The PC has proved that each sum fits 32 bits. */
void arenac_multiply_shorts(const void *windows, const uint32_t *weights, int8_t *output, int32_t channels,
                            int32_t pixels, const arenac_conv_layer *layer)
{
    const arenac_packing *packing = &layer->packing;
    const bool is_paired = packing->order == ARENAC_PAIRED;
    const int32_t group = is_paired ? 2 : packing->group, step = is_paired ? 2 : 1, lanes = packing->block_channels;
    const int32_t padding = is_paired ? 4 : group;
    const int32_t factor_words = (layer->depth + padding - 1) / padding * padding * lanes / 4;
    for (int32_t p = 0; p < pixels; p++) {
        const arenac_short *window = (const void *)((const int8_t *)windows + p * layer->step);
        int8_t *pixel = output + p * layer->output.pixel_stride;
        for (int32_t channel = 0; channel < channels; channel++) {
            const uint32_t *block = weights + channel / lanes * (factor_words + 3 * lanes);
            const int32_t c = channel % lanes;
            const int8_t *factors = (const int8_t *)block + (is_paired ? c / 2 * 4 + c % 2 : c * group);
            int32_t sum = 0;
            for (int32_t first = 0; first < layer->depth; first += group) {
                for (int32_t i = 0; i < arenac_min(group, layer->depth - first); i++) {
                    sum += window[first + i] * factors[first * lanes + i * step];
                }
            }
            arenac_finish_into(pixel, channel, (uint32_t)sum, block + factor_words, c, packing);
        }
    }
}
