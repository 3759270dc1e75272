"""The functions that TFLite computes in fixed point. Qm.n is an int32 with m integer and n fraction bits."""

import math

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import INT32_MAX, INT32_MIN, rounding_shift
from arenac.graph.fixed_point import doubling_high_multiply as multiply


def q31(real: float) -> int:
    return round(real * 2**31)


def leading_zeros(values: Array) -> Array:
    return np.asarray(32 - np.frexp(values)[1].astype(np.int64))


def saturating_shift(values: Array, shift: Array | int) -> Array:
    return np.asarray(np.clip(values << shift, INT32_MIN, INT32_MAX))


def exp_of_negative(arguments: Array, integer_bits: int) -> Array:
    """To Q0.31: a Taylor series around -1/8 for the last quarter, then a factor for each higher bit."""
    quarter = 1 << (29 - integer_bits)
    last_quarter = (arguments & (quarter - 1)) - quarter
    x = (last_quarter << integer_bits) + q31(1 / 8)
    square = multiply(x, x)
    higher_terms = multiply(rounding_shift(multiply(square, square), 2) + multiply(square, x), q31(1 / 3))
    centre = q31(math.exp(-1 / 8))
    result = centre + multiply(x + rounding_shift(higher_terms + square, 1), centre)
    whole_quarters = last_quarter - arguments
    for bit in range(integer_bits + 2):
        result = np.where(whole_quarters & (quarter << bit), multiply(result, q31(math.exp(-(2**bit) / 4))), result)
    return np.where(arguments == 0, INT32_MAX, result)


def two_over_one_plus(fractions: Array) -> Array:
    """Q0.31 to Q2.29, by three Newton steps."""
    half_denominator = (fractions + 2**31) >> 1
    estimate = round(48 / 17 * 2**29) + multiply(half_denominator, round(-32 / 17 * 2**29))
    for _ in range(3):
        error = 2**29 - multiply(half_denominator, estimate)
        estimate = estimate + (multiply(estimate, error) << 2)
    return estimate


def one_over_one_plus(fractions: Array) -> Array:
    """Q0.31 to Q0.31."""
    return saturating_shift(two_over_one_plus(fractions), 1)


def reciprocal(values: Array) -> tuple[Array, Array]:
    """Of positive values scaled to lie from 1 to 2, in Q0.31; and their leading zeros."""
    zeros = leading_zeros(values)
    return one_over_one_plus((values << zeros) - 2**31), zeros


def inverse_square_root(values: Array) -> tuple[Array, Array]:
    """A mantissa and a right shift, by five Newton steps in Q3.28. It gives 1 for 0."""
    pairs = (leading_zeros(np.maximum(values, 2)) - 1) // 2 - 1
    half = rounding_shift((np.maximum(values, 2) << 2 * np.maximum(pairs, 0)) >> 1 + 2 * (pairs < 0), 1)
    estimate = np.full_like(values, 2**28)
    for _ in range(5):
        cube = saturating_shift(multiply(multiply(estimate, estimate), estimate), 6)
        estimate = saturating_shift(multiply(estimate, 3 << 27) - multiply(half, cube), 3)
    shift = 11 - pairs
    mantissa = multiply(estimate, q31(math.sqrt(0.5))) << np.maximum(-shift, 0)
    return np.where(values > 1, mantissa, INT32_MAX), np.where(values > 1, np.maximum(shift, 0), 0)


def logarithm(values: Array) -> Array:
    """Q12.19, from 1 on, to Q5.26: a rational function around 2^(-1/4), after taking out half powers of 2."""
    root_of_half, fourth_root = q31(0.5**0.5), 2**0.25
    zeros, lower_zeros = leading_zeros(values), leading_zeros(multiply(values, root_of_half))
    rest = np.minimum(
        saturating_shift(multiply(values << (zeros - 1), root_of_half), 1), saturating_shift(values, lower_zeros - 1)
    )
    power = np.maximum(((12 - zeros) << 25) + 2**23, ((13 - lower_zeros) << 25) - 2**23)
    middle, offset = (rest + q31(1 / fourth_root) + 1) >> 1, 2 * (rest - q31(1 / fourth_root))
    square = multiply(offset, offset)
    above = multiply(offset, rest) + multiply(multiply(offset, square), q31(11 / 240 * fourth_root))
    series = q31(2 / fourth_root - fourth_root) + offset + multiply(square, q31(fourth_root / 20))
    below = multiply(middle, series) + multiply(offset, q31(fourth_root / 4))
    quotient = multiply(rounding_shift(above, 6), one_over_one_plus(below))
    return saturating_shift(multiply(power, q31(math.log(2))) + quotient, 1)
