#include "arenac_optimize.h"

#include "arenac_fft.h"

typedef arenac_any_int32 stored;
typedef int64_t wide;

/* All four fit 32 bits, and saying so saves multiplications. */
ARENAC_INLINE wide products(wide x, wide f, wide y, wide g)
{
    return ((wide)(int32_t)x * (int32_t)f + (wide)(int32_t)y * (int32_t)g + 0x40000000) >> 31;
}

ARENAC_INLINE wide product(wide x, wide factor)
{
    return products(x, factor, 0, 0);
}

ARENAC_INLINE wide share(wide x, int32_t parts)
{
    return (x * (INT32_MAX / parts) + 0x40000000) >> 31;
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

ARENAC_INLINE int32_t limited(wide x)
{
    return x < INT32_MIN ? INT32_MIN : x > INT32_MAX ? INT32_MAX : (int32_t)x;
}

#include "arenac_fft_passes.h"

ARENAC_RADIX_PASS(arenac_radix_2_int32, 2)
ARENAC_RADIX_PASS(arenac_radix_3_int32, 3)
ARENAC_RADIX_PASS(arenac_radix_4_int32, 4)
ARENAC_RADIX_PASS(arenac_radix_5_int32, 5)
ARENAC_MIRROR_PASS(arenac_split_int32, split)
ARENAC_MIRROR_PASS(arenac_unsplit_int32, unsplit)
