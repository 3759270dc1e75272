/* Fourier transforms of real signals, as passes that take turns between scratch and the output.
 *
 * Pairs of samples count as complex points. Each pass joins interleaved transforms into longer ones, so nothing needs
 * reordering. One more pass tells the even samples' spectrum from the odd ones': last, or first for the inverse.
 * Integers round as in TFLite Micro's Kiss FFT, and saturate where that wraps. */
#ifndef ARENAC_FFT_H
#define ARENAC_FFT_H

#include "arenac_assembly.h"
#include "arenac_elements.h"
#include "arenac_slice.h"

typedef struct arenac_fft_pass arenac_fft_pass;
typedef void arenac_fft_routine(const void *from, void *to, const void *table, const arenac_fft_pass *pass);

/* Makes `groups` transforms, each of `radix` transforms of `span` points. */
struct arenac_fft_pass {
    arenac_fft_routine *run;
    int32_t radix, span, groups;
    const void *table;
};

typedef struct {
    int32_t input_bytes, used_bytes, output_bytes; /* of a row; zeros pad the input's to `used_bytes` */
    int32_t count;
    const arenac_fft_pass *passes;
} arenac_fft_layer;

/* Scratch has room for the transform's samples. */
void arenac_fft(const arenac_fft_layer *layer, const void *input, void *output, void *scratch,
                const arenac_slice *slice);

/* The table has radix - 1 factors for each point of the span. Those of the first point would all be 1, so the
 * butterfly's own roots of unity take their place. */
arenac_fft_routine arenac_radix_2_int16, arenac_radix_3_int16, arenac_radix_4_int16, arenac_radix_5_int16;
arenac_fft_routine arenac_radix_2_int32, arenac_radix_3_int32, arenac_radix_4_int32, arenac_radix_5_int32;
arenac_fft_routine arenac_radix_2_float32, arenac_radix_3_float32, arenac_radix_4_float32, arenac_radix_5_float32;

/* The table has all radix * span roots of unity. */
arenac_fft_routine arenac_any_radix_float32;

/* `span` is the number of points. The table has a factor for each bin from the second to the middle one. */
arenac_fft_routine arenac_split_int16, arenac_split_int32, arenac_split_float32;
arenac_fft_routine arenac_unsplit_int16, arenac_unsplit_int32, arenac_unsplit_float32;

typedef struct {
    int32_t bins; /* of a row */
} arenac_magnitude_layer;

void arenac_magnitude(const arenac_magnitude_layer *layer, const void *input, void *output, const arenac_slice *slice);

#endif
