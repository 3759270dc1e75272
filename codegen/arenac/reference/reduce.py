"""The operators that fold some axes, and running sums."""

import numpy as np

from arenac.graph import Array
from arenac.graph.fixed_point import wrap
from arenac.graph.reduce import SEARCHES, AlongAxes, Fold, QuantizedProduct, QuantizedSum, Reduction, RunningSum
from arenac.reference.evaluation import compute

_FOLDS = {
    Fold.MEAN: np.add,
    Fold.SUM: np.add,
    Fold.PRODUCT: np.multiply,
    Fold.MAXIMUM: np.fmax,
    Fold.MINIMUM: np.fmin,
    Fold.POSITION_OF_MAXIMUM: np.fmax,
    Fold.POSITION_OF_MINIMUM: np.fmin,
}


def _lines(op: AlongAxes, values: Array) -> Array:
    """A row for each output."""
    return np.moveaxis(values, op.axes, range(-len(op.axes), 0)).reshape(-1, op.count)


@compute.register
def _quantized_sum(op: QuantizedSum, *inputs: Array) -> Array:
    return op.requantization.apply(np.asarray((inputs[0].astype(np.int64) - op.input.zero_point).sum(op.axes)))


@compute.register
def _quantized_product(op: QuantizedProduct, *inputs: Array) -> Array:
    scaling = op.requantization
    product, *factors = _lines(op, inputs[0].astype(np.int64) - op.input.zero_point).T
    for factor in (*factors, 1):
        product = wrap(scaling.multiplier.apply_wide(product * factor))
    return np.asarray(np.clip(wrap(product + scaling.zero_point), scaling.low, scaling.high))


@compute.register
def _reduction(op: Reduction, *inputs: Array) -> Array:
    lines = _lines(op, inputs[0])
    if op.fold in SEARCHES:
        best = _FOLDS[op.fold].reduce(lines, 1, keepdims=True)
        # Nothing beats a NaN that comes first, and a later one beats nothing.
        return np.asarray(np.where(np.isnan(lines[:, 0]), 0, (lines == best).argmax(1)))
    if op.fold in (Fold.MAXIMUM, Fold.MINIMUM) and lines.dtype.kind == "f":
        start = np.finfo(np.float32).min if op.fold is Fold.MAXIMUM else np.finfo(np.float32).max
        return np.asarray(_FOLDS[op.fold].reduce(lines, 1, initial=start))
    is_integer_mean = op.fold is Fold.MEAN and lines.dtype.kind == "i"
    with np.errstate(all="ignore"):
        totals = _FOLDS[op.fold].accumulate(lines, 1, np.int64 if is_integer_mean else lines.dtype)[:, -1]
    if is_integer_mean:
        return np.asarray((totals - np.fmod(totals, op.count)) // op.count)
    return np.asarray(totals / np.float32(op.count) if op.fold is Fold.MEAN else totals)


@compute.register
def _running_sum(op: RunningSum, *inputs: Array) -> Array:
    (axis,), values = op.axes, inputs[0]
    if op.requantization:
        values = values.astype(np.int64) - op.input.zero_point
    order = slice(None, None, -1 if op.reverse else 1)
    lines = np.moveaxis(values, axis, 0)[order]
    with np.errstate(all="ignore"):
        sums = np.add.accumulate(lines, 0, lines.dtype)
    if op.exclusive:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    sums = np.moveaxis(sums[order], 0, axis)
    return op.requantization.apply(sums) if op.requantization else sums
