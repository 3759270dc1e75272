#include "arenac_optimize.h"

#include "arenac_dot.h"
#include "arenac_general.h"

typedef uint32_t word ARENAC_MAY_ALIAS;
typedef int64_t long_word ARENAC_MAY_ALIAS;

/* ---- From sums to outputs. */

ARENAC_INLINE void put(const arenac_tile *tile, void *output, int32_t channel, int32_t scaled)
{
    const int32_t value = arenac_into_range(scaled, &tile->layer->arithmetic.integer.range);
    if (tile->layer->item_size == 1) {
        ((uint8_t *)output)[channel] = (uint8_t)value;
    } else {
        ((arenac_short *)output)[channel] = (int16_t)value;
    }
}

static ARENAC_NO_INLINE void store(const arenac_tile *tile, void *output, int32_t channel, uint32_t sum)
{
    const arenac_integer_arithmetic *arithmetic = &tile->layer->arithmetic.integer;
    const int32_t number = tile->first_channel + channel;
    const int32_t *factor = arithmetic->factors + number * arithmetic->factor_step;
    const int32_t total = (int32_t)(sum + ((const word *)tile->bias)[number]);
    if (arithmetic->rounding == ARENAC_ROUND_ONCE) {
        put(tile, output, channel, arenac_scale_once(total, factor));
    } else {
        const arenac_multiplier by = {factor[0], factor[1], factor[2]};
        put(tile, output, channel, arenac_scale(total, &by));
    }
}

static ARENAC_NO_INLINE void store_long(const arenac_tile *tile, void *output, int32_t channel, int64_t sum)
{
    const arenac_integer_arithmetic *arithmetic = &tile->layer->arithmetic.integer;
    const int32_t number = tile->first_channel + channel;
    const uint64_t total = (uint64_t)sum + (uint64_t)((const long_word *)tile->bias)[number];
    put(tile, output, channel,
        arenac_scale_long_sum((int64_t)total, arithmetic->factors + number * arithmetic->factor_step));
}

/* ---- Words as four bytes, or as two 16-bit numbers. */

#if ARENAC_HAS_DSP
typedef struct {
    uint32_t even, odd;
} halves;

ARENAC_INLINE uint32_t word_at(const void *anywhere)
{
    uint32_t bytes;
    __builtin_memcpy(&bytes, anywhere, sizeof bytes);
    return bytes;
}

ARENAC_INLINE uint32_t twice_minus(int32_t zero_point)
{
    return (uint16_t)-zero_point * UINT32_C(0x10001);
}

ARENAC_INLINE halves split_unsigned(uint32_t bytes, uint32_t offsets)
{
    halves result;
    __asm__("uxtab16 %0, %1, %2" : "=r"(result.even) : "r"(offsets), "r"(bytes));
    __asm__("uxtab16 %0, %1, %2, ror #8" : "=r"(result.odd) : "r"(offsets), "r"(bytes));
    return result;
}

ARENAC_INLINE halves split_signed(uint32_t bytes, uint32_t offsets)
{
    halves result;
    __asm__("sxtab16 %0, %1, %2" : "=r"(result.even) : "r"(offsets), "r"(bytes));
    __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(result.odd) : "r"(offsets), "r"(bytes));
    return result;
}

ARENAC_INLINE halves split_shorts(const uint8_t *four)
{
    const uint32_t low = word_at(four), high = word_at(four + 4);
    halves result;
    __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(result.even) : "r"(low), "r"(high));
    __asm__("pkhtb %0, %1, %2, asr #16" : "=r"(result.odd) : "r"(high), "r"(low));
    return result;
}

#define ACCUMULATE(instruction, sum, x, y) __asm__(instruction " %0, %1, %2, %0" : "+r"(sum) : "r"(x), "r"(y))
#endif

/* An input, less its zero point. */
ARENAC_INLINE int32_t input_at(const void *pixel, int32_t index, int32_t item_size, int32_t flip, int32_t zero_point)
{
    return item_size == 1 ? (((const uint8_t *)pixel)[index] ^ flip) - zero_point : ((const arenac_short *)pixel)[index];
}

/* ---- Convolution and dense layers. */

