"""Conversions between number types and scales."""

import numpy as np

from arenac.graph import Array, Tensor
from arenac.graph.convert import Cast, Dequantize, Lookup, Quantize, Requantize
from arenac.graph.fixed_point import round_half_away
from arenac.graph.tensor import limits
from arenac.reference.evaluation import compute


@compute.register
def _quantize(op: Quantize, *inputs: Array) -> Array:
    low, high = limits(op.output.type)
    scales, zero_points = _along_axis(op.output)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.fmin(np.fmax(round_half_away(inputs[0] / scales) + zero_points, low), high))


@compute.register
def _requantize(op: Requantize, *inputs: Array) -> Array:
    return op.requantization.apply(inputs[0].astype(np.int64) - op.input.zero_point)


@compute.register
def _dequantize(op: Dequantize, *inputs: Array) -> Array:
    scales, zero_points = _along_axis(op.input)
    with np.errstate(over="ignore"):
        return np.asarray((inputs[0].astype(np.int64) - zero_points) * scales.astype(np.float64), np.float32)


@compute.register
def _cast(op: Cast, *inputs: Array) -> Array:
    values = inputs[0]
    if values.dtype.kind == "f" and np.dtype(op.output.type).kind in "iu":
        values = np.clip(np.nan_to_num(values.astype(np.float64)), -(2.0**63), 2.0**63 - 2.0**39).astype(np.int64)
    with np.errstate(over="ignore"):
        return np.asarray(values, op.output.type)


@compute.register
def _lookup(op: Lookup, *inputs: Array) -> Array:
    return np.asarray(op.table[inputs[0].astype(np.uint8)])


def _along_axis(tensor: Tensor) -> tuple[Array, Array]:
    """Scales and zero points, in a shape that broadcasts to the tensor's."""
    assert tensor.quantization is not None
    scales, zero_points = tensor.quantization.scales, tensor.quantization.zero_points
    shape = (-1, *(1 for _ in tensor.shape[tensor.quantization.axis + 1 :])) if scales.size > 1 else (1,)
    return scales.reshape(shape), np.resize(zero_points, scales.size).reshape(shape)
