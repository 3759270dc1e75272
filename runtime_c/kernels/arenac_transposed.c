#include "arenac_optimize.h"

#include "arenac_general.h"

/* The window of the outputs at `phase`, `phase` + stride and so on. Its first tap has the last of their weights. */
static arenac_axis window_of(const arenac_axis *whole, int32_t phase)
{
    const int32_t reach = phase + whole->padding, first_weight = reach % whole->stride;
    const int32_t size = (whole->size - first_weight + whole->stride - 1) / whole->stride;
    const arenac_axis window = {size, 1, 1, size - 1 - reach / whole->stride};
    return window;
}

static int32_t count_of(int32_t extent, int32_t phase, int32_t stride)
{
    return (extent - phase + stride - 1) / stride;
}

void arenac_transposed(const arenac_transposed_layer *layer, const void *input, void *output, const void *weights,
                       const void *bias, void *scratch, const arenac_slice *slice)
{
    const arenac_general_layer *general = &layer->general;
    const arenac_view *view = &general->output;
    arenac_grid grid;
    arenac_tile tile;
    arenac_begin_tiles(&tile, general, bias, scratch);
    tile.first_channel = slice->first_channel;
    tile.channels = slice->channels;
    tile.weights = weights;
    grid.first_input_row = arenac_band_of(&layer->rows, general->input.height, slice).first_row;
    grid.first_row = slice->first_row;
    grid.row_stride = general->y.stride * view->row_stride;
    grid.pixel_stride = general->x.stride * view->pixel_stride;

    for (int32_t y = 0; y < arenac_min(general->y.stride, view->height); y++) {
        grid.y = window_of(&general->y, y);
        grid.rows = count_of(slice->rows * layer->band_height, y, general->y.stride);
        for (int32_t x = 0; x < arenac_min(general->x.stride, view->width); x++) {
            grid.x = window_of(&general->x, x);
            grid.width = count_of(view->width, x, general->x.stride);
            arenac_walk_tiles(&tile, &grid, input, (uint8_t *)output + y * view->row_stride + x * view->pixel_stride);
            tile.weights += tile.tap_count * general->tap_bytes;
        }
    }
}
