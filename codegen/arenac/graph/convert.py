"""Conversions between number types and scales."""

from dataclasses import dataclass

import numpy as np

from arenac.graph.fixed_point import Multiplier, Requantization, round_half_away
from arenac.graph.layer import Definition, Layer
from arenac.graph.model import Operator
from arenac.graph.movement import Reshape
from arenac.graph.tensor import FLOAT, PLAIN, QUANTIZED, Array, Tensor, every_byte, has_one_scale, has_scales, limits

_INTEGERS = (*QUANTIZED, "int32")
_CAST_TYPES = ("bool", *QUANTIZED, "uint32", *PLAIN)


class Quantize(Operator):
    """From float32. It saturates, and NaN gives the lowest value."""


@dataclass(frozen=True, eq=False)
class Requantize(Operator):
    """From one integer scale to another."""

    requantization: Requantization


class Dequantize(Operator):
    """To float32."""


class Cast(Operator):
    """As C converts. Where C leaves it open, a float is limited to int64 and then wraps, and NaN gives 0."""


@dataclass(frozen=True, eq=False)
class Lookup(Operator):
    """Maps each byte to another, by a table."""

    table: Array
    """The output for each byte of the input, from 0x00 to 0xFF."""


def rescaled(index: int, source: Tensor, output: Tensor) -> Operator:
    """Converts to another scale and zero point of the same type."""
    low, high = limits(output.type)
    if source.item_size > 1:
        multiplier = Multiplier.from_real(min(source.scale / output.scale, high - low))
        return Requantize(
            index, "QUANTIZE", (source,), output, Requantization(multiplier, output.zero_point, low, high)
        )
    with np.errstate(all="ignore"):  # in single precision, as LiteRT rescales the inputs of a concatenation
        factor = np.fmin(np.float32(source.scale) * (np.float32(1) / np.float32(output.scale)), np.float32(256))
        steps = round_half_away(every_byte(source) * factor + np.float32(-source.zero_point) * factor)
    return Lookup(
        index, "QUANTIZE", (source,), output, np.clip(steps + output.zero_point, low, high).astype(output.type)
    )


def _is_scaled(tensor: Tensor, types: tuple[str, ...]) -> bool:
    return tensor.type in types and has_one_scale(tensor)


def _conversion(layer: Layer) -> str:
    return f"{layer.input(0).type} to {layer.output.type}"


def _quantize_types(layer: Layer) -> str | None:
    """It must convert among int8, uint8, int16 and int32, or float32 to the first three, with one scale each"""
    source, output = layer.input(0), layer.output
    if source.type == "float32":
        is_folded = source.data is not None and output.type in QUANTIZED and has_scales(output)
        return None if is_folded or _is_scaled(output, QUANTIZED) else _conversion(layer)
    return None if _is_scaled(source, _INTEGERS) and _is_scaled(output, _INTEGERS) else _conversion(layer)


def _dequantize_types(layer: Layer) -> str | None:
    """It must convert to float32: int8, uint8 or int16 with one scale, or a quantised or float16 constant"""
    source = layer.input(0)
    is_folded = source.data is not None and (source.type == "float16" or has_scales(source))
    return (
        None if layer.output.type == "float32" and (is_folded or _is_scaled(source, QUANTIZED)) else _conversion(layer)
    )


def _cast_types(layer: Layer) -> str | None:
    """It must convert among bool, int8, uint8, int16, uint32, int32, int64 and float32, or convert a constant"""
    source = layer.input(0)
    types = _CAST_TYPES if source.data is None else (*_CAST_TYPES, "uint16", "uint64", "float16", "float64")
    return None if source.type in types and layer.output.type in types else _conversion(layer)


def _quantize(layer: Layer) -> Operator:
    source, output = layer.input(0), layer.output
    if source.type == "float32":
        return Quantize(*layer.head())
    multiplier = Multiplier.from_real(source.scale / output.scale)
    return Requantize(*layer.head(), Requantization(multiplier, output.zero_point, *limits(output.type)))


def _dequantize(layer: Layer) -> Operator:
    return (Cast if layer.input(0).type == "float16" else Dequantize)(*layer.head())


def _cast(layer: Layer) -> Operator:
    return (Reshape if layer.input(0).type == layer.output.type else Cast)(*layer.head())


QUANTIZE = Definition(_quantize, (_quantize_types,), (*_INTEGERS, *FLOAT))
DEQUANTIZE = Definition(_dequantize, (_dequantize_types,), ("int4", *_INTEGERS, "float16"))
CAST = Definition(_cast, (_cast_types,), _CAST_TYPES)
