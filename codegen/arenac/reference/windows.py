"""The operators over an image: pooling and resizing."""

from collections.abc import Iterator

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import rounding_shift
from arenac.graph.pooling import Pool, Pooling
from arenac.graph.resize import WEIGHT_BITS, Resize
from arenac.graph.window import Axis, Window
from arenac.reference.evaluation import compute
from arenac.support.units import divide_up

Index = tuple[slice, slice, slice]


def shifted_inputs(
    window: Window, image: Array, output_shape: tuple[int, ...]
) -> Iterator[tuple[int, int, Index, Array]]:
    """For each tap (y, x): the outputs for which it lies inside the image, as an index, and what it reads."""
    for tap_y, rows, input_rows in _overlaps(window.y, image.shape[1], output_shape[1]):
        for tap_x, columns, input_columns in _overlaps(window.x, image.shape[2], output_shape[2]):
            yield tap_y, tap_x, (slice(None), rows, columns), image[:, input_rows, input_columns]


def _overlaps(axis: Axis, input_extent: int, output_extent: int) -> Iterator[tuple[int, slice, slice]]:
    for tap in range(axis.size):
        offset = tap * axis.dilation - axis.padding
        first = max(0, divide_up(-offset, axis.stride))
        end = min(output_extent, divide_up(input_extent - offset, axis.stride))
        if first < end:
            inputs = slice(first * axis.stride + offset, (end - 1) * axis.stride + offset + 1, axis.stride)
            yield tap, slice(first, end), inputs


@compute.register
def _pool(op: Pool, *inputs: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(np.clip(_pooled(op, inputs[0]), op.low, op.high))


def _pooled(op: Pool, image: Array) -> Array:
    is_float = image.dtype.kind == "f"
    if op.kind is Pooling.MAXIMUM:
        largest = np.full(op.output.shape, op.low, image.dtype)
        for _, _, outputs, pixels in shifted_inputs(op.window, image, largest.shape):
            largest[outputs] = np.fmax(largest[outputs], pixels)
        return largest
    sums = np.zeros(op.output.shape, np.float32 if is_float else np.int64)
    counts = np.zeros((*op.output.shape[:3], 1), sums.dtype)
    for _, _, outputs, pixels in shifted_inputs(op.window, image, sums.shape):
        sums[outputs] += np.square(pixels) if op.kind is Pooling.L2 else pixels
        counts[outputs] += 1
    if is_float:
        return np.asarray(np.sqrt(sums / counts) if op.kind is Pooling.L2 else sums / counts)
    return np.asarray(np.sign(sums) * ((np.abs(sums) + counts // 2) // counts))


@compute.register
def _resize(op: Resize, *inputs: Array) -> Array:
    if not op.is_bilinear:
        return np.asarray(inputs[0][:, op.y.positions][:, :, op.x.positions])
    is_fixed = op.x.weights.dtype.kind == "i"
    image, one = (inputs[0].astype(np.int64), 2**WEIGHT_BITS) if is_fixed else (inputs[0].astype(np.float32), 1)
    down, across = op.y.weights[:, None, None], op.x.weights[:, None]
    with np.errstate(all="ignore"):
        first, second, third, fourth = (
            image[:, rows][:, :, columns] * row_share * column_share
            for columns, column_share in ((op.x.positions, one - across), (op.x.next_positions, across))
            for rows, row_share in ((op.y.positions, one - down), (op.y.next_positions, down))
        )
        total = first + second + third + fourth
    if is_fixed:
        return rounding_shift(total, 2 * WEIGHT_BITS)
    return np.asarray(total if op.input.type == "float32" else total + np.float32(0.5))
