"""How sums of products become outputs, for each type."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from arenac.graph import Array, Node
from arenac.ops.fixed_point import Multiplier, round_half_away, wrap

_BOUNDS = {"RELU": (0, np.inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


class Rounding(Enum):
    TWICE = "TWICE"
    """A 32-bit sum, as in int8 layers."""
    WIDE = "WIDE"
    """A 64-bit sum times a mantissa of 15 bits."""
    ONCE = "ONCE"
    """A 32-bit sum times a double: LiteRT's uint8 dense layer."""


@dataclass(frozen=True, eq=False)
class FloatArithmetic:
    low: float
    high: float
    scales: Array | None = None
    """Of each channel's weights, if those are integers."""

    def finish(self, sums: Array, bias: Array | int = 0) -> Array:
        scaled = sums if self.scales is None else sums * self.scales
        return np.asarray(np.clip(scaled + bias, self.low, self.high))


@dataclass(frozen=True, eq=False)
class IntegerArithmetic:
    rounding: Rounding
    factors: Array
    """Real numbers: one, or one for each channel."""
    multiplier: Multiplier
    zero_point: int
    low: int
    high: int

    @property
    def short_mantissa(self) -> Array:
        return np.asarray(np.minimum((self.multiplier.mantissa + (1 << 15)) >> 16, 0x7FFF))

    @property
    def wide_shift(self) -> Array:
        return np.asarray(15 - self.multiplier.exponent)

    def finish(self, sums: Array, bias: Array | int = 0) -> Array:
        totals = sums.astype(np.int64) + bias
        if self.rounding == Rounding.WIDE:
            scaled = (totals * self.short_mantissa + (1 << (self.wide_shift - 1))) >> self.wide_shift
        elif self.rounding == Rounding.ONCE:
            scaled = round_half_away(np.clip(wrap(totals) * self.factors, -512, 512)).astype(np.int64)
        else:
            scaled = self.multiplier.apply(totals)
        return np.asarray(np.clip(wrap(scaled + self.zero_point), self.low, self.high))


Arithmetic = FloatArithmetic | IntegerArithmetic


def _bounds(node: Node) -> Array:
    return np.array(_BOUNDS.get(node.options.get("fused_activation_function", ""), (-np.inf, np.inf)), np.float32)


def float_arithmetic(node: Node, scales: Array | None = None) -> FloatArithmetic:
    low, high = np.clip(_bounds(node), -_LARGEST_FLOAT, _LARGEST_FLOAT)
    return FloatArithmetic(float(low), float(high), scales)


def integer_arithmetic(node: Node, rounding: Rounding, factors: Array) -> IntegerArithmetic:
    output, limits = node.output, np.iinfo(node.output.type)
    with np.errstate(over="ignore"):
        steps = round_half_away(_bounds(node) / np.float32(output.scale))
    low, high = np.clip(steps + output.zero_point, limits.min, limits.max)
    multiplier = Multiplier.from_real(factors, {Rounding.TWICE: 30, Rounding.WIDE: 13, Rounding.ONCE: 7}[rounding])
    return IntegerArithmetic(rounding, factors, multiplier, output.zero_point, int(low), int(high))
