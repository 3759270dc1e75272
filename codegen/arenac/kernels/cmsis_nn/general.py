"""The calls for int16 layers with weights, and for grouped and transposed convolution in int8."""

from dataclasses import replace

import numpy as np

from arenac.board import Core
from arenac.graph.accumulation import IntegerArithmetic, Rounding
from arenac.graph.convolution import Convolution, Dense, TransposedConvolution, WeightedSum
from arenac.graph.window import Axis
from arenac.kernels.cmsis_nn import cost, scratch
from arenac.kernels.cmsis_nn.common import HEADER, RELEASE_6, RELEASE_7, SUCCESS, context, dims
from arenac.kernels.cmsis_nn.layers import BIAS, QUANTIZATION, LibraryLayer, arguments, dense, windowed
from arenac.kernels.interface import Call, Constant, Declaration, Kernel
from arenac.kernels.views import operand


def general_sum(op: WeightedSum, core: Core) -> Kernel | None:
    arithmetic = op.arithmetic
    if not isinstance(arithmetic, IntegerArithmetic) or len(op.inputs) > 1:
        return None
    is_wide = arithmetic.rounding == Rounding.WIDE
    scaling = op.requantization
    bias = Constant("bias", op.bias.astype(np.int64 if is_wide else np.int32))
    layer = LibraryLayer(op, op.weights, bias, scaling, cost.cycles(op, core))
    if not layer.fits_16_bits or (not is_wide and (op.largest_sums > scaling.multiplier.largest_input).any()):
        return None
    match op.input.type, op:
        case "int8", TransposedConvolution():
            return _transposed(op, layer)
        case "int8", Convolution() if not isinstance(op, Dense):
            return windowed(layer, "arm_convolve_wrapper_s8", scratch.convolution(op.weights[0].size, core), RELEASE_6)
        case "int16", _ if not isinstance(op, TransposedConvolution) and _fits_32_bits(layer, arithmetic):
            return _int16(op, layer, is_wide, core)
    return None


def _fits_32_bits(layer: LibraryLayer, arithmetic: IntegerArithmetic) -> bool:
    """Some of the library's paths keep sums and scaled sums in 32 bits, where the reference has more."""
    largest = 32768 * np.abs(layer.weights.astype(np.int64)).sum((1, 2, 3))
    scaled = (largest + np.abs(layer.bias.data.astype(np.float64))) * arithmetic.factors
    return bool(largest.max() < 2**31 and scaled.max() < 2**29)


def _int16(op: WeightedSum, layer: LibraryLayer, is_wide: bool, core: Core) -> Kernel | None:
    if layer.is_depthwise:
        return windowed(layer, "arm_depthwise_conv_wrapper_s16", scratch.depthwise_int16(op, core))
    if isinstance(op, Dense) and is_wide and layer.has_one_scale:
        return dense(layer, "arm_fully_connected_s16")
    if op.groups > 1:
        return None
    size = scratch.convolution_int16(layer.weights[0].size, core)
    convolution = windowed(layer, "arm_convolve_wrapper_s16", size, RELEASE_6)
    bias = Declaration("const cmsis_nn_bias_data", "bias", {"data": BIAS, "is_int32_bias": not is_wide})
    call = replace(convolution.call, declarations=(*convolution.call.declarations, bias), arguments=arguments("&bias"))
    return replace(convolution, call=call)


def _transposed(op: WeightedSum, layer: LibraryLayer) -> Kernel | None:
    """It computes a whole image. With padding on top, 7.0.0 can write wrong rows, and too many."""
    (batches, *source), (_, height, width, channels), y, x = op.input.shape, op.output.shape, op.window.y, op.window.x
    reached_rows, reached_columns = (
        (n - 1) * a.stride + max(a.size, a.stride) for n, a in ((source[0], y), (source[1], x))
    )
    if y.padding or not source[0] * y.stride <= height <= reached_rows or x.padding + width > reached_columns:
        return None
    size = scratch.transposed_convolution(op)
    movement = {"stride": {"w": x.stride, "h": y.stride}, "padding": {"w": x.padding, "h": 0}}
    declarations = (
        context(size),
        Declaration("const cmsis_nn_transpose_conv_params", "params", layer.offsets | movement),
        QUANTIZATION,
        dims("input", n=1, h=source[0], w=source[1], c=source[2]),
        dims("filter", n=channels, h=y.size, w=x.size, c=source[2]),
        dims("bias", n=1, h=1, w=1, c=channels),
        dims("output", n=1, h=height, w=width, c=channels),
    )
    call = Call(HEADER, declarations, "arm_transpose_conv_s8", ("&context", *arguments()), SUCCESS, RELEASE_7)
    return Kernel(
        op,
        call.function,
        call,
        (operand(op.input, op.input.shape, {}, Axis(size=source[0], stride=0), outputs_per_channel=None),),
        operand(op.output, (batches, 1, height * width, channels), {}),
        layer.cycles,
        weights=Constant("weights", layer.ordered_weights),
        tables=layer.tables,
        scratch=size,
    )
