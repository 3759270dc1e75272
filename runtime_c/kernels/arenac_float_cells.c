/* A division takes as long as an exponential, so the gates share theirs: the logistic function of x is 1 over
 * 1 + e^-x, and tanh is t over t + 2, where t is e^2x - 1. */
#define ARENAC_COMPUTES_FLOATS
#include "arenac_optimize.h"

#include "arenac_recurrent_float.h"

#define SUM(gate) (first[(gate) * units + unit] + second[(gate) * units + unit])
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

/* One test for several values, since it seldom fails. */
ARENAC_INLINE bool are_small(float a, float b, float c, float d)
{
    return a * a + b * b + (c * c + d * d) <= SATURATED * SATURATED;
}

#define LIMIT(x) (x) = arenac_limited(x, SATURATED)

void arenac_update_gru(const void *from_input, void *from_hidden, void *hidden, void *cell, const void *parameters)
{
    enum { UPDATE, RESET, CANDIDATE };
    const int32_t units = ((const arenac_float_cell *)parameters)->units;
    const arenac_real *first = from_input, *second = from_hidden;
    arenac_real *state = hidden;
    (void)cell;
    for (int32_t unit = 0; unit < units; unit++) {
        float update = SUM(UPDATE), reset = SUM(RESET);
        if (!(update * update + reset * reset <= SATURATED * SATURATED)) {
            LIMIT(update), LIMIT(reset);
        }
        const arenac_power e = arenac_moderate_power_of(-update);
        const float odds = arenac_add_product(e.power, e.power, e.rest); /* of the candidate, against the old state */
        float sum = first[CANDIDATE * units + unit] + second[CANDIDATE * units + unit] / logistic_divisor(reset);
        if (!(sum * sum <= SATURATED * SATURATED)) {
            LIMIT(sum);
        }
        const float t = tanh_dividend(sum), below = t + 2.0f;
        state[unit] = arenac_add_product(state[unit] * below, odds, t) / ((1.0f + odds) * below);
    }
}

void arenac_update_plain_lstm(const void *from_input, void *from_hidden, void *hidden, void *cell,
                              const void *parameters)
{
    enum { ADMIT, KEEP, CANDIDATE, SHOW };
    const int32_t units = ((const arenac_float_cell *)parameters)->units;
    const float limit = ((const arenac_float_cell *)parameters)->cell_limit;
    const float plain = limit < SATURATED ? limit : SATURATED;
    const arenac_real *first = from_input, *second = from_hidden;
    arenac_real *state = hidden, *cells = cell;
    for (int32_t unit = 0; unit < units; unit++) {
        float admit = SUM(ADMIT), keep = SUM(KEEP), candidate = SUM(CANDIDATE), show = SUM(SHOW);
        if (!are_small(admit, keep, candidate, show)) {
            LIMIT(admit), LIMIT(keep), LIMIT(candidate), LIMIT(show);
        }
        const float t = tanh_dividend(candidate), of_added = logistic_divisor(admit) * (t + 2.0f);
        const float of_kept = logistic_divisor(keep), of_shown = logistic_divisor(show);
        float value = arenac_add_product(cells[unit] * of_added, t, of_kept) / (of_added * of_kept);
        cells[unit] = value;
        if (!(value * value <= plain * plain)) {
            cells[unit] = value = arenac_limited(value, limit);
            LIMIT(value);
        }
        const float squashed = tanh_dividend(value);
        state[unit] = squashed / ((squashed + 2.0f) * of_shown);
    }
}
