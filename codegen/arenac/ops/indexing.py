"""Layers that take positions from a tensor."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.convert import Dequantize
from arenac.ops.movement import Reshape, axis_within, joined, keeps_type, like, section, strided, with_extent
from arenac.support.units import format_shape


@dataclass(frozen=True, eq=False)
class Gather(Operator):
    """The table is batches x groups x `limits` x an entry, and the positions are batches x count x len(`limits`)."""

    batches: int
    groups: int
    limits: tuple[int, ...]

    @property
    def count(self) -> int:
        return self.inputs[1].size // (self.batches * len(self.limits))

    @property
    def entry_size(self) -> int:
        return self.input.size // (self.batches * self.groups * math.prod(self.limits))

    def has_entries_at(self, positions: Array) -> bool:
        """If not, the run fails with ARENAC_ERROR_POSITION, and the reference's values mean nothing."""
        return bool((positions >= 0).all() and (positions.reshape(-1, len(self.limits)) < self.limits).all())

    def evaluate(self, *inputs: Array) -> Array:
        table = inputs[0].reshape(self.batches, self.groups, -1, self.entry_size)
        positions = inputs[1].reshape(self.batches, self.count, -1).astype(np.int64)
        entries = np.ravel_multi_index(tuple(np.moveaxis(positions, 2, 0)), self.limits, mode="clip")
        return np.take_along_axis(table, np.reshape(entries, (self.batches, 1, -1, 1)), 2)


class UpdateSlice(Operator):
    """The first input with the second written over it, from the position in the third on."""

    def evaluate(self, *inputs: Array) -> Array:
        result = inputs[0].copy()
        result[tuple(slice(span.start, span.stop) for span in _spans(self.input, self.inputs[1], inputs[2]))] = inputs[
            1
        ]
        return result


def _spans(whole: Tensor, update: Tensor, corner: Array) -> list[range]:
    axes = zip(corner.ravel().tolist(), whole.shape, update.shape, strict=True)
    return [range(start := min(max(at, 0), extent - size), start + size) for at, extent, size in axes]


def _positions_at(position: int) -> base.Rule:
    def rule(node: Node) -> str | None:
        """Positions must be int16, int32 or int64"""
        kind = node.input(position).type
        return None if kind in ("int16", "int32", "int64") else kind

    return rule


def _gather(
    node: Node, operands: tuple[Tensor, Tensor], output: Tensor, batches: int, groups: int, limits: tuple[int, ...]
) -> Operator:
    op = Gather(node.index, node.operator, operands, output, batches, groups, limits)
    if (known := operands[1].data) is None:
        return op
    if not op.has_entries_at(known):
        raise UnsupportedError(
            f"its positions must lie within {format_shape(limits)} (found {known.min()} to {known.max()})"
        )
    entries = np.ravel_multi_index(tuple(known.reshape(-1, len(limits)).T), limits)
    steps, size = np.unique(np.diff(entries)).tolist() or [0], op.entry_size
    if batches > 1 or len(steps) > 1:
        return op
    axes = [(groups, math.prod(limits) * size), (op.count, steps[0] * size), (size, 1)]
    return strided(node, operands[0], output, int(np.ravel(entries)[0]) * size, axes)


def _parse_gather(node: Node) -> Operator:
    table, positions = node.input(0), node.input(1)
    axis, shared = axis_within(node.options.get("axis", 0), len(table.shape)), node.options.get("batch_dims", 0)
    shared += len(positions.shape) * (shared < 0)
    if not 0 <= shared <= min(axis, len(positions.shape)) or table.shape[:shared] != positions.shape[:shared]:
        shapes = f"{format_shape(table.shape)} and {format_shape(positions.shape)}"
        raise UnsupportedError(f"{shapes} do not share {shared} batch dimensions before axis {axis}")
    base.require_output_shape(node, table.shape[:axis] + positions.shape[shared:] + table.shape[axis + 1 :])
    batches, groups = math.prod(table.shape[:shared]), math.prod(table.shape[shared:axis])
    return _gather(node, (table, positions), node.output, batches, groups, (table.shape[axis],))


