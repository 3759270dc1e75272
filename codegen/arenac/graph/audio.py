"""The steps of an integer audio front end. They work on stored values, and saturate where TFLite Micro overflows."""

from dataclasses import dataclass

from arenac.graph.fourier import RowWise
from arenac.graph.model import Operator
from arenac.graph.tensor import Array

GAIN_TABLE_SIZE = 125


@dataclass(frozen=True, eq=False)
class Taper(RowWise):
    """Multiplies each row by a window function, and shifts the products right."""

    weights: Array
    shift: int


class Headroom(Operator):
    """The bits by which all its int16 values can be shifted left. Silence has none."""


class Amplify(Operator):
    """Shifts the first input left by the second, which is its headroom."""


@dataclass(frozen=True, eq=False)
class Energy(Operator):
    """The squared magnitude of some bins of a spectrum. The others give 0."""

    bins: range


@dataclass(frozen=True, eq=False)
class FilterBank(Operator):
    weights: Array
    """By channel and bin. None is negative."""


class ScaledRoot(Operator):
    """The rounded square root of the first input, shifted right by the second. A negative shift counts as 0."""


@dataclass(frozen=True, eq=False)
class NoiseEstimate(Operator):
    """A moving average of each channel, which is also its state."""

    extra_bits: int
    """The estimate has so many more fractional bits than the input."""
    shares: tuple[tuple[int, int], tuple[int, int]]
    """Of the input and of the last estimate, for even channels and for odd ones."""
    share_bits: int
    clamps: bool
    """The estimate never exceeds the input."""


@dataclass(frozen=True, eq=False)
class SubtractNoise(Operator):
    """The first input less the estimate in the second, but at least a share of the first."""

    extra_bits: int
    least_share: int
    share_bits: int


@dataclass(frozen=True, eq=False)
class GainControl(Operator):
    """Multiplies the first input by a gain that falls with the noise in the second, and compresses the result."""

    table: Array
    """The gains for 0, 1 and 2. From index 2 on, each octave has 4 entries, of which 3 describe a parabola."""
    shift: int


@dataclass(frozen=True, eq=False)
class ScaledLog(Operator):
    """scale * ln(input * 2^extra_bits), and 0 for 0."""

    scale: int
    extra_bits: int


@dataclass(frozen=True, eq=False)
class Delay(Operator):
    """Each row of the output starts with the samples that its row of the input has kept from earlier runs.

    The new samples follow, as far as the output reaches. The states are the kept samples, and a position among them.
    """

    repeats_first: bool = False
    """The samples before the first run are copies of that run's, and not zeros."""

    @property
    def kept(self) -> int:
        return len(self.states[0].initial[0])


@dataclass(frozen=True, eq=False)
class Countdown(Operator):
    """True once its state has counted the runs down to 0, and again after each period. It has no input."""

    period: int


@dataclass(frozen=True, eq=False)
class OverlapAdd(Operator):
    """Adds up frames that start `step` samples apart. Its state holds the sums that are not yet complete."""

    step: int
