"""Golden outputs: runs a model with the numpy reference."""

from collections.abc import Sequence

from arenac.graph import Array, Tensor
from arenac.ops.base import Operator, State
from arenac.ops.validate import Model


class Values(dict[Tensor, Array]):
    """Computed tensors. A constant needs no entry."""

    def __missing__(self, tensor: Tensor) -> Array:
        if tensor.data is None:
            raise KeyError(tensor.name)
        return tensor.data


def evaluate_layer(op: Operator, values: Values, *states: Array) -> Array:
    result = op.evaluate(*(values[tensor] for tensor in op.inputs), *states)
    return result.astype(op.output.type).reshape(op.output.shape)


def evaluate(model: Model, inputs: Sequence[Array], memory: dict[State, Array] | None = None) -> Values:
    """The value of every tensor. `memory` carries the states from one call to the next; empty, it is a reset."""
    memory = {} if memory is None else memory
    values = Values(zip(model.inputs, inputs, strict=True))
    for op in model.nodes:
        states = (memory.setdefault(state, state.initial.copy()) for state in op.states)
        values[op.output] = evaluate_layer(op, values, *states)
    return values
