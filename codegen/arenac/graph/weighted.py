"""The definitions of the layers with weights. Their inputs are the values, the weights and perhaps a bias."""

from functools import partial

import numpy as np

from arenac.graph.accumulation import (
    Accumulation,
    FloatArithmetic,
    IntegerArithmetic,
    Rounding,
    float_arithmetic,
    integer_arithmetic,
)
from arenac.graph.convolution import Convolution, Dense, Depthwise, TransposedConvolution, WeightedSum
from arenac.graph.fixed_point import round_half_away
from arenac.graph.layer import Definition, FixedPointError, Layer, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.rules import clamps, image_input, require_sums_to_fit
from arenac.graph.tensor import Array, Shape, Tensor, has_one_scale
from arenac.graph.window import Slidings, Window, window_over
from arenac.support.units import format_shape

_WEIGHT_TYPES = {
    "int8": ("int8", "int4"),
    "int16": ("int8", "int4"),
    "uint8": ("uint8",),
    "float32": ("float32", "float16", "int8", "int4"),
}
_BIAS_TYPES = {"int16": ("int64", "int32", "int16"), "float32": ("float32", "float16")}


def unusable_activation(tensor: Tensor) -> str | None:
    if tensor.type == "float32":
        return None
    if not has_one_scale(tensor):
        return f"{tensor.type} without one valid scale and zero point"
    return f"int16 with zero point {tensor.zero_point}" if tensor.type == "int16" and tensor.zero_point else None


def _activations(layer: Layer) -> str | None:
    """Input and output must both be float32, int8, uint8, or int16 with zero point 0"""
    source, output = layer.input(0), layer.output
    if source.type != output.type or source.type not in _WEIGHT_TYPES:
        return " and ".join(dict.fromkeys((source.type, output.type)))
    return unusable_activation(source) or unusable_activation(output)


def signed_activations(layer: Layer) -> str | None:
    """Input and output must both be float32, int8, or int16 with zero point 0"""
    return "uint8" if layer.input(0).type == "uint8" else _activations(layer)


def weight_type(layer: Layer) -> str | None:
    """Weights must be int8 or int4; for float32 they may be floats, and for uint8 they must be uint8"""
    weights = layer.input(1)
    if weights.type not in _WEIGHT_TYPES.get(layer.input(0).type, (weights.type,)):
        return f"{weights.type} for {layer.input(0).type}"
    return "no scale" if "int" in weights.type and weights.quantization is None else None


def _bias_type(layer: Layer) -> str | None:
    """A bias must be int32; for int16 it may be int64, and for float32 it must be floats"""
    bias = layer.optional_input(2)
    if bias is None or layer.input(0).type not in _WEIGHT_TYPES:
        return None
    return None if bias.type in _BIAS_TYPES.get(layer.input(0).type, ("int32",)) else bias.type


def _computed_operands(layer: Layer) -> str | None:
    """Weights and biases that are computed must be float32, or integers in an int8 or int16 layer"""
    types = {"float32": ("float32",), "uint8": ("int32",)}.get(layer.input(0).type, ("int8", "int32", "int64"))
    computed = [tensor for tensor in layer.inputs[1:3] if tensor is not None and tensor.data is None]
    return next((f"{tensor.name!r}, which is {tensor.type}" for tensor in computed if tensor.type not in types), None)


def _weight_shape(layer: Layer, rank: int) -> tuple[int, ...]:
    if len(layer.input(1).shape) != rank:
        raise UnsupportedError(f"weights must have {rank} dimensions (found {format_shape(layer.input(1).shape)})")
    return layer.input(1).shape


def _weight_scales(layer: Layer, channel_axis: int) -> Array:
    quantization, channels = layer.input(1).quantization, layer.input(1).shape[channel_axis]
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


def _weight_zero_point(layer: Layer, kind: type[WeightedSum]) -> int:
    weights = layer.input(1)
    if weights.type.startswith("float") or weights.quantization is None or not weights.quantization.zero_points.any():
        return 0
    may_have_one = weights.type == "uint8" or (kind is Dense and layer.output.type == weights.type)
    if not may_have_one or not has_one_scale(weights):
        raise UnsupportedError("weights must have zero point 0, unless they have one scale and are uint8 or dense int8")
    return weights.zero_point


