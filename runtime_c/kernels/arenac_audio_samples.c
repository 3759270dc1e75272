#include "arenac_optimize.h"

#include "arenac_audio.h"
#include "arenac_fixed_functions.h"

typedef arenac_any_int16 i16;

/* The loops over samples take four at a time, with the loads together. */

void arenac_taper(const arenac_taper_layer *layer, const void *input, void *output, const arenac_slice *slice)
{
    const int32_t count = layer->count, shift = layer->shift;
    const i16 *x = input;
    i16 *y = output;
    for (int32_t row = 0; row < slice->rows; row++) {
        const int16_t *w = layer->factors;
        for (const int16_t *const end = w + (count & ~3); w != end; w += 4, x += 4, y += 4) {
            const int32_t a = x[0] * w[0], b = x[1] * w[1], c = x[2] * w[2], d = x[3] * w[3];
            y[0] = arenac_saturated_int16(a >> shift);
            y[1] = arenac_saturated_int16(b >> shift);
            y[2] = arenac_saturated_int16(c >> shift);
            y[3] = arenac_saturated_int16(d >> shift);
        }
        for (int32_t i = 0; i < (count & 3); i++) {
            *y++ = arenac_saturated_int16(*x++ * w[i] >> shift);
        }
    }
}

ARENAC_INLINE uint32_t magnitude(int32_t sample)
{
    return (uint32_t)(sample < 0 ? -sample : sample);
}

void arenac_headroom(int32_t count, const void *input, void *output)
{
    const i16 *x = input;
    uint32_t bits = 0;
    for (const i16 *const end = x + (count & ~3); x != end; x += 4) {
        bits |= magnitude(x[0]) | magnitude(x[1]) | magnitude(x[2]) | magnitude(x[3]);
    }
    for (int32_t i = 0; i < (count & 3); i++) {
        bits |= magnitude(x[i]);
    }
    *(arenac_any_int32 *)output = bits == 0 ? 0 : arenac_max(arenac_leading_zeros(bits) - 17, 0);
}

void arenac_amplify(int32_t count, const void *input, const void *bits, void *output)
{
    const int32_t factor = (int32_t)(UINT32_C(1) << *(const arenac_any_int32 *)bits);
    const i16 *x = input;
    i16 *y = output;
    for (const i16 *const end = x + (count & ~3); x != end; x += 4, y += 4) {
        const int32_t a = x[0], b = x[1], c = x[2], d = x[3];
        y[0] = (int16_t)(a * factor);
        y[1] = (int16_t)(b * factor);
        y[2] = (int16_t)(c * factor);
        y[3] = (int16_t)(d * factor);
    }
    for (int32_t i = 0; i < (count & 3); i++) {
        y[i] = (int16_t)(x[i] * factor);
    }
}

void arenac_energy(const arenac_energy_layer *layer, const void *input, void *output)
{
    const int32_t count = layer->count, first = layer->first, end = layer->end;
    const i16 *const bins = input;
    arenac_any_uint32 *const target = output;
    for (int32_t i = 0; i < first; i++) {
        target[i] = 0;
    }
    for (int32_t i = first; i < end; i++) {
        const int32_t re = bins[2 * i], im = bins[2 * i + 1];
        target[i] = (uint32_t)(re * re) + (uint32_t)(im * im);
    }
    for (int32_t i = end; i < count; i++) {
        target[i] = 0;
    }
}

void arenac_delay(const arenac_delay_layer *layer, const void *input, void *output, void *rings, void *position)
{
    const int32_t count = layer->count, kept = layer->kept, stored = *(arenac_any_int32 *)position;
    const int32_t oldest = arenac_max(stored - 1, 0);
    for (int32_t row = 0; row < layer->rows; row++) {
        const i16 *const samples = (const i16 *)input + row * count;
        i16 *const target = (i16 *)output + row * layer->output_count, *const ring = (i16 *)rings + row * kept;
        int32_t at = oldest;
        if (stored == 0 && layer->repeats_first) {
            for (int32_t i = 0; i < kept; i++) {
                ring[i] = samples[i % count];
            }
        }
        for (int32_t i = 0; i < layer->output_count; i++) {
            target[i] = ring[at];
            if (i < count) {
                ring[at] = samples[i];
            }
            at = at + 1 < kept ? at + 1 : 0;
        }
    }
    *(arenac_any_int32 *)position = 1 + (oldest + count) % kept;
}

void arenac_countdown(int32_t period, void *output, void *left)
{
    arenac_any_int32 *const runs = left;
    *(uint8_t *)output = *runs == 0;
    *runs = (*runs == 0 ? period : *runs) - 1;
}

ARENAC_OVERLAP_ADD(arenac_overlap_add_int16, i16, arenac_saturated_int16(a + b))
