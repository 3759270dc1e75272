"""Joins concatenations that only feed slices and further concatenations.

A loop that collects its results takes its list apart and puts it together in each round. This leaves one copy of each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.movement import Concatenate, Rearrange, Reshape, joined, section
from arenac.graph.tensor import dense_strides, like, with_extent
from arenac.passes.wiring import Wiring, reshape, rewritten

MAX_INPUTS = 16
"""Of one concatenation, since each takes a parameter and room on the stack."""

_Piece = tuple[Tensor, range]
"""Some indices of a tensor along the list's axis."""


def join_lists(model: Model) -> Model:
    wiring = Wiring(model)
    lists: dict[Tensor, tuple[int, list[_Piece]]] = {}
    changes: dict[Operator, list[Operator]] = {}
    for op in model.nodes:
        if isinstance(op, Concatenate):
            axis, pieces = op.axis, []
            for tensor in op.inputs:
                pieces += lists[tensor][1] if tensor in lists else [(tensor, range(tensor.shape[axis]))]
        elif op.inputs and op.input in lists:
            axis, whole = lists[op.input]
            pieces = list(_within(whole, _span(op, axis) or range(0)))
        else:
            continue
        keeps_axis = op.output.shape == _shape(pieces, axis) and op.output not in wiring.outputs
        if keeps_axis and all(_continues_list(reader, axis) for reader in wiring.readers[op.output]):
            lists[op.output], changes[op] = (axis, pieces), []
        elif any(tensor in lists for tensor in op.inputs):
            changes[op] = list(_assembled(op, pieces, axis))
    return rewritten(model, changes)


def _continues_list(op: Operator, axis: int) -> bool:
    return op.axis == axis if isinstance(op, Concatenate) else _span(op, axis) is not None


def _span(op: Operator, axis: int) -> range | None:
    """The indices along the axis, if the layer takes just those."""
    if isinstance(op, Reshape) and op.output.shape == op.input.shape:
        return range(op.input.shape[axis])
    if not isinstance(op, Rearrange):
        return None
    extent, start = op.input.shape[axis], op.offset // dense_strides(op.input.shape)[axis]
    span = range(start, start + op.output.size * extent // op.input.size)
    same = section(op, op.input, op.output, axis, span)
    is_section = isinstance(same, Rearrange) and (same.offset, same.extents, same.strides) == (
        op.offset,
        op.extents,
        op.strides,
    )
    return span if is_section and span.stop <= extent else None


def _within(pieces: Sequence[_Piece], span: range) -> Iterator[_Piece]:
    start = 0
    for tensor, indices in pieces:
        if part := indices[max(span.start - start, 0) : max(span.stop - start, 0)]:
            yield tensor, part
        start += len(indices)


def _shape(pieces: Sequence[_Piece], axis: int) -> tuple[int, ...]:
    return with_extent(pieces[0][0].shape, axis, sum(len(indices) for _, indices in pieces))


def _assembled(op: Operator, pieces: Sequence[_Piece], axis: int) -> Iterator[Operator]:
    sources = []
    for tensor, indices in pieces:
        is_whole = len(indices) == tensor.shape[axis]
        sources.append(tensor if is_whole else like(tensor, with_extent(tensor.shape, axis, len(indices))))
        if not is_whole:
            yield section(op, tensor, sources[-1], axis, indices)
    shape = _shape(pieces, axis)
    result = op.output if op.output.shape == shape else like(op.output, shape)
    yield joined(op, sources, result, axis)
    if result is not op.output:
        yield reshape(op, result, op.output)


def limit_concatenations(model: Model) -> Model:
    return rewritten(model, {op: _in_groups(op) for op in model.nodes if isinstance(op, Concatenate)})


def _in_groups(op: Concatenate) -> list[Operator]:
    if len(op.inputs) <= MAX_INPUTS:
        return [op]
    groups: list[Operator] = []
    for start in range(0, len(op.inputs), MAX_INPUTS):
        group = op.inputs[start : start + MAX_INPUTS]
        shape = with_extent(op.output.shape, op.axis, sum(tensor.shape[op.axis] for tensor in group))
        groups.append(joined(op, group, like(op.output, shape), op.axis))
    return [*groups, *_in_groups(replace(op, inputs=tuple(group.output for group in groups)))]
