#include "arenac_optimize.h"

#include <string.h>

#include "arenac_general.h"

void arenac_begin_tiles(arenac_tile *tile, const arenac_general_layer *layer, const void *bias, void *scratch)
{
    tile->layer = layer;
    tile->bias = bias;
    tile->taps = scratch;
    tile->padding = (uint8_t *)scratch + layer->pointer_bytes;
    tile->room = tile->padding + layer->padding_bytes;
    if (layer->padding_bytes != 0) {
        (void)memset(tile->padding, layer->padding_value, (size_t)layer->padding_bytes);
    }
}

ARENAC_INLINE void aim(const arenac_tile *tile, const arenac_grid *grid, const uint8_t *input, int32_t y, int32_t x)
{
    const arenac_view view = tile->layer->input;
    const int32_t left = x * grid->x.stride - grid->x.padding, dilation = grid->x.dilation;
    const int32_t right = left + grid->x.size * dilation;
    const uint8_t *padding = tile->padding;
    arenac_source *tap = tile->taps + tile->pixels * tile->tap_count;
    for (int32_t i = grid->y.size, row = y * grid->y.stride - grid->y.padding; i > 0; i--, row += grid->y.dilation) {
        const bool is_inside = (uint32_t)row < (uint32_t)view.height;
        const uint32_t width = is_inside ? (uint32_t)view.width : 0;
        const uint8_t *line = is_inside ? input + arenac_row_offset(&view, row, grid->first_input_row) : input;
        for (int32_t column = left; column != right; column += dilation) {
            *tap++ = (uint32_t)column < width ? line + column * view.pixel_stride : padding;
        }
    }
}

void arenac_walk_tiles(arenac_tile *tile, const arenac_grid *grid, const uint8_t *input, uint8_t *output)
{
    const arenac_general_layer *layer = tile->layer;
    tile->tap_count = grid->y.size * grid->x.size;
    tile->pixels = 0;
    for (int32_t y = 0; y < grid->rows; y++) {
        for (int32_t x = 0; x < grid->width; x++) {
            aim(tile, grid, input, grid->first_row + y, x);
            tile->outputs[tile->pixels++] = output + y * grid->row_stride + x * grid->pixel_stride;
            if (tile->pixels == layer->tile) {
                layer->multiply(tile);
                tile->pixels = 0;
            }
        }
    }
    if (tile->pixels != 0) {
        layer->multiply(tile);
    }
}

void arenac_general(const arenac_general_layer *layer, const void *input, void *output, const void *weights,
                    const void *bias, void *scratch, const arenac_slice *slice)
{
    const arenac_grid grid = {
        .y = layer->y,
        .x = layer->x,
        .first_input_row = arenac_band_of(&layer->y, layer->input.height, slice).first_row,
        .first_row = slice->first_row,
        .rows = slice->rows,
        .width = layer->output.width,
        .row_stride = layer->output.row_stride,
        .pixel_stride = layer->output.pixel_stride,
    };
    const int32_t each = layer->group_channels;
    arenac_tile tile;
    arenac_begin_tiles(&tile, layer, bias, scratch);
    for (int32_t done = 0; done < slice->channels; done += tile.channels) {
        const int32_t channel = slice->first_channel + done, group = each != 0 ? channel / each : 0;
        tile.first_channel = channel;
        tile.channels = arenac_min(slice->channels - done, each != 0 ? (group + 1) * each - channel : INT32_MAX);
        tile.weights = (const uint8_t *)weights + done * layer->filter_bytes;
        arenac_walk_tiles(&tile, &grid, (const uint8_t *)input + group * layer->depth * layer->item_size,
                          (uint8_t *)output + done * layer->item_size);
    }
}
