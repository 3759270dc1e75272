"""The operators that multiply and add."""

import numpy as np

from arenac.graph import Array, Tensor
from arenac.graph.accumulation import Accumulation, FloatArithmetic, Rounding
from arenac.graph.convolution import Depthwise, TransposedConvolution, WeightedSum
from arenac.graph.fixed_point import round_half_away, wrap
from arenac.graph.matmul import Matrices, MatrixProduct
from arenac.reference.evaluation import compute
from arenac.reference.windows import shifted_inputs


def centred(tensor: Tensor, values: Array) -> Array:
    """The values less their zero point, as float64: it holds each sum exactly, and multiplies far faster."""
    return np.asarray(values.astype(np.float64) - (0 if tensor.type == "float32" else tensor.zero_point))


def finished(arithmetic: Accumulation, sums: Array, bias: Array | int = 0) -> Array:
    if isinstance(arithmetic, FloatArithmetic):
        scaled = sums if arithmetic.scales is None else sums * arithmetic.scales
        return np.asarray(np.clip(scaled + bias, arithmetic.low, arithmetic.high))
    totals = sums.astype(np.int64) + bias
    if arithmetic.rounding == Rounding.WIDE:
        scaled = arithmetic.multiplier.apply_wide(totals)
    elif arithmetic.rounding == Rounding.ONCE:
        scaled = round_half_away(np.clip(wrap(totals) * arithmetic.factors, -512, 512)).astype(np.int64)
    else:
        scaled = arithmetic.multiplier.apply(totals)
        if (overflows := totals != wrap(totals)).any():
            scaled = np.where(overflows, arithmetic.multiplier.apply_beyond_32_bits(totals), scaled)
    return np.asarray(np.clip(wrap(scaled + arithmetic.zero_point), arithmetic.low, arithmetic.high))


def _grouped_sums(op: WeightedSum, image: Array, weights: Array) -> Array:
    sums = np.zeros(op.output_image)
    for y, x, outputs, pixels in shifted_inputs(op.window, image, sums.shape):
        by_group = pixels.reshape(-1, op.groups, op.depth).swapaxes(0, 1)
        products = by_group @ weights[:, y, x].reshape(op.groups, -1, op.depth).swapaxes(1, 2)
        sums[outputs] += products.swapaxes(0, 1).reshape(*pixels.shape[:3], -1)
    return sums


def _depthwise_sums(op: WeightedSum, image: Array, weights: Array) -> Array:
    sums, repeated = np.zeros(op.output_image), np.repeat(image, op.channels // op.groups, axis=3)
    for y, x, outputs, pixels in shifted_inputs(op.window, repeated, sums.shape):
        sums[outputs] += pixels * weights[:, y, x, 0]
    return sums


def _transposed_sums(op: WeightedSum, image: Array, weights: Array) -> Array:
    sums = np.zeros(op.output_image)
    for y, x, inputs, outputs in shifted_inputs(op.window, sums, image.shape):
        outputs += np.tensordot(image[inputs], weights[:, y, x].T, 1)
    return sums


@compute.register
def _weighted_sum(op: WeightedSum, *inputs: Array) -> Array:
    weights, is_depthwise = op.weights, isinstance(op, Depthwise)
    if not weights.size:
        weights = inputs[1].transpose(3, 1, 2, 0) if is_depthwise else inputs[1]
        weights = weights.reshape(op.channels, op.window.y.size, op.window.x.size, op.depth)
    summing = (
        _depthwise_sums
        if is_depthwise
        else _transposed_sums
        if isinstance(op, TransposedConvolution)
        else _grouped_sums
    )
    sums = summing(
        op, centred(op.input, inputs[0].reshape(op.input_image)), weights.astype(np.float64) - op.weight_zero_point
    )
    return finished(op.arithmetic, sums, op.bias if op.bias.size else inputs[-1].ravel())


@compute.register
def _matrix_product(op: MatrixProduct, *inputs: Array) -> Array:
    def matrices(tensor: Tensor, values: Array, side: Matrices) -> Array:
        flat = centred(tensor, values).ravel()
        return np.ndarray(side.shape, flat.dtype, flat, 0, [stride * flat.itemsize for stride in side.strides])

    left, right = map(matrices, op.inputs, inputs, (op.left, op.right))
    return finished(op.arithmetic, left @ right)
