"""Runs an operator or a model with the numpy reference, which gives the golden outputs."""

from collections.abc import Sequence
from functools import singledispatch

from arenac.graph import Array, Model, Operator, State, Tensor


@singledispatch
def compute(op: Operator, *inputs: Array) -> Array:
    """The values that the C must give: TFLite Micro's, wherever those are right.

    The arrays of the operator's states follow its inputs, and are changed in place.
    """
    raise NotImplementedError(type(op).__name__)


class Values(dict[Tensor, Array]):
    """The values of computed tensors. A constant needs no entry."""

    def __missing__(self, tensor: Tensor) -> Array:
        if tensor.data is None:
            raise KeyError(tensor.name)
        return tensor.data


def evaluate_layer(op: Operator, values: Values, *states: Array) -> Array:
    result = compute(op, *(values[tensor] for tensor in op.inputs), *states)
    return result.astype(op.output.type).reshape(op.output.shape)


def evaluate(model: Model, inputs: Sequence[Array], memory: dict[State, Array] | None = None) -> Values:
    """The value of every tensor. `memory` carries the states from one call to the next; empty, it is a reset."""
    memory = {} if memory is None else memory
    values = Values(zip(model.inputs, inputs, strict=True))
    for op in model.nodes:
        states = (memory.setdefault(state, state.initial.copy()) for state in op.states)
        values[op.output] = evaluate_layer(op, values, *states)
    return values
