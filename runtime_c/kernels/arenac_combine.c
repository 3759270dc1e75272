#include "arenac_optimize.h"

#include "arenac_combine.h"

/* Whether each operand's next pixel, or its next row, follows a run of `count` elements. */
static bool continues(const arenac_combine_layer *layer, int32_t count, bool by_rows)
{
    for (int32_t i = 0; i < layer->input_count; i++) {
        const arenac_combined *input = &layer->inputs[i];
        if (input->columns || (by_rows ? input->view.row_stride : input->view.pixel_stride) != count * input->step) {
            return false;
        }
    }
    return (by_rows ? layer->output.row_stride : layer->output.pixel_stride) == count * layer->output_size;
}

void arenac_combine(const arenac_combine_layer *layer, const void *const inputs[], void *output,
                    const arenac_slice *slice)
{
    int32_t rows = slice->rows, columns = layer->output.width, count = slice->channels;
    if (columns > 1 && continues(layer, count, false)) {
        count *= columns;
        columns = 1;
    }
    if (rows > 1 && columns == 1 && continues(layer, count, true)) {
        count *= rows;
        rows = 1;
    }
    for (int32_t y = slice->first_row; y < slice->first_row + rows; y++) {
        uint8_t *target = (uint8_t *)output + arenac_row_offset(&layer->output, y, slice->first_row);
        for (int32_t x = 0; x < columns; x++) {
            const uint8_t *sources[ARENAC_MOST_COMBINED];
            for (int32_t i = 0; i < layer->input_count; i++) {
                const arenac_combined *input = &layer->inputs[i];
                sources[i] = (const uint8_t *)inputs[i] + arenac_row_offset(&input->view, y, slice->first_row) +
                             (input->columns ? input->columns[x] : x * input->view.pixel_stride);
            }
            layer->run(sources, target + x * layer->output.pixel_stride, count, layer);
        }
    }
}
