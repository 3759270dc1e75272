#include "arenac_optimize.h"

#include "arenac_slice.h"

typedef uint32_t word ARENAC_MAY_ALIAS;

/* Not memmove(), since newlib-nano's goes byte by byte. The empty assembly keeps the compiler from calling it. */
void arenac_shift(void *to, const void *from, int32_t size)
{
    uint8_t *target = to;
    const uint8_t *source = from, *const end = source + size;
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
        for (const uint8_t *const last = end - size % 16; source != last; source += 16, target += 16) {
            const word *words = (const word *)(const void *)source;
            const word a = words[0], b = words[1], c = words[2], d = words[3];
            word *copy = (word *)(void *)target;
            copy[0] = a;
            copy[1] = b;
            copy[2] = c;
            copy[3] = d;
            __asm__ volatile("" ::: "memory");
        }
    }
    while (source != end) {
        *target++ = *source++;
        __asm__ volatile("" ::: "memory");
    }
}
