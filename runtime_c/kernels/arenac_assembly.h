/* Chooses between a routine in assembly and its portable twin, by what the compiler says of the core. */
#ifndef ARENAC_ASSEMBLY_H
#define ARENAC_ASSEMBLY_H

#include "arenac_internal.h"

/* Define ARENAC_NO_ASSEMBLY to use the portable twins on any core. */
#if ARENAC_ON_CHIP && defined(__GNUC__) && !defined(ARENAC_NO_ASSEMBLY)
#define ARENAC_HAS_THUMB 1
#define ARENAC_THUMB(assembly, twin) assembly
#if defined(__clang__)
#define ARENAC_NAKED __attribute__((naked, noinline, no_instrument_function, no_profile_instrument_function))
#else /* gcc must add no code of its own, nor conclude from the body which registers the function keeps */
#if __has_attribute(no_stack_protector)
#define ARENAC_UNPROTECTED no_stack_protector
#else
#define ARENAC_UNPROTECTED optimize("no-stack-protector")
#endif
#define ARENAC_NAKED \
    __attribute__((naked, noipa, no_instrument_function, no_profile_instrument_function, ARENAC_UNPROTECTED))
#endif
#ifdef __ARM_RWPI
#error "arenac's assembly uses r9, which -frwpi reserves: drop that flag, or define ARENAC_NO_ASSEMBLY"
#endif
#else
#define ARENAC_HAS_THUMB 0
#define ARENAC_THUMB(assembly, twin) twin
#endif

#if ARENAC_HAS_THUMB && defined(__ARM_FEATURE_DSP)
#define ARENAC_HAS_DSP 1
#define ARENAC_DSP(assembly, twin) assembly
#else
#define ARENAC_HAS_DSP 0
#define ARENAC_DSP(assembly, twin) twin
#endif

/* For a routine that loads words from any address, which -mno-unaligned-access forbids. */
#ifdef __ARM_FEATURE_UNALIGNED
#define ARENAC_UNALIGNED(assembly, twin) assembly
#else
#define ARENAC_UNALIGNED(assembly, twin) twin
#endif

#if ARENAC_HAS_THUMB && defined(__ARM_FEATURE_MVE)
#define ARENAC_HAS_HELIUM 1
#define ARENAC_HELIUM(assembly, twin) assembly
#else
#define ARENAC_HAS_HELIUM 0
#define ARENAC_HELIUM(assembly, twin) twin
#endif

#if ARENAC_HAS_DSP && defined(__ARM_FP)
#define ARENAC_HAS_FPU 1
#define ARENAC_FPU(assembly, twin) assembly
#else
#define ARENAC_HAS_FPU 0
#define ARENAC_FPU(assembly, twin) twin
#endif

#if ARENAC_HAS_THUMB && defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)
#define ARENAC_HAS_HELIUM_FLOAT 1
#define ARENAC_HELIUM_FLOAT(assembly, twin) assembly
#else
#define ARENAC_HAS_HELIUM_FLOAT 0
#define ARENAC_HELIUM_FLOAT(assembly, twin) twin
#endif

#endif
