"""Pooling works on the stored values, and leaves padding out."""

from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

from arenac.graph.layer import Definition, Layer, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.ranges import activation_range, plain_activation_range
from arenac.graph.rules import clamps, for_types, image_input, require_input_scale
from arenac.graph.tensor import FLOAT, QUANTIZED, Shape
from arenac.graph.window import Slidings, Window, window_over


class Pooling(Enum):
    AVERAGE = "average"
    MAXIMUM = "max"
    L2 = "l2"


@dataclass(frozen=True, eq=False)
class Pool(Operator):
    kind: Pooling
    window: Window
    low: Any
    high: Any
    """The bounds of its activation, as values of the output's type."""

    @property
    def is_average(self) -> bool:
        return self.kind is Pooling.AVERAGE

    @property
    def work(self) -> int:
        _, height, width, _ = self.input.shape
        return self.output.size * min(self.window.y.size, height) * min(self.window.x.size, width)


def _shape(layer: Layer, size: Shape, slidings: Slidings) -> Shape:
    image = layer.input(0)
    return (image.shape[0], *window_over(image, size, slidings)[1:], image.shape[3])


def _pool(kind: Pooling, layer: Layer, size: Shape, slidings: Slidings) -> Operator:
    window, output = window_over(layer.input(0), size, slidings)[0], layer.output
    if output.type == "float32":
        return Pool(*layer.head(), kind, window, *plain_activation_range(layer))
    require_input_scale(layer)
    op, most = Pool(*layer.head(), kind, window, *activation_range(layer)), 2**31 >> 8 * output.item_size
    if op.is_average and op.work > most * output.size:
        raise UnsupportedError(f"an average of {output.type} must be over at most {most:,} inputs")
    return op


def pooling(kind: Pooling) -> list[Definition]:
    carried = (0,) if kind is Pooling.MAXIMUM else ()
    return [
        for_types(types, partial(_pool, kind), image_input, clamps, shape=_shape, carried=carried)
        for types in (QUANTIZED, FLOAT)[kind is Pooling.L2 :]
    ]
