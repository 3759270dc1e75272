"""Layers with weights beyond plain int8: other types, groups, computed weights, and transposed convolution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenac.graph import Array, Tensor
from arenac.ops.arithmetic import Arithmetic
from arenac.ops.convolution import OnePixelWide, OverImages
from arenac.ops.operands import limits
from arenac.ops.window import Axis, Window


def centred(tensor: Tensor, values: Array) -> Array:
    """Less the zero point. float64 holds every sum of integers exactly, and numpy multiplies it far faster."""
    return np.asarray(values.astype(np.float64) - (0 if tensor.type == "float32" else tensor.zero_point))


@dataclass(frozen=True, eq=False)
class GeneralSum(OverImages):
    """Computed weights are the second of `inputs`, as the file lays them out. A computed bias is the last."""

    weights: Array | None
    """float32 or int8, as output channel x window height x window width x depth. None if computed."""
    bias: Array | None
    """None if computed."""
    arithmetic: Arithmetic
    window: Window
    weight_zero_point: int = 0
    groups: int = 1

    @property
    def depth(self) -> int:
        """The input channels that one output reads."""
        return self.input_image[3] // self.groups

    @property
    def macs(self) -> int:
        return self.output.size * self.window.taps * self.depth

    @cached_property
    def largest_sums(self) -> Array:
        """For each channel of a quantised layer, a bound on the magnitude of its sum with the bias."""
        low, high = limits(self.input.type)
        largest_input = max(high - self.input.zero_point, self.input.zero_point - low)
        if self.weights is None:
            weights = np.full(self.channels, (128 + abs(self.weight_zero_point)) * self.window.taps * self.depth)
        else:
            weights = np.abs(self.weights.astype(np.int16) - self.weight_zero_point).sum((1, 2, 3), np.int64)
        return np.asarray(largest_input * weights + (0 if self.bias is None else np.abs(self.bias)))

    def _by_channel(self, computed: Array) -> Array:
        return computed.reshape(self.channels, self.window.y.size, self.window.x.size, self.depth)

    def _sums(self, image: Array, weights: Array) -> Array:
        sums = np.zeros(self.output_image)
        for y, x, outputs, pixels in self.window.shifted_inputs(image, sums.shape):
            by_group = pixels.reshape(-1, self.groups, self.depth).swapaxes(0, 1)
            products = by_group @ weights[:, y, x].reshape(self.groups, -1, self.depth).swapaxes(1, 2)
            sums[outputs] += products.swapaxes(0, 1).reshape(*pixels.shape[:3], -1)
        return sums

    def evaluate(self, *inputs: Array) -> Array:
        weights = self._by_channel(inputs[1]) if self.weights is None else self.weights
        image = centred(self.input, inputs[0].reshape(self.input_image))
        sums = self._sums(image, weights.astype(np.float64) - self.weight_zero_point)
        return self.arithmetic.finish(sums, inputs[-1].ravel() if self.bias is None else self.bias)


class GeneralConvolution(GeneralSum):
    pass


class GeneralDense(OnePixelWide, GeneralSum):
    pass


class GeneralDepthwise(GeneralSum):
    """It has a group for each input channel."""

    def _by_channel(self, computed: Array) -> Array:
        return computed.transpose(3, 1, 2, 0)

    def _sums(self, image: Array, weights: Array) -> Array:
        sums, repeated = np.zeros(self.output_image), np.repeat(image, self.channels // self.groups, axis=3)
        for y, x, outputs, pixels in self.window.shifted_inputs(repeated, sums.shape):
            sums[outputs] += pixels * weights[:, y, x, 0]
        return sums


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


class TransposedConvolution(GeneralSum):
    """Its window moves over the output."""

    @property
    def macs(self) -> int:
        return self.input.size * self.window.taps * self.channels

    def _sums(self, image: Array, weights: Array) -> Array:
        sums = np.zeros(self.output_image)
        for y, x, inputs, outputs in self.window.shifted_inputs(sums, image.shape):
            outputs += np.tensordot(image[inputs], weights[:, y, x].T, 1)
        return sums
