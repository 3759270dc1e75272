"""Reads the operators that reshape, slice, join, pad and index."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arenac.graph import Array, indexing, moves
from arenac.graph.layer import Definition, Rule, UnsupportedError
from arenac.graph.moves import Amounts, NumpyView
from arenac.graph.rules import axis_within, image_input, stored_zero
from arenac.graph.tensor import MAX_TENSOR_ELEMENTS, Shape
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading, flags, integers, known_integers, option
from arenac.support.units import format_shape


def _reshape(node: Node) -> tuple[Shape]:
    source, given = node.input(0), node.optional_input(1)
    is_vector = given is not None and len(given.shape) == 1
    wanted = integers(node, 1)[:16] if is_vector else list(node.options.get("new_shape") or node.output.shape)
    if wanted.count(-1) == 1 and (others := -math.prod(wanted)) > 0:
        wanted[wanted.index(-1)] = source.size // others
    if min(wanted, default=0) >= 0 and math.prod(wanted) == source.size:
        return (tuple(wanted),)
    if node.output.size == source.size:  # TFLite Micro reads only the stored shape
        return (node.output.shape,)
    raise UnsupportedError(f"an input of {format_shape(source.shape)} cannot become {format_shape(tuple(wanted[:16]))}")


def _squeeze(node: Node) -> tuple[Shape]:
    shape = node.input(0).shape
    axes = {axis_within(axis, len(shape)) for axis in node.options.get("squeeze_dims", ())}
    if any(shape[axis] != 1 for axis in axes):
        raise UnsupportedError(f"the axes {sorted(axes)} of {format_shape(shape)} are not all 1")
    return (tuple(n for axis, n in enumerate(shape) if (axis not in axes if axes else n != 1)),)


def _expand_dims(node: Node) -> tuple[Shape]:
    shape = node.input(0).shape
    axis = axis_within(integers(node, 1, 1)[0], len(shape) + 1)
    return ((*shape[:axis], 1, *shape[axis:]),)


def _broadcast_args(node: Node) -> tuple[Array]:
    shapes = integers(node, 0), integers(node, 1)
    try:
        return (np.array(np.broadcast_shapes(*shapes)),)
    except ValueError:
        raise UnsupportedError(f"the shapes {shapes[0][:16]} and {shapes[1][:16]} do not broadcast") from None


def _known_scalars(node: Node) -> str | None:
    """Start, limit and step must be single numbers that do not depend on the data"""
    for tensor in map(node.input, range(3)):
        if tensor.data is None or tensor.size != 1 or tensor.type not in ("int32", "int64", "float32"):
            return repr(tensor.name)
    return None


def _range(node: Node) -> tuple[Array]:
    start, limit, step = (node.constant(position).item() for position in range(3))
    count = (limit - start) / step if step else -1
    if not 0 <= count <= MAX_TENSOR_ELEMENTS:
        raise UnsupportedError(f"steps of {step} do not lead from {start} to {limit} within {MAX_TENSOR_ELEMENTS:,}")
    steps = np.full(math.ceil(np.float32(count) if isinstance(step, float) else count), step, node.input(0).dtype)
    steps[:1] = start
    return (np.cumsum(steps, dtype=steps.dtype),)  # the reference adds step by step


def _view(node: Node, view: NumpyView, shape: Sequence[int] | None = None) -> tuple[Shape, NumpyView]:
    return tuple(view(np.empty(node.input(0).shape, np.uint8)).shape if shape is None else shape), view


def _fill(node: Node) -> tuple[Shape, NumpyView]:
    if node.input(1).size != 1:
        raise UnsupportedError(f"it needs one value (found {node.input(1).size})")
    shape = tuple(integers(node, 0))
    return shape, lambda x: np.broadcast_to(x.reshape(()), shape)


def _cut(cuts: Sequence[slice]) -> Callable[[Array], Array]:
    return lambda x: x[tuple(cuts)] if cuts else x


def _strided_slice(node: Node) -> tuple[Shape, NumpyView]:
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


def _slice(node: Node) -> tuple[Shape, NumpyView]:
    shape = node.input(0).shape
    begins, sizes = integers(node, 1, len(shape)), integers(node, 2, len(shape))
    cuts = [slice(at, n if size == -1 else at + size) for at, size, n in zip(begins, sizes, shape, strict=True)]
    if not all(0 <= cut.start <= cut.stop <= n for cut, n in zip(cuts, shape, strict=True)):
        raise UnsupportedError(f"sizes of {sizes} from {begins} on do not lie within {format_shape(shape)}")
    return _view(node, _cut(cuts))


def _transpose(node: Node) -> tuple[Shape, NumpyView]:
    rank = len(node.input(0).shape)
    order = [axis_within(axis, rank) for axis in integers(node, 1, rank)]
    if len(set(order)) < rank:
        raise UnsupportedError(f"the order {order} names an axis twice")
    return _view(node, lambda x: x.transpose(order))


def _reverse(node: Node) -> tuple[Shape, NumpyView]:
    rank = len(node.input(0).shape)
    axes = {axis_within(axis, rank) for axis in integers(node, 1)}
    return _view(node, _cut([slice(None, None, -1 if axis in axes else 1) for axis in range(rank)]))


def _broadcast(node: Node) -> tuple[Shape, NumpyView]:
    source, shape = node.input(0).shape, tuple(integers(node, 1))
    if len(source) > len(shape) or any(n not in (1, m) for n, m in zip(source[::-1], shape[::-1], strict=False)):
        raise UnsupportedError(f"{format_shape(source)} does not broadcast to {format_shape(shape[:16])}")
    return _view(node, lambda x: np.broadcast_to(x, shape), shape)


def _block_size(node: Node, *multiples: tuple[int, int]) -> int:
    size: int = option(node, "block_size")
    if size < 1 or any(extent % math.prod([size] * power) for extent, power in multiples):
        raise UnsupportedError(f"blocks of {size} do not divide {format_shape(node.input(0).shape)}")
    return size


def _depth_to_space(node: Node) -> tuple[Shape, NumpyView]:
    batch, height, width, depth = node.input(0).shape
    size = _block_size(node, (depth, 2))
    shape = batch, height * size, width * size, depth // size**2
    return _view(node, lambda x: x.reshape(batch, height, width, size, size, shape[3]).swapaxes(2, 3), shape)


def _space_to_depth(node: Node) -> tuple[Shape, NumpyView]:
    batch, height, width, depth = node.input(0).shape
    size = _block_size(node, (height, 1), (width, 1))
    shape = batch, height // size, width // size, depth * size**2
    return _view(node, lambda x: x.reshape(batch, shape[1], size, shape[2], size, depth).swapaxes(2, 3), shape)


def _split(node: Node) -> tuple[int, list[int], bool]:
    shape, count = node.input(1).shape, len(node.outputs)
    axis = axis_within(integers(node, 0, 1)[0], len(shape))
    return axis, [shape[axis] // count] * count, True


def _split_v(node: Node) -> tuple[int, list[int], bool]:
    shape, sizes = node.input(0).shape, integers(node, 1, len(node.outputs))
    axis = axis_within(integers(node, 2, 1)[0], len(shape))
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = shape[axis] - (sum(sizes) + 1)
    return axis, sizes, True


def axis_option(node: Node, more: int = 0) -> int:
    """For a tensor with so many more dimensions than the first input."""
    return axis_within(node.options.get("axis", 0), len(node.input(0).shape) + more)


def _amounts(node: Node, position: int, axes: int) -> Amounts:
    values = integers(node, position)
    if len(values) != 2 * axes or min(values, default=0) < 0:
        raise UnsupportedError("it needs two amounts for each axis, and none may be negative")
    return tuple(zip(values[::2], values[1::2], strict=True))


def _blocks(node: Node) -> tuple[list[int], Amounts]:
    """The block's extents, and the amounts of padding or cropping for all axes."""
    rank, block = len(node.input(0).shape), integers(node, 1)
    if not 0 < len(block) < rank or min(block) < 1:
        raise UnsupportedError(f"blocks of {block[:8]} do not suit {format_shape(node.input(0).shape)}")
    return block, ((0, 0), *_amounts(node, 2, len(block)), *[(0, 0)] * (rank - 1 - len(block)))


