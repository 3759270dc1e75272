"""Resource variables, and TFLite Micro's CIRCULAR_BUFFER."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.graph.ir import CUSTOM, NUMERIC_TYPES
from arenac.ops import base
from arenac.ops.base import Operator, Parser, State, UnsupportedError
from arenac.ops.movement import Copy, like
from arenac.ops.recurrent import initial_state
from arenac.ops.rescaling import rescaled
from arenac.support.units import format_shape

_SLOTS_WITHOUT_STRIDE = (5, 13, 25)
"""Without the option cycles_max, TFLite Micro gives a circular buffer of any other length a stride of 2."""


class ReadVariable(Operator):
    def evaluate(self, *inputs: Array) -> Array:
        return inputs[0].copy()


class AssignVariable(Operator):
    """Every operator has an output. This one's is the first element, which takes next to no room."""

    def evaluate(self, *inputs: Array) -> Array:
        value, state = inputs
        state[...] = value.reshape(state.shape)
        return np.array(value.flat[0])


class CircularBuffer(Operator):
    """The last few inputs, the oldest first."""

    def evaluate(self, *inputs: Array) -> Array:
        value, state = inputs
        state[...] = np.concatenate([state[:, 1:], value], 1)
        return state.copy()


@dataclass(eq=False)
class _Variable:
    name: str
    state: State | None = None
    """Made by the first layer that uses it."""
    scaled_like: Tensor | None = None
    """The tensor whose scale and zero point the state has."""
    is_in_use: bool = False
    """A layer of the run has its state, so CALL_ONCE can no longer change that."""

    def state_for(self, tensor: Tensor, is_for_a_run: bool) -> State:
        """The first layer of a run decides the scale, since that of an initial value may suit nothing else."""
        if self.state is None:
            self.state, self.scaled_like = replace(initial_state(tensor, tensor.shape), name=self.name), tensor
        if is_for_a_run and not self.is_in_use:
            if self.scaled_like and base.differ_in_scale(self.scaled_like, tensor):
                initial = rescaled(0, self.scaled_like, tensor).evaluate(self.state.initial)
                self.state = State(self.name, initial.astype(tensor.dtype))
            self.scaled_like, self.is_in_use = tensor, True
        return self.state

    def as_held(self, tensor: Tensor) -> Tensor:
        """The tensor itself if it has the state's scale, and else a stand-in that has."""
        if self.scaled_like and base.differ_in_scale(self.scaled_like, tensor):
            return like(self.scaled_like, tensor.shape)
        return tensor


class Variables:
    """Those of one model. Each of its nodes passes through bind(), in the order in which they run."""

    def __init__(self) -> None:
        self._by_name: dict[tuple[str, str], _Variable] = {}
        self._by_handle: dict[Tensor | None, _Variable] = {}
        self._by_tensor: dict[Tensor, State] = {}

    @property
    def tensors(self) -> Collection[Tensor]:
        """Those that hold a layer's state."""
        return self._by_tensor.keys()

    def bind(self, node: Node) -> Node:
        """A read or a write gets its variable as an option, and a write gets an output.

        A layer with a variable tensor gets the states of all such tensors so far, since layers may share one.
        """
        if any(tensor and tensor.is_variable for tensor in node.inputs) and not node.custom_name:
            node = replace(node, options={**node.options, "states": self._by_tensor})
        if node.operator == "VAR_HANDLE" and node.outputs:
            container, name = (node.options.get(key, "") for key in ("container", "shared_name"))
            self._by_handle[node.output] = self._by_name.setdefault((container, name), _Variable(name))
        if node.operator not in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
            return node
        if (variable := self._by_handle.get(node.optional_input(0))) is None:
            raise UnsupportedError("its first input must come from a VAR_HANDLE")
        if node.operator == "ASSIGN_VARIABLE":
            value = node.optional_input(1) or node.input(0)
            node = replace(node, outputs=(Tensor(variable.name, (1,), value.type), *node.outputs))
        return replace(node, options={"variable": variable})


def _numbers(node: Node) -> str | None:
    """The variable must hold integers, bool or float32"""
    return None if node.output.type in NUMERIC_TYPES else node.output.type


def _parse_read(node: Node) -> list[Operator]:
    variable: _Variable = node.options["variable"]
    state = variable.state_for(node.output, not node.once)
    if node.output.dtype != state.initial.dtype:
        raise UnsupportedError(f"it reads {variable.name!r} as {node.output.type}, but that is {state.initial.dtype}")
    if node.output.size != state.initial.size:
        base.require_output_shape(node, state.initial.shape)
    held = variable.as_held(node.output)
    read: Operator = ReadVariable(node.index, node.operator, (), held, states=(state,))
    if node.once:
        read = Copy(node.index, node.operator, (replace(held, data=state.initial),), held)
    return [read] if held is node.output else [read, rescaled(node.index, held, node.output)]


def _parse_assign(node: Node) -> list[Operator]:
    variable: _Variable = node.options["variable"]
    value = node.input(1)
    if node.once:
        if value.data is None or variable.is_in_use:
            raise UnsupportedError(f"CALL_ONCE must give {variable.name!r} a constant")
        variable.state, variable.scaled_like = State(variable.name, value.data), value
        return []
    state = variable.state_for(value, is_for_a_run=True)
    if (value.size, value.dtype) != (state.initial.size, state.initial.dtype):
        raise UnsupportedError(
            f"it gives {format_shape(value.shape)} {value.type} to {variable.name!r}, "
            f"which is {format_shape(state.initial.shape)} {state.initial.dtype}"
        )
    held = variable.as_held(value)
    assign = AssignVariable(node.index, node.operator, (held,), node.output, states=(state,))
    return [assign] if held is value else [rescaled(node.index, value, held), assign]


def _one_slot(node: Node) -> str | None:
    """The input must be 1 x 1 x width x channels, and the output 1 x slots x width x channels"""
    source, output = node.input(0).shape, node.output.shape
    fits = len(source) == len(output) == 4 and source == (1, 1, *output[2:]) and output[0] == 1
    return None if fits else f"{format_shape(source)} and {format_shape(output)}"


def _no_stride(node: Node) -> str | None:
    """The option cycles_max must be 1, since a run always reaches the outputs"""
    cycles = node.options.get("cycles_max", 0)
    if not isinstance(cycles, int) or cycles > 1:
        return repr(cycles)[:20]
    is_implied = any(slots in _SLOTS_WITHOUT_STRIDE for slots in node.output.shape[1:2])
    return None if cycles == 1 or is_implied else "none, which means 2"


def _parse_circular_buffer(node: Node) -> Operator:
    state = initial_state(node.output, node.output.shape)
    return CircularBuffer(node.index, "CIRCULAR_BUFFER", (node.input(0),), node.output, states=(state,))


PARSERS = (
    Parser("VAR_HANDLE", 0, (), lambda node: [], ()),
    Parser("READ_VARIABLE", 1, (_numbers,), _parse_read, ()),
    Parser("ASSIGN_VARIABLE", 2, (_numbers,), _parse_assign, ()),
    Parser(
        f"{CUSTOM}'CIRCULAR_BUFFER'",
        1,
        (base.int8_activations, _one_slot, _no_stride),
        _parse_circular_buffer,
        carried=(0,),
    ),
)
