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
        (void)memmove(output, input, (size_t)(count * layer->input_size));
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
    for (const uint8_t *end = source + (count & ~7); source != end; source += 8, target += 8) {
        const uint8_t a = table[source[0]], b = table[source[1]], c = table[source[2]], d = table[source[3]];
        const uint8_t e = table[source[4]], f = table[source[5]], g = table[source[6]], h = table[source[7]];
        arenac_store_four(target, a, b, c, d);
        arenac_store_four(&target[4], e, f, g, h);
    }
    for (int32_t i = 0; i < (count & 7); i++) {
        target[i] = table[source[i]];
    }
}