def _constant_weights(layer: Layer) -> str | None:
    """Weights and bias must be constants"""
    return next((f"{each.name!r}, which is computed" for each in layer.inputs[1:] if each and each.data is None), None)


def _arithmetic(layer: Layer, kind: type[WeightedSum], has_narrow_sums: bool) -> Accumulation:
    """`has_narrow_sums` decides the rounding of an int16 layer that has no bias to show it."""
    if layer.input(1).type.startswith("float"):
        return float_arithmetic(layer)
    scales, output, bias = _weight_scales(layer, 3 * (kind is Depthwise)), layer.output, layer.optional_input(2)
    if output.type == "float32":
        return float_arithmetic(layer, np.broadcast_to(scales, output.shape[-1]))
    if output.type == "uint8" and scales.size > 1:
        raise UnsupportedError("uint8 weights must have one scale")
    rounding = Rounding.ONCE if output.type == "uint8" and kind is Dense else Rounding.TWICE
    if output.type == "int16" and (kind is Depthwise or not (bias.type == "int32" if bias else has_narrow_sums)):
        rounding = Rounding.WIDE
    return integer_arithmetic(layer, rounding, scales.astype(np.float64) * layer.input(0).scale / output.scale)


def _bias(layer: Layer, kind: type[WeightedSum], arithmetic: Accumulation) -> Array:
    bias, channels = layer.optional_input(2), layer.output.shape[-1]
    if bias and bias.size != channels:
        raise UnsupportedError(f"it has {channels} output channels but {bias.size} biases")
    if bias and bias.data is None:
        if isinstance(arithmetic, IntegerArithmetic) and arithmetic.rounding == Rounding.WIDE and bias.type != "int64":
            raise UnsupportedError(f"its bias is computed, and must then be int64 (found {bias.type})")
        return np.zeros(0)
    if isinstance(arithmetic, FloatArithmetic):
        return layer.constant(2).astype(np.float32).ravel() if bias else np.zeros(channels, np.float32)
    return _in_scale_of_sums(layer, kind, arithmetic) if bias else np.zeros(channels, np.int64)


def _in_scale_of_sums(layer: Layer, kind: type[WeightedSum], arithmetic: IntegerArithmetic) -> Array:
    """The bias. TFLite takes its scale to be the product of the input's and the weights', whatever the file says."""
    stored, scaling = layer.constant(2).astype(np.int64).ravel(), layer.input(2).quantization
    if scaling is None or scaling.scales.size not in (1, stored.size) or not (scaling.scales > 0).all():
        return stored
    of_sums = _weight_scales(layer, 3 * (kind is Depthwise)).astype(np.float64) * layer.input(0).scale
    with np.errstate(all="ignore"):
        meant = round_half_away(stored * scaling.scales.astype(np.float64) / of_sums)
        is_off = np.abs(meant - stored) * of_sums > layer.output.scale + 1e-5 * np.abs(stored) * of_sums
    largest = 2**47 if arithmetic.rounding == Rounding.WIDE else 2**31 - 1
    if (np.abs(meant[is_off]) > largest).any():
        raise FixedPointError("its bias is too large for the scale of its sums")
    return np.where(is_off, meant, stored).astype(np.int64)


def _operator(kind: type[WeightedSum], layer: Layer, window: Window, has_narrow_sums: bool) -> Operator:
    arithmetic = _arithmetic(layer, kind, has_narrow_sums)
    weights, zero_point, bias = layer.input(1).data, _weight_zero_point(layer, kind), _bias(layer, kind, arithmetic)
    depth = 1 if kind is Depthwise else layer.input(1).shape[-1]
    groups = 1 if kind is Dense else layer.input(0).shape[3] // depth
    if weights is None:
        weights = np.zeros(0)
    else:
        weights = weights.transpose(3, 1, 2, 0) if kind is Depthwise else weights
        weights = weights.reshape(len(weights), window.y.size, window.x.size, -1)
        if weights.dtype.kind == "f":
            weights = weights.astype(np.float32)
        elif zero_point or weights.dtype == np.uint8:
            weights, zero_point = _signed(weights, zero_point)
        kind = Depthwise if kind is Convolution and groups > 1 and depth == 1 else kind
    inputs = (layer.input(0), *(tensor for tensor in layer.inputs[1:3] if tensor is not None and tensor.data is None))
    op = kind(layer.index, layer.name, inputs, layer.output, weights, bias, arithmetic, window, zero_point, groups)
    if op.input.item_size == 1:
        require_sums_to_fit(op.largest_sums.max() - np.abs(bias).max(initial=0))
    return op


