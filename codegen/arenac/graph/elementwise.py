"""Arithmetic and comparisons on quantised values. Inputs broadcast."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from arenac.graph.convert import Requantize
from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.graph.layer import APPROXIMATION, Definition, FixedPointError, Layer, broadcast_shape
from arenac.graph.model import Operator
from arenac.graph.plain import COMPARISONS, PLAIN_SUM, Arithmetic, Binary, alike_addends, plain_binary
from arenac.graph.ranges import output_requantization
from arenac.graph.rules import alike, clamps, for_types, require_sums_to_fit, types_of, unscaled
from arenac.graph.tensor import QUANTIZED, Quantization, Tensor, limits

HEADROOM_BITS = 20
"""Both 8-bit operands of a sum are shifted left by this much before they are brought to a common scale."""
_INT16_HEADROOM_BITS = 15
_MOST_ADD_DIMENSIONS = 4


@dataclass(frozen=True, eq=False)
class Aligned(Operator):
    """Brings its two inputs to a common scale first."""

    function: Binary
    headroom: int
    """The left shift of both inputs before their multipliers."""
    input_multipliers: tuple[Multiplier, ...]


class AlignedComparison(Aligned):
    pass


@dataclass(frozen=True, eq=False)
class AlignedSum(Aligned):
    """A sum, a difference or a squared difference."""

    requantization: Requantization

    @property
    def is_plain_int8(self) -> bool:
        """It adds int8 inputs that have equal shapes or at most four dimensions."""
        is_simple = self.inputs[0].shape == self.inputs[1].shape or len(self.output.shape) <= _MOST_ADD_DIMENSIONS
        return self.function is Binary.ADD and self.output.type == "int8" and is_simple


@dataclass(frozen=True, eq=False)
class Multiply(Operator):
    requantization: Requantization


@dataclass(frozen=True, eq=False)
class Divide(Operator):
    """A division by 0 saturates, and 0 / 0 is 0."""

    requantization: Requantization


@dataclass(frozen=True, eq=False)
class Prelu(Operator):
    requantization: Requantization
    """For a negative input's product with its slope."""
    positive_multiplier: Multiplier


def _scaled_down(layer: Layer, factor: float, headroom: int) -> Requantization:
    requantization = output_requantization(layer, factor)
    if requantization.multiplier.exponent[0] > 0:
        raise FixedPointError(f"its output scale is over 2^{headroom - 1} times finer than an input's")
    return requantization


def _common_scale(layer: Layer) -> tuple[float, tuple[Multiplier, ...]]:
    """A scale that holds the sum of both inputs, and the multipliers to it."""
    scale = 2 * max(layer.input(0).scale, layer.input(1).scale)
    return scale, tuple(Multiplier.from_real(layer.input(at).scale / scale) for at in range(2))


def _headroom(layer: Layer) -> int:
    return _INT16_HEADROOM_BITS if layer.input(0).type == "int16" else HEADROOM_BITS


def _sum(function: Binary, layer: Layer) -> Operator:
    (scale, multipliers), headroom = _common_scale(layer), _headroom(layer)
    requantization = _scaled_down(layer, scale / (2**headroom * layer.output.scale), headroom)
    return AlignedSum(*layer.head(2), function, headroom, multipliers, requantization)


def _squared_difference(layer: Layer) -> Operator:
    (scale, multipliers), headroom = _common_scale(layer), 0 if layer.output.type == "int16" else 7
    factor, steps = scale**2 / (4**headroom * layer.output.scale), 256**layer.output.item_size
    if 2 * np.sqrt(factor * steps) > APPROXIMATION * steps:  # what rounding the difference does to the largest output
        raise FixedPointError("its output scale is too fine for its inputs'")
    requantization = output_requantization(layer, factor)
    return AlignedSum(*layer.head(2), Binary.SQUARED_DIFFERENCE, headroom, multipliers, requantization)


def _comparison(function: Binary, layer: Layer) -> Operator:
    """TFLite compares in steps of 1/256, and so takes closer values for equal. This keeps the full precision."""
    return AlignedComparison(*layer.head(2), function, _headroom(layer), _common_scale(layer)[1])


def _product(layer: Layer) -> Operator:
    factor = layer.input(0).scale * layer.input(1).scale / layer.output.scale
    return Multiply(*layer.head(2), output_requantization(layer, factor))


