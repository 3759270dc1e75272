"""The functions of an 8-bit value that TFLite Micro computes in fixed point. They take it less its zero point."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import INT32_MAX, Multiplier, round_half_away, rounding_shift
from arenac.graph.functions import Function, Unary
from arenac.graph.layer import FixedPointError
from arenac.reference.fixed_functions import (
    exp_of_negative,
    inverse_square_root,
    one_over_one_plus,
    saturating_shift,
    two_over_one_plus,
)


def _sigmoid(op: Unary, values: Array) -> Array:
    """Through Q4.27."""
    multiplier = Multiplier.from_real(op.input.scale * 2**27, max_exponent=62)
    radius = int(15 * 2.0 ** (27 - multiplier.exponent[0]))
    arguments = multiplier.apply(values * (np.abs(values) < radius))
    if op.function is Function.TANH:
        upper = saturating_shift(two_over_one_plus(exp_of_negative(-np.abs(arguments), 5)) - 2**29, 2)
        results = rounding_shift(np.sign(arguments) * upper, 24)
    else:
        upper = one_over_one_plus(exp_of_negative(-np.abs(arguments), 4))
        results = rounding_shift(np.select([arguments > 0, arguments < 0], [upper, INT32_MAX - upper], 2**30), 23) - 128
    return np.asarray(np.select([values <= -radius, values >= radius], [-128, 127], results))


def _reciprocal_root(op: Unary, values: Array) -> Array:
    """TFLite Micro fails on a negative input, which here gives the highest value, as 0 does."""
    mantissas, shifts = inverse_square_root(np.maximum(values, 1))
    roots = Multiplier(mantissas, 20 - shifts).apply(np.ones_like(values))
    multiplier = Multiplier.from_real(1 / (np.sqrt(op.input.scale) * op.output.scale), max_exponent=50)
    results = replace(multiplier, exponent=multiplier.exponent - 20).apply(roots) + op.output.zero_point
    return np.asarray(np.where(values > 0, results, INT32_MAX))


def _hard_swish(op: Unary, values: Array) -> Array:
    """In 16 bits: the input times a gate, which rises from 0 to 1 between -3 and 3."""
    values = values << 7
    to_output, to_gate = (
        Multiplier.from_real(op.input.scale / 128 / op.output.scale),
        Multiplier.from_real(op.input.scale / 128 / (3 / 32768)),
    )
    if to_output.exponent[0] > 0:
        raise FixedPointError("its output scale is 128 or more times finer than its input's")

    def scaled(numbers: Array, by: Multiplier) -> Array:
        return np.asarray((numbers * np.minimum(round_half_away(by.mantissa / 2**16), 32767).astype(int) + 2**14) >> 15)

    def shifted(numbers: Array, shift: Array) -> Array:
        return np.asarray(np.clip(numbers << shift, -32768, 32767))

    last_shift = np.minimum(to_gate.left_shift, 1)
    gates = shifted(scaled(shifted(values, to_gate.left_shift - last_shift), to_gate), last_shift)
    products = ((rounding_shift(gates, to_gate.right_shift) + 2**15) >> 1) * scaled(values, to_output)
    results = rounding_shift(np.sign(products) * (np.abs(products) >> 15), to_output.right_shift)
    return np.asarray(results + op.output.zero_point)


BYTE_FUNCTIONS: dict[Function, Callable[[Unary, Array], Array]] = {
    Function.LOGISTIC: _sigmoid,
    Function.TANH: _sigmoid,
    Function.RSQRT: _reciprocal_root,
    Function.HARD_SWISH: _hard_swish,
}
