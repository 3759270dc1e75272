"""Repacks weights and requantisation constants into the order in which the inner loops load them.

runtime_c/kernels/arenac_weighted.h describes the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from arenac.graph import Array
from arenac.graph.accumulation import IntegerArithmetic, Rounding
from arenac.graph.convolution import WeightedSum
from arenac.graph.fixed_point import INT32_MAX
from arenac.kernels.native.lines import ChannelScale, fit_line

RECORD_BYTES = 12


class Order(Enum):
    PLAIN = "ARENAC_PLAIN"
    VECTORS = "ARENAC_VECTORS"
    CROSSED = "ARENAC_CROSSED"
    PAIRED = "ARENAC_PAIRED"
    MERGED = "ARENAC_MERGED"


@dataclass(frozen=True)
class Scaling:
    """What holds for all channels of a layer, so that its routines can leave steps out."""

    zero_point: int
    low: int
    high: int
    shifts_left: bool
    always_shifts_right: bool
    input_size: int = 1
    output_size: int = 1
    rounds_once: bool = False
    """Only the shift rounds, and halves go up. Every channel then shifts right."""

    @property
    def is_rectified(self) -> bool:
        """Negative values clamp, however they are rounded."""
        return self.low >= self.zero_point

    @property
    def is_simple(self) -> bool:
        return self.always_shifts_right and not self.shifts_left

    def fields(self) -> dict[str, int]:
        return {"zero_point": self.zero_point, "low": self.low, "high": self.high}


@dataclass(frozen=True)
class Packing:
    order: Order
    block_channels: int
    group: int = 1
    is_linear: bool = False
    """Its records are lines."""

    def fields(self, scaling: Scaling) -> dict[str, object]:
        flags = {"is_linear": self.is_linear, "rounds_once": scaling.rounds_once}
        flags["has_int16_outputs"] = scaling.output_size > 1
        return {
            "range": scaling.fields(),
            "order": self.order.value,
            "block_channels": self.block_channels,
            "group": self.group,
            **{name: True for name, holds in flags.items() if holds},
        }


@dataclass(frozen=True, eq=False)
class Filters:
    """A layer's weights by channel, row, column and input channel, with the input's zero point folded into the bias."""

    weights: Array
    bias: Array
    mantissa: Array
    left_shift: Array
    right_shift: Array
    largest_sum: int
    scaling: Scaling
    stays_unmerged: bool = False
    """Each packed byte must be one weight as it is."""

    @property
    def by_column(self) -> Array:
        """Each channel's weights as a band holds its window."""
        return self.weights.transpose(0, 2, 1, 3).reshape(len(self.weights), -1)

    @property
    def has_lowest_weight(self) -> bool:
        """Without -128, two products always fit 16 bits."""
        return bool((self.weights == -128).any())

    @cached_property
    def paired_lines(self) -> Array | None:
        return self._lines([0] * len(self.weights))

    @cached_property
    def merged_lines(self) -> Array | None:
        """An odd channel's register also holds the even one's sum, so it also starts with that one's start."""
        lines = self._lines([8 * (channel % 2) for channel in range(len(self.weights))])
        if lines is not None:
            lines[1::2, 0] += lines[:-1:2, 0]
        return lines

    @cached_property
    def sliding_lines(self) -> Array | None:
        """The weights are 256 times the true ones, and the last shares a word with the start."""
        return self._lines([8] * len(self.weights), self.weights[:, -1, -1, 0].astype(np.int64) * 256)

    def _lines(self, scale_bits: Sequence[int], low_halves: Array | None = None) -> Array | None:
        scaling = self.scaling
        if not (
            scaling.is_simple
            and (scaling.is_rectified or scaling.rounds_once)
            and scaling.input_size == scaling.output_size == 1
        ):
            return None
        reaches = 128 * np.abs(self.weights.reshape(len(self.weights), -1).astype(np.int16)).sum(1, np.int64)
        channels = np.column_stack([self.bias, self.mantissa, self.right_shift, reaches]).tolist()
        halves = [None] * len(channels) if low_halves is None else low_halves.tolist()
        lines = [
            fit_line(
                ChannelScale(bias, mantissa, shift, reach, scaling.rounds_once),
                scaling.zero_point,
                range(scaling.low, scaling.high + 1),
                bits,
                half,
            )
            for (bias, mantissa, shift, reach), bits, half in zip(channels, scale_bits, halves, strict=True)
        ]
        return np.array(lines, np.uint32) if all(lines) else None

    def records(self, packing: Packing) -> Array:
        order = packing.order
        if packing.is_linear:
            return np.asarray(self.merged_lines if order == Order.MERGED else self.paired_lines)
        is_doubled = order in (Order.PAIRED, Order.MERGED)
        mantissa = self.mantissa * (1 + is_doubled)
        right = -self.right_shift & 0xFF if order == Order.VECTORS else self.right_shift
        shifts = right | self.left_shift << 8 | (self.right_shift > 0).astype(np.int64) << 31
        return np.stack([self.bias, mantissa, shifts], 1).astype(np.uint32)


