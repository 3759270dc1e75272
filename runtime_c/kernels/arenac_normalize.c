/* Softmax, its logarithm and L2 normalisation in fixed point. Qm.n has m integer and n fraction bits. */
#include "arenac_optimize.h"

#include "arenac_axes.h"
#include "arenac_fixed_functions.h"

#define SUM_INTEGER_BITS 12
#define ROOT_OF_HALF 1518500250
#define FOURTH_ROOT_OF_HALF 1805811301
#define LOG_OF_2 1488522236

ARENAC_INLINE int32_t multiply(int32_t a, int32_t b)
{
    return arenac_doubling_high_multiply(a, b);
}

/* Of values that are not negative. */
ARENAC_INLINE int32_t saturating_add(int32_t a, int32_t b)
{
    return a + arenac_min(b, INT32_MAX - a);
}

static int32_t largest_of(const void *input, int32_t depth, arenac_element_type type)
{
    int32_t largest = INT16_MIN;
    for (int32_t i = 0; i < depth; i++) {
        largest = arenac_max(largest, arenac_load_integer(input, i, type));
    }
    return largest;
}

ARENAC_INLINE int32_t exponential(const arenac_exponentiation *with, int32_t distance)
{
    return distance < with->table_size ? with->exponentials[distance] : 0;
}

/* In Q12.19. */
static int32_t sum_of_exponentials(const void *input, int32_t depth, int32_t largest, const arenac_exponentiation *with)
{
    int32_t sum = 0;
    for (int32_t i = 0; i < depth; i++) {
        const int32_t term = exponential(with, largest - arenac_load_integer(input, i, with->input_type));
        sum = saturating_add(sum, arenac_rounding_shift(term, SUM_INTEGER_BITS));
    }
    return sum;
}

void arenac_softmax_bytes(const void *input, void *output, const arenac_axes_layer *layer)
{
    const arenac_exponentiation *with = layer->parameters;
    const int32_t depth = layer->along[0].extent, largest = largest_of(input, depth, with->input_type);
    const int32_t sum = sum_of_exponentials(input, depth, largest, with), zeros = arenac_leading_zeros((uint32_t)sum);
    const int32_t shift = SUM_INTEGER_BITS - zeros + 31 - (with->output_type == ARENAC_OF_INT16 ? 16 : 8);
    const int32_t reciprocal = shift > 31 ? 0 : arenac_reciprocal(sum, zeros);
    for (int32_t i = 0; i < depth; i++) {
        const int32_t term = exponential(with, largest - arenac_load_integer(input, i, with->input_type));
        const int32_t steps = arenac_rounding_shift(multiply(reciprocal, term), arenac_min(shift, 31));
        arenac_store_integer(output, i, with->output_type, arenac_min(steps + with->low, with->high));
    }
}

/* Q12.19, from 1 on, to Q5.26: a rational function around 2^(-1/4), after taking out half powers of 2. */
static int32_t logarithm(int32_t value)
{
    const int32_t zeros = arenac_leading_zeros((uint32_t)value);
    const int32_t lower_zeros = arenac_leading_zeros((uint32_t)multiply(value, ROOT_OF_HALF));
    const int32_t rest = arenac_min(arenac_saturating_shift(multiply(value << (zeros - 1), ROOT_OF_HALF), 1),
                                    arenac_saturating_shift(value, lower_zeros - 1));
    const int32_t quarter_powers = arenac_max(4 * (12 - zeros) + 1, 4 * (13 - lower_zeros) - 1);
    const int32_t middle = (int32_t)(((uint32_t)rest + FOURTH_ROOT_OF_HALF + 1) >> 1);
    const int32_t offset = 2 * (rest - FOURTH_ROOT_OF_HALF), square = multiply(offset, offset);
    /* With r = 2^(1/4), the constants are 11r/240, 2/r - r, r/20 and r/4. */
    const int32_t above = multiply(offset, rest) + multiply(multiply(offset, square), 117049297);
    const int32_t series = 1057819769 + offset + multiply(square, 127690142);
    const int32_t below = multiply(middle, series) + multiply(offset, 638450708);
    const int32_t quotient = multiply(arenac_rounding_shift(above, 6), arenac_one_over_one_plus((uint32_t)below));
    return 2 * (multiply(quarter_powers * (1 << 23), LOG_OF_2) + quotient);
}