def _gather(node: Node) -> tuple[int, int]:
    shared = node.options.get("batch_dims", 0)
    return axis_option(node), shared + len(node.input(1).shape) * (shared < 0)


def _with_constants(definition: Definition, inputs: int, parameters: Callable[[Node], Any], *rules: Rule) -> Reading:
    """For an operator whose inputs after the first are axes, sizes or positions."""
    return Reading([definition], parameters, (*[known_integers()] * (inputs > 1), *rules), inputs)


def _border(node: Node) -> Amounts:
    return _amounts(node, 1, len(node.input(0).shape))


MOVEMENTS = {
    "RESHAPE": Reading([moves.RESHAPE], _reshape, (known_integers(),)),
    "DENSIFY": Reading([moves.RESHAPE], lambda node: (node.input(0).shape,)),
    "SQUEEZE": Reading([moves.RESHAPE], _squeeze),
    "EXPAND_DIMS": _with_constants(moves.RESHAPE, 2, _expand_dims),
    "SHAPE": Reading([moves.KNOWN], lambda node: (np.array(node.input(0).shape),)),
    "RANK": Reading([moves.KNOWN], lambda node: (np.array(len(node.input(0).shape)),)),
    "ZEROS_LIKE": Reading([moves.KNOWN], lambda node: (np.full(node.input(0).shape, stored_zero(node.output)),)),
    "BROADCAST_ARGS": Reading([moves.KNOWN], _broadcast_args, (known_integers(0),), 2),
    "RANGE": Reading([moves.KNOWN], _range, (_known_scalars,), 3),
    "FILL": Reading([moves.VIEW], _fill, (known_integers(0, 1),), 2, operands=(1,)),
    "STRIDED_SLICE": _with_constants(moves.VIEW, 4, _strided_slice),
    "SLICE": _with_constants(moves.VIEW, 3, _slice),
    "TRANSPOSE": _with_constants(moves.VIEW, 2, _transpose),
    "REVERSE_V2": _with_constants(moves.VIEW, 2, _reverse),
    "BROADCAST_TO": _with_constants(moves.VIEW, 2, _broadcast),
    "DEPTH_TO_SPACE": _with_constants(moves.VIEW, 1, _depth_to_space, image_input),
    "SPACE_TO_DEPTH": _with_constants(moves.VIEW, 1, _space_to_depth, image_input),
    "TILE": _with_constants(moves.TILE, 2, lambda node: (integers(node, 1, len(node.input(0).shape)),)),
    "SPLIT": Reading([moves.SECTIONS], _split, (known_integers(0, 1),), 2, operands=(1,)),
    "SPLIT_V": _with_constants(moves.SECTIONS, 3, _split_v),
    "UNPACK": Reading([moves.SECTIONS], lambda node: (axis_option(node), [1] * len(node.outputs), False)),
    "CONCATENATION": Reading([moves.CONCATENATE], lambda node: (node.options.get("axis", 0),)),
    "PACK": Reading([moves.STACK], lambda node: (axis_option(node, 1),)),
    **dict.fromkeys(
        ("PAD", "PADV2"), Reading([moves.PAD], lambda node: (_border(node),), (known_integers(1, 2),), 2, (0, 2))
    ),
    "MIRROR_PAD": _with_constants(moves.MIRROR_PAD, 2, lambda node: (_border(node), *flags(node, "mode"))),
    "SPACE_TO_BATCH_ND": _with_constants(moves.SPACE_TO_BATCH, 3, _blocks),
    "BATCH_TO_SPACE_ND": _with_constants(moves.BATCH_TO_SPACE, 3, _blocks),
    "GATHER": Reading([indexing.GATHER], _gather),
    "GATHER_ND": Reading([indexing.GATHER_POINTS]),
    "EMBEDDING_LOOKUP": Reading([indexing.EMBEDDING], operands=(1, 0)),
    "DYNAMIC_UPDATE_SLICE": Reading([indexing.UPDATE_SLICE]),
}
