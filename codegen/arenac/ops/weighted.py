"""Reads the layers with weights: CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED and TRANSPOSE_CONV."""

from dataclasses import replace

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops import base
from arenac.ops.arithmetic import Arithmetic, IntegerArithmetic, Rounding, float_arithmetic, integer_arithmetic
from arenac.ops.base import FixedPointError, Operator, Parser, Rule, UnsupportedError
from arenac.ops.convolution import Convolution, Dense, Depthwise, WeightedSum
from arenac.ops.fixed_point import Multiplier, Requantization, round_half_away
from arenac.ops.fused import known_activation
from arenac.ops.general import GeneralConvolution, GeneralDense, GeneralDepthwise, GeneralSum, TransposedConvolution
from arenac.ops.operands import require_sums_to_fit
from arenac.ops.window import Window, read_axis, read_window
from arenac.support.units import format_shape

_WEIGHT_TYPES = {
    "int8": ("int8", "int4"),
    "int16": ("int8", "int4"),
    "uint8": ("uint8",),
    "float32": ("float32", "float16", "int8", "int4"),
}
_BIAS_TYPES = {"int16": ("int64", "int32", "int16"), "float32": ("float32", "float16")}
_PLAIN: dict[type[GeneralSum], type[WeightedSum]] = {
    GeneralConvolution: Convolution,
    GeneralDense: Dense,
    GeneralDepthwise: Depthwise,
}
_INT32_CODE = 2


def unusable_activation(tensor: Tensor) -> str | None:
    if tensor.type == "float32":
        return None
    if not base.has_one_scale(tensor):
        return f"{tensor.type} without one valid scale and zero point"
    return f"int16 with zero point {tensor.zero_point}" if tensor.type == "int16" and tensor.zero_point else None


def _activations(node: Node) -> str | None:
    """Input and output must both be float32, int8, uint8, or int16 with zero point 0"""
    source, output = node.input(0), node.output
    if source.type != output.type or source.type not in _WEIGHT_TYPES:
        return " and ".join(dict.fromkeys((source.type, output.type)))
    return unusable_activation(source) or unusable_activation(output)


def signed_activations(node: Node) -> str | None:
    """Input and output must both be float32, int8, or int16 with zero point 0"""
    return "uint8" if node.input(0).type == "uint8" else _activations(node)


def weight_type(node: Node) -> str | None:
    """Weights must be int8 or int4; for float32 they may be floats, and for uint8 they must be uint8"""
    weights = node.input(1)
    if weights.type not in _WEIGHT_TYPES.get(node.input(0).type, (weights.type,)):
        return f"{weights.type} for {node.input(0).type}"
    return "no scale" if "int" in weights.type and weights.quantization is None else None


def _bias_type(node: Node) -> str | None:
    """A bias must be int32; for int16 it may be int64, and for float32 it must be floats"""
    bias = node.optional_input(2)
    if bias is None or node.input(0).type not in _WEIGHT_TYPES:
        return None
    return None if bias.type in _BIAS_TYPES.get(node.input(0).type, ("int32",)) else bias.type


def _computed_operands(node: Node) -> str | None:
    """Weights and biases that are computed must be float32, or integers in an int8 or int16 layer"""
    types = {"float32": ("float32",), "uint8": ("int32",)}.get(node.input(0).type, ("int8", "int32", "int64"))
    computed = [tensor for tensor in node.inputs[1:3] if tensor is not None and tensor.data is None]
    return next((f"{tensor.name!r}, which is {tensor.type}" for tensor in computed if tensor.type not in types), None)


def _plain_weight_order(node: Node) -> str | None:
    """Weights must be in the DEFAULT format"""
    layout = node.options.get("weights_format", "DEFAULT")
    return None if layout == "DEFAULT" else str(layout)


def _weight_shape(node: Node, rank: int) -> tuple[int, ...]:
    if len(node.input(1).shape) != rank:
        raise UnsupportedError(f"weights must have {rank} dimensions (found {format_shape(node.input(1).shape)})")
    return node.input(1).shape


def _weight_scales(node: Node, channel_axis: int) -> Array:
    quantization, channels = node.input(1).quantization, node.input(1).shape[channel_axis]
    assert quantization is not None
    scales = quantization.scales
    if scales.size != 1 and (scales.size != channels or quantization.axis != channel_axis):
        raise UnsupportedError(
            f"weights must have one scale, or one for each output channel "
            f"(found {scales.size} along axis {quantization.axis})"
        )
    if not np.all((scales >= 0) & (scales < np.inf)):
        raise UnsupportedError("a weight scale is negative or not finite")
    return scales


def _weight_zero_point(node: Node, kind: type[GeneralSum]) -> int:
    weights = node.input(1)
    if weights.type.startswith("float") or weights.quantization is None or not weights.quantization.zero_points.any():
        return 0
    may_have_one = weights.type == "uint8" or (kind is GeneralDense and node.output.type == weights.type)
    if not may_have_one or not base.has_one_scale(weights):
        raise UnsupportedError("weights must have zero point 0, unless they have one scale and are uint8 or dense int8")
    return weights.zero_point


