"""Arithmetic and comparisons on quantised values. Inputs broadcast."""

from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Array, Node, Quantization, Tensor
from arenac.ops.base import APPROXIMATION, FixedPointError, Operator, Parser
from arenac.ops.convert import Requantize
from arenac.ops.fixed_functions import leading_zeros, reciprocal
from arenac.ops.fixed_point import Multiplier, Requantization, doubling_high_multiply, rounding_shift, wrap
from arenac.ops.fused import known_activation, output_requantization
from arenac.ops.lookup import tabulated
from arenac.ops.operands import (
    BYTES,
    QUANTIZED,
    alike,
    limits,
    pair,
    parser,
    require_sums_to_fit,
    single,
    types_of,
    unscaled,
)
from arenac.ops.plain import COMPARISONS, Arithmetic, alike_addends

HEADROOM_BITS = 20
"""Both 8-bit operands of a sum are shifted left by this much before they are brought to a common scale."""
_INT16_HEADROOM_BITS = 15
_MOST_ADD_DIMENSIONS = 4


def _centred(op: Operator, inputs: tuple[Array, ...]) -> list[Array]:
    return [values.astype(np.int64) - tensor.zero_point for values, tensor in zip(inputs, op.inputs, strict=True)]


def _aligned(op: "Add | Aligned", inputs: tuple[Array, ...], headroom: int) -> list[Array]:
    return [by.apply(values << headroom) for values, by in zip(_centred(op, inputs), op.input_multipliers, strict=True)]


@dataclass(frozen=True, eq=False)
class Add(Operator):
    """Of int8, with equal shapes or at most four dimensions."""

    input_multipliers: tuple[Multiplier, ...]
    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        first, second = _aligned(self, inputs, HEADROOM_BITS)
        return self.requantization.apply(first + second)


@dataclass(frozen=True, eq=False)
class Aligned(Operator):
    """Brings its inputs to a common scale: any other ADD, SUB, SQUARED_DIFFERENCE, or a comparison."""

    headroom: int
    input_multipliers: tuple[Multiplier, ...]
    requantization: Requantization | None
    """None for a comparison."""

    def evaluate(self, *inputs: Array) -> Array:
        first, second = _aligned(self, inputs, self.headroom)
        if self.requantization is None:
            return np.asarray(COMPARISONS[self.name](first, second))
        result = first + second if self.name == "ADD" else first - second
        return self.requantization.apply(wrap(result**2) if self.name == "SQUARED_DIFFERENCE" else result)


@dataclass(frozen=True, eq=False)
class Multiply(Operator):
    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        first, second = _centred(self, inputs)
        return self.requantization.apply(first * second)


@dataclass(frozen=True, eq=False)
class Divide(Operator):
    """A division by 0 saturates, and 0 / 0 is 0."""

    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        first, second = _centred(self, inputs)
        scaling = self.requantization
        numerator = np.where(second < 0, -first, first)
        inverse, zeros = reciprocal(np.maximum(np.abs(second), 1))
        headroom = leading_zeros(np.where(numerator < 0, ~numerator, numerator)) - 1
        quotient = doubling_high_multiply(numerator << headroom, inverse)
        shift = np.clip(headroom + 31 - zeros - scaling.multiplier.exponent, 0, 33)
        steps = rounding_shift(doubling_high_multiply(quotient, scaling.multiplier.mantissa), shift)
        steps = np.where(second == 0, first << 16, steps)
        return np.asarray(np.clip(steps + scaling.zero_point, scaling.low, scaling.high))


@dataclass(frozen=True, eq=False)
class Prelu(Operator):
    requantization: Requantization
    """Of a negative input's product with its slope."""
    positive_multiplier: Multiplier

    def evaluate(self, *inputs: Array) -> Array:
        values, slopes = _centred(self, inputs)
        positive = replace(self.requantization, multiplier=self.positive_multiplier)
        return np.where(values >= 0, positive.apply(values), self.requantization.apply(values * slopes))


def _scaled_down(node: Node, factor: float, headroom: int) -> Requantization:
    requantization = output_requantization(node, factor)
    if requantization.multiplier.exponent[0] > 0:
        raise FixedPointError(f"its output scale is over 2^{headroom - 1} times finer than an input's")
    return requantization


def _parse_sum(node: Node) -> Operator:
    operands, output = pair(node), node.output
    headroom = _INT16_HEADROOM_BITS if output.type == "int16" else HEADROOM_BITS
    common_scale = 2 * max(tensor.scale for tensor in operands)
    multipliers = tuple(Multiplier.from_real(tensor.scale / common_scale) for tensor in operands)
    requantization = _scaled_down(node, common_scale / (2**headroom * output.scale), headroom)
    is_simple = operands[0].shape == operands[1].shape or len(output.shape) <= _MOST_ADD_DIMENSIONS
    if node.operator == "ADD" and output.type == "int8" and is_simple:
        return tabulated(Add(node.index, node.operator, operands, output, multipliers, requantization))
    return tabulated(Aligned(node.index, node.operator, operands, output, headroom, multipliers, requantization))


