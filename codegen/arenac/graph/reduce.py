"""Operators that fold some axes into one value, and running sums."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import partial

import numpy as np

from arenac.graph.elementwise import running_sum_scaling
from arenac.graph.fixed_point import Multiplier, Requantization, wrap
from arenac.graph.layer import Definition, Layer
from arenac.graph.model import Operator
from arenac.graph.rules import for_types, require_sums_to_fit
from arenac.graph.tensor import PLAIN, QUANTIZED, Shape, limits

_ORDERED = (*QUANTIZED, *PLAIN)


class Fold(Enum):
    """Each value is the start of a C routine's name."""

    SUM = "sum"
    MEAN = "mean"
    PRODUCT = "reduce_prod"
    MAXIMUM = "reduce_max"
    MINIMUM = "reduce_min"
    POSITION_OF_MAXIMUM = "arg_max"
    POSITION_OF_MINIMUM = "arg_min"


SEARCHES = (Fold.POSITION_OF_MAXIMUM, Fold.POSITION_OF_MINIMUM)


@dataclass(frozen=True, eq=False)
class AlongAxes(Operator):
    axes: tuple[int, ...]

    @property
    def count(self) -> int:
        """The number of inputs that lie along the axes."""
        return math.prod(self.input.shape[axis] for axis in self.axes)


@dataclass(frozen=True, eq=False)
class QuantizedSum(AlongAxes):
    requantization: Requantization
    """For a mean, it includes the division by the number of elements."""
    is_mean: bool

    @property
    def bias(self) -> int:
        """What a 32-bit sum of the stored values starts from."""
        return int(wrap(np.array(-self.input.zero_point * self.count)))

    @property
    def is_int8_mean(self) -> bool:
        return self.is_mean and self.output.type == "int8"


@dataclass(frozen=True, eq=False)
class QuantizedProduct(AlongAxes):
    """Rescales after each factor, by a mantissa of 16 bits."""

    requantization: Requantization


@dataclass(frozen=True, eq=False)
class Reduction(AlongAxes):
    """Folds the stored values, in their order. Integers wrap."""

    fold: Fold


@dataclass(frozen=True, eq=False)
class RunningSum(AlongAxes):
    exclusive: bool
    reverse: bool
    requantization: Requantization | None


def _shape(layer: Layer, axes: Shape, keeps_axes: bool) -> Shape:
    return tuple(
        1 if axis in axes else n for axis, n in enumerate(layer.input(0).shape) if keeps_axes or axis not in axes
    )


def _quantized_sum(is_mean: bool, layer: Layer, axes: Shape, keeps_axes: bool) -> Operator:
    source, output = layer.input(0), layer.output
    count, multiplier = source.size // output.size, Multiplier.from_real(source.scale / output.scale)
    require_sums_to_fit(count * (2**15 if source.type == "int16" else 255))
    if is_mean:  # TFLite divides the mantissa in integers, having first shifted it as far as it safely can
        shift = min(count.bit_length() - 1, 31 + int(multiplier.exponent[0]))
        multiplier = Multiplier((multiplier.mantissa << shift) // count, multiplier.exponent - shift)
    return QuantizedSum(
        *layer.head(), axes, Requantization(multiplier, output.zero_point, *limits(output.type)), is_mean
    )


def _quantized_product(layer: Layer, axes: Shape, keeps_axes: bool) -> Operator:
    source, output = layer.input(0), layer.output
    multiplier = Multiplier.from_real(source.scale / output.scale ** (output.size / source.size), max_exponent=7)
    return QuantizedProduct(*layer.head(), axes, Requantization(multiplier, output.zero_point, *limits(output.type)))


def _index_types(layer: Layer) -> str | None:
    """The input must be int8, uint8, int16, int32, int64 or float32, and the output int32 or int64"""
    source, output = layer.input(0).type, layer.output.type
    return None if source in _ORDERED and output in ("int32", "int64") else f"{source} to {output}"


def reduction(fold: Fold, types: tuple[str, ...] = _ORDERED) -> list[Definition]:
    """Their parameters are the axes, and whether those stay with an extent of 1."""

    def build(layer: Layer, axes: Shape, keeps_axes: bool) -> Operator:
        return Reduction(*layer.head(), axes, fold)

    if fold in SEARCHES:
        return [Definition(build, (_index_types,), types, _shape)]
    if fold in (Fold.MAXIMUM, Fold.MINIMUM):
        return [for_types(types, build, shape=_shape, carried=(0,))]
    quantized = for_types(QUANTIZED, partial(_quantized_sum, fold is Fold.MEAN), shape=_shape)
    if fold is Fold.PRODUCT:
        quantized = for_types(("int8", "int16"), _quantized_product, shape=_shape)
    return [quantized, for_types(PLAIN, build, shape=_shape)]


def _running_sum(layer: Layer, axis: int, exclusive: bool, reverse: bool) -> Operator:
    source = layer.input(0)
    scaling = running_sum_scaling(layer, source.shape[axis]) if source.type == "int8" else None
    return RunningSum(*layer.head(), (axis,), exclusive, reverse, scaling)


RUNNING_SUM = [for_types(types, _running_sum) for types in (("int8",), PLAIN)]