def _signed(weights: Array, zero_point: int) -> tuple[Array, int]:
    """The weights as int8 and their zero point, which is 0 if they fit without one."""
    wide = weights.astype(np.int16)
    fits = wide.min() - zero_point >= -128 and wide.max() - zero_point <= 127
    shift = zero_point if fits else 128 * (weights.dtype == np.uint8)
    return (wide - shift).astype(np.int8), zero_point - shift


def _unsuited(layer: Layer) -> UnsupportedError:
    shape, depth = format_shape(layer.input(1).shape), layer.input(0).shape[3]
    return UnsupportedError(f"weights of {shape} do not suit {depth} input channels")


def _windowed_shape(kind: type[WeightedSum], layer: Layer, slidings: Slidings, *_: object) -> Shape:
    (channels, *size, depth), source = _weight_shape(layer, 4), layer.input(0)
    if kind is Depthwise:
        is_suited, channels = channels == 1 and depth % source.shape[3] == 0, depth
    else:
        is_suited = source.shape[3] % depth == 0 and channels % (source.shape[3] // depth) == 0
    if not is_suited:
        raise _unsuited(layer)
    return (source.shape[0], *window_over(source, tuple(size), slidings)[1:], channels)


def _windowed(kind: type[WeightedSum], layer: Layer, slidings: Slidings, has_narrow_sums: bool = False) -> Operator:
    return _operator(kind, layer, window_over(layer.input(0), layer.input(1).shape[1:3], slidings)[0], has_narrow_sums)


def _dense_shape(layer: Layer, keeps_axes: bool, *_: object) -> Shape:
    source, (channels, depth) = layer.input(0), _weight_shape(layer, 2)
    rows, left_over = divmod(source.size, depth)
    if left_over:
        raise UnsupportedError(f"an input of {format_shape(source.shape)} has no rows of {depth}")
    if layer.output.size == rows * channels and layer.output.shape[-1:] == (channels,):
        return layer.output.shape  # old converters kept the leading axes without saying so
    return (*source.shape[:-1], channels) if keeps_axes and source.shape[-1:] == (depth,) else (rows, channels)


def dense(layer: Layer, keeps_axes: bool = False, has_narrow_sums: bool = False) -> Operator:
    return _operator(Dense, layer, Window(), has_narrow_sums)


def _transposed_shape(layer: Layer, slidings: Slidings, size: Shape, *_: object) -> Shape:
    channels, *_size, depth = _weight_shape(layer, 4)
    if depth != layer.input(0).shape[3]:
        raise _unsuited(layer)
    return (layer.input(0).shape[0], *size, channels)


def _transposed(layer: Layer, slidings: Slidings, size: Shape, has_narrow_sums: bool = False) -> Operator:
    """`size` is the output's height and width."""
    y, x = (slidings[i].over(layer.input(1).shape[1 + i], size[i])[0] for i in range(2))
    return _operator(TransposedConvolution, layer, Window(y, x), has_narrow_sums)


_TYPES = ("int8", "int16", "float32", "uint8")
_RULES = (_activations, weight_type, _bias_type, _computed_operands, clamps)
_TRANSPOSED_RULES = (signed_activations, weight_type, _bias_type, _constant_weights, image_input, clamps)

CONVOLUTION, DEPTHWISE = (
    Definition(partial(_windowed, kind), (*_RULES, image_input), _TYPES, partial(_windowed_shape, kind), inputs=2)
    for kind in (Convolution, Depthwise)
)
DENSE = Definition(dense, _RULES, _TYPES, _dense_shape, inputs=2)
TRANSPOSED = Definition(_transposed, _TRANSPOSED_RULES, _TYPES[:3], _transposed_shape, inputs=2)
