#include "arenac_optimize.h"

#include <string.h>

#include "arenac_layers.h"

void arenac_map(const arenac_map_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const arenac_view *from = &layer->input, *to = &layer->output;
    const bool row_is_one_run = from->pixel_stride == slice->channels * layer->input_size &&
                                to->pixel_stride == slice->channels * layer->output_size;
    const bool is_one_run = row_is_one_run && from->row_stride == to->width * from->pixel_stride &&
                            to->row_stride == to->width * to->pixel_stride;
    const int32_t rows = is_one_run ? slice->rows : 1, runs = row_is_one_run ? 1 : to->width;
    for (int32_t y = slice->first_row; y < slice->first_row + slice->rows; y += rows) {
        const uint8_t *source = (const uint8_t *)input + arenac_row_offset(from, y, slice->first_row);
        uint8_t *target = (uint8_t *)output + arenac_row_offset(to, y, slice->first_row);
        for (int32_t x = 0; x < runs; x++) {
            layer->convert(source + x * from->pixel_stride, target + x * to->pixel_stride,
                           row_is_one_run ? rows * to->width * slice->channels : slice->channels, layer);
        }
    }
}

void arenac_copy(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    if (output != input) {
        memmove(output, input, (size_t)(count * layer->input_size));
    }
}

/* Unsigned bytes to int8, as value - 128. */
void arenac_flip_sign(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    const uint8_t *source = input;
    uint8_t *target = output;
    (void)layer;
    for (int32_t i = 0; i < count; i++) {
        target[i] = source[i] ^ 0x80;
    }
}

void arenac_look_up(const void *input, void *output, int32_t count, const arenac_map_layer *layer)
{
    const uint8_t *source = input, *table = layer->parameters;
    uint8_t *target = output;
    for (const uint8_t *end = source + (count & ~3); source != end; source += 4, target += 4) {
        const uint8_t a = source[0], b = source[1], c = source[2], d = source[3];
        const uint8_t four[4] = {table[a], table[b], table[c], table[d]};
        target[0] = four[0], target[1] = four[1], target[2] = four[2], target[3] = four[3];
    }
    for (int32_t i = 0; i < (count & 3); i++) {
        target[i] = table[source[i]];
    }
}
