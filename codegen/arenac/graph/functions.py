"""Functions of one number, such as activations."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from arenac.graph.convert import Requantize
from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.graph.layer import Definition, FixedPointError, Layer
from arenac.graph.model import Operator
from arenac.graph.plain import Arithmetic, Binary
from arenac.graph.ranges import quantized_range
from arenac.graph.rules import for_types, require_scale
from arenac.graph.tensor import BYTES, FLOAT, QUANTIZED, Tensor, limits


class Function(Enum):
    ABS = auto()
    CEIL = auto()
    CLAMP = auto()
    COS = auto()
    ELU = auto()
    ERF = auto()
    EXP = auto()
    FLOOR = auto()
    GELU = auto()
    GELU_BY_TANH = auto()
    HARD_SWISH = auto()
    LEAKY_RELU = auto()
    LOG = auto()
    LOGISTIC = auto()
    NEG = auto()
    ROUND = auto()
    RSQRT = auto()
    SIGN = auto()
    SIN = auto()
    SQRT = auto()
    SQUARE = auto()
    TANH = auto()


_STEPPED = (Function.CEIL, Function.FLOOR, Function.ROUND, Function.SIGN, Function.SQRT)
"""No table for int16 can be interpolated for these."""
_OF_INTEGERS = (Function.ABS, Function.NEG, Function.SIGN, Function.SQUARE)


@dataclass(frozen=True, eq=False)
class Unary(Operator):
    """A function of float32, or of quantised values through a table."""

    function: Function
    parameters: tuple[float, ...] = ()
    """The bounds of CLAMP, or the slope of LEAKY_RELU."""


@dataclass(frozen=True, eq=False)
class TwoSlopes(Operator):
    """A quantised leaky ReLU or absolute value."""

    requantization: Requantization
    negative_multiplier: Multiplier
    negative_sign: int
    """What a negative input is multiplied by first."""
    result_sign: int
    """And what its result is multiplied by, since the two round differently."""


@dataclass(frozen=True, eq=False)
class Sigmoid16(Operator):
    """The logistic function or tanh of int16. The multiplier and the shift bring an input to the table's steps."""

    function: Function
    multiplier: int
    shift: int


def _unary(layer: Layer, function: Function, *parameters: float) -> Operator:
    return Unary(*layer.head(), function, parameters)


def _sigmoid_16(layer: Layer, function: Function) -> Operator:
    source = layer.input(0)
    require_scale(layer.output, 32768, 0)
    power = np.log2(source.scale) + 12
    if abs(power - round(power)) < 1e-3 and round(power) in ((0, 1) if function is Function.TANH else (0,)):
        return Sigmoid16(*layer.head(), function, 3 << round(power), 0)
    factor = source.scale * 3 * 4096
    shift = next((shift for shift in range(31) if factor * 2**shift > 32767 / 2), 31)
    if factor >= 65536:
        raise FixedPointError(f"its input's scale must be below 5.3 (found {source.scale:.6g})")
    return Sigmoid16(*layer.head(), function, int(factor * 2**shift), shift)


def _ratio(layer: Layer, factor: float = 1) -> Multiplier:
    return Multiplier.from_real(layer.input(0).scale * factor / layer.output.scale)


def _clamp(layer: Layer, function: Function, low: float, high: float) -> Operator:
    output = layer.output
    return Requantize(
        *layer.head(), Requantization(_ratio(layer), output.zero_point, *quantized_range(output, (low, high)))
    )


def _two_slopes(layer: Layer, function: Function, slope: float = -1) -> Operator:
    scaling = Requantization(_ratio(layer), layer.output.zero_point, *limits(layer.output.type))
    signs = (-1, 1) if function is Function.ABS else (1, -1 if slope < 0 else 1)
    return TwoSlopes(*layer.head(), scaling, _ratio(layer, abs(slope)), *signs)


def _constant(like: Tensor, value: int) -> Tensor:
    return Tensor(f"{like.name} {value}", (), like.type, data=np.array(value, like.type))


def _of_integers(layer: Layer, function: Function) -> list[Operator]:
    source, output = layer.input(0), layer.output

    def step(combination: Binary, first: Tensor, second: Tensor, is_last: bool = True) -> Operator:
        result = output if is_last else Tensor(output.name, output.shape, output.type)
        return Arithmetic(layer.index, layer.name, (first, second), result, combination)

    if function is Function.SQUARE:
        return [step(Binary.MUL, source, source)]
    if function is Function.SIGN:
        limited = step(Binary.MINIMUM, source, _constant(source, 1), is_last=False)
        return [limited, step(Binary.MAXIMUM, limited.output, _constant(source, -1))]
    negated = step(Binary.SUB, _constant(source, 0), source, is_last=function is Function.NEG)
    return [negated] if function is Function.NEG else [negated, step(Binary.MAXIMUM, source, negated.output)]


def _not(layer: Layer) -> Operator:
    source = layer.input(0)
    return Arithmetic(layer.index, layer.name, (source, _constant(source, 0)), layer.output, Binary.EQUAL)


def unary(function: Function) -> list[Definition]:
    """Their parameters are the function, and then its own."""
    if function in (Function.CLAMP, Function.ABS, Function.LEAKY_RELU):
        quantized = [for_types(QUANTIZED, _clamp if function is Function.CLAMP else _two_slopes)]
    elif function in (Function.LOGISTIC, Function.TANH):
        quantized = [for_types(BYTES, _unary), for_types(("int16",), _sigmoid_16)]
    else:
        quantized = [for_types(BYTES if function in _STEPPED else QUANTIZED, _unary)]
    return [
        *quantized,
        for_types(FLOAT, _unary),
        *[for_types(("int32", "int64"), _of_integers)] * (function in _OF_INTEGERS),
    ]


NOT = for_types(("bool",), _not)
