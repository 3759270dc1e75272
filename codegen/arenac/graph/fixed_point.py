"""TFLite's fixed-point arithmetic, on int64 arrays that hold int32 values."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from arenac.graph import Array
from arenac.graph.layer import FixedPointError

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def wrap(values: Array) -> Array:
    """The values after overflowing 32 bits."""
    return values.astype(np.int32).astype(np.int64)


def round_half_away(values: ArrayLike) -> Array:
    wide = np.asarray(values, np.float64)
    return np.asarray(np.trunc(wide + np.copysign(0.5, wide)))


def doubling_high_multiply(a: Array, b: Array | int) -> Array:
    return np.asarray(np.right_shift(a * b + (1 << 30), 31))


def rounding_shift(values: Array, shift: Array | int) -> Array:
    """Divides by 2**shift, rounding halves away from zero."""
    half = (np.int64(1) << shift) >> 1
    return np.asarray((values + half - ((values < 0) & (half > 0))) >> shift)


@dataclass(frozen=True, eq=False)
class Multiplier:
    """Real factors as mantissa * 2**(exponent - 31): one, or one for each channel."""

    mantissa: Array
    exponent: Array
    headroom: int = 0
    """A further shift to the left, which comes first."""

    @classmethod
    def from_real(cls, factors: ArrayLike, max_exponent: int = 30) -> "Multiplier":
        reals = np.atleast_1d(np.asarray(factors, np.float64))
        if not np.all(reals < 2.0**max_exponent):
            raise FixedPointError(f"its scales give a factor of {reals.max():.3g}, which fixed point cannot hold")
        fraction, exponent = np.frexp(reals)
        mantissa = round_half_away(fraction * 2**31).astype(np.int64)
        carried = mantissa == 2**31
        mantissa, exponent = mantissa >> carried, exponent.astype(np.int64) + carried
        vanishes = exponent < -31
        return cls(np.where(vanishes, 0, mantissa), np.where(vanishes, 0, exponent))

    @property
    def left_shift(self) -> Array:
        return np.asarray(np.maximum(self.exponent, 0) + self.headroom)

    @property
    def right_shift(self) -> Array:
        return np.asarray(np.maximum(-self.exponent, 0))

    @property
    def short_mantissa(self) -> Array:
        """Of 15 bits, which is all that TFLite Micro uses on a 64-bit sum."""
        return np.asarray(np.minimum((self.mantissa + (1 << 15)) >> 16, 0x7FFF))

    @property
    def short_shift(self) -> Array:
        return np.asarray(15 - self.exponent)

    @property
    def largest_input(self) -> Array:
        """Beyond this the left shift would overflow, or leave no room for a zero point."""
        return np.asarray((INT32_MAX - 256) >> self.left_shift)

    def apply_wide(self, values: Array) -> Array:
        """For 64-bit sums. Rounds once."""
        scaled = (values * self.short_mantissa + (1 << (self.short_shift - 1))) >> self.short_shift
        return np.asarray(np.clip(scaled, -INT32_MAX, INT32_MAX))

    def apply_once(self, values: Array) -> Array:
        """For sums that the left shift cannot overflow. Halves round up."""
        shift = 31 + self.right_shift
        return np.asarray(((values << self.left_shift) * self.mantissa + (np.int64(1) << shift - 1)) >> shift)

    def apply_beyond_32_bits(self, values: Array) -> Array:
        """For a sum that TFLite Micro lets overflow."""
        scaled = ((values >> 16) * (self.mantissa >> 15)) >> self.right_shift
        return np.asarray(np.clip(scaled, -(2**30), 2**30))

    def apply(self, values: Array) -> Array:
        """Rounds twice, as TFLite Micro does: after the multiplication and after the shift. It saturates."""
        values = wrap(values)
        if self.left_shift.any():
            bounded = np.clip(values, -self.largest_input, self.largest_input)
            values = np.where(self.left_shift, bounded << self.left_shift, values)
        return rounding_shift(doubling_high_multiply(values, self.mantissa), self.right_shift)


def rounding_as_doubles(factors: Array, lowest: Array, highest: Array) -> Multiplier | None:
    """One whose apply_once() gives the 8-bit outputs that rounding the product with the double does, if there is any.

    The arguments have a value for each channel. The last two bound its sums.
    """
    nearest, mantissas = Multiplier.from_real(factors), []
    for channel, factor in enumerate(factors):
        # Both are monotonic, so they agree everywhere if they do around each step.
        steps = np.floor((np.arange(-256, 256) + 0.5) / max(factor, 2.0**-40)) + np.arange(-1, 2)[:, None]
        sums = np.clip(steps, lowest[channel], highest[channel]).astype(np.int64)
        wanted, own = np.clip(round_half_away(sums * factor), -256, 256), int(nearest.mantissa[channel])
        near = (own + change for change in (0, 1, -1, 2, -2) if not change or 1 << 30 <= own + change <= INT32_MAX)
        tried = (Multiplier(np.array([each]), nearest.exponent[[channel]]) for each in near)
        found = next((by for by in tried if np.array_equal(np.clip(by.apply_once(sums), -256, 256), wanted)), None)
        if found is None:
            return None
        mantissas.append(found.mantissa[0])
    return Multiplier(np.array(mantissas), nearest.exponent)


@dataclass(frozen=True, eq=False)
class Requantization:
    """From an int32 sum to a quantised output."""

    multiplier: Multiplier
    zero_point: int
    low: int = -128
    high: int = 127
    rounds_once: bool = False

    def apply(self, sums: Array) -> Array:
        return np.asarray(
            np.clip(
                wrap(
                    (self.multiplier.apply_once if self.rounds_once else self.multiplier.apply)(sums) + self.zero_point
                ),
                self.low,
                self.high,
            )
        )
