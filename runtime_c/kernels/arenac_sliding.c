#include "arenac_optimize.h"

#include "arenac_weighted.h"

#define CHANNEL_WORDS 7

void arenac_sliding(const arenac_sliding_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                    void *scratch, const arenac_slice *slice)
{
    const arenac_band_layout *layout = &layer->band;
    const int32_t columns = (layer->chunk - 1) * layout->x.stride + 3, last = layer->output.width - layer->chunk;
    arenac_moving_band band;
    band.layout = layout;
    band.room = scratch;
    band.first_row = arenac_band_of(&layout->y, layout->input.height, slice).first_row;

    for (int32_t c = 0; c < slice->channels; c += layout->channels, weights += CHANNEL_WORDS * layout->channels) {
        band.input = input + c;
        for (int32_t done = 0; done < layer->output.width; done += layer->chunk) {
            const int32_t x = arenac_min(done, last); /* the last chunk may repeat a few pixels */
            int8_t *column = output + x * layer->output.pixel_stride + c;
            arenac_aim_band(&band, x, columns);
            for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y++) {
                int8_t *target = column + arenac_row_offset(&layer->output, y, slice->first_row);
                layer->slide(arenac_fill_band(&band, y), weights, target, layer);
            }
        }
    }
}

void arenac_slide(const int8_t *band, const uint32_t *weights, int8_t *output, const arenac_sliding_layer *layer)
{
    const int32_t channels = layer->band.channels;
    for (int32_t c = 0; c < channels; c++, weights += CHANNEL_WORDS) {
        const int32_t last = (int16_t)(layer->is_linear ? weights[4] : weights[4] >> 16);
        const int32_t lowest[3] = {(int16_t)weights[3], (int16_t)(weights[3] >> 16), last};
        const arenac_multiplier multiplier = {(int32_t)(weights[6] >> 1), 0, (int32_t)(weights[4] & 31)};
        for (int32_t x = 0; x < layer->chunk; x++) {
            uint32_t sum = weights[layer->is_linear ? 4 : 5];
            for (int32_t i = 0; i < 3; i++) {
                const int8_t *column = band + (x * layer->band.x.stride + i) * 3 * channels + c;
                sum += (uint32_t)(column[0] * (int16_t)weights[i] + column[channels] * (int16_t)(weights[i] >> 16) +
                                  column[2 * channels] * lowest[i]);
            }
            output[x * layer->output.pixel_stride + c] =
                layer->is_linear ? arenac_on_line(sum, weights + 4, &layer->range)
                                 : arenac_requantize((int32_t)sum, &multiplier, &layer->range);
        }
    }
}
