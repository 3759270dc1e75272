"""Cancels the transposes that converters from PyTorch and ONNX put around each layer.

Layers that work in any order of the axes form regions. Where moving would cost less if a region used the order on the
other side of one of its transposes, it gets that order and a transpose on each edge. merge_moves() then cancels pairs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.movement import Concatenate, MirrorPad, Pad, Rearrange, Reshape, strided
from arenac.graph.reduce import AlongAxes, QuantizedSum, RunningSum
from arenac.graph.tensor import dense_strides, like
from arenac.passes.kinds import is_elementwise
from arenac.passes.moves import dense_after, fold_into_weights, merge_moves, merged
from arenac.passes.tidying import drop_unused, fold_constants, skip_renames
from arenac.passes.wiring import Wiring, rewritten, without_ones

_MOST_ROUNDS = 16
_COST_OF_A_RUN = 8

_Order = tuple[int, ...]
"""For each new axis, the old one."""


@dataclass(frozen=True, eq=False)
class _Region:
    layers: Sequence[Operator]
    rank: int
    sources: Sequence[Tensor]
    results: Sequence[Tensor]
    """Those that something outside reads."""
    inner: frozenset[Tensor]
    """Those that its layers pass to each other."""


def cancel_transposes(model: Model) -> Model:
    model = _tidied(model)
    for _ in range(_MOST_ROUNDS):
        wiring = Wiring(model)
        changes: dict[Operator, list[Operator]] = {}
        claimed: set[Operator] = set()
        for region in _regions(model, wiring):
            edges = dict(_edges(region, wiring))
            gains = {
                order: _gain(region, order, wiring) for order in edges.values() if order and _allows(region, order)
            }
            if max(gains.values(), default=0) > 0 and claimed.isdisjoint(edges):
                claimed.update(edges)
                changes |= _reordered(region, max(gains, key=gains.__getitem__))
        if not changes:
            break
        better = _tidied(merge_moves(fold_constants(drop_unused(rewritten(model, changes)))))
        if sum(map(_cost, better.nodes)) >= sum(map(_cost, model.nodes)):
            break
        model = better
    return model


def _tidied(model: Model) -> Model:
    return drop_unused(skip_renames(fold_into_weights(model)))


def _cost(op: Operator) -> int:
    """Of its move, if it is one: the bytes, and more for each run of them."""
    if not isinstance(op, Rearrange):
        return 0
    return op.output.nbytes + _COST_OF_A_RUN * op.output.size // (op.extents[-1] if op.strides[-1] == 1 else 1)


def _reduces(op: Operator) -> bool:
    return isinstance(op, AlongAxes) and not isinstance(op, RunningSum)


def _rank(op: Operator) -> int:
    return len((op.input if _reduces(op) else op.output).shape)


def _regions(model: Model, wiring: Wiring) -> Iterator[_Region]:
    """A region ends at a reduction, and where the rank changes."""
    members: dict[Operator, list[Operator]] = {}
    for op in model.nodes:
        is_free = is_elementwise(op) or _reduces(op) or isinstance(op, Pad | MirrorPad | Concatenate)
        if not is_free or any(len(tensor.shape) > _rank(op) for tensor in op.inputs):
            continue
        members[op] = [op]
        for other in _neighbours(op, wiring):
            if other in members and _rank(other) == _rank(op) and members[other] is not members[op]:
                smaller, larger = sorted((members[op], members[other]), key=len)
                larger += smaller
                members |= dict.fromkeys(smaller, larger)
    position = {op: number for number, op in enumerate(model.nodes)}
    for group in {id(group): group for group in members.values()}.values():
        layers, within = sorted(group, key=position.__getitem__), set(group)
        inner = frozenset(op.output for op in layers if not _reduces(op))
        sources = dict.fromkeys(tensor for op in layers for tensor in op.inputs if tensor not in inner)
        results = [
            op.output
            for op in layers
            if _reduces(op) or op.output in wiring.outputs or not within.issuperset(wiring.readers[op.output])
        ]
        yield _Region(layers, _rank(layers[0]), list(sources), results, inner)


def _neighbours(op: Operator, wiring: Wiring) -> Iterator[Operator]:
    """A transpose can go only if all of its readers change together."""
    for tensor in op.inputs:
        writer = wiring.writers.get(tensor)
        if isinstance(writer, Rearrange):
            yield from wiring.readers[tensor]
        elif writer and not _reduces(writer):
            yield writer


def _edges(region: _Region, wiring: Wiring) -> Iterator[tuple[Operator, _Order | None]]:
    """The moves next to the region. For a transpose, the order that would make it needless."""
    for tensor in region.sources:
        if isinstance(move := wiring.writers.get(tensor), Rearrange):
            yield move, _order(move, _widened(tensor.shape, region.rank))
    for tensor in region.results:
        for move in (op for op in wiring.readers[tensor] if isinstance(op, Rearrange)):
            back = _inverse(move) if tensor in region.inner else None
            yield move, _order(back, tensor.shape) if back else None


def _inverse(move: Rearrange) -> Rearrange | None:
    if not move.is_transpose:
        return None
    axes = sorted(zip(move.strides, move.extents, dense_strides(move.extents), strict=True), reverse=True)
    _, extents, strides = zip(*axes, strict=True)
    return replace(move, inputs=(move.output,), output=move.input, extents=extents, strides=strides)


def _order(move: Rearrange, shape: tuple[int, ...]) -> _Order | None:
    """In which the axes of the move's output lie in its input. Axes of 1 go where that has its own."""
    strides = move.strides_over(shape) if min(move.strides) > 0 else None
    if strides is None:
        return None
    long = sorted((axis for axis, extent in enumerate(shape) if extent > 1), key=lambda axis: -strides[axis])
    ones, other = [axis for axis, extent in enumerate(shape) if extent == 1], move.input.shape
    if len(other) != len(shape) or len(without_ones(other)) != len(long):
        return (*ones, *long)
    return tuple((ones if extent == 1 else long).pop(0) for extent in other)


