#include "arenac_optimize.h"

#include "arenac_dot.h"
#include "arenac_general.h"

typedef uint32_t word ARENAC_MAY_ALIAS;
typedef int64_t long_word ARENAC_MAY_ALIAS;

/* ---- From sums to outputs. The room starts with the sums of a block of channels for each pixel. */

#define BLOCK 16

ARENAC_INLINE long_word *sums_of(const arenac_tile *tile, int32_t pixel)
{
    return (long_word *)tile->room + BLOCK * pixel;
}

ARENAC_INLINE void store_as(const arenac_tile *tile, int32_t pixel, int32_t channel, int32_t count,
                            arenac_rounding rounding, int32_t item_size)
{
    const arenac_integer_arithmetic *arithmetic = &tile->layer->arithmetic.integer;
    const arenac_output_range range = {item_size == 1 ? arithmetic->range.zero_point : 0, arithmetic->range.low,
                                       arithmetic->range.high};
    const int32_t first = tile->first_channel + channel, step = arithmetic->factor_step;
    const int32_t *factor = arithmetic->factors + first * step;
    const word *bias = (const word *)tile->bias + (rounding == ARENAC_ROUND_WIDE ? 2 * first : first);
    uint8_t *output = (uint8_t *)tile->outputs[pixel] + channel * item_size;
    for (const long_word *sum = sums_of(tile, pixel), *end = sum + count; sum != end; sum++, factor += step) {
        int32_t scaled;
        if (rounding == ARENAC_ROUND_WIDE) {
            const uint64_t offset = bias[0] | (uint64_t)bias[1] << 32;
            scaled = arenac_scale_long_sum((int64_t)((uint64_t)*sum + offset), factor);
            bias += 2;
        } else if (rounding == ARENAC_ROUND_ONCE) {
            scaled = arenac_scale_once((int32_t)((uint32_t)*sum + *bias++), factor);
        } else {
            const arenac_multiplier by = {factor[0], factor[1], factor[2]};
            const int64_t total = *sum + (int32_t)*bias++;
            scaled = total == (int32_t)total ? arenac_scale((int32_t)total, &by)
                                             : arenac_scale_beyond_32_bits(total, &by);
        }
        if (item_size == 1) {
            *output = (uint8_t)arenac_into_range(scaled, &range);
        } else {
            *(arenac_short *)(void *)output = (int16_t)arenac_into_range(scaled, &range);
        }
        output += item_size;
    }
}

static ARENAC_NO_INLINE void store(const arenac_tile *tile, int32_t pixel, int32_t channel, int32_t count)
{
    const arenac_rounding rounding = tile->layer->arithmetic.integer.rounding;
    if (rounding == ARENAC_ROUND_WIDE) {
        store_as(tile, pixel, channel, count, ARENAC_ROUND_WIDE, 2);
    } else if (rounding == ARENAC_ROUND_ONCE) {
        store_as(tile, pixel, channel, count, ARENAC_ROUND_ONCE, 1);
    } else if (tile->layer->item_size == 1) {
        store_as(tile, pixel, channel, count, ARENAC_ROUND_TWICE, 1);
    } else {
        store_as(tile, pixel, channel, count, ARENAC_ROUND_TWICE, 2);
    }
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
    return item_size == 1 ? (((const uint8_t *)pixel)[index] ^ flip) - zero_point
                          : ((const arenac_short *)pixel)[index];
}

/* ---- Convolution and dense layers. */

ARENAC_INLINE arenac_short *windows_of(const arenac_tile *tile)
{
    return (void *)sums_of(tile, tile->layer->tile);
}

