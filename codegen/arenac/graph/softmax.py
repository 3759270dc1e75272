"""Operators along the last axis: softmax and its logarithm, L2 normalisation, and the largest few values."""

from dataclasses import dataclass, replace

from arenac.graph.convert import Cast
from arenac.graph.fixed_point import INT32_MAX, Multiplier
from arenac.graph.indexing import Gather
from arenac.graph.layer import Definition, FixedPointError, Layer, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.rules import for_types, no_activation, require_scale, require_sums_to_fit
from arenac.graph.tensor import BYTES, FLOAT, PLAIN, QUANTIZED, Shape, has_one_scale, limits
from arenac.support.units import format_shape

_DIFFERENCE_FRACTION_BITS = 26
SUM_INTEGER_BITS = 12
_ORDERED = (*QUANTIZED, *PLAIN)


class AlongLastAxis(Operator):
    @property
    def depth(self) -> int:
        return self.input.shape[-1]


@dataclass(frozen=True, eq=False)
class Exponentiating(AlongLastAxis):
    """Takes the exponential of 8-bit inputs, in fixed point."""

    multiplier: Multiplier
    """From a difference of inputs to Q5.26."""

    @property
    def radius(self) -> int:
        """Inputs further than this below the largest one count as zero."""
        return (31 << _DIFFERENCE_FRACTION_BITS) >> int(self.multiplier.exponent[0])


class Softmax(Exponentiating):
    pass


class LogSoftmax(Exponentiating):
    @property
    def inverse_multiplier(self) -> Multiplier:
        return Multiplier.from_real(2.0 ** (31 - self.multiplier.exponent) / self.multiplier.mantissa)


@dataclass(frozen=True, eq=False)
class Softmax16(AlongLastAxis):
    multiplier: Multiplier
    """From a difference of inputs to steps of 10 / 65535."""


@dataclass(frozen=True, eq=False)
class FloatSoftmax(AlongLastAxis):
    beta: float
    is_logarithm: bool


class L2Normalization(AlongLastAxis):
    pass


class TopPositions(AlongLastAxis):
    """The positions of the largest values as int32, the largest first. The earlier of equals wins, and NaN is last."""


def _shape(layer: Layer, *_: object) -> Shape:
    if not layer.input(0).shape:
        raise UnsupportedError("its input must not be a scalar")
    return layer.input(0).shape


def _difference_multiplier(layer: Layer, beta: float) -> Multiplier:
    factor = beta * layer.input(0).scale * 2**_DIFFERENCE_FRACTION_BITS
    if not factor > 1:
        raise FixedPointError(f"beta times the input's scale must be above 2^-{_DIFFERENCE_FRACTION_BITS}")
    return Multiplier.from_real(min(factor, INT32_MAX), max_exponent=31)


def _byte_types(layer: Layer) -> str | None:
    """The input must be quantised int8 or uint8, and the output the same or int16"""
    source, output = layer.input(0), layer.output
    if source.type not in BYTES or output.type not in (source.type, "int16"):
        return f"{source.type} to {output.type}"
    return None if has_one_scale(source) and has_one_scale(output) else "no valid scale and zero point"


def _of_bytes(layer: Layer, beta: float) -> Operator:
    require_scale(layer.output, 256**layer.output.item_size, limits(layer.output.type)[0])
    return Softmax(*layer.head(), _difference_multiplier(layer, beta))


def _of_int16(layer: Layer, beta: float) -> Operator:
    factor = layer.input(0).scale * beta / (10 / 65535)
    require_scale(layer.output, 32768, 0)
    if not 0 < factor < 2**14:
        raise FixedPointError("beta times the input's scale must be above 0 and below 2.5")
    return Softmax16(*layer.head(), Multiplier.from_real(factor))


def _logarithm(layer: Layer) -> Operator:
    if layer.output.type == "float32":
        return FloatSoftmax(*layer.head(), 1, is_logarithm=True)
    require_scale(layer.output, 16, limits(layer.output.type)[1])
    require_sums_to_fit(layer.input(0).shape[-1] << 31 - SUM_INTEGER_BITS)
    return LogSoftmax(*layer.head(), _difference_multiplier(layer, 1))


def _normalization(layer: Layer) -> Operator:
    if layer.output.type != "float32":
        require_scale(layer.output, 128, limits(layer.output.type)[0] + 128)
        require_sums_to_fit(layer.input(0).shape[-1] * 255**2)
    return L2Normalization(*layer.head())


def _top_types(layer: Layer) -> str | None:
    """The values must have the input's type, and the positions be int32 or int16"""
    source, *results = (tensor.type for tensor in (layer.input(0), *layer.outputs))
    fits = source in _ORDERED and results in ([source, "int32"], [source, "int16"])
    return None if fits else f"{source} to {' and '.join(results)}"


def _top_shapes(layer: Layer, count: int) -> list[Shape]:
    shape = layer.input(0).shape
    if not shape or not 0 < count <= shape[-1] <= limits(layer.outputs[1].type)[1]:
        raise UnsupportedError(f"an input of {format_shape(shape)} has no {count} largest values in each row")
    return [(*shape[:-1], count)] * 2


def _top(layer: Layer, count: int) -> list[Operator]:
    source, (values, positions), head = layer.input(0), layer.outputs, (layer.index, layer.name)
    wide = positions if positions.type == "int32" else replace(positions, type="int32")
    return [
        TopPositions(*head, (source,), wide),
        Gather(*head, (source, wide), values, source.size // source.shape[-1], 1, source.shape[-1:]),
        *[Cast(*head, (wide,), positions)] * (wide is not positions),
    ]


def _of_floats(layer: Layer, beta: float) -> Operator:
    return FloatSoftmax(*layer.head(), beta, is_logarithm=False)


SOFTMAX = (
    Definition(_of_bytes, (_byte_types,), BYTES, _shape),
    for_types(("int16",), _of_int16, shape=_shape),
    for_types(FLOAT, _of_floats, shape=_shape),
)
LOG_SOFTMAX = [for_types(types, _logarithm, shape=_shape) for types in (BYTES, FLOAT)]
L2_NORMALIZATION = [for_types(types, _normalization, no_activation, shape=_shape) for types in (BYTES, FLOAT)]
TOP = Definition(_top, (_top_types,), _ORDERED, _top_shapes, carried=(0,))