def _rounding(node: Node, kind: type[GeneralSum]) -> Rounding:
    if node.output.type != "int16":
        return Rounding.ONCE if node.output.type == "uint8" and kind is GeneralDense else Rounding.TWICE
    bias = node.optional_input(2)
    is_narrow = bias.type == "int32" if bias else node.options.get("quantized_bias_type") == _INT32_CODE
    return Rounding.TWICE if is_narrow and kind is not GeneralDepthwise else Rounding.WIDE


def _arithmetic(node: Node, kind: type[GeneralSum]) -> Arithmetic:
    if node.input(1).type.startswith("float"):
        return float_arithmetic(node)
    scales = _weight_scales(node, 3 if kind is GeneralDepthwise else 0)
    if node.output.type == "float32":
        return float_arithmetic(node, np.broadcast_to(scales, node.output.shape[-1]))
    if node.output.type == "uint8" and scales.size > 1:
        raise UnsupportedError("uint8 weights must have one scale")
    products = scales.astype(np.float64) * node.input(0).scale
    return integer_arithmetic(node, _rounding(node, kind), products / node.output.scale)


def _bias(node: Node, arithmetic: Arithmetic) -> Array | None:
    bias, channels = node.optional_input(2), node.output.shape[-1]
    is_integer = isinstance(arithmetic, IntegerArithmetic)
    if bias is None:
        return np.zeros(channels, np.int64 if is_integer else np.float32)
    if bias.size != channels:
        raise UnsupportedError(f"it has {channels} output channels but {bias.size} biases")
    if bias.data is not None:
        return (
            _in_scale_of_sums(node, arithmetic)
            if isinstance(arithmetic, IntegerArithmetic)
            else bias.data.astype(np.float32).ravel()
        )
    if isinstance(arithmetic, IntegerArithmetic) and arithmetic.rounding == Rounding.WIDE and bias.type != "int64":
        raise UnsupportedError(f"its bias is computed, and must then be int64 (found {bias.type})")
    return None


def _in_scale_of_sums(node: Node, arithmetic: IntegerArithmetic) -> Array:
    """The bias. TFLite takes its scale to be the product of the input's and the weights', whatever the file says."""
    stored, scaling = base.constant(node, 2).astype(np.int64).ravel(), node.input(2).quantization
    if scaling is None or scaling.scales.size not in (1, stored.size) or not (scaling.scales > 0).all():
        return stored
    of_sums = _weight_scales(node, 3 * (node.operator == "DEPTHWISE_CONV_2D")).astype(np.float64) * node.input(0).scale
    with np.errstate(all="ignore"):
        meant = round_half_away(stored * scaling.scales.astype(np.float64) / of_sums)
        is_off = np.abs(meant - stored) * of_sums > node.output.scale + 1e-5 * np.abs(stored) * of_sums
    largest = 2**47 if arithmetic.rounding == Rounding.WIDE else 2**31 - 1
    if (np.abs(meant[is_off]) > largest).any():
        raise FixedPointError("its bias is too large for the scale of its sums")
    return np.where(is_off, meant, stored).astype(np.int64)


def _layer(kind: type[GeneralSum], node: Node, window: Window, groups: int = 1) -> Operator:
    arithmetic = _arithmetic(node, kind)
    weights, zero_point = node.input(1).data, _weight_zero_point(node, kind)
    if weights is not None:
        weights = weights.transpose(3, 1, 2, 0) if kind is GeneralDepthwise else weights
        weights = weights.reshape(len(weights), window.y.size, window.x.size, -1)
        if weights.dtype.kind == "f":
            weights = weights.astype(np.float32)
        elif zero_point or weights.dtype == np.uint8:
            weights, zero_point = _signed(weights, zero_point)
    computed = [tensor for tensor in node.inputs[1:3] if tensor is not None and tensor.data is None]
    inputs, bias = (node.input(0), *computed), _bias(node, arithmetic)
    op = kind(node.index, node.operator, inputs, node.output, weights, bias, arithmetic, window, zero_point, groups)
    if op.input.item_size == 1:
        require_sums_to_fit(op.largest_sums.max() - (0 if bias is None else np.abs(bias).max()))
    return _as_plain(op) or op


def _signed(weights: Array, zero_point: int) -> tuple[Array, int]:
    """As int8, and without a zero point if they fit."""
    wide = weights.astype(np.int16)
    fits = wide.min() - zero_point >= -128 and wide.max() - zero_point <= 127
    shift = zero_point if fits else 128 * (weights.dtype == np.uint8)
    return (wide - shift).astype(np.int8), zero_point - shift


