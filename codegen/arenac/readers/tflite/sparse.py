"""Writes out a constant that the file stores without its zeros."""

import math
from typing import Any

import numpy as np
import tflite

from arenac.graph import Array
from arenac.graph.tensor import MAX_RANK

_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}


def densified(stored: Array, shape: tuple[int, ...], sparsity: Any) -> Array:
    """Raises ValueError or IndexError where the tables contradict each other."""
    order: list[int] = sparsity.TraversalOrderAsNumpy().tolist() if sparsity.TraversalOrderLength() else []
    blocked: list[int] = sparsity.BlockMapAsNumpy().tolist() if sparsity.BlockMapLength() else []
    if len(blocked) > MAX_RANK or sorted(order) != list(range(len(shape) + len(blocked))):
        raise ValueError("the order of the axes")
    # Each level refines the positions of the one before. A position is a row of indices, one for each level so far.
    positions = np.zeros((1, 0), np.int64)
    for level in map(sparsity.DimMetadata, range(len(order))):
        if level.Format() == tflite.DimensionType.DENSE:
            counts = np.full(len(positions), level.DenseSize())
        else:
            counts = np.diff(_numbers(level.ArraySegmentsType(), level.ArraySegments()))
        if counts.sum() > math.prod(shape):
            raise ValueError("more values than the shape holds")
        if level.Format() == tflite.DimensionType.DENSE:
            indices = np.arange(counts.sum()) % max(level.DenseSize(), 1)
        else:
            indices = _numbers(level.ArrayIndicesType(), level.ArrayIndices())
        positions = np.column_stack([np.repeat(positions, counts, 0), indices])
    by_axis = list(positions.T[np.argsort(order)])
    for inner, axis in enumerate(blocked, len(shape)):
        by_axis[axis] = by_axis[axis] * sparsity.DimMetadata(order.index(inner)).DenseSize() + by_axis[inner]
    values = np.zeros(shape, stored.dtype)
    values[tuple(by_axis[: len(shape)])] = stored
    return values


def _numbers(kind: int, table: Any) -> Array:
    if kind not in _VECTORS or table is None:
        raise ValueError("no indices")
    vector = _VECTORS[kind]()
    vector.Init(table.Bytes, table.Pos)
    return np.array(vector.ValuesAsNumpy() if vector.ValuesLength() else [], np.int64)
