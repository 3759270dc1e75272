"""Tensors and their number types. Tensors are immutable, and compare by identity."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MAX_TENSOR_ELEMENTS = 1 << 26
MAX_RANK = 6
NUMERIC_TYPES = ("bool", *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")), "float32")
"""The types that a tensor may have on the chip."""
STORED_TYPES = (*NUMERIC_TYPES, "int4", "float16", "float64")
"""The types that a constant may have in a file."""
BYTES = ("int8", "uint8")
QUANTIZED = (*BYTES, "int16")
FLOAT = ("float32",)
PLAIN = (*FLOAT, "int32", "int64")
"""The types that need no scale."""
Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Quantization:
    """real = scale * (stored - zero point), for the whole tensor or for each index along `axis`."""

    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    axis: int


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    type: str
    """numpy's name for it, or int4."""
    quantization: Quantization | None = None
    data: Array | None = None
    """The values of a constant."""
    part_of: "tuple[Tensor, Array] | None" = None
    """If it is some of another tensor's channels: that tensor, and their numbers."""
    is_variable: bool = False
    """The layer that reads it also changes it, and it lasts from one run to the next."""
    open_axes: tuple[int, ...] = ()
    """The axes whose size the exporter left open."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its values on the PC, where each int4 has a byte of its own."""
        return np.dtype("int8" if self.type == "int4" else self.type)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def item_size(self) -> int:
        return self.dtype.itemsize

    @cached_property
    def nbytes(self) -> int:
        return self.size * self.item_size

    @property
    def scale(self) -> float:
        assert self.quantization is not None
        return float(self.quantization.scales[0])

    @property
    def zero_point(self) -> int:
        assert self.quantization is not None
        return int(self.quantization.zero_points[0])


def limits(type_name: str) -> tuple[int, int]:
    known = np.iinfo(type_name)
    return int(known.min), int(known.max)


def has_one_scale(tensor: Tensor) -> bool:
    if tensor.quantization is None or tensor.quantization.scales.size != 1 or "int" not in tensor.type:
        return False
    limits = np.iinfo(tensor.dtype)
    return bool(0 < tensor.scale < np.inf and limits.min <= tensor.zero_point <= limits.max)


def real_range(tensor: Tensor) -> tuple[float, float]:
    low, high = limits(tensor.type)
    return (low - tensor.zero_point) * tensor.scale, (high - tensor.zero_point) * tensor.scale


def spans(tensor: Tensor, ends: Sequence[float]) -> bool:
    """Whether it is quantised for this real range, within the one step by which its zero point is rounded."""
    if not has_one_scale(tensor):
        return False
    return all(abs(own - end) <= 1.01 * tensor.scale for own, end in zip(real_range(tensor), ends, strict=True))


def differ_in_scale(first: Tensor, second: Tensor) -> bool:
    """Some stored value means another step in the second tensor than in the first."""
    if first.type != second.type or first.type not in ("int8", "uint8", "int16"):
        return False
    if not has_one_scale(first) or not has_one_scale(second):
        return False
    drift = abs(first.scale / second.scale - 1) * 256.0**first.item_size
    return first.zero_point != second.zero_point or drift >= 0.5


def has_scales(tensor: Tensor) -> bool:
    """It is quantised, with one scale or one for each channel."""
    if tensor.quantization is None or tensor.type not in (*QUANTIZED, "int32", "int4"):
        return False
    scales, axis = tensor.quantization.scales, tensor.quantization.axis
    return bool(np.isfinite(scales).all()) and (scales.size == 1 or tensor.shape[axis : axis + 1] == (scales.size,))


def like(tensor: Tensor, shape: Iterable[int]) -> Tensor:
    """A tensor still to be computed, of the same type and scale."""
    return replace(tensor, shape=tuple(shape), data=None, part_of=None, is_variable=False, open_axes=())


def with_extent(shape: Sequence[int], axis: int, extent: int) -> tuple[int, ...]:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def every_byte(tensor: Tensor) -> Array:
    every = np.arange(256, dtype=np.uint8)
    return every != 0 if tensor.type == "bool" else every.view(tensor.type)


def only_value(tensor: Tensor) -> Array | None:
    """The value of a constant whose elements are all the same."""
    if tensor.data is None or (tensor.data != tensor.data.flat[0]).any():
        return None
    return tensor.data.ravel()[:1]
