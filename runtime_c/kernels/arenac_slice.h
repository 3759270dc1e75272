/* A kernel computes a slice of its output, and reaches its operands through views.
 *
 * An operand's pointer is the address of the first element that the slice touches: its first row,
 * column 0, its first channel. */
#ifndef ARENAC_SLICE_H
#define ARENAC_SLICE_H

#include "arenac_internal.h"

typedef struct {
    int32_t first_row, rows;
    int32_t first_channel, channels;
} arenac_slice;

typedef struct {
    int32_t height, width, channels;
    int32_t row_stride, pixel_stride; /* in bytes; 0 repeats one row or pixel */
} arenac_view;

/* How a window moves along the height or the width. `padding` lies before the first element. */
typedef struct {
    int32_t size, stride, dilation, padding;
} arenac_axis;

/* The input rows that a slice reads, and the rows of padding above them. */
typedef struct {
    int32_t first_row, rows, padding;
} arenac_band;

ARENAC_INLINE arenac_band arenac_band_of(const arenac_axis *y, int32_t input_height, const arenac_slice *slice)
{
    const int32_t top = slice->first_row * y->stride - y->padding;
    const int32_t end = top + (slice->rows - 1) * y->stride + (y->size - 1) * y->dilation + 1;
    arenac_band band;
    band.first_row = arenac_max(top, 0);
    band.rows = arenac_min(end, input_height) - band.first_row;
    band.padding = band.first_row - top;
    return band;
}

/* Bytes from an operand's pointer to `row`, for a slice that starts at the operand's `first_row`. */
ARENAC_INLINE int32_t arenac_row_offset(const arenac_view *view, int32_t row, int32_t first_row)
{
    return (row - first_row) * view->row_stride;
}

/* Stores four values of 0 to 255 at any address. The Cortex-M7 stores a word far faster than its bytes. */
ARENAC_INLINE void arenac_store_four(uint8_t *to, uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__GNUC__)
    const uint32_t word = a | b << 8 | c << 16 | d << 24;
    (void)__builtin_memcpy(to, &word, sizeof word);
#else
    to[0] = (uint8_t)a;
    to[1] = (uint8_t)b;
    to[2] = (uint8_t)c;
    to[3] = (uint8_t)d;
#endif
}

/* Moves the rows that a line buffer still needs to its start. `to` lies below `from`, and they may overlap. */
void arenac_shift(void *to, const void *from, int32_t size);

#endif
