"""RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base
from arenac.ops.base import APPROXIMATION, Operator, UnsupportedError
from arenac.ops.fixed_point import round_half_away, rounding_shift
from arenac.ops.operands import FLOAT, QUANTIZED, parser, require_input_scale
from arenac.ops.window import MAX_EXTENT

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

    y: Sampling
    x: Sampling

    @property
    def is_bilinear(self) -> bool:
        return self.name == "RESIZE_BILINEAR"

    def evaluate(self, *inputs: Array) -> Array:
        if not self.is_bilinear:
            return np.asarray(inputs[0][:, self.y.positions][:, :, self.x.positions])
        is_fixed = self.x.weights.dtype.kind == "i"
        image, one = (inputs[0].astype(np.int64), 2**WEIGHT_BITS) if is_fixed else (inputs[0].astype(np.float32), 1)
        down, across = self.y.weights[:, None, None], self.x.weights[:, None]
        with np.errstate(all="ignore"):
            first, second, third, fourth = (
                image[:, rows][:, :, columns] * row_share * column_share
                for columns, column_share in ((self.x.positions, one - across), (self.x.next_positions, across))
                for rows, row_share in ((self.y.positions, one - down), (self.y.next_positions, down))
            )
            total = first + second + third + fourth
        if is_fixed:
            return rounding_shift(total, 2 * WEIGHT_BITS)
        return np.asarray(total if self.input.type == "float32" else total + np.float32(0.5))


def _sampling(node: Node, inputs: int, outputs: int) -> Sampling:
    aligns, centres = (bool(node.options.get(key)) for key in ("align_corners", "half_pixel_centers"))
    span, steps = (inputs - 1, outputs - 1) if aligns and outputs > 1 else (inputs, outputs)
    places = (np.arange(outputs, dtype=np.float32) + np.float32(centres / 2)) * (np.float32(span) / np.float32(steps))
    if node.operator == "RESIZE_NEAREST_NEIGHBOR":
        positions = np.minimum(round_half_away(places) if aligns else np.floor(places), inputs - 1).astype(np.int64)
        return Sampling(positions, np.zeros_like(positions), inputs - 1)
    if aligns and centres:
        raise UnsupportedError("align_corners and half_pixel_centers must not both be set")
    places -= np.float32(centres / 2)
    if node.output.type in ("float32", "uint8"):
        positions = np.clip(np.floor(places), 0, inputs - 1)
        return Sampling(positions.astype(np.int64), places - positions, inputs - 1)
    one = 2**WEIGHT_BITS
    scale = (one * span + steps // 2) // steps
    fixed = np.clip(np.arange(outputs) * scale + centres * (scale // 2 - one // 2), 0, (inputs - 1) * one)
    exact = round_half_away(np.clip(places, 0, inputs - 1) * one).astype(np.int64)
    if np.abs(fixed - exact).max() > APPROXIMATION * one:  # TFLite rounds its step, and so drifts along the axis
        fixed = exact
    return Sampling(fixed // one, fixed % one, inputs - 1)


def _parse(node: Node) -> Operator:
    (batch, height, width, channels), size = node.input(0).shape, base.constant(node, 1).ravel().tolist()
    if len(size) != 2 or min(size) < 1 or max(*size, height, width) > MAX_EXTENT:
        raise UnsupportedError(
            f"it needs heights and widths of 1 to {MAX_EXTENT} (found {[height, width]} to {size[:4]})"
        )
    base.require_output_shape(node, (batch, *size, channels))
    require_input_scale(node)
    samplings = _sampling(node, height, size[0]), _sampling(node, width, size[1])
    return Resize(node.index, node.operator, (node.input(0),), node.output, *samplings)


PARSERS = (
    parser(
        "RESIZE_NEAREST_NEIGHBOR", (*QUANTIZED, "int32", *FLOAT), _parse, base.image_input, parameters=1, selects=True
    ),
    parser("RESIZE_BILINEAR", (*QUANTIZED, *FLOAT), _parse, base.image_input, parameters=1),
)
