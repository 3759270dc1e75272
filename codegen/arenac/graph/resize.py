"""Resizing an image, by the nearest pixel or bilinearly."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from arenac.graph.fixed_point import round_half_away
from arenac.graph.layer import APPROXIMATION, Layer, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.rules import for_types, image_input, require_input_scale
from arenac.graph.tensor import FLOAT, QUANTIZED, Array, Shape
from arenac.graph.window import MAX_EXTENT

WEIGHT_BITS = 10


@dataclass(frozen=True, eq=False)
class Sampling:
    """For each output position along one axis: the input position at or before it, and the next one's share."""

    positions: Array
    weights: Array
    """Integers have WEIGHT_BITS fraction bits."""
    last: int
    """The input's last position. Beyond either end, the next position is the same one again."""

    @property
    def next_positions(self) -> Array:
        return np.asarray(np.minimum(self.positions + (self.weights > 0), self.last))


@dataclass(frozen=True, eq=False)
class Resize(Operator):
    """Works on the stored values."""

    is_bilinear: bool
    y: Sampling
    x: Sampling


def _sampling(layer: Layer, is_bilinear: bool, inputs: int, outputs: int, aligns: bool, centres: bool) -> Sampling:
    """`aligns` puts the first and last pixels on each other, and `centres` samples at the centres of pixels."""
    span, steps = (inputs - 1, outputs - 1) if aligns and outputs > 1 else (inputs, outputs)
    places = (np.arange(outputs, dtype=np.float32) + np.float32(centres / 2)) * (np.float32(span) / np.float32(steps))
    if not is_bilinear:
        positions = np.minimum(round_half_away(places) if aligns else np.floor(places), inputs - 1).astype(np.int64)
        return Sampling(positions, np.zeros_like(positions), inputs - 1)
    if aligns and centres:
        raise UnsupportedError("align_corners and half_pixel_centers must not both be set")
    places -= np.float32(centres / 2)
    if layer.output.type in ("float32", "uint8"):
        positions = np.clip(np.floor(places), 0, inputs - 1)
        return Sampling(positions.astype(np.int64), places - positions, inputs - 1)
    one = 2**WEIGHT_BITS
    scale = (one * span + steps // 2) // steps
    fixed = np.clip(np.arange(outputs) * scale + centres * (scale // 2 - one // 2), 0, (inputs - 1) * one)
    exact = round_half_away(np.clip(places, 0, inputs - 1) * one).astype(np.int64)
    if np.abs(fixed - exact).max() > APPROXIMATION * one:  # TFLite rounds its step, and so drifts along the axis
        fixed = exact
    return Sampling(fixed // one, fixed % one, inputs - 1)


def _shape(layer: Layer, size: Shape, *_: object) -> Shape:
    batch, height, width, channels = layer.input(0).shape
    if len(size) != 2 or min(size) < 1 or max(*size, height, width) > MAX_EXTENT:
        raise UnsupportedError(
            f"it needs heights and widths of 1 to {MAX_EXTENT} (found {[height, width]} to {list(size[:4])})"
        )
    return (batch, *size, channels)


def _resize(is_bilinear: bool, layer: Layer, size: Shape, aligns: bool, centres: bool) -> Operator:
    require_input_scale(layer)
    y, x = (_sampling(layer, is_bilinear, layer.input(0).shape[1 + i], size[i], aligns, centres) for i in range(2))
    return Resize(*layer.head(), is_bilinear, y, x)


NEAREST = for_types((*QUANTIZED, "int32", *FLOAT), partial(_resize, False), image_input, shape=_shape, carried=(0,))
BILINEAR = for_types((*QUANTIZED, *FLOAT), partial(_resize, True), image_input, shape=_shape)
