"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION, which scale the values along the last axis by their sum."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops import base
from arenac.ops.base import APPROXIMATION, FixedPointError, Operator, Parser, UnsupportedError
from arenac.ops.fixed_functions import exp_of_negative, inverse_square_root, leading_zeros, logarithm, reciprocal
from arenac.ops.fixed_point import INT32_MAX, INT32_MIN, Multiplier, doubling_high_multiply, rounding_shift, wrap
from arenac.ops.functions import real_function
from arenac.ops.fused import no_activation
from arenac.ops.lookup import interpolate, sampled
from arenac.ops.operands import BYTES, FLOAT, finite_option, limits, parser, require_scale, require_sums_to_fit, single

_DIFFERENCE_FRACTION_BITS = 26
_SUM_INTEGER_BITS = 12
_LEAST_NORM = 1e-6


class AlongLastAxis(Operator):
    @property
    def depth(self) -> int:
        return self.input.shape[-1]

    def _below_largest(self, values: Array) -> Array:
        rows = values.reshape(-1, self.depth).astype(np.int64)
        return np.asarray(rows.max(1, keepdims=True) - rows)


@dataclass(frozen=True, eq=False)
class Exponentiating(AlongLastAxis):
    """Of 8-bit inputs, in fixed point."""

    multiplier: Multiplier
    """From a difference of inputs to Q5.26."""

    @property
    def radius(self) -> int:
        """Inputs further than this below the largest one count as zero."""
        return (31 << _DIFFERENCE_FRACTION_BITS) >> int(self.multiplier.exponent[0])

    def exponentials(self) -> Array:
        """exp() in Q0.31, for each distance from 0 to 255 below the largest input."""
        distances = np.arange(256)
        near = distances <= self.radius
        return np.where(near, exp_of_negative(self.multiplier.apply(-distances * near), 5), 0)

    def _sums(self, distances: Array) -> Array:
        """In Q12.19. They saturate where the reference overflows."""
        terms = rounding_shift(self.exponentials()[distances], _SUM_INTEGER_BITS)
        return np.asarray(np.minimum(terms.sum(1, keepdims=True), INT32_MAX))

    def _probabilities(self, values: Array) -> Array:
        distances, (low, high) = self._below_largest(values), limits(self.output.type)
        inverses, zeros = reciprocal(self._sums(distances))
        shift = _SUM_INTEGER_BITS - zeros + 31 - 8 * self.output.item_size
        products = doubling_high_multiply(inverses, self.exponentials()[distances])
        return np.asarray(np.minimum(rounding_shift(products, shift) + low, high))


class Softmax(Exponentiating):
    """From int8 to int8."""

    def evaluate(self, *inputs: Array) -> Array:
        return self._probabilities(inputs[0])


class ByteSoftmax(Exponentiating):
    """From uint8, or to int16."""

    def evaluate(self, *inputs: Array) -> Array:
        return self._probabilities(inputs[0])


class LogSoftmax(Exponentiating):
    @property
    def inverse_multiplier(self) -> Multiplier:
        return Multiplier.from_real(2.0 ** (31 - self.multiplier.exponent) / self.multiplier.mantissa)

    def evaluate(self, *inputs: Array) -> Array:
        distances, (low, high) = self._below_largest(inputs[0]), limits(self.output.type)
        logarithms = logarithm(self._sums(distances))
        near = distances < np.minimum(self.radius + 1, -self.inverse_multiplier.apply(logarithms + INT32_MIN))
        results = rounding_shift(wrap(self.multiplier.apply(-distances * near) - logarithms), 22) + high
        return np.where(near, np.clip(results, low, high), low)


@dataclass(frozen=True, eq=False)
class Softmax16(AlongLastAxis):
    multiplier: Multiplier
    """From a difference of inputs to steps of 10 / 65535."""

    @property
    def tables(self) -> tuple[Array, Array]:
        """TFLite gives each input far below the largest a weight of e^-10, which adds up over many classes."""
        exponentials, reciprocals = softmax_16_tables()
        if self.depth * int(exponentials[0]) > APPROXIMATION * 2**15:
            exponentials = np.concatenate([np.zeros_like(exponentials[:1]), exponentials[1:]])
        return exponentials, reciprocals

    def evaluate(self, *inputs: Array) -> Array:
        exp_table, reciprocal_table = self.tables
        arguments = np.clip(self.multiplier.apply(-self._below_largest(inputs[0])) + 32767, -32768, 32767)
        exponentials = interpolate(exp_table, arguments)
        sums = np.minimum(exponentials.sum(1, keepdims=True), INT32_MAX)
        zeros = leading_zeros(sums)
        inverses = interpolate(reciprocal_table, np.minimum((((sums << (zeros - 1)) + 2**13) >> 14) - 98304, 32767))
        return np.asarray(np.minimum((exponentials * inverses + (1 << (30 - zeros))) >> (31 - zeros), 32767))