/* Copies a pixel's window into the room. Returns what the weights' zero point adds to each of its sums. */
ARENAC_INLINE uint32_t widen(const arenac_tile *tile, int32_t pixel, int32_t item_size)
{
    const arenac_integer_arithmetic *arithmetic = &tile->layer->arithmetic.integer;
    const int32_t flip = arithmetic->input_flip, zero_point = arithmetic->input_zero_point;
    const int32_t depth = tile->layer->depth, pixels = tile->layer->tile;
    const arenac_source *tap = tile->taps + pixel * tile->tap_count, *last = tap + tile->tap_count;
    arenac_short *window = (arenac_short *)tile->room + 4 * pixel;
    uint32_t sum = 0;
    int32_t index = 0;
#if ARENAC_HAS_DSP
    for (word *next = (word *)tile->room + 2 * pixel; depth % 4 == 0 && tap != last; tap++) {
        const uint32_t flips = (uint32_t)flip * 0x01010101, offsets = twice_minus(zero_point);
        for (const uint8_t *x = *tap, *end = x + depth * item_size; x != end; x += 4 * item_size, next += 2 * pixels) {
            const halves four = item_size == 1 ? split_unsigned(word_at(x) ^ flips, offsets) : split_shorts(x);
            next[0] = four.even;
            next[1] = four.odd;
            if (item_size == 1) {
                ACCUMULATE("smlad", sum, four.even, 0x10001);
                ACCUMULATE("smlad", sum, four.odd, 0x10001);
            }
        }
    }
#endif
    for (; tap != last; tap++) {
        const void *source = *tap;
        for (int32_t i = 0; i < depth; i++, index++) {
            const int32_t value = input_at(source, i, item_size, flip, zero_point);
            window[arenac_dot_position(index, pixels)] = (int16_t)value;
            sum += (uint32_t)value;
        }
    }
    for (; index % 4 != 0; index++) {
        window[arenac_dot_position(index, pixels)] = 0;
    }
    return sum * (uint32_t)-arithmetic->weight_zero_point;
}

static ARENAC_NO_INLINE uint32_t widen_window(const arenac_tile *tile, int32_t pixel)
{
    return tile->layer->item_size == 1 ? widen(tile, pixel, 1) : widen(tile, pixel, 2);
}

void arenac_multiply_integers(const arenac_tile *tile)
{
    const arenac_general_layer *layer = tile->layer;
    void (*const multiply)(arenac_dot *) = layer->tile == 1 ? arenac_dot_one_pixel : arenac_dot_two_pixels;
    const int32_t fours = (tile->tap_count * layer->depth + 3) / 4;
    const bool is_wide = layer->arithmetic.integer.rounding == ARENAC_ROUND_WIDE, has_two = tile->pixels == 2;
    const uint32_t first_offset = widen_window(tile, 0), second_offset = has_two ? widen_window(tile, 1) : 0;
    arenac_dot dot = {{0, 0, 0, 0}, NULL, {NULL, NULL}, fours};

    for (int32_t channel = 0; channel < tile->channels; channel += 2) {
        const int32_t other = arenac_min(channel + 1, tile->channels - 1);
        dot.windows = tile->room;
        dot.filters[0] = (const int8_t *)tile->weights + channel * layer->filter_bytes;
        dot.filters[1] = (const int8_t *)tile->weights + other * layer->filter_bytes;
        if (is_wide) {
            int64_t a = 0, b = 0, c = 0, d = 0;
            for (int32_t left = fours; left > 0; left -= dot.fours) {
                dot.fours = arenac_min(left, ARENAC_SAFE_PRODUCTS / 4);
                multiply(&dot);
                a += (int32_t)dot.sums[0];
                b += (int32_t)dot.sums[1];
                c += (int32_t)dot.sums[2];
                d += (int32_t)dot.sums[3];
            }
            store_long(tile, tile->outputs[0], channel, a);
            store_long(tile, tile->outputs[0], other, b);
            if (has_two) {
                store_long(tile, tile->outputs[1], channel, c);
                store_long(tile, tile->outputs[1], other, d);
            }
            continue;
        }
        if (fours != 0) {
            multiply(&dot);
        }
        store(tile, tile->outputs[0], channel, dot.sums[0] + first_offset);
        store(tile, tile->outputs[0], other, dot.sums[1] + first_offset);
        if (has_two) {
            store(tile, tile->outputs[1], channel, dot.sums[2] + second_offset);
            store(tile, tile->outputs[1], other, dot.sums[3] + second_offset);
        }
    }
}

