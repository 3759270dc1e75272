/* The one integer layer that computes in floating point, since LiteRT does and its bits depend on that. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_resample.h"

/* Rounded on its own: fused with the addition that follows, it would move some results by a step. */
ARENAC_INLINE float share(uint8_t value, float of_row, float of_column)
{
    const volatile float product = (float)value * of_row * of_column;
    return product;
}

ARENAC_BILINEAR(arenac_resize_bilinear_uint8, uint8_t, float,
                share(upper[0], 1.0f - down, 1.0f - across) + share(lower[0], down, 1.0f - across) +
                    share(upper[right], 1.0f - down, across) + share(lower[right], down, across) + 0.5f)
