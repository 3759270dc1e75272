/* The steps of TFLite Micro's audio front end. They give its results, but saturate where it overflows. */
#ifndef ARENAC_AUDIO_H
#define ARENAC_AUDIO_H

#include "arenac_elements.h"
#include "arenac_slice.h"

typedef uint32_t arenac_any_uint32 ARENAC_MAY_ALIAS;
typedef uint64_t arenac_any_uint64 ARENAC_MAY_ALIAS ARENAC_ALIGNED(4);

/* ---- On samples of int16, and their spectrum. */

typedef struct {
    int32_t count, shift;
    const int16_t *factors;
} arenac_taper_layer;

void arenac_taper(const arenac_taper_layer *layer, const void *input, void *output, const arenac_slice *slice);

/* The bits by which all samples can be shifted left, as an int32. Silence has none. */
void arenac_headroom(int32_t count, const void *input, void *output);
void arenac_amplify(int32_t count, const void *input, const void *bits, void *output);

typedef struct {
    int32_t count, first, end; /* the bins outside give 0 */
} arenac_energy_layer;

void arenac_energy(const arenac_energy_layer *layer, const void *input, void *output);

/* ---- On channels of uint32. */

/* The input is uint64. */
void arenac_scaled_root(int32_t count, const void *input, const void *bits, void *output);

typedef struct {
    int32_t count, extra_bits, share_bits;
    uint32_t shares[2][2]; /* of the input and of the last estimate, for even and odd channels */
    bool clamps;
} arenac_noise_estimate_layer;

void arenac_noise_estimate(const arenac_noise_estimate_layer *layer, const void *input, void *output, void *state);

typedef struct {
    int32_t count, extra_bits, share_bits;
    uint32_t least_share;
} arenac_subtract_noise_layer;

void arenac_subtract_noise(const arenac_subtract_noise_layer *layer, const void *input, const void *noise,
                           void *output);

typedef struct {
    int32_t count, shift;
    const int16_t *gains; /* for noise of 0, 1 and 2; then a start, a slope and a bend for each octave, 4 apart */
} arenac_gain_control_layer;

void arenac_gain_control(const arenac_gain_control_layer *layer, const void *input, const void *noise, void *output);

typedef struct {
    int32_t count, extra_bits;
    uint32_t scale;
    const int16_t *corrections; /* log2(1 + x) - x in Q16, at steps of 1 / 128 */
} arenac_scaled_log_layer;

/* The output is int16. */
void arenac_scaled_log(const arenac_scaled_log_layer *layer, const void *input, void *output);

/* ---- From run to run. */

typedef struct {
    int32_t rows, count, kept, output_count; /* the last three are for one row */
    bool repeats_first;
} arenac_delay_layer;

/* `position` is an int32: 0 before the first run, and then 1 more than the index of the ring's oldest sample. */
void arenac_delay(const arenac_delay_layer *layer, const void *input, void *output, void *rings, void *position);

/* The output is a bool, and `left` an int32. */
void arenac_countdown(int32_t period, void *output, void *left);

typedef struct {
    int32_t rows, frames, size, step;
} arenac_overlap_add_layer;

void arenac_overlap_add_int16(const arenac_overlap_add_layer *layer, const void *input, void *output, void *state);
void arenac_overlap_add_float32(const arenac_overlap_add_layer *layer, const void *input, void *output, void *state);

/* Defines one of those two, in which `total` adds `a` and `b`. The last step of each row's sums stays 0. */
#define ARENAC_OVERLAP_ADD(name, Type, total)                                                      \
    void name(const arenac_overlap_add_layer *layer, const void *input, void *output, void *state) \
    {                                                                                              \
        const int32_t size = layer->size, step = layer->step;                                      \
        for (int32_t frame = 0; frame < layer->rows * layer->frames; frame++) {                    \
            const Type *const samples = (const Type *)input + frame * size;                        \
            Type *const complete = (Type *)output + frame * step;                                  \
            Type *const sums = (Type *)state + frame / layer->frames * size;                       \
            for (int32_t i = 0; i < size; i++) {                                                   \
                const Type a = sums[i], b = samples[i];                                            \
                *(i < step ? &complete[i] : &sums[i - step]) = (total);                            \
            }                                                                                      \
        }                                                                                          \
    }

#endif
