"""What the calls for layers with weights share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from arenac.graph import Array
from arenac.graph.convolution import Depthwise, WeightedSum
from arenac.graph.fixed_point import Requantization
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
from arenac.kernels.interface import Call, Constant, Declaration, Kernel
from arenac.kernels.views import operand

BIAS = "$bias + slice.first_channel"


@dataclass(frozen=True)
class LibraryLayer:
    """A layer in the library's terms."""

    op: WeightedSum
    weights: Array
    """By output channel."""
    bias: Constant
    scaling: Requantization
    cycles: int

    @property
    def fits_16_bits(self) -> bool:
        op = self.op
        return max(*op.input_image[1:], op.channels, int(self.weights[0].size)) <= LARGEST_DIMENSION

    @property
    def has_one_scale(self) -> bool:
        multiplier = self.scaling.multiplier
        return not np.ptp(multiplier.mantissa) and not np.ptp(multiplier.exponent)

    @property
    def is_depthwise(self) -> bool:
        return isinstance(self.op, Depthwise)

    @property
    def ordered_weights(self) -> Array:
        return (self.weights.transpose(3, 1, 2, 0) if self.is_depthwise else self.weights).ravel()

    @property
    def offsets(self) -> dict[str, Any]:
        return {
            "input_offset": -self.op.input.zero_point,
            "output_offset": self.scaling.zero_point,
            "activation": {"min": self.scaling.low, "max": self.scaling.high},
        }

    @property
    def tables(self) -> tuple[Constant, ...]:
        """The bias, and those of QUANTIZATION."""
        multiplier = self.scaling.multiplier
        multipliers, shifts = multiplier.mantissa.astype(np.int32), multiplier.exponent.astype(np.int32)
        return self.bias, Constant("multipliers", multipliers), Constant("shifts", shifts)


QUANTIZATION = Declaration(
    "const cmsis_nn_per_channel_quant_params",
    "quantization",
    {
        "multiplier": "(int32_t *)$multipliers + slice.first_channel",
        "shift": "(int32_t *)$shifts + slice.first_channel",
    },
)


def arguments(bias: str = BIAS) -> tuple[str, ...]:
    return (
        *("&context", "&params", "&quantization", "&input_dims", "input", "&filter_dims", "weights"),
        *("&bias_dims", bias, "&output_dims", "output"),
    )


def windowed(layer: LibraryLayer, function: str, scratch_bytes: int, since: tuple[int, ...] = ()) -> Kernel:
    """A call of a convolution's or a depthwise layer's wrapper."""
    op, window, is_depthwise = layer.op, layer.op.window, layer.is_depthwise
    source = operand(op.input, op.input_image, {}, window.y, outputs_per_channel=None)
    output = operand(op.output, op.output_image, {})
    params = layer.offsets | movement(window) | {"dilation": {"w": window.x.dilation, "h": window.y.dilation}}
    if is_depthwise:
        params["ch_mult"] = op.channels // source.view.channels
    # An image and a filter that are both one row high would go to arm_convolve_1_x_n_s8, whose Helium path has
    # other limits and another scratch size in each release. The second row that this claims is never read.
    avoids_1_x_n = not is_depthwise and window.y.size == 1 and not window.is_pointwise
    filters, depth = (1, "slice.channels") if is_depthwise else ("slice.channels", layer.weights.shape[3])
    rows = "arenac_max(band.rows, 2)" if avoids_1_x_n else "band.rows"
    declarations = (
        *band(source),
        context(scratch_bytes),
        Declaration(f"const cmsis_nn_{'dw_' * is_depthwise}conv_params", "params", params),
        QUANTIZATION,
        dims("input", n=1, h=rows, w=source.view.width, c=source.view.channels),
        dims("filter", n=filters, h=window.y.size, w=window.x.size, c=depth),
        dims("bias", n=1, h=1, w=1, c="slice.channels"),
        dims("output", n=1, h="slice.rows", w=output.view.width, c="slice.channels"),
    )
    is_one_pixel = depth == source.view.channels and output.view.height * output.view.width == 1
    return Kernel(
        op,
        function,
        Call(HEADER, declarations, function, arguments(), SUCCESS, since),
        (source,),
        output,
        layer.cycles,
        weights=Constant("weights", layer.ordered_weights),
        tables=layer.tables,
        scratch=scratch_bytes,
        channel_step=1 if is_one_pixel else None,
    )


def dense(layer: LibraryLayer, function: str) -> Kernel:
    op = layer.op
    source = operand(op.input, op.input_image, {}, outputs_per_channel=None)
    output = operand(op.output, op.output_image, {})
    mantissa, shift = first_multiplier(layer.scaling.multiplier)
    declarations = (
        context(0),
        Declaration("const cmsis_nn_fc_params", "params", layer.offsets | {"filter_offset": 0}),
        Declaration("const cmsis_nn_per_tensor_quant_params", "quantization", {"multiplier": mantissa, "shift": shift}),
        dims("input", n="slice.rows", h=1, w=1, c=source.view.channels),
        dims("filter", n=source.view.channels, h=1, w=1, c="slice.channels"),
        dims("bias", n=1, h=1, w=1, c="slice.channels"),
        dims("output", n="slice.rows", h=1, w=1, c="slice.channels"),
    )
    return Kernel(
        op,
        function,
        Call(HEADER, declarations, function, arguments(), SUCCESS),
        (source,),
        output,
        layer.cycles,
        weights=Constant("weights", layer.ordered_weights),
        tables=(layer.bias,),
        channel_step=1 if output.view.height == 1 else None,
    )
