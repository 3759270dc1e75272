#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include <float.h>
#include <math.h>

#include "arenac_fft.h"

/* The FPU's instruction, without the call that would set errno. */
ARENAC_INLINE float root_of(float square)
{
#if ARENAC_HAS_THUMB && defined(__ARM_FP)
    float root;
    __asm__("vsqrt.f32 %0, %1" : "=t"(root) : "t"(square));
    return root;
#else
    return sqrtf(square);
#endif
}

void arenac_magnitude(const arenac_magnitude_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const arenac_any_float *bin = input;
    arenac_any_float *target = output, *const end = target + slice->rows * layer->bins;
    for (; target < end; target++, bin += 2) {
        const float square = bin[0] * bin[0] + bin[1] * bin[1];
        /* Only a square that overflows needs the library's slower way. */
        *target = square > FLT_MAX ? hypotf(bin[0], bin[1]) : root_of(square);
    }
}
