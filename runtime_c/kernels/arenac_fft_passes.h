/* The passes of a Fourier transform, for any number type. The file that includes this first defines:
 *   stored, wide       a value in memory, and one with room for sums
 *   share(x, parts)    x / parts for integers, which keeps their sums in range; x for floats
 *   product(x, factor) and products(x, f, y, g), which is x * f + y * g: rounded once, with factors from a table
 *   half(x), limited(x)
 *   averaged(x, count) x / count for floats; x for integers, whose shares have done that */
#ifndef ARENAC_FFT_PASSES_H
#define ARENAC_FFT_PASSES_H

#include "arenac_fft.h"

typedef struct {
    wide re, im;
} point;

ARENAC_INLINE point point_of(wide re, wide im)
{
    const point result = {re, im};
    return result;
}

ARENAC_INLINE point load(const stored *place)
{
    return point_of(place[0], place[1]);
}

ARENAC_INLINE void store(stored *place, point x)
{
    place[0] = limited(x.re);
    place[1] = limited(x.im);
}

ARENAC_INLINE point sum(point x, point y)
{
    return point_of(x.re + y.re, x.im + y.im);
}

ARENAC_INLINE point difference(point x, point y)
{
    return point_of(x.re - y.re, x.im - y.im);
}

ARENAC_INLINE point halved(point x)
{
    return point_of(half(x.re), half(x.im));
}

ARENAC_INLINE point times(point x, wide factor)
{
    return point_of(product(x.re, factor), product(x.im, factor));
}

ARENAC_INLINE point turned(point x, point turn)
{
    return point_of(products(x.re, turn.re, x.im, -turn.im), products(x.re, turn.im, x.im, turn.re));
}

/* Stores middle + i * side, and middle - i * side. */
ARENAC_INLINE void store_both(stored *first, stored *second, point middle, point side)
{
    store(first, point_of(middle.re - side.im, middle.im + side.re));
    store(second, point_of(middle.re + side.im, middle.im - side.re));
}

ARENAC_INLINE point operand(const stored *place, int32_t radix, point turn, bool is_turned)
{
    const point x = point_of(share(place[0], radix), share(place[1], radix));
    return is_turned ? turned(x, turn) : x;
}

/* What all butterflies of a pass share. */
typedef struct {
    int32_t in, out;   /* from one operand to the next, and from one result to the next */
    int32_t up, down;  /* the results of radix 4 that add and subtract i * side, which swap for the inverse */
    point root, square;
} butterfly;

/* The butterflies of one point of the span, in every group. Only the constants `radix` and `is_turned` branch. */
ARENAC_INLINE void butterflies(const stored *from, stored *to, const stored *turns, const butterfly *with,
                               int32_t radix, bool is_turned)
{
    const int32_t in = with->in, out = with->out;
    const point w1 = load(turns), w2 = load(&turns[radix > 2 ? 2 : 0]), w3 = load(&turns[radix > 3 ? 4 : 0]);
    const point w4 = load(&turns[radix > 4 ? 6 : 0]);
    const stored *x = from, *const end = from + in;
    stored *y = to;
    do {
        const point a = operand(x, radix, w1, false), b = operand(x + in, radix, w1, is_turned);
        if (radix == 2) {
            store(y, sum(a, b));
            store(y + out, difference(a, b));
        } else if (radix == 3) {
            const point c = operand(x + 2 * in, radix, w2, is_turned), outer = sum(b, c);
            store(y, sum(a, outer));
            store_both(y + out, y + 2 * out, difference(a, halved(outer)), times(difference(b, c), with->root.im));
        } else if (radix == 4) {
            const point c = operand(x + 2 * in, radix, w2, is_turned), d = operand(x + 3 * in, radix, w3, is_turned);
            const point even = sum(a, c), odd = sum(b, d);
            store(y, sum(even, odd));
            store(y + 2 * out, difference(even, odd));
            store_both(y + with->up, y + with->down, difference(a, c), difference(b, d));
        } else {
            const point c = operand(x + 2 * in, radix, w2, is_turned), d = operand(x + 3 * in, radix, w3, is_turned);
            const point e = operand(x + 4 * in, radix, w4, is_turned), root = with->root, square = with->square;
            const point outer = sum(b, e), inner = sum(c, d), wide_gap = difference(b, e), gap = difference(c, d);
            store(y, sum(a, sum(outer, inner)));
            store_both(y + out, y + 4 * out, sum(a, sum(times(outer, root.re), times(inner, square.re))),
                       sum(times(wide_gap, root.im), times(gap, square.im)));
            store_both(y + 2 * out, y + 3 * out, sum(a, sum(times(outer, square.re), times(inner, root.re))),
                       difference(times(wide_gap, square.im), times(gap, root.im)));
        }
        x += 2;
        y += 2;
    } while (x != end);
}

