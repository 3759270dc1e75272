"""Reads LSTM, GRU and RNN."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from arenac.graph.functions import Function
from arenac.graph.layer import UnsupportedError
from arenac.graph.plain import Binary
from arenac.readers.onnx.arithmetic import clipped, elu, hard_sigmoid, leaky_relu, softplus
from arenac.readers.onnx.cells import Curve, GruCell, LstmCell, RnnCell, run_cell
from arenac.readers.onnx.signatures import with_attributes_of
from arenac.readers.onnx.values import Value, one_of, stacked, where
from arenac.support.units import format_shape

_CURVES: dict[str, tuple[Callable[..., Value], dict[str, float]]] = {
    "sigmoid": (lambda x: x.mapped(Function.LOGISTIC), {}),
    "tanh": (lambda x: x.mapped(Function.TANH), {}),
    "relu": (lambda x: clipped(x, 0), {}),
    "softsign": (lambda x: x / (x.mapped(Function.ABS) + 1), {}),
    "softplus": (softplus, {}),
    "elu": (elu, {"alpha": 1.0}),
    "leakyrelu": (leaky_relu, {"alpha": 0.01}),
    "thresholdedrelu": (lambda x, alpha: where(x.combined(Binary.GREATER, alpha), x, 0), {"alpha": 1.0}),
    "hardsigmoid": (hard_sigmoid, {"alpha": 0.2, "beta": 0.5}),
    "affine": (lambda x, alpha, beta: x * alpha + beta, {"alpha": 1.0, "beta": 0.0}),
    "scaledtanh": (lambda x, alpha, beta: (x * beta).mapped(Function.TANH) * alpha, {"alpha": 1.0, "beta": 1.0}),
}
"""Each with the defaults of the parameters that it takes."""


def _curves(names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]) -> Iterator[Curve]:
    given = {"alpha": iter(alphas), "beta": iter(betas)}
    for name in names:
        curve, defaults = _CURVES[one_of(name, "an activation", *_CURVES)]
        yield partial(curve, **{key: next(given[key], default) for key, default in defaults.items()})


def _require_shape(value: Value, what: str, *shape: int) -> Value:
    if value.shape != shape or value.type != "float32":
        raise UnsupportedError(
            f"{what} must be {format_shape(shape)} float32 (found {format_shape(value.shape)} {value.type})"
        )
    return value


def _layer(
    make: Callable[..., RnnCell],
    gates: int,
    usual: Sequence[str],
    operands: Sequence[Value | None],
    initial: Sequence[Value | None],
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
) -> list[Value]:
    """`make` takes the number of the direction, and then the fields of a RnnCell."""
    x, w, r, b, lengths = operands
    if not (x and w and r):
        raise UnsupportedError("it needs an input and two weights")
    x = x.swapped(0, 1) if layout else x
    (steps, batches, depth), units = x.shape, hidden_size or r.shape[-1]
    count = 1 + (one_of(direction, "direction", "forward", "reverse", "bidirectional") == "bidirectional")
    _require_shape(x, "the input", *(max(extent, 1) for extent in x.shape))
    _require_shape(w, "W", count, gates * units, depth)
    _require_shape(r, "R", count, gates * max(units, 1), units)
    b = _require_shape(b or x.constant(np.zeros((count, 2 * gates * units))), "B", count, 2 * gates * units)
    zeros = x.constant(np.broadcast_to(np.float32(0), (count, batches, units)))
    states = [
        _require_shape((each.swapped(0, 1) if layout else each) if each else zeros, "a state", *zeros.shape)
        for each in initial
    ]
    if lengths and lengths.is_constant and (lengths.known("lengths") == steps).all():
        lengths = None
    names = [name.lower() for name in activations or [*usual] * count]
    curves, results = list(_curves(names, activation_alpha, activation_beta)), []
    if len(names) < len(usual) * count:
        raise UnsupportedError(f"it needs {len(usual) * count} activations (found {len(names)})")
    for at in range(count):
        own = slice(at * len(usual), (at + 1) * len(usual))
        cell = make(
            at, w.entry(0, at), r.entry(0, at), b.entry(0, at).reshaped(2, gates * units), curves[own], names[own], clip
        )
        results.append(
            run_cell(cell, x, [each.entry(0, at) for each in states], lengths, bool(at) or direction == "reverse")
        )
    sequences, *last = zip(*results, strict=True)
    # Exporters merge the directions with the units next, so they are stored side by side.
    output = stacked([each.with_last(2) for each in sequences], 2).transposed((1, 0, 2, 3) if layout else (0, 2, 1, 3))
    return [output, *(stacked(each, 1 if layout else 0) for each in last)]


@with_attributes_of(_layer)
def _rnn(
    x: Value, w: Value, r: Value, b: Value | None = None, lengths: Value | None = None, h: Value | None = None,
    **attributes: Any
) -> list[Value]:  # fmt: skip
    """[Fused or unrolled](onnx.md#recurrent-layers)"""
    return _layer(lambda at, *fields: RnnCell(*fields), 1, ["Tanh"], (x, w, r, b, lengths), [h], **attributes)


@with_attributes_of(_layer)
def _gru(
    x: Value, w: Value, r: Value, b: Value | None = None, lengths: Value | None = None, h: Value | None = None,
    *, linear_before_reset: int = 0, **attributes: Any
) -> list[Value]:  # fmt: skip
    """[Fused or unrolled](onnx.md#recurrent-layers)"""

    def make(at: int, *fields: Any) -> RnnCell:
        return partial(GruCell, resets_after=bool(linear_before_reset))(*fields)

    return _layer(make, 3, ["Sigmoid", "Tanh"], (x, w, r, b, lengths), [h], **attributes)


@with_attributes_of(_layer)
def _lstm(
    x: Value, w: Value, r: Value, b: Value | None = None, lengths: Value | None = None, h: Value | None = None,
    c: Value | None = None, p: Value | None = None, *, input_forget: int = 0, **attributes: Any
) -> list[Value]:  # fmt: skip
    """[Fused or unrolled](onnx.md#recurrent-layers)"""

    def make(at: int, *fields: Any) -> RnnCell:
        peepholes = _require_shape(p, "P", r.shape[0], 3 * r.shape[2]).entry(0, at) if p else None
        return partial(LstmCell, peepholes=peepholes, couples_gates=bool(input_forget))(*fields)

    return _layer(make, 4, ["Sigmoid", "Tanh", "Tanh"], (x, w, r, b, lengths), [h, c], **attributes)


RECURRENT: dict[str, Callable[..., Any]] = {"RNN": _rnn, "GRU": _gru, "LSTM": _lstm}
