/* A division takes as long as an exponential, so each curve is kept as a fraction, and several share one division.
 *
 * With y = n + r, where n is the nearest whole number, 2^y is 2^n * (even + odd) / (even - odd) within 5e-7 of itself,
 * where even is r^2 + EVEN and odd is r * ODD. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_recurrent_float.h"

#define EVEN 25.0391067f
#define ODD 8.67783884f
#define FOR_LOGISTIC (-1.44269504f) /* 2^y is then e^-x */
#define FOR_TANH 2.88539008f        /* and here e^2x */
#define ROUNDER 0x1.8p23f           /* adding it leaves the nearest whole number in the lowest bits */
#define ROUNDER_BITS 0x4B400000u
/* Beyond this y, both curves are within 1e-9 of their ends. Up to it, no product below can overflow. */
#define SATURATED 31.0f

/* Two units go side by side, since each step of one waits for the step before. An odd last unit is both. */
typedef struct {
    float a, b;
} pair;

typedef struct {
    float above, below;
} fraction;

typedef struct {
    float power, even, odd;
} exponential;

#define SUM(gate, unit) (first[(gate) * units + (unit)] + second[(gate) * units + (unit)])
#define SUMS(gate, factor) ((pair){SUM(gate, unit) * (factor), SUM(gate, other) * (factor)})

ARENAC_INLINE uint32_t rounded_bits(float y)
{
    const arenac_float_bits sum = {y + ROUNDER};
    return sum.bits;
}

/* Below 64 if both round to -32 up to 31. One test then serves several pairs, and seldom fails. NaN fails it. */
ARENAC_INLINE uint32_t reach(pair y)
{
    return (rounded_bits(y.a) - (ROUNDER_BITS - 32u)) | (rounded_bits(y.b) - (ROUNDER_BITS - 32u));
}

ARENAC_INLINE pair limited(pair x, float limit)
{
    return (pair){arenac_limited(x.a, limit), arenac_limited(x.b, limit)};
}

ARENAC_INLINE exponential two_to_the(float y)
{
    arenac_float_bits power = {y + ROUNDER};
    const float r = y - (power.value - ROUNDER);
    power.bits = (power.bits << 23) + 0x3F800000u;
    return (exponential){power.value, arenac_unfused(r, r) + EVEN, arenac_unfused(r, ODD)};
}

ARENAC_INLINE fraction logistic(float y)
{
    const exponential e = two_to_the(y);
    const float above = e.even - e.odd;
    return (fraction){above, above + arenac_unfused(e.power, e.even + e.odd)};
}

/* It is precise around 0 too, where the power is 1. */
ARENAC_INLINE fraction hyperbolic_tangent(float y)
{
    const exponential e = two_to_the(y);
    const float shared = arenac_unfused(e.power - 1.0f, e.even + e.odd);
    return (fraction){shared + (e.odd + e.odd), shared + (e.even + e.even)};
}

ARENAC_INLINE float gru_state(float before, float update, float candidate)
{
    const exponential e = two_to_the(update);
    const float kept = e.even - e.odd, replaced = arenac_unfused(e.power, e.even + e.odd);
    const fraction t = hyperbolic_tangent(candidate);
    return (arenac_unfused(before * kept, t.below) + arenac_unfused(replaced, t.above)) / ((kept + replaced) * t.below);
}

void arenac_update_gru(const void *from_input, void *from_hidden, void *hidden, void *cell, const void *parameters)
{
    enum { UPDATE, RESET, CANDIDATE };
    const int32_t units = ((const arenac_float_cell *)parameters)->units;
    const arenac_real *first = from_input, *second = from_hidden;
    const arenac_real *plain = first + CANDIDATE * units, *scaled = second + CANDIDATE * units;
    arenac_real *state = hidden;
    (void)cell;
    for (int32_t unit = 0; unit < units; unit += 2) {
        const int32_t other = arenac_min(unit + 1, units - 1);
        pair update = SUMS(UPDATE, FOR_LOGISTIC), reset = SUMS(RESET, FOR_LOGISTIC);
        if ((reach(update) | reach(reset)) >= 64u) {
            update = limited(update, SATURATED);
            reset = limited(reset, SATURATED);
        }
        const fraction a = logistic(reset.a), b = logistic(reset.b);
        const float share = 1.0f / (a.below * b.below);
        pair sum = {(plain[unit] + arenac_unfused(scaled[unit], a.above * b.below * share)) * FOR_TANH,
                    (plain[other] + arenac_unfused(scaled[other], b.above * a.below * share)) * FOR_TANH};
        if (reach(sum) >= 64u) {
            sum = limited(sum, SATURATED);
        }
        const pair after = {gru_state(state[unit], update.a, sum.a), gru_state(state[other], update.b, sum.b)};
        state[unit] = after.a;
        state[other] = after.b;
    }
}

ARENAC_INLINE float lstm_cell(float before, float admit, float keep, float candidate)
{
    const fraction in = logistic(admit), kept = logistic(keep), t = hyperbolic_tangent(candidate);
    const float below = in.below * t.below;
    return (arenac_unfused(before * kept.above, below) + arenac_unfused(in.above * t.above, kept.below)) /
           (below * kept.below);
}

ARENAC_INLINE float lstm_state(float cell, float show)
{
    const fraction shown = logistic(show), t = hyperbolic_tangent(cell);
    return (shown.above * t.above) / (shown.below * t.below);
}

void arenac_update_plain_lstm(const void *from_input, void *from_hidden, void *hidden, void *cell,
                              const void *parameters)
{
    enum { ADMIT, KEEP, CANDIDATE, SHOW };
    const int32_t units = ((const arenac_float_cell *)parameters)->units;
    const float limit = ((const arenac_float_cell *)parameters)->cell_limit;
    const uint32_t usual = limit * FOR_TANH > SATURATED + 2.0f ? 64u : 0u; /* a lower limit is applied each time */
    const arenac_real *first = from_input, *second = from_hidden;
    arenac_real *state = hidden, *cells = cell;
    for (int32_t unit = 0; unit < units; unit += 2) {
        const int32_t other = arenac_min(unit + 1, units - 1);
        pair admit = SUMS(ADMIT, FOR_LOGISTIC), keep = SUMS(KEEP, FOR_LOGISTIC), candidate = SUMS(CANDIDATE, FOR_TANH);
        if ((reach(admit) | reach(keep) | reach(candidate)) >= 64u) {
            admit = limited(admit, SATURATED);
            keep = limited(keep, SATURATED);
            candidate = limited(candidate, SATURATED);
        }
        pair value = {lstm_cell(cells[unit], admit.a, keep.a, candidate.a),
                      lstm_cell(cells[other], admit.b, keep.b, candidate.b)};
        pair show = SUMS(SHOW, FOR_LOGISTIC), squashed = {value.a * FOR_TANH, value.b * FOR_TANH};
        if ((reach(show) | reach(squashed)) >= usual) {
            value = limited(value, limit);
            show = limited(show, SATURATED);
            squashed = limited((pair){value.a * FOR_TANH, value.b * FOR_TANH}, SATURATED);
        }
        const pair shown = {lstm_state(squashed.a, show.a), lstm_state(squashed.b, show.b)};
        cells[unit] = value.a;
        cells[other] = value.b;
        state[unit] = shown.a;
        state[other] = shown.b;
    }
}
