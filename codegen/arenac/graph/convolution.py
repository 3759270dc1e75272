"""The operators with weights: convolution, depthwise, dense and transposed, in any number type."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from arenac.graph.accumulation import Accumulation, IntegerArithmetic, Rounding
from arenac.graph.fixed_point import Multiplier, Requantization, rounding_as_doubles
from arenac.graph.model import Operator
from arenac.graph.tensor import Array, Shape, limits
from arenac.graph.window import Axis, Window


@dataclass(frozen=True, eq=False)
class WeightedSum(Operator):
    """Its kernels see its tensors as batch x height x width x channels.

    Weights that are computed are the second of `inputs`, and a computed bias is the last.
    """

    weights: Array
    """float32 or int8, as output channel x window height x window width x depth. Empty if computed."""
    bias: Array
    """Empty if computed."""
    arithmetic: Accumulation
    window: Window
    weight_zero_point: int = 0
    groups: int = 1

    @property
    def channels(self) -> int:
        return self.output.shape[-1]

    @property
    def input_image(self) -> Shape:
        return self.input.shape

    @property
    def output_image(self) -> Shape:
        return self.output.shape

    @property
    def depth(self) -> int:
        """The input channels that one output reads."""
        return self.input_image[3] // self.groups

    @property
    def macs(self) -> int:
        return self.output.size * self.window.taps * self.depth

    @property
    def reaches_padding(self) -> bool:
        return self.window.reaches_padding(self.input_image, self.output_image)

    @cached_property
    def requantization(self) -> Requantization:
        """For a quantised layer, with a multiplier for each output channel."""
        scaling = self.arithmetic
        assert isinstance(scaling, IntegerArithmetic)
        factors = np.broadcast_to(scaling.factors, self.channels)
        once = None
        if scaling.rounding == Rounding.ONCE and self.bias.size:
            reach = self.largest_sums - np.abs(self.bias)
            once = rounding_as_doubles(factors, self.bias - reach, self.bias + reach)
        return Requantization(
            once or Multiplier.from_real(factors), scaling.zero_point, scaling.low, scaling.high, bool(once)
        )

    @cached_property
    def largest_sums(self) -> Array:
        """For each channel of a quantised layer, a bound on the magnitude of its sum with the bias."""
        low, high = limits(self.input.type)
        largest_input = max(high - self.input.zero_point, self.input.zero_point - low)
        weights = np.full(self.channels, (128 + abs(self.weight_zero_point)) * self.window.taps * self.depth)
        if self.weights.size:
            weights = np.abs(self.weights.astype(np.int16) - self.weight_zero_point).sum((1, 2, 3), np.int64)
        return np.asarray(largest_input * weights + (np.abs(self.bias) if self.bias.size else 0))

    @cached_property
    def is_plain_int8(self) -> bool:
        """It has int8 values, constant weights around 0, no groups, and sums that requantise without overflow."""
        if self.input.type != "int8" or len(self.inputs) > 1 or self.weight_zero_point:
            return False
        is_usual = isinstance(self, Depthwise) or (isinstance(self, Convolution) and self.groups == 1)
        how, scaling = self.arithmetic, self.requantization
        if not is_usual or (
            isinstance(how, IntegerArithmetic) and how.rounding == Rounding.ONCE and not scaling.rounds_once
        ):
            return False
        room = scaling.rounds_once & (scaling.multiplier.right_shift == 0)  # for a shift that rounds
        return bool((self.largest_sums << room <= scaling.multiplier.largest_input).all())


class Convolution(WeightedSum):
    pass


class Dense(Convolution):
    """A 1x1 convolution over an image that is one pixel wide."""

    @property
    def input_image(self) -> Shape:
        rows = self.output.size // self.channels
        return (1, rows, 1, self.input.size // rows)

    @property
    def output_image(self) -> Shape:
        return (*self.input_image[:3], self.channels)


class Depthwise(WeightedSum):
    """It has a group for each input channel. Computed weights are 1 x height x width x channels."""

    @property
    def depth_multiplier(self) -> int:
        return self.channels // self.input.shape[3]

    def as_convolution(self) -> Convolution | None:
        """Over one input channel, it is an ordinary convolution with the same weights."""
        if self.input.shape[3] > 1:
            return None
        return Convolution(**{each.name: getattr(self, each.name) for each in fields(self)})


class TransposedConvolution(WeightedSum):
    """Its window moves over the output."""

    @property
    def macs(self) -> int:
        return self.input.size * self.window.taps * self.channels


@dataclass(frozen=True)
class Phase:
    """The outputs of a transposed convolution that lie a stride apart, as an ordinary convolution."""

    window: Axis
    taps: list[int]
    """Which of the layer's taps that window has."""


def phases(axis: Axis, output_extent: int) -> list[Phase]:
    found = []
    for first in range(min(axis.stride, output_extent)):
        last_input, first_tap = divmod(first + axis.padding, axis.stride)
        taps = list(range(first_tap, axis.size, axis.stride))[::-1]
        found.append(Phase(Axis(len(taps), padding=len(taps) - 1 - last_input), taps))
    return found
