"""The operators that move values without changing them, and what their parsers share."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.graph.ir import NUMERIC_TYPES
from arenac.ops import base
from arenac.ops.base import Operator, UnsupportedError


class Reshape(Operator):
    """The same bytes under another shape. It needs no kernel."""

    def evaluate(self, *inputs: Array) -> Array:
        return inputs[0]


class Copy(Operator):
    """The same values in bytes of their own."""

    def evaluate(self, *inputs: Array) -> Array:
        return inputs[0]


@dataclass(frozen=True, eq=False)
class Crop(Operator):
    """A window of a picture, or all of any tensor. From uint8 to int8, it subtracts 128."""

    top: int = 0
    left: int = 0

    def evaluate(self, *inputs: Array) -> Array:
        values = inputs[0]
        if self.input.shape != self.output.shape:
            _, height, width, _ = self.output.shape
            values = values[:, self.top : self.top + height, self.left : self.left + width]
        return values if self.input.type == self.output.type else values.astype(np.int16) - 128


@dataclass(frozen=True, eq=False)
class Pad(Operator):
    amounts: tuple[tuple[int, int], ...]
    """Before and after, for each axis."""
    value: float

    def evaluate(self, *inputs: Array) -> Array:
        return np.pad(inputs[0], self.amounts, constant_values=np.array(self.value, self.output.dtype))


@dataclass(frozen=True, eq=False)
class MirrorPad(Operator):
    amounts: tuple[tuple[int, int], ...]
    repeats_edge: bool

    def evaluate(self, *inputs: Array) -> Array:
        return np.pad(inputs[0], self.amounts, "symmetric" if self.repeats_edge else "reflect")


@dataclass(frozen=True, eq=False)
class Concatenate(Operator):
    """Of two or more inputs, none of them empty."""

    axis: int

    def evaluate(self, *inputs: Array) -> Array:
        return np.concatenate(inputs, self.axis)


@dataclass(frozen=True, eq=False)
class Rearrange(Operator):
    """output.ravel() = input.ravel()[offset + sum(index[k] * strides[k])], for each index within `extents`.

    There is at least one axis, and no two neighbours could be merged. A stride may be zero or negative.
    """

    offset: int
    extents: tuple[int, ...]
    strides: tuple[int, ...]

    def evaluate(self, *inputs: Array) -> Array:
        flat = np.ascontiguousarray(inputs[0]).ravel()
        strides = [stride * flat.itemsize for stride in self.strides]
        return np.ndarray(self.extents, flat.dtype, flat, self.offset * flat.itemsize, strides).copy()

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


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def strided(
    layer: Node | Operator, source: Tensor, output: Tensor, offset: int, axes: Iterable[tuple[int, int]]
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
        return Reshape(layer.index, name_of(layer), (source,), output)
    return Rearrange(layer.index, name_of(layer), (source,), output, offset, extents, strides)


def viewed(
    layer: Node | Operator, source: Tensor, output: Tensor, view: Callable[[Array], Array]
) -> Reshape | Rearrange:
    """`view` must give a numpy view of its argument, never a copy."""
    whole = np.empty(source.shape, np.uint8)
    part = view(whole)
    assert part.size == output.size
    assert not part.size or np.may_share_memory(part, whole)
    offset = part.__array_interface__["data"][0] - whole.__array_interface__["data"][0]
    return strided(layer, source, output, offset, zip(part.shape, part.strides, strict=True))


def section(layer: Node | Operator, source: Tensor, output: Tensor, axis: int, span: range) -> Reshape | Rearrange:
    """Some indices along one axis."""
    strides = dense_strides(source.shape)
    axes = zip(with_extent(source.shape, axis, len(span)), strides, strict=True)
    return strided(layer, source, output, span.start * strides[axis], axes)


def joined(layer: Node | Operator, sources: Sequence[Tensor], output: Tensor, axis: int) -> Reshape | Concatenate:
    filled = tuple(tensor for tensor in sources if tensor.size)
    if len(filled) == 1:
        return Reshape(layer.index, name_of(layer), filled, output)
    return Concatenate(layer.index, name_of(layer), filled, output, axis)


def name_of(layer: Node | Operator) -> str:
    return layer.operator if isinstance(layer, Node) else layer.name


def with_extent(shape: Sequence[int], axis: int, extent: int) -> tuple[int, ...]:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def like(tensor: Tensor, shape: Iterable[int]) -> Tensor:
    """A tensor still to be computed, of the same type and scale."""
    return replace(tensor, shape=tuple(shape), data=None, part_of=None, is_variable=False, open_axes=())


def stored_zero(tensor: Tensor) -> int:
    """The stored value that means 0."""
    is_quantised = tensor.type in ("int8", "uint8", "int16") and tensor.quantization is not None
    if is_quantised and not base.has_one_scale(tensor):
        raise UnsupportedError("it needs one valid scale and zero point")
    return tensor.zero_point if is_quantised else 0


def keeps_type(position: int = 0) -> base.Rule:
    def rule(node: Node) -> str | None:
        """Input and output must have the same type"""
        source = node.input(position)
        types = dict.fromkeys(tensor.type for tensor in (source, *node.outputs))
        is_movable = source.type in NUMERIC_TYPES or (source.type in ("int4", "float16") and source.data is not None)
        return None if len(types) == 1 and is_movable else " and ".join(types)

    return rule


def known_integers(first: int = 1, end: int | None = None) -> base.Rule:
    def rule(node: Node) -> str | None:
        """Axes, sizes and positions must be integers that do not depend on the data"""
        for tensor in filter(None, node.inputs[first:end]):
            if tensor.type not in ("int16", "int32", "int64"):
                return tensor.type
            if tensor.data is None:
                return f"{tensor.name!r}, which is computed from an input: export it as a constant"
        return None

    return rule


def integers(node: Node, position: int, count: int | None = None) -> list[int]:
    values: list[int] = base.constant(node, position).ravel().tolist()
    if count is not None and len(values) != count:
        raise UnsupportedError(f"input {position} must hold {count} value(s) (found {len(values)})")
    return values


def axis_within(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise UnsupportedError(f"a tensor of {rank} dimensions has no axis {axis}")
    return axis % rank
