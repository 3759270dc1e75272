"""Makes one move of two that follow each other, or none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenac.graph import Array, Model, Operator
from arenac.graph.convolution import Dense
from arenac.graph.movement import Rearrange, Reshape, strided
from arenac.graph.tensor import MAX_RANK, dense_strides
from arenac.passes.tidying import drop_unused
from arenac.passes.wiring import Wiring, origins, reshape, rewritten
from arenac.reference import compute


def composed(first: Rearrange, second: Rearrange) -> Reshape | Rearrange | None:
    """The second on the first's input. None unless its axes can be cut so that each stays within one of the first."""
    places = dense_strides(first.extents)
    corner = [second.offset // place % extent for place, extent in zip(places, first.extents, strict=True)]
    lowest, highest = list(corner), list(corner)
    waiting, axes = list(zip(second.extents, second.strides, strict=True)), []
    while waiting:
        extent, stride = waiting.pop()
        axis = next((axis for axis, place in enumerate(places) if place <= abs(stride)), 0)
        step, left_over = divmod(stride, places[axis])
        if left_over:
            return None
        if (extent - 1) * abs(step) >= first.extents[axis]:
            inner, left_over = divmod(first.extents[axis], abs(step))
            if left_over or inner < 2 or extent % inner:
                return None
            waiting.append((extent // inner, stride * inner))
            extent = inner
        (highest if step > 0 else lowest)[axis] += (extent - 1) * step
        axes.append((extent, step * first.strides[axis]))
    if min(lowest) < 0 or np.greater_equal(highest, first.extents).any() or len(axes) > 2 * MAX_RANK:
        return None
    offset = first.offset + sum(index * stride for index, stride in zip(corner, first.strides, strict=True))
    layer = first if second.is_transpose and first.input.size != first.output.size else second
    return strided(layer, first.input, second.output, offset, reversed(axes))


def merged(first: Rearrange, readers: Sequence[Operator], must_stay: bool) -> tuple[dict[Operator, Operator], bool]:
    """What takes the place of some readers, and whether the first is still needed."""
    pairs = {op: both for op in readers if isinstance(op, Rearrange) and (both := composed(first, op))}
    stays = must_stay or len(pairs) < len(readers)
    # Where the first stays, a slice of its output is cheaper than one with its strides.
    return {op: both for op, both in pairs.items() if not stays or isinstance(both, Reshape)}, stays


def merge_moves(model: Model) -> Model:
    while True:
        model = _without_reshapes_around_moves(model)
        wiring = Wiring(model)
        changes: dict[Operator, list[Operator]] = {}
        for first in (op for op in model.nodes if isinstance(op, Rearrange) and op not in changes):
            pairs, _ = merged(first, wiring.readers[first.output], must_stay=first.output in wiring.outputs)
            changes |= {op: [both] for op, both in pairs.items()}
        if not changes:
            return model
        model = drop_unused(rewritten(model, changes))


def _without_reshapes_around_moves(model: Model) -> Model:
    """A move then reads and writes the shapes that its neighbours use."""
    origin = origins(model)
    moves = [op for op in model.nodes if isinstance(op, Rearrange) and op.input in origin]
    model = drop_unused(rewritten(model, {op: [replace(op, inputs=(origin[op.input],))] for op in moves}))
    wiring = Wiring(model)
    changes: dict[Operator, list[Operator]] = {}
    for op in (op for op in model.nodes if isinstance(op, Rearrange)):
        output = op.output
        while isinstance(reader := wiring.only_reader(output), Reshape):
            output, changes[reader] = reader.output, []
        changes[op] = [replace(op, output=output)]
    return rewritten(model, changes)


def fold_into_weights(model: Model) -> Model:
    """A dense layer takes its inputs in any order, as after PyTorch's flattening of channels-first images."""
    wiring = Wiring(model)
    changes: dict[Operator, list[Operator]] = {}
    for move in (op for op in model.nodes if isinstance(op, Rearrange)):
        if found := dense_after(move, wiring):
            op, order = found
            unmoved = replace(op.input)
            weights = np.take(op.weights, order, 3)
            changes[op] = [reshape(op, move.input, unmoved), replace(op, inputs=(unmoved,), weights=weights)]
    return drop_unused(rewritten(model, changes))


def dense_after(move: Rearrange, wiring: Wiring) -> tuple[Dense, Array] | None:
    """The layer that alone reads the move, if that only shuffles each of its rows, and the order for its weights."""
    tensor = move.output
    while isinstance(op := wiring.only_reader(tensor), Reshape):
        tensor = op.output
    if not isinstance(op, Dense) or not op.weights.size or op.inputs[1:] or move.input.size != tensor.size:
        return None
    rows = compute(move, np.arange(tensor.size, dtype=np.int32)).reshape(-1, op.weights.shape[3])
    order = np.argsort(rows[0])
    return (op, order) if np.array_equal(rows[:, order].ravel(), np.arange(rows.size)) else None
