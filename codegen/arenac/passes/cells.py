"""Recognises the steps of a float LSTM or GRU among plain layers, by what they compute."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from arenac.graph import Array, Model, Operator
from arenac.graph.accumulation import FloatArithmetic
from arenac.graph.convolution import Dense
from arenac.graph.functions import Function, Unary
from arenac.graph.plain import Arithmetic
from arenac.passes.expressions import Expressions, Polynomial, Run, is_unbounded


@dataclass(frozen=True, eq=False)
class GateSum:
    """A bias, plus weights times the step's input, plus weights times the step before's result."""

    bias: Array
    source: Run | None = None
    from_input: Array | None = None
    before: "CellStep | None" = None
    from_hidden: Array | None = None


@dataclass(frozen=True, eq=False)
class CellStep:
    op: Operator
    """It writes the hidden state."""
    is_gru: bool
    gates: tuple[GateSum | None, ...]
    """In the fused operator's order. A GRU's fourth is the part of the candidate that the reset gate scales.

    In a first step the state is zero, so a gate that only scales it is None.
    """
    source: Run
    before: "CellStep | None"
    cell: Run | None = None

    @classmethod
    def opening(cls, op: Operator, cell: Run | None) -> "CellStep":
        """A step from any other state than zero. It stays as it is, and gives the next step its state."""
        return cls(op, cell is None, (), Run.whole(op.output), None, cell)


def cell_steps(model: Model) -> Iterator[CellStep]:
    finder = _CellFinder(model)
    for op in model.nodes:
        if isinstance(op, Arithmetic) and op.output.type == "float32" and (step := finder.step_of(op)):
            yield step


class _CellFinder:
    def __init__(self, model: Model) -> None:
        self._states: dict[Run, CellStep] = {}
        """The hidden states and cells that were found."""
        self._expressions = Expressions(model, self._states)
        self._polynomial, self._writers = self._expressions.polynomial, self._expressions.writers

    def step_of(self, op: Operator) -> CellStep | None:
        hidden = self._polynomial(Run.whole(op.output))
        step = self._lstm(op, hidden) or self._gru(op, hidden) or self._after_a_constant(op, hidden)
        if step:
            self._states |= dict.fromkeys(filter(None, (Run.whole(op.output), step.cell)), step)
        return step

    def _lstm(self, op: Operator, hidden: Polynomial) -> CellStep | None:
        """hidden = show * tanh(cell), and cell = keep * the cell before + admit * tanh(candidate)."""
        for show, squashed in _pairs(hidden, 1) if len(hidden) == 1 else ():
            cell = self._argument(squashed, Function.TANH)
            terms = self._polynomial(cell) if cell else {}
            kept = [(keep, old) for keep, old in _pairs(terms, 1) if self._is_cell(old)]
            for admit, candidate in _pairs(terms, 1) if cell and len(terms) == 1 + len(kept) <= 2 else ():
                gates = [self._gate(admit), *(self._gate(keep) for keep, _ in kept)]
                gates += [self._gate(candidate, Function.TANH), self._gate(show)]
                before = self._states[kept[0][1]] if kept else None
                if cell and (step := _step(op, False, gates, before)):
                    step = step if kept else replace(step, gates=(step.gates[0], None, *step.gates[1:]))
                    return replace(step, cell=cell)
            is_gated = self._argument(show, Function.LOGISTIC) and any(map(self._is_gated_curve, _pairs(terms, 1)))
            if is_gated and not kept and len(terms) > 1:
                return CellStep.opening(op, cell)
        return None

    def _is_gated_curve(self, pair: tuple[Run, Run]) -> bool:
        return bool(self._argument(pair[0], Function.LOGISTIC) and self._argument(pair[1], Function.TANH))

    def _gru(self, op: Operator, hidden: Polynomial) -> CellStep | None:
        """hidden = update * the hidden state before + (1 - update) * tanh(from the input + reset * from that state)."""
        for update, candidate in _pairs(hidden, -1):
            olds = [old for gate, old in _pairs(hidden, 1) if gate == update and self._result_of(old)]
            argument = self._argument(candidate, Function.TANH)
            if not argument or hidden.get((candidate,)) != 1 or not self._is_gated_curve((update, candidate)):
                continue
            if len(hidden) != 2 + len(olds):
                if not olds and len(hidden) == 3 and sum(update in runs for runs in hidden) == 2:
                    return CellStep.opening(op, None)
                continue
            terms = self._polynomial(argument)
            resets = {run for runs in terms for run in runs if self._argument(run, Function.LOGISTIC)}
            plain = self._sum({runs: factor for runs, factor in terms.items() if resets.isdisjoint(runs)}, update)
            scaled = {
                tuple(run for run in runs if run not in resets): factor
                for runs, factor in terms.items()
                if not resets.isdisjoint(runs)
            }
            reset_sum = self._sum(scaled, update)
            before = self._result_of(olds[0]) if olds else None
            is_linear = all(sum(run in resets for run in runs) <= 1 for runs in terms)
            if len(resets) > 1 or not (is_linear and plain and reset_sum) or plain.before or reset_sum.source:
                continue
            gates = [self._gate(update), *map(self._gate, resets)]
            step = _step(op, True, gates, before)
            if step and plain.source == step.source and reset_sum.before is before:
                return replace(step, gates=(*step.gates, *[None] * (not resets), plain, reset_sum))
        return None

    def _after_a_constant(self, op: Operator, hidden: Polynomial) -> CellStep | None:
        """From a constant state, a GRU's first step looks like one from zero, plus its update gate times that state."""
        steps = [step for runs in hidden if len(runs) == 1 and (step := self._result_of(runs[0]))]
        gates = [run for runs in hidden for run in runs if self._argument(run, Function.LOGISTIC)]
        is_first = len(hidden) == 2 and len(steps) == len(gates) == 1 and steps[0].is_gru and not steps[0].before
        return CellStep.opening(op, None) if is_first else None

    def _result_of(self, run: Run) -> CellStep | None:
        """The step whose hidden state it is."""
        step = self._states.get(run)
        return step if step and run.tensor is step.op.output else None

    def _is_cell(self, run: Run) -> bool:
        return run in self._states and not self._result_of(run)

    def _argument(self, run: Run, function: Function) -> Run | None:
        op = self._writers.get(run.tensor)
        is_curve = isinstance(op, Unary) and op.function is function
        return self._expressions.origin(run._replace(tensor=op.input)) if op and is_curve else None

    def _gate(self, run: Run, function: Function = Function.LOGISTIC) -> GateSum | None:
        argument = self._argument(run, function)
        return self._sum(self._polynomial(argument), run) if argument else None

    def _sum(self, terms: Polynomial, like: Run) -> GateSum | None:
        """None unless it is constants, plus at most one dense layer over an input and one over a hidden state."""
        total = GateSum(np.zeros(like.length))
        for runs, factor in terms.items():
            if len(runs) > 1:
                return None
            if (constant := runs[0].values if runs else 1) is not None:
                total = replace(total, bias=total.bias + factor * constant)
                continue
            if factor != 1 or (product := self._dense(runs[0])) is None:
                return None
            weights, bias, source = product
            before, total = self._state_in(source), replace(total, bias=total.bias + bias)
            if before and not total.before:
                total = replace(total, before=before, from_hidden=weights)
            elif not before and not total.source:
                total = replace(total, source=source, from_input=weights)
            else:
                return None
        return total

    def _state_in(self, run: Run) -> CellStep | None:
        """The step whose hidden state the run equals."""
        match list(self._polynomial(run).items()):
            case [((only,), 1)]:
                return self._result_of(only)
        return None

    def _dense(self, run: Run) -> tuple[Array, Array, Run] | None:
        """The weights, the bias and the input of some outputs of a dense layer."""
        op = self._writers.get(run.tensor)
        if not isinstance(op, Dense) or op.inputs[1:] or not isinstance(how := op.arithmetic, FloatArithmetic):
            return None
        row, first = divmod(run.start, op.channels)
        if first + run.length > op.channels or not is_unbounded(how.low, how.high):
            return None
        channels = slice(first, first + run.length)
        weights = op.weights.reshape(op.channels, -1)[channels]
        source = self._expressions.origin(Run(op.input, row * op.depth, op.depth))
        return weights if how.scales is None else weights * how.scales[channels, None], op.bias[channels], source


def _pairs(terms: Polynomial, factor: int) -> Iterator[tuple[Run, Run]]:
    """The products of two runs that have this coefficient, each in both orders."""
    for runs in (runs for runs, own in terms.items() if own == factor and len(runs) == 2):
        yield from permutations(runs, 2)


def _step(op: Operator, is_gru: bool, gates: list[GateSum | None], before: CellStep | None) -> CellStep | None:
    """Each gate must read the same input, and the same step before."""
    source = gates[0] and gates[0].source
    is_whole = all(gate and gate.source == source and gate.before is before for gate in gates)
    return CellStep(op, is_gru, tuple(gates), source, before) if isinstance(source, Run) and is_whole else None
