#include "arenac_optimize.h"

#include "arenac_dot.h"

#if ARENAC_HAS_DSP

/* r1 to r4 are the sums, r5 the windows, r6 and r7 the filters, r0 the count, and r8 to r11 the inputs. */
#define BEGIN                     \
    "push {r0, r4-r11, lr}\n"     \
    "ldrd r5, r6, [r0, #16]\n"    \
    "ldrd r7, r0, [r0, #24]\n"    \
    "movs r1, #0\n movs r2, #0\n" \
    "movs r3, #0\n movs r4, #0\n"
#define WEIGHTS(filter)            \
    "ldr lr, [" filter "], #4\n"   \
    "sxtb16 r12, lr\n"             \
    "sxtb16 lr, lr, ror #8\n"
#define ADD(sum, even, odd) "smlad " sum ", " even ", r12, " sum "\n smlad " sum ", " odd ", lr, " sum "\n"
#define END                \
    "subs r0, #1\n"        \
    "bne 1b\n"             \
    "pop {r0}\n"           \
    "stmia r0!, {r1-r7}\n" \
    "pop {r4-r11, pc}\n"

ARENAC_NAKED void arenac_dot_one_pixel(arenac_dot *dot __attribute__((unused)))
{
    __asm__(".syntax unified\n" BEGIN "1: ldmia r5!, {r8, r9}\n"
            WEIGHTS("r6") ADD("r1", "r8", "r9")
            WEIGHTS("r7") ADD("r2", "r8", "r9") END);
}

ARENAC_NAKED void arenac_dot_two_pixels(arenac_dot *dot __attribute__((unused)))
{
    __asm__(".syntax unified\n" BEGIN "1: ldmia r5!, {r8-r11}\n"
            WEIGHTS("r6") ADD("r1", "r8", "r9") ADD("r3", "r10", "r11")
            WEIGHTS("r7") ADD("r2", "r8", "r9") ADD("r4", "r10", "r11") END);
}

#else

ARENAC_INLINE uint32_t four_products(const arenac_short *x, const int8_t *w)
{
    return (uint32_t)(x[0] * w[0] + x[1] * w[1] + x[2] * w[2] + x[3] * w[3]);
}

ARENAC_INLINE void multiply(arenac_dot *dot, int32_t pixels)
{
    const arenac_short *x = dot->windows;
    const int8_t *first = dot->filters[0], *second = dot->filters[1];
    uint32_t a = 0, b = 0, c = 0, d = 0;
    for (const int8_t *end = first + 4 * dot->fours; first != end; first += 4, second += 4, x += 4 * pixels) {
        a += four_products(x, first);
        b += four_products(x, second);
        if (pixels == 2) {
            c += four_products(x + 4, first);
            d += four_products(x + 4, second);
        }
    }
    dot->sums[0] = a;
    dot->sums[1] = b;
    dot->sums[2] = c;
    dot->sums[3] = d;
    dot->windows = x;
    dot->filters[0] = first;
    dot->filters[1] = second;
}

void arenac_dot_one_pixel(arenac_dot *dot)
{
    multiply(dot, 1);
}

void arenac_dot_two_pixels(arenac_dot *dot)
{
    multiply(dot, 2);
}

#endif
