"""Lets a layer with a window supply a PAD's border itself, so that the padded tensor never exists."""

from dataclasses import replace

import numpy as np

from arenac.graph import Model, Operator
from arenac.graph.movement import Pad
from arenac.graph.pooling import Pool, Pooling
from arenac.graph.tensor import like
from arenac.graph.window import Axis, Window
from arenac.passes.kinds import Convolving, convolves
from arenac.passes.wiring import Wiring, reshape, rewritten, without_ones

_Amounts = list[tuple[int, int]]


def fold_padding(model: Model, for_library: bool) -> Model:
    wiring = Wiring(model)
    changes: dict[Operator, list[Operator]] = {}
    for op in model.nodes:
        if not (convolves(op) or (isinstance(op, Pool) and op.kind is Pooling.MAXIMUM)):
            continue
        assert isinstance(op, Convolving | Pool)
        folded = op
        while isinstance(pad := wiring.source(folded.input), Pad) and _is_neutral(pad, folded):
            if not (further := _with_padding(folded, pad, for_library or not convolves(op))):
                break
            rename, folded = further
            wiring.writers[rename.output] = rename
            changes[op] = [rename, folded]
    return rewritten(model, changes)


def _is_neutral(pad: Pad, op: Operator) -> bool:
    is_float = op.input.type == "float32"
    if not convolves(op):
        return bool(pad.value <= (np.finfo(np.float32).min if is_float else np.iinfo(op.input.dtype).min))
    if is_float:
        return pad.value == 0
    return pad.input.quantization is not None and pad.value == pad.input.zero_point == op.input.zero_point


def _with_padding(op: Convolving | Pool, pad: Pad, at_most_same: bool) -> tuple[Operator, Convolving | Pool] | None:
    """The reshape of the unpadded tensor, and the layer on that."""
    amounts = _amounts_over(pad, op.input.shape)
    if amounts is None or any(amounts[0] + amounts[3]):
        return None
    bare = like(op.input, (extent - sum(pair) for extent, pair in zip(op.input.shape, amounts, strict=True)))
    y, x = (
        _padded_axis(axis, amounts[at][0], bare.shape[at], op.output.shape[at], at_most_same)
        for at, axis in ((1, op.window.y), (2, op.window.x))
    )
    if y is None or x is None:
        return None
    return reshape(op, pad.input, bare), replace(op, inputs=(bare, *op.inputs[1:]), window=Window(y, x))


def _amounts_over(pad: Pad, shape: tuple[int, ...]) -> _Amounts | None:
    """For a shape that differs from the padded tensor's by axes of 1, as around a Conv1D."""
    if without_ones(shape) != without_ones(pad.output.shape):
        return None
    amounts = iter(pair for extent, pair in zip(pad.output.shape, pad.amounts, strict=True) if extent != 1)
    return [(0, 0) if extent == 1 else next(amounts) for extent in shape]


def _padded_axis(axis: Axis, before: int, input_extent: int, output_extent: int, at_most_same: bool) -> Axis | None:
    """None if a window would lie wholly in the border, or the border be wider than SAME padding where it may not."""
    padded = replace(axis, padding=axis.padding + before)
    after = padded.span(0, output_extent).stop - input_extent
    most = ((axis.extent - 1) // 2, axis.extent // 2) if at_most_same else (axis.extent - 1, axis.extent - 1)
    return padded if padded.padding <= most[0] and after <= most[1] else None
