/* Dot products of 16-bit windows and int8 weights, four inputs at a time.
 *
 * The windows of two pixels take turns after every four inputs. With the DSP extension those lie in the order
 * 0, 2, 1, 3, which is how SXTB16 splits a word of weights. */
#ifndef ARENAC_DOT_H
#define ARENAC_DOT_H

#include "arenac_arithmetic.h"
#include "arenac_assembly.h"

typedef struct {
    uint32_t sums[4]; /* by pixel, then filter */
    const arenac_short *windows;
    const int8_t *filters[2];
    int32_t fours; /* at least one */
} arenac_dot;

/* They set the sums, and move the pointers on. A missing second pixel has sums of 0. */
void arenac_dot_one_pixel(arenac_dot *dot);
void arenac_dot_two_pixels(arenac_dot *dot);

/* Where input `index` of the first pixel's window lies. */
ARENAC_INLINE int32_t arenac_dot_position(int32_t index, int32_t pixels)
{
    return (index & ~3) * pixels + (ARENAC_HAS_DSP ? (index << 1 & 2) | (index >> 1 & 1) : index & 3);
}

#endif
