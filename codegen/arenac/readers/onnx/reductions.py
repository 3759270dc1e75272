"""Reads the operators that work along axes: reductions, softmax and normalisations."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from arenac.graph import softmax
from arenac.graph.fourier import MAGNITUDE
from arenac.graph.functions import Function
from arenac.graph.layer import UnsupportedError
from arenac.graph.plain import Binary
from arenac.graph.reduce import RUNNING_SUM, Fold
from arenac.graph.tensor import MAX_RANK, with_extent
from arenac.readers.onnx.movement import flattened
from arenac.readers.onnx.products import per_channel, scaled_channels
from arenac.readers.onnx.values import Integers, Value, integer_list, one_number, where

_Reducer = Callable[[Value, Sequence[int]], Value]


def _fold(fold: Fold, x: Value, axes: Sequence[int]) -> Value:
    return x.folded(fold, axes) if axes else x


def _extreme(fold: Fold, x: Value, axes: Sequence[int]) -> Value:
    """The kernel starts from a finite number. A row that a mask has made all infinite must stay so."""
    result, end = _fold(fold, x, axes), -np.inf if fold is Fold.MAXIMUM else np.inf
    if x.type != "float32" or not x.network.has_infinity:
        return result
    return where(_fold(Fold.MAXIMUM, x.combined(Binary.NOT_EQUAL, end), axes), result, end)


def _sum_of(function: Function, x: Value, axes: Sequence[int]) -> Value:
    return _fold(Fold.SUM, x.mapped(function), axes)


def _norm(x: Value, axes: Sequence[int]) -> Value:
    if x.type == "float32" and x.size and [(x.places[axis], x.shape[axis]) for axis in axes] == [(x.rank - 1, 2)]:
        lengths = x.network.emit(MAGNITUDE, [x.tensor])  # this is how PyTorch writes the abs() of a spectrum
        return Value(x.network, x.network.renamed(lengths, (*lengths.shape, 1)), x.order)
    return _sum_of(Function.SQUARE, x, axes).mapped(Function.SQRT)


def _log_sum_exp(x: Value, axes: Sequence[int]) -> Value:
    largest = _fold(Fold.MAXIMUM, x, axes)
    return _sum_of(Function.EXP, x - largest, axes).mapped(Function.LOG) + largest


def _reduce(
    reducer: _Reducer, x: Value, axes: "Integers | None" = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Value:
    along = list(map(x.axis, integer_list(() if axes is None else axes, "the axes")))
    along = along or list(range(0 if noop_with_empty_axes else x.rank))
    result = reducer(x, along)
    return result if keepdims else result.reshaped(*(n for axis, n in enumerate(x.shape) if axis not in along))


def _search(fold: Fold, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
    found = (x.flipped(axis) if select_last_index else x).folded(fold, [axis], bool(keepdims))
    return found.constant(x.shape[axis] - 1) - found if select_last_index else found


def _running_sum(x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    return x.through(RUNNING_SUM, x.places[x.axis(one_number(axis, "the axis"))], bool(exclusive), bool(reverse))


def along_rows(apply: Callable[[Value, int], Value], x: Value, axis: int | None, opset: int) -> Value:
    """Before opset 13, a row is all the axes from that one on."""
    if opset >= 13:
        axis = x.axis(-1 if axis is None else axis)
    elif (axis := x.axis(1 if axis is None else axis)) < x.rank - 1:
        return apply(flattened(x, axis=axis).with_last(1), 1).reshaped(*x.shape)
    return apply(x.with_last(axis), axis)


def softmax_of(rows: Value, axis: int) -> Value:
    return rows.through(softmax.SOFTMAX, 1.0)


def _hardmax_of(rows: Value, axis: int) -> Value:
    rows.network.pay(count := rows.shape[axis])
    classes = np.arange(count).reshape(with_extent((1,) * rows.rank, axis, count))
    return rows.folded(Fold.POSITION_OF_MAXIMUM, [axis]).combined(Binary.EQUAL, classes).cast(rows.type)


def _of_rows(apply: Callable[[Value, int], Value], x: Value, *, axis: int | None = None) -> Value:
    return along_rows(apply, x, axis, x.network.origin.opset)


def _standardized(x: Value, axes: Iterable[int], epsilon: float) -> list[Value]:
    """The result, the mean and the reciprocal of the deviation."""
    mean = x.folded(Fold.MEAN, axes := list(axes))
    centred = x - mean
    factor = (centred.mapped(Function.SQUARE).folded(Fold.MEAN, axes) + epsilon).mapped(Function.RSQRT)
    return [centred * factor, mean, factor]


def _require_single_precision(stash_type: int) -> None:
    if stash_type != 1:
        raise UnsupportedError(f"stash_type must be float32 (found type {stash_type})")


def _layer_norm(
    x: Value, scale: Value, bias: Value | None = None, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> list[Value]:
    _require_single_precision(stash_type)
    result, *statistics = _standardized(x, range(x.axis(axis), x.rank), epsilon)
    return [result * scale + bias if bias else result * scale, *statistics]


def _instance_norm(x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5) -> Value:
    groups, image = x, x.unreshaped
    if 1 < image.rank < MAX_RANK and image.shape[0] == x.shape[0] and image.shape[1] % x.shape[1] == 0:
        groups = _in_groups(image, x.shape[1])  # PyTorch's group normalisation, with each group flattened
    result = _standardized(groups, range(2, groups.rank), epsilon)[0]
    return (result * per_channel(scale, groups) + per_channel(bias, groups)).reshaped(*x.shape)


def _in_groups(x: Value, count: int) -> Value:
    return x if count == x.shape[1] else x.reshaped(x.shape[0], count, x.shape[1] // count, *x.shape[2:])


def _group_norm(
    x: Value, scale: Value, bias: Value, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    _require_single_precision(stash_type)
    groups = _in_groups(x, num_groups)
    result = _standardized(groups, range(2, groups.rank), epsilon)[0]
    if scale.size == x.shape[1]:  # opset 18 had one for each group
        result = result.reshaped(*x.shape)
    return (result * per_channel(scale, result) + per_channel(bias, result)).reshaped(*x.shape)


def _batch_norm(
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
) -> Value:
    """Not in training mode"""
    if training_mode or (x.network.origin.opset < 14 and x.network.origin.outputs > 1):  # only then is momentum used
        raise UnsupportedError("it is in training mode. Call model.eval() before the export")
    scale, bias, mean, variance = (each.cast(x.type) for each in (scale, bias, mean, variance))
    factors = scale / (variance + epsilon).mapped(Function.SQRT)
    offsets = bias - mean * factors
    return (
        scaled_channels(x, factors, offsets)
        if x.rank > 1 and (spatial or factors.rank == 1 == x.rank - 1)
        else x * factors + offsets
    )


def _lp_norm(x: Value, *, axis: int = -1, p: int = 2) -> Value:
    if p not in (1, 2):
        raise UnsupportedError(f"p must be 1 or 2 (found {p})")
    return divided_unless_zero(x, _norm(x, [axis]) if p == 2 else _sum_of(Function.ABS, x, [axis]))


def divided_unless_zero(x: Value, norm: Value) -> Value:
    return x / where(norm.combined(Binary.NOT_EQUAL, 0), norm, 1)


def _mean_variance_norm(x: Value, *, axes: Sequence[int] = (0, 2, 3)) -> Value:
    centred = x - x.folded(Fold.MEAN, axes)
    return centred / (centred.mapped(Function.SQUARE).folded(Fold.MEAN, axes).mapped(Function.SQRT) + 1e-9)


def _local_response(x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Value:
    channels = x.shape[1]
    before, after = min((size - 1) // 2, channels), min(size // 2, channels)
    squares = x.mapped(Function.SQUARE).padded([(0, 0), (before, after), *[(0, 0)] * (x.rank - 2)])
    sums = reduce(Value.__add__, (squares.section(1, at, at + channels) for at in range(before + after + 1)))
    return x * (sums * (alpha / size) + bias).combined(Binary.POW, -beta)


_REDUCERS: dict[str, _Reducer] = {
    "Sum": partial(_fold, Fold.SUM),
    "Mean": partial(_fold, Fold.MEAN),
    "Prod": partial(_fold, Fold.PRODUCT),
    "Max": partial(_extreme, Fold.MAXIMUM),
    "Min": partial(_extreme, Fold.MINIMUM),
    "L1": partial(_sum_of, Function.ABS),
    "L2": _norm,
    "SumSquare": partial(_sum_of, Function.SQUARE),
    "LogSum": lambda x, axes: _fold(Fold.SUM, x, axes).mapped(Function.LOG),
    "LogSumExp": _log_sum_exp,
}
REDUCTIONS: dict[str, Callable[..., Any]] = {
    **{f"Reduce{name}": partial(_reduce, reducer) for name, reducer in _REDUCERS.items()},
    "ArgMax": partial(_search, Fold.POSITION_OF_MAXIMUM),
    "ArgMin": partial(_search, Fold.POSITION_OF_MINIMUM),
    "CumSum": _running_sum,
    "Softmax": partial(_of_rows, softmax_of),
    "LogSoftmax": partial(_of_rows, lambda rows, axis: rows.through(softmax.LOG_SOFTMAX)),
    "Hardmax": partial(_of_rows, _hardmax_of),
    "BatchNormalization": _batch_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "GroupNormalization": _group_norm,
    "LpNormalization": _lp_norm,
    "MeanVarianceNormalization": _mean_variance_norm,
    "LRN": _local_response,
}
