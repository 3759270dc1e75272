"""Reads quantisation. A QLinear operator is read as what it means: dequantise, compute, quantise."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from arenac.graph.functions import Function
from arenac.graph.layer import UnsupportedError
from arenac.graph.tensor import QUANTIZED, limits, with_extent
from arenac.readers.onnx.arithmetic import clipped, leaky_relu
from arenac.readers.onnx.indexing import gathered
from arenac.readers.onnx.pools import average_pool, global_average
from arenac.readers.onnx.products import convolution, gemm, product
from arenac.readers.onnx.protobuf import type_name
from arenac.readers.onnx.reductions import along_rows, softmax_of
from arenac.readers.onnx.signatures import with_attributes_of
from arenac.readers.onnx.steps import Levels
from arenac.readers.onnx.values import Value, concatenated, one_number, where

_SMALL_RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1), "uint2": (0, 3)}
_EXACT_SUMS = 2**24
"""Up to here, float32 holds every integer."""


def _spread(parameter: Value, x: Value, axis: int, block_size: int) -> Value:
    """Scales or zero points as floats, in a shape that broadcasts to the tensor's."""
    parameter = parameter.cast("float32")
    if parameter.size == 1:
        return parameter.reshaped()
    axis = x.axis(axis)
    if not block_size:
        return parameter.reshaped(*with_extent((1,) * x.rank, axis, x.shape[axis]))
    x.network.pay(x.shape[axis])
    return gathered(parameter, x.constant(np.arange(x.shape[axis]) // block_size, "int32"), axis=axis)


def _levels(kind: str, scale: Value, zero_point: Value | None) -> Levels | None:
    """None unless kernels can take them."""
    if kind not in QUANTIZED or not all(each.is_constant and each.size == 1 for each in (scale, zero_point) if each):
        return None
    levels = Levels(kind, float(one_number(scale, "the scale")), int(one_number(zero_point or 0, "the zero point")))
    return levels if np.finfo(np.float32).tiny <= levels.scale < np.inf else None


def _require_single_precision(scale: Value, code: int) -> None:
    if (kind := type_name(code) if code else scale.type) != "float32":
        raise UnsupportedError(f"it must compute in float32 (found {kind})")


def quantize(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    """To int8, uint8 or int16; a constant to any integers"""
    _require_single_precision(scale, precision)
    kind = zero_point.type if zero_point else type_name(output_dtype) if output_dtype else "uint8"
    if kind not in QUANTIZED and not (x.is_constant and "int" in kind):  # saturate is for 8-bit floats
        raise UnsupportedError(f"it must give int8, uint8 or int16 (found {kind})")
    x = x.cast("float32")
    if not x.is_constant and (levels := _levels(kind, scale, zero_point)):
        return replace(x, tensor=x.network.converted(x.tensor, levels))
    steps = (x / _spread(scale, x, axis, block_size)).mapped(Function.ROUND)
    steps = steps + _spread(zero_point, x, axis, block_size) if zero_point else steps
    return clipped(steps, *(_SMALL_RANGES.get(kind) or limits(kind))).cast(kind)


def dequantize(
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    """From int8, uint8, int16 or int32, or from any constant"""
    _require_single_precision(scale, output_dtype)
    if zero_point and zero_point.type != x.type:
        raise UnsupportedError(f"its zero point must be {x.type} (found {zero_point.type})")
    if not x.is_constant and (levels := _levels(x.type, scale, zero_point)):
        return replace(x, tensor=x.network.converted(x.tensor, levels))
    scales = _spread(scale, x, axis, block_size)
    offsets = _spread(zero_point, x, axis, block_size) if zero_point else scales.constant(0)
    if not all(each.is_constant for each in (x, scales, offsets)):
        return (x.cast("float32") - offsets) * scales
    grid = np.broadcast_to(scales.known("the scales"), x.shape)
    values = (x.known("x").astype(np.float32) - np.broadcast_to(offsets.known("the zero points"), x.shape)) * grid
    return x.constant(
        values, "float32", grid if "int" in x.type and (grid > 0).all() and np.isfinite(values).all() else None
    )


@with_attributes_of(convolution)
def _linear_convolution(
    x: Value, x_scale: Value, x_zero: Value, w: Value, w_scale: Value, w_zero: Value, scale: Value, zero: Value,
    b: Value | None = None, **attributes: Any
) -> Value:  # fmt: skip
    """1 or 2 dimensions"""
    bias = b.cast("float32") * (x_scale * w_scale) if b else None
    result = convolution(dequantize(x, x_scale, x_zero), dequantize(w, w_scale, w_zero, axis=0), bias, **attributes)
    return quantize(result, scale, zero)


def _linear_product(
    a: Value, a_scale: Value, a_zero: Value, b: Value, b_scale: Value, b_zero: Value, scale: Value, zero: Value
) -> Value:
    result = product(dequantize(a, a_scale, a_zero, axis=-2), dequantize(b, b_scale, b_zero, axis=-1))
    return quantize(result, scale, zero, axis=-2)


def _linear_gemm(
    a: Value, a_scale: Value, a_zero: Value, b: Value, b_scale: Value, b_zero: Value,
    c: Value | None = None, scale: Value | None = None, zero: Value | None = None,
    *, alpha: float = 1.0, transA: int = 0, transB: int = 0
) -> Value:  # fmt: skip
    operands = dequantize(a, a_scale, a_zero), dequantize(b, b_scale, b_zero, axis=0 if transB else 1)
    bias = c.cast("float32") * (a_scale * b_scale) if c else None
    result = gemm(*operands, bias, alpha=alpha, beta=alpha, transA=transA, transB=transB)
    return quantize(result, scale, zero) if scale else result


def _like(x: Value, result: Value, scale: Value, zero: Value | None) -> Value:
    return quantize(result, scale, zero or x.constant(0))


def _linear_binary(combine: Callable[[Value, Value], Value]) -> Callable[..., Value]:
    def read(
        a: Value, a_scale: Value, a_zero: Value | None, b: Value, b_scale: Value, b_zero: Value | None,
        scale: Value, zero: Value | None = None
    ) -> Value:  # fmt: skip
        return _like(a, combine(dequantize(a, a_scale, a_zero), dequantize(b, b_scale, b_zero)), scale, zero)

    return read


def _linear_unary(apply: Callable[..., Value]) -> Callable[..., Value]:
    @with_attributes_of(apply)
    def read(
        x: Value, x_scale: Value, x_zero: Value | None, scale: Value, zero: Value | None = None, **more: Any
    ) -> Value:
        return _like(x, apply(dequantize(x, x_scale, x_zero), **more), scale, zero)

    return read


def _in_either_layout(pool: Callable[..., Value]) -> Callable[..., Value]:
    @with_attributes_of(pool)
    def read(x: Value, *, channels_last: int = 0, **attributes: Any) -> Value:
        if not channels_last:
            return pool(x, **attributes)
        return pool(x.transposed((0, x.rank - 1, *range(1, x.rank - 1))), **attributes).transposed(
            (0, *range(2, x.rank), 1)
        )

    return read


def _softmax(x: Value, *, opset: int, axis: int = -1) -> Value:
    return along_rows(softmax_of, x, axis, opset)


def _linear_concatenation(scale: Value, zero: Value, *triples: Value, axis: int) -> Value:
    parts = [dequantize(*each) for each in zip(triples[::3], triples[1::3], triples[2::3], strict=True)]
    return quantize(concatenated(parts, axis), scale, zero)


def _linear_choice(condition: Value, *operands: Value) -> Value:
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = operands
    return quantize(where(condition, dequantize(a, a_scale, a_zero), dequantize(b, b_scale, b_zero)), scale, zero)


def _steps(x: Value, zero_point: Value | None, axis: int) -> Value:
    one = x.constant(1, "float32")
    if x.is_constant:
        return dequantize(x, one, zero_point, axis=axis)
    return x.cast("float32") - _spread(zero_point, x, axis, 0) if zero_point else x.cast("float32")


def _as_integer_sums(sums: Value, weights: Value, inner: tuple[int, ...]) -> Value:
    """`inner` are the axes of the weights that one sum runs over."""
    magnitudes = np.abs(weights.known("weights")) if weights.is_constant else np.broadcast_to(255, weights.shape)
    if 255 * magnitudes.sum(inner, np.float64).max() > _EXACT_SUMS:
        raise UnsupportedError("its sums can exceed 2^24. Quantise the model with quantize_static, which is faster too")
    return sums.cast("int32")


def _integer_product(a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None) -> Value:
    """Runs in floats, so its sums must stay within 2^24"""
    weights = _steps(b, b_zero, -1)
    return _as_integer_sums(product(_steps(a, a_zero, -2), weights), weights, (-min(b.rank, 2),))


@with_attributes_of(convolution)
def _integer_convolution(
    x: Value, w: Value, x_zero: Value | None = None, w_zero: Value | None = None, **attributes: Any
) -> Value:
    """Runs in floats, so its sums must stay within 2^24"""
    weights = _steps(w, w_zero, 0)
    return _as_integer_sums(convolution(_steps(x, x_zero, 1), weights, **attributes), weights, tuple(range(1, w.rank)))


_OF_ONNX_RUNTIME: dict[str, Callable[..., Any]] = {
    "QuantizeLinear": quantize,
    "DequantizeLinear": dequantize,
    "QGemm": _linear_gemm,
    "QLinearAdd": _linear_binary(Value.__add__),
    "QLinearMul": _linear_binary(Value.__mul__),
    "QLinearSigmoid": _linear_unary(lambda x: x.mapped(Function.LOGISTIC)),
    "QLinearLeakyRelu": _linear_unary(leaky_relu),
    "QLinearSoftmax": _linear_unary(_softmax),
    "QLinearAveragePool": _linear_unary(_in_either_layout(average_pool)),
    "QLinearGlobalAveragePool": _linear_unary(_in_either_layout(global_average)),
    "QLinearConcat": _linear_concatenation,
    "QLinearWhere": _linear_choice,
}
QUANTIZED_OPERATORS: dict[str, Callable[..., Any]] = {
    "QuantizeLinear": quantize,
    "DequantizeLinear": dequantize,
    "QLinearConv": _linear_convolution,
    "QLinearMatMul": _linear_product,
    "MatMulInteger": _integer_product,
    "ConvInteger": _integer_convolution,
    **{f"com.microsoft.{name}": reading for name, reading in _OF_ONNX_RUNTIME.items()},
}
