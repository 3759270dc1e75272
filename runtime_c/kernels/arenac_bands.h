/* Filter banks: each channel weighs one run of its input. */
#ifndef ARENAC_BANDS_H
#define ARENAC_BANDS_H

#include "arenac_elements.h"
#include "arenac_slice.h"

typedef struct {
    int32_t depth, channels;
    const int32_t *bands; /* each channel's first input, and their number */
    const void *factors;  /* those of one channel after the other */
    arenac_float_bounds bounds;
} arenac_bands_layer;

/* From uint32 to uint64, with factors of uint16. */
void arenac_filter_bank(const arenac_bands_layer *layer, const void *input, void *output);

/* Each channel's factors start with its bias. */
void arenac_bands(const arenac_bands_layer *layer, const void *input, void *output, const arenac_slice *slice);

#endif
