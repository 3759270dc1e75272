"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. They work on the stored values, and leave padding out."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base
from arenac.ops.base import Operator, UnsupportedError
from arenac.ops.fused import activation_range, known_activation, plain_activation_range
from arenac.ops.operands import FLOAT, QUANTIZED, parser, require_input_scale
from arenac.ops.window import Window, read_window


@dataclass(frozen=True, eq=False)
class Pooling(Operator):
    window: Window
    low: float
    high: float

    @property
    def is_average(self) -> bool:
        return self.name == "AVERAGE_POOL_2D"

    @property
    def work(self) -> int:
        _, height, width, _ = self.input.shape
        return self.output.size * min(self.window.y.size, height) * min(self.window.x.size, width)

    def evaluate(self, *inputs: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(np.clip(_pooled(self, inputs[0]), self.low, self.high))


@dataclass(frozen=True, eq=False)
class Pool(Pooling):
    """Of int8."""

    low: int
    high: int


class TypedPool(Pooling):
    """Of any other type."""


def _pooled(op: Pooling, image: Array) -> Array:
    is_float = image.dtype.kind == "f"
    if op.name == "MAX_POOL_2D":
        largest = np.full(op.output.shape, op.low, image.dtype)
        for _, _, outputs, pixels in op.window.shifted_inputs(image, largest.shape):
            largest[outputs] = np.fmax(largest[outputs], pixels)
        return largest
    sums = np.zeros(op.output.shape, np.float32 if is_float else np.int64)
    counts = np.zeros((*op.output.shape[:3], 1), sums.dtype)
    for _, _, outputs, pixels in op.window.shifted_inputs(image, sums.shape):
        sums[outputs] += np.square(pixels) if op.name == "L2_POOL_2D" else pixels
        counts[outputs] += 1
    if is_float:
        return np.asarray(np.sqrt(sums / counts) if op.name == "L2_POOL_2D" else sums / counts)
    return np.asarray(np.sign(sums) * ((np.abs(sums) + counts // 2) // counts))


def _parse(node: Node) -> Operator:
    window, height, width = read_window(node, base.option(node, "filter_height"), base.option(node, "filter_width"))
    batch, input_height, input_width, channels = node.input(0).shape
    base.require_output_shape(node, (batch, height, width, channels))
    head = node.index, node.operator, (node.input(0),), node.output, window
    if node.output.type == "float32":
        return TypedPool(*head, *plain_activation_range(node))
    require_input_scale(node)
    most = 2**31 >> 8 * node.output.item_size
    if node.operator != "MAX_POOL_2D" and min(window.y.size, input_height) * min(window.x.size, input_width) > most:
        raise UnsupportedError(f"an average of {node.output.type} must be over at most {most:,} inputs")
    return (Pool if node.output.type == "int8" else TypedPool)(*head, *activation_range(node))


PARSERS = (
    *(
        parser(name, types, _parse, base.image_input, known_activation, selects=name == "MAX_POOL_2D")
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D")
        for types in (QUANTIZED, FLOAT)
    ),
    parser("L2_POOL_2D", FLOAT, _parse, base.image_input, known_activation),
)
