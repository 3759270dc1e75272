"""Says which rows along time an operator reads for each row of its output, and makes it again for fewer rows."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import singledispatch

from arenac.graph import Operator, Tensor
from arenac.graph.convolution import Convolution, Dense, Depthwise
from arenac.graph.fourier import RowWise
from arenac.graph.matmul import Matrices, MatrixProduct
from arenac.graph.movement import Concatenate, Copy, MirrorPad, Pad, Rearrange, Reshape, strided
from arenac.graph.pooling import Pool
from arenac.graph.reduce import AlongAxes
from arenac.graph.softmax import AlongLastAxis
from arenac.graph.tensor import dense_strides, with_extent
from arenac.passes.kinds import is_elementwise
from arenac.support.units import divide_up

Axes = Mapping[Tensor, int]
"""The time axis of each tensor that has one."""


def _unchanged(op: Operator, lead: int) -> Operator:
    return op


@dataclass(frozen=True)
class Locality:
    """Output row r reads `extent` positions from `first + r * stride` on, where an input row has `unit` positions."""

    axis: int | None
    """The output's time axis. Without one, all of the output counts as a single row."""
    first: int = 0
    stride: int = 1
    extent: int = 1
    unit: int = 1
    refit: Callable[[Operator, int], Operator] = _unchanged
    """Takes the operator with its shorter tensors in place, and the position at which its first row now reads."""

    def start(self, row: int) -> int:
        return self.first + row * self.stride

    def span(self, rows: range) -> range:
        """The input rows under some output rows, padding included."""
        return range(self.start(rows.start) // self.unit, divide_up(self.start(rows[-1]) + self.extent, self.unit))

    def within(self, rows: range) -> range:
        """The output rows that read only these input rows. It may reach beyond the output."""
        low, high = rows.start * self.unit - self.first, rows.stop * self.unit - self.first - self.extent
        return range(divide_up(low, self.stride), high // self.stride + 1)


def locality(op: Operator, axes: Axes) -> Locality | None:
    """None if each part of its output may depend on the whole window, or on anything else that changes."""
    if op.states or any(tensor not in axes and tensor.data is None for tensor in op.inputs):
        return None
    return _broadcasting(op, axes) if is_elementwise(op) else _locality(op, axes)


@singledispatch
def _locality(op: Operator, axes: Axes) -> Locality | None:
    return None


@_locality.register(Copy)
def _broadcasting(op: Operator, axes: Axes) -> Locality | None:
    """Each operand has the output's rows, or is a constant that is the same for all rows."""
    from_end, *others = {axes[tensor] - len(tensor.shape) for tensor in op.inputs if tensor in axes}
    if others or -from_end > len(op.output.shape):
        return None
    rows = op.output.shape[from_end]
    extents = {tensor: tensor.shape[from_end] if -from_end <= len(tensor.shape) else 1 for tensor in op.inputs}
    is_suited = all(extent == (rows if tensor in axes else 1) for tensor, extent in extents.items())
    return Locality(len(op.output.shape) + from_end) if is_suited else None


@_locality.register
def _concatenation(op: Concatenate, axes: Axes) -> Locality | None:
    found = _broadcasting(op, axes) if all(tensor in axes for tensor in op.inputs) else None
    return found if found and found.axis != op.axis else None


@_locality.register(Dense)
@_locality.register(AlongLastAxis)
@_locality.register(RowWise)
def _along_last_axis(op: Operator, axes: Axes) -> Locality | None:
    """The output may have lost or gained axes of 1."""
    shape, axis = op.input.shape, axes.get(op.input)
    if axis is None or len(op.inputs) > 1 or axis == len(shape) - 1:
        return None
    if isinstance(op, Dense) and math.prod(shape[axis + 1 :]) % op.depth:
        return None
    wanted, result = (math.prod(shape[:axis]), shape[axis]), op.output.shape
    return next((Locality(k) for k in range(len(result) - 1) if (math.prod(result[:k]), result[k]) == wanted), None)


@_locality.register
def _reduction(op: AlongAxes, axes: Axes) -> Locality | None:
    shape, axis = op.input.shape, axes[op.input]
    if axis in op.axes:
        return None
    kept = [k for k in range(len(shape)) if k not in op.axes or len(op.output.shape) == len(shape)]
    is_as_expected = len(kept) == len(op.output.shape) and op.output.shape[kept.index(axis)] == shape[axis]
    return Locality(kept.index(axis)) if is_as_expected else None


@_locality.register
def _matrix_product(op: MatrixProduct, axes: Axes) -> Locality | None:
    """One side is a constant, and time runs along the other's batches, or its axis that the product keeps."""
    left, right = op.inputs
    if left in axes and right in axes:
        return None
    at, summed = (0, -1) if left in axes else (1, -2)
    timed, side, other = op.inputs[at], (op.left, op.right)[at], (op.right, op.left)[at]
    spacing = (timed.shape[axes[timed]], math.prod(timed.shape[axes[timed] + 1 :]))
    time = next((k for k in range(-len(side.shape), 0) if (side.shape[k], side.strides[k]) == spacing), summed)
    if time == summed or (-len(other.shape) <= time < -2 and other.shape[time] > 1):
        return None

    def refit(shorter: Operator, lead: int) -> Operator:
        assert isinstance(shorter, MatrixProduct)
        (length, unit), rows = spacing, shorter.inputs[at].shape[axes[timed]]
        strides = tuple(stride // length * rows if stride >= length * unit else stride for stride in side.strides)
        fewer = Matrices(with_extent(side.shape, len(side.shape) + time, rows), strides)
        return replace(shorter, right=fewer) if at else replace(shorter, left=fewer)

    return Locality(len(op.output.shape) + time, refit=refit)


@_locality.register(Convolution)
@_locality.register(Depthwise)
@_locality.register(Pool)
def _windowed(op: Convolution | Depthwise | Pool, axes: Axes) -> Locality | None:
    axis = axes.get(op.input)
    if len(op.inputs) > 1 or axis not in (1, 2):
        return Locality(0) if axis == 0 and len(op.inputs) == 1 else None
    name = "yx"[axis - 1]
    moving = getattr(op.window, name)
    if moving.padding >= moving.extent or moving.span(op.output.shape[axis] - 1, 1).start >= op.input.shape[axis]:
        return None  # a row that reads only padding would have no input

    def refit(shorter: Operator, lead: int) -> Operator:
        assert isinstance(shorter, Convolution | Depthwise | Pool)
        return replace(shorter, window=replace(op.window, **{name: replace(moving, padding=-lead)}))

    return Locality(axis, -moving.padding, moving.stride, moving.extent, refit=refit)


@_locality.register(Pad)
@_locality.register(MirrorPad)
def _padding(op: Pad | MirrorPad, axes: Axes) -> Locality | None:
    axis = axes[op.input]

    def refit(shorter: Operator, lead: int) -> Operator:
        assert isinstance(shorter, Pad | MirrorPad)
        after = shorter.output.shape[axis] - shorter.input.shape[axis] + lead
        amounts = (*op.amounts[:axis], (-lead, after), *op.amounts[axis + 1 :])
        if any(map(any, amounts)):
            return replace(shorter, amounts=amounts)
        return Reshape(op.index, op.name, shorter.inputs, shorter.output)

    return Locality(axis, -op.amounts[axis][0], refit=refit)


@_locality.register(Reshape)
@_locality.register(Rearrange)
def _view(op: Reshape | Rearrange, axes: Axes) -> Locality | None:
    """Positions are elements within a block, which is all the rows at one index of the axes before time."""
    shape, axis = op.output.shape, axes[op.input]
    strides, offset = (op.strides_over(shape), op.offset) if isinstance(op, Rearrange) else (dense_strides(shape), 0)
    if strides is None or min(strides, default=0) < 0:
        return None
    unit = math.prod(op.input.shape[axis + 1 :])
    block = unit * op.input.shape[axis]
    reaches = {k: (shape[k] - 1) * stride for k, stride in enumerate(strides) if stride % block and shape[k] > 1}
    first_block, first = divmod(offset, block)
    if first + sum(reaches.values()) >= block:
        return None

    def refit(shorter: Operator, lead: int) -> Operator:
        source, output = shorter.input, shorter.output
        less = unit * source.shape[axis]
        steps = (stride if k in reaches else stride // block * less for k, stride in enumerate(strides))
        return strided(op, source, output, first_block * less + lead, zip(output.shape, steps, strict=True))

    time = max((k for k, reach in reaches.items() if reach >= unit), key=strides.__getitem__, default=None)
    extent = 1 + sum(reach for k, reach in reaches.items() if k != time)
    return Locality(time, first, 1 if time is None else strides[time], extent, unit, refit)


def computable(op: Operator, axis: int | None, rows: range) -> range:
    """Widens rows of a border to take in the inner rows that the border is made of. Other rows stay as they are."""
    if not isinstance(op, Pad | MirrorPad) or axis is None:
        return rows
    before, is_mirror = op.amounts[axis][0], isinstance(op, MirrorPad)
    end = before + op.input.shape[axis]
    stop = (
        max(rows.stop, min(end, before + 1 + is_mirror * (before - rows.start))) if rows.start < before else rows.stop
    )
    start = min(rows.start, max(before, end - 1 - is_mirror * (rows.stop - end))) if rows.stop > end else rows.start
    return range(start, stop)
