/* Compiler attributes and helper macros for the runtime and the generated code. Not for applications. */
#ifndef ARENAC_INTERNAL_H
#define ARENAC_INTERNAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arenac.h"

/* A digest of the whole runtime, which arenac fills in. All models in one firmware must agree on it. */
#define ARENAC_RUNTIME_ID 0x0000000
#define ARENAC_RUNTIME_SYMBOL arenac_runtime_0x0000000

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "arenac packs its constants for little-endian processors"
#endif

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define ARENAC_ON_CHIP 1
#define ARENAC_SECTION(name) __attribute__((section(name)))
#else
#define ARENAC_ON_CHIP 0
#define ARENAC_SECTION(name)
#endif

#define ARENAC_ALIGNED(bytes) __attribute__((aligned(bytes)))
#define ARENAC_MAY_ALIAS __attribute__((may_alias))
#if defined(__clang__) && !defined(__OPTIMIZE__) /* each inlined copy would add to the stack frame */
#define ARENAC_INLINE static inline
#else
#define ARENAC_INLINE static inline __attribute__((always_inline)) /* also without -O */
#endif
#define ARENAC_NO_INLINE __attribute__((noinline))

typedef struct {
    char byte;
    int32_t word;
} arenac_padded;
typedef char arenac_needs_aligned_words_so_drop_fpack_struct[sizeof(arenac_padded) == 8 ? 1 : -1];

/* With -mno-unaligned-access, the chip may trap unaligned accesses, which newlib's memcpy() makes regardless. */
#if ARENAC_ON_CHIP && __ARM_ARCH_ISA_THUMB == 2 && !defined(__ARM_FEATURE_UNALIGNED)
#include <string.h>
#define ARENAC_COPIES_ALIGNED
void *arenac_copy_aligned(void *to, const void *from, size_t size);
#undef memcpy
#define memcpy arenac_copy_aligned
#endif

/* Returns from the caller if a call fails. */
#define ARENAC_TRY(call)             \
    do {                             \
        const int status_ = (call);  \
        if (status_ != ARENAC_OK) {  \
            return status_;          \
        }                            \
    } while (0)

/* Returns `error` from the caller unless `condition` holds. */
#define ARENAC_REQUIRE(condition, error) ARENAC_TRY((condition) ? ARENAC_OK : (error))

/* Does nothing. Its name holds the runtime's version, so a model cannot be linked with another's runtime. */
void ARENAC_RUNTIME_SYMBOL(void);

ARENAC_INLINE int32_t arenac_min(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

ARENAC_INLINE int32_t arenac_max(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

#endif
