"""Functions of one integer, as tables that the PC computes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Tensor
from arenac.ops.base import Operator
from arenac.ops.fixed_point import round_half_away

Function = Callable[[Array], Array]
_INTERVALS = 512


@dataclass(frozen=True, eq=False)
class Lookup(Operator):
    """From one byte to one byte."""

    table: Array
    """The output for each byte of the input, from 0x00 to 0xFF."""

    def evaluate(self, *inputs: Array) -> Array:
        return np.asarray(self.table[inputs[0].astype(np.uint8)])


@dataclass(frozen=True, eq=False)
class Interpolation(Operator):
    """From int16 to int16."""

    table: Array
    """The output for every 128th input."""
    first_steep: int
    steep: Array
    """The output for each input from `first_steep` on, where the function bends too sharply to be interpolated."""

    def evaluate(self, *inputs: Array) -> Array:
        values = np.atleast_1d(inputs[0]).astype(np.int64)
        results, places = interpolate(self.table, values), values - self.first_steep
        is_steep = (places >= 0) & (places < self.steep.size)
        results[is_steep] = self.steep[places[is_steep]]
        return results


def every_byte(tensor: Tensor) -> Array:
    every = np.arange(256, dtype=np.uint8)
    return every != 0 if tensor.type == "bool" else every.view(tensor.type)


def only_value(tensor: Tensor) -> Array | None:
    """Of a constant whose elements are all the same."""
    if tensor.data is None or (tensor.data != tensor.data.flat[0]).any():
        return None
    return tensor.data.ravel()[:1]


def tabulated(op: Operator) -> Operator:
    """A table in its place, if it maps one byte to another and each other input is one constant value."""
    varying = list(dict.fromkeys(tensor for tensor in op.inputs if tensor.data is None))
    if len(varying) != 1 or varying[0].size != op.output.size or varying[0].item_size * op.output.item_size != 1:
        return op
    columns = [every_byte(tensor) if tensor.data is None else only_value(tensor) for tensor in op.inputs]
    inputs = [column for column in columns if column is not None]
    if len(inputs) < len(columns):
        return op
    return Lookup(op.index, op.name, (varying[0],), op.output, op.evaluate(*inputs).astype(op.output.type))


@np.errstate(all="ignore")
def sampled(function: Function, scale: float, zero_point: int, output_scale: float) -> Array:
    """An Interpolation's table, in the reference's float32 steps. Each entry halves the error after it."""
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
