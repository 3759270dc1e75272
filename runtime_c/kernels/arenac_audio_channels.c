#include "arenac_optimize.h"

#include "arenac_audio.h"
#include "arenac_bands.h"
#include "arenac_fixed_functions.h"

typedef arenac_any_uint32 u32;

#define LN_2 45426u /* in Q16 */
#define RATIO_BITS 12
#define COMPRESSED_BITS 6

ARENAC_INLINE uint32_t saturated(uint64_t value)
{
    return value > UINT32_MAX ? UINT32_MAX : (uint32_t)value;
}

void arenac_filter_bank(const arenac_bands_layer *layer, const void *input, void *output)
{
    const uint16_t *factor = layer->factors;
    for (int32_t channel = 0; channel < layer->channels; channel++) {
        const u32 *x = (const u32 *)input + layer->bands[2 * channel], *const end = x + layer->bands[2 * channel + 1];
        uint64_t total = 0;
        while (x != end) {
            total += (uint64_t)*x++ * *factor++;
        }
        ((arenac_any_uint64 *)output)[channel] = total;
    }
}

/* Newton's method gives the root's upper half, and one more division its lower half. The value must not be 0. */
static uint32_t rounded_root(uint64_t value)
{
    const uint32_t high = (uint32_t)(value >> 32);
    const int32_t pairs = (high != 0 ? arenac_leading_zeros(high) : 32 + arenac_leading_zeros((uint32_t)value)) / 2;
    const uint64_t normal = value << (2 * pairs);
    const uint32_t top = (uint32_t)(normal >> 32);
    uint32_t upper = (top >> 17) + 0x8000u; /* at most a quarter too large */
    for (int32_t step = 0; step < 3; step++) {
        upper = (upper + top / upper) / 2;
    }
    upper -= upper > top / upper;
    const uint32_t lower = ((top - upper * upper) << 15 | (uint32_t)normal >> 17) / upper;
    uint32_t root = saturated(((uint64_t)upper << 16) + lower) >> pairs;
    root -= (uint64_t)root * root > value;
    /* TFLite Micro keeps the root of a value of 32 bits within 16. */
    return root + (value - (uint64_t)root * root > root && root != (high != 0 ? UINT32_MAX : UINT16_MAX));
}

void arenac_scaled_root(int32_t count, const void *input, const void *bits, void *output)
{
    const int32_t shift = arenac_max(*(const arenac_any_int32 *)bits, 0);
    for (int32_t i = 0; i < count; i++) {
        const uint64_t value = ((const arenac_any_uint64 *)input)[i];
        ((u32 *)output)[i] = value == 0 || shift > 31 ? 0 : rounded_root(value) >> shift;
    }
}

void arenac_noise_estimate(const arenac_noise_estimate_layer *layer, const void *input, void *output, void *state)
{
    const uint32_t scale = UINT32_C(1) << layer->extra_bits;
    const int32_t count = layer->count, share_bits = layer->share_bits & 31;
    u32 *const estimates = state;
    for (int32_t i = 0; i < count; i++) {
        const uint32_t *const shares = layer->shares[i % 2];
        const uint32_t level = saturated((uint64_t)((const u32 *)input)[i] * scale);
        uint32_t estimate = saturated(((uint64_t)level * shares[0] + (uint64_t)estimates[i] * shares[1]) >> share_bits);
        if (layer->clamps && estimate > level) {
            estimate = level;
        }
        estimates[i] = estimate;
        ((u32 *)output)[i] = estimate;
    }
}

void arenac_subtract_noise(const arenac_subtract_noise_layer *layer, const void *input, const void *noise,
                           void *output)
{
    const arenac_subtract_noise_layer with = *layer;
    for (int32_t i = 0; i < with.count; i++) {
        const uint32_t value = ((const u32 *)input)[i], estimate = ((const u32 *)noise)[i];
        const uint32_t rounded_up = estimate == 0 ? 0 : ((estimate - 1) >> with.extra_bits) + 1;
        const uint32_t rest = value > rounded_up ? value - rounded_up : 0;
        const uint32_t least = saturated((uint64_t)value * with.least_share >> (with.share_bits & 31));
        ((u32 *)output)[i] = rest > least ? rest : least;
    }
}

ARENAC_INLINE int32_t gain_for(uint32_t noise, const int16_t *gains)
{
    if (noise <= 2) {
        return gains[noise];
    }
    const int32_t zeros = arenac_leading_zeros(noise), fraction = (int32_t)(noise << zeros >> 21) - 1024;
    const int16_t *const curve = &gains[4 * (32 - zeros) - 6];
    return curve[0] + ((((curve[2] * fraction >> 5) + 32 * curve[1]) * fraction + 0x4000) >> 15);
}

void arenac_gain_control(const arenac_gain_control_layer *layer, const void *input, const void *noise, void *output)
{
    const arenac_gain_control_layer with = *layer;
    for (int32_t i = 0; i < with.count; i++) {
        const uint32_t gain = (uint32_t)arenac_within(gain_for(((const u32 *)noise)[i], with.gains), 0, INT16_MAX);
        const uint32_t ratio = saturated((uint64_t)((const u32 *)input)[i] * gain >> (with.shift & 31));
        /* A parabola up to a ratio of 2, and then its tangent. */
        ((u32 *)output)[i] = ratio < (UINT32_C(2) << RATIO_BITS)
                                 ? ratio * ratio >> (2 + 2 * RATIO_BITS - COMPRESSED_BITS)
                                 : (ratio >> (RATIO_BITS - COMPRESSED_BITS)) - (UINT32_C(1) << COMPRESSED_BITS);
    }
}

/* In Q16, of a value above 0. As in TFLite Micro, the slope between two corrections counts for only 1 / 128. */
ARENAC_INLINE uint32_t binary_logarithm(uint32_t value, const arenac_scaled_log_layer *with)
{
    const int32_t zeros = arenac_leading_zeros(value), fraction = (int32_t)(value << zeros >> 15) - 0x10000;
    const int16_t *const below = &with->corrections[fraction >> 9];
    const int32_t correction = below[0] + ((below[1] - below[0]) * (fraction & 511) >> 16);
    return (uint32_t)((31 - zeros + with->extra_bits) * 0x10000 + fraction + correction);
}

void arenac_scaled_log(const arenac_scaled_log_layer *layer, const void *input, void *output)
{
    const arenac_scaled_log_layer with = *layer;
    for (int32_t i = 0; i < with.count; i++) {
        const uint32_t value = ((const u32 *)input)[i], binary = value == 0 ? 0 : binary_logarithm(value, &with);
        const uint32_t natural = (uint32_t)(((uint64_t)binary * LN_2 + 0x8000u) >> 16);
        const uint64_t scaled = ((uint64_t)natural * with.scale + 0x8000u) >> 16;
        ((arenac_any_int16 *)output)[i] = scaled < INT16_MAX ? (int16_t)scaled : INT16_MAX;
    }
}
