"""The operators that combine two inputs element by element."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from arenac.graph import Array, Operator
from arenac.graph.elementwise import Aligned, AlignedSum, Divide, Multiply, Prelu
from arenac.graph.fixed_point import doubling_high_multiply, rounding_shift
from arenac.graph.plain import Arithmetic, Binary, Select
from arenac.reference.evaluation import compute
from arenac.reference.fixed_functions import leading_zeros, reciprocal


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind == "f" else np.where(b == 0, 0, (a - np.fmod(a, b)) // b)


def _floor_divide(a: Array, b: Array) -> Any:
    return np.floor(a.astype(np.float64) / b) if a.dtype.kind == "f" else a // b


def _floor_modulo(a: Array, b: Array) -> Any:
    rest = np.fmod(a, b)
    return np.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


def _power(a: Array, b: Array) -> Any:
    return a.astype(np.float64) ** b if a.dtype.kind == "f" else np.where(b < 0, 0, a ** np.maximum(b, 0))


BINARY_FUNCTIONS: dict[Binary, Callable[[Array, Array], Any]] = {
    Binary.EQUAL: np.equal,
    Binary.NOT_EQUAL: np.not_equal,
    Binary.LESS: np.less,
    Binary.LESS_EQUAL: np.less_equal,
    Binary.GREATER: np.greater,
    Binary.GREATER_EQUAL: np.greater_equal,
    Binary.ADD: np.add,
    Binary.SUB: np.subtract,
    Binary.MUL: np.multiply,
    Binary.DIV: _divide,
    Binary.FLOOR_DIV: _floor_divide,
    Binary.FLOOR_MOD: _floor_modulo,
    Binary.POW: _power,
    Binary.SQUARED_DIFFERENCE: lambda a, b: np.square(a - b),
    Binary.MAXIMUM: lambda a, b: np.where(a > b, a, b),
    Binary.MINIMUM: lambda a, b: np.where(a < b, a, b),
    Binary.PRELU: lambda a, b: np.where(a >= 0, a, a * b),
}


@compute.register
def _arithmetic(op: Arithmetic, *inputs: Array) -> Array:
    with np.errstate(all="ignore"):
        result = np.asarray(BINARY_FUNCTIONS[op.function](*map(np.atleast_1d, inputs)), op.output.type)
    return result if op.bounds is None else np.clip(result, *np.array(op.bounds, result.dtype))


@compute.register
def _select(op: Select, *inputs: Array) -> Array:
    return np.where(inputs[0].reshape(op.condition_shape), inputs[1], inputs[2])


def _centred(op: Operator, inputs: tuple[Array, ...]) -> list[Array]:
    return [values.astype(np.int64) - tensor.zero_point for values, tensor in zip(inputs, op.inputs, strict=True)]


@compute.register
def _aligned(op: Aligned, *inputs: Array) -> Array:
    pairs = zip(_centred(op, inputs), op.input_multipliers, strict=True)
    result = np.asarray(BINARY_FUNCTIONS[op.function](*(by.apply(values << op.headroom) for values, by in pairs)))
    return op.requantization.apply(result) if isinstance(op, AlignedSum) else result


@compute.register
def _multiply(op: Multiply, *inputs: Array) -> Array:
    first, second = _centred(op, inputs)
    return op.requantization.apply(first * second)


@compute.register
def _quantized_divide(op: Divide, *inputs: Array) -> Array:
    first, second = _centred(op, inputs)
    scaling = op.requantization
    numerator = np.where(second < 0, -first, first)
    inverse, zeros = reciprocal(np.maximum(np.abs(second), 1))
    headroom = leading_zeros(np.where(numerator < 0, ~numerator, numerator)) - 1
    quotient = doubling_high_multiply(numerator << headroom, inverse)
    shift = np.clip(headroom + 31 - zeros - scaling.multiplier.exponent, 0, 33)
    steps = rounding_shift(doubling_high_multiply(quotient, scaling.multiplier.mantissa), shift)
    steps = np.where(second == 0, first << 16, steps)
    return np.asarray(np.clip(steps + scaling.zero_point, scaling.low, scaling.high))


@compute.register
def _prelu(op: Prelu, *inputs: Array) -> Array:
    values, slopes = _centred(op, inputs)
    positive = replace(op.requantization, multiplier=op.positive_multiplier)
    return np.where(values >= 0, positive.apply(values), op.requantization.apply(values * slopes))
