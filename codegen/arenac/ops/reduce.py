"""Operators that fold some axes into one value, and CUMSUM."""

import math
from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.elementwise import running_sum_scaling
from arenac.ops.fixed_point import Multiplier, Requantization, wrap
from arenac.ops.operands import PLAIN, QUANTIZED, limits, parser, require_sums_to_fit, single

_FOLDS = {
    "MEAN": np.add,
    "SUM": np.add,
    "REDUCE_PROD": np.multiply,
    "REDUCE_MAX": np.fmax,
    "REDUCE_MIN": np.fmin,
    "REDUCE_ANY": np.logical_or,
    "REDUCE_ALL": np.logical_and,
}
_ORDERED = (*QUANTIZED, *PLAIN)


@dataclass(frozen=True, eq=False)
class AlongAxes(Operator):
    axes: tuple[int, ...]

    @property
    def count(self) -> int:
        """Of the inputs that lie along the axes."""
        return math.prod(self.input.shape[axis] for axis in self.axes)

    def _lines(self, values: Array) -> Array:
        """A row for each output."""
        return np.moveaxis(values, self.axes, range(-len(self.axes), 0)).reshape(-1, self.count)

    def _centred_sums(self, values: Array) -> Array:
        return np.asarray((values.astype(np.int64) - self.input.zero_point).sum(self.axes))


@dataclass(frozen=True, eq=False)
class Mean(AlongAxes):
    """Of int8."""

    requantization: Requantization
    """Includes the division by the number of elements."""

    @property
    def bias(self) -> int:
        """What a 32-bit sum of the stored values starts from."""
        return int(wrap(np.array(-self.input.zero_point * self.count)))

    def evaluate(self, *inputs: Array) -> Array:
        return self.requantization.apply(self._centred_sums(inputs[0]))


@dataclass(frozen=True, eq=False)
class QuantizedSum(AlongAxes):
    """SUM, or the MEAN of uint8 or int16."""

    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        return self.requantization.apply(self._centred_sums(inputs[0]))


@dataclass(frozen=True, eq=False)
class QuantizedProduct(AlongAxes):
    """Rescales after each factor, by a mantissa of 16 bits."""

    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        scaling = self.requantization
        product, *factors = self._lines(inputs[0].astype(np.int64) - self.input.zero_point).T
        for factor in (*factors, 1):
            product = wrap(scaling.multiplier.apply_wide(product * factor))
        return np.asarray(np.clip(wrap(product + scaling.zero_point), scaling.low, scaling.high))


