/* Convolution, dense and depthwise layers.
 *
 * Each has a driver, which walks the slice and supplies the padding, and inner routines, which are either
 * assembly generated for the layer or the portable twins declared here. Both read the same packed weights.
 *
 * Weights come in blocks of output channels: the block's factors in the order of use, then three words for each
 * channel: its bias, its mantissa, and its shifts. The input's zero point is folded into the bias, so padding
 * holds the zero point.
 *
 * Most layers that end in a ReLU have linear records instead, which give the same outputs in fewer instructions: the
 * value at which the sum starts, the mantissa, and an addend whose low byte is the shift. */
#ifndef ARENAC_WEIGHTED_H
#define ARENAC_WEIGHTED_H

#include "arenac_assembly.h"
#include "arenac_fixed_point.h"
#include "arenac_slice.h"

typedef enum {
    ARENAC_PLAIN,   /* for each `group` of inputs, each channel's bytes */
    ARENAC_VECTORS, /* the same, and the records lie field by field, for four channels at a time */
    ARENAC_CROSSED, /* for each group of four inputs, two words a channel, each second + 65536 * first */
    ARENAC_PAIRED,  /* for SMLAD: a half-word has one input's bytes for two channels. The mantissa is doubled */
    ARENAC_MERGED   /* the same, but the half-word is 256 * high + low */
} arenac_order;

/* How to read the packed weights. */
typedef struct {
    arenac_output_range range;
    arenac_order order;
    int32_t block_channels, group;
    bool is_linear;
    bool rounds_once, has_int16_outputs;
} arenac_packing;

/* The output for a sum that began at a linear record's start. */
int8_t arenac_on_line(uint32_t sum, const uint32_t *record, const arenac_output_range *range);

/* The output for a sum of products, in a block's `channel`. */
int32_t arenac_finish(uint32_t sum, const uint32_t *records, int32_t channel, const arenac_packing *packing);

/* The same, stored as element `index` of a pixel. */
void arenac_finish_into(void *pixel, int32_t index, uint32_t sum, const uint32_t *records, int32_t channel,
                        const arenac_packing *packing);

/* ---- Bands. A band holds the input under some windows of one output row, padding included, column by column.
 * So each window is one run of bytes, and its neighbour starts a few columns later. For the next output row, the
 * band moves on by a few bytes: each column then lacks only its new rows, which replace the next column's oldest. */

typedef struct arenac_band_layout arenac_band_layout;

/* Copies `count` pixels of an input row, each into its column. */
typedef void arenac_copy_routine(int8_t *band, const int8_t *source, int32_t count, const arenac_band_layout *layout);

struct arenac_band_layout {
    arenac_view input;
    arenac_axis y, x;
    int32_t zero_point;
    int32_t channels; /* the bytes of each pixel in the band */
    int32_t moves;    /* how often it can move on before it must be filled anew */
    arenac_copy_routine *copy;
};

typedef struct {
    const arenac_band_layout *layout;
    int8_t *room;
    const int8_t *input; /* at `first_row` */
    int32_t first_row;
    int32_t columns, first, end; /* those from `first` to `end` lie inside the input */
    int32_t offset;              /* of `first` in a row of the input */
    int32_t moves;               /* so far; -1 before the first row */
} arenac_moving_band;

/* Makes the band start at the window of output column x. */
void arenac_aim_band(arenac_moving_band *band, int32_t x, int32_t columns);

/* Returns the band for output row y. Rows must follow each other until it is aimed again. */
const int8_t *arenac_fill_band(arenac_moving_band *band, int32_t y);

arenac_copy_routine arenac_copy_pixels;

/* ---- Convolution and dense layers: multiplies the windows of a chunk of pixels by each block. */

typedef enum {
    ARENAC_IN_PLACE, /* a window is one pixel of the input */
    ARENAC_SLIDING,  /* a chunk's windows overlap in one band */
    ARENAC_SEPARATE  /* each has a band of its own */
} arenac_windows;

typedef struct arenac_conv_layer arenac_conv_layer;

/* Brings windows into the form that the assembly multiplies. The twins need no such step. */
typedef void arenac_convert_routine(void *converted, const int8_t *windows, int32_t pixels);
typedef void arenac_multiply_routine(const void *windows, const uint32_t *weights, int8_t *output, int32_t channels,
                                     int32_t pixels, const arenac_conv_layer *layer);

struct arenac_conv_layer {
    arenac_band_layout band;
    arenac_view output;
    arenac_windows windows;
    bool joins_rows;     /* a chunk may go on into the next row */
    int32_t depth, step; /* the elements of a window, and the bytes from one to the next */
    int32_t chunk;       /* the most pixels at a time */
    int32_t tile;        /* multiply_tiles() takes a whole chunk, or a multiple of this power of two */
    int32_t band_bytes;  /* in scratch, before what is converted */
    arenac_packing packing;
    arenac_convert_routine *convert;
    arenac_multiply_routine *multiply_tiles, *multiply_pixel;
};

void arenac_conv(const arenac_conv_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                 void *scratch, const arenac_slice *slice);

/* For inputs of int8, int16 and float. A block of floats ends in its four biases and the activation's two bounds. */
arenac_multiply_routine arenac_multiply, arenac_multiply_shorts, arenac_multiply_reals;

/* ---- Depthwise: keeps a pointer for each tap in scratch, and filters a block of input channels at a time. */

typedef struct arenac_depthwise_layer arenac_depthwise_layer;
typedef const int8_t *arenac_tap ARENAC_MAY_ALIAS;

/* Reads the pixel at taps[t] + offset for each tap. `channels` counts the outputs of every multiplier. */
typedef void arenac_filter_routine(const arenac_tap *taps, const uint32_t *weights, int8_t *output,
                                   int32_t channels, int32_t offset, const arenac_depthwise_layer *layer);

struct arenac_depthwise_layer {
    arenac_view input, output;
    arenac_axis y, x;
    int32_t item_size, input_zero_point;
    int32_t multiplier;
    int32_t block_words; /* blocks are ordered by input channels, then by multiplier */
    bool padded;
    arenac_packing packing;
    arenac_filter_routine *filter;
};

void arenac_depthwise(const arenac_depthwise_layer *layer, const int8_t *input, int8_t *output,
                      const uint32_t *weights, void *scratch, const arenac_slice *slice);

/* The second is for floats, with one output for each input channel. */
arenac_filter_routine arenac_filter, arenac_filter_reals;

/* ---- Depthwise 3x3: slides along a band one channel at a time, with its weights in registers.
 * A channel has seven words: for each column its upper two weights, as half-words; the lowest row's first two; the
 * right shift and the last weight; the bias; the doubled mantissa. Or the last three are a linear record, whose start
 * has the last weight in its low half, and all weights are 256 times the true ones. */

typedef struct arenac_sliding_layer arenac_sliding_layer;
typedef void arenac_slide_routine(const int8_t *band, const uint32_t *weights, int8_t *output,
                                  const arenac_sliding_layer *layer);

struct arenac_sliding_layer {
    arenac_band_layout band;
    arenac_view output;
    int32_t chunk; /* the pixels of one band: no more than a row has */
    arenac_output_range range;
    bool is_linear;
    arenac_slide_routine *slide;
};

void arenac_sliding(const arenac_sliding_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                    void *scratch, const arenac_slice *slice);

arenac_slide_routine arenac_slide;

#endif