def prepare(op: WeightedSum) -> Filters:
    weights = op.weights.reshape(op.channels, op.window.y.size, op.window.x.size, -1).copy()
    flat = weights.reshape(op.channels, -1)
    positive, negative = np.maximum(flat, 0).sum(1, np.int64), np.minimum(flat, 0).sum(1, np.int64)
    bias = op.bias - op.input.zero_point * (positive + negative)
    lowest, highest = bias - 128 * positive + 127 * negative, bias + 127 * positive - 128 * negative
    largest = np.maximum(-lowest, highest)

    scaling = op.requantization
    mantissa, left, right = (
        np.broadcast_to(each, op.channels)
        for each in (scaling.multiplier.mantissa, scaling.multiplier.left_shift, scaling.multiplier.right_shift)
    )
    # Requantisation is monotonic until it overflows, so equal ends mean that the channel never changes. Trained models
    # have such channels, often with extreme shifts and biases. They get a record that suits every routine.
    value = scaling.apply(lowest)
    is_constant = (largest <= (INT32_MAX - 128) >> left) & (value == scaling.apply(highest)) | (mantissa == 0)
    weights[is_constant] = 0
    if scaling.rounds_once:  # only a shift can round
        left, right = left + (right == 0), np.maximum(right, 1)
    left, right = np.where(is_constant, 0, left), np.where(is_constant, 1, right)
    return Filters(
        weights,
        np.where(is_constant, 4 * (value - scaling.zero_point), bias),
        np.where(is_constant, 1 << 30, mantissa),
        left,
        right,
        int(np.where(is_constant, 0, largest).max()),
        Scaling(
            scaling.zero_point,
            scaling.low,
            scaling.high,
            bool(left.any()),
            bool(right.all()),
            1,
            op.output.item_size,
            scaling.rounds_once,
        ),
    )


def prepare_int16(op: WeightedSum) -> Filters | None:
    """None unless its sums provably fit 32 bits, and its factors are below a half."""
    how = op.arithmetic
    if not isinstance(how, IntegerArithmetic) or how.rounding != Rounding.WIDE or op.weight_zero_point:
        return None
    mantissa = np.broadcast_to(how.multiplier.short_mantissa << 16, op.channels)
    right = np.broadcast_to(how.multiplier.short_shift - 15, op.channels)
    if op.largest_sums.max() > INT32_MAX or right.min() < 1 or right.max() > 31:
        return None
    weights = op.weights.reshape(op.channels, op.window.y.size, op.window.x.size, -1)
    scaling = Scaling(0, how.low, how.high, False, True, 2, 2, rounds_once=True)
    return Filters(weights, op.bias, mantissa, 0 * right, right, int(op.largest_sums.max()), scaling)


