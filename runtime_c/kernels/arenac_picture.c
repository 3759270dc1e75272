#include "arenac_optimize.h"

#include <string.h>

#include "arenac_picture.h"

typedef enum { GREY, RGB, RGB565, RGB565BE, YUV } pixel_kind;

/* Red, green and blue; or Y, U and V. */
typedef struct {
    uint32_t first, second, third;
} colour;

ARENAC_INLINE colour add_pixel(colour sums, const arenac_picture_layer *layer, const uint8_t *row, int32_t x,
                               pixel_kind kind)
{
    const int32_t *at = layer->fields;
    colour more = sums;
    if (kind == GREY) {
        more.first += row[x * layer->pixel_stride + at[0]];
    } else if (kind == RGB565 || kind == RGB565BE) { /* the fields are taken apart once for the whole box */
        const uint32_t early = row[2 * x], late = row[2 * x + 1];
        const uint32_t word = kind == RGB565 ? early | late << 8 : late | early << 8;
        more.first += word;
        more.second += word & 0x7E0u;
        more.third += word & 0x1Fu;
    } else {
        const int32_t own = x * (kind == YUV ? 2 : 3), shared = kind == YUV ? (int32_t)((uint32_t)own & ~3u) : own;
        more.first += row[own + at[0]];
        more.second += row[shared + at[1]];
        more.third += row[shared + at[2]];
    }
    return more;
}

ARENAC_INLINE uint32_t mean(uint32_t sum, uint32_t count)
{
    return (sum + count / 2u) / count;
}

/* From 16 bits of fraction, rounded and limited. */
ARENAC_INLINE uint32_t level_of(int32_t value)
{
    return (uint32_t)arenac_min(arenac_max(value + 32768, 0), 0xFFFFFF) >> 16;
}

/* The mean of a box in RGB, or for a picture of one channel in grey. The factors are BT.601's, times 65,536. */
ARENAC_INLINE colour levels_of(colour sums, uint32_t count, int32_t channels, pixel_kind kind)
{
    colour levels;
    if (kind == GREY) {
        levels.first = mean(sums.first, count);
        levels.second = levels.first;
        levels.third = levels.first;
    } else if (kind == RGB565 || kind == RGB565BE) {
        levels.first = mean(255u * ((sums.first - sums.second - sums.third) >> 11), 31u * count);
        levels.second = mean(255u * (sums.second >> 5), 63u * count);
        levels.third = mean(255u * sums.third, 31u * count);
    } else {
        levels.first = mean(sums.first, count);
        levels.second = mean(sums.second, count);
        levels.third = mean(sums.third, count);
    }
    if (kind == YUV) {
        const int32_t y = (int32_t)levels.first * 65536;
        const int32_t u = (int32_t)levels.second - 128, v = (int32_t)levels.third - 128;
        levels.first = level_of(y + 91881 * v);
        levels.second = level_of(y - 22554 * u - 46802 * v);
        levels.third = level_of(y + 116130 * u);
    }
    if (channels == 1 && kind != GREY) {
        levels.first = (19595u * levels.first + 38470u * levels.second + 7471u * levels.third + 32768u) >> 16;
    }
    return levels;
}

ARENAC_INLINE uint8_t *store(const arenac_picture_layer *layer, uint8_t *to, int32_t channel, uint32_t level)
{
    const uint8_t *levels = &layer->levels[channel * layer->levels_stride];
    if (layer->item_size == 1) {
        *to = levels[level];
    } else {
        (void)memcpy(to, &levels[(int32_t)level * layer->item_size], (size_t)layer->item_size);
    }
    return &to[layer->item_size];
}

/* `top` is the first of the frame's `height` rows that the picture's row covers. */
ARENAC_INLINE uint8_t *make_row(const arenac_picture_layer *layer, const uint8_t *top, int32_t height, uint8_t *output,
                                pixel_kind kind)
{
    uint8_t *to = output;
    for (int32_t x = 0; x < layer->width; x++) {
        const int32_t left = layer->columns[x], right = arenac_max(layer->columns[x + 1], left + 1);
        colour sums = {0, 0, 0};
        int32_t y = 0;
        do {
            int32_t column = left;
            do {
                sums = add_pixel(sums, layer, &top[y * layer->row_stride], column, kind);
                column++;
            } while (column != right);
            y++;
        } while (y != height);
        const colour levels = levels_of(sums, (uint32_t)height * (uint32_t)(right - left), layer->channels, kind);
        to = store(layer, to, 0, levels.first);
        if (layer->channels > 1) {
            to = store(layer, store(layer, to, 1, levels.second), 2, levels.third);
        }
    }
    return to;
}

ARENAC_INLINE void make_rows(const arenac_picture_layer *described, const uint8_t *input, uint8_t *output,
                             const arenac_slice *slice, pixel_kind kind)
{
    const arenac_picture_layer layer = *described; /* or each byte that is stored would make it load again */
    const int32_t step = layer.rows[layer.group];
    uint8_t *to = output;
    for (int32_t group = 0; group < slice->rows; group++) {
        for (int32_t y = 0; y < layer.group; y++) {
            const uint8_t *top = &input[(group * step + layer.rows[y]) * layer.row_stride];
            to = make_row(&layer, top, arenac_max(layer.rows[y + 1] - layer.rows[y], 1), to, kind);
        }
    }
}

void arenac_picture_of_grey(const arenac_picture_layer *layer, const void *input, void *output,
                            const arenac_slice *slice)
{
    make_rows(layer, input, output, slice, GREY);
}

void arenac_picture_of_rgb(const arenac_picture_layer *layer, const void *input, void *output,
                           const arenac_slice *slice)
{
    make_rows(layer, input, output, slice, RGB);
}

void arenac_picture_of_rgb565(const arenac_picture_layer *layer, const void *input, void *output,
                              const arenac_slice *slice)
{
    make_rows(layer, input, output, slice, RGB565);
}

void arenac_picture_of_rgb565be(const arenac_picture_layer *layer, const void *input, void *output,
                                const arenac_slice *slice)
{
    make_rows(layer, input, output, slice, RGB565BE);
}

void arenac_picture_of_yuv(const arenac_picture_layer *layer, const void *input, void *output,
                           const arenac_slice *slice)
{
    make_rows(layer, input, output, slice, YUV);
}
