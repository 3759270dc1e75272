#include "arenac_optimize.h"

#include "arenac_axes.h"

void arenac_axes(const arenac_axes_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const arenac_walk *inner = &layer->kept[0], *middle = &layer->kept[1], *outer = &layer->kept[2];
    for (int32_t y = 0; y < slice->rows; y++) {
        for (int32_t i = 0; i == 0 || i < outer->extent; i++) {
            for (int32_t j = 0; j == 0 || j < middle->extent; j++) {
                const uint8_t *source = (const uint8_t *)input + y * layer->input_row_stride +
                                        i * outer->input_stride + j * middle->input_stride;
                uint8_t *target = (uint8_t *)output + y * layer->output_row_stride + i * outer->output_stride +
                                  j * middle->output_stride;
                for (int32_t k = 0; k == 0 || k < inner->extent; k++) {
                    layer->run(source + k * inner->input_stride, target + k * inner->output_stride, layer);
                }
            }
        }
    }
}
