"""Reads convolutions and matrix products."""

import math
import string
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arenac.graph import matmul, weighted
from arenac.graph.layer import UnsupportedError
from arenac.graph.reduce import Fold
from arenac.graph.window import Sliding
from arenac.readers.onnx import images
from arenac.readers.onnx.values import Value
from arenac.support.units import format_shape

_Sizes = Sequence[int] | None
_IN_PLACE = Sliding(1, 1, (0, 0))


def per_channel(values: Value, x: Value) -> Value:
    return values.reshaped(x.shape[1], *(1,) * (x.rank - 2))


def scaled_channels(x: Value, factors: Value, offsets: Value) -> Value:
    """As a depthwise layer it takes one pass, folds into a layer before it, and has an exact form in int8."""
    if not (factors.is_constant and offsets.is_constant and np.isfinite(known := factors.known("factors")).all()):
        return x * per_channel(factors, x) + per_channel(offsets, x)
    x, known = x.with_last(1), known.reshape(x.shape[1], 1, 1, 1)
    weights = x.constant(known, grid=np.where(known, np.abs(known), 1) / np.float32(127))
    pixels, width = x.tensor.shape[:-1], x.tensor.shape[-2]
    image = x.network.renamed(x.tensor, (1, math.prod(pixels) // width, width, x.shape[1]))
    result = x.network.emit(weighted.CONVOLUTION, [image, weights.tensor, offsets.laid_out()], (_IN_PLACE, _IN_PLACE))
    return replace(x, tensor=x.network.renamed(result, x.tensor.shape))


def _require_weights_to_suit(x: Value, w: Value, kernel_shape: _Sizes, channels: int, group: int) -> None:
    if x.rank not in (3, 4):
        raise UnsupportedError(f"it must work in 1 or 2 dimensions (found {format_shape(x.shape)})")
    if (
        w.rank != x.rank
        or group < 1
        or channels != x.shape[1]
        or w.shape[0] % group
        or tuple(kernel_shape or w.shape[2:]) != w.shape[2:]
    ):
        raise UnsupportedError(
            f"weights of {format_shape(w.shape)} in {group} group(s) do not suit {format_shape(x.shape)}"
        )


def convolution(
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: _Sizes = None,
    group: int = 1,
    kernel_shape: _Sizes = None,
    pads: _Sizes = None,
    strides: _Sizes = None,
) -> Value:
    """1 or 2 dimensions"""
    _require_weights_to_suit(x, w, kernel_shape, w.shape[1] * group, group)
    sweeps = images.sweeps_over(x, w.shape[2:], strides, dilations, pads, auto_pad)
    is_padded = not all(each.is_usual for each in sweeps)
    x = images.bordered(images.channels_last(x), sweeps) if is_padded else x
    operands = [images.as_image(x), images.as_image(w), b.laid_out() if b else None]
    return images.from_image(x.network.emit(weighted.CONVOLUTION, operands, images.slidings_of(sweeps, is_padded)), x)


def _transposed_convolution(
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: _Sizes = None,
    group: int = 1,
    kernel_shape: _Sizes = None,
    output_padding: _Sizes = None,
    output_shape: _Sizes = None,
    pads: _Sizes = None,
    strides: _Sizes = None,
) -> Value:
    """1 or 2 dimensions. With groups or dilation, it runs as a convolution with zeros between the inputs"""
    _require_weights_to_suit(x, w, kernel_shape, w.shape[0], group)
    count, mode, lengths = x.rank - 2, images.padding_mode(auto_pad), np.array(x.shape[2:])
    steps, gaps = images.by_axis(strides, 1, count, "strides"), images.by_axis(dilations, 1, count, "dilations")
    extents = (np.array(w.shape[2:]) - 1) * gaps + 1
    whole = (lengths - 1) * steps + extents + images.by_axis(output_padding, 0, count, "output paddings", 0)
    if mode != "NOTSET" and any(pads or ()):
        raise UnsupportedError("it has both pads and auto_pad")
    if output_shape or mode.startswith("SAME"):  # the standard has output_shape override pads
        sizes = (
            np.array(images.by_axis(output_shape[-count:], 0, count, "output sizes"))
            if output_shape
            else lengths * steps
        )
        starts = (np.maximum(whole - sizes, 0) + (mode != "SAME_UPPER")) // 2
    else:
        starts, ends = np.reshape(images.by_axis(pads, 0, 2 * count, "pads", 0), (2, count))
        sizes = whole - starts - ends
    if group == 1 and max(gaps) == 1 and w.is_constant and (b is None or b.is_constant) and (starts < extents).all():
        slidings = [_IN_PLACE, *(Sliding(step, 1, (int(start), 0)) for step, start in zip(steps, starts, strict=True))]
        operands = [images.as_image(x), images.as_image(w.swapped(0, 1)), b.laid_out() if b else None]
        return images.from_image(
            x.network.emit(weighted.TRANSPOSED, operands, tuple(slidings[-2:]), images.in_two(sizes.tolist())), x
        )
    spread, before = _spread_out(images.channels_last(x), steps), extents - 1 - starts
    after = sizes + extents - 1 - before - spread.shape[2:]
    spread = spread.padded([(0, 0), (0, 0), *zip(before.tolist(), after.tolist(), strict=True)])
    filters = w.reshaped(group, w.shape[0] // group, *w.shape[1:]).swapped(1, 2)
    filters = filters.reshaped(group * w.shape[1], w.shape[0] // group, *w.shape[2:])
    filters = filters.sliced({axis: slice(None, None, -1) for axis in range(2, x.rank)})
    return convolution(spread, filters, b, dilations=gaps, group=group)


def _spread_out(x: Value, steps: Sequence[int]) -> Value:
    """Each value is followed by zeros up to the next step."""
    for axis, step in enumerate(steps, 2):
        order = tuple(each for old in x.order for each in ((old, old + 1) if old == axis else (old + (old > axis),)))
        pairs = Value(x.network, x.unsqueezed(axis + 1).laid_out(order), order)
        wide = pairs.padded([(0, (step - 1) * (each == axis + 1)) for each in range(pairs.rank)])
        x = replace(
            x,
            tensor=x.network.renamed(wide.tensor, [x.shape[each] * (step if each == axis else 1) for each in x.order]),
        )
    return x


def product(a: Value, b: Value) -> Value:
    if not a.rank or not b.rank or a.shape[-1] != b.shape[-min(b.rank, 2)]:
        raise UnsupportedError(f"matrices of {format_shape(a.shape)} and {format_shape(b.shape)} cannot be multiplied")
    if b.rank == 1:
        return product(a, b.unsqueezed(1)).entry(-1, 0)
    if a.rank == 1:
        return product(a.unsqueezed(0), b).entry(-2, 0)
    rank = max(a.rank, b.rank)
    if b.is_constant and math.prod(b.shape[:-2]) == 1:
        rows, weights = a.widened(rank).with_last(rank - 1), b.reshaped(*b.shape[-2:]).laid_out((1, 0))
        return replace(rows, tensor=a.network.emit(weighted.DENSE, [rows.tensor, weights], True))
    if a.is_constant and math.prod(a.shape[:-2]) == 1:
        return product(b.swapped(), a.swapped()).swapped()
    turns = [each.places[-1] < each.places[-2] and min(each.shape[-2:]) > 1 for each in (a, b)]
    operands = [
        (each.swapped() if is_turned else each).laid_out() for each, is_turned in zip((a, b), turns, strict=True)
    ]
    return Value.of(a.network, a.network.emit(matmul.MATRIX_PRODUCT, operands, *turns))


def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    if b.rank != 2:
        raise UnsupportedError(f"its second input must be a matrix (found {format_shape(b.shape)})")
    result = product(a.swapped() if transA and a.rank > 1 else a, b.swapped() if transB else b) * alpha
    return result + c * beta if c and beta else result


def _labelled(equation: str, operands: Sequence[Value]) -> tuple[list[str], str]:
    """A label for each axis of each operand, and of the result. Digits stand for the axes of an ellipsis."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms, widest = [], ""
    for term, operand in zip(left.split(","), operands, strict=True):
        digits = string.digits[: max(operand.rank - len(term) + 3, 0)][::-1] if "..." in term else ""
        terms.append(term.replace("...", digits))
        widest = max(widest, digits, key=len)
    once = sorted(label for label in left if label.isalpha() and left.count(label) == 1)
    result = right.replace("...", widest) if arrow else widest + "".join(once)
    is_sound = all(len({*term}) == len(term) == each.rank for term, each in zip(terms, operands, strict=True))
    if not is_sound or len({*result}) != len(result) or not {*result} <= {*"".join(terms)}:
        raise UnsupportedError(f"the equation {equation!r:.60} takes a diagonal, or does not suit its inputs")
    return terms, result


def _summed(x: Value, term: str, kept: str) -> tuple[Value, str]:
    axes = [axis for axis, label in enumerate(term) if label not in kept]
    return x.folded(Fold.SUM, axes, False) if axes else x, "".join(label for label in term if label in kept)


def _contracted(a: Value, left: str, b: Value, right: str, kept: str) -> tuple[Value, str]:
    (a, left), (b, right) = _summed(a, left, kept + right), _summed(b, right, kept + left)
    batch, inner = ([each for each in left if each in right and (each in kept) == stays] for stays in (True, False))
    rows, columns = [each for each in left if each not in right], [each for each in right if each not in left]

    def matrices(x: Value, term: str, *groups: list[str]) -> Value:
        extents = dict(zip(term, x.shape, strict=True))
        ordered = x.transposed(term.index(label) for group in (batch, *groups) for label in group)
        return ordered.reshaped(
            *map(extents.__getitem__, batch), *(math.prod(map(extents.__getitem__, group)) for group in groups)
        )

    result = product(matrices(a, left, rows, inner), matrices(b, right, inner, columns))
    outer = [a.shape[left.index(each)] for each in rows] + [b.shape[right.index(each)] for each in columns]
    return result.reshaped(*result.shape[:-2], *outer), "".join(batch + rows + columns)


def _einsum(*operands: Value, equation: str) -> Value:
    """No diagonals"""
    terms, wanted = _labelled(equation, operands)
    result, term = operands[0], terms[0]
    for at in range(1, len(operands)):
        result, term = _contracted(result, term, operands[at], terms[at], wanted + "".join(terms[at + 1 :]))
    result, term = _summed(result, term, wanted)
    return result.transposed(map(term.index, wanted))


PRODUCTS: dict[str, Callable[..., Any]] = {
    "Conv": convolution,
    "ConvTranspose": _transposed_convolution,
    "MatMul": product,
    "Gemm": gemm,
    "Einsum": _einsum,
}
