"""Layers whose output is a strided view of one input: slices, splits, transposes and repeats."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.movement import (
    axis_within,
    dense_strides,
    integers,
    keeps_type,
    known_integers,
    section,
    strided,
    viewed,
    with_extent,
)
from arenac.support.units import format_shape


def _view(node: Node, view: Callable[[Array], Array], shape: Sequence[int] | None = None) -> Operator:
    source = node.input(0)
    base.require_output_shape(node, view(np.empty(source.shape, np.uint8)).shape if shape is None else shape)
    return viewed(node, source, node.output, view)


def _cut(cuts: Sequence[slice]) -> Callable[[Array], Array]:
    return lambda x: x[tuple(cuts)] if cuts else x


def _parse_strided_slice(node: Node) -> Operator:
    shape, begins = node.input(0).shape, integers(node, 1)
    ends, steps = integers(node, 2, len(begins)), integers(node, 3, len(begins))

    def has(mask: str, position: int) -> bool:
        return bool(node.options.get(f"{mask}_mask", 0) >> position & 1)

    ellipses = [position for position in range(len(begins)) if has("ellipsis", position)]
    skipped = len(shape) - sum(not has("ellipsis", at) and not has("new_axis", at) for at in range(len(begins)))
    if skipped < 0 or len(ellipses) > 1 or 0 in steps:
        raise UnsupportedError(f"it needs at most {len(shape)} ranges and one ellipsis, and no stride of 0")
    cuts: list[slice] = []
    result: list[int] = []
    for position, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
        if has("ellipsis", position):
            result += shape[len(cuts) : len(cuts) + skipped]
            cuts += [slice(None)] * skipped
        elif has("new_axis", position):
            result.append(1)
        else:
            extent = shape[len(cuts)]
            first = slice(None if has("begin", position) else begin, None, step).indices(extent)[0]
            if has("shrink_axis", position):
                if not 0 <= first < extent:
                    raise UnsupportedError(f"an axis of {extent} has no index {begin}")
                cuts.append(slice(first, first + 1))
                continue
            last = None if has("end", position) else end + first * node.options.get("offset", False)
            cuts.append(slice(first, last, step) if first >= 0 else slice(0))
            result.append(len(range(extent)[cuts[-1]]))
    return _view(node, _cut(cuts), (*result, *shape[len(cuts) :]))


def _parse_slice(node: Node) -> Operator:
    shape = node.input(0).shape
    begins, sizes = integers(node, 1, len(shape)), integers(node, 2, len(shape))
    cuts = [slice(at, n if size == -1 else at + size) for at, size, n in zip(begins, sizes, shape, strict=True)]
    if not all(0 <= cut.start <= cut.stop <= n for cut, n in zip(cuts, shape, strict=True)):
        raise UnsupportedError(f"sizes of {sizes} from {begins} on do not lie within {format_shape(shape)}")
    return _view(node, _cut(cuts))


def _sections(node: Node, position: int, axis: int, sizes: Sequence[int]) -> list[Operator]:
    source = node.input(position)
    spans = itertools.starmap(range, itertools.pairwise(itertools.accumulate(sizes, initial=0)))
    return [section(node, source, output, axis, span) for output, span in zip(node.outputs, spans, strict=True)]


def _split(node: Node, position: int, axis: int, sizes: Sequence[int]) -> list[Operator]:
    shape = node.input(position).shape
    if min(sizes) < 0 or sum(sizes) != shape[axis]:
        raise UnsupportedError(f"an axis of {shape[axis]} cannot be split into its {len(sizes)} outputs")
    base.require_output_shapes(node, [with_extent(shape, axis, size) for size in sizes])
    return _sections(node, position, axis, sizes)


def _parse_split(node: Node) -> list[Operator]:
    shape, count = node.input(1).shape, len(node.outputs)
    axis = axis_within(integers(node, 0, 1)[0], len(shape))
    return _split(node, 1, axis, [shape[axis] // count] * count)


def _parse_split_v(node: Node) -> list[Operator]:
    shape, sizes = node.input(0).shape, integers(node, 1, len(node.outputs))
    axis = axis_within(integers(node, 2, 1)[0], len(shape))
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = shape[axis] - (sum(sizes) + 1)
    return _split(node, 0, axis, sizes)


def _parse_unpack(node: Node) -> list[Operator]:
    shape = node.input(0).shape
    axis = axis_within(node.options.get("axis", 0), len(shape))
    if shape[axis] != len(node.outputs):
        raise UnsupportedError(f"it has {len(node.outputs)} outputs for an axis of {shape[axis]}")
    base.require_output_shapes(node, [shape[:axis] + shape[axis + 1 :]] * shape[axis])
    return _sections(node, 0, axis, [1] * shape[axis])


def _parse_transpose(node: Node) -> Operator:
    rank = len(node.input(0).shape)
    order = [axis_within(axis, rank) for axis in integers(node, 1, rank)]
    if len(set(order)) < rank:
        raise UnsupportedError(f"the order {order} names an axis twice")
    return _view(node, lambda x: x.transpose(order))


def _parse_reverse(node: Node) -> Operator:
    rank = len(node.input(0).shape)
    axes = {axis_within(axis, rank) for axis in integers(node, 1)}
    return _view(node, _cut([slice(None, None, -1 if axis in axes else 1) for axis in range(rank)]))


def _parse_tile(node: Node) -> Operator:
    source = node.input(0)
    counts = integers(node, 1, len(source.shape))
    base.require_output_shape(node, [count * n for count, n in zip(counts, source.shape, strict=True)])
    pairs = zip(counts, source.shape, dense_strides(source.shape), strict=True)
    return strided(node, source, node.output, 0, [axis for count, n, step in pairs for axis in ((count, 0), (n, step))])


def _parse_broadcast(node: Node) -> Operator:
    source, shape = node.input(0).shape, tuple(integers(node, 1))
    if len(source) > len(shape) or any(n not in (1, m) for n, m in zip(source[::-1], shape[::-1], strict=False)):
        raise UnsupportedError(f"{format_shape(source)} does not broadcast to {format_shape(shape[:16])}")
    return _view(node, lambda x: np.broadcast_to(x, shape), shape)


def _block_size(node: Node, *multiples: tuple[int, int]) -> int:
    size: int = base.option(node, "block_size")
    if size < 1 or any(extent % math.prod([size] * power) for extent, power in multiples):
        raise UnsupportedError(f"blocks of {size} do not divide {format_shape(node.input(0).shape)}")
    return size


def _parse_depth_to_space(node: Node) -> Operator:
    batch, height, width, depth = node.input(0).shape
    size = _block_size(node, (depth, 2))
    shape = batch, height * size, width * size, depth // size**2
    return _view(node, lambda x: x.reshape(batch, height, width, size, size, shape[3]).swapaxes(2, 3), shape)


def _parse_space_to_depth(node: Node) -> Operator:
    batch, height, width, depth = node.input(0).shape
    size = _block_size(node, (height, 1), (width, 1))
    shape = batch, height // size, width // size, depth * size**2
    return _view(node, lambda x: x.reshape(batch, shape[1], size, shape[2], size, depth).swapaxes(2, 3), shape)


def _parser(name: str, inputs: int, parse: base.Parse, *rules: base.Rule) -> Parser:
    return Parser(
        name,
        inputs,
        (keeps_type(), *[known_integers()] * (inputs > 1), *rules),
        parse,
        (),
        takes_empty=True,
        carried=(0,),
    )


PARSERS = (
    _parser("STRIDED_SLICE", 4, _parse_strided_slice),
    _parser("SLICE", 3, _parse_slice),
    Parser("SPLIT", 2, (keeps_type(1), known_integers(0, 1)), _parse_split, (), carried=(1,)),
    _parser("SPLIT_V", 3, _parse_split_v),
    _parser("UNPACK", 1, _parse_unpack),
    _parser("TRANSPOSE", 2, _parse_transpose),
    _parser("REVERSE_V2", 2, _parse_reverse),
    _parser("TILE", 2, _parse_tile),
    _parser("BROADCAST_TO", 2, _parse_broadcast),
    _parser("DEPTH_TO_SPACE", 1, _parse_depth_to_space, base.image_input),
    _parser("SPACE_TO_DEPTH", 1, _parse_space_to_depth, base.image_input),
)
