/* Each kernel's file includes this first, so that its speed and its results do not depend on the build's flags. */

/* gcc optimises it in a Debug build too. Define ARENAC_DEBUG_KERNELS to step through it. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__OPTIMIZE__) && !defined(ARENAC_DEBUG_KERNELS)
#pragma GCC optimize("O2")
#endif

/* -Ofast and -ffast-math change how a quotient rounds, and drop the tests for NaN. */
#if defined(__FAST_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__ASSOCIATIVE_MATH__) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#if !defined(__clang__)
#pragma GCC optimize("no-fast-math")
#elif defined(ARENAC_COMPUTES_FLOATS)
#error "-Ofast and -ffast-math change this layer's results: add -fno-fast-math for arenac's files"
#endif
#endif
