"""Reads pooling."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from arenac.graph import Array
from arenac.graph.functions import Function
from arenac.graph.plain import Binary
from arenac.graph.pooling import Pooling, pooling
from arenac.graph.reduce import Fold
from arenac.graph.tensor import BYTES
from arenac.readers.onnx import images
from arenac.readers.onnx.images import Sweep
from arenac.readers.onnx.steps import Levels
from arenac.readers.onnx.values import Value

_Sizes = Sequence[int] | None


def by_stored_values(x: Value, apply: Callable[[Value], Value]) -> Value:
    """Kernels for images need a scale on integers. One of 1 gives these their stored values."""
    if x.type not in BYTES or x.is_constant:
        return apply(x)
    levels = Levels(x.type, 1.0, 0)
    result = apply(Value(x.network, x.network.converted(x.tensor, levels), x.order))
    return Value(x.network, x.network.converted(result.tensor, levels), result.order)


def _has_kernel(x: Value, sweeps: Sequence[Sweep]) -> bool:
    return x.rank in (3, 4) and all(each.extent == each.size for each in sweeps)


def _pooled(kind: Pooling, x: Value, sweeps: Sequence[Sweep], is_padded: bool) -> Value:
    if _has_kernel(x, sweeps):
        size, slidings = images.in_two([each.size for each in sweeps]), images.slidings_of(sweeps, is_padded)
        return images.from_image(x.network.emit(pooling(kind), [images.as_image(x)], size, slidings), x)
    function = Binary.MAXIMUM if kind is Pooling.MAXIMUM else Binary.ADD
    for axis, each in enumerate(sweeps, 2):
        reach = (each.outputs - 1) * each.stride + 1
        taps = [x.section(axis, start, start + reach, each.stride) for start in range(0, each.extent, each.dilation)]
        x = reduce(lambda total, tap: total.combined(function, tap), taps)
    return x if kind is Pooling.MAXIMUM else x / math.prod(each.size for each in sweeps)


def _needs_no_border(x: Value, sweeps: Sequence[Sweep]) -> bool:
    return _has_kernel(x, sweeps) and all(each.is_usual for each in sweeps)


def _max_pool(
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: _Sizes = None,
    pads: _Sizes = None,
    storage_order: int = 0,
    strides: _Sizes = None,
) -> Value:
    """Without the output of positions"""
    sweeps = images.sweeps_over(x, kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)

    def pool(real: Value) -> Value:
        if _needs_no_border(real, sweeps):
            return _pooled(Pooling.MAXIMUM, real, sweeps, False)
        lowest = float(np.finfo(np.float32).min)
        return _pooled(Pooling.MAXIMUM, images.bordered(images.channels_last(real), sweeps, lowest), sweeps, True)

    return by_stored_values(x, pool)  # storage_order is for the positions


def _shares(x: Value, sweeps: Sequence[Sweep], counts_padding: bool) -> Array:
    """For each output, the part of its window that counts."""
    x.network.pay(sum(each.outputs * each.size for each in sweeps) + math.prod(each.outputs for each in sweeps))
    shares = np.ones(())
    for length, each in zip(x.shape[2:], sweeps, strict=True):
        taps = np.arange(each.outputs)[:, None] * each.stride + np.arange(each.size) * each.dilation - each.before
        counted = taps < length + each.after if counts_padding else (taps >= 0) & (taps < length)
        shares = np.multiply.outer(shares, counted.mean(1))
    return shares


def average_pool(
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: _Sizes = None,
    pads: _Sizes = None,
    strides: _Sizes = None,
) -> Value:
    sweeps = images.sweeps_over(x, kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    has_padding = any(each.before or min(each.after, each.beyond) for each in sweeps)
    if _needs_no_border(x, sweeps) and not (count_include_pad and has_padding):
        if tuple(kernel_shape) == x.shape[2:] and not has_padding:
            return global_average(x)
        return _pooled(Pooling.AVERAGE, x, sweeps, False)
    means = _pooled(Pooling.AVERAGE, images.bordered(images.channels_last(x), sweeps), sweeps, True)
    shares = _shares(x, sweeps, bool(count_include_pad))
    return means if (shares == 1).all() else means / np.where(shares, shares, 1)


def _lp_pool(
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: _Sizes = None,
    p: int = 2,
    pads: _Sizes = None,
    strides: _Sizes = None,
) -> Value:
    sweeps = images.sweeps_over(x, kernel_shape, strides, dilations, pads, auto_pad, ceil_mode)
    powers = images.bordered(images.channels_last(x).mapped(Function.ABS).combined(Binary.POW, p), sweeps)
    return (_pooled(Pooling.AVERAGE, powers, sweeps, True) * math.prod(kernel_shape)).combined(Binary.POW, 1 / p)


def global_average(x: Value) -> Value:
    return x.folded(Fold.MEAN, range(2, x.rank))


def _global_lp(x: Value, *, p: int = 2) -> Value:
    powers = x.mapped(Function.ABS).combined(Binary.POW, p)
    return powers.folded(Fold.SUM, range(2, x.rank)).combined(Binary.POW, 1 / p)


POOLS: dict[str, Callable[..., Any]] = {
    "MaxPool": _max_pool,
    "AveragePool": average_pool,
    "LpPool": _lp_pool,
    "GlobalAveragePool": global_average,
    "GlobalMaxPool": lambda x: x.folded(Fold.MAXIMUM, range(2, x.rank)),
    "GlobalLpPool": _global_lp,
}