/* The first point needs no factors. An integer share times the table's nearest value to 1 is that share again. */
ARENAC_INLINE void radix_pass(const stored *from, stored *to, const stored *table, const arenac_fft_pass *pass,
                              int32_t radix)
{
    const int32_t span = pass->span, in = 2 * pass->groups, out = in * span;
    const bool is_inverse = table[1] > 0;
    const butterfly with = {
        in, out, is_inverse ? out : 3 * out, is_inverse ? 3 * out : out, load(table), load(&table[radix > 2 ? 2 : 0])};
    butterflies(from, to, table, &with, radix, false);
    for (int32_t k = 1; k < span; k++) {
        butterflies(from + k * radix * in, to + k * in, table + 2 * k * (radix - 1), &with, radix, true);
    }
}

/* What a bin and its mirror image have in common, and their turned difference. */
typedef struct {
    point even, odd;
} mirrored;

ARENAC_INLINE mirrored mirrored_of(const stored *near, const stored *far, const stored *turn)
{
    const point a = point_of(share(near[0], 2), share(near[1], 2));
    const point b = point_of(share(far[0], 2), share(-(wide)far[1], 2));
    const mirrored result = {sum(a, b), turned(difference(a, b), load(turn))};
    return result;
}

ARENAC_INLINE void split(const stored *from, stored *to, const stored *table, int32_t points)
{
    const wide even = share(from[0], 2), odd = share(from[1], 2);
    store(to, point_of(even + odd, 0));
    store(to + 2 * points, point_of(even - odd, 0));
    for (int32_t near = 2, far = 2 * points - 2; near <= far; near += 2, far -= 2) {
        const mirrored both = mirrored_of(from + near, from + far, table + near - 2);
        const point side = point_of(limited(both.odd.re), limited(both.odd.im));
        store(to + near, halved(sum(both.even, side)));
        store(to + far, halved(point_of(both.even.re - side.re, side.im - both.even.im)));
    }
}

ARENAC_INLINE void unsplit(const stored *from, stored *to, const stored *table, int32_t points)
{
    const wide first = from[0], last = from[2 * points], scale = averaged(1, 2 * points);
    store(to, point_of(scale * share(first + last, 2), scale * share(first - last, 2)));
    for (int32_t near = 2, far = 2 * points - 2; near <= far; near += 2, far -= 2) {
        const mirrored both = mirrored_of(from + near, from + far, table + near - 2);
        store(to + near, point_of(scale * (both.even.re + both.odd.re), scale * (both.even.im + both.odd.im)));
        store(to + far, point_of(scale * (both.even.re - both.odd.re), scale * (both.odd.im - both.even.im)));
    }
}

#define ARENAC_RADIX_PASS(name, radix)                                                    \
    void name(const void *from, void *to, const void *table, const arenac_fft_pass *pass) \
    {                                                                                     \
        radix_pass(from, to, table, pass, radix);                                         \
    }

#define ARENAC_MIRROR_PASS(name, body)                                                    \
    void name(const void *from, void *to, const void *table, const arenac_fft_pass *pass) \
    {                                                                                     \
        body(from, to, table, pass->span);                                                \
    }

#endif
