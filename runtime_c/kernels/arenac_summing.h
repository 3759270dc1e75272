/* Layers that reduce a whole image to one pixel, and take it a few rows at a time. */
#ifndef ARENAC_SUMMING_H
#define ARENAC_SUMMING_H

#include "arenac_fixed_point.h"
#include "arenac_slice.h"

typedef struct arenac_summing_layer arenac_summing_layer;
typedef uint32_t arenac_sum ARENAC_MAY_ALIAS;

/* Adds `count` inputs, from number `first` of the image on, to each channel's sum. */
typedef void arenac_summing_routine(const arenac_summing_layer *layer, const int8_t *input, const int8_t *weights,
                                    arenac_sum *sums, int32_t first, int32_t count);

struct arenac_summing_layer {
    int32_t rows, row_bytes; /* of the input */
    int32_t channels;        /* of the output */
    arenac_summing_routine *add;
    int32_t start;           /* of each sum */
    int32_t divisor;         /* for pooling */
    const uint32_t *records; /* for layers with weights: each channel's bias, mantissa and shifts */
    arenac_multiplier multiplier;
    arenac_output_range range;
};

/* The slice counts rows of the input, and slices come in order. `scratch` keeps the sums between them, and the last
 * one writes the output. */
void arenac_summing(const arenac_summing_layer *layer, const int8_t *input, int8_t *output, const int8_t *weights,
                    void *scratch, const arenac_slice *slice);

arenac_summing_routine arenac_add_values, arenac_add_maxima;
arenac_summing_routine arenac_add_products;     /* each input has one weight */
arenac_summing_routine arenac_add_dot_products; /* each channel has a weight for every input */

#endif