class Reduction(AlongAxes):
    """On the stored values, in their order. Integers wrap."""

    def evaluate(self, *inputs: Array) -> Array:
        lines = self._lines(inputs[0])
        if self.name in ("ARG_MAX", "ARG_MIN"):
            best = (np.fmax if self.name == "ARG_MAX" else np.fmin).reduce(lines, 1, keepdims=True)
            # Nothing beats a NaN that comes first, and a later one beats nothing.
            return np.asarray(np.where(np.isnan(lines[:, 0]), 0, (lines == best).argmax(1)))
        if self.name in ("REDUCE_MAX", "REDUCE_MIN") and lines.dtype.kind == "f":
            start = np.finfo(np.float32).min if self.name == "REDUCE_MAX" else np.finfo(np.float32).max
            return np.asarray(_FOLDS[self.name].reduce(lines, 1, initial=start))
        is_integer_mean = self.name == "MEAN" and lines.dtype.kind == "i"
        with np.errstate(all="ignore"):
            totals = _FOLDS[self.name].accumulate(lines, 1, np.int64 if is_integer_mean else lines.dtype)[:, -1]
        if is_integer_mean:
            return np.asarray((totals - np.fmod(totals, self.count)) // self.count)
        return np.asarray(totals / np.float32(self.count) if self.name == "MEAN" else totals)


@dataclass(frozen=True, eq=False)
class RunningSum(AlongAxes):
    exclusive: bool
    reverse: bool
    requantization: Requantization | None

    def evaluate(self, *inputs: Array) -> Array:
        (axis,), values = self.axes, inputs[0]
        if self.requantization:
            values = values.astype(np.int64) - self.input.zero_point
        order = slice(None, None, -1 if self.reverse else 1)
        lines = np.moveaxis(values, axis, 0)[order]
        with np.errstate(all="ignore"):
            sums = np.add.accumulate(lines, 0, lines.dtype)
        if self.exclusive:
            sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
        sums = np.moveaxis(sums[order], 0, axis)
        return self.requantization.apply(sums) if self.requantization else sums


def _axes(node: Node) -> tuple[int, ...]:
    rank, listed = len(node.input(0).shape), base.constant(node, 1).ravel().tolist()
    if not rank:
        return ()
    if not all(-rank <= axis < rank for axis in listed):
        raise UnsupportedError(f"an input of {rank} dimensions has no axes {listed[:8]}")
    return tuple(sorted({axis % rank for axis in listed}))


def _one_axis(node: Node) -> str | None:
    """It must have one axis, and an input that is not a scalar"""
    return None if node.input(1).size == 1 and node.input(0).shape else f"{node.input(1).size} axes"


def _head(node: Node) -> tuple[int, str, tuple[Tensor], Tensor, tuple[int, ...]]:
    source, axes, keeps = node.input(0), _axes(node), node.options.get("keep_dims", False)
    shape = tuple(1 if axis in axes else n for axis, n in enumerate(source.shape) if keeps or axis not in axes)
    base.require_output_shape(node, shape)
    return node.index, node.operator, (source,), node.output, axes


def _parse_quantized_sum(node: Node) -> Operator:
    head, source, output = _head(node), node.input(0), node.output
    require_sums_to_fit(source.size // output.size * (2**15 if source.type == "int16" else 255))
    multiplier = Multiplier.from_real(source.scale / output.scale)
    if node.operator == "MEAN":
        # The reference divides the mantissa in integers, having first shifted it as far as it safely can.
        count = source.size // output.size
        shift = min(count.bit_length() - 1, 31 + int(multiplier.exponent[0]))
        multiplier = Multiplier((multiplier.mantissa << shift) // count, multiplier.exponent - shift)
    kind = Mean if (node.operator, output.type) == ("MEAN", "int8") else QuantizedSum
    return kind(*head, Requantization(multiplier, output.zero_point, *limits(output.type)))


def _parse_quantized_product(node: Node) -> Operator:
    head, source, output = _head(node), node.input(0), node.output
    factor = source.scale / output.scale ** (output.size / source.size)
    multiplier = Multiplier.from_real(factor, max_exponent=7)
    return QuantizedProduct(*head, Requantization(multiplier, output.zero_point, *limits(output.type)))


def _parse(node: Node) -> Operator:
    return Reduction(*_head(node))


def _index_types(node: Node) -> str | None:
    """The input must be int8, uint8, int16, int32, int64 or float32, and the output int32 or int64"""
    source, output = node.input(0).type, node.output.type
    return None if source in _ORDERED and output in ("int32", "int64") else f"{source} to {output}"


def _parse_running_sum(node: Node) -> Operator:
    source = single(node)
    exclusive, reverse = (bool(node.options.get(key)) for key in ("exclusive", "reverse"))
    (axis,) = _axes(node)
    scaling = running_sum_scaling(node, source.shape[axis]) if source.type == "int8" else None
    return RunningSum(node.index, node.operator, (source,), node.output, (axis,), exclusive, reverse, scaling)


_INDEX_RULES = (_index_types, base.constant_parameters, base.integer_parameter, _one_axis)

PARSERS = (
    *(parser(name, QUANTIZED, _parse_quantized_sum, parameters=1) for name in ("MEAN", "SUM")),
    *(parser(name, PLAIN, _parse, parameters=1) for name in ("MEAN", "SUM", "REDUCE_PROD")),
    *(parser(name, _ORDERED, _parse, parameters=1, selects=True) for name in ("REDUCE_MAX", "REDUCE_MIN")),
    *(parser(name, ("bool",), _parse, parameters=1) for name in ("REDUCE_ALL", "REDUCE_ANY")),
    *(Parser(name, 2, _INDEX_RULES, _parse, _ORDERED) for name in ("ARG_MAX", "ARG_MIN")),
    *(parser("CUMSUM", types, _parse_running_sum, _one_axis, parameters=1) for types in (("int8",), PLAIN)),
    parser("REDUCE_PROD", ("int8", "int16"), _parse_quantized_product, parameters=1),
)
