"""Reads the operators that take positions from a tensor."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arenac.graph import Array, indexing
from arenac.graph.layer import Definition, UnsupportedError
from arenac.graph.plain import Binary
from arenac.graph.softmax import TopPositions
from arenac.graph.tensor import Shape, dense_strides, with_extent
from arenac.readers.onnx.values import Integers, Value, concatenated, integer_list, one_number, one_of, where
from arenac.support.units import format_shape

_REDUCTIONS = {"none": None, "add": Binary.ADD, "mul": Binary.MUL, "max": Binary.MAXIMUM, "min": Binary.MINIMUM}
_TOP = Definition(lambda layer, shape: TopPositions(*layer.head()), shape=lambda layer, shape: shape)


def _from_the_start(positions: Value, extents: int | Array) -> Value:
    """A negative position counts from the end."""
    if positions.type not in ("int32", "int64"):
        raise UnsupportedError(f"positions must be int32 or int64 (found {positions.type})")
    if not positions.is_constant:
        return where(positions.combined(Binary.LESS, 0), positions + np.asarray(extents), positions)
    known = positions.known("positions")
    if ((known < -extents) | (known >= extents)).any():
        raise UnsupportedError(f"its positions must lie within {extents} (found {known.min()} to {known.max()})")
    return positions.constant(known + extents * (known < 0), "int32")


def picked(x: Value, positions: Value, axis: int) -> Value:
    """No position is negative."""
    if not positions.size:
        return x.constant(np.zeros((*x.shape[:axis], *positions.shape, *x.shape[axis + 1 :])))
    place, added = x.places[axis], positions.rank - 1
    others = [each + added * (each > axis) for each in x.order if each != axis]
    order = (*others[:place], *(axis + each for each in positions.order), *others[place:])
    return Value(x.network, x.network.emit(indexing.GATHER, [x.tensor, positions.tensor], place, 0), order)


def gathered(x: Value, positions: Value, *, axis: int = 0) -> Value:
    axis = x.axis(axis)
    return picked(x, _from_the_start(positions, x.shape[axis]), axis)


def _flat_elements(x: Value, positions: Value, axis: int) -> Value:
    """For each position along the axis, that of its element in the flattened tensor."""
    others = with_extent(positions.shape, axis, 1)
    if positions.rank != x.rank or np.greater(others, x.shape).any():
        raise UnsupportedError(f"positions of {format_shape(positions.shape)} do not suit {format_shape(x.shape)}")
    x.network.pay(math.prod(others))
    strides = dense_strides(x.shape)
    corners = sum(index * stride for index, stride in zip(np.indices(others, sparse=True), strides, strict=True))
    return positions * strides[axis] + corners


def _elements(x: Value, positions: Value, *, axis: int = 0) -> Value:
    axis = x.axis(axis)
    return picked(x.reshaped(x.size), _flat_elements(x, _from_the_start(positions, x.shape[axis]), axis), 0)


def _points(x: Value, positions: Value, *, batch_dims: int = 0) -> Value:
    batches, depth = x.shape[:batch_dims], positions.shape[-1]
    if positions.shape[:batch_dims] != batches or not 0 <= batch_dims < positions.rank or batch_dims + depth > x.rank:
        raise UnsupportedError(f"positions of {format_shape(positions.shape)} do not suit {format_shape(x.shape)}")
    positions = _from_the_start(positions, np.array(x.shape[batch_dims : batch_dims + depth]))
    if batch_dims:
        x.network.pay(count := math.prod(batches))
        numbers = positions.constant(np.arange(count).reshape(*batches, *(1,) * (positions.rank - batch_dims)))
        positions = concatenated([numbers.expanded((*positions.shape[:-1], 1)), positions], -1)
        x = x.reshaped(count, *x.shape[batch_dims:])
    return Value.of(x.network, x.network.emit(indexing.GATHER_POINTS, [x.laid_out(), positions.laid_out()]))


def _box(places: Array, shape: Shape) -> list[range] | None:
    """The range along each axis, if the places are those of a slice, as in PyTorch's x[a:b] = y."""
    if not places.size:
        return None
    first, last = (np.unravel_index(places.flat[at], shape) for at in (0, -1))
    box = [range(start, end + 1) for start, end in zip(first, last, strict=True)]
    is_box = math.prod(map(len, box)) == places.size
    return (
        box if is_box and np.array_equal(np.ravel(np.ravel_multi_index(np.ix_(*box), shape)), places.ravel()) else None
    )


def _pasted(x: Value, part: Value, box: Sequence[range], axis: int = 0) -> Value:
    if axis == x.rank:
        return part
    start, stop = box[axis].start, box[axis].stop
    middle = _pasted(x.section(axis, start, stop), part, box, axis + 1)
    return concatenated([x.section(axis, 0, start), middle, x.section(axis, stop, None)], axis)


