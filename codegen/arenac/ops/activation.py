"""The functions of one quantised value that the reference computes in fixed point."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from arenac.graph import Array, Node
from arenac.ops.base import FixedPointError, Operator
from arenac.ops.convert import Requantize
from arenac.ops.fixed_functions import (
    exp_of_negative,
    inverse_square_root,
    one_over_one_plus,
    saturating_shift,
    two_over_one_plus,
)
from arenac.ops.fixed_point import INT32_MAX, Multiplier, Requantization, round_half_away, rounding_shift
from arenac.ops.functions import CLAMPS, by_real_function, byte_table, quantized_function
from arenac.ops.fused import quantized_range
from arenac.ops.lookup import Lookup, every_byte, tabulated
from arenac.ops.operands import BYTES, QUANTIZED, finite_option, limits, parser, require_scale, single

_SIGMOID_STEPS = 24
"""Entries of the 16-bit table from one whole argument to the next."""


@dataclass(frozen=True, eq=False)
class TwoSlopes(Operator):
    """LEAKY_RELU and ABS."""

    requantization: Requantization
    negative_multiplier: Multiplier
    negative_sign: int
    """What a negative input is multiplied by first."""
    result_sign: int
    """And what its result is multiplied by, since the two round differently."""

    def evaluate(self, *inputs: Array) -> Array:
        values, scaling = inputs[0].astype(np.int64) - self.input.zero_point, self.requantization
        negative = self.result_sign * self.negative_multiplier.apply(self.negative_sign * values)
        steps = np.where(values < 0, negative, scaling.multiplier.apply(values))
        return np.asarray(np.clip(steps + scaling.zero_point, scaling.low, scaling.high))


@dataclass(frozen=True, eq=False)
class Sigmoid16(Operator):
    """LOGISTIC or TANH of int16."""

    multiplier: int
    shift: int

    def evaluate(self, *inputs: Array) -> Array:
        arguments = (inputs[0].astype(np.int64) * self.multiplier + ((1 << self.shift) >> 1)) >> self.shift
        return tanh_16(arguments) if self.name == "TANH" else logistic_16(arguments)


@cache
def sigmoid_table() -> Array:
    """In 16 bits. Each entry is raised by half of what the line to the next one misses in the middle."""
    here, middle, after = (65536 / (1 + np.exp(-(np.arange(255) + step) / _SIGMOID_STEPS)) for step in (0, 0.5, 1))
    return np.append(np.round(here + (middle - (here + after) / 2) / 2), 65535).astype(np.uint16)


def _sigmoid(magnitudes: Array, fraction_bits: int, beyond: int) -> Array:
    table, index = sigmoid_table().astype(np.int64), np.minimum(magnitudes >> fraction_bits, 254)
    between = (table[index] << fraction_bits) + magnitudes % 2**fraction_bits * (table[index + 1] - table[index])
    return np.where(magnitudes >> fraction_bits < 255, between, beyond)


def logistic_16(arguments: Array) -> Array:
    """From steps of 1 / (3 * 4096) to Q0.15."""
    upper = _sigmoid(np.abs(arguments), 9, 0x7FFF << 10)
    return np.asarray((np.where(arguments >= 0, upper, 2**25 - 1 - upper) + 2**9) >> 10)


def tanh_16(arguments: Array) -> Array:
    """From steps of 1 / (3 * 4096) to Q0.15."""
    upper = _sigmoid(np.abs(arguments), 8, 0xFFFF << 8) - 2**23
    return np.asarray((np.where(arguments >= 0, upper, -1 - upper) + 2**7) >> 8)


def _parse_sigmoid_16(node: Node) -> Operator:
    source = single(node)
    require_scale(node.output, 32768, 0)
    power = np.log2(source.scale) + 12
    if abs(power - round(power)) < 1e-3 and round(power) in ((0, 1) if node.operator == "TANH" else (0,)):
        return Sigmoid16(node.index, node.operator, (source,), node.output, 3 << round(power), 0)
    factor = source.scale * 3 * 4096
    shift = next((shift for shift in range(31) if factor * 2**shift > 32767 / 2), 31)
    if factor >= 65536:
        raise FixedPointError(f"its input's scale must be below 5.3 (found {source.scale:.6g})")
    return Sigmoid16(node.index, node.operator, (source,), node.output, int(factor * 2**shift), shift)


def _ratio(node: Node, factor: float = 1) -> Multiplier:
    return Multiplier.from_real(node.input(0).scale * factor / node.output.scale)


def _parse_clamp(node: Node) -> Operator:
    source, output = single(node), node.output
    scaling = Requantization(_ratio(node), output.zero_point, *quantized_range(output, CLAMPS[node.operator]))
    return Requantize(node.index, node.operator, (source,), output, scaling)


def _parse_two_slopes(node: Node) -> Operator:
    source, output = single(node), node.output
    scaling = Requantization(_ratio(node), output.zero_point, *limits(output.type))
    if node.operator == "ABS":
        return tabulated(TwoSlopes(node.index, node.operator, (source,), output, scaling, scaling.multiplier, -1, 1))
    slope = finite_option(node, "alpha")
    negative = _ratio(node, abs(slope)), 1, -1 if slope < 0 else 1
    return tabulated(TwoSlopes(node.index, node.operator, (source,), output, scaling, *negative))


def _centred_bytes(node: Node) -> Array:
    source = single(node)
    return every_byte(source).astype(np.int64) - source.zero_point


def _table(node: Node, results: Array) -> Operator:
    """TFLite's results, but for those that are more than a step from the real function's."""
    table, meant = np.clip(results, *limits(node.output.type)), byte_table(node, quantized_function(node))
    table = np.where(np.abs(table - meant) > 1, meant, table)
    return Lookup(node.index, node.operator, (node.input(0),), node.output, table.astype(node.output.type))


def _parse_sigmoid_8(node: Node) -> Operator:
    """Through Q4.27."""
    values = _centred_bytes(node)
    if node.output.type == "uint8":
        return by_real_function(node)
    multiplier = Multiplier.from_real(node.input(0).scale * 2**27, max_exponent=62)
    radius = int(15 * 2.0 ** (27 - multiplier.exponent[0]))
    arguments = multiplier.apply(values * (np.abs(values) < radius))
    if node.operator == "TANH":
        upper = saturating_shift(two_over_one_plus(exp_of_negative(-np.abs(arguments), 5)) - 2**29, 2)
        results = rounding_shift(np.sign(arguments) * upper, 24)
    else:
        upper = one_over_one_plus(exp_of_negative(-np.abs(arguments), 4))
        results = rounding_shift(np.select([arguments > 0, arguments < 0], [upper, INT32_MAX - upper], 2**30), 23) - 128
    return _table(node, np.select([values <= -radius, values >= radius], [-128, 127], results))


def _parse_rsqrt(node: Node) -> Operator:
    """The reference fails on a negative input, which here gives the highest value, as 0 does."""
    values = _centred_bytes(node)
    mantissas, shifts = inverse_square_root(np.maximum(values, 1))
    roots = Multiplier(mantissas, 20 - shifts).apply(np.ones_like(values))
    multiplier = Multiplier.from_real(1 / (np.sqrt(node.input(0).scale) * node.output.scale), max_exponent=50)
    results = replace(multiplier, exponent=multiplier.exponent - 20).apply(roots) + node.output.zero_point
    return _table(node, np.where(values > 0, results, INT32_MAX))


def _parse_hard_swish(node: Node) -> Operator:
    """In 16 bits: the input times a gate, which rises from 0 to 1 between -3 and 3."""
    values = _centred_bytes(node) << 7
    to_output, to_gate = _ratio(node, 1 / 128), Multiplier.from_real(node.input(0).scale / 128 / (3 / 32768))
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
    return _table(node, results + node.output.zero_point)


PARSERS = (
    *(parser(name, QUANTIZED, _parse_clamp) for name in CLAMPS),
    *(parser(name, QUANTIZED, _parse_two_slopes) for name in ("ABS", "LEAKY_RELU")),
    *(parser(name, BYTES, _parse_sigmoid_8) for name in ("LOGISTIC", "TANH")),
    *(parser(name, ("int16",), _parse_sigmoid_16) for name in ("LOGISTIC", "TANH")),
    parser("RSQRT", BYTES, _parse_rsqrt),
    parser("HARD_SWISH", BYTES, _parse_hard_swish),
)