@cache
def softmax_16_tables() -> tuple[Array, Array]:
    """exp(x) from -10 to 0, and 1 / (1 + x) from 0 to 1."""
    return (
        sampled(real_function("EXP"), 10 / 65535, 32767, 2 / 65535),
        sampled(lambda x: np.float32(1) / (np.float32(1) + x), 1 / 65535, -32768, 2 / 65535),
    )


@dataclass(frozen=True, eq=False)
class FloatSoftmax(AlongLastAxis):
    """Or its logarithm."""

    beta: float

    def evaluate(self, *inputs: Array) -> Array:
        with np.errstate(all="ignore"):
            arguments = ((inputs[0] - inputs[0].max(-1, keepdims=True)) * np.float32(self.beta)).astype(np.float64)
            logarithms = arguments - np.log(np.exp(arguments).sum(-1, keepdims=True))
            return np.asarray(np.exp(logarithms) if self.name == "SOFTMAX" else logarithms, np.float32)


class L2Normalization(AlongLastAxis):
    def evaluate(self, *inputs: Array) -> Array:
        if self.input.type == "float32":
            norms = np.sqrt(np.square(inputs[0].astype(np.float64)).sum(-1, keepdims=True))
            with np.errstate(invalid="ignore"):
                return np.asarray(inputs[0] / np.maximum(norms, _LEAST_NORM))
        values, (low, high) = inputs[0].astype(np.int64) - self.input.zero_point, limits(self.output.type)
        mantissas, shifts = inverse_square_root(np.minimum(np.square(values).sum(-1, keepdims=True), INT32_MAX))
        if self.input.type == "uint8":  # LiteRT shifts left first
            results = Multiplier(mantissas, -shifts).apply(values << 7)
        else:
            results = Multiplier(mantissas, 7 - shifts).apply(values)
        return np.asarray(np.clip(results + low + 128, low, high))


def _head(node: Node) -> tuple[int, str, tuple[Tensor], Tensor]:
    source = single(node)
    if not source.shape:
        raise UnsupportedError("its input must not be a scalar")
    return node.index, node.operator, (source,), node.output


def _beta(node: Node) -> float:
    return finite_option(node, "beta") if node.operator == "SOFTMAX" else 1


def _difference_multiplier(node: Node) -> Multiplier:
    factor = _beta(node) * node.input(0).scale * 2**_DIFFERENCE_FRACTION_BITS
    if not factor > 1:
        raise FixedPointError(f"beta times the input's scale must be above 2^-{_DIFFERENCE_FRACTION_BITS}")
    return Multiplier.from_real(min(factor, INT32_MAX), max_exponent=31)


def _byte_types(node: Node) -> str | None:
    """The input must be quantised int8 or uint8, and the output the same or int16"""
    source, output = node.input(0), node.output
    if source.type not in BYTES or output.type not in (source.type, "int16"):
        return f"{source.type} to {output.type}"
    return None if base.has_one_scale(source) and base.has_one_scale(output) else "no valid scale and zero point"


def _parse_bytes(node: Node) -> Operator:
    head, output = _head(node), node.output
    require_scale(output, 256**output.item_size, limits(output.type)[0])
    return (Softmax if output.type == "int8" else ByteSoftmax)(*head, _difference_multiplier(node))


def _parse_int16(node: Node) -> Operator:
    head, factor = _head(node), node.input(0).scale * _beta(node) / (10 / 65535)
    require_scale(node.output, 32768, 0)
    if not 0 < factor < 2**14:
        raise FixedPointError("beta times the input's scale must be above 0 and below 2.5")
    return Softmax16(*head, Multiplier.from_real(factor))


def _parse_logarithm(node: Node) -> Operator:
    head = _head(node)
    require_scale(node.output, 16, limits(node.output.type)[1])
    require_sums_to_fit(node.input(0).shape[-1] << 31 - _SUM_INTEGER_BITS)
    return LogSoftmax(*head, _difference_multiplier(node))


def _parse_normalization(node: Node) -> Operator:
    head = _head(node)
    if node.output.type != "float32":
        require_scale(node.output, 128, limits(node.output.type)[0] + 128)
        require_sums_to_fit(node.input(0).shape[-1] * 255**2)
    return L2Normalization(*head)


PARSERS = (
    Parser("SOFTMAX", 1, (_byte_types,), _parse_bytes, BYTES),
    parser("SOFTMAX", ("int16",), _parse_int16),
    parser("LOG_SOFTMAX", BYTES, _parse_logarithm),
    *(parser(name, FLOAT, lambda node: FloatSoftmax(*_head(node), _beta(node))) for name in ("SOFTMAX", "LOG_SOFTMAX")),
    *(parser("L2_NORMALIZATION", types, _parse_normalization, no_activation) for types in (BYTES, FLOAT)),
)