def _allows(region: _Region, order: _Order) -> bool:
    """Only a sum of integers gives the same bits in any order."""
    for op in region.layers:
        if isinstance(op, AlongAxes) and not isinstance(op, QuantizedSum):
            axes = [axis for axis in order if axis in op.axes and op.input.shape[axis] > 1]
            if axes != sorted(axes):
                return False
    return True


def _widened(shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    return (1,) * (rank - len(shape)) + shape


def _full_shape(op: Operator) -> tuple[int, ...]:
    """Of its output, with the axes that a reduction leaves out."""
    if isinstance(op, AlongAxes):
        return tuple(1 if axis in op.axes else extent for axis, extent in enumerate(op.input.shape))
    return op.output.shape


def _into(layer: Operator, tensor: Tensor, order: _Order) -> Reshape | Rearrange:
    shape = _widened(tensor.shape, len(order))
    axes = [(shape[axis], dense_strides(shape)[axis]) for axis in order]
    return replace(strided(layer, tensor, like(tensor, (n for n, _ in axes)), 0, axes), name="TRANSPOSE")


def _out_of(layer: Operator, order: _Order) -> Reshape | Rearrange:
    """From a new tensor to the layer's old output."""
    shape = _full_shape(layer)
    turned = like(layer.output, (shape[axis] for axis in order))
    axes = [(shape[axis], dense_strides(turned.shape)[order.index(axis)]) for axis in range(len(order))]
    return replace(strided(layer, turned, layer.output, 0, axes), name="TRANSPOSE")


def _gain(region: _Region, order: _Order, wiring: Wiring) -> int:
    """How much less the moves would cost, once merged."""
    gain, within = 0, set(region.layers)
    for tensor in (tensor for tensor in region.sources if tensor.data is None):
        old, new = wiring.writers.get(tensor), _into(region.layers[0], tensor, order)
        if isinstance(old, Rearrange) and isinstance(new, Rearrange):
            is_private = tensor not in wiring.outputs and within.issuperset(wiring.readers[tensor])
            gain += _cost(old) - _cost_of_merged(old, [new], must_stay=not is_private)
        else:
            gain -= _cost(new)
    for tensor in region.results:
        if isinstance(new := _out_of(wiring.writers[tensor], order), Rearrange) and not dense_after(new, wiring):
            readers = [op for op in wiring.readers[tensor] if op not in within or tensor not in region.inner]
            gain += sum(map(_cost, readers)) - _cost_of_merged(new, readers, must_stay=tensor in wiring.outputs)
    return gain


def _cost_of_merged(first: Rearrange, readers: Sequence[Operator], must_stay: bool) -> int:
    pairs, stays = merged(first, readers, must_stay)
    return _cost(first) * stays + sum(_cost(pairs.get(op, op)) for op in readers)


def _reordered(region: _Region, order: _Order) -> dict[Operator, list[Operator]]:
    turned: dict[Tensor, Tensor] = {}
    changes: dict[Operator, list[Operator]] = {}
    for op in region.layers:
        before = [_into(op, tensor, order) for tensor in dict.fromkeys(op.inputs) if tensor not in turned]
        turned |= {move.input: move.output for move in before}
        after = _out_of(op, order)
        layer = replace(op, inputs=tuple(turned[tensor] for tensor in op.inputs), output=after.input)
        if isinstance(layer, Pad | MirrorPad):
            layer = replace(layer, amounts=tuple(layer.amounts[axis] for axis in order))
        elif isinstance(layer, Concatenate):
            layer = replace(layer, axis=order.index(layer.axis))
        elif isinstance(layer, AlongAxes):
            layer = replace(layer, axes=tuple(sorted(map(order.index, layer.axes))))
        turned |= {} if _reduces(op) else {op.output: layer.output}
        changes[op] = [*before, layer, after]
    return changes
