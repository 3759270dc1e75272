"""Operators that take positions from a tensor."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph.convert import Dequantize
from arenac.graph.layer import Definition, Layer, Rule, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.movement import Reshape, joined, section, strided
from arenac.graph.rules import keeps_type
from arenac.graph.tensor import Array, Shape, Tensor, has_one_scale, like, with_extent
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


class UpdateSlice(Operator):
    """The first input with the second written over it, from the position in the third on."""


def updated_spans(whole: Tensor, update: Tensor, corner: Array) -> list[range]:
    """The indices that an update covers along each axis. One that would stick out is moved inside."""
    axes = zip(corner.ravel().tolist(), whole.shape, update.shape, strict=True)
    return [range(start := min(max(at, 0), extent - size), start + size) for at, extent, size in axes]


def _positions_at(position: int) -> Rule:
    def rule(layer: Layer) -> str | None:
        """Positions must be int16, int32 or int64"""
        kind = layer.input(position).type
        return None if kind in ("int16", "int32", "int64") else kind

    return rule


def _gather(
    layer: Layer, operands: tuple[Tensor, Tensor], output: Tensor, batches: int, groups: int, limits: tuple[int, ...]
) -> Operator:
    op = Gather(layer.index, layer.name, operands, output, batches, groups, limits)
    if (known := operands[1].data) is None:
        return op
    if not op.has_entries_at(known):
        raise UnsupportedError(
            f"its positions must lie within {format_shape(limits)} (found {known.min()} to {known.max()})"
        )
    entries = np.ravel(np.ravel_multi_index(tuple(known.reshape(-1, len(limits)).T), limits))
    if batches > 1 or (steps := _even_steps(entries)) is None:
        return op
    size = op.entry_size
    axes = [(groups, math.prod(limits) * size), *((count, step * size) for count, step in steps), (size, 1)]
    return strided(layer, operands[0], output, int(entries[0]) * size, axes)


def _even_steps(entries: Array) -> list[tuple[int, int]] | None:
    """The counts and steps of two axes that give the entries, as the frames of a signal do, if there are such."""
    steps = np.diff(entries, append=entries[-1])
    width = 1 + int(np.argmax(np.append(steps[:-1] != steps[0], True)))
    if entries.size % width:
        return None
    height, down, across = entries.size // width, int(entries[width % entries.size] - entries[0]), int(steps[0])
    grid = entries[0] + np.add.outer(down * np.arange(height), across * np.arange(width))
    return [(height, down), (width, across)] if np.array_equal(grid.ravel(), entries) else None


def _gathered_shape(layer: Layer, axis: int, shared: int) -> Shape:
    """`shared` is the number of batch axes that the table and the positions have in common."""
    table, positions = layer.input(0).shape, layer.input(1).shape
    if not 0 <= shared <= min(axis, len(positions)) or table[:shared] != positions[:shared]:
        shapes = f"{format_shape(table)} and {format_shape(positions)}"
        raise UnsupportedError(f"{shapes} do not share {shared} batch dimensions before axis {axis}")
    return table[:axis] + positions[shared:] + table[axis + 1 :]


def _along_axis(layer: Layer, axis: int, shared: int) -> Operator:
    table = layer.input(0)
    batches, groups = math.prod(table.shape[:shared]), math.prod(table.shape[shared:axis])
    return _gather(layer, (table, layer.input(1)), layer.output, batches, groups, (table.shape[axis],))


def _points_shape(layer: Layer) -> Shape:
    table, positions = layer.input(0).shape, layer.input(1).shape
    if not positions or positions[-1] > len(table):
        raise UnsupportedError(f"positions of {format_shape(positions)} do not suit {format_shape(table)}")
    return positions[:-1] + table[positions[-1] :]


def _points(layer: Layer) -> Operator:
    table, positions = layer.input(0), layer.input(1)
    return _gather(layer, (table, positions), layer.output, 1, 1, table.shape[: positions.shape[-1]])


def _table_type(layer: Layer) -> str | None:
    """The output must have the table's type, or be float32 from a constant int8 or int4 table"""
    table, kind = layer.input(0), layer.output.type
    if kind == "float32" and table.type in ("int8", "int4") and table.data is not None and table.quantization:
        return None
    return keeps_type(layer)


def _embedded_shape(layer: Layer) -> Shape:
    if not layer.input(0).shape:
        raise UnsupportedError("its table must not be a scalar")
    return layer.input(1).shape + layer.input(0).shape[1:]


def _embedding(layer: Layer) -> list[Operator]:
    table, positions, output = layer.input(0), layer.input(1), layer.output
    if table.type != output.type and not has_one_scale(table):
        table = _in_floats(table)
    if table.type == output.type:
        return [_gather(layer, (table, positions), output, 1, 1, table.shape[:1])]
    table = replace(table, type="int8")
    rows = replace(like(table, output.shape), name=output.name)
    gather = _gather(layer, (table, positions), rows, 1, 1, table.shape[:1])
    return [gather, Dequantize(layer.index, layer.name, (rows,), output)]


def _in_floats(table: Tensor) -> Tensor:
    assert table.quantization is not None
    assert table.data is not None
    scales = table.quantization.scales
    if (scales.size, table.quantization.axis) != (table.shape[0], 0) or table.quantization.zero_points.any():
        raise UnsupportedError("its table must have one valid scale, or one for each row and no zero point")
    return Tensor(table.name, table.shape, "float32", data=np.ascontiguousarray((table.data.T * scales).T))


def _update(layer: Layer) -> list[Operator]:
    whole, update, corner = map(layer.input, range(3))
    fits = len(update.shape) == len(whole.shape) == corner.size and np.less_equal(update.shape, whole.shape).all()
    if not fits or update.type != whole.type:
        shapes = f"{format_shape(update.shape)} {update.type} does not fit in {format_shape(whole.shape)} {whole.type}"
        raise UnsupportedError(f"an update of {shapes} at a position of {corner.size} numbers")
    if update.shape == whole.shape:
        return [Reshape(layer.index, layer.name, (update,), layer.output)]
    axes = np.flatnonzero(np.less(update.shape, whole.shape)).tolist()
    if corner.data is None or len(axes) > 1:
        return [UpdateSlice(layer.index, layer.name, (whole, update, corner), layer.output)]
    # As sections and a concatenation, the updates of a loop can be joined into one.
    axis, operators = axes[0], []
    span = updated_spans(whole, update, corner.data)[axis]
    for rest in (range(span.start), range(span.stop, whole.shape[axis])):
        operators.append(section(layer, whole, like(whole, with_extent(whole.shape, axis, len(rest))), axis, rest))
    return [*operators, joined(layer, (operators[0].output, update, operators[1].output), layer.output, axis)]


GATHER = Definition(_along_axis, (keeps_type, _positions_at(1)), shape=_gathered_shape, inputs=2, carried=(0,))
GATHER_POINTS = Definition(_points, (keeps_type, _positions_at(1)), shape=_points_shape, inputs=2, carried=(0,))
EMBEDDING = Definition(_embedding, (_table_type, _positions_at(1)), shape=_embedded_shape, inputs=2, carried=(0,))
UPDATE_SLICE = Definition(_update, (keeps_type, _positions_at(2)), inputs=3, carried=(0, 1))