def _scattered(x: Value, places: Array, updates: Value, reduction: str) -> Value:
    """`places` are positions in the flattened tensor, one for each update."""
    if places.shape != updates.shape:
        raise UnsupportedError(
            f"it needs updates of {format_shape(places.shape)} (found {format_shape(updates.shape)})"
        )
    function = _REDUCTIONS[one_of(reduction, "reduction", *_REDUCTIONS)]
    if not function and (box := _box(places, x.shape)):
        return _pasted(x, updates.reshaped(*map(len, box)), box)
    flat, updates, waiting = x.reshaped(x.size), updates.reshaped(updates.size), np.arange(updates.size)
    while waiting.size:  # each round applies one update to each place
        targets, firsts = np.unique(places.ravel()[waiting], return_index=True)
        new = picked(updates, x.constant(waiting[firsts], "int32"), 0)
        if function:
            new = picked(flat, x.constant(targets, "int32"), 0).combined(function, new)
        sources = np.arange(x.size)
        sources[targets] = x.size + np.arange(targets.size)
        flat, waiting = (
            picked(concatenated([flat, new], 0), x.constant(sources, "int32"), 0),
            np.delete(waiting, firsts),
        )
        x.network.pay(waiting.size)
    return flat.reshaped(*x.shape)


def _scattered_points(x: Value, positions: Value, updates: Value, *, reduction: str = "none") -> Value:
    """Constant positions, and not the reduction `mean`"""
    known = _from_the_start(positions, np.array(x.shape[: positions.shape[-1]])).known("the positions")
    x.network.pay(x.size + math.prod(known.shape[:-1] + x.shape[known.shape[-1] :]))
    return _scattered(x, np.arange(x.size).reshape(x.shape)[tuple(np.moveaxis(known, -1, 0))], updates, reduction)


def _scattered_elements(x: Value, positions: Value, updates: Value, *, axis: int = 0, reduction: str = "none") -> Value:
    """Constant positions, and not the reduction `mean`"""
    x.network.pay(x.size)
    places = _flat_elements(x, _from_the_start(positions, x.shape[x.axis(axis)]), x.axis(axis))
    return _scattered(x, places.known("the positions"), updates, reduction)


def _reversed_rows(x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    """Constant lengths"""
    counts, steps, time_axis = integer_list(lengths, "the lengths"), x.shape[time_axis], x.axis(time_axis)
    if len(counts) != x.shape[batch_axis] or not 0 <= min(counts) <= max(counts) <= steps:
        raise UnsupportedError(f"the lengths {counts[:8]} do not suit {format_shape(x.shape)}")
    if min(counts) == steps:
        return x.flipped(time_axis)
    rows = [(x.section(batch_axis, at, at + 1), count) for at, count in enumerate(counts)]
    parts = (
        [row.section(time_axis, 0, count).flipped(time_axis), row.section(time_axis, count, None)]
        for row, count in rows
    )
    return concatenated([concatenated(pair, time_axis) for pair in parts], batch_axis)


def _one_hot(positions: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    count, column = int(one_number(depth, "the depth")), positions.cast("int64").unsqueezed(axis)
    column.network.pay(count)
    classes = np.arange(count).reshape(with_extent((1,) * column.rank, column.axis(axis), count))
    if column.network.origin.opset >= 11:
        column = where(column.combined(Binary.LESS, 0), column + count, column)
    return where(column.combined(Binary.EQUAL, classes), values.entry(0, 1), values.entry(0, 0))


def _top(x: Value, k: Integers, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> list[Value]:
    """The values are always sorted. The smallest only of float32"""
    (count,), axis = integer_list(k, "k"), x.axis(axis)
    if not 0 < count <= x.shape[axis] or x.type not in (
        ("float32", "int8", "uint8", "int16", "int32", "int64") if largest else ("float32",)
    ):
        raise UnsupportedError(f"{format_shape(x.shape)} {x.type} has no {count} such values along axis {axis}")
    rows = x.with_last(axis)
    positions = (rows if largest else -rows).through(_TOP, (*rows.tensor.shape[:-1], count), to="int32")
    values = x.network.emit(indexing.GATHER, [rows.tensor, positions.tensor], x.rank - 1, x.rank - 1)
    return [Value(x.network, values, rows.order), positions.cast("int64")]


INDEXING: dict[str, Callable[..., Any]] = {
    "Gather": gathered,
    "GatherElements": _elements,
    "GatherND": _points,
    "ScatterND": _scattered_points,
    "ScatterElements": _scattered_elements,
    "Scatter": _scattered_elements,
    "ReverseSequence": _reversed_rows,
    "OneHot": _one_hot,
    "TopK": _top,
}