def can_merge(filters: Filters) -> bool:
    """256 * high + low must fit a half-word, and 256 times the high channel's sum a word."""
    if filters.scaling.input_size > 1 or filters.stays_unmerged:
        return False
    weights = filters.weights.reshape(len(filters.weights), -1)
    low, high = weights[: len(weights) // 2 * 2 : 2], weights[1::2]
    sums = np.abs(high.astype(np.int16)).sum(1, np.int64)
    return not np.any((high == -128) & (low < 0)) and bool(np.all(128 * sums < 2**23))


def pad_to(array: Array, axis: int, multiple: int) -> Array:
    amounts = [(0, 0)] * array.ndim
    amounts[axis] = (0, -array.shape[axis] % multiple)
    return np.pad(array, amounts)


def _blocks(factors: Array, records: Array, order: Order) -> Array:
    """`records` is by block and channel."""
    count, channels, _ = records.shape
    if order == Order.VECTORS:  # vector v has the channels v, v + n, v + 2n and v + 3n, of n vectors
        records = records.reshape(count, 4, channels // 4, 3).transpose(0, 2, 3, 1)
    words = np.ascontiguousarray(factors).reshape(count, -1).view("<u4")
    return np.concatenate([words, records.reshape(count, -1)], 1).ravel()


def pack_matrix(filters: Filters, packing: Packing) -> Array:
    lanes, order = packing.block_channels, packing.order
    weights = pad_to(filters.by_column, 0, lanes)
    count = len(weights) // lanes
    if order in (Order.PLAIN, Order.VECTORS):
        factors = pad_to(weights, 1, packing.group).reshape(count, lanes, -1, packing.group).transpose(0, 2, 1, 3)
    elif order == Order.CROSSED:
        pairs = pad_to(weights, 1, 4).astype("<i4").reshape(count, lanes, -1, 2, 2)
        factors = (pairs[..., 0] * 65536 + pairs[..., 1]).transpose(0, 2, 1, 3)
    else:
        wide = pad_to(weights, 1, 4).astype(np.int16)
        half_words = wide[1::2] * 256 + (wide[0::2] if order == Order.MERGED else wide[0::2] & 0xFF)
        # SXTB16 pairs the inputs 0 and 2 of a word. Those of int16 are neighbours.
        axes = (0, 2, 4, 1, 3) if filters.scaling.input_size == 1 else (0, 2, 3, 1, 4)
        factors = half_words.reshape(count, 2, -1, 2, 2).transpose(axes).astype("<i2")
    return _blocks(factors, pad_to(filters.records(packing), 0, lanes).reshape(count, lanes, 3), order)


def pack_depthwise(filters: Filters, packing: Packing, multiplier: int) -> Array:
    """A block for every few input channels and each multiplier."""
    lanes = packing.block_channels

    def by_block(array: Array) -> Array:
        width = array[0].size
        grouped = pad_to(array.reshape(-1, multiplier, width), 0, lanes).reshape(-1, lanes, multiplier, width)
        return grouped.transpose(0, 2, 1, 3).reshape(-1, lanes, width)

    weights = by_block(filters.weights)
    count, _, taps = weights.shape
    pairs = taps // 2 if packing.order == Order.PAIRED else 0
    paired = weights[:, :, : 2 * pairs].reshape(count, lanes // 2, 2, pairs, 2).transpose(0, 3, 1, 4, 2)
    single = weights[:, :, 2 * pairs :].transpose(0, 2, 1)
    factors = np.concatenate([part.reshape(count, part[0].size) for part in (paired, single)], 1)
    return _blocks(factors, by_block(filters.records(packing)), packing.order)


def pack_sliding(filters: Filters) -> Array:
    lines = filters.sliding_lines
    weights = filters.weights[..., 0].astype(np.int64) * (1 if lines is None else 256)
    upper = weights[:, :2].transpose(0, 2, 1).reshape(-1, 6)
    half_words = np.column_stack([upper, weights[:, 2, :2], filters.right_shift, weights[:, 2, 2]]).astype("<i2")
    words = np.ascontiguousarray(half_words).view("<u4")
    if lines is not None:
        return np.column_stack([words[:, :4], lines]).ravel()
    return np.column_stack([words, filters.records(Packing(Order.PAIRED, 1))[:, :2]]).ravel()
