"""How sums of products become outputs, for each number type."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from arenac.graph.fixed_point import Multiplier
from arenac.graph.layer import Layer
from arenac.graph.ranges import activation_range, plain_activation_range
from arenac.graph.tensor import Array


class Rounding(Enum):
    TWICE = "TWICE"
    """A 32-bit sum, as in int8 layers."""
    WIDE = "WIDE"
    """A 64-bit sum times a mantissa of 15 bits."""
    ONCE = "ONCE"
    """A 32-bit sum times a double: LiteRT's 8-bit dense layers."""


_LARGEST_EXPONENTS = {Rounding.TWICE: 30, Rounding.WIDE: 13, Rounding.ONCE: 7}


@dataclass(frozen=True, eq=False)
class FloatArithmetic:
    low: float
    high: float
    scales: Array | None = None
    """The scale of each channel's weights, if those are integers."""


@dataclass(frozen=True, eq=False)
class IntegerArithmetic:
    rounding: Rounding
    factors: Array
    """Real numbers: one, or one for each channel."""
    multiplier: Multiplier
    zero_point: int
    low: int
    high: int


Accumulation = FloatArithmetic | IntegerArithmetic


def float_arithmetic(layer: Layer, scales: Array | None = None) -> FloatArithmetic:
    return FloatArithmetic(*plain_activation_range(layer), scales)


def integer_arithmetic(layer: Layer, rounding: Rounding, factors: Array) -> IntegerArithmetic:
    if layer.output.type == "int8":  # from here on, any sum but 0 saturates
        factors = np.minimum(factors, 256)
    multiplier = Multiplier.from_real(factors, _LARGEST_EXPONENTS[rounding])
    return IntegerArithmetic(rounding, factors, multiplier, layer.output.zero_point, *activation_range(layer))
