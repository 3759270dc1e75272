"""Reads the operators that reshape, slice, join and pad, and those that make constants."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arenac.graph import Array, moves
from arenac.graph.layer import UnsupportedError
from arenac.graph.rules import axis_within, require_possible_shape
from arenac.readers.onnx.indexing import gathered
from arenac.readers.onnx.values import Integers, Value, concatenated, integer_list, one_number, one_of, where
from arenac.support.units import divide_up, format_shape

_LITERAL_TYPES = {"value_float": "float32", "value_floats": "float32", "value_int": "int64", "value_ints": "int64"}


def literal(**attributes: Any) -> Array:
    if len(attributes) != 1 or not {*attributes} <= {"value", "sparse_value", *_LITERAL_TYPES}:
        raise UnsupportedError("it must have one value, of numbers")
    ((key, value),) = attributes.items()
    return np.asarray(value, _LITERAL_TYPES.get(key))


def _filled(shape: Value, *, value: Array | None = None) -> Value:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    require_possible_shape(sizes := tuple(integer_list(shape, "the shape")))
    return shape.constant(np.broadcast_to(fill, sizes), fill.dtype.name)


def _range(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    first, end, step = (one_number(each, "the range") for each in (start, limit, delta))
    count = max(math.ceil((end - first) / step), 0)
    start.network.pay(count)
    return start.constant(first + step * np.arange(count))  # stash_type is for 16-bit floats


def _reshape(x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    sizes = [n if n or allowzero else x.shape[x.axis(axis)] for axis, n in enumerate(integer_list(shape, "the shape"))]
    if sizes.count(-1) == 1 and (rest := -math.prod(sizes)):
        sizes[sizes.index(-1)] = x.size // rest
    if min(sizes, default=0) < 0:
        raise UnsupportedError(f"{format_shape(x.shape)} cannot be reshaped to {sizes[:8]}")
    return x.reshaped(*sizes)


def flattened(x: Value, *, axis: int = 1) -> Value:
    axis = axis if axis == x.rank else x.axis(axis)
    return x.reshaped(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def _squeeze(x: Value, axes: "Integers | None" = None) -> Value:
    ones = [axis for axis, extent in enumerate(x.shape) if extent == 1]
    dropped = ones if axes is None else list(map(x.axis, integer_list(axes, "the axes")))
    return x.reshaped(*(extent for axis, extent in enumerate(x.shape) if axis not in dropped))


def _unsqueeze(x: Value, axes: Integers) -> Value:
    listed, extents = integer_list(axes, "the axes"), list(x.shape)
    for axis in sorted(axis_within(axis, x.rank + len(listed)) for axis in listed):
        extents.insert(axis, 1)
    return x.reshaped(*extents)


def _slice(
    x: Value, starts: Integers, ends: Integers, axes: "Integers | None" = None, steps: Value | None = None
) -> Value:
    firsts, lasts = integer_list(starts, "the starts"), integer_list(ends, "the ends")
    along = map(x.axis, integer_list(range(len(firsts)) if axes is None else axes, "the axes"))
    strides = integer_list(steps or [1] * len(firsts), "the steps")
    # Going backwards from before the first element, ONNX starts at that element and Python takes nothing.
    spans = zip(along, firsts, lasts, strides, strict=True)
    return x.sliced({axis: slice(max(first, -x.shape[axis]), last, step) for axis, first, last, step in spans})


def _split(x: Value, split: "Integers | None" = None, *, axis: int = 0, num_outputs: int | None = None) -> list[Value]:
    extent, count = x.shape[x.axis(axis)], x.network.origin.outputs
    even = divide_up(extent, count)
    sizes = [*[even] * (count - 1), extent - even * (count - 1)] if split is None else integer_list(split, "the sizes")
    if sum(sizes) != extent or min(sizes) < 0 or len(sizes) != count or num_outputs not in (None, count):
        raise UnsupportedError(f"an axis of {extent} cannot be split into its {count} outputs")
    return [x.section(axis, *span) for span in itertools.pairwise(itertools.accumulate(sizes, initial=0))]


def _tile(x: Value, repeats: Value) -> Value:
    counts = integer_list(repeats, "the repeats")
    if len(counts) != x.rank:
        raise UnsupportedError(f"it needs {x.rank} repeats (found {len(counts)})")
    return x.through(moves.TILE, [counts[axis] for axis in x.order])


def _pad(
    x: Value,
    pads: Integers,
    value: Value | float | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
) -> Value:
    listed, along = integer_list(pads, "the amounts"), integer_list(axes or range(x.rank), "the axes")
    pairs = dict(zip(map(x.axis, along), zip(listed[: len(along)], listed[len(along) :], strict=True), strict=True))
    amounts = [pairs.get(axis, (0, 0)) for axis in range(x.rank)]
    if one_of(mode, "mode", "constant", "reflect", "edge", "wrap") == "constant":
        return x.padded(amounts, 0 if value is None or (isinstance(value, Value) and not value.size) else value)
    x = x.padded([(min(before, 0), min(after, 0)) for before, after in amounts])
    amounts = [(max(before, 0), max(after, 0)) for before, after in amounts]
    if mode == "reflect" and all(max(pair) < extent for pair, extent in zip(amounts, x.shape, strict=True)):
        return x.through(moves.MIRROR_PAD, tuple(amounts[axis] for axis in x.order), False)
    for axis, pair in enumerate(amounts):
        if any(pair):
            x.network.pay(x.shape[axis] + sum(pair))
            pad: Callable[..., Array] = np.pad
            x = gathered(x, x.constant(pad(np.arange(x.shape[axis]), pair, mode), "int32"), axis=axis)
    return x


def _depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, height, width = x.shape
    depth, block = channels // blocksize**2, (blocksize, blocksize)
    if one_of(mode, "mode", "DCR", "CRD") == "DCR":
        blocks = x.reshaped(batch, *block, depth, height, width).transposed((0, 3, 4, 1, 5, 2))
    else:
        blocks = x.reshaped(batch, depth, *block, height, width).transposed((0, 1, 4, 2, 5, 3))
    return blocks.reshaped(batch, depth, height * blocksize, width * blocksize)


def _space_to_depth(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    order = (0, 3, 5, 1, 2, 4) if one_of(mode, "mode", "DCR", "CRD") == "DCR" else (0, 1, 3, 5, 2, 4)
    blocks = x.reshaped(batch, channels, rows, blocksize, columns, blocksize).transposed(order)
    return blocks.reshaped(batch, channels * blocksize**2, rows, columns)


def _triangle(x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    rows, columns = x.shape[-2:]
    x.network.pay(rows * columns)
    diagonals, first = np.arange(columns) - np.arange(rows)[:, None], one_number(k or 0, "the diagonal")
    return where(x.constant(diagonals >= first if upper else diagonals <= first, "bool"), x, 0)


def _transpose(x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return x.transposed(reversed(range(x.rank)) if perm is None else perm)


MOVEMENTS: dict[str, Callable[..., Any]] = {
    "Identity": lambda x: x,
    "Shape": lambda x, *, start=0, end=None: x.constant(x.shape[start:end], "int64"),
    "Size": lambda x: x.constant(x.size, "int64"),
    "ConstantOfShape": _filled,
    "Range": _range,
    "Reshape": _reshape,
    "Flatten": flattened,
    "Squeeze": _squeeze,
    "Unsqueeze": _unsqueeze,
    "Transpose": _transpose,
    "Expand": lambda x, shape: x.expanded(integer_list(shape, "the shape")),
    "Concat": lambda *inputs, axis: concatenated(inputs, axis),
    "Slice": _slice,
    "Split": _split,
    "Tile": _tile,
    "Pad": _pad,
    "DepthToSpace": _depth_to_space,
    "SpaceToDepth": _space_to_depth,
    "Trilu": _triangle,
}
