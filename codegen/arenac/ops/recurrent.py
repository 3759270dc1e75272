"""What the layers with a variable tensor share, and the plain RNN."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser, State, UnsupportedError
from arenac.ops.fused import BOUNDS, activation_of
from arenac.ops.operands import QUANTIZED
from arenac.support.units import format_shape

ACTIVATION_BOUNDS = {**BOUNDS, "TANH": BOUNDS["NONE"]}


@dataclass(frozen=True, eq=False)
class Recurrent(Operator):
    """Makes a row of its output from each row of its input, in order. Each batch has a state of its own."""

    batches: int
    is_time_major: bool
    restarts: bool = field(default=False, kw_only=True)
    """Each run starts from the initial state, and not from where the last one ended."""

    @property
    def rows(self) -> int:
        return self.input.size // self.input.shape[-1]

    def by_time(self, rows: Array) -> Array:
        """A view of the rows as time x batch x values."""
        if self.is_time_major:
            return rows.reshape(-1, self.batches, rows.shape[-1])
        return rows.reshape(self.batches, -1, rows.shape[-1]).swapaxes(0, 1)

    def evaluate(self, *inputs: Array) -> Array:
        output = np.empty(self.output.shape, self.output.type)
        for state, values in zip(self.states, inputs[1:], strict=True):
            np.copyto(values, state.initial, where=self.restarts)
        with np.errstate(over="ignore", invalid="ignore"):
            for source, target in zip(self.by_time(inputs[0]), self.by_time(output), strict=True):
                target[:] = self.step(source, *inputs[1:])
        return output

    def step(self, values: Array, *states: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Rnn(Recurrent):
    weights: Array
    """For each unit, those of the input and then those of the state."""
    bias: Array
    activation: str

    @property
    def macs(self) -> int:
        return self.rows * self.weights.size

    def step(self, values: Array, *states: Array) -> Array:
        states[0][:] = activate(side_by_side(values, states[0]) @ self.weights.T + self.bias, self.activation)
        return states[0]


def with_restarts(operators: Sequence[Operator], choice: str | None) -> tuple[Operator, ...]:
    """By default a layer over several steps starts from zero, as it was trained, and one of a single step goes on.

    Of the layers that share a state, only the first one restarts it.
    """
    first_users = {state: op.index for op in reversed(operators) for state in op.states}

    def restarts(op: Recurrent) -> bool:
        is_wanted = op.rows > op.batches if choice is None else choice == "reset"
        return is_wanted and all(first_users[state] == op.index for state in op.states)

    return tuple(replace(op, restarts=True) if isinstance(op, Recurrent) and restarts(op) else op for op in operators)


def side_by_side(values: Array, state: Array) -> Array:
    """In float64, since numpy's float32 products and functions round differently on each processor."""
    return np.hstack([values, state]).astype(np.float64)


def activate(values: Array, activation: str) -> Array:
    values = values.astype(np.float64)
    return np.asarray(np.tanh(values) if activation == "TANH" else np.clip(values, *ACTIVATION_BOUNDS[activation]))


def float_activation(node: Node) -> str | None:
    """The activation must be TANH, RELU, RELU6, RELU_N1_TO_1 or none"""
    return None if activation_of(node) in ACTIVATION_BOUNDS else activation_of(node)


def float_ends(node: Node) -> str | None:
    """Input and output must be float32"""
    types = node.input(0).type, node.output.type
    return None if types == ("float32", "float32") else " and ".join(types)


def weights(node: Node, position: int, shape: tuple[int, ...], *types: str) -> Array:
    """A constant input. In `shape`, -1 stands for any extent."""
    tensor = node.optional_input(position)
    if tensor is None or tensor.data is None:
        raise UnsupportedError(f"input {position} must be a constant (found {'a computed one' if tensor else 'none'})")
    fits = len(shape) == len(tensor.shape) and all(a in (-1, b) and b for a, b in zip(shape, tensor.shape, strict=True))
    if not fits or tensor.type not in types:
        wanted, found = format_shape(shape).replace("-1", "N"), f"{format_shape(tensor.shape)} {tensor.type}"
        raise UnsupportedError(f"input {position} must be {wanted} {' or '.join(types)} (found {found})")
    return tensor.data


def real_weights(node: Node, position: int, shape: tuple[int, ...]) -> Array:
    """Dynamic-range weights become floats."""
    values, quantization = weights(node, position, shape, "float32", "int8"), node.input(position).quantization
    if values.dtype == np.float32:
        return values
    if quantization is None or quantization.scales.size not in (1, len(values)) or quantization.zero_points.any():
        raise UnsupportedError(f"the int8 input {position} needs one scale, or one for each row, and no zero point")
    return np.asarray((values.T * quantization.scales).T, np.float32)


def weight_scale(node: Node, position: int) -> np.float32:
    tensor = node.input(position)
    if not base.has_one_scale(tensor) or tensor.zero_point:
        raise UnsupportedError(f"input {position} must have one scale, and a zero point of 0")
    return np.float32(tensor.scale)


def initial_state(tensor: Tensor, shape: tuple[int, ...]) -> State:
    """All real zeros."""
    value = tensor.zero_point if tensor.type in QUANTIZED and base.has_one_scale(tensor) else 0
    return State(tensor.name, np.full(shape, value, tensor.type))


def variable(node: Node, position: int, shape: tuple[int, ...], *types: str) -> State:
    """The shape follows from the input, since the stored one may be for another batch."""
    tensor = node.optional_input(position)
    if tensor is None or not tensor.is_variable:
        raise UnsupportedError(f"input {position} must be a variable tensor, which holds its state")
    if tensor.type not in types or (tensor.type != "float32" and not base.has_one_scale(tensor)):
        scale = "" if types == ("float32",) else " with one scale"
        raise UnsupportedError(
            f"its state, input {position}, must be {' or '.join(types)}{scale} (found {tensor.type})"
        )
    state: State = node.options["states"].setdefault(tensor, initial_state(tensor, shape))
    if state.initial.shape != shape:
        raise UnsupportedError(f"it shares its state {tensor.name!r} with a layer of another size")
    return state


def sequence(node: Node, rank: int, units: int) -> tuple[int, bool]:
    """Checks the shapes. Returns the number of batches, and whether time is the first axis."""
    shape, is_time_major = node.input(0).shape, rank == 3 and bool(node.options.get("time_major"))
    if len(shape) != rank:
        raise UnsupportedError(f"its input must have {rank} dimensions (found {format_shape(shape)})")
    base.require_output_shape(node, (*shape[:-1], units))
    return shape[is_time_major], is_time_major


def depth_of(node: Node) -> int:
    return node.input(0).shape[-1] if node.input(0).shape else 1


def _parse_rnn(node: Node) -> Operator:
    from_input = real_weights(node, 1, (-1, depth_of(node)))
    units = len(from_input)
    batches, is_time_major = sequence(node, 2 if node.operator == "RNN" else 3, units)
    return Rnn(
        *(node.index, node.operator, (node.input(0),), node.output, batches, is_time_major),
        weights=np.hstack([from_input, real_weights(node, 2, (units, units))]),
        bias=real_weights(node, 3, (units,)),
        activation=activation_of(node),
        states=(variable(node, 4, (batches, units), "float32"),),
    )


PARSERS = tuple(
    Parser(name, 1, (float_ends, float_activation), _parse_rnn, ("float32",))
    for name in ("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN")
)
