"""Functions of int16 as tables that are interpolated."""

from collections.abc import Callable
from functools import cache

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import round_half_away

RealFunction = Callable[[Array], Array]
_INTERVALS = 512
_SIGMOID_STEPS = 24
"""Entries of the 16-bit table from one whole argument to the next."""


@np.errstate(all="ignore")
def sampled(function: RealFunction, scale: float, zero_point: int, output_scale: float) -> Array:
    """The function at every 128th input, in TFLite's float32 steps. Each entry halves the error after it."""
    first, last = np.float32(scale) * np.array([-32768 - zero_point, 32767 - zero_point], np.float32)
    step = (last - first) / np.float32(_INTERVALS)
    low, high = np.float32(output_scale) * np.array([-32768, 32767], np.float32)
    starts = first + np.arange(_INTERVALS + 1, dtype=np.float32) * step

    def levels(reals: Array) -> Array:
        return np.asarray(function(reals) * (np.float32(65536) / (high - low)), np.float32)

    exact = levels(starts)
    rounded = round_half_away(exact[:-1]).astype(np.float32)
    error = round_half_away((exact[1:] + rounded) / 2) - round_half_away(levels(starts[:-1] + step / np.float32(2)))
    table = np.append(rounded - round_half_away(error / 2), round_half_away(levels(np.array([last]))))
    table = np.where(np.isnan(table), exact, table)  # after an overflow
    return np.asarray(np.fmin(np.fmax(table, -32768), 32767), np.int16)


def interpolate(table: Array, values: Array) -> Array:
    index = (values >> 7) + _INTERVALS // 2
    below, above = table[index].astype(np.int64), table[index + 1]
    return np.asarray(below + (((above - below) * (values & 127) + 64) >> 7))


@cache
def sigmoid_table() -> Array:
    """The logistic function in 16 bits. Each entry is raised by half of the interpolation's error."""
    here, middle, after = (65536 / (1 + np.exp(-(np.arange(255) + step) / _SIGMOID_STEPS)) for step in (0, 0.5, 1))
    return np.append(np.round(here + (middle - (here + after) / 2) / 2), 65535).astype(np.uint16)


def _sigmoid(magnitudes: Array, fraction_bits: int, beyond: int) -> Array:
    table, index = sigmoid_table().astype(np.int64), np.minimum(magnitudes >> fraction_bits, 254)
    between = (table[index] << fraction_bits) + magnitudes % 2**fraction_bits * (table[index + 1] - table[index])
    return np.where(magnitudes >> fraction_bits < 255, between, beyond)


def logistic_16(arguments: Array) -> Array:
    """From steps of 1 / (3 * 4096) to Q0.15."""
    upper = _sigmoid(np.abs(arguments), 9, 0x7FFF << 10)
    return np.asarray((np.where(arguments >= 0, upper, 2**25 - 1 - upper) + 2**9) >> 10)


def tanh_16(arguments: Array) -> Array:
    """From steps of 1 / (3 * 4096) to Q0.15."""
    upper = _sigmoid(np.abs(arguments), 8, 0xFFFF << 8) - 2**23
    return np.asarray((np.where(arguments >= 0, upper, -1 - upper) + 2**7) >> 8)
