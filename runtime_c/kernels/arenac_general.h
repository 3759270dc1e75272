/* Convolution, depthwise and dense layers of any type, in groups, transposed, or with weights that are computed.
 *
 * The driver takes a tile of output pixels at a time, and aims a pointer at the input under each of their taps.
 * A routine for the layer's type then multiplies. Weights lie as in TFLite: by output channel, tap and input channel.
 * Scratch holds the pointers, then one pixel of padding, then the routine's room. */
#ifndef ARENAC_GENERAL_H
#define ARENAC_GENERAL_H

#include "arenac_arithmetic.h"
#include "arenac_slice.h"

#define ARENAC_LARGEST_TILE 4

typedef struct arenac_general_layer arenac_general_layer;
typedef const void *arenac_source ARENAC_MAY_ALIAS;

typedef struct {
    const arenac_general_layer *layer;
    arenac_source *taps; /* by pixel, then tap */
    int32_t tap_count, pixels;
    void *outputs[ARENAC_LARGEST_TILE];
    const uint8_t *weights; /* like the outputs, at first_channel */
    const void *bias;       /* at channel 0 */
    int32_t first_channel, channels;
    uint8_t *padding;
    void *room;
} arenac_tile;

typedef void arenac_tile_routine(const arenac_tile *tile);

struct arenac_general_layer {
    arenac_view input, output;
    arenac_axis y, x;
    int32_t item_size;
    int32_t depth;          /* the input channels that one output reads */
    int32_t group_channels; /* the outputs that read the same ones. 0 for a depthwise routine */
    int32_t multiplier;     /* depthwise: the outputs of each input channel */
    int32_t filter_bytes;   /* from one channel's weights to the next. Depthwise: from four channels' */
    int32_t tap_bytes;      /* from one tap's weights to the next */
    int32_t tile;           /* the most pixels at a time */
    int32_t pointer_bytes, padding_bytes, padding_value;
    arenac_tile_routine *multiply;
    union {
        arenac_float_arithmetic real;
        arenac_integer_arithmetic integer;
    } arithmetic;
};

void arenac_general(const arenac_general_layer *layer, const void *input, void *output, const void *weights,
                    const void *bias, void *scratch, const arenac_slice *slice);

/* Outputs whose coordinates leave the same remainders by the strides make an ordinary convolution, with every
 * stride-th tap. A channel's weights lie in the order of those phases. In `general`, y and x are the layer's own. */
typedef struct {
    arenac_general_layer general;
    arenac_axis rows;    /* the input under each row of a slice */
    int32_t band_height; /* the output rows in each row of a slice */
} arenac_transposed_layer;

void arenac_transposed(const arenac_transposed_layer *layer, const void *input, void *output, const void *weights,
                       const void *bias, void *scratch, const arenac_slice *slice);

/* Floats times weights that are float, float16, or int8 with scales. Up to four pixels. */
arenac_tile_routine arenac_multiply_floats, arenac_multiply_by_halves, arenac_multiply_by_bytes;

/* The room of a routine for integers has 16 sums of 64 bits for each pixel. This one takes up to two pixels, and adds
 * their windows as int16. */
arenac_tile_routine arenac_multiply_integers;

/* Depthwise, for one pixel. */
arenac_tile_routine arenac_filter_floats, arenac_filter_integers;

/* ---- For the drivers. */

/* Output pixels that share a window. */
typedef struct {
    arenac_axis y, x;
    int32_t first_input_row; /* the one at the input's pointer */
    int32_t first_row, rows, width;
    int32_t row_stride, pixel_stride;
} arenac_grid;

void arenac_begin_tiles(arenac_tile *tile, const arenac_general_layer *layer, const void *bias, void *scratch);
void arenac_walk_tiles(arenac_tile *tile, const arenac_grid *grid, const uint8_t *input, uint8_t *output);

#endif
