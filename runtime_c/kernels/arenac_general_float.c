#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_general.h"
#include "arenac_quad.h"

/* How a weight is stored. Each is also its size. */
enum { BYTE = 1, HALF = 2, FLOAT = 4 };

typedef struct {
    const uint8_t *a, *b, *c, *d;
} filters;

ARENAC_INLINE float next_weight(const uint8_t **next, int32_t format)
{
    const void *at = *next;
    *next += format;
    if (format == HALF) {
        return arenac_value_of_half((uint16_t)(*(const arenac_short *)at));
    }
    return format == BYTE ? (float)(*(const int8_t *)at) : *(const arenac_real *)at;
}

ARENAC_INLINE arenac_quad next_weights(filters *next, int32_t format)
{
    const float a = next_weight(&next->a, format), b = next_weight(&next->b, format);
    const float c = next_weight(&next->c, format), d = next_weight(&next->d, format);
    return arenac_quad_of(a, b, c, d);
}

/* Four from `channel` on. Where there are fewer, the last is repeated. */
ARENAC_INLINE filters filters_at(const arenac_tile *tile, int32_t channel)
{
    const int32_t apart = tile->layer->filter_bytes, others = tile->channels - channel - 1;
    filters four;
    four.a = tile->weights + channel * apart;
    four.b = others > 0 ? four.a + apart : four.a;
    four.c = others > 1 ? four.b + apart : four.b;
    four.d = others > 2 ? four.c + apart : four.c;
    return four;
}

ARENAC_INLINE float activated(float value, float low, float high)
{
    return value < low ? low : value > high ? high : value;
}

static ARENAC_NO_INLINE void store(const arenac_tile *tile, int32_t pixel, int32_t channel, float a, float b, float c,
                                   float d)
{
    const arenac_float_arithmetic *arithmetic = &tile->layer->arithmetic.real;
    const int32_t count = tile->channels - channel, first = tile->first_channel + channel;
    const float low = arithmetic->low, high = arithmetic->high;
    const arenac_real *bias = (const arenac_real *)tile->bias + first;
    arenac_real *output = (arenac_real *)tile->outputs[pixel] + channel;
    if (arithmetic->scales != NULL) { /* the table has three to spare */
        const float *scales = arithmetic->scales + first;
        a *= scales[0];
        b *= scales[1];
        c *= scales[2];
        d *= scales[3];
    }
    output[0] = activated(a + bias[0], low, high);
    if (count > 1) {
        output[1] = activated(b + bias[1], low, high);
    }
    if (count > 2) {
        output[2] = activated(c + bias[2], low, high);
    }
    if (count > 3) {
        output[3] = activated(d + bias[3], low, high);
    }
}

ARENAC_INLINE void store_quad(const arenac_tile *tile, int32_t pixel, int32_t channel, arenac_quad sums)
{
    store(tile, pixel, channel, sums.a, sums.b, sums.c, sums.d);
}

ARENAC_INLINE void one_pixel(const arenac_tile *tile, int32_t channel, int32_t format)
{
    const int32_t depth = tile->layer->depth;
    filters weights = filters_at(tile, channel);
    arenac_quad sums = arenac_quad_of(0, 0, 0, 0);
    for (int32_t tap = 0; tap < tile->tap_count; tap++) {
        const arenac_real *x = tile->taps[tap], *end = x + depth;
        if ((depth & 1) != 0) {
            sums = arenac_add_multiple(sums, *x++, next_weights(&weights, format));
        }
        while (x != end) {
            sums = arenac_add_multiple(sums, *x++, next_weights(&weights, format));
            sums = arenac_add_multiple(sums, *x++, next_weights(&weights, format));
        }
    }
    store_quad(tile, 0, channel, sums);
}

/* Sixteen sums for eight loads. Where there are fewer than four pixels, the last is repeated. */
ARENAC_INLINE void four_pixels(const arenac_tile *tile, int32_t channel, int32_t format)
{
    const int32_t depth = tile->layer->depth, taps = tile->tap_count, pixels = tile->pixels;
    const int32_t third = arenac_min(2, pixels - 1) * taps, fourth = (pixels - 1) * taps;
    filters weights = filters_at(tile, channel);
    arenac_quad sums_0 = arenac_quad_of(0, 0, 0, 0), sums_1 = sums_0, sums_2 = sums_0, sums_3 = sums_0;
    for (const arenac_source *tap = tile->taps, *last = tap + taps; tap != last; tap++) {
        const arenac_real *x_0 = tap[0], *x_1 = tap[taps], *x_2 = tap[third], *x_3 = tap[fourth], *end = x_0 + depth;
        do {
            const arenac_quad four = next_weights(&weights, format);
            sums_0 = arenac_add_multiple(sums_0, *x_0++, four);
            sums_1 = arenac_add_multiple(sums_1, *x_1++, four);
            sums_2 = arenac_add_multiple(sums_2, *x_2++, four);
            sums_3 = arenac_add_multiple(sums_3, *x_3++, four);
        } while (x_0 != end);
    }
    store_quad(tile, 0, channel, sums_0);
    store_quad(tile, 1, channel, sums_1);
    store_quad(tile, arenac_min(2, pixels - 1), channel, sums_2);
    store_quad(tile, pixels - 1, channel, sums_3);
}

ARENAC_INLINE void multiply(const arenac_tile *tile, int32_t format)
{
    for (int32_t channel = 0; channel < tile->channels; channel += 4) {
        if (tile->pixels == 1) {
            one_pixel(tile, channel, format);
        } else {
            four_pixels(tile, channel, format);
        }
    }
}

void arenac_multiply_floats(const arenac_tile *tile)
{
    multiply(tile, FLOAT);
}

void arenac_multiply_by_halves(const arenac_tile *tile)
{
    multiply(tile, HALF);
}

void arenac_multiply_by_bytes(const arenac_tile *tile)
{
    multiply(tile, BYTE);
}

void arenac_filter_floats(const arenac_tile *tile)
{
    const arenac_general_layer *layer = tile->layer;
    const arenac_source *end = tile->taps + tile->tap_count;
    const int32_t step = layer->tap_bytes / FLOAT, in_fours = layer->multiplier == 1 ? tile->channels & ~3 : 0;
    const arenac_real *weights = (const void *)tile->weights;
    int32_t channel = 0;
    for (; channel < in_fours; channel += 4) {
        arenac_quad sums = arenac_quad_of(0, 0, 0, 0);
        int32_t at = channel / 4 * (layer->filter_bytes / FLOAT);
        for (const arenac_source *tap = tile->taps; tap != end; tap++, at += step) {
            const arenac_real *x = (const arenac_real *)*tap + channel, *w = weights + at;
            sums = arenac_add_pairwise(sums, arenac_quad_of(x[0], x[1], x[2], x[3]),
                                       arenac_quad_of(w[0], w[1], w[2], w[3]));
        }
        store_quad(tile, 0, channel, sums);
    }
    for (; channel < tile->channels; channel++) {
        const int32_t source = channel / layer->multiplier;
        int32_t at = channel / 4 * (layer->filter_bytes / FLOAT) + channel % 4;
        float sum = 0;
        for (const arenac_source *tap = tile->taps; tap != end; tap++, at += step) {
            sum = arenac_add_product(sum, ((const arenac_real *)*tap)[source], weights[at]);
        }
        sum += ((const arenac_real *)tile->bias)[tile->first_channel + channel];
        ((arenac_real *)tile->outputs[0])[channel] =
            activated(sum, layer->arithmetic.real.low, layer->arithmetic.real.high);
    }
}