/* Copies a pixel's window into the room. Returns what the weights' zero point adds to each of its sums. */
ARENAC_INLINE uint32_t widen(const arenac_tile *tile, int32_t pixel, int32_t item_size)
{
    const arenac_integer_arithmetic *arithmetic = &tile->layer->arithmetic.integer;
    const int32_t flip = arithmetic->input_flip, zero_point = arithmetic->input_zero_point;
    const int32_t depth = tile->layer->depth, pixels = tile->layer->tile;
    const arenac_source *tap = tile->taps + pixel * tile->tap_count, *last = tap + tile->tap_count;
    arenac_short *window = windows_of(tile) + 4 * pixel;
    uint32_t sum = 0;
    int32_t index = 0;
#if ARENAC_HAS_DSP
    for (word *next = (word *)(void *)window; depth % 4 == 0 && tap != last; tap++) {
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

/* For the channels of one block. An odd one is computed twice. */
static ARENAC_NO_INLINE void sum_block(const arenac_tile *tile, int32_t channel, int32_t count,
                                       const uint32_t offsets[2])
{
    const arenac_general_layer *layer = tile->layer;
    void (*const multiply)(arenac_dot *) = layer->tile == 1 ? arenac_dot_one_pixel : arenac_dot_two_pixels;
    const int32_t fours = (tile->tap_count * layer->depth + 3) / 4, apart = layer->filter_bytes;
    const int32_t most = layer->item_size == 2 ? ARENAC_SAFE_PRODUCTS / 4 : fours;
    const int8_t *filter = (const int8_t *)tile->weights + channel * apart;
    const arenac_short *windows = windows_of(tile);
    long_word *first = sums_of(tile, 0), *second = sums_of(tile, layer->tile - 1);
    arenac_dot dot = {{0, 0, 0, 0}, NULL, {NULL, NULL}, 0};

    for (int32_t i = 0; i < count; i += 2) {
        dot.windows = windows;
        dot.filters[0] = filter + i * apart;
        dot.filters[1] = dot.filters[0] + (i + 1 < count ? apart : 0);
        dot.fours = arenac_min(fours, most);
        if (fours != 0) {
            multiply(&dot);
        }
        /* In this order, since a lone pixel is both. */
        second[i] = (int32_t)(dot.sums[2] + offsets[1]);
        second[i + 1] = (int32_t)(dot.sums[3] + offsets[1]);
        first[i] = (int32_t)(dot.sums[0] + offsets[0]);
        first[i + 1] = (int32_t)(dot.sums[1] + offsets[0]);
        for (int32_t left = fours - most; left > 0; left -= most) {
            dot.fours = arenac_min(left, most);
            multiply(&dot);
            second[i] += (int32_t)dot.sums[2];
            second[i + 1] += (int32_t)dot.sums[3];
            first[i] += (int32_t)dot.sums[0];
            first[i + 1] += (int32_t)dot.sums[1];
        }
    }
}

void arenac_multiply_integers(const arenac_tile *tile)
{
    const uint32_t offsets[2] = {widen_window(tile, 0), tile->pixels == 2 ? widen_window(tile, 1) : 0};
    for (int32_t channel = 0; channel < tile->channels; channel += BLOCK) {
        const int32_t count = arenac_min(BLOCK, tile->channels - channel);
        sum_block(tile, channel, count, offsets);
        for (int32_t pixel = 0; pixel < tile->pixels; pixel++) {
            store(tile, pixel, channel, count);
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
    long_word *sums = sums_of(tile, 0) + (channel & (BLOCK - 1));
    sums[0] = a;
    sums[1] = b;
    sums[2] = c;
    sums[3] = d;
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
    sums_of(tile, 0)[channel & (BLOCK - 1)] = sum;
}

void arenac_filter_integers(const arenac_tile *tile)
{
    const bool takes_fours = tile->layer->multiplier == 1 && tile->tap_count <= ARENAC_SAFE_PRODUCTS;
    for (int32_t first = 0; first < tile->channels; first += BLOCK) {
        const int32_t end = arenac_min(first + BLOCK, tile->channels);
        int32_t channel = first;
        for (; takes_fours && channel + 4 <= end; channel += 4) {
            if (tile->layer->item_size == 1) {
                filter_four(tile, channel, 1);
            } else {
                filter_four(tile, channel, 2);
            }
        }
        for (; channel < end; channel++) {
            filter_one(tile, channel);
        }
        store(tile, 0, first, end - first);
    }
}
