"""The operators that move values without changing them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arenac.graph.layer import Layer
from arenac.graph.model import Operator
from arenac.graph.tensor import Array, Tensor, dense_strides, with_extent


class Reshape(Operator):
    """The same bytes under another shape. It needs no kernel."""


class Copy(Operator):
    """The same values in bytes of their own."""


@dataclass(frozen=True, eq=False)
class Crop(Operator):
    """A window of a picture, or all of any tensor. From uint8 to int8, it subtracts 128."""

    top: int = 0
    left: int = 0


@dataclass(frozen=True, eq=False)
class Pad(Operator):
    amounts: tuple[tuple[int, int], ...]
    """Before and after, for each axis."""
    value: float


@dataclass(frozen=True, eq=False)
class MirrorPad(Operator):
    amounts: tuple[tuple[int, int], ...]
    repeats_edge: bool


@dataclass(frozen=True, eq=False)
class Concatenate(Operator):
    """Joins two or more inputs, none of them empty."""

    axis: int


@dataclass(frozen=True, eq=False)
class Rearrange(Operator):
    """output.ravel() = input.ravel()[offset + sum(index[k] * strides[k])], for each index within `extents`.

    There is at least one axis, and no two neighbours could be merged. A stride may be zero or negative.
    """

    offset: int
    extents: tuple[int, ...]
    strides: tuple[int, ...]
    blocks: Literal["split", "gather"] | None = None
    """Whether it turns blocks of an image into batches, or back, as exporters do around a dilated convolution."""

    @property
    def is_transpose(self) -> bool:
        strides, extents = zip(*sorted(zip(self.strides, self.extents, strict=True), reverse=True), strict=True)
        return self.input.size == self.output.size and strides == dense_strides(extents)

    def strides_over(self, shape: Sequence[int]) -> tuple[int, ...] | None:
        """The strides that give the same order with these extents, if any do. An axis of 1 gets 0."""
        axes, strides = list(zip(self.extents, self.strides, strict=True)), []
        for extent in reversed(shape):
            if extent == 1:
                strides.append(0)
                continue
            whole, stride = axes.pop()
            if whole % extent:
                return None
            strides.append(stride)
            axes += [(whole // extent, stride * extent)] * (whole > extent)
        return tuple(reversed(strides))


@dataclass(frozen=True, eq=False)
class Background(Operator):
    """Fills its output with one value, for a layer that then writes into the middle. It has no input."""

    value: float


@dataclass(frozen=True, eq=False)
class Inlay(Operator):
    """The first input, with the second in the place of a part of it. It never has a kernel."""

    corner: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Known(Operator):
    """Values that the PC knows. They become a constant."""

    values: Array


def strided(
    layer: Layer | Operator, source: Tensor, output: Tensor, offset: int, axes: Iterable[tuple[int, int]]
) -> Reshape | Rearrange:
    """`axes` holds each extent and its stride."""
    merged: list[tuple[int, int]] = []
    for extent, stride in axes:
        if merged and merged[-1][1] == extent * stride:
            merged[-1] = merged[-1][0] * extent, stride
        elif extent != 1:
            merged.append((extent, stride))
    extents, strides = zip(*merged or [(1, 1)], strict=True)
    if (offset, extents, strides) == (0, (source.size,), (1,)):
        return Reshape(layer.index, layer.name, (source,), output)
    return Rearrange(layer.index, layer.name, (source,), output, offset, extents, strides)


def viewed(
    layer: Layer | Operator, source: Tensor, output: Tensor, view: Callable[[Array], Array]
) -> Reshape | Rearrange:
    """`view` must give a numpy view of its argument, never a copy."""
    whole = np.empty(source.shape, np.uint8)
    part = view(whole)
    assert part.size == output.size
    assert not part.size or np.may_share_memory(part, whole)
    offset = part.__array_interface__["data"][0] - whole.__array_interface__["data"][0]
    return strided(layer, source, output, offset, zip(part.shape, part.strides, strict=True))


def section(layer: Layer | Operator, source: Tensor, output: Tensor, axis: int, span: range) -> Reshape | Rearrange:
    """Takes a range of indices along one axis."""
    strides = dense_strides(source.shape)
    axes = zip(with_extent(source.shape, axis, len(span)), strides, strict=True)
    return strided(layer, source, output, span.start * strides[axis], axes)


def joined(layer: Layer | Operator, sources: Sequence[Tensor], output: Tensor, axis: int) -> Reshape | Concatenate:
    filled = tuple(tensor for tensor in sources if tensor.size)
    if len(filled) == 1:
        return Reshape(layer.index, layer.name, filled, output)
    return Concatenate(layer.index, layer.name, filled, output, axis)
