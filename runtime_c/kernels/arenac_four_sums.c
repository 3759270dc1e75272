#include "arenac_optimize.h"

#include "arenac_assembly.h"
#include "arenac_recurrent.h"

/* SXTB16 takes a word's first and third byte, so for the DSP extension the middle two of four values change places. */
#define IS_CROSSED (ARENAC_HAS_DSP && !ARENAC_HAS_HELIUM)

ARENAC_INLINE int32_t place_of(int32_t i)
{
    return IS_CROSSED ? (i & ~3) | (i & 1) << 1 | (i >> 1 & 1) : i;
}

void arenac_make_vector(arenac_short *vector, const int8_t *bytes, int32_t count, int32_t zero_point)
{
    int32_t i = 0;
    for (; i + 4 <= count; i += 4) {
        vector[i] = (int16_t)(bytes[i] - zero_point);
        vector[i + place_of(1)] = (int16_t)(bytes[i + 1] - zero_point);
        vector[i + place_of(2)] = (int16_t)(bytes[i + 2] - zero_point);
        vector[i + 3] = (int16_t)(bytes[i + 3] - zero_point);
    }
    for (; i < count; i++) {
        vector[place_of(i)] = (int16_t)(bytes[i] - zero_point);
    }
    for (; (i & (ARENAC_GROUP - 1)) != 0; i++) {
        vector[place_of(i)] = 0;
    }
}

#if ARENAC_HAS_HELIUM

#define ROW(sum) "vldrb.s16 q1, [%[block]], #8\n vmlava.s16 %[" #sum "], q0, q1\n"

void arenac_four_sums(uint32_t sums[4], const uint32_t *block, const arenac_short *vector, int32_t groups)
{
    /* VMLAVA adds to even registers only. */
    register uint32_t a __asm("r4") = 0, b __asm("r6") = 0, c __asm("r8") = 0, d __asm("r10") = 0;
    __asm volatile("1: vldrh.16 q0, [%[vector]], #16\n" ROW(a) ROW(b) ROW(c) ROW(d) "subs %[groups], #1\n bne 1b"
                   : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [block] "+l"(block), [vector] "+r"(vector),
                     [groups] "+r"(groups)
                   :
                   : "d0", "d1", "d2", "d3", "cc", "memory");
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

#elif ARENAC_HAS_DSP

#define ROW(sum, offset)                                                 \
    "ldr %[odd], [%[block], #" #offset "]\n"                             \
    "sxtb16 %[even], %[odd]\n sxtb16 %[odd], %[odd], ror #8\n"           \
    "smlad %[" #sum "], %[even], %[x], %[" #sum "]\n smlad %[" #sum "], %[odd], %[y], %[" #sum "]\n"
#define VALUES "ldrd %[x], %[y], [%[vector]], #8\n"

void arenac_four_sums(uint32_t sums[4], const uint32_t *block, const arenac_short *vector, int32_t groups)
{
    uint32_t a = 0, b = 0, c = 0, d = 0, x, y, even, odd;
    __asm volatile("1:" VALUES ROW(a, 0) ROW(b, 8) ROW(c, 16) ROW(d, 24)
                   VALUES ROW(a, 4) ROW(b, 12) ROW(c, 20) ROW(d, 28)
                   "add %[block], #32\n subs %[groups], #1\n bne 1b"
                   : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [x] "=&r"(x), [y] "=&r"(y), [even] "=&r"(even),
                     [odd] "=&r"(odd), [block] "+r"(block), [vector] "+r"(vector), [groups] "+r"(groups)
                   :
                   : "cc", "memory");
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
}

#else

/* A row at a time, since Armv6-M has registers for no more. */
void arenac_four_sums(uint32_t sums[4], const uint32_t *block, const arenac_short *vector, int32_t groups)
{
    const arenac_short *end = vector + groups * ARENAC_GROUP;
    for (int32_t row = 0; row < 4; row++) {
        const int8_t *w = (const int8_t *)block + row * ARENAC_GROUP;
        uint32_t sum = 0;
        for (const arenac_short *x = vector; x < end; x += ARENAC_GROUP, w += 4 * ARENAC_GROUP) {
            sum += (uint32_t)(w[0] * x[0] + w[1] * x[1] + w[2] * x[2] + w[3] * x[3]);
            sum += (uint32_t)(w[4] * x[4] + w[5] * x[5] + w[6] * x[6] + w[7] * x[7]);
        }
        sums[row] = sum;
    }
}

#endif