def _parse_gather_nd(node: Node) -> Operator:
    table, positions = node.input(0), node.input(1)
    if not positions.shape or positions.shape[-1] > len(table.shape):
        raise UnsupportedError(f"positions of {format_shape(positions.shape)} do not suit {format_shape(table.shape)}")
    depth = positions.shape[-1]
    base.require_output_shape(node, positions.shape[:-1] + table.shape[depth:])
    return _gather(node, (table, positions), node.output, 1, 1, table.shape[:depth])


def _table_type(node: Node) -> str | None:
    """The output must have the table's type, or be float32 from a constant int8 or int4 table"""
    table, kind = node.input(1), node.output.type
    if kind == "float32" and table.type in ("int8", "int4") and table.data is not None and table.quantization:
        return None
    return keeps_type(1)(node)


def _parse_embedding(node: Node) -> list[Operator]:
    positions, table, output = node.input(0), node.input(1), node.output
    if not table.shape:
        raise UnsupportedError("its table must not be a scalar")
    base.require_output_shape(node, positions.shape + table.shape[1:])
    if table.type != output.type and not base.has_one_scale(table):
        table = _in_floats(table)
    if table.type == output.type:
        return [_gather(node, (table, positions), output, 1, 1, table.shape[:1])]
    table = replace(table, type="int8")
    rows = replace(like(table, output.shape), name=output.name)
    gather = _gather(node, (table, positions), rows, 1, 1, table.shape[:1])
    return [gather, Dequantize(node.index, node.operator, (rows,), output)]


def _in_floats(table: Tensor) -> Tensor:
    assert table.quantization is not None
    assert table.data is not None
    scales = table.quantization.scales
    if (scales.size, table.quantization.axis) != (table.shape[0], 0) or table.quantization.zero_points.any():
        raise UnsupportedError("its table must have one valid scale, or one for each row and no zero point")
    return Tensor(table.name, table.shape, "float32", data=np.ascontiguousarray((table.data.T * scales).T))


def _parse_update(node: Node) -> list[Operator]:
    whole, update, corner = map(node.input, range(3))
    fits = len(update.shape) == len(whole.shape) == corner.size and np.less_equal(update.shape, whole.shape).all()
    if not fits or update.type != whole.type:
        shapes = f"{format_shape(update.shape)} {update.type} does not fit in {format_shape(whole.shape)} {whole.type}"
        raise UnsupportedError(f"an update of {shapes} at a position of {corner.size} numbers")
    base.require_output_shape(node, whole.shape)
    if update.shape == whole.shape:
        return [Reshape(node.index, node.operator, (update,), node.output)]
    axes = np.flatnonzero(np.less(update.shape, whole.shape)).tolist()
    if corner.data is None or len(axes) > 1:
        return [UpdateSlice(node.index, node.operator, (whole, update, corner), node.output)]
    # As sections and a concatenation, the updates of a loop can be joined into one.
    axis, operators = axes[0], []
    span = _spans(whole, update, corner.data)[axis]
    for rest in (range(span.start), range(span.stop, whole.shape[axis])):
        operators.append(section(node, whole, like(whole, with_extent(whole.shape, axis, len(rest))), axis, rest))
    return [*operators, joined(node, (operators[0].output, update, operators[1].output), node.output, axis)]


PARSERS = (
    Parser("GATHER", 2, (keeps_type(), _positions_at(1)), _parse_gather, (), carried=(0,)),
    Parser("GATHER_ND", 2, (keeps_type(), _positions_at(1)), _parse_gather_nd, (), carried=(0,)),
    Parser("EMBEDDING_LOOKUP", 2, (_table_type, _positions_at(0)), _parse_embedding, (), carried=(1,)),
    Parser("DYNAMIC_UPDATE_SLICE", 3, (keeps_type(), _positions_at(2)), _parse_update, (), carried=(0, 1)),
)