def _parse_squared_difference(node: Node) -> Operator:
    operands, output = pair(node), node.output
    headroom = 0 if output.type == "int16" else 7
    common_scale = 2 * max(tensor.scale for tensor in operands)
    multipliers = tuple(Multiplier.from_real(tensor.scale / common_scale) for tensor in operands)
    factor, steps = common_scale**2 / (4**headroom * output.scale), 256**output.item_size
    if 2 * np.sqrt(factor * steps) > APPROXIMATION * steps:  # what rounding the difference does to the largest output
        raise FixedPointError("its output scale is too fine for its inputs'")
    requantization = output_requantization(node, factor)
    return tabulated(Aligned(node.index, node.operator, operands, output, headroom, multipliers, requantization))


def _parse_comparison(node: Node) -> Operator:
    operands = pair(node)
    # TFLite compares in steps of 1/256, and so takes closer values for equal.
    common_scale = 2 * max(tensor.scale for tensor in operands)
    multipliers = tuple(Multiplier.from_real(tensor.scale / common_scale) for tensor in operands)
    headroom = _INT16_HEADROOM_BITS if operands[0].type == "int16" else HEADROOM_BITS
    return tabulated(Aligned(node.index, node.operator, operands, node.output, headroom, multipliers, None))


def _parse_product(node: Node) -> Operator:
    first, second = pair(node)
    requantization = output_requantization(node, first.scale * second.scale / node.output.scale)
    return tabulated(Multiply(node.index, node.operator, (first, second), node.output, requantization))


def _parse_quotient(node: Node) -> Operator:
    first, second = pair(node)
    requantization = output_requantization(node, first.scale / (second.scale * node.output.scale))
    return tabulated(Divide(node.index, node.operator, (first, second), node.output, requantization))


def _prelu_types(node: Node) -> str | None:
    """Input, slopes and output must be quantised int8 or uint8, or int16 with int8 slopes"""
    source, slopes = node.input(0), node.input(1)
    if source.type != node.output.type or slopes.type != {"int16": "int8"}.get(source.type, source.type):
        return types_of(source, slopes, node.output)
    return unscaled(source, slopes, node.output)


def _parse_prelu(node: Node) -> Operator:
    (source, slopes), output = pair(node), node.output
    negative = output_requantization(node, source.scale * slopes.scale / output.scale)
    positive = Multiplier.from_real(source.scale / output.scale)
    return tabulated(Prelu(node.index, node.operator, (source, slopes), output, negative, positive))


def _sum_headroom(count: int) -> int:
    """TFLite Micro's, or as much of it as a sum of so many int8 values leaves."""
    require_sums_to_fit(2 * 255 * count)
    return min(HEADROOM_BITS, 32 - (255 * count + 1).bit_length())


def running_sum_scaling(node: Node, count: int) -> Requantization:
    """From a sum of int8 inputs to the output of CUMSUM. TFLite Micro halves each after the headroom."""
    headroom = _sum_headroom(count)
    requantization = _scaled_down(node, 2 * node.input(0).scale / (2**headroom * node.output.scale), headroom)
    return replace(requantization, multiplier=replace(requantization.multiplier, headroom=headroom - 1))


def _scaled_addends(node: Node) -> str | None:
    """Each input must have one scale and zero point"""
    return unscaled(*filter(None, node.inputs))


def _parse_sum_of_many(node: Node) -> list[Operator]:
    """Brings each input to a common scale in int32, and adds them there."""
    addends, headroom = [single(node), *filter(None, node.inputs[1:])], _sum_headroom(len(node.inputs))
    common_scale = 2 * max(tensor.scale for tensor in addends)
    scaling = Quantization(np.array([common_scale / 2**headroom], np.float32), np.array([0]), 0)
    wide = Tensor(node.output.name, node.output.shape, "int32", scaling)
    operators: list[Operator] = []
    for addend in addends:
        by = replace(Multiplier.from_real(addend.scale / common_scale), headroom=headroom)
        widening = Requantization(by, 0, *limits("int32"))
        earlier = operators[-1:]
        operators.append(Requantize(node.index, node.operator, (addend,), replace(wide), widening))
        for total in earlier:
            operands = total.output, operators[-1].output
            operators.append(Arithmetic(node.index, node.operator, operands, replace(wide), "ADD"))
    narrowing = _scaled_down(node, common_scale / (2**headroom * node.output.scale), headroom)
    return [*operators, Requantize(node.index, node.operator, (operators[-1].output,), node.output, narrowing)]


PARSERS = (
    *(parser(name, QUANTIZED, _parse_sum, known_activation, inputs=2) for name in ("ADD", "SUB")),
    *(
        Parser(name, 2, (alike(QUANTIZED, 2, "bool", scaled=True),), _parse_comparison, QUANTIZED)
        for name in COMPARISONS
    ),
    parser("MUL", QUANTIZED, _parse_product, known_activation, inputs=2),
    parser("DIV", QUANTIZED, _parse_quotient, known_activation, inputs=2),
    parser("SQUARED_DIFFERENCE", ("int8", "int16"), _parse_squared_difference, inputs=2),
    parser("ADD_N", BYTES[:1], _parse_sum_of_many, alike_addends, _scaled_addends, inputs=2),
    Parser("PRELU", 2, (_prelu_types,), _parse_prelu, QUANTIZED),
)
