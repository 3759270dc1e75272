"""A tensor as the file sees it, whose axes may be stored in another order.

A transpose only changes that order. A layer that works in any order keeps the one that it finds, and a convolution
asks for channels last. So values move only where two layers disagree.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from arenac.graph import Array, Operator, Tensor, convert, elementwise, functions, moves, plain, reduce
from arenac.graph.functions import Function
from arenac.graph.layer import Definition, Layer, UnsupportedError, broadcast
from arenac.graph.plain import COMPARISONS, WITH_ACTIVATION, Arithmetic, Binary
from arenac.graph.reduce import SEARCHES, Fold
from arenac.graph.rules import axis_within, for_types, require_possible_shape
from arenac.graph.tensor import FLOAT, QUANTIZED, Shape
from arenac.readers.onnx.network import Network
from arenac.support.units import format_shape

Term: TypeAlias = "Value | float | Array"
Integers: TypeAlias = "Value | Sequence[int] | int"
"""Many attributes became inputs in later opsets."""


@dataclass(frozen=True, eq=False)
class Value:
    network: Network
    tensor: Tensor
    order: Shape
    """For each axis of the tensor, the file's axis."""

    @staticmethod
    def of(network: Network, tensor: Tensor) -> "Value":
        return Value(network, tensor, tuple(range(len(tensor.shape))))

    @cached_property
    def places(self) -> Shape:
        """For each of the file's axes, the tensor's."""
        return tuple(map(self.order.index, range(self.rank)))

    @cached_property
    def shape(self) -> Shape:
        return tuple(self.tensor.shape[place] for place in self.places)

    @property
    def rank(self) -> int:
        return len(self.order)

    @property
    def size(self) -> int:
        return self.tensor.size

    @property
    def type(self) -> str:
        return self.tensor.type

    @property
    def is_constant(self) -> bool:
        return self.tensor.data is not None

    def known(self, what: str) -> Array:
        if self.tensor.data is None:
            raise UnsupportedError(
                f"{what} must not depend on the data (found {self.tensor.name[-80:]!r}, which is computed)"
            )
        return self.tensor.data.transpose(self.places)

    def axis(self, number: int) -> int:
        return axis_within(number, self.rank)

    def constant(self, values: ArrayLike, type_name: str | None = None, grid: Array | None = None) -> "Value":
        """Of this value's type, unless one is given."""
        return Value.of(self.network, self.network.derived(np.asarray(values, type_name or self.type), grid))

    def beside(self, other: Term) -> "Value":
        return other if isinstance(other, Value) else self.constant(other)

    def laid_out(self, order: Iterable[int] | None = None) -> Tensor:
        """The tensor with its axes in that order, by default the file's."""
        places = tuple(self.places[axis] for axis in (range(self.rank) if order is None else order))
        long = [place for place in places if self.tensor.shape[place] != 1]
        if long == sorted(long):
            return self.network.renamed(self.tensor, [self.tensor.shape[place] for place in places])
        return self.network.moved(self.tensor, ("order", places), lambda x: x.transpose(places), "Transpose")

    def with_last(self, axis: int) -> "Value":
        """The same value, stored with that axis last."""
        order = (*(each for each in self.order if each != axis), axis)
        return Value(self.network, self.laid_out(order), order)

    def transposed(self, axes: Iterable[int]) -> "Value":
        axes = list(axes)
        if sorted(axes) != list(range(self.rank)):
            raise UnsupportedError(f"{axes[:8]} is no order of {self.rank} axes")
        return replace(self, order=tuple(map(axes.index, self.order)))

    def swapped(self, first: int = -2, second: int = -1) -> "Value":
        pair = {self.axis(first): self.axis(second), self.axis(second): self.axis(first)}
        return self.transposed(pair.get(axis, axis) for axis in range(self.rank))

    def reshaped(self, *shape: int) -> "Value":
        """Axes that are split or merged keep their place among the others."""
        require_possible_shape(shape)
        if math.prod(shape) != self.size:
            raise UnsupportedError(f"{format_shape(self.shape)} cannot be reshaped to {format_shape(shape)}")
        if shape == self.shape:
            return self
        if not self.size:
            return self.constant(np.zeros(shape))
        if (source := self.unreshaped) is not self:
            return source.reshaped(*shape)
        groups = sorted(_matching_axes(self.shape, shape), key=lambda pair: min(self.places[axis] for axis in pair[0]))
        old = [axis for axes, _ in groups for axis in axes]
        tensor = self.tensor
        if old != [axis for axis in self.order if self.shape[axis] != 1]:
            tensor = self.laid_out(_with_short_axes(old, self.rank))
        order = _with_short_axes([axis for _, axes in groups for axis in axes], len(shape))
        result = self.network.renamed(tensor, [shape[axis] for axis in order]), order
        if tensor is not self.tensor:
            self.network.unreshaped[result] = self.tensor, self.order
        return Value(self.network, *result)

    @property
    def unreshaped(self) -> "Value":
        """What it was reshaped from, if that moved its values. Starting there can save the move."""
        earlier = self.network.unreshaped.get((self.tensor, self.order))
        return Value(self.network, *earlier) if earlier else self

    def unsqueezed(self, axis: int) -> "Value":
        axis = axis_within(axis, self.rank + 1)
        return self.reshaped(*self.shape[:axis], 1, *self.shape[axis:])

    def widened(self, rank: int) -> "Value":
        return self.reshaped(*(1,) * (rank - self.rank), *self.shape)

    def expanded(self, shape: Sequence[int]) -> "Value":
        require_possible_shape(whole := broadcast([self.shape, tuple(shape)]))
        wide = self.widened(len(whole))
        stored = tuple(whole[axis] for axis in wide.order)
        if stored == wide.tensor.shape:
            return wide
        return replace(
            wide, tensor=self.network.moved(wide.tensor, ("expand", stored), lambda x: np.broadcast_to(x, stored))
        )

    def sliced(self, spans: dict[int, slice]) -> "Value":
        index = tuple(spans.get(axis, slice(None)) for axis in self.order)
        taken = tuple(range(extent)[span] for extent, span in zip(self.tensor.shape, index, strict=True))
        if taken == tuple(map(range, self.tensor.shape)):
            return self
        return replace(self, tensor=self.network.moved(self.tensor, ("slice", taken), lambda x: x[index]))

    def section(self, axis: int, start: int, stop: int | None, step: int = 1) -> "Value":
        return self.sliced({self.axis(axis): slice(start, stop, step)})

    def entry(self, axis: int, position: int) -> "Value":
        axis = self.axis(axis)
        return self.section(axis, position, position + 1).reshaped(*self.shape[:axis], *self.shape[axis + 1 :])

    def flipped(self, axis: int) -> "Value":
        return self.section(axis, -1, None, -1)

    def padded(self, amounts: Sequence[tuple[int, int]], fill: Term = 0) -> "Value":
        """A negative amount crops."""
        spans = [slice(max(-a, 0), max(n + min(b, 0), 0)) for n, (a, b) in zip(self.shape, amounts, strict=True)]
        inner = self.sliced(dict(enumerate(spans)))
        stored = tuple((max(amounts[axis][0], 0), max(amounts[axis][1], 0)) for axis in self.order)
        if not any(map(any, stored)):
            return inner
        if not inner.size:
            return (
                self.beside(fill)
                .reshaped()
                .expanded([n + sum(pair) for n, pair in zip(self.shape, amounts, strict=True)])
            )
        return replace(self, tensor=self.network.emit(moves.PAD, [inner.tensor, self.beside(fill).tensor], stored))

    def through(
        self, definitions: Definition | Sequence[Definition], *parameters: Any, to: str | None = None
    ) -> "Value":
        """For a layer that keeps the stored order."""
        return replace(self, tensor=self.network.emit(definitions, [self.tensor], *parameters, type_name=to))

    def mapped(self, function: Function, *parameters: float) -> "Value":
        return self.through(functions.unary(function), function, *parameters) if self.size else self

    def cast(self, type_name: str) -> "Value":
        if type_name == self.type:
            return self
        if self.is_constant:
            grid = self.network.grids.get(self.tensor) if type_name == "float32" else None
            return replace(self, tensor=self.network.derived(np.asarray(self.tensor.data, type_name), grid))
        return self.through(convert.CAST, to=type_name)

    def combined(self, function: Binary, other: Term) -> "Value":
        other = self.beside(other)
        if function in COMPARISONS:
            return elementwise_layer([plain.plain_binary(function)], self, other, to="bool")
        if self.type in QUANTIZED and function not in (Binary.MAXIMUM, Binary.MINIMUM):
            return self.cast("int32").combined(function, other.cast("int32")).cast(self.type)
        return elementwise_layer(_binary(function), self, other)

    def __add__(self, other: Term) -> "Value":
        return self.combined(Binary.ADD, other)

    def __sub__(self, other: Term) -> "Value":
        return self.combined(Binary.SUB, other)

    def __mul__(self, other: Term) -> "Value":
        return self if isinstance(other, float | int) and other == 1 else self.combined(Binary.MUL, other)

    def __truediv__(self, other: Term) -> "Value":
        return self.combined(Binary.DIV, other)

    def __neg__(self) -> "Value":
        return self.mapped(Function.NEG)

    def folded(self, fold: Fold, axes: Iterable[int], keeps_axes: bool = True) -> "Value":
        axes = set(map(self.axis, axes))
        definitions = reduce.reduction(fold, ("bool",))[-1:] if self.type == "bool" else reduce.reduction(fold)
        places = tuple(sorted(self.places[axis] for axis in axes))
        result = self.through(definitions, places, True, to="int64" if fold in SEARCHES else None)
        return result if keeps_axes else result.reshaped(*(n for axis, n in enumerate(self.shape) if axis not in axes))


