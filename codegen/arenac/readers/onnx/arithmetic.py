"""Reads the operators that work element by element."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from arenac.graph import functions, plain
from arenac.graph.functions import Function
from arenac.graph.layer import UnsupportedError
from arenac.graph.plain import Binary
from arenac.graph.tensor import NUMERIC_TYPES, QUANTIZED
from arenac.readers.onnx.protobuf import type_name
from arenac.readers.onnx.values import Value, elementwise_layer, one_number, one_of, where

_FUNCTIONS = {
    **{
        name: Function[name.upper()]
        for name in ["Abs", "Ceil", "Cos", "Erf", "Exp", "Floor", "Log", "Neg", "Round", "Sign", "Sin", "Sqrt", "Tanh"]
    },
    "HardSwish": Function.HARD_SWISH,
    "Sigmoid": Function.LOGISTIC,
}
_BINARIES = {
    **{name: Binary[name.upper()] for name in ["Add", "Sub", "Mul", "Div", "Equal", "Less", "Greater"]},
    "LessOrEqual": Binary.LESS_EQUAL,
    "GreaterOrEqual": Binary.GREATER_EQUAL,
}


def _function(function: Function, x: Value) -> Value:
    return x.cast("int32").mapped(function).cast(x.type) if x.type in QUANTIZED else x.mapped(function)


def _binary(function: Binary, a: Value, b: Value) -> Value:
    return a.combined(function, b)


def _of_many(function: Binary, *operands: Value) -> Value:
    return reduce(partial(_binary, function), operands)


def clipped(x: Value, min: Value | float | None = None, max: Value | float | None = None) -> Value:
    if x.type == "float32" and all(not isinstance(each, Value) or each.is_constant for each in (min, max)):
        low = -math.inf if min is None else float(one_number(min, "min"))
        high = math.inf if max is None else float(one_number(max, "max"))
        if low <= high:
            return x.mapped(Function.CLAMP, low, high)
    x = x if min is None else x.combined(Binary.MAXIMUM, min)
    return x if max is None else x.combined(Binary.MINIMUM, max)


def _power(x: Value, exponent: Value) -> Value:
    if x.type != "float32":
        kind = "float32" if exponent.type == "float32" else x.type
        return x.cast(kind).combined(Binary.POW, exponent.cast(kind)).cast(x.type)
    if exponent.is_constant and exponent.size == 1 and exponent.rank <= x.rank:
        number = one_number(exponent, "the exponent")
        if function := {2: Function.SQUARE, 0.5: Function.SQRT, -0.5: Function.RSQRT}.get(number):
            return x.mapped(function)
        if number == 3:
            return x.mapped(Function.SQUARE) * x
    return x.combined(Binary.POW, exponent.cast("float32"))


def _modulo(a: Value, b: Value, *, fmod: int = 0) -> Value:
    if not fmod:
        return a.combined(Binary.FLOOR_MOD, b)
    if a.type != "float32":
        return a - a / b * b
    return a.mapped(Function.ABS).combined(Binary.FLOOR_MOD, b.mapped(Function.ABS)) * a.mapped(Function.SIGN)


def elu(x: Value, *, alpha: float = 1.0) -> Value:
    return x.mapped(Function.ELU) if alpha == 1 else clipped(x, 0) + clipped(x, max=0).mapped(Function.ELU) * alpha


def _celu(x: Value, *, alpha: float = 1.0) -> Value:
    """alpha must be positive"""
    if not alpha > 0:
        raise UnsupportedError(f"alpha must be positive (found {alpha})")
    return (x * (1 / alpha)).mapped(Function.ELU) * alpha


def hard_sigmoid(x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return clipped(x * alpha + beta, 0, 1)


def leaky_relu(x: Value, *, alpha: float = 0.01) -> Value:
    if not math.isfinite(alpha):
        raise UnsupportedError(f"alpha must be a finite number (found {alpha})")
    return x.mapped(Function.LEAKY_RELU, alpha)


def softplus(x: Value) -> Value:
    return clipped(x, 0) + ((-x.mapped(Function.ABS)).mapped(Function.EXP) + 1).mapped(Function.LOG)


def _gelu(x: Value, *, approximate: str = "none") -> Value:
    is_exact = one_of(approximate, "approximate", "none", "tanh") == "none"
    return x.mapped(Function.GELU if is_exact else Function.GELU_BY_TANH)


def _cosh(x: Value) -> Value:
    return (x.mapped(Function.EXP) + (-x).mapped(Function.EXP)) * 0.5


def _is_infinite(x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    # Nothing equals NaN.
    low, high = (
        x.combined(Binary.EQUAL, end if on else np.nan)
        for end, on in ((-np.inf, detect_negative), (np.inf, detect_positive))
    )
    return elementwise_layer([plain.OR], low, high)


def _cast_to(x: Value, kind: str) -> Value:
    if kind not in (*NUMERIC_TYPES, *("float16", "float64") * x.is_constant):
        raise UnsupportedError(f"it must give integers, bool or float32 (found {kind}). Export the model in float32")
    return x.cast(kind)


def _cast(x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    """Only a constant may be, or become, float16 or float64"""
    return _cast_to(x, type_name(to))  # the other attributes are for 8-bit floats


def _cast_like(x: Value, other: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    """Only a constant may be, or become, float16 or float64"""
    return _cast_to(x, other.type)


def _dropout(
    x: Value, ratio: Value | float | None = None, training_mode: Value | None = None, *, seed: int = 0
) -> list[Value]:
    """Not in training mode"""
    if training_mode and one_number(training_mode, "training_mode") and (ratio is None or one_number(ratio, "ratio")):
        raise UnsupportedError("it is in training mode. Call model.eval() before the export")
    return [x, *(x.constant(np.broadcast_to(True, x.shape), "bool") for _ in range(1, x.network.origin.outputs))]


ARITHMETIC: dict[str, Callable[..., Any]] = {
    **{name: partial(_function, function) for name, function in _FUNCTIONS.items()},
    **{name: partial(_binary, function) for name, function in _BINARIES.items()},
    "Sum": partial(_of_many, Binary.ADD),
    "Max": partial(_of_many, Binary.MAXIMUM),
    "Min": partial(_of_many, Binary.MINIMUM),
    "Mean": lambda *operands: _of_many(Binary.ADD, *operands) / len(operands),
    "Pow": _power,
    "Mod": _modulo,
    "Reciprocal": lambda x: x.constant(1) / x,
    "Tan": lambda x: x.mapped(Function.SIN) / x.mapped(Function.COS),
    "Cosh": _cosh,
    "Sinh": lambda x: x.mapped(Function.TANH) * _cosh(x),
    "Clip": clipped,
    "Relu": lambda x: clipped(x, 0),
    "LeakyRelu": leaky_relu,
    "PRelu": partial(_binary, Binary.PRELU),
    "Elu": elu,
    "Celu": _celu,
    "Selu": lambda x, *, alpha=1.6732631921768188, gamma=1.0507010221481323: elu(x, alpha=alpha) * gamma,
    "HardSigmoid": hard_sigmoid,
    "Softplus": softplus,
    "Gelu": _gelu,
    "com.microsoft.Gelu": lambda x: _gelu(x),
    "And": lambda a, b: elementwise_layer([plain.AND], a, b),
    "Or": lambda a, b: elementwise_layer([plain.OR], a, b),
    "Xor": partial(_binary, Binary.NOT_EQUAL),
    "Not": lambda x: x.through(functions.NOT),
    "IsNaN": lambda x: x.combined(Binary.NOT_EQUAL, x),
    "IsInf": _is_infinite,
    "Where": where,
    "Cast": _cast,
    "CastLike": _cast_like,
    "Dropout": _dropout,
}
