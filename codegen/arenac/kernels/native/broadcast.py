"""The operands of a layer whose inputs broadcast, as images of one size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from arenac.graph import Array, Operator
from arenac.graph.window import Axis
from arenac.kernels.views import Layouts, Operand, operand


@dataclass(frozen=True, eq=False)
class Broadcast:
    inputs: tuple[Operand, ...]
    output: Operand
    columns: tuple[Array | None, ...]
    """For each input, its column under each of the output's. None where it has them all, or only one."""
    has_plain_pixels: bool
    """Rows and pixels are those of image_shape(), to which a layout refers."""


def broadcast(op: Operator, layouts: Layouts, shapes: Sequence[tuple[int, ...]] = ()) -> Broadcast:
    """Leading axes along which the same inputs repeat are merged. They become batches, rows, and if need be columns."""
    rank = max(len(op.output.shape), 1)
    given = (*(shapes or (tensor.shape for tensor in op.inputs)), op.output.shape)
    padded = [(1,) * (rank - len(shape)) + shape for shape in given]
    whole, across = padded[-1], [rank - 2] if rank > 3 else []
    leading = [axis for axis in range(rank - 1 - len(across)) if whole[axis] > 1]
    groups = [list(group) for _, group in groupby(leading, key=lambda axis: [shape[axis] > 1 for shape in padded])]
    is_plain = len(groups) <= 1 + (rank == 4)
    batch = groups.pop(0) if len(groups) > 1 and across else []
    down = groups.pop(0) if groups else []
    across = [axis for group in groups for axis in group] + across
    images = [
        tuple(math.prod(shape[axis] for axis in axes) for axes in (batch, down, across, [-1])) for shape in padded
    ]
    *sources, output = (operand(*each, layouts) for each in zip((*op.inputs, op.output), images, strict=True))

    def columns(shape: tuple[int, ...], width: int) -> Array | None:
        if width in (1, output.view.width):
            return None
        numbers = np.arange(width).reshape([shape[axis] for axis in across])
        return np.broadcast_to(numbers, [whole[axis] for axis in across]).ravel()

    return Broadcast(
        tuple(_reading(source, output) for source in sources),
        output,
        tuple(columns(shape, source.view.width) for shape, source in zip(padded, sources, strict=False)),
        is_plain,
    )


def _reading(source: Operand, output: Operand) -> Operand:
    return replace(
        source,
        rows=Axis(stride=int(source.view.height == output.view.height)),
        outputs_per_channel=1 if source.view.channels == output.view.channels else None,
    )


def repeating(source: Operand) -> dict[str, int]:
    """The view with a stride of zero along each axis that has one element."""
    view = source.view
    strides = {"row_stride": view.row_stride * (view.height > 1), "pixel_stride": view.pixel_stride * (view.width > 1)}
    return view.fields() | strides
