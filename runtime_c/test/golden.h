/* Test vectors, and what arenac's numpy reference makes of them when they run in order after a reset. */
#ifndef ARENAC_TEST_GOLDEN_H
#define ARENAC_TEST_GOLDEN_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint32_t *const *inputs, *const *outputs;
    const uint32_t *layer_checksums;
} golden_vector;

extern const golden_vector golden_vectors[];
extern const int golden_vector_count;

/* False for each layer that depends on floating-point arithmetic, and so has no checksum. */
extern const bool golden_layer_is_exact[];
/* True if an output may be off by a rounding error. */
extern const bool golden_has_tolerance;
bool golden_output_agrees(int vector, int index, const void *bytes);

#endif