def _as_plain(op: GeneralSum) -> WeightedSum | None:
    kind, arithmetic = _PLAIN.get(type(op)), op.arithmetic
    if kind is Convolution and op.groups > 1:
        kind = Depthwise if op.depth == 1 else None
    if kind is None or op.weights is None or op.bias is None or op.weight_zero_point or op.input.type != "int8":
        return None
    assert isinstance(arithmetic, IntegerArithmetic)
    multiplier = Multiplier.from_real(np.broadcast_to(arithmetic.factors, op.channels))
    if (op.largest_sums > multiplier.largest_input).any():  # only the general kernels saturate
        return None
    scaling = Requantization(multiplier, arithmetic.zero_point, arithmetic.low, arithmetic.high)
    return kind(op.index, op.name, op.inputs, op.output, op.weights, op.bias, scaling, op.window)


def _windowed(kind: type[GeneralSum], node: Node, channels: int, groups: int) -> Operator:
    window, height, width = read_window(node, *node.input(1).shape[1:3])
    base.require_output_shape(node, (node.input(0).shape[0], height, width, channels))
    return _layer(kind, node, window, groups)


def _unsuited(node: Node) -> UnsupportedError:
    shape, depth = format_shape(node.input(1).shape), node.input(0).shape[3]
    return UnsupportedError(f"weights of {shape} do not suit {depth} input channels")


def _parse_convolution(node: Node) -> Operator:
    channels, _, _, depth = _weight_shape(node, 4)
    groups, left_over = divmod(node.input(0).shape[3], depth)
    if left_over or channels % groups:
        raise _unsuited(node)
    return _windowed(GeneralConvolution, node, channels, groups)


def _parse_depthwise(node: Node) -> Operator:
    (count, _, _, channels), groups = _weight_shape(node, 4), node.input(0).shape[3]
    if count != 1 or channels % groups:
        raise _unsuited(node)
    return _windowed(GeneralDepthwise, node, channels, groups)


def dense(node: Node) -> Operator:
    """For a node whose output has the right shape."""
    return _layer(GeneralDense, node, Window())


def _parse_dense(node: Node) -> Operator:
    source, (channels, depth) = node.input(0), _weight_shape(node, 2)
    rows, left_over = divmod(source.size, depth)
    if left_over:
        raise UnsupportedError(f"an input of {format_shape(source.shape)} has no rows of {depth}")
    # Old converters kept the leading dimensions without saying so.
    if node.output.size != rows * channels or node.output.shape[-1:] != (channels,):
        keeps = node.options.get("keep_num_dims") and source.shape[-1:] == (depth,)
        base.require_output_shape(node, (*source.shape[:-1], channels) if keeps else (rows, channels))
    return dense(node)


def _in_usual_order(node: Node) -> Node:
    """TRANSPOSE_CONV has the output's shape first, and the input third."""
    return replace(node, inputs=(node.input(2), node.input(1), node.optional_input(3)))


def _for_transposed(rule: Rule) -> Rule:
    def moved(node: Node) -> str | None:
        return rule(_in_usual_order(node))

    moved.__doc__ = rule.__doc__
    return moved


def _constant_weights(node: Node) -> str | None:
    """Weights and bias must be constants"""
    return base.constant_parameters(node)


def _known_output_size(node: Node) -> str | None:
    """The output's shape must be four constant integers"""
    shape = node.input(0)
    if shape.data is None:
        return f"{shape.name!r}, which is computed"
    return None if shape.size == 4 and shape.type in ("int32", "int64") and shape.data.min() > 0 else "other values"


def _parse_transposed(as_read: Node) -> Operator:
    node, (_, height, width, _) = _in_usual_order(as_read), base.constant(as_read, 0).ravel().tolist()
    channels, window_height, window_width, depth = _weight_shape(node, 4)
    if depth != node.input(0).shape[3]:
        raise _unsuited(node)
    base.require_output_shape(as_read, (node.input(0).shape[0], height, width, channels))
    (y, _), (x, _) = read_axis(node, "h", window_height, height), read_axis(node, "w", window_width, width)
    return _layer(TransposedConvolution, node, Window(y, x))


_TYPES = ("int8", "int16", "float32", "uint8")
_RULES = (_activations, weight_type, _bias_type, _computed_operands, known_activation)
_TRANSPOSED_RULES = (signed_activations, weight_type, _bias_type, _constant_weights, base.image_input)

PARSERS = (
    Parser("CONV_2D", 2, (*_RULES, base.image_input), _parse_convolution, _TYPES),
    Parser("DEPTHWISE_CONV_2D", 2, (*_RULES, base.image_input), _parse_depthwise, _TYPES),
    Parser("FULLY_CONNECTED", 2, (*_RULES, _plain_weight_order), _parse_dense, _TYPES),
    Parser(
        "TRANSPOSE_CONV",
        3,
        (_known_output_size, *map(_for_transposed, _TRANSPOSED_RULES), known_activation),
        _parse_transposed,
        _TYPES[:3],
    ),
)