void arenac_log_softmax_bytes(const void *input, void *output, const arenac_axes_layer *layer)
{
    const arenac_exponentiation *with = layer->parameters;
    const int32_t depth = layer->along[0].extent, largest = largest_of(input, depth, with->input_type);
    const int32_t log_of_sum = logarithm(sum_of_exponentials(input, depth, largest, with));
    const int32_t too_far = arenac_min(with->radius + 1, -arenac_scale(log_of_sum + INT32_MIN, &with->inverse));
    for (int32_t i = 0; i < depth; i++) {
        const int32_t distance = largest - arenac_load_integer(input, i, with->input_type);
        int32_t result = with->low;
        if (distance < too_far) {
            const uint32_t difference = (uint32_t)arenac_scale(-distance, &with->multiplier) - (uint32_t)log_of_sum;
            result = arenac_rounding_shift((int32_t)difference, 22) + with->high;
        }
        arenac_store_integer(output, i, with->output_type, ARENAC_WITHIN(result, *with));
    }
}

void arenac_softmax_int16(const void *input, void *output, const arenac_axes_layer *layer)
{
    ARENAC_WITH(arenac_softmax_tables);
    const int32_t depth = layer->along[0].extent, largest = largest_of(input, depth, ARENAC_OF_INT16);
    const arenac_any_int16 *source = input;
    arenac_any_int16 *target = output;
    int32_t sum = 0;
    for (int32_t i = 0; i < depth; i++) {
        const int32_t argument = arenac_max(arenac_scale(source[i] - largest, &with.multiplier) + INT16_MAX, INT16_MIN);
        target[i] = (int16_t)arenac_interpolated(with.exponentials, argument);
        sum = saturating_add(sum, target[i]);
    }
    const int32_t zeros = arenac_leading_zeros((uint32_t)sum), shift = 31 - zeros;
    const int32_t from_1_to_2 = (int32_t)((((uint32_t)sum << (zeros - 1)) + (1 << 13)) >> 14); /* Q15.16 */
    const int32_t reciprocal = arenac_interpolated(with.reciprocals, arenac_min(from_1_to_2 - (3 << 15), INT16_MAX));
    for (int32_t i = 0; i < depth; i++) {
        target[i] = (int16_t)arenac_min((target[i] * reciprocal + (1 << (shift - 1))) >> shift, INT16_MAX);
    }
}

/* By five Newton steps in Q3.28. It gives 1 for 0. */
static arenac_multiplier inverse_square_root(int32_t value)
{
    arenac_multiplier root = {INT32_MAX, 0, 0};
    if (value > 1) {
        const int32_t pairs = (arenac_leading_zeros((uint32_t)value) - 1) / 2 - 1;
        const int32_t half = arenac_rounding_shift((pairs < 0 ? value >> 2 : value << 2 * pairs) >> 1, 1);
        int32_t estimate = 1 << 28;
        for (int step = 0; step < 5; step++) {
            const int32_t cube = arenac_saturating_shift(multiply(multiply(estimate, estimate), estimate), 6);
            estimate = arenac_saturating_shift(multiply(estimate, 3 << 27) - multiply(half, cube), 3);
        }
        root.mantissa = multiply(estimate, ROOT_OF_HALF) << arenac_max(pairs - 11, 0);
        root.right_shift = arenac_max(11 - pairs, 0);
    }
    return root;
}

ARENAC_INLINE void normalize(const void *input, void *output, const arenac_axes_layer *layer, arenac_element_type type)
{
    const int32_t depth = layer->along[0].extent, zero_point = *(const int32_t *)layer->parameters;
    int32_t sum = 0;
    for (int32_t i = 0; i < depth; i++) {
        const int32_t value = arenac_load_integer(input, i, type) - zero_point;
        sum = saturating_add(sum, value * value);
    }
    /* Times 128. For int8 the reference lets the two shifts cancel, and for uint8 it does not. */
    arenac_multiplier factor = inverse_square_root(sum);
    const int32_t cancelled = type == ARENAC_OF_INT8 ? arenac_min(factor.right_shift, 7) : 0;
    factor.left_shift = 7 - cancelled;
    factor.right_shift -= cancelled;
    for (int32_t i = 0; i < depth; i++) {
        const int32_t steps = arenac_scale(arenac_load_integer(input, i, type) - zero_point, &factor);
        const int32_t result = arenac_min(arenac_max(steps, INT8_MIN), INT8_MAX);
        arenac_store_integer(output, i, type, type == ARENAC_OF_INT8 ? result : result + 128);
    }
}

void arenac_l2_normalization_int8(const void *input, void *output, const arenac_axes_layer *layer)
{
    normalize(input, output, layer, ARENAC_OF_INT8);
}

void arenac_l2_normalization_uint8(const void *input, void *output, const arenac_axes_layer *layer)
{
    normalize(input, output, layer, ARENAC_OF_UINT8);
}
