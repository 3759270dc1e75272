"""Rewrites each layer to compute only the rows that were chosen for it, with a History for the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.history import History, history_states
from arenac.graph.movement import joined, section
from arenac.graph.tensor import like, with_extent
from arenac.passes.lists import limit_concatenations
from arenac.passes.sliding.rows import Rows, runs
from arenac.passes.sliding.window import window_of
from arenac.passes.tidying import drop_unused, number_parts, separate_outputs
from arenac.passes.wiring import reshape
from arenac.reference import Values
from arenac.reference.evaluation import evaluate_layer


def reusing_models(model: Model) -> Iterator[tuple[Model, Rows | None]]:
    """The simplified model with all the reuse that there is, and then with ever fewer histories, for less RAM."""
    front = window_of(model)
    if front is None:
        yield model, None
        return
    rows = Rows(model, front, len(front.new))
    with_history = [op for op in model.nodes if op in rows.localities and rows.choices[op].remembered]
    for quarters in dict.fromkeys(len(with_history) * part // 4 for part in (4, 3, 2, 1, 0)):
        last = model.nodes.index(with_history[quarters - 1]) + 1 if quarters else 0
        fewer = rows if quarters == len(with_history) else Rows(model, front, rows.hop, set(model.nodes[:last]))
        rewritten = drop_unused(replace(model, nodes=_Rewriter(fewer).nodes()))
        yield number_parts(separate_outputs(limit_concatenations(rewritten))), fewer


class _Rewriter:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._nodes: list[Operator] = []
        self._held: dict[Tensor, tuple[Tensor, Array]] = {}
        """For each tensor along time, the one that stands for it, and which of its rows that has."""

    def nodes(self) -> tuple[Operator, ...]:
        rows = self._rows
        for op in rows.model.nodes:
            if op is rows.front:
                self._recall(op, op.input)
            elif op in rows.localities:
                self._recall(op, self._compute(op))
            else:
                self._nodes.append(op)
        return tuple(self._nodes)

    @cached_property
    def _at_rest(self) -> Values:
        """The tensors along time, for a window of zeros."""
        rows, front = self._rows, self._rows.front
        values = Values({front.output: np.full(front.output.shape, front.states[0].initial.flat[0])})
        for op in (op for op in rows.localities if op.output in rows.axes):
            values[op.output] = evaluate_layer(op, values)
        return values

    def _add(self, op: Operator) -> Tensor:
        self._nodes.append(op)
        return op.output

    def _with_rows(self, tensor: Tensor, count: int) -> Tensor:
        if tensor not in self._rows.axes:
            return tensor
        return like(tensor, with_extent(tensor.shape, self._rows.axes[tensor], count))

    def _section(self, layer: Operator, source: Tensor, axis: int, rows: range) -> Tensor:
        if len(rows) == source.shape[axis]:
            return source
        output = like(source, with_extent(source.shape, axis, len(rows)))
        return self._add(section(replace(layer, name="ROWS"), source, output, axis, rows))

    def _join(self, layer: Operator, parts: Sequence[Tensor], axis: int) -> Tensor:
        if len(parts) == 1:
            return parts[0]
        output = like(parts[0], with_extent(parts[0].shape, axis, sum(part.shape[axis] for part in parts)))
        return self._add(joined(replace(layer, name="ROWS"), parts, output, axis))

    def _take(self, layer: Operator, tensor: Tensor, spans: Sequence[range]) -> Tensor:
        """Those rows of an input, one span after the other."""
        if tensor not in self._held:
            return tensor
        (holder, held), axis = self._held[tensor], self._rows.axes[tensor]
        places: list[range] = []
        for span in spans:
            start = int(np.searchsorted(held, span.start))
            first = places.pop().start if places and places[-1].stop == start else start
            places.append(range(first, start + len(span)))
        return self._join(layer, [self._section(layer, holder, axis, each) for each in places], axis)

    def _over(self, op: Operator, pieces: Sequence[range]) -> Tensor:
        """Adds the layer for runs of rows, whose inputs it takes as if they had no gaps between them."""
        rows, local = self._rows, self._rows.localities[op]
        spans = [rows.reads(op, piece) for piece in pieces]
        inputs = {tensor: self._take(op, tensor, spans) for tensor in dict.fromkeys(op.inputs)}
        output = self._with_rows(op.output, sum(map(len, pieces)))
        shorter = replace(op, inputs=tuple(inputs[tensor] for tensor in op.inputs), output=output)
        return self._add(local.refit(shorter, local.start(pieces[0].start) - spans[0].start * local.unit))

    def _compute(self, op: Operator) -> Tensor:
        """One layer does for all runs of rows, unless its windows overlap or reach padding."""
        rows, local = self._rows, self._rows.localities[op]
        pieces = list(rows.pieces(op))
        is_seamless = len({local.start(wide.start) % local.unit for _, wide in pieces}) == 1 and all(
            wanted == wide
            and local.span(wide) == rows.reads(op, wide)
            and len(local.span(wide)) * local.unit == len(wide) * local.stride
            for wanted, wide in pieces
        )
        if is_seamless or local.axis is None:
            return self._over(op, [wide for _, wide in pieces])
        parts = []
        for wanted, wide in pieces:
            within = range(wanted.start - wide.start, wanted.stop - wide.start)
            parts.append(self._section(op, self._over(op, [wide]), local.axis, within))
        return self._join(op, parts, local.axis)

    def _recall(self, op: Operator, computed: Tensor) -> None:
        """A tensor that has all its rows stays the one that other layers and the outputs name."""
        rows, whole, choice = self._rows, op.output, self._rows.choices[op]
        if whole not in rows.axes:
            return
        axis, held, old = rows.axes[whole], np.union1d(choice.computed, choice.recalled), choice.remembered
        holder = computed
        if old:
            shift, at = rows.motions[whole].shift, int(np.searchsorted(choice.computed, old.stop))
            at_rest = np.take(self._at_rest[whole], range(old.start + shift, old.stop + shift), axis)
            history = History(
                *(op.index, op.name if op is rows.front else "HISTORY", (computed,), self._with_rows(whole, held.size)),
                *(axis, range(at, at + shift), tuple(runs(choice.recalled - old.start))),
                states=history_states(whole.name, at_rest, axis),
            )
            holder = self._add(history)
        if held.size == rows.length(whole):
            holder = self._add(reshape(op, holder, whole))
        self._held[whole] = holder, held
