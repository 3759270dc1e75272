"""Reads the plain RNN and SVDF, and has what they share with the LSTM."""

import numpy as np

from arenac.graph import Array, Operator, State
from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.graph.layer import Activation, Definition, UnsupportedError
from arenac.graph.ranges import activation_range
from arenac.graph.recurrent import FloatSvdf, IntegerSvdf, Rnn, initial_state
from arenac.graph.rules import clamps, int8_activations
from arenac.graph.tensor import FLOAT, Shape, has_one_scale
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading, option
from arenac.support.units import format_shape

_FEATURE, _TIME, _BIAS, _STATE = 1, 2, 3, 4


def float_activation(node: Node) -> str | None:
    """The activation must be TANH, RELU, RELU6, RELU_N1_TO_1 or none"""
    return node.activation.name if node.activation is Activation.OTHER else None


def float_ends(node: Node) -> str | None:
    """Input and output must be float32"""
    types = node.input(0).type, node.output.type
    return None if types == ("float32", "float32") else " and ".join(types)


def weights(node: Node, position: int, shape: tuple[int, ...], *types: str) -> Array:
    """The values of a constant input. In `shape`, -1 stands for any extent."""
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
    if not has_one_scale(tensor) or tensor.zero_point:
        raise UnsupportedError(f"input {position} must have one scale, and a zero point of 0")
    return np.float32(tensor.scale)


def variable(node: Node, position: int, shape: tuple[int, ...], *types: str) -> State:
    """The shape follows from the input, since the stored one may be for another batch."""
    tensor = node.optional_input(position)
    if tensor is None or not tensor.is_variable:
        raise UnsupportedError(f"input {position} must be a variable tensor, which holds its state")
    if tensor.type not in types or (tensor.type != "float32" and not has_one_scale(tensor)):
        scale = "" if types == ("float32",) else " with one scale"
        raise UnsupportedError(
            f"its state, input {position}, must be {' or '.join(types)}{scale} (found {tensor.type})"
        )
    state: State = node.options["states"].setdefault(tensor, initial_state(tensor, shape))
    if state.initial.shape != shape:
        raise UnsupportedError(f"it shares its state {tensor.name!r} with a layer of another size")
    return state


def depth_of(node: Node) -> int:
    return node.input(0).shape[-1] if node.input(0).shape else 1


def sequence_shape(node: Node, rank: int, units: int) -> Shape:
    shape = node.input(0).shape
    if len(shape) != rank:
        raise UnsupportedError(f"its input must have {rank} dimensions (found {format_shape(shape)})")
    return (*shape[:-1], units)


def units_of(node: Node, position: int) -> int:
    """The rows of a matrix that multiplies the input."""
    return len(
        weights(
            node, position, (-1, depth_of(node)), *(("float32", "int8") if node.output.type == "float32" else ("int8",))
        )
    )


def sequence(node: Node) -> tuple[int, bool]:
    """The number of batches, and whether time is the first axis."""
    is_time_major = len(node.input(0).shape) == 3 and bool(node.options.get("time_major"))
    return node.input(0).shape[is_time_major], is_time_major


def _rnn(node: Node) -> Operator:
    from_input = real_weights(node, 1, (-1, depth_of(node)))
    units = len(from_input)
    batches, is_time_major = sequence(node)
    return Rnn(
        *(node.index, node.name, (node.input(0),), node.output, batches, is_time_major),
        weights=np.hstack([from_input, real_weights(node, 2, (units, units))]),
        bias=real_weights(node, 3, (units,)),
        activation=node.activation,
        states=(variable(node, 4, (batches, units), "float32"),),
    )


def _svdf_shape(node: Node) -> Shape:
    rank, filters = option(node, "rank"), units_of(node, _FEATURE)
    if rank < 1 or filters % rank:
        raise UnsupportedError(f"its rank must divide its {filters} filters (found {rank})")
    return sequence_shape(node, 2, filters // rank)


def _integer_svdf(node: Node) -> Operator:
    feature = weights(node, _FEATURE, (-1, depth_of(node)), "int8")
    time = weights(node, _TIME, (len(feature), -1), "int8", "int16")
    batches, units = node.output.shape
    state = variable(node, _STATE, (batches, *time.shape), time.dtype.name)
    has_bias = node.optional_input(_BIAS) is not None
    source, memory, output = (np.float32(each.scale) for each in (node.input(0), node.input(_STATE), node.output))
    with np.errstate(over="ignore"):  # in single precision, as TFLite Micro has it
        to_state = Multiplier.from_real(source * weight_scale(node, _FEATURE) / memory)
        to_output = Multiplier.from_real(memory * weight_scale(node, _TIME) / output)
    return IntegerSvdf(
        *(node.index, node.name, (node.input(0),), node.output, feature, time),
        bias=weights(node, _BIAS, (units,), "int32") if has_bias else np.zeros(units, np.int32),
        to_state=to_state,
        state_zero_point=node.input(_STATE).zero_point,
        requantization=Requantization(to_output, node.output.zero_point, *activation_range(node)),
        states=(state,),
    )


def _float_svdf(node: Node) -> Operator:
    feature = real_weights(node, _FEATURE, (-1, depth_of(node)))
    time = real_weights(node, _TIME, (len(feature), -1))
    batches, units = node.output.shape
    return FloatSvdf(
        *(node.index, node.name, (node.input(0),), node.output, feature, time),
        bias=real_weights(node, _BIAS, (units,)) if node.optional_input(_BIAS) else np.zeros(units, np.float32),
        activation=node.activation,
        states=(variable(node, _STATE, (batches, *time.shape), "float32"),),
    )


def _rnn_reading(rank: int) -> Reading:
    return Reading(
        [
            Definition(
                _rnn, (float_ends, float_activation), FLOAT, lambda node: sequence_shape(node, rank, units_of(node, 1))
            )
        ]
    )


RECURRENT = {
    "RNN": _rnn_reading(2),
    "UNIDIRECTIONAL_SEQUENCE_RNN": _rnn_reading(3),
    "SVDF": Reading(
        [
            Definition(_integer_svdf, (int8_activations, clamps), ("int8",), _svdf_shape),
            Definition(_float_svdf, (float_ends, float_activation), FLOAT, _svdf_shape),
        ]
    ),
}
