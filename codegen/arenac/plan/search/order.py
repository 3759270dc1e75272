"""Orders a branching graph for the lowest peak, or for long stages.

The search for the lowest peak extends partial orders one layer at a time. Of two that have run the same layers it
keeps the one with the lower peak, so it is exact until there are more than it may keep.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

from arenac.graph import Model, Operator, State, Tensor
from arenac.graph.movement import Reshape
from arenac.passes import origins

_TRIALS = 300_000
"""Of one partial order with one more layer, for the whole graph."""


@dataclass(frozen=True, eq=False)
class _Partial:
    peak: int
    alive: int
    ready: tuple[int, ...]
    last: int = -1
    before: "_Partial | None" = None


class _Graph:
    """Sets of layers are bit masks."""

    def __init__(self, model: Model) -> None:
        origin, ops = origins(model), model.nodes
        writer: dict[Tensor | State, int] = {}
        readers: dict[Tensor, int] = dict.fromkeys((origin.get(t, t) for t in model.outputs), 1 << len(ops))
        self.needs, self.followers = [0] * len(ops), [list[int]() for _ in ops]
        for i, op in enumerate(ops):
            for earlier in {writer[each] for each in (*op.inputs, *op.states) if each in writer}:
                self.needs[i] |= 1 << earlier
                self.followers[earlier].append(i)
            writer |= dict.fromkeys((op.output, *op.states), i)
            for tensor in op.inputs:
                readers[origin.get(tensor, tensor)] = readers.get(origin.get(tensor, tensor), 0) | 1 << i
        self._makes = [0 if isinstance(op, Reshape) else op.output.nbytes for op in ops]
        self._frees = [
            [
                (readers.get(root, 0), root.nbytes)
                for root in {origin.get(t, t) for t in (*op.inputs, op.output)}
                if root.data is None
            ]
            for op in ops
        ]
        alive = sum(tensor.nbytes for tensor in model.inputs)
        self.start = _Partial(alive, alive, tuple(i for i, needs in enumerate(self.needs) if not needs))

    def after(self, partial: _Partial, done: int, layer: int) -> _Partial:
        """`done` includes the layer."""
        during = partial.alive + self._makes[layer]
        alive = during - sum(size for readers, size in self._frees[layer] if not readers & ~done)
        freed = (each for each in self.followers[layer] if not self.needs[each] & ~done)
        ready = tuple(sorted((*(each for each in partial.ready if each != layer), *freed)))
        return _Partial(max(partial.peak, during), alive, ready, layer, partial)


def _peak_as_given(graph: _Graph) -> int:
    partial, done = graph.start, 0
    for layer in range(len(graph.needs)):
        done |= 1 << layer
        partial = graph.after(partial, done, layer)
    return partial.peak


def lifetime_bound(model: Model) -> int:
    """The largest sum of whole tensors that are alive at once, in the model's order."""
    return _peak_as_given(_Graph(model))


def lowest_peak_order(model: Model) -> Model:
    """The file's order stays unless another is better."""
    graph, count = _Graph(model), len(model.nodes)
    given = _peak_as_given(graph)
    partials = {0: graph.start}
    for _ in range(count):
        longer: dict[int, _Partial] = {}
        trials = _TRIALS // count + 1
        for done, partial in sorted(partials.items(), key=lambda item: (item[1].peak, item[1].alive)):
            for layer in partial.ready[: max(0, trials)]:
                key = done | 1 << layer
                next_one = graph.after(partial, key, layer)
                if next_one.peak < (longer[key].peak if key in longer else given):
                    longer[key] = next_one
            trials -= len(partial.ready)
        partials = longer
    if not partials:
        return model
    ops: list[Operator] = []
    (partial,) = partials.values()
    while partial.before:
        ops.append(model.nodes[partial.last])
        partial = partial.before
    return replace(model, nodes=tuple(reversed(ops)))


def chained_order(model: Model) -> Model:
    """Computes each layer's largest input last, so that the two can share a stage: attention's values before its
    scores. The file's order stays unless a larger tensor then goes straight to its reader."""
    writer: dict[Tensor | State, Operator] = {}
    needs: dict[Operator, list[Operator]] = {}
    for op in model.nodes:
        sources = (*op.states, *sorted(op.inputs, key=lambda tensor: tensor.nbytes))
        needs[op] = [writer[each] for each in sources if each in writer]
        writer |= dict.fromkeys((op.output, *op.states), op)
    read = {op for earlier in needs.values() for op in earlier}
    ordered: dict[Operator, None] = {}
    pending = [op for op in reversed(model.nodes) if op not in read]
    while pending:
        if missing := [op for op in needs[pending[-1]] if op not in ordered]:
            pending += reversed(missing)
        else:
            ordered[pending.pop()] = None
    chained = replace(model, nodes=tuple(ordered))
    return chained if _largest_waiting(chained) < _largest_waiting(model) else model


def _largest_waiting(model: Model) -> int:
    """Of the results that the next layer does not read."""
    return max((op.output.nbytes for op, after in pairwise(model.nodes) if op.output not in after.inputs), default=0)
