"""One direction of a recurrent layer: as a fused operator where one fits, and else step by step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from arenac.graph import Array, Operator, State, Tensor
from arenac.graph.layer import Activation
from arenac.graph.plain import Binary
from arenac.graph.recurrent import AssignVariable, FloatGru, FloatLstm, ReadVariable, Rnn
from arenac.readers.onnx.arithmetic import clipped
from arenac.readers.onnx.control import require_rounds
from arenac.readers.onnx.products import product
from arenac.readers.onnx.steps import Step
from arenac.readers.onnx.values import Value, stacked, where

Curve = Callable[[Value], Value]
_FUSED_ACTIVATIONS = {"tanh": Activation.TANH, "relu": Activation.RELU}
_LSTM_GATES = [0, 2, 3, 1]
"""ONNX's gates are input, output, forget and cell."""


@dataclass(frozen=True)
class RnnCell:
    weights: Value
    recurrence: Value
    """Both by gate and unit, and then by input."""
    bias: Value
    """Those of the input, and then those of the state."""
    curves: Sequence[Curve]
    curve_names: Sequence[str]
    clip: float | None

    @property
    def units(self) -> int:
        return self.recurrence.shape[1]

    def activated(self, number: int, sums: Value) -> Value:
        return self.curves[number](sums if self.clip is None else clipped(sums, -self.clip, self.clip))

    def gate(self, values: Value, number: int, count: int = 1) -> Value:
        return values.section(-1, number * self.units, (number + count) * self.units)

    def from_input(self, x: Value) -> Value:
        return product(x, self.weights.swapped()) + self.bias.entry(0, 0)

    def from_state(self, hidden: Value, first: int, count: int) -> Value:
        weights, bias = (self.gate(each, first, count) for each in (self.recurrence.swapped(), self.bias.entry(0, 1)))
        return product(hidden, weights) + bias

    def advanced(self, sums: Value, states: Sequence[Value]) -> list[Value]:
        """The next states, from one step's sums over the input."""
        return [self.activated(0, sums + self.from_state(states[0], 0, 1))]

    def fused(self) -> Callable[..., Operator] | None:
        """Takes the fields that all recurrent operators have."""
        if not self.is_plain or not (activation := _FUSED_ACTIVATIONS.get(self.curve_names[0])):
            return None
        return partial(Rnn, weights=self.side_by_side[0], bias=self.biases.sum(0)[0], activation=activation)

    @property
    def is_plain(self) -> bool:
        return self.clip is None and all(each.is_constant for each in (self.weights, self.recurrence, self.bias))

    @property
    def side_by_side(self) -> Array:
        both = np.hstack([self.weights.known("weights"), self.recurrence.known("weights")])
        return both.reshape(-1, self.units, both.shape[1])

    @property
    def biases(self) -> Array:
        return self.bias.known("biases").reshape(2, -1, self.units)


@dataclass(frozen=True)
class GruCell(RnnCell):
    resets_after: bool

    def advanced(self, sums: Value, states: Sequence[Value]) -> list[Value]:
        (hidden,) = states
        recurrent = self.from_state(hidden, 0, 3 if self.resets_after else 2)
        gates = self.activated(0, self.gate(sums, 0, 2) + self.gate(recurrent, 0, 2))
        update, reset = self.gate(gates, 0), self.gate(gates, 1)
        recalled = reset * self.gate(recurrent, 2) if self.resets_after else self.from_state(reset * hidden, 2, 1)
        candidate = self.activated(1, self.gate(sums, 2) + recalled)
        return [candidate + update * (hidden - candidate)]

    def fused(self) -> Callable[..., Operator] | None:
        if not (self.is_plain and self.resets_after and list(self.curve_names) == ["sigmoid", "tanh"]):
            return None
        of_input, of_state = self.biases
        bias = np.vstack([of_input[:2] + of_state[:2], of_input[2:]])
        return partial(FloatGru, weights=self.side_by_side, bias=bias, reset_bias=of_state[2])