@cache
def _binary(function: Binary) -> list[Definition]:
    """TFLite keeps a float finite. Here it may be infinite, which is how attention masks are told apart."""

    def unbounded(layer: Layer) -> Operator:
        return Arithmetic(*layer.head(2), function, layer.activation.bounds)

    return [*[for_types(FLOAT, unbounded, inputs=2)] * (function in WITH_ACTIVATION), *elementwise.binary(function)]


def _matching_axes(old: Shape, new: Shape) -> Iterator[tuple[list[int], list[int]]]:
    """The shortest runs of axes in each shape that hold the same elements. Axes of 1 are left out."""
    sources, targets = ([axis for axis, extent in enumerate(shape) if extent != 1] for shape in (old, new))
    while sources:
        before, after = [sources.pop(0)], [targets.pop(0)]
        while excess := math.prod(old[axis] for axis in before) - math.prod(new[axis] for axis in after):
            (after if excess > 0 else before).append((targets if excess > 0 else sources).pop(0))
        yield before, after


def _with_short_axes(long: Sequence[int], rank: int) -> Shape:
    """The batch comes first, and any other axis of 1 next to the axis that follows it in the file."""

    def place(axis: int) -> tuple[int, int]:
        if axis not in long and (not axis or not long):
            return -1, axis
        return long.index(min((each for each in long if each >= axis), default=max(long))), axis

    return tuple(sorted(range(rank), key=place))


