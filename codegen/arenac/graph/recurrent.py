"""The operators with state. An LSTM's gates are in the order input, forget, cell and output."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.graph.layer import Activation
from arenac.graph.model import Operator, State
from arenac.graph.tensor import QUANTIZED, Array, Tensor, has_one_scale


@dataclass(frozen=True, eq=False)
class Recurrent(Operator):
    """Makes a row of its output from each row of its input, in order. Each batch has a state of its own."""

    batches: int
    is_time_major: bool
    restarts: bool = field(default=False, kw_only=True)
    """Each run starts from the initial state, and not from where the last one ended."""

    @property
    def gives_last(self) -> bool:
        """Its output has only the last step's row. It then has one batch."""
        return self.output.size // self.output.shape[-1] < self.rows

    @property
    def rows(self) -> int:
        return self.input.size // self.input.shape[-1]


@dataclass(frozen=True, eq=False)
class Rnn(Recurrent):
    weights: Array
    """For each unit, those of the input and then those of the state."""
    bias: Array
    activation: Activation

    @property
    def macs(self) -> int:
        return self.rows * self.weights.size


@dataclass(frozen=True, eq=False)
class GateProduct:
    """One of the two sums that make each gate."""

    weights: Array
    """By gate, unit and input."""
    zero_point: int
    multiplier: Multiplier
    """For each gate."""


@dataclass(frozen=True, eq=False)
class IntegerLstm(Recurrent):
    """int8 or int16 values, with int8 weights and an int16 cell."""

    from_input: GateProduct
    from_hidden: GateProduct
    bias: Array
    """By unit and gate."""
    kept: Multiplier
    added: Multiplier
    cell_bounds: tuple[int, int]
    cell_factor: int
    cell_shift: int
    """Together they bring the cell to the steps of the table for tanh."""
    to_hidden: Requantization

    @property
    def macs(self) -> int:
        return self.rows * (self.from_input.weights.size + self.from_hidden.weights.size)


@dataclass(frozen=True, eq=False)
class FloatLstm(Recurrent):
    weights: Array
    """By gate, unit and input. The hidden state's follow the input's."""
    bias: Array
    """By gate and unit, as are the next two."""
    peepholes: Array | None = None
    norms: Array | None = None
    couples_gates: bool = False
    """The input gate is 1 less the forget gate."""
    activation: Activation = Activation.TANH
    cell_limit: float = math.inf
    projection: Array | None = None
    """By output and unit, with the bias as a last column."""
    projection_limit: float = math.inf

    @property
    def macs(self) -> int:
        return self.rows * (self.weights.size + (0 if self.projection is None else self.projection.size))


@dataclass(frozen=True, eq=False)
class FloatGru(Recurrent):
    """Its gates are update, reset and candidate. The reset gate scales the candidate's sum from the hidden state."""

    weights: Array
    """By gate, unit and input. The hidden state's follow the input's."""
    bias: Array
    """By gate and unit."""
    reset_bias: Array
    """What the candidate's sum from the hidden state gains before the reset gate scales it."""

    @property
    def macs(self) -> int:
        return self.rows * self.weights.size


@dataclass(frozen=True, eq=False)
class Svdf(Operator):
    """Each filter makes one value of the input, and remembers its last few. A unit weighs those of `rank` filters."""

    feature_weights: Array
    """By filter and input."""
    time_weights: Array
    """By filter and age, the oldest first."""
    bias: Array

    @property
    def rank(self) -> int:
        return len(self.time_weights) // len(self.bias)

    @property
    def macs(self) -> int:
        return self.input.shape[0] * (self.feature_weights.size + self.time_weights.size)


@dataclass(frozen=True, eq=False)
class IntegerSvdf(Svdf):
    to_state: Multiplier
    state_zero_point: int
    requantization: Requantization


@dataclass(frozen=True, eq=False)
class FloatSvdf(Svdf):
    activation: Activation


class ReadVariable(Operator):
    """Copies its state. It has no input."""


class AssignVariable(Operator):
    """Every operator has an output. This one's is the first element, which takes next to no room."""


def initial_state(tensor: Tensor, shape: tuple[int, ...]) -> State:
    """A state of real zeros."""
    value = tensor.zero_point if tensor.type in QUANTIZED and has_one_scale(tensor) else 0
    return State(tensor.name, np.full(shape, value, tensor.type))


def with_restarts(operators: Sequence[Operator], choice: str | None) -> tuple[Operator, ...]:
    """By default a layer over several steps starts from zero, as it was trained, and one of a single step goes on.

    Of the layers that share a state, only the first one restarts it.
    """
    first_users = {state: op.index for op in reversed(operators) for state in op.states}

    def restarts(op: Recurrent) -> bool:
        is_wanted = op.rows > op.batches if choice is None else choice == "reset"
        return is_wanted and all(first_users[state] == op.index for state in op.states)

    return tuple(replace(op, restarts=True) if isinstance(op, Recurrent) and restarts(op) else op for op in operators)
