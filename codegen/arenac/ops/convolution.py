"""Convolution, depthwise and dense layers in plain int8, for which kernels are generated in assembly."""

from abc import abstractmethod
from dataclasses import dataclass, fields

import numpy as np

from arenac.graph import Array
from arenac.ops.base import Operator
from arenac.ops.fixed_point import Requantization
from arenac.ops.window import Window


class OverImages(Operator):
    """A layer with weights, whose kernels see its tensors as batch x height x width x channels."""

    @property
    def channels(self) -> int:
        return self.output.shape[-1]

    @property
    def input_image(self) -> tuple[int, ...]:
        return self.input.shape

    @property
    def output_image(self) -> tuple[int, ...]:
        return self.output.shape


class OnePixelWide(OverImages):
    """A dense layer is a 1x1 convolution over such an image."""

    @property
    def input_image(self) -> tuple[int, ...]:
        rows = self.output.size // self.channels
        return (1, rows, 1, self.input.size // rows)

    @property
    def output_image(self) -> tuple[int, ...]:
        return (*self.input_image[:3], self.channels)


@dataclass(frozen=True, eq=False)
class WeightedSum(OverImages):
    weights: Array
    """int8, as output channel x window height x window width x the input channels that one output reads."""
    bias: Array
    requantization: Requantization
    """With a multiplier for each output channel."""
    window: Window

    @property
    def macs(self) -> int:
        return self.output.size * int(self.weights[0].size)

    @property
    def reaches_padding(self) -> bool:
        return self.window.reaches_padding(self.input_image, self.output_image)

    @abstractmethod
    def _tap_products(self, pixels: Array, weights: Array) -> Array:
        """What one tap of the window adds to each output channel."""

    def evaluate(self, *inputs: Array) -> Array:
        # float64 holds every sum exactly, and numpy multiplies it far faster than integers.
        image = inputs[0].reshape(self.input_image).astype(np.float64) - self.input.zero_point
        sums = np.zeros(self.output_image)
        for y, x, outputs, pixels in self.window.shifted_inputs(image, sums.shape):
            sums[outputs] += self._tap_products(pixels, self.weights[:, y, x].astype(np.float64))
        return self.requantization.apply(sums.astype(np.int64) + self.bias)


class Convolution(WeightedSum):
    def _tap_products(self, pixels: Array, weights: Array) -> Array:
        return np.tensordot(pixels, weights.T, 1)


class Dense(OnePixelWide, Convolution):
    pass


class Depthwise(WeightedSum):
    @property
    def depth_multiplier(self) -> int:
        return self.channels // self.input.shape[3]

    def as_convolution(self) -> Convolution | None:
        """Over one input channel, it is an ordinary convolution with the same weights."""
        if self.input.shape[3] > 1:
            return None
        return Convolution(**{field.name: getattr(self, field.name) for field in fields(self)})

    def _tap_products(self, pixels: Array, weights: Array) -> Array:
        return np.asarray(np.repeat(pixels, self.depth_multiplier, axis=3) * weights[:, 0])
