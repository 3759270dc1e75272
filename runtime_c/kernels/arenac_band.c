#include "arenac_optimize.h"

#include <string.h>

#include "arenac_weighted.h"

void arenac_aim_band(arenac_moving_band *band, int32_t x, int32_t columns)
{
    const arenac_band_layout *layout = band->layout;
    const int32_t apart = layout->x.dilation;
    int32_t left = x * layout->x.stride - layout->x.padding, first = 0, end = columns;
    for (int32_t right = left + (columns - 1) * apart; end > 0 && right >= layout->input.width; right -= apart) {
        end--;
    }
    for (; first < end && left < 0; left += apart) {
        first++;
    }
    band->columns = columns;
    band->first = first;
    band->end = end;
    band->offset = left * layout->input.pixel_stride;
    band->moves = -1;
}

/* The C library's memset takes longer to start than a few bytes take. */
ARENAC_INLINE void pad(int8_t *bytes, int32_t count, int32_t value)
{
    if (count > 4) {
        (void)memset(bytes, value, (size_t)count);
        return;
    }
    for (volatile int8_t *byte = bytes; count > 0; count--) {
        *byte++ = (int8_t)value;
    }
}

const int8_t *arenac_fill_band(arenac_moving_band *band, int32_t y)
{
    const arenac_band_layout *layout = band->layout;
    const int32_t rows = layout->y.size, apart = layout->y.dilation, channels = layout->channels;
    const int32_t column_bytes = rows * channels, first = band->first, end = band->end;
    const int32_t top = y * layout->y.stride - layout->y.padding, bottom = top + (rows - 1) * apart;
    const uint32_t height = (uint32_t)layout->input.height;
    int32_t fresh = layout->y.stride;
    int8_t *start = band->room;

    if ((uint32_t)band->moves < (uint32_t)layout->moves && (uint32_t)bottom < height && bottom >= fresh - 1) {
        start += ++band->moves * fresh * channels;
        if (first > 0) { /* other columns of padding inherit theirs from the next */
            pad(start + first * column_bytes - fresh * channels, fresh * channels, layout->zero_point);
        }
        if (end < band->columns) {
            pad(start + band->columns * column_bytes - fresh * channels, fresh * channels, layout->zero_point);
        }
    } else {
        const bool is_inside = top >= 0 && (uint32_t)bottom < height;
        band->moves = 0;
        fresh = rows;
        pad(start, (is_inside ? first : band->columns) * column_bytes, layout->zero_point);
        pad(start + end * column_bytes, is_inside ? (band->columns - end) * column_bytes : 0, layout->zero_point);
    }

    int8_t *target = start + first * column_bytes + (rows - fresh) * channels;
    for (int32_t row = bottom - (fresh - 1) * apart; row <= bottom && first < end; row += apart, target += channels) {
        if ((uint32_t)row < height) {
            const int32_t offset = arenac_row_offset(&layout->input, row, band->first_row) + band->offset;
            layout->copy(target, band->input + offset, end - first, layout);
        }
    }
    return start;
}

void arenac_copy_pixels(int8_t *band, const int8_t *source, int32_t count, const arenac_band_layout *layout)
{
    const int32_t channels = layout->channels, column_bytes = layout->y.size * channels;
    const int32_t step = layout->x.dilation * layout->input.pixel_stride;
    for (int32_t i = 0; i < count; i++) {
        (void)memcpy(band + i * column_bytes, source + i * step, (size_t)channels);
    }
}
