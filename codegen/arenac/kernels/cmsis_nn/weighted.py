"""The calls for int8 convolution, depthwise and dense layers."""

from typing import Any

import numpy as np

from arenac.board import Core
from arenac.kernels.cmsis_nn import cost, scratch
from arenac.kernels.cmsis_nn.common import (
    HEADER,
    LARGEST_DIMENSION,
    SUCCESS,
    band,
    context,
    dims,
    first_multiplier,
    movement,
)
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.interface import Call, Constant, Declaration, Kernel
from arenac.kernels.views import operand
from arenac.ops import Convolution, Dense, Depthwise, WeightedSum


@kernel.register
def weighted_sum(op: WeightedSum, core: Core) -> Kernel | None:
    if isinstance(op, Depthwise) and core.helium:  # else 7.0.0 makes this change on the chip, in more scratch
        op = op.as_convolution() or op
    if not _fits_16_bits(op):
        return None
    if isinstance(op, Dense) and _is_plain_dense(op, core):
        return _dense(op, core)
    if isinstance(op, Depthwise):
        return _depthwise(op, core)
    return _convolution(op, core) if isinstance(op, Convolution) else None


def _fits_16_bits(op: WeightedSum) -> bool:
    return max(*op.input_image[1:], op.channels, int(op.weights[0].size)) <= LARGEST_DIMENSION


def _is_plain_dense(op: Dense, core: Core) -> bool:
    """arm_fully_connected_s8 takes one scale, and with Helium its scratch means something else in each release."""
    multiplier = op.requantization.multiplier
    return not core.helium and not np.ptp(multiplier.mantissa) and not np.ptp(multiplier.exponent)


def _offsets(op: WeightedSum) -> dict[str, Any]:
    scaling = op.requantization
    return {
        "input_offset": -op.input.zero_point,
        "output_offset": scaling.zero_point,
        "activation": {"min": scaling.low, "max": scaling.high},
    }


def _bias(op: WeightedSum) -> Constant:
    return Constant("bias", op.bias.astype(np.int32))


def _windowed(
    op: WeightedSum, core: Core, function: str, params: Declaration, weights: Constant, scratch_bytes: int
) -> Kernel:
    is_depthwise = isinstance(op, Depthwise)
    source = operand(op.input, op.input_image, {}, op.window.y, outputs_per_channel=None)
    output = operand(op.output, op.output_image, {})
    window, multiplier = op.window, op.requantization.multiplier
    # An image and a filter that are both one row high would go to arm_convolve_1_x_n_s8, whose Helium path has
    # other limits and another scratch size in each release. The second row that this claims is never read.
    avoids_1_x_n = not is_depthwise and window.y.size == 1 and not window.is_pointwise
    filters, depth = (1, "slice.channels") if is_depthwise else ("slice.channels", source.view.channels)
    declarations = (
        *band(source),
        context(scratch_bytes),
        params,
        Declaration(
            "const cmsis_nn_per_channel_quant_params",
            "quantization",
            {
                "multiplier": "(int32_t *)$multipliers + slice.first_channel",
                "shift": "(int32_t *)$shifts + slice.first_channel",
            },
        ),
        dims(
            "input",
            n=1,
            h="arenac_max(band.rows, 2)" if avoids_1_x_n else "band.rows",
            w=source.view.width,
            c=source.view.channels,
        ),
        dims("filter", n=filters, h=window.y.size, w=window.x.size, c=depth),
        dims("bias", n=1, h=1, w=1, c="slice.channels"),
        dims("output", n=1, h="slice.rows", w=output.view.width, c="slice.channels"),
    )
    tables = (
        _bias(op),
        Constant("multipliers", multiplier.mantissa.astype(np.int32)),
        Constant("shifts", multiplier.exponent.astype(np.int32)),
    )
    is_one_pixel = not is_depthwise and output.view.height * output.view.width == 1
    return Kernel(
        op,
        function,
        Call(HEADER, declarations, function, _WEIGHTED_ARGUMENTS, SUCCESS),
        (source,),
        output,
        cycles=cost.cycles(op, core),
        weights=weights,
        tables=tables,
        scratch=scratch_bytes,
        channel_step=1 if is_one_pixel else None,
    )


_WEIGHTED_ARGUMENTS = (
    *("&context", "&params", "&quantization", "&input_dims", "input", "&filter_dims", "weights"),
    *("&bias_dims", "$bias + slice.first_channel", "&output_dims", "output"),
)


def _window_params(op: WeightedSum) -> dict[str, Any]:
    dilation = {"w": op.window.x.dilation, "h": op.window.y.dilation}
    return _offsets(op) | movement(op.window) | {"dilation": dilation}


def _convolution(op: Convolution, core: Core) -> Kernel:
    params = Declaration("const cmsis_nn_conv_params", "params", _window_params(op))
    weights = Constant("weights", op.weights.ravel())
    return _windowed(op, core, "arm_convolve_wrapper_s8", params, weights, scratch.convolution(op, core))


def _depthwise(op: Depthwise, core: Core) -> Kernel:
    params = Declaration(
        "const cmsis_nn_dw_conv_params", "params", _window_params(op) | {"ch_mult": op.depth_multiplier}
    )
    weights = Constant("weights", op.weights.transpose(3, 1, 2, 0).ravel())
    return _windowed(op, core, "arm_depthwise_conv_wrapper_s8", params, weights, scratch.depthwise(op, core))


def _dense(op: Dense, core: Core) -> Kernel:
    source = operand(op.input, op.input_image, {}, outputs_per_channel=None)
    output = operand(op.output, op.output_image, {})
    mantissa, shift = first_multiplier(op.requantization.multiplier)
    declarations = (
        context(0),
        Declaration("const cmsis_nn_fc_params", "params", _offsets(op) | {"filter_offset": 0}),
        Declaration("const cmsis_nn_per_tensor_quant_params", "quantization", {"multiplier": mantissa, "shift": shift}),
        dims("input", n="slice.rows", h=1, w=1, c=source.view.channels),
        dims("filter", n=source.view.channels, h=1, w=1, c="slice.channels"),
        dims("bias", n=1, h=1, w=1, c="slice.channels"),
        dims("output", n="slice.rows", h=1, w=1, c="slice.channels"),
    )
    call = Call(HEADER, declarations, "arm_fully_connected_s8", _WEIGHTED_ARGUMENTS, SUCCESS)
    return Kernel(
        op,
        call.function,
        call,
        (source,),
        output,
        cycles=cost.cycles(op, core),
        weights=Constant("weights", op.weights.ravel()),
        tables=(_bias(op),),
        channel_step=1 if output.view.height == 1 else None,
    )
