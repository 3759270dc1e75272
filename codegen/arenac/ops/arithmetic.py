"""How sums of products become outputs, for each type."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from arenac.graph import Array, Node
from arenac.ops.fixed_point import Multiplier, round_half_away, wrap
from arenac.ops.fused import activation_range, plain_activation_range


class Rounding(Enum):
    TWICE = "TWICE"
    """A 32-bit sum, as in int8 layers."""
    WIDE = "WIDE"
    """A 64-bit sum times a mantissa of 15 bits."""
    ONCE = "ONCE"
    """A 32-bit sum times a double: LiteRT's uint8 dense layer."""


_LARGEST_EXPONENTS = {Rounding.TWICE: 30, Rounding.WIDE: 13, Rounding.ONCE: 7}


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

    def finish(self, sums: Array, bias: Array | int = 0) -> Array:
        totals = sums.astype(np.int64) + bias
        if self.rounding == Rounding.WIDE:
            scaled = self.multiplier.apply_wide(totals)
        elif self.rounding == Rounding.ONCE:
            scaled = round_half_away(np.clip(wrap(totals) * self.factors, -512, 512)).astype(np.int64)
        else:
            scaled = self.multiplier.apply(totals)
            if (overflows := totals != wrap(totals)).any():
                scaled = np.where(overflows, self.multiplier.apply_beyond_32_bits(totals), scaled)
        return np.asarray(np.clip(wrap(scaled + self.zero_point), self.low, self.high))


Arithmetic = FloatArithmetic | IntegerArithmetic


def float_arithmetic(node: Node, scales: Array | None = None) -> FloatArithmetic:
    return FloatArithmetic(*plain_activation_range(node), scales)


def integer_arithmetic(node: Node, rounding: Rounding, factors: Array) -> IntegerArithmetic:
    if node.output.type == "int8":  # from here on, any sum but 0 saturates
        factors = np.minimum(factors, 256)
    multiplier = Multiplier.from_real(factors, _LARGEST_EXPONENTS[rounding])
    return IntegerArithmetic(rounding, factors, multiplier, node.output.zero_point, *activation_range(node))
