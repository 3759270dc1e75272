"""The operators along the last axis."""

from functools import cache

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import INT32_MAX, INT32_MIN, Multiplier, doubling_high_multiply, rounding_shift, wrap
from arenac.graph.functions import Function
from arenac.graph.layer import APPROXIMATION
from arenac.graph.softmax import (
    SUM_INTEGER_BITS,
    AlongLastAxis,
    Exponentiating,
    FloatSoftmax,
    L2Normalization,
    LogSoftmax,
    Softmax,
    Softmax16,
    TopPositions,
)
from arenac.graph.tensor import limits
from arenac.reference.evaluation import compute
from arenac.reference.fixed_functions import exp_of_negative, inverse_square_root, leading_zeros, logarithm, reciprocal
from arenac.reference.functions import real_function
from arenac.reference.tables import interpolate, sampled

_LEAST_NORM = 1e-6


def _below_largest(op: AlongLastAxis, values: Array) -> Array:
    rows = values.reshape(-1, op.depth).astype(np.int64)
    return np.asarray(rows.max(1, keepdims=True) - rows)


def exponentials(op: Exponentiating) -> Array:
    """exp() in Q0.31, for each distance from 0 to 255 below the largest input."""
    distances = np.arange(256)
    near = distances <= op.radius
    return np.where(near, exp_of_negative(op.multiplier.apply(-distances * near), 5), 0)


def _sums(op: Exponentiating, distances: Array) -> Array:
    """The sums of the exponentials, in Q12.19. They saturate where the reference overflows."""
    terms = rounding_shift(exponentials(op)[distances], SUM_INTEGER_BITS)
    return np.asarray(np.minimum(terms.sum(1, keepdims=True), INT32_MAX))


@compute.register
def _softmax(op: Softmax, *inputs: Array) -> Array:
    distances, (low, high) = _below_largest(op, inputs[0]), limits(op.output.type)
    inverses, zeros = reciprocal(_sums(op, distances))
    shift = SUM_INTEGER_BITS - zeros + 31 - 8 * op.output.item_size
    products = doubling_high_multiply(inverses, exponentials(op)[distances])
    return np.asarray(np.minimum(rounding_shift(products, shift) + low, high))


@compute.register
def _log_softmax(op: LogSoftmax, *inputs: Array) -> Array:
    distances, (low, high) = _below_largest(op, inputs[0]), limits(op.output.type)
    logarithms = logarithm(_sums(op, distances))
    near = distances < np.minimum(op.radius + 1, -op.inverse_multiplier.apply(logarithms + INT32_MIN))
    results = rounding_shift(wrap(op.multiplier.apply(-distances * near) - logarithms), 22) + high
    return np.where(near, np.clip(results, low, high), low)


@cache
def _tables_16() -> tuple[Array, Array]:
    """exp(x) from -10 to 0, and 1 / (1 + x) from 0 to 1."""
    return (
        sampled(real_function(Function.EXP), 10 / 65535, 32767, 2 / 65535),
        sampled(lambda x: np.float32(1) / (np.float32(1) + x), 1 / 65535, -32768, 2 / 65535),
    )


def softmax_16_tables(op: Softmax16) -> tuple[Array, Array]:
    """TFLite gives each input far below the largest a weight of e^-10, which adds up over many classes."""
    table, reciprocals = _tables_16()
    if op.depth * int(table[0]) > APPROXIMATION * 2**15:
        table = np.concatenate([np.zeros_like(table[:1]), table[1:]])
    return table, reciprocals


@compute.register
def _softmax16(op: Softmax16, *inputs: Array) -> Array:
    exp_table, reciprocal_table = softmax_16_tables(op)
    arguments = np.clip(op.multiplier.apply(-_below_largest(op, inputs[0])) + 32767, -32768, 32767)
    terms = interpolate(exp_table, arguments)
    sums = np.minimum(terms.sum(1, keepdims=True), INT32_MAX)
    zeros = leading_zeros(sums)
    inverses = interpolate(reciprocal_table, np.minimum((((sums << (zeros - 1)) + 2**13) >> 14) - 98304, 32767))
    return np.asarray(np.minimum((terms * inverses + (1 << (30 - zeros))) >> (31 - zeros), 32767))


@compute.register
def _float_softmax(op: FloatSoftmax, *inputs: Array) -> Array:
    with np.errstate(all="ignore"):
        arguments = ((inputs[0] - inputs[0].max(-1, keepdims=True)) * np.float32(op.beta)).astype(np.float64)
        logarithms = arguments - np.log(np.exp(arguments).sum(-1, keepdims=True))
        return np.asarray(logarithms if op.is_logarithm else np.exp(logarithms), np.float32)


@compute.register
def _l2_normalization(op: L2Normalization, *inputs: Array) -> Array:
    if op.input.type == "float32":
        norms = np.sqrt(np.square(inputs[0].astype(np.float64)).sum(-1, keepdims=True))
        with np.errstate(invalid="ignore"):
            return np.asarray(inputs[0] / np.maximum(norms, _LEAST_NORM))
    values, (low, high) = inputs[0].astype(np.int64) - op.input.zero_point, limits(op.output.type)
    mantissas, shifts = inverse_square_root(np.minimum(np.square(values).sum(-1, keepdims=True), INT32_MAX))
    if op.input.type == "uint8":  # LiteRT shifts left first
        results = Multiplier(mantissas, -shifts).apply(values << 7)
    else:
        results = Multiplier(mantissas, 7 - shifts).apply(values)
    return np.asarray(np.clip(results + low + 128, low, high))


@compute.register
def _top_positions(op: TopPositions, *inputs: Array) -> Array:
    rows = inputs[0].reshape(-1, op.depth)
    return np.argsort(-rows if rows.dtype.kind == "f" else ~rows, kind="stable")[:, : op.output.shape[-1]]
