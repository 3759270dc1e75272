"""The operators with state."""

from functools import singledispatch

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import wrap
from arenac.graph.history import History
from arenac.graph.layer import Activation
from arenac.graph.recurrent import (
    AssignVariable,
    FloatGru,
    FloatLstm,
    FloatSvdf,
    GateProduct,
    IntegerLstm,
    IntegerSvdf,
    ReadVariable,
    Recurrent,
    Rnn,
    Svdf,
)
from arenac.reference.evaluation import compute
from arenac.reference.tables import logistic_16, tanh_16

_NORM_EPSILON = 1e-8


def side_by_side(values: Array, state: Array) -> Array:
    """In float64, since numpy's float32 products and functions round differently on each processor."""
    return np.hstack([values, state]).astype(np.float64)


def activate(values: Array, activation: Activation) -> Array:
    values = values.astype(np.float64)
    return np.asarray(np.tanh(values) if activation is Activation.TANH else np.clip(values, *activation.bounds))


def _saturate(values: Array) -> Array:
    return np.asarray(np.clip(values, -(2**15), 2**15 - 1))


def _by_time(op: Recurrent, rows: Array) -> Array:
    """A view of the rows as time x batch x values."""
    if op.is_time_major:
        return rows.reshape(-1, op.batches, rows.shape[-1])
    return rows.reshape(op.batches, -1, rows.shape[-1]).swapaxes(0, 1)


@singledispatch
def _step(op: Recurrent, values: Array, *states: Array) -> Array:
    raise NotImplementedError(type(op).__name__)


@compute.register
def _recurrent(op: Recurrent, *inputs: Array) -> Array:
    output = np.empty((op.rows, op.output.shape[-1]), op.output.type)
    for state, values in zip(op.states, inputs[1:], strict=True):
        np.copyto(values, state.initial, where=op.restarts)
    with np.errstate(over="ignore", invalid="ignore"):
        for source, target in zip(_by_time(op, inputs[0]), _by_time(op, output), strict=True):
            target[:] = _step(op, source, *inputs[1:])
    return output[-1 if op.gives_last else 0 :].reshape(op.output.shape)


@_step.register
def _rnn(op: Rnn, values: Array, *states: Array) -> Array:
    states[0][:] = activate(side_by_side(values, states[0]) @ op.weights.T + op.bias, op.activation)
    return states[0]


def _gate_sums(product: GateProduct, values: Array, bias: Array | int) -> Array:
    """By batch, unit and gate."""
    exact = product.weights.astype(np.float64) @ (values.astype(np.float64) - product.zero_point).T
    sums = exact.astype(np.int64).T + bias
    if values.dtype == np.int8:
        return _saturate(product.multiplier.apply(wrap(sums)))
    return _saturate(product.multiplier.apply_wide(sums))


@_step.register
def _integer_lstm(op: IntegerLstm, values: Array, *states: Array) -> Array:
    hidden, cell = states
    gates = 3 * _saturate(_gate_sums(op.from_input, values, op.bias) + _gate_sums(op.from_hidden, hidden, 0))
    admit, keep, _, show = np.moveaxis(logistic_16(gates), -1, 0)
    terms = op.kept.apply(keep * cell), op.added.apply(admit * tanh_16(gates[..., 2]))
    cell[:] = np.clip(_saturate(terms[0]) + _saturate(terms[1]), *op.cell_bounds)
    argument = (cell.astype(np.int64) * op.cell_factor + (1 << op.cell_shift >> 1)) >> op.cell_shift
    hidden[:] = op.to_hidden.apply(show * tanh_16(argument))
    return hidden


@_step.register
def _float_lstm(op: FloatLstm, values: Array, *states: Array) -> Array:
    hidden, cell = states
    sums = side_by_side(values, hidden) @ op.weights.swapaxes(1, 2)

    def gate(number: int) -> Array:
        total = sums[number] if op.peepholes is None else sums[number] + op.peepholes[number] * cell
        if op.norms is not None:
            deviation = np.sqrt(total.var(1, keepdims=True) + np.float32(_NORM_EPSILON))
            total = (total - total.mean(1, keepdims=True)) / deviation * op.norms[number]
        total = total + op.bias[number]
        return activate(total, op.activation) if number == 2 else np.asarray(1 / (1 + np.exp(-total)))

    keep = gate(1)
    admit = 1 - keep if op.couples_gates else gate(0)
    cell[:] = np.clip(keep * cell + admit * gate(2), -op.cell_limit, op.cell_limit)
    shown = gate(3) * activate(cell, op.activation)
    if op.projection is not None:
        shown = shown @ op.projection[:, :-1].T + op.projection[:, -1]
    hidden[:] = np.clip(shown, -op.projection_limit, op.projection_limit)
    return hidden


@_step.register
def _float_gru(op: FloatGru, values: Array, *states: Array) -> Array:
    (hidden,), count = states, values.shape[-1]
    first = values.astype(np.float64) @ op.weights[..., :count].swapaxes(1, 2) + op.bias[:, None]
    second = hidden.astype(np.float64) @ op.weights[..., count:].swapaxes(1, 2)
    kept, reset = 1 / (1 + np.exp(-first[:2] - second[:2]))
    hidden[:] = kept * hidden + (1 - kept) * np.tanh(first[2] + reset * (second[2] + op.reset_bias))
    return hidden


def _weighed(op: Svdf, memory: Array) -> Array:
    return np.asarray((memory * op.time_weights).reshape(len(memory), len(op.bias), -1).sum(2) + op.bias)


def _remember(memory: Array, newest: Array) -> None:
    memory[:] = np.dstack([memory[..., 1:], newest.astype(memory.dtype)])


@compute.register
def _integer_svdf(op: IntegerSvdf, *inputs: Array) -> Array:
    values, memory = inputs
    sums = wrap((values.astype(np.int64) - op.input.zero_point) @ op.feature_weights.T)
    limits = np.iinfo(memory.dtype)
    _remember(memory, np.clip(op.to_state.apply(sums) + op.state_zero_point, limits.min, limits.max))
    return op.requantization.apply(wrap(_weighed(op, memory.astype(np.int64) - op.state_zero_point)))


@compute.register
def _float_svdf(op: FloatSvdf, *inputs: Array) -> Array:
    values, memory = inputs
    with np.errstate(over="ignore", invalid="ignore"):
        _remember(memory, values.astype(np.float64) @ op.feature_weights.T)
        return activate(_weighed(op, memory.astype(np.float64)), op.activation).astype(np.float32)


@compute.register
def _read_variable(op: ReadVariable, *inputs: Array) -> Array:
    return inputs[0].copy()


@compute.register
def _assign_variable(op: AssignVariable, *inputs: Array) -> Array:
    value, state = inputs
    state[...] = value.reshape(state.shape)
    return np.array(value.flat[0])


@compute.register
def _history(op: History, *inputs: Array) -> Array:
    memory, new = inputs[1], op.new
    blocks, length, width = memory.shape
    rows = inputs[0].reshape(blocks, -1, width)
    recalled = (memory[:, each.start : each.stop] for each in op.recalled)
    result = np.concatenate([rows[:, : new.start], *recalled, rows[:, new.start :]], 1)
    memory[...] = np.concatenate([memory, rows[:, new.start : new.stop]], 1)[:, -length:]
    return result
