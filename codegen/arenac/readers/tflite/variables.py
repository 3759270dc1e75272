"""Reads resource variables, and TFLite Micro's CIRCULAR_BUFFER."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from arenac.graph import Operator, State, Tensor
from arenac.graph.convert import rescaled
from arenac.graph.history import History, history_states
from arenac.graph.layer import Definition, UnsupportedError
from arenac.graph.movement import Copy, Reshape
from arenac.graph.recurrent import AssignVariable, ReadVariable, initial_state
from arenac.graph.rules import int8_activations
from arenac.graph.tensor import NUMERIC_TYPES, Shape, differ_in_scale, like
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading
from arenac.reference import compute
from arenac.support.units import format_shape

_SLOTS_WITHOUT_STRIDE = (5, 13, 25)
"""Without the option cycles_max, TFLite Micro gives a circular buffer of any other length a stride of 2."""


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
            if self.scaled_like and differ_in_scale(self.scaled_like, tensor):
                initial = compute(rescaled(0, self.scaled_like, tensor), self.state.initial)
                self.state = State(self.name, initial.astype(tensor.dtype))
            self.scaled_like, self.is_in_use = tensor, True
        return self.state

    def as_held(self, tensor: Tensor) -> Tensor:
        """The tensor itself if it has the state's scale, and else a stand-in that has."""
        if self.scaled_like and differ_in_scale(self.scaled_like, tensor):
            return like(self.scaled_like, tensor.shape)
        return tensor


class Variables:
    """The variables of one model. Each of its nodes passes through bind(), in the order in which they run."""

    def __init__(self) -> None:
        self._by_name: dict[tuple[str, str], _Variable] = {}
        self._by_handle: dict[Tensor | None, _Variable] = {}
        self._by_tensor: dict[Tensor, State] = {}

    @property
    def tensors(self) -> Collection[Tensor]:
        """The tensors that hold a layer's state."""
        return self._by_tensor.keys()

    def bind(self, node: Node) -> Node:
        """A read or a write gets its variable as an option, and a write gets an output.

        A layer with a variable tensor gets the states of all such tensors so far, since layers may share one.
        """
        if any(tensor and tensor.is_variable for tensor in node.inputs) and not node.custom_name:
            node = replace(node, options={**node.options, "states": self._by_tensor})
        if node.name == "VAR_HANDLE" and node.outputs:
            container, name = (node.options.get(key, "") for key in ("container", "shared_name"))
            self._by_handle[node.output] = self._by_name.setdefault((container, name), _Variable(name))
        if node.name not in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
            return node
        if (variable := self._by_handle.get(node.optional_input(0))) is None:
            raise UnsupportedError("its first input must come from a VAR_HANDLE")
        if node.name == "ASSIGN_VARIABLE":
            value = node.optional_input(1) or node.input(0)
            node = replace(node, outputs=(Tensor(variable.name, (1,), value.type), *node.outputs))
        return replace(node, options={"variable": variable})


def _numbers(node: Node) -> str | None:
    """The variable must hold integers, bool or float32"""
    return None if node.output.type in NUMERIC_TYPES else node.output.type


def _read_shape(node: Node) -> Shape:
    state: State | None = node.options["variable"].state
    return node.output.shape if state is None or state.initial.size == node.output.size else state.initial.shape


def _read(node: Node) -> list[Operator]:
    variable: _Variable = node.options["variable"]
    state = variable.state_for(node.output, not node.once)
    if node.output.dtype != state.initial.dtype:
        raise UnsupportedError(f"it reads {variable.name!r} as {node.output.type}, but that is {state.initial.dtype}")
    held = variable.as_held(node.output)
    read: Operator = ReadVariable(node.index, node.name, (), held, states=(state,))
    if node.once:
        read = Copy(node.index, node.name, (replace(held, data=state.initial),), held)
    return [read] if held is node.output else [read, rescaled(node.index, held, node.output)]


def _assign(node: Node) -> list[Operator]:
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
    assign = AssignVariable(node.index, node.name, (held,), node.output, states=(state,))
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


def _circular_buffer(node: Node) -> Operator:
    head, older = (node.index, "CIRCULAR_BUFFER", (node.input(0),), node.output), node.output.shape[1] - 1
    if not older:
        return Reshape(*head)
    states = history_states(node.output.name, initial_state(node.output, node.output.shape).initial[:, 1:], 1)
    return History(*head, 1, range(1), (range(older),), states=states)


def _stored_shape(node: Node) -> Shape:
    return node.output.shape


VARIABLES = {
    "VAR_HANDLE": Reading([Definition(lambda node: [], shape=_stored_shape, inputs=0)]),
    "READ_VARIABLE": Reading([Definition(_read, (_numbers,), shape=_read_shape)]),
    "ASSIGN_VARIABLE": Reading([Definition(_assign, (_numbers,), shape=_stored_shape, inputs=2)]),
}
CIRCULAR_BUFFER = Reading(
    [Definition(_circular_buffer, (int8_activations, _one_slot, _no_stride), ("int8",), _stored_shape, carried=(0,))]
)
