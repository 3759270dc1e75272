"""SVDF: each filter makes one value of the input and remembers its last few. A unit weighs those of `rank` filters."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base, recurrent
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.fixed_point import Multiplier, Requantization, wrap
from arenac.ops.fused import activation_of, activation_range, known_activation
from arenac.ops.recurrent import real_weights

_FEATURE, _TIME, _BIAS, _STATE = 1, 2, 3, 4


@dataclass(frozen=True, eq=False)
class Svdf(Operator):
    feature_weights: Array
    """By filter and input."""
    time_weights: Array
    """By filter and age, the oldest first."""
    bias: Array

    @property
    def rank(self) -> int:
        return len(self.time_weights) // len(self.bias)

    @property
    def macs(self) -> int:
        return self.input.shape[0] * (self.feature_weights.size + self.time_weights.size)

    def weigh(self, memory: Array) -> Array:
        return np.asarray((memory * self.time_weights).reshape(len(memory), len(self.bias), -1).sum(2) + self.bias)


@dataclass(frozen=True, eq=False)
class IntegerSvdf(Svdf):
    to_state: Multiplier
    state_zero_point: int
    requantization: Requantization

    def evaluate(self, *inputs: Array) -> Array:
        values, memory = inputs
        sums = wrap((values.astype(np.int64) - self.input.zero_point) @ self.feature_weights.T)
        limits = np.iinfo(memory.dtype)
        _remember(memory, np.clip(self.to_state.apply(sums) + self.state_zero_point, limits.min, limits.max))
        return self.requantization.apply(wrap(self.weigh(memory.astype(np.int64) - self.state_zero_point)))


@dataclass(frozen=True, eq=False)
class FloatSvdf(Svdf):
    activation: str

    def evaluate(self, *inputs: Array) -> Array:
        values, memory = inputs
        with np.errstate(over="ignore", invalid="ignore"):
            _remember(memory, values.astype(np.float64) @ self.feature_weights.T)
            return recurrent.activate(self.weigh(memory.astype(np.float64)), self.activation).astype(np.float32)


def _remember(memory: Array, newest: Array) -> None:
    memory[:] = np.dstack([memory[..., 1:], newest.astype(memory.dtype)])


def _sizes(node: Node, filters: int) -> tuple[int, int]:
    """The batches and the units."""
    rank = base.option(node, "rank")
    if rank < 1 or filters % rank:
        raise UnsupportedError(f"its rank must divide its {filters} filters (found {rank})")
    return recurrent.sequence(node, 2, filters // rank)[0], filters // rank


def _parse_integer(node: Node) -> Operator:
    feature = recurrent.weights(node, _FEATURE, (-1, recurrent.depth_of(node)), "int8")
    time = recurrent.weights(node, _TIME, (len(feature), -1), "int8", "int16")
    batches, units = _sizes(node, len(feature))
    state = recurrent.variable(node, _STATE, (batches, *time.shape), time.dtype.name)
    has_bias = node.optional_input(_BIAS) is not None
    source, memory, output = (np.float32(each.scale) for each in (node.input(0), node.input(_STATE), node.output))
    with np.errstate(over="ignore"):  # in single precision, as TFLite Micro has it
        to_state = Multiplier.from_real(source * recurrent.weight_scale(node, _FEATURE) / memory)
        to_output = Multiplier.from_real(memory * recurrent.weight_scale(node, _TIME) / output)
    return IntegerSvdf(
        *(node.index, node.operator, (node.input(0),), node.output, feature, time),
        bias=recurrent.weights(node, _BIAS, (units,), "int32") if has_bias else np.zeros(units, np.int32),
        to_state=to_state,
        state_zero_point=node.input(_STATE).zero_point,
        requantization=Requantization(to_output, node.output.zero_point, *activation_range(node)),
        states=(state,),
    )


def _parse_float(node: Node) -> Operator:
    feature = real_weights(node, _FEATURE, (-1, recurrent.depth_of(node)))
    time = real_weights(node, _TIME, (len(feature), -1))
    batches, units = _sizes(node, len(feature))
    return FloatSvdf(
        *(node.index, node.operator, (node.input(0),), node.output, feature, time),
        bias=real_weights(node, _BIAS, (units,)) if node.optional_input(_BIAS) else np.zeros(units, np.float32),
        activation=activation_of(node),
        states=(recurrent.variable(node, _STATE, (batches, *time.shape), "float32"),),
    )


PARSERS = (
    Parser("SVDF", 1, (base.int8_activations, known_activation), _parse_integer),
    Parser("SVDF", 1, (recurrent.float_ends, recurrent.float_activation), _parse_float, ("float32",)),
)
