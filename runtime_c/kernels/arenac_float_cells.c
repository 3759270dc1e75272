/* A division takes as long as an exponential, so the gates share theirs: the logistic function of x is 1 over
 * 1 + e^-x, and tanh is t over t + 2, where t is e^2x - 1. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_recurrent_float.h"

#define SUM(gate, unit) (first[(gate) * units + (unit)] + second[(gate) * units + (unit)])
/* Beyond this both curves are within 3e-9 of their ends, and up to it no product below can overflow. */
#define SATURATED 20.0f

ARENAC_INLINE float logistic_divisor(float x)
{
    return arenac_power_plus(arenac_moderate_power_of(-x), 1.0f);
}

ARENAC_INLINE float tanh_dividend(float x)
{
    return arenac_power_plus(arenac_moderate_power_of(x + x), -1.0f);
}

/* Two units go side by side, since each step of one waits for the step before. An odd last unit is both. */
typedef struct {
    float a, b;
} pair;

#define SUMS(gate) ((pair){SUM(gate, unit), SUM(gate, other)})

ARENAC_INLINE float squares(pair x)
{
    return x.a * x.a + x.b * x.b;
}

ARENAC_INLINE pair limited(pair x, float limit)
{
    return (pair){arenac_limited(x.a, limit), arenac_limited(x.b, limit)};
}

ARENAC_INLINE float gru_state(float before, float update, float sum)
{
    const arenac_power e = arenac_moderate_power_of(-update);
    const float odds = arenac_then_add(e.power, e.power, e.rest); /* of the candidate, against the state before */
    const float t = tanh_dividend(sum), below = t + 2.0f;
    return (before * below + odds * t) / ((1.0f + odds) * below);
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
        pair update = SUMS(UPDATE), reset = SUMS(RESET);
        if (!(squares(update) + squares(reset) <= SATURATED * SATURATED)) { /* one test, since it seldom fails */
            update = limited(update, SATURATED), reset = limited(reset, SATURATED);
        }
        const pair by = {logistic_divisor(reset.a), logistic_divisor(reset.b)};
        const float share = 1.0f / (by.a * by.b);
        pair sum = {plain[unit] + scaled[unit] * (by.b * share), plain[other] + scaled[other] * (by.a * share)};
        if (!(squares(sum) <= SATURATED * SATURATED)) {
            sum = limited(sum, SATURATED);
        }
        const pair after = {gru_state(state[unit], update.a, sum.a), gru_state(state[other], update.b, sum.b)};
        state[unit] = after.a, state[other] = after.b;
    }
}

ARENAC_INLINE float lstm_cell(float before, float admit, float keep, float candidate)
{
    const float t = tanh_dividend(candidate), of_added = logistic_divisor(admit) * (t + 2.0f);
    const float of_kept = logistic_divisor(keep);
    return (before * of_added + t * of_kept) / (of_added * of_kept);
}

ARENAC_INLINE float lstm_state(float cell, float show)
{
    const float t = tanh_dividend(cell);
    return t / ((t + 2.0f) * logistic_divisor(show));
}

void arenac_update_plain_lstm(const void *from_input, void *from_hidden, void *hidden, void *cell,
                              const void *parameters)
{
    enum { ADMIT, KEEP, CANDIDATE, SHOW };
    const int32_t units = ((const arenac_float_cell *)parameters)->units;
    const float limit = ((const arenac_float_cell *)parameters)->cell_limit;
    const float usual = limit < SATURATED ? limit : SATURATED;
    const arenac_real *first = from_input, *second = from_hidden;
    arenac_real *state = hidden, *cells = cell;
    for (int32_t unit = 0; unit < units; unit += 2) {
        const int32_t other = arenac_min(unit + 1, units - 1);
        pair admit = SUMS(ADMIT), keep = SUMS(KEEP), candidate = SUMS(CANDIDATE), show = SUMS(SHOW);
        if (!(squares(admit) + squares(keep) + (squares(candidate) + squares(show)) <= SATURATED * SATURATED)) {
            admit = limited(admit, SATURATED), keep = limited(keep, SATURATED);
            candidate = limited(candidate, SATURATED), show = limited(show, SATURATED);
        }
        pair value = {lstm_cell(cells[unit], admit.a, keep.a, candidate.a),
                      lstm_cell(cells[other], admit.b, keep.b, candidate.b)};
        pair squashed = value;
        if (!(squares(value) <= usual * usual)) {
            value = limited(value, limit), squashed = limited(value, SATURATED);
        }
        const pair shown = {lstm_state(squashed.a, show.a), lstm_state(squashed.b, show.b)};
        cells[unit] = value.a, cells[other] = value.b;
        state[unit] = shown.a, state[other] = shown.b;
    }
}
