"""Functions of one real number: on float32, and through a table on quantised values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops.base import APPROXIMATION, Operator
from arenac.ops.fixed_point import round_half_away
from arenac.ops.fused import RELUS
from arenac.ops.lookup import Function, Interpolation, Lookup, every_byte, interpolate, sampled, tabulated
from arenac.ops.operands import BYTES, FLOAT, finite_option, limits, parser, single
from arenac.ops.plain import Arithmetic

CLAMPS = {**RELUS, "RELU_0_TO_1": (0.0, 1.0)}


def _gelu(values: Array) -> Any:
    """Like the next, in the reference's float32 steps, which show in a table of 16 bits."""
    x = values.astype(np.float32)
    return x / 2 * np.vectorize(math.erfc, otypes=[np.float32])(x * -math.sqrt(0.5))


def _gelu_by_tanh(values: Array) -> Any:
    x = values.astype(np.float32)
    return x / 2 * (1 + real_function("TANH")(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


_FUNCTIONS: dict[str, Callable[[Array], Any]] = {
    "ABS": np.abs,
    "CEIL": np.ceil,
    "COS": np.cos,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "EXP": np.exp,
    "FLOOR": np.floor,
    "GELU": _gelu,
    "GELU_BY_TANH": _gelu_by_tanh,
    "HARD_SWISH": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "LOG": np.log,
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "NEG": np.negative,
    "ROUND": np.round,
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "SIGN": lambda x: 1.0 * (x > 0) - (x < 0),
    "SIN": np.sin,
    "SQRT": np.sqrt,
    "SQUARE": np.square,
    "TANH": np.tanh,
}
_WITH_OWN_INTEGER_KERNELS = ("ABS", "HARD_SWISH", "LOGISTIC", "RSQRT", "TANH")


@dataclass(frozen=True, eq=False)
class FloatFunction(Operator):
    function: str
    parameters: tuple[float, ...] = ()
    """The bounds of CLAMP, or the slope of LEAKY_RELU."""

    def evaluate(self, *inputs: Array) -> Array:
        values, parameters = inputs[0], np.array(self.parameters, np.float32)
        if self.function == "CLAMP":
            return np.asarray(np.clip(values, *parameters))
        if self.function == "LEAKY_RELU":
            with np.errstate(all="ignore"):
                return np.where(values > 0, values, values * parameters[0])
        return real_function(self.function)(values)


def real_function(name: str) -> Function:
    """On float32."""

    def function(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(_FUNCTIONS[name](values.astype(np.float64)), np.float32)

    return function


def _function_name(node: Node) -> str:
    return "GELU_BY_TANH" if node.operator == "GELU" and node.options.get("approximate") else node.operator


def _parse_float(node: Node) -> Operator:
    head = node.index, node.operator, (single(node),), node.output
    if node.operator in CLAMPS:
        return FloatFunction(*head, "CLAMP", CLAMPS[node.operator])
    if node.operator == "LEAKY_RELU":
        return FloatFunction(*head, node.operator, (finite_option(node, "alpha"),))
    return FloatFunction(*head, _function_name(node))


def quantized_function(node: Node) -> Function:
    """The real function behind a quantised layer."""
    if node.operator == "ELU":  # TFLite Micro rounds the exponential before it subtracts 1
        return lambda x: np.where(x < 0, real_function("EXP")(x) - np.float32(1), x)
    function = real_function(_function_name(node))
    if node.operator in ("LOG", "RSQRT"):  # outside their domain, LiteRT gives the end of the range
        level = limits(node.output.type)[node.operator == "RSQRT"] - node.output.zero_point
        return lambda x: np.where(x > 0, function(x), np.float32(level * node.output.scale))
    return function


@np.errstate(all="ignore")
def _outputs_for(node: Node, function: Function, values: Array) -> Array:
    """Outside the function's domain it gives the lowest value."""
    source, output, (low, high) = node.input(0), node.output, limits(node.output.type)
    results = function(np.float32(source.scale) * (values.astype(np.float32) - source.zero_point))
    steps = round_half_away(results * (np.float32(1) / np.float32(output.scale)))
    if node.operator == "SQRT":  # LiteRT rounds this one down
        steps = np.floor(results / np.float32(output.scale))
    return np.asarray(np.fmin(np.fmax(steps + output.zero_point, low), high), np.int64)


def byte_table(node: Node, function: Function) -> Array:
    return _outputs_for(node, function, every_byte(node.input(0)))


def by_real_function(node: Node) -> Operator:
    source, output, function = single(node), node.output, quantized_function(node)
    if source.type != "int16":
        return Lookup(node.index, node.operator, (source,), output, byte_table(node, function).astype(output.type))
    table, values = sampled(function, source.scale, source.zero_point, output.scale), np.arange(-(2**15), 2**15)
    between, meant = interpolate(table, values), _outputs_for(node, function, values)
    is_off = np.abs(between - meant) > APPROXIMATION * 2**16
    first, last = np.flatnonzero(is_off)[[0, -1]] if is_off.any() else (0, -1)
    steep = np.where(is_off, meant, between)[first : last + 1].astype(np.int16)
    return Interpolation(node.index, node.operator, (source,), output, table, int(values[first]), steep)


def _constant(like: Tensor, value: int) -> Tensor:
    return Tensor(f"{like.name} {value}", (), like.type, data=np.array(value, like.type))


def _parse_integer(node: Node) -> list[Operator]:
    source, output = single(node), node.output

    def step(function: str, first: Tensor, second: Tensor, is_last: bool = True) -> Operator:
        result = output if is_last else Tensor(output.name, output.shape, output.type)
        return Arithmetic(node.index, node.operator, (first, second), result, function)

    if node.operator == "SQUARE":
        return [step("MUL", source, source)]
    if node.operator == "SIGN":
        limited = step("MINIMUM", source, _constant(source, 1), is_last=False)
        return [limited, step("MAXIMUM", limited.output, _constant(source, -1))]
    negated = step("SUB", _constant(source, 0), source, is_last=node.operator == "NEG")
    return [negated] if node.operator == "NEG" else [negated, step("MAXIMUM", source, negated.output)]


def _parse_not(node: Node) -> Operator:
    source = single(node)
    return tabulated(Arithmetic(node.index, node.operator, (source, _constant(source, 0)), node.output, "EQUAL"))


_OPERATORS = [name for name in _FUNCTIONS if name != "GELU_BY_TANH"]
_SMOOTH = ("COS", "ELU", "EXP", "GELU", "HARD_SWISH", "LOG", "NEG", "RSQRT", "SIN", "SQUARE")

PARSERS = (
    *(parser(name, FLOAT, _parse_float) for name in (*_OPERATORS, *CLAMPS, "LEAKY_RELU")),
    *(parser(name, BYTES, by_real_function) for name in _OPERATORS if name not in _WITH_OWN_INTEGER_KERNELS),
    *(parser(name, ("int16",), by_real_function) for name in _SMOOTH),
    *(parser(name, ("int32", "int64"), _parse_integer) for name in ("ABS", "NEG", "SIGN", "SQUARE")),
    parser("LOGICAL_NOT", ("bool",), _parse_not),
)
