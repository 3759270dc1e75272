/* For the self-tests: compares outputs that depend on floating-point arithmetic. */
#ifndef ARENAC_COMPARE_H
#define ARENAC_COMPARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An infinity agrees with itself, and any NaN with any other. */
static inline bool arenac_floats_agree(const void *got, const void *want, size_t count, float limit)
{
    for (size_t i = 0; i < count; i++) {
        union {
            uint32_t bits;
            float value;
        } a, b;
        (void)memcpy(&a, (const uint8_t *)got + 4 * i, 4);
        (void)memcpy(&b, (const uint8_t *)want + 4 * i, 4);
        const bool a_is_nan = a.bits << 1 > 0xFF000000u, b_is_nan = b.bits << 1 > 0xFF000000u;
        if (a_is_nan != b_is_nan) {
            return false;
        }
        if (!a_is_nan && a.bits != b.bits && (a.value - b.value > limit || b.value - a.value > limit)) {
            return false;
        }
    }
    return true;
}

static inline bool arenac_integers_agree(const void *got, const void *want, size_t count, size_t item_size,
                                         bool is_signed, uint64_t steps)
{
    const uint64_t sign = is_signed ? UINT64_C(1) << (8 * item_size - 1) : 0; /* flipped, it orders as unsigned */
    for (size_t i = 0; i < count; i++) {
        uint64_t a = 0, b = 0;
        (void)memcpy(&a, (const uint8_t *)got + item_size * i, item_size);
        (void)memcpy(&b, (const uint8_t *)want + item_size * i, item_size);
        a ^= sign;
        b ^= sign;
        if ((a > b ? a - b : b - a) > steps) {
            return false;
        }
    }
    return true;
}

#endif
