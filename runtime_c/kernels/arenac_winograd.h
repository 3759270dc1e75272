/* 3x3 convolutions by Winograd's F(2x2, 3x3), which is exact in integers.
 *
 * A tile is 2x2 outputs. Its 4x4 inputs are transformed into 16 positions, each position is multiplied by weights of
 * its own, and the 16 sums are transformed into four times the outputs.
 *
 * Inputs and weights are int16, and a word holds the input channels 0 and 2, or 1 and 3, of every four. For each
 * position and such a word, `tiles` holds two neighbouring tiles, and a block of weights four output channels. The
 * block ends in the records that arenac_weighted.h describes. */
#ifndef ARENAC_WINOGRAD_H
#define ARENAC_WINOGRAD_H

#include "arenac_weighted.h"

typedef struct arenac_winograd_layer arenac_winograd_layer;

/* Each takes one row of a chunk's tiles. If `lower` equals `upper`, only the upper row of outputs remains. */
typedef void arenac_transform_routine(int16_t *tiles, const int8_t *band, const arenac_winograd_layer *layer);
typedef void arenac_tiles_routine(const int16_t *tiles, const uint32_t *weights, int8_t *upper, int8_t *lower,
                                  uint32_t *sums, const arenac_winograd_layer *layer);

struct arenac_winograd_layer {
    arenac_band_layout band; /* its windows are the tiles' 4x4 inputs */
    arenac_view output;
    int32_t chunk_width, chunk_height; /* the outputs whose tiles are transformed at once */
    int32_t band_bytes;
    arenac_packing packing;
    arenac_transform_routine *convert;
    arenac_tiles_routine *multiply;
};

void arenac_winograd(const arenac_winograd_layer *layer, const int8_t *input, int8_t *output, const uint32_t *weights,
                     void *scratch, const arenac_slice *slice);

arenac_transform_routine arenac_transform_tiles;
arenac_tiles_routine arenac_multiply_tiles;

#endif