@dataclass(frozen=True)
class LstmCell(RnnCell):
    peepholes: Value | None
    couples_gates: bool

    def advanced(self, sums: Value, states: Sequence[Value]) -> list[Value]:
        hidden, cell = states
        sums = sums + self.from_state(hidden, 0, 4)

        def opened(number: int, seen: Value) -> Value:
            total = self.gate(sums, number)
            return self.activated(0, total + seen * self.gate(self.peepholes, number) if self.peepholes else total)

        admit = opened(0, cell)
        keep = admit.constant(1) - admit if self.couples_gates else opened(2, cell)
        cell = keep * cell + admit * self.activated(1, self.gate(sums, 3))
        return [opened(1, cell) * self.curves[2](cell), cell]

    def fused(self) -> Callable[..., Operator] | None:
        gates, inner, outer = self.curve_names
        is_usual = gates == "sigmoid" and inner == outer and inner in _FUSED_ACTIVATIONS and not self.couples_gates
        if not (self.is_plain and is_usual) or (self.peepholes and not self.peepholes.is_constant):
            return None
        peepholes = None
        if self.peepholes:
            three = self.peepholes.known("peepholes").reshape(3, -1)
            peepholes = np.vstack([three, np.zeros_like(three[:1])])[_LSTM_GATES]
        return partial(
            FloatLstm,
            weights=self.side_by_side[_LSTM_GATES],
            bias=self.biases.sum(0)[_LSTM_GATES],
            peepholes=peepholes,
            norms=None,
            couples_gates=False,
            activation=_FUSED_ACTIVATIONS[inner],
            cell_limit=np.inf,
            projection=None,
            projection_limit=np.inf,
        )


def run_cell(cell: RnnCell, x: Value, states: Sequence[Value], lengths: Value | None, backwards: bool) -> list[Value]:
    """From time x batch x inputs: all hidden states, and then the last of each state."""
    operator = None if lengths else cell.fused()
    if operator is None:
        return _unrolled(cell, x, states, lengths, backwards)
    sequence, *last = _fused(operator, cell.units, x.flipped(0) if backwards else x, states)
    return [sequence.flipped(0) if backwards else sequence, *last]


def _unrolled(cell: RnnCell, x: Value, states: Sequence[Value], lengths: Value | None, backwards: bool) -> list[Value]:
    require_rounds(x.shape[0])
    sums, rows = cell.from_input(x), {}
    for time in range(x.shape[0])[:: -1 if backwards else 1]:
        advanced = cell.advanced(sums.entry(0, time), states)
        rows[time] = advanced[0]
        if lengths:
            goes_on = lengths.unsqueezed(1).combined(Binary.GREATER, time)
            rows[time] = where(goes_on, advanced[0], 0)
            advanced = [where(goes_on, new, old) for new, old in zip(advanced, states, strict=True)]
        states = advanced
    return [stacked([rows[time] for time in sorted(rows)]), *states]


def _fused(operator: Callable[..., Operator], units: int, x: Value, initial: Sequence[Value]) -> list[Value]:
    """Initial states other than zero are copied in before each run, and an LSTM's last cell state is copied out."""
    network, (steps, batches, _) = x.network, x.shape
    head = network.origin.index, network.origin.name
    is_time_major = x.places[0] < x.places[1] or batches == 1
    order = (0, 1, 2) if is_time_major else (1, 0, 2)

    def add(op: Operator, *earlier: Tensor) -> Tensor:
        """A step also lists what must run before it."""
        return network.add(Step(network.layer([*op.inputs, *earlier], op.output), [op]))

    states = tuple(State(network.origin.tensor_name, np.zeros((batches, units), np.float32)) for _ in initial)
    starts_at_zero = all(each.is_constant and not each.known("the state").any() for each in initial)
    assigned = [
        add(AssignVariable(*head, (value.laid_out(),), network.blank("float32"), states=(state,)))
        for value, state in zip(initial, states, strict=True)
        if not starts_at_zero
    ]
    output = network.blank("float32", (steps, batches, units) if is_time_major else (batches, steps, units))
    restarts = starts_at_zero and not network.keeps_state
    add(
        operator(*head, (x.laid_out(order),), output, batches, is_time_major, restarts=restarts, states=states),
        *assigned,
    )
    sequence = Value(network, output, order)
    others = [
        add(ReadVariable(*head, (), network.blank("float32", (batches, units)), states=(each,)), output)
        for each in states[1:]
    ]
    return [sequence, sequence.entry(0, steps - 1), *(Value.of(network, each) for each in others)]
