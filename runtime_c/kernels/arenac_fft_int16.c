#include "arenac_optimize.h"

#include "arenac_fft.h"

typedef arenac_any_int16 stored;
typedef int32_t wide;

ARENAC_INLINE wide products(wide x, wide f, wide y, wide g)
{
    return (x * f + y * g + 0x4000) >> 15;
}

ARENAC_INLINE wide product(wide x, wide factor)
{
    return products(x, factor, 0, 0);
}

ARENAC_INLINE wide share(wide x, int32_t parts)
{
    return product(x, INT16_MAX / parts);
}

ARENAC_INLINE wide half(wide x)
{
    return x >> 1;
}

ARENAC_INLINE wide averaged(wide x, int32_t count)
{
    (void)count;
    return x;
}

ARENAC_INLINE int16_t limited(wide x)
{
    return arenac_saturated_int16(x);
}

#include "arenac_fft_passes.h"

ARENAC_RADIX_PASS(arenac_radix_2_int16, 2)
ARENAC_RADIX_PASS(arenac_radix_3_int16, 3)
ARENAC_RADIX_PASS(arenac_radix_4_int16, 4)
ARENAC_RADIX_PASS(arenac_radix_5_int16, 5)
ARENAC_MIRROR_PASS(arenac_split_int16, split)
ARENAC_MIRROR_PASS(arenac_unsplit_int16, unsplit)
