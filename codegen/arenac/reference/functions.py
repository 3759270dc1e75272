"""Functions of one number: on float32, and through a table on quantised values."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import round_half_away
from arenac.graph.functions import Function, Sigmoid16, TwoSlopes, Unary
from arenac.graph.layer import APPROXIMATION, FixedPointError
from arenac.graph.tensor import every_byte, limits
from arenac.reference.byte_functions import BYTE_FUNCTIONS
from arenac.reference.evaluation import compute
from arenac.reference.tables import RealFunction, interpolate, logistic_16, sampled, tanh_16


def _gelu(values: Array) -> Any:
    """In TFLite's float32 steps, which show in a table of 16 bits."""
    x = values.astype(np.float32)
    return x / 2 * np.vectorize(math.erfc, otypes=[np.float32])(x * -math.sqrt(0.5))


def _gelu_by_tanh(values: Array) -> Any:
    x = values.astype(np.float32)
    return x / 2 * (1 + real_function(Function.TANH)(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


_FUNCTIONS: dict[Function, Callable[[Array], Any]] = {
    Function.ABS: np.abs,
    Function.CEIL: np.ceil,
    Function.COS: np.cos,
    Function.ELU: lambda x: np.where(x < 0, np.expm1(x), x),
    Function.ERF: np.vectorize(math.erf, otypes=[np.float64]),
    Function.EXP: np.exp,
    Function.FLOOR: np.floor,
    Function.GELU: _gelu,
    Function.GELU_BY_TANH: _gelu_by_tanh,
    Function.HARD_SWISH: lambda x: x * np.clip(x + 3, 0, 6) / 6,
    Function.LOG: np.log,
    Function.LOGISTIC: lambda x: 1 / (1 + np.exp(-x)),
    Function.NEG: np.negative,
    Function.ROUND: np.round,
    Function.RSQRT: lambda x: 1 / np.sqrt(x),
    Function.SIGN: lambda x: 1.0 * (x > 0) - (x < 0),
    Function.SIN: np.sin,
    Function.SQRT: np.sqrt,
    Function.SQUARE: np.square,
    Function.TANH: np.tanh,
}


def real_function(name: Function) -> RealFunction:
    """The function on float32."""

    def function(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(_FUNCTIONS[name](values.astype(np.float64)), np.float32)

    return function


class Interpolation(NamedTuple):
    """A function of int16."""

    table: Array
    """The output for every 128th input."""
    first_steep: int
    steep: Array
    """The output for each input from `first_steep` on, where the function bends too sharply to be interpolated."""


def _quantized_function(op: Unary) -> RealFunction:
    """The real function behind a quantised layer."""
    if op.function is Function.ELU:  # TFLite Micro rounds the exponential before it subtracts 1
        return lambda x: np.where(x < 0, real_function(Function.EXP)(x) - np.float32(1), x)
    function = real_function(op.function)
    if op.function in (Function.LOG, Function.RSQRT):  # outside their domain, LiteRT gives the end of the range
        level = limits(op.output.type)[op.function is Function.RSQRT] - op.output.zero_point
        return lambda x: np.where(x > 0, function(x), np.float32(level * op.output.scale))
    return function


@np.errstate(all="ignore")
def _outputs_for(op: Unary, values: Array) -> Array:
    """The real function's results, rounded. Outside its domain they are the lowest value."""
    source, output, (low, high) = op.input, op.output, limits(op.output.type)
    results = _quantized_function(op)(np.float32(source.scale) * (values.astype(np.float32) - source.zero_point))
    steps = round_half_away(results * (np.float32(1) / np.float32(output.scale)))
    if op.function is Function.SQRT:  # LiteRT rounds this one down
        steps = np.floor(results / np.float32(output.scale))
    return np.asarray(np.fmin(np.fmax(steps + output.zero_point, low), high), np.int64)


@lru_cache(maxsize=64)
def interpolation(op: Unary) -> Interpolation:
    table = sampled(_quantized_function(op), op.input.scale, op.input.zero_point, op.output.scale)
    values = np.arange(-(2**15), 2**15)
    between, meant = interpolate(table, values), _outputs_for(op, values)
    is_off = np.abs(between - meant) > APPROXIMATION * 2**16
    first, last = np.flatnonzero(is_off)[[0, -1]] if is_off.any() else (0, -1)
    return Interpolation(table, int(values[first]), np.where(is_off, meant, between)[first : last + 1].astype(np.int16))


def _of_bytes(op: Unary, values: Array) -> Array:
    """TFLite Micro's results in fixed point, where it has any, but for those that are more than a step off."""
    meant, in_fixed_point = _outputs_for(op, values), BYTE_FUNCTIONS.get(op.function)
    if in_fixed_point is None or (op.input.type == "uint8" and op.function in (Function.LOGISTIC, Function.TANH)):
        return meant
    try:
        results = np.clip(in_fixed_point(op, values.astype(np.int64) - op.input.zero_point), *limits(op.output.type))
    except FixedPointError:
        return meant
    return np.where(np.abs(results - meant) > 1, meant, results)


@compute.register
def _unary(op: Unary, *inputs: Array) -> Array:
    values, parameters = np.atleast_1d(inputs[0]), np.array(op.parameters, np.float32)
    if op.input.item_size == 1:
        return np.asarray(_of_bytes(op, every_byte(op.input))[values.astype(np.uint8)])
    if op.input.type == "int16":
        table, first_steep, steep = interpolation(op)
        results, places = interpolate(table, values.astype(np.int64)), values.astype(np.int64) - first_steep
        is_steep = (places >= 0) & (places < steep.size)
        results[is_steep] = steep[places[is_steep]]
        return results
    if op.function is Function.CLAMP:
        return np.asarray(np.clip(values, *parameters))
    if op.function is Function.LEAKY_RELU:
        with np.errstate(all="ignore"):
            return np.where(values > 0, values, values * parameters[0])
    return real_function(op.function)(values)


@compute.register
def _two_slopes(op: TwoSlopes, *inputs: Array) -> Array:
    values, scaling = inputs[0].astype(np.int64) - op.input.zero_point, op.requantization
    negative = op.result_sign * op.negative_multiplier.apply(op.negative_sign * values)
    steps = np.where(values < 0, negative, scaling.multiplier.apply(values))
    return np.asarray(np.clip(steps + scaling.zero_point, scaling.low, scaling.high))


@compute.register
def _sigmoid16(op: Sigmoid16, *inputs: Array) -> Array:
    arguments = (inputs[0].astype(np.int64) * op.multiplier + ((1 << op.shift) >> 1)) >> op.shift
    return tanh_16(arguments) if op.function is Function.TANH else logistic_16(arguments)
