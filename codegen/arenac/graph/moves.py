"""The definitions of the layers that reshape, slice, join and pad."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from arenac.graph.layer import EVERY_INPUT, Definition, Layer, Rule, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.movement import Known, MirrorPad, Pad, Rearrange, Reshape, joined, section, strided, viewed
from arenac.graph.rules import axis_within, keeps_type, no_activation, stored_zero
from arenac.graph.tensor import Array, Shape, Tensor, dense_strides, like, with_extent
from arenac.support.units import format_shape

Amounts = tuple[tuple[int, int], ...]
"""Before and after, for each axis."""
NumpyView = Callable[[Array], Array]


def _given_shape(layer: Layer, shape: Shape, *_: object) -> Shape:
    return shape


def _moving(build: Callable[..., Any], shape: Callable[..., Any], *rules: Rule, **more: Any) -> Definition:
    return Definition(build, (keeps_type, *rules), shape=shape, **{"carried": (0,), **more})


def _sections_shapes(layer: Layer, axis: int, sizes: Sequence[int], keeps_axis: bool) -> list[Shape]:
    shape = layer.input(0).shape
    if min(sizes, default=-1) < 0 or sum(sizes) != shape[axis] or len(sizes) != len(layer.outputs):
        raise UnsupportedError(f"an axis of {shape[axis]} cannot be split into its {len(layer.outputs)} outputs")
    return [(*shape[:axis], *[size] * keeps_axis, *shape[axis + 1 :]) for size in sizes]


def _sections(layer: Layer, axis: int, sizes: Sequence[int], keeps_axis: bool) -> list[Operator]:
    spans = itertools.starmap(range, itertools.pairwise(itertools.accumulate(sizes, initial=0)))
    return [
        section(layer, layer.input(0), output, axis, span) for output, span in zip(layer.outputs, spans, strict=True)
    ]


def _tiled_shape(layer: Layer, counts: Sequence[int]) -> Shape:
    return tuple(count * n for count, n in zip(counts, layer.input(0).shape, strict=True))


def _tiled(layer: Layer, counts: Sequence[int]) -> Operator:
    source = layer.input(0)
    pairs = zip(counts, source.shape, dense_strides(source.shape), strict=True)
    return strided(
        layer, source, layer.output, 0, [axis for count, n, step in pairs for axis in ((count, 0), (n, step))]
    )


def _sources(layer: Layer) -> list[Tensor]:
    return [tensor for tensor in layer.inputs if tensor is not None]


def _one_type(layer: Layer) -> str | None:
    """All inputs must have the same type"""
    types = dict.fromkeys(tensor.type for tensor in _sources(layer))
    return None if len(types) == 1 else " and ".join(types)


def _require_equal(shapes: list[tuple[int, ...]], sources: list[Tensor]) -> None:
    if odd := next((tensor for tensor, shape in zip(sources, shapes, strict=True) if shape != shapes[0]), None):
        raise UnsupportedError(f"inputs of {format_shape(sources[0].shape)} and {format_shape(odd.shape)} do not fit")


def _concatenated_shape(layer: Layer, axis: int) -> Shape:
    sources = [tensor for tensor in _sources(layer) if tensor.size] or [layer.input(0)]
    axis = axis_within(axis, len(sources[0].shape))
    _require_equal([(len(tensor.shape), *with_extent(tensor.shape, axis, 0)) for tensor in sources], sources)
    return with_extent(sources[0].shape, axis, sum(tensor.shape[axis] for tensor in sources))


def _concatenated(layer: Layer, axis: int) -> Operator:
    return joined(layer, _sources(layer), layer.output, axis % len(layer.output.shape))


def _stacked_shape(layer: Layer, axis: int) -> Shape:
    sources, shape = _sources(layer), layer.input(0).shape
    _require_equal([tensor.shape for tensor in sources], sources)
    return (*shape[:axis], len(sources), *shape[axis:])


def _stacked(layer: Layer, axis: int) -> list[Operator]:
    one = with_extent(layer.output.shape, axis, 1)
    reshapes = [Reshape(layer.index, layer.name, (tensor,), like(tensor, one)) for tensor in _sources(layer)]
    return [*reshapes, joined(layer, [op.output for op in reshapes], layer.output, axis)]


def _padded_shape(layer: Layer, amounts: Amounts, *_: object) -> Shape:
    return tuple(extent + sum(pair) for extent, pair in zip(layer.input(0).shape, amounts, strict=True))


def _pad(layer: Layer, output: Tensor, amounts: Amounts, value: float) -> Operator:
    if not any(map(any, amounts)):
        return Reshape(layer.index, layer.name, (layer.input(0),), output)
    return Pad(layer.index, layer.name, (layer.input(0),), output, amounts, value)


def _with_computed_border(layer: Layer, value: Tensor, amounts: Amounts) -> list[Operator]:
    operators: list[Operator] = []
    inner = layer.input(0)
    for axis, pair in enumerate(amounts):
        before, after = (like(inner, with_extent(inner.shape, axis, amount)) for amount in pair)
        operators += [strided(layer, value, border, 0, [(border.size, 0)]) for border in (before, after)]
        grown = like(inner, with_extent(inner.shape, axis, layer.output.shape[axis]))
        operators.append(joined(layer, (before, inner, after), grown, axis))
        inner = grown
    return [*operators, Reshape(layer.index, layer.name, (inner,), layer.output)]


def _padded(layer: Layer, amounts: Amounts) -> Operator | list[Operator]:
    """The second input, if there is one, is the value to pad with."""
    source, given = layer.input(0), layer.optional_input(1)
    if given is None:
        return _pad(layer, layer.output, amounts, stored_zero(layer.output))
    if (given.type, given.size) != (source.type, 1):
        raise UnsupportedError(f"the value to pad with must be one {source.type} (found {given.size} of {given.type})")
    if given.data is None:
        return _with_computed_border(layer, given, amounts)
    return _pad(layer, layer.output, amounts, given.data.item())


def _mirrored(layer: Layer, amounts: Amounts, repeats_edge: bool) -> Operator:
    shape = layer.input(0).shape
    if any(max(pair) >= extent + repeats_edge for extent, pair in zip(shape, amounts, strict=True)):
        raise UnsupportedError(f"its border is wider than what an input of {format_shape(shape)} can mirror")
    return MirrorPad(*layer.head(), amounts, repeats_edge) if any(map(any, amounts)) else Reshape(*layer.head())


def _as_blocks(op: Reshape | Rearrange, direction: Literal["split", "gather"]) -> Operator:
    return replace(op, blocks=direction) if isinstance(op, Rearrange) else op


def _split_shape(layer: Layer, block: Sequence[int], amounts: Amounts) -> Shape:
    batch, *rest = padded = _padded_shape(layer, amounts)
    if any(extent % size for extent, size in zip(rest, block, strict=False)):
        raise UnsupportedError(f"blocks of {block} do not divide {format_shape(padded)}")
    return (
        batch * math.prod(block),
        *(extent // size for extent, size in zip(rest, block, strict=False)),
        *rest[len(block) :],
    )


def _space_to_batch(layer: Layer, block: Sequence[int], amounts: Amounts) -> list[Operator]:
    padded, last = like(layer.output, _padded_shape(layer, amounts)), 2 * len(block) + 1
    split = (padded.shape[0], *(n for pair in zip(layer.output.shape[1:], block, strict=False) for n in pair), -1)
    order = (*range(2, last, 2), 0, *range(1, last, 2), last)
    move = viewed(layer, padded, layer.output, lambda x: x.reshape(split).transpose(order))
    return [_pad(layer, padded, amounts, stored_zero(layer.output)), _as_blocks(move, "split")]


def _uncropped_shape(layer: Layer, block: Sequence[int]) -> Shape:
    batch, *rest = layer.input(0).shape
    if batch % math.prod(block):
        raise UnsupportedError(f"blocks of {block} do not divide a batch of {batch}")
    return (
        batch // math.prod(block),
        *(extent * size for extent, size in zip(rest, block, strict=False)),
        *rest[len(block) :],
    )


def _gathered_shape(layer: Layer, block: Sequence[int], crops: Amounts) -> Shape:
    return tuple(extent - sum(pair) for extent, pair in zip(_uncropped_shape(layer, block), crops, strict=True))


def _batch_to_space(layer: Layer, block: Sequence[int], crops: Amounts) -> list[Operator]:
    source, count, whole = layer.input(0), len(block), like(layer.output, _uncropped_shape(layer, block))
    split = (*block, whole.shape[0], *source.shape[1 : count + 1], -1)
    order = (count, *(axis for at in range(count) for axis in (count + 1 + at, at)), 2 * count + 1)
    kept = tuple(slice(before, extent - after) for extent, (before, after) in zip(whole.shape, crops, strict=True))
    move = viewed(layer, source, whole, lambda x: x.reshape(split).transpose(order))
    return [_as_blocks(move, "gather"), viewed(layer, whole, layer.output, lambda x: x[kept])]


def _view(layer: Layer, shape: Shape, view: NumpyView) -> Operator:
    return viewed(layer, layer.input(0), layer.output, view)


def _known(layer: Layer, values: Array) -> Operator:
    return Known(*layer.head(0), values)


KNOWN = Definition(_known, shape=lambda layer, values: values.shape, takes_empty=True)
"""For values that follow from shapes and constants, which are its parameter."""
RESHAPE = _moving(lambda layer, shape: Reshape(*layer.head()), _given_shape, takes_empty=True)
VIEW = _moving(_view, _given_shape, takes_empty=True)
"""For a slice, a transpose or a broadcast. Its parameters are the output's shape and a numpy view."""
SECTIONS = _moving(_sections, _sections_shapes, takes_empty=True)
TILE = _moving(_tiled, _tiled_shape, takes_empty=True)
CONCATENATE = _moving(
    _concatenated, _concatenated_shape, _one_type, no_activation, takes_empty=True, carried=EVERY_INPUT
)
STACK = _moving(_stacked, _stacked_shape, _one_type, carried=EVERY_INPUT)
PAD = _moving(_padded, _padded_shape, carried=(0, 1))
MIRROR_PAD = _moving(_mirrored, _padded_shape)
SPACE_TO_BATCH = _moving(_space_to_batch, _split_shape)
BATCH_TO_SPACE = _moving(_batch_to_space, _gathered_shape)