def common_order(values: Sequence[Value]) -> Shape:
    """That of the largest computed value. Of equals, one that a layer has already turned wins."""
    return max(values, key=lambda each: (not each.is_constant, each.size, list(each.order) != sorted(each.order))).order


def elementwise_layer(definitions: Sequence[Definition], *operands: Value, to: str | None = None) -> Value:
    first, shape = operands[0], broadcast([each.shape for each in operands])
    if not math.prod(shape):
        return first.constant(np.zeros(shape), to)
    wide = [each.widened(len(shape)) for each in operands]
    order = common_order(wide)
    tensors = [each.laid_out(order) for each in wide]
    parameters = [tensors[0].shape] * (definitions[0] is plain.SELECT)
    return Value(first.network, first.network.emit(definitions, tensors, *parameters, type_name=to), order)


def where(condition: Value, chosen: Value, otherwise: Term) -> Value:
    return elementwise_layer([plain.SELECT], condition, chosen, chosen.beside(otherwise), to=chosen.type)


def concatenated(values: Sequence[Value], axis: int) -> Value:
    filled = [each for each in values if each.size] or values
    if len({each.rank for each in filled}) != 1:
        raise UnsupportedError("its inputs must have the same number of dimensions")
    if len(filled) == 1:
        return filled[0]
    order, network = common_order(filled), filled[0].network
    tensors = [each.laid_out(order) for each in filled]
    return Value(network, network.emit(moves.CONCATENATE, tensors, order.index(filled[0].axis(axis))), order)


def stacked(values: Sequence[Value], axis: int = 0) -> Value:
    return concatenated([each.unsqueezed(axis) for each in values], axis)


def integer_list(given: Integers, what: str) -> list[int]:
    values = np.asarray(given.known(what) if isinstance(given, Value) else given).ravel()
    if values.size and values.dtype.kind not in "iu":
        raise UnsupportedError(f"{what} must be integers (found {values.dtype.name})")
    return list(values.tolist())


def one_number(given: "Value | float", what: str) -> Any:
    values = np.asarray(given.known(what) if isinstance(given, Value) else given)
    if values.size != 1:
        raise UnsupportedError(f"{what} must be one value (found {values.size})")
    return values.item()


def one_of(given: str, what: str, *choices: str) -> str:
    if given not in choices:
        raise UnsupportedError(f"{what} must be {' or '.join(choices)} (found {given!r:.40})")
    return given
