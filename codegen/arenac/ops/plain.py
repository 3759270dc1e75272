"""Arithmetic, comparisons, logic and selection on values that need no scale. Inputs broadcast."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.fused import known_activation, plain_activation_range
from arenac.ops.lookup import tabulated
from arenac.ops.movement import like
from arenac.ops.operands import FLOAT, PLAIN, QUANTIZED, alike, pair, parser, require_broadcast, single, types_of

COMPARISONS: dict[str, Callable[[Array, Array], Any]] = {
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
}
_ANY = ("bool", *QUANTIZED, *PLAIN)


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind == "f" else np.where(b == 0, 0, (a - np.fmod(a, b)) // b)


def _floor_divide(a: Array, b: Array) -> Any:
    return np.floor(a.astype(np.float64) / b) if a.dtype.kind == "f" else a // b


def _floor_modulo(a: Array, b: Array) -> Any:
    rest = np.fmod(a, b)
    return np.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


def _power(a: Array, b: Array) -> Any:
    return a.astype(np.float64) ** b if a.dtype.kind == "f" else np.where(b < 0, 0, a ** np.maximum(b, 0))


_FUNCTIONS: dict[str, Callable[[Array, Array], Any]] = COMPARISONS | {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": _divide,
    "FLOOR_DIV": _floor_divide,
    "FLOOR_MOD": _floor_modulo,
    "POW": _power,
    "SQUARED_DIFFERENCE": lambda a, b: np.square(a - b),
    "MAXIMUM": lambda a, b: np.where(a > b, a, b),
    "MINIMUM": lambda a, b: np.where(a < b, a, b),
    "PRELU": lambda a, b: np.where(a >= 0, a, a * b),
}
_ALIASES = {"LOGICAL_AND": "MINIMUM", "LOGICAL_OR": "MAXIMUM"}


@dataclass(frozen=True, eq=False)
class Arithmetic(Operator):
    """On the stored values. Integers wrap, and give 0 for a division by 0 or a negative exponent."""

    function: str
    bounds: tuple[float, float] | None = None
    """Of the operators that take a fused activation."""

    def evaluate(self, *inputs: Array) -> Array:
        with np.errstate(all="ignore"):
            result = np.asarray(_FUNCTIONS[self.function](*map(np.atleast_1d, inputs)), self.output.type)
        return result if self.bounds is None else np.clip(result, *np.array(self.bounds, result.dtype))


@dataclass(frozen=True, eq=False)
class Select(Operator):
    """The second input where the first is true, else the third."""

    condition_shape: tuple[int, ...]
    """In which the first input broadcasts."""

    def evaluate(self, *inputs: Array) -> Array:
        return np.where(inputs[0].reshape(self.condition_shape), inputs[1], inputs[2])


def _parse(node: Node) -> Operator:
    function = _ALIASES.get(node.operator, node.operator)
    return tabulated(Arithmetic(node.index, node.operator, pair(node), node.output, function))


def _parse_activated(node: Node) -> Operator:
    return Arithmetic(node.index, node.operator, pair(node), node.output, node.operator, plain_activation_range(node))


def alike_addends(node: Node) -> str | None:
    """All inputs must have the same type and shape"""
    first = node.input(0)
    others = [each for each in node.inputs if each is None or (each.type, each.shape) != (first.type, first.shape)]
    return f"{len(others)} unlike the first" if others else None


def _parse_sum(node: Node) -> list[Operator]:
    total, operators = single(node), list[Operator]()
    for position in range(1, len(node.inputs)):
        result = node.output if position == len(node.inputs) - 1 else like(node.output, total.shape)
        addends = total, node.input(position)
        operators.append(Arithmetic(node.index, node.operator, addends, result, "ADD", plain_activation_range(node)))
        total = result
    return operators


def _choices(node: Node) -> str | None:
    """The condition must be bool, and the other inputs and the output of one type"""
    condition, values = node.input(0).type, types_of(node.input(1), node.input(2), node.output)
    return None if condition == "bool" and values in _ANY else f"{condition}, then {values}"


def _parse_select(node: Node) -> Operator:
    condition, first, second = (node.input(position) for position in range(3))
    shape = condition.shape
    if node.operator == "SELECT" and len(shape) == 1 < len(first.shape):  # it picks along the first axis
        if first.shape != second.shape:
            raise UnsupportedError("the inputs to pick from must have the same shape")
        shape += (1,) * (len(first.shape) - 1)
    require_broadcast(node, (shape, first.shape, second.shape))
    return Select(node.index, node.operator, (condition, first, second), node.output, shape)


def _without_scales(node: Node) -> str | None:
    """Inputs of 8 or 16 bits must either both have a scale, or neither"""
    scaled = [each for each in map(node.input, (0, 1)) if each.type in QUANTIZED and base.has_one_scale(each)]
    return f"a scale on {scaled[0].name!r}" if scaled else None


PARSERS = (
    *(parser(name, PLAIN, _parse_activated, known_activation, inputs=2) for name in ("ADD", "SUB", "MUL", "DIV")),
    *(parser(name, PLAIN, _parse, inputs=2) for name in ("FLOOR_DIV", "FLOOR_MOD", "POW", "SQUARED_DIFFERENCE")),
    *(parser(name, (*QUANTIZED, *PLAIN), _parse, inputs=2, selects=True) for name in ("MAXIMUM", "MINIMUM")),
    *(parser(name, ("bool",), _parse, inputs=2) for name in _ALIASES),
    *(Parser(name, 2, (alike(_ANY, 2, "bool"), _without_scales), _parse, _ANY) for name in COMPARISONS),
    *(Parser(name, 3, (_choices,), _parse_select, ("bool",), carried=(1, 2)) for name in ("SELECT", "SELECT_V2")),
    parser("PRELU", FLOAT, _parse, inputs=2),
    parser("ADD_N", PLAIN, _parse_sum, alike_addends, inputs=2),
)
