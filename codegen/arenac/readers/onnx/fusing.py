"""Lets a layer do the work of those after it: a scale and a bias for each channel, a ReLU, or taking the last step."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from arenac.graph import Array, Tensor
from arenac.graph.convolution import Depthwise, WeightedSum
from arenac.graph.functions import Function, Unary
from arenac.graph.layer import Activation
from arenac.graph.movement import Rearrange, Reshape
from arenac.graph.plain import WITH_ACTIVATION, Arithmetic, Binary
from arenac.graph.recurrent import FloatGru, FloatLstm
from arenac.graph.window import Window
from arenac.readers.onnx.steps import Step, needed_steps, readers_of, renaming

_CLAMPS = {each.value: each for each in (Activation.RELU, Activation.RELU6, Activation.RELU_N1_TO_1)}


def fused(steps: Sequence[Step], outputs: Collection[Tensor], grids: dict[Tensor, Array]) -> list[Step]:
    readers, changed = readers_of(steps), dict[Step, Step]()
    for first in (step for step in steps if step not in changed and step.output.type == "float32"):
        step, tensor = first, first.output
        while _takes_activation(step) and tensor not in outputs and len(readers[tensor]) == 1:
            (reader,) = readers[tensor]
            if not isinstance(reader.operator, Reshape):
                if reader.output.size != tensor.size or not (both := _joined(step, reader, tensor, grids)):
                    break
                changed[first] = step = both
                changed[reader] = renaming(reader.layer, tensor, reader.output)
            tensor = reader.output
    return [changed.get(step, step) for step in steps]


def with_last_steps(steps: Sequence[Step], outputs: Collection[Tensor]) -> list[Step]:
    """A recurrent layer of which only the last step is read need not store the others."""
    readers, changed = readers_of(steps), dict[Step, Step]()
    for step in steps:
        op, tensor, chain = step.operator, step.output, []
        while (
            isinstance(op, FloatGru | FloatLstm)
            and op.batches == 1
            and tensor not in outputs
            and len(readers[tensor]) == 1
        ):
            chain += readers[tensor]
            move, tensor, units = chain[-1].operator, chain[-1].output, op.output.shape[-1]
            if isinstance(move, Rearrange) and (move.offset, move.extents, move.strides) == (
                op.output.size - units,
                (units,),
                (1,),
            ):
                last = replace(op.output, shape=(1, units))
                changed[step] = Step(replace(step.layer, outputs=(last,)), [replace(op, output=last)])
                changed[chain[-1]] = renaming(chain[-1].layer, last, tensor)
            if not isinstance(move, Reshape):
                break
    return needed_steps([changed.get(step, step) for step in steps], outputs)


def _takes_activation(step: Step) -> bool:
    op = step.operator
    is_able = isinstance(op, WeightedSum) or (isinstance(op, Arithmetic) and op.function in WITH_ACTIVATION)
    return is_able and step.layer.activation is Activation.NONE


def _joined(step: Step, reader: Step, tensor: Tensor, grids: dict[Tensor, Array]) -> Step | None:
    op, follower = step.operator, reader.operator
    if isinstance(follower, Unary) and follower.function is Function.CLAMP:
        activation = _CLAMPS.get(follower.parameters)
        return step.rebuilt(activation=activation) if activation else None
    if not isinstance(op, WeightedSum) or len(op.inputs) > 1 or not (line := _line(reader, tensor, op.channels)):
        return None
    old = step.layer.input(1)
    if old.shape[0] != op.channels:  # a matrix product holds its weights the other way round
        return None
    factors = line[0].reshape(-1, *(1,) * (len(old.shape) - 1))
    with np.errstate(all="ignore"):
        values, bias = (old.data * factors).astype(np.float32), (op.bias * line[0] + line[1]).astype(np.float32)
    if not (np.isfinite(values).all() and np.isfinite(bias).all()):
        return None
    weights = replace(old, data=values)
    if old in grids:
        grids[weights] = grids[old] * np.where(factors, np.abs(factors), 1)
    return step.rebuilt(inputs=(op.input, weights, Tensor(old.name, bias.shape, "float32", data=bias)))


def _line(reader: Step, tensor: Tensor, channels: int) -> tuple[Array, Array] | None:
    """Each channel's factor and offset, if applying those is all that the reader does."""
    op, ones = reader.operator, np.ones(channels)
    if isinstance(op, Depthwise) and op.inputs == (tensor,) and op.window == Window() and op.channels == channels:
        return op.weights.ravel().astype(np.float64), op.bias
    if not isinstance(op, Arithmetic):
        return None
    is_first = op.inputs[0] is tensor
    other = op.inputs[is_first]
    if other.data is None or (other.size != 1 and (other.size, other.shape[-1]) != (channels, channels)):
        return None
    values = ones * other.data.ravel()
    if op.function is Binary.DIV and is_first and values.all():
        return 1 / values, 0 * ones
    difference = (ones, -values) if is_first else (-ones, values)
    return {Binary.ADD: (ones, values), Binary.SUB: difference, Binary.MUL: (values, 0 * ones)}.get(op.function)
