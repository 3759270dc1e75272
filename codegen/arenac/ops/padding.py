"""Layers that add or remove a border: the pads, and those that trade space for batches."""

import math

from arenac.graph import Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.movement import (
    MirrorPad,
    Pad,
    Reshape,
    integers,
    joined,
    keeps_type,
    known_integers,
    like,
    stored_zero,
    strided,
    viewed,
    with_extent,
)
from arenac.support.units import format_shape

Amounts = tuple[tuple[int, int], ...]


def _amounts(node: Node, position: int, axes: int) -> Amounts:
    values = integers(node, position)
    if len(values) != 2 * axes or min(values, default=0) < 0:
        raise UnsupportedError("it needs two amounts for each axis, and none may be negative")
    return tuple(zip(values[::2], values[1::2], strict=True))


def padded_shape(shape: tuple[int, ...], amounts: Amounts) -> tuple[int, ...]:
    return tuple(extent + sum(pair) for extent, pair in zip(shape, amounts, strict=True))


def _pad(node: Node, output: Tensor, amounts: Amounts, value: float) -> Operator:
    if not any(map(any, amounts)):
        return Reshape(node.index, node.operator, (node.input(0),), output)
    return Pad(node.index, node.operator, (node.input(0),), output, amounts, value)


def _parse_pad(node: Node) -> Operator | list[Operator]:
    source, given = node.input(0), node.optional_input(2)
    amounts = _amounts(node, 1, len(source.shape))
    base.require_output_shape(node, padded_shape(source.shape, amounts))
    if given is None:
        return _pad(node, node.output, amounts, stored_zero(node.output))
    if (given.type, given.size) != (source.type, 1):
        raise UnsupportedError(f"the value to pad with must be one {source.type} (found {given.size} of {given.type})")
    if given.data is None:
        return _with_computed_border(node, given, amounts)
    return _pad(node, node.output, amounts, given.data.item())


def _with_computed_border(node: Node, value: Tensor, amounts: Amounts) -> list[Operator]:
    operators: list[Operator] = []
    inner = node.input(0)
    for axis, pair in enumerate(amounts):
        before, after = (like(inner, with_extent(inner.shape, axis, amount)) for amount in pair)
        operators += [strided(node, value, border, 0, [(border.size, 0)]) for border in (before, after)]
        grown = like(inner, with_extent(inner.shape, axis, node.output.shape[axis]))
        operators.append(joined(node, (before, inner, after), grown, axis))
        inner = grown
    return [*operators, Reshape(node.index, node.operator, (inner,), node.output)]


def _parse_mirror_pad(node: Node) -> Operator:
    source, repeats_edge = node.input(0), bool(node.options.get("mode", 0))
    amounts = _amounts(node, 1, len(source.shape))
    if any(max(pair) >= extent + repeats_edge for extent, pair in zip(source.shape, amounts, strict=True)):
        raise UnsupportedError(f"its border is wider than what an input of {format_shape(source.shape)} can mirror")
    base.require_output_shape(node, padded_shape(source.shape, amounts))
    if not any(map(any, amounts)):
        return Reshape(node.index, node.operator, (source,), node.output)
    return MirrorPad(node.index, node.operator, (source,), node.output, amounts, repeats_edge)


def _blocks(node: Node) -> tuple[list[int], Amounts]:
    """The block's extents, and the amounts of padding or cropping for all axes."""
    rank, block = len(node.input(0).shape), integers(node, 1)
    if not 0 < len(block) < rank or min(block) < 1:
        raise UnsupportedError(f"blocks of {block[:8]} do not suit {format_shape(node.input(0).shape)}")
    return block, ((0, 0), *_amounts(node, 2, len(block)), *[(0, 0)] * (rank - 1 - len(block)))


def _parse_space_to_batch(node: Node) -> list[Operator]:
    block, amounts = _blocks(node)
    padded = like(node.output, padded_shape(node.input(0).shape, amounts))
    batch, space, rest = padded.shape[0], padded.shape[1 : len(block) + 1], padded.shape[len(block) + 1 :]
    if any(extent % size for extent, size in zip(space, block, strict=True)):
        raise UnsupportedError(f"blocks of {block} do not divide {format_shape(padded.shape)}")
    pairs = [(extent // size, size) for extent, size in zip(space, block, strict=True)]
    base.require_output_shape(node, (batch * math.prod(block), *(count for count, _ in pairs), *rest))
    split, last = (batch, *(extent for pair in pairs for extent in pair), -1), 2 * len(block) + 1
    order = (*range(2, last, 2), 0, *range(1, last, 2), last)
    return [
        _pad(node, padded, amounts, stored_zero(node.output)),
        viewed(node, padded, node.output, lambda x: x.reshape(split).transpose(order)),
    ]


def _parse_batch_to_space(node: Node) -> list[Operator]:
    (block, crops), source = _blocks(node), node.input(0)
    count, (batch, left_over) = len(block), divmod(source.shape[0], math.prod(block))
    if left_over:
        raise UnsupportedError(f"blocks of {block} do not divide a batch of {source.shape[0]}")
    space, rest = source.shape[1 : count + 1], source.shape[count + 1 :]
    whole = like(node.output, (batch, *(extent * size for extent, size in zip(space, block, strict=True)), *rest))
    base.require_output_shape(node, [extent - sum(pair) for extent, pair in zip(whole.shape, crops, strict=True)])
    order = (count, *(axis for at in range(count) for axis in (count + 1 + at, at)), 2 * count + 1)
    kept = tuple(slice(before, extent - after) for extent, (before, after) in zip(whole.shape, crops, strict=True))
    return [
        viewed(node, source, whole, lambda x: x.reshape(*block, batch, *space, -1).transpose(order)),
        viewed(node, whole, node.output, lambda x: x[kept]),
    ]


PARSERS = (
    *(
        Parser(name, 2, (keeps_type(), known_integers(1, 2)), _parse_pad, (), carried=(0, 2))
        for name in ("PAD", "PADV2")
    ),
    Parser("MIRROR_PAD", 2, (keeps_type(), known_integers()), _parse_mirror_pad, (), carried=(0,)),
    Parser("SPACE_TO_BATCH_ND", 3, (keeps_type(), known_integers()), _parse_space_to_batch, (), carried=(0,)),
    Parser("BATCH_TO_SPACE_ND", 3, (keeps_type(), known_integers()), _parse_batch_to_space, (), carried=(0,)),
)
