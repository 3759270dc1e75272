/* Convolutions whose weights stay narrow in flash. A few channels at a time are expanded into the start of scratch,
 * and computed from there. A block's records are stored as they are, after its narrow factors. */
#ifndef ARENAC_EXPAND_H
#define ARENAC_EXPAND_H

#include "arenac_weighted.h"

typedef struct arenac_expanding_layer arenac_expanding_layer;

/* Writes a block's factors, and returns what follows the narrow ones. */
typedef const uint32_t *arenac_expand_routine(void *factors, const uint32_t *narrow,
                                              const arenac_expanding_layer *layer);

struct arenac_expanding_layer {
    arenac_conv_layer conv;
    int32_t channels; /* at a time */
    int32_t block_channels, item_size;
    int32_t factor_words, record_words; /* of an expanded block */
    int32_t room_bytes;
    arenac_expand_routine *expand;
    const int8_t *values; /* what each index stands for */
};

void arenac_expanding(const arenac_expanding_layer *layer, const int8_t *input, int8_t *output,
                      const uint32_t *weights, void *scratch, const arenac_slice *slice);

/* A word's lower nibbles become four bytes, and its upper ones the next four. An int4 is stored plus 8. */
arenac_expand_routine arenac_expand_int4, arenac_expand_indices;

/* With Helium, for blocks that are whole pairs of vectors. */
arenac_expand_routine arenac_expand_int4_by_vectors;

/* These make floats. Bytes follow their four scales. */
arenac_expand_routine arenac_expand_halves, arenac_expand_bytes;

#endif