/* ---- Depthwise layers. */

ARENAC_INLINE void filter_four(const arenac_tile *tile, int32_t channel, int32_t item_size)
{
    const arenac_general_layer *layer = tile->layer;
    const arenac_integer_arithmetic *arithmetic = &layer->arithmetic.integer;
    const int32_t flip = arithmetic->input_flip, zero_point = arithmetic->input_zero_point;
    const int32_t weight_zero_point = item_size == 1 ? arithmetic->weight_zero_point : 0, step = layer->tap_bytes;
    const int8_t *w = (const int8_t *)tile->weights + channel / 4 * layer->filter_bytes;
    int32_t a = 0, b = 0, c = 0, d = 0;
    for (const arenac_source *tap = tile->taps, *last = tap + tile->tap_count;; w += step) {
        const uint8_t *x = (const uint8_t *)*tap + channel * item_size;
#if ARENAC_HAS_DSP
        const halves inputs = item_size == 1
                                  ? split_unsigned(word_at(x) ^ (uint32_t)flip * 0x01010101, twice_minus(zero_point))
                                  : split_shorts(x);
        const halves weights = split_signed(word_at(w), twice_minus(weight_zero_point));
        ACCUMULATE("smlabb", a, inputs.even, weights.even);
        ACCUMULATE("smlabb", b, inputs.odd, weights.odd);
        ACCUMULATE("smlatt", c, inputs.even, weights.even);
        ACCUMULATE("smlatt", d, inputs.odd, weights.odd);
#else
        a += input_at(x, 0, item_size, flip, zero_point) * (w[0] - weight_zero_point);
        b += input_at(x, 1, item_size, flip, zero_point) * (w[1] - weight_zero_point);
        c += input_at(x, 2, item_size, flip, zero_point) * (w[2] - weight_zero_point);
        d += input_at(x, 3, item_size, flip, zero_point) * (w[3] - weight_zero_point);
#endif
        if (++tap == last) {
            break;
        }
    }
    void *output = tile->outputs[0];
    if (item_size == 2) {
        store_long(tile, output, channel, a);
        store_long(tile, output, channel + 1, b);
        store_long(tile, output, channel + 2, c);
        store_long(tile, output, channel + 3, d);
    } else {
        store(tile, output, channel, (uint32_t)a);
        store(tile, output, channel + 1, (uint32_t)b);
        store(tile, output, channel + 2, (uint32_t)c);
        store(tile, output, channel + 3, (uint32_t)d);
    }
}

static void filter_one(const arenac_tile *tile, int32_t channel)
{
    const arenac_general_layer *layer = tile->layer;
    const arenac_integer_arithmetic *arithmetic = &layer->arithmetic.integer;
    const int8_t *w = (const int8_t *)tile->weights + channel / 4 * layer->filter_bytes + channel % 4;
    const int32_t source = channel / layer->multiplier;
    int64_t sum = 0;
    for (int32_t tap = 0; tap < tile->tap_count; tap++) {
        const int32_t x = input_at(tile->taps[tap], source, layer->item_size, arithmetic->input_flip,
                                   arithmetic->input_zero_point);
        sum += x * (w[tap * layer->tap_bytes] - arithmetic->weight_zero_point);
    }
    if (layer->item_size == 2) {
        store_long(tile, tile->outputs[0], channel, sum);
    } else {
        store(tile, tile->outputs[0], channel, (uint32_t)sum);
    }
}

/* An int16 layer always has 64-bit sums. */
void arenac_filter_integers(const arenac_tile *tile)
{
    const bool takes_fours = tile->layer->multiplier == 1 && tile->tap_count <= ARENAC_SAFE_PRODUCTS;
    int32_t channel = 0;
    for (const int32_t end = takes_fours ? tile->channels & ~3 : 0; channel < end; channel += 4) {
        if (tile->layer->item_size == 1) {
            filter_four(tile, channel, 1);
        } else {
            filter_four(tile, channel, 2);
        }
    }
    for (; channel < tile->channels; channel++) {
        filter_one(tile, channel);
    }
}
