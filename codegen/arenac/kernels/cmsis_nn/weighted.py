"""The calls for convolution, depthwise and dense layers in plain int8, and with int4 weights."""

from dataclasses import replace

import numpy as np

from arenac.board import Core
from arenac.graph.convolution import Dense, Depthwise, WeightedSum
from arenac.kernels.cmsis_nn import cost, scratch
from arenac.kernels.cmsis_nn.common import RELEASE_7
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.cmsis_nn.general import general_sum
from arenac.kernels.cmsis_nn.layers import LibraryLayer, dense, windowed
from arenac.kernels.interface import Constant, Kernel


@kernel.register
def weighted_sum(op: WeightedSum, core: Core) -> Kernel | None:
    if not op.is_plain_int8:
        return general_sum(op, core)
    if isinstance(op, Depthwise) and core.helium:  # else 7.0.0 makes this change on the chip, in more scratch
        op = op.as_convolution() or op
    bias = Constant("bias", op.bias.astype(np.int32))
    layer = LibraryLayer(op, op.weights, bias, op.requantization, cost.cycles(op, core))
    if not layer.fits_16_bits:
        return None
    if isinstance(op, Depthwise):  # the call for int4 gives other values with Helium, and for some odd channels
        return windowed(layer, "arm_depthwise_conv_wrapper_s8", scratch.depthwise(op, core))
    if isinstance(op, Dense) and layer.has_one_scale and not core.helium:
        # With Helium, its scratch means something else in each release.
        by_bytes = dense(layer, "arm_fully_connected_s8")
    else:
        by_bytes = windowed(layer, "arm_convolve_wrapper_s8", _convolution_scratch(op, core))
    fits_4_bits = op.weights.min() >= -8 and op.weights.max() <= 7
    return replace(_by_half_bytes(op, layer, core), otherwise=by_bytes) if fits_4_bits else by_bytes


def _convolution_scratch(op: WeightedSum, core: Core) -> int:
    return 0 if op.window.is_pointwise else scratch.convolution(op.weights[0].size, core)


def _by_half_bytes(op: WeightedSum, layer: LibraryLayer, core: Core) -> Kernel:
    call = windowed(layer, "arm_convolve_wrapper_s4", _convolution_scratch(op, core), RELEASE_7)
    halves = np.append(layer.ordered_weights, 0) & 15
    packed = (halves[:-1:2] | halves[1::2] << 4).astype(np.int8)
    starts_on_bytes = op.weights[0].size % 2 == 0
    return replace(
        call, weights=Constant("weights", packed), channel_step=call.channel_step if starts_on_bytes else None
    )
