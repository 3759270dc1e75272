"""QUANTIZE, DEQUANTIZE and CAST."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser
from arenac.ops.fixed_point import Multiplier, Requantization, round_half_away
from arenac.ops.movement import Reshape
from arenac.ops.operands import FLOAT, PLAIN, QUANTIZED, limits, single

_INTEGERS = (*QUANTIZED, "int32")
_CAST_TYPES = ("bool", *QUANTIZED, "uint32", *PLAIN)


class Quantize(Operator):
    """From float32. It saturates, and NaN gives the lowest value."""

    def evaluate(self, *inputs: Array) -> Array:
        low, high = limits(self.output.type)
        scales, zero_points = _along_axis(self.output)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.fmin(np.fmax(round_half_away(inputs[0] / scales) + zero_points, low), high))


@dataclass(frozen=True, eq=False)
class Requantize(Operator):
    """From one integer scale to another."""

    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        return self.requantization.apply(inputs[0].astype(np.int64) - self.input.zero_point)


class Dequantize(Operator):
    def evaluate(self, *inputs: Array) -> Array:
        scales, zero_points = _along_axis(self.input)
        with np.errstate(over="ignore"):
            return np.asarray((inputs[0].astype(np.int64) - zero_points) * scales.astype(np.float64), np.float32)


class Cast(Operator):
    """As C converts. Where C leaves it open, a float is limited to int64 and then wraps, and NaN gives 0."""

    def evaluate(self, *inputs: Array) -> Array:
        values = inputs[0]
        if values.dtype.kind == "f" and np.dtype(self.output.type).kind in "iu":
            values = np.clip(np.nan_to_num(values.astype(np.float64)), -(2.0**63), 2.0**63 - 2.0**39).astype(np.int64)
        with np.errstate(over="ignore"):
            return np.asarray(values, self.output.type)


def _along_axis(tensor: Tensor) -> tuple[Array, Array]:
    """Scales and zero points, in a shape that broadcasts to the tensor's."""
    assert tensor.quantization is not None
    scales, zero_points = tensor.quantization.scales, tensor.quantization.zero_points
    shape = (-1, *(1 for _ in tensor.shape[tensor.quantization.axis + 1 :])) if scales.size > 1 else (1,)
    return scales.reshape(shape), np.resize(zero_points, scales.size).reshape(shape)


def _is_scaled(tensor: Tensor, types: tuple[str, ...]) -> bool:
    return tensor.type in types and base.has_one_scale(tensor)


def has_scales(tensor: Tensor) -> bool:
    """One, or one for each channel."""
    if tensor.quantization is None or tensor.type not in (*_INTEGERS, "int4"):
        return False
    scales, axis = tensor.quantization.scales, tensor.quantization.axis
    return bool(np.isfinite(scales).all()) and (scales.size == 1 or tensor.shape[axis : axis + 1] == (scales.size,))


def _conversion(node: Node) -> str:
    return f"{node.input(0).type} to {node.output.type}"


def _quantize_types(node: Node) -> str | None:
    """It must convert among int8, uint8, int16 and int32, or float32 to the first three, with one scale each"""
    source, output = node.input(0), node.output
    if source.type == "float32":
        is_folded = source.data is not None and output.type in QUANTIZED and has_scales(output)
        return None if is_folded or _is_scaled(output, QUANTIZED) else _conversion(node)
    return None if _is_scaled(source, _INTEGERS) and _is_scaled(output, _INTEGERS) else _conversion(node)


def _dequantize_types(node: Node) -> str | None:
    """It must convert to float32: int8, uint8 or int16 with one scale, or a quantised or float16 constant"""
    source = node.input(0)
    is_folded = source.data is not None and (source.type == "float16" or has_scales(source))
    return None if node.output.type == "float32" and (is_folded or _is_scaled(source, QUANTIZED)) else _conversion(node)


def _cast_types(node: Node) -> str | None:
    """It must convert among bool, int8, uint8, int16, uint32, int32, int64 and float32, or convert a constant"""
    source = node.input(0)
    types = _CAST_TYPES if source.data is None else (*_CAST_TYPES, "uint16", "uint64", "float16", "float64")
    return None if source.type in types and node.output.type in types else _conversion(node)


def _parse_quantize(node: Node) -> Operator:
    source, output = single(node), node.output
    if source.type == "float32":
        return Quantize(node.index, node.operator, (source,), output)
    multiplier = Multiplier.from_real(source.scale / output.scale)
    requantization = Requantization(multiplier, output.zero_point, *limits(output.type))
    return Requantize(node.index, node.operator, (source,), output, requantization)


def _parse_dequantize(node: Node) -> Operator:
    source = single(node)
    return (Cast if source.type == "float16" else Dequantize)(node.index, node.operator, (source,), node.output)


def _parse_cast(node: Node) -> Operator:
    source = single(node)
    return (Reshape if source.type == node.output.type else Cast)(node.index, node.operator, (source,), node.output)


PARSERS = (
    Parser("QUANTIZE", 1, (_quantize_types,), _parse_quantize, (*_INTEGERS, *FLOAT)),
    Parser("DEQUANTIZE", 1, (_dequantize_types,), _parse_dequantize, ("int4", *_INTEGERS, "float16")),
    Parser("CAST", 1, (_cast_types,), _parse_cast, _CAST_TYPES),
)
