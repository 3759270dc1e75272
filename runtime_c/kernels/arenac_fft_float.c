#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_fft.h"

typedef arenac_any_float stored;
typedef float wide;

ARENAC_INLINE wide products(wide x, wide f, wide y, wide g)
{
    return x * f + y * g;
}

ARENAC_INLINE wide product(wide x, wide factor)
{
    return x * factor;
}

ARENAC_INLINE wide share(wide x, int32_t parts)
{
    (void)parts;
    return x;
}

ARENAC_INLINE wide half(wide x)
{
    return 0.5f * x;
}

ARENAC_INLINE wide averaged(wide x, int32_t count)
{
    return x / (float)count;
}

ARENAC_INLINE float limited(wide x)
{
    return x;
}

#include "arenac_fft_passes.h"

ARENAC_RADIX_PASS(arenac_radix_2_float32, 2)
ARENAC_RADIX_PASS(arenac_radix_3_float32, 3)
ARENAC_RADIX_PASS(arenac_radix_4_float32, 4)
ARENAC_RADIX_PASS(arenac_radix_5_float32, 5)
ARENAC_MIRROR_PASS(arenac_split_float32, split)
ARENAC_MIRROR_PASS(arenac_unsplit_float32, unsplit)

void arenac_any_radix_float32(const void *from, void *to, const void *table, const arenac_fft_pass *pass)
{
    const stored *const source = from, *const roots = table;
    const int32_t radix = pass->radix, span = pass->span, in = 2 * pass->groups, points = radix * span;
    stored *target = to;
    for (int32_t k = 0; k < points; k++) {
        for (int32_t group = 0; group < in; group += 2) {
            const stored *const x = source + k % span * radix * in + group;
            point total = load(x);
            int32_t power = 0;
            for (int32_t i = 1; i < radix; i++) {
                power += power + k < points ? k : k - points;
                total = sum(total, turned(load(x + i * in), load(roots + 2 * power)));
            }
            store(target, total);
            target += 2;
        }
    }
}
