"""Arithmetic, comparisons, logic and selection on values that need no scale. Inputs broadcast."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from arenac.graph.layer import Definition, Layer, UnsupportedError, broadcast, broadcast_shape
from arenac.graph.model import Operator
from arenac.graph.movement import Reshape
from arenac.graph.ranges import plain_activation_range
from arenac.graph.rules import alike, clamps, for_types, types_of
from arenac.graph.tensor import FLOAT, PLAIN, QUANTIZED, Shape, Tensor, has_one_scale, like, with_extent

_ANY = ("bool", *QUANTIZED, *PLAIN)


class Binary(Enum):
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    FLOOR_DIV = auto()
    FLOOR_MOD = auto()
    POW = auto()
    SQUARED_DIFFERENCE = auto()
    MAXIMUM = auto()
    MINIMUM = auto()
    PRELU = auto()
    EQUAL = auto()
    NOT_EQUAL = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    GREATER = auto()
    GREATER_EQUAL = auto()


COMPARISONS = (Binary.EQUAL, Binary.NOT_EQUAL, Binary.LESS, Binary.LESS_EQUAL, Binary.GREATER, Binary.GREATER_EQUAL)
WITH_ACTIVATION = (Binary.ADD, Binary.SUB, Binary.MUL, Binary.DIV)


@dataclass(frozen=True, eq=False)
class Arithmetic(Operator):
    """Combines the stored values of two inputs. Integers wrap. A division by 0 or a negative exponent gives 0."""

    function: Binary
    bounds: tuple[float, float] | None = None
    """The range of the output, if the function takes a fused activation."""


@dataclass(frozen=True, eq=False)
class Select(Operator):
    """The second input where the first is true, else the third."""

    condition_shape: tuple[int, ...]
    """The shape in which the first input broadcasts."""


def _arithmetic(function: Binary, layer: Layer) -> Operator:
    return Arithmetic(*layer.head(2), function, plain_activation_range(layer) if function in WITH_ACTIVATION else None)


def alike_addends(layer: Layer) -> str | None:
    """All inputs must have the same type and shape"""
    first = layer.input(0)
    others = [each for each in layer.inputs if each is None or (each.type, each.shape) != (first.type, first.shape)]
    return f"{len(others)} unlike the first" if others else None


def _sum(layer: Layer) -> list[Operator]:
    total, operators = layer.input(0), list[Operator]()
    for position in range(1, len(layer.inputs)):
        result = layer.output if position == len(layer.inputs) - 1 else like(layer.output, total.shape)
        addends = total, layer.input(position)
        operators.append(
            Arithmetic(layer.index, layer.name, addends, result, Binary.ADD, plain_activation_range(layer))
        )
        total = result
    return operators


def _choices(layer: Layer) -> str | None:
    """The condition must be bool, and the other inputs and the output of one type"""
    condition, values = layer.input(0).type, types_of(layer.input(1), layer.input(2), layer.output)
    return None if condition == "bool" and values in _ANY else f"{condition}, then {values}"


def _without_scales(layer: Layer) -> str | None:
    """Inputs of 8 or 16 bits must either both have a scale, or neither"""
    scaled = [each for each in map(layer.input, (0, 1)) if each.type in QUANTIZED and has_one_scale(each)]
    return f"a scale on {scaled[0].name!r}" if scaled else None


def _selected_shape(layer: Layer, condition_shape: Shape) -> Shape:
    return broadcast((condition_shape, layer.input(1).shape, layer.input(2).shape))


def _select(layer: Layer, condition_shape: Shape) -> Operator:
    return Select(*layer.head(3), condition_shape)


def plain_binary(function: Binary) -> Definition:
    build = partial(_arithmetic, function)
    if function in COMPARISONS:
        return Definition(build, (alike(_ANY, 2, "bool"), _without_scales), _ANY, broadcast_shape, inputs=2)
    if function in (Binary.MAXIMUM, Binary.MINIMUM):
        return for_types((*QUANTIZED, *PLAIN), build, inputs=2, carried=(0, 1))
    return for_types(
        FLOAT if function is Binary.PRELU else PLAIN, build, *[clamps] * (function in WITH_ACTIVATION), inputs=2
    )


def _integer_positions(layer: Layer) -> str | None:
    """Positions must be int32 or int64"""
    return None if layer.input(0).type in ("int32", "int64") else layer.input(0).type


def _one_hot_shape(layer: Layer, depth: int, axis: int) -> Shape:
    if depth < 1 or layer.input(1).size != 1 or layer.input(2).size != 1:
        raise UnsupportedError("it needs a depth of at least 1, and one value each for on and off")
    return (*layer.input(0).shape[:axis], depth, *layer.input(0).shape[axis:])


def _one_hot(layer: Layer, depth: int, axis: int) -> list[Operator]:
    """A comparison, and a choice between the second input and the third."""
    positions, output, head = layer.input(0), layer.output, (layer.index, layer.name)
    column, is_on = like(positions, with_extent(output.shape, axis, 1)), Tensor(output.name, output.shape, "bool")
    numbers = np.arange(depth, dtype=positions.dtype).reshape(with_extent((1,) * len(output.shape), axis, depth))
    classes = Tensor("classes", numbers.shape, positions.type, data=numbers)
    choices = [Reshape(*head, (layer.input(at),), like(layer.input(at), ())) for at in (1, 2)]
    return [
        Reshape(*head, (positions,), column),
        Arithmetic(*head, (column, classes), is_on, Binary.EQUAL),
        *choices,
        Select(*head, (is_on, *(op.output for op in choices)), output, is_on.shape),
    ]


def _one_type_of_values(layer: Layer) -> str | None:
    """The values for on and off must have the output's type"""
    types = types_of(layer.input(1), layer.input(2), layer.output)
    return None if types in _ANY else types


AND, OR = (for_types(("bool",), partial(_arithmetic, each), inputs=2) for each in (Binary.MINIMUM, Binary.MAXIMUM))
SELECT = Definition(_select, (_choices,), ("bool",), _selected_shape, inputs=3, carried=(1, 2))
PLAIN_SUM = for_types(PLAIN, _sum, alike_addends, inputs=2)
ONE_HOT = Definition(
    _one_hot, (_integer_positions, _one_type_of_values), ("int32", "int64"), _one_hot_shape, inputs=3, carried=(1, 2)
)