def _quotient(layer: Layer) -> Operator:
    factor = layer.input(0).scale / (layer.input(1).scale * layer.output.scale)
    return Divide(*layer.head(2), output_requantization(layer, factor))


def _prelu_types(layer: Layer) -> str | None:
    """Input, slopes and output must be quantised int8 or uint8, or int16 with int8 slopes"""
    source, slopes = layer.input(0), layer.input(1)
    if source.type != layer.output.type or slopes.type != {"int16": "int8"}.get(source.type, source.type):
        return types_of(source, slopes, layer.output)
    return unscaled(source, slopes, layer.output)


def _prelu(layer: Layer) -> Operator:
    source, slopes, output = layer.input(0), layer.input(1), layer.output
    negative = output_requantization(layer, source.scale * slopes.scale / output.scale)
    return Prelu(*layer.head(2), negative, Multiplier.from_real(source.scale / output.scale))


def _sum_headroom(count: int) -> int:
    """TFLite Micro's headroom, or as much of it as a sum of so many int8 values leaves."""
    require_sums_to_fit(2 * 255 * count)
    return min(HEADROOM_BITS, 32 - (255 * count + 1).bit_length())


def running_sum_scaling(layer: Layer, count: int) -> Requantization:
    """From a sum of int8 inputs to the output of a running sum. TFLite Micro halves each after the headroom."""
    headroom = _sum_headroom(count)
    requantization = _scaled_down(layer, 2 * layer.input(0).scale / (2**headroom * layer.output.scale), headroom)
    return replace(requantization, multiplier=replace(requantization.multiplier, headroom=headroom - 1))


def _scaled_addends(layer: Layer) -> str | None:
    """Each input must have one scale and zero point"""
    return unscaled(*filter(None, layer.inputs))


def _sum_of_many(layer: Layer) -> list[Operator]:
    """Brings each input to a common scale in int32, and adds them there."""
    addends, headroom = [layer.input(0), *filter(None, layer.inputs[1:])], _sum_headroom(len(layer.inputs))
    common_scale = 2 * max(tensor.scale for tensor in addends)
    scaling = Quantization(np.array([common_scale / 2**headroom], np.float32), np.array([0]), 0)
    wide = Tensor(layer.output.name, layer.output.shape, "int32", scaling)
    operators: list[Operator] = []
    for addend in addends:
        by = replace(Multiplier.from_real(addend.scale / common_scale), headroom=headroom)
        widening = Requantization(by, 0, *limits("int32"))
        earlier = operators[-1:]
        operators.append(Requantize(layer.index, layer.name, (addend,), replace(wide), widening))
        for total in earlier:
            operands = total.output, operators[-1].output
            operators.append(Arithmetic(layer.index, layer.name, operands, replace(wide), Binary.ADD))
    narrowing = _scaled_down(layer, common_scale / (2**headroom * layer.output.scale), headroom)
    return [*operators, Requantize(layer.index, layer.name, (operators[-1].output,), layer.output, narrowing)]


def binary(function: Binary) -> list[Definition]:
    """The definitions for quantised inputs, if there are any, and for the rest."""
    quantized = {
        **{each: for_types(QUANTIZED, partial(_sum, each), clamps, inputs=2) for each in (Binary.ADD, Binary.SUB)},
        Binary.MUL: for_types(QUANTIZED, _product, clamps, inputs=2),
        Binary.DIV: for_types(QUANTIZED, _quotient, clamps, inputs=2),
        Binary.SQUARED_DIFFERENCE: for_types(("int8", "int16"), _squared_difference, inputs=2),
        Binary.PRELU: Definition(_prelu, (_prelu_types,), QUANTIZED, broadcast_shape, inputs=2),
    }.get(function)
    if function in COMPARISONS:
        rules = (alike(QUANTIZED, 2, "bool", scaled=True),)
        quantized = Definition(partial(_comparison, function), rules, QUANTIZED, broadcast_shape, inputs=2)
    return [*filter(None, [quantized]), plain_binary(function)]


SUM_OF_MANY = (for_types(("int8",), _sum_of_many, alike_addends, _scaled_addends, inputs=2), PLAIN_SUM)
