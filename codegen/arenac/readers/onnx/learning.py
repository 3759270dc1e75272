"""Reads what scikit-learn puts around its networks and linear models: the operators of ai.onnx.ml."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arenac.graph.functions import Function
from arenac.graph.layer import UnsupportedError
from arenac.graph.plain import Binary
from arenac.graph.reduce import Fold
from arenac.readers.onnx.indexing import picked
from arenac.readers.onnx.products import product
from arenac.readers.onnx.reductions import divided_unless_zero, softmax_of
from arenac.readers.onnx.values import Value, one_of, where


def _scaler(x: Value, *, offset: Sequence[float] = (0.0,), scale: Sequence[float] = (1.0,)) -> Value:
    return (x.cast("float32") - np.array(offset)) * np.array(scale)


def _normalizer(x: Value, *, norm: str = "MAX") -> Value:
    x = x.cast("float32")
    if one_of(norm, "norm", "MAX", "L1", "L2") == "MAX":
        return divided_unless_zero(x, x.folded(Fold.MAXIMUM, [-1]))
    sums = x.mapped(Function.ABS if norm == "L1" else Function.SQUARE).folded(Fold.SUM, [-1])
    return divided_unless_zero(x, sums if norm == "L1" else sums.mapped(Function.SQRT))


def _imputer(
    x: Value,
    *,
    imputed_value_floats: Sequence[float] = (),
    imputed_value_int64s: Sequence[int] = (),
    replaced_value_float: float = 0.0,
    replaced_value_int64: int = 0,
) -> Value:
    is_float = x.type == "float32"
    missing, values = (
        (replaced_value_float, imputed_value_floats) if is_float else (replaced_value_int64, imputed_value_int64s)
    )
    is_given = x.combined(Binary.EQUAL, x) if np.isnan(missing) else x.combined(Binary.NOT_EQUAL, missing)
    return where(is_given, x, np.array(values))


def _features(x: Value, positions: Value) -> Value:
    return picked(x.widened(rank := max(x.rank, 2)), positions.reshaped(positions.size), rank - 1)


def _scores(x: Value, coefficients: Sequence[float], intercepts: Sequence[float], count: int) -> Value:
    x = x.cast("float32").widened(2)
    scores = product(x, x.constant(np.reshape(coefficients, (count, -1)).T))
    return scores + np.array(intercepts) if intercepts else scores


def _regressor(
    x: Value,
    *,
    coefficients: Sequence[float],
    intercepts: Sequence[float] = (),
    post_transform: str = "NONE",
    targets: int = 1,
) -> Value:
    """No `post_transform`"""
    one_of(post_transform, "post_transform", "NONE")
    return _scores(x, coefficients, intercepts, targets)


def _classifier(
    x: Value,
    *,
    coefficients: Sequence[float],
    classlabels_ints: Sequence[int],
    intercepts: Sequence[float] = (),
    multi_class: int = 0,
    post_transform: str = "NONE",
) -> list[Value]:
    """Integer labels, a row of coefficients for each, and `NONE`, `LOGISTIC` or `SOFTMAX`"""
    if len(classlabels_ints) * x.shape[-1] != len(coefficients) or len(classlabels_ints) < 2:
        raise UnsupportedError("it needs a row of coefficients for each of two or more classes")
    scores = _scores(x, coefficients, intercepts, len(classlabels_ints))  # multi_class only says how it was trained
    labels = picked(x.constant(classlabels_ints, "int64"), scores.folded(Fold.POSITION_OF_MAXIMUM, [1], False), 0)
    if one_of(post_transform, "post_transform", "NONE", "LOGISTIC", "SOFTMAX") == "SOFTMAX":
        return [labels, softmax_of(scores.with_last(1), 1)]
    return [labels, scores.mapped(Function.LOGISTIC) if post_transform == "LOGISTIC" else scores]


def _zip_map(x: Value, *, classlabels_int64s: Sequence[int] = (), classlabels_strings: Sequence[str] = ()) -> Value:
    """Gives the scores as a tensor, in the order of the labels"""
    if len(classlabels_int64s or classlabels_strings) != x.shape[-1]:
        raise UnsupportedError(f"it needs {x.shape[-1]} labels")
    return x


_READINGS: dict[str, Callable[..., Any]] = {
    "ArrayFeatureExtractor": _features,
    "Binarizer": lambda x, *, threshold=0.0: x.cast("float32").combined(Binary.GREATER, threshold).cast(x.type),
    "Imputer": _imputer,
    "LinearClassifier": _classifier,
    "LinearRegressor": _regressor,
    "Normalizer": _normalizer,
    "Scaler": _scaler,
    "ZipMap": _zip_map,
}
LEARNING = {f"ai.onnx.ml.{name}": reading for name, reading in _READINGS.items()}
