"""Puts a layer in front of a model, which makes its first input of the newest rows and those of earlier runs."""

from dataclasses import replace

import numpy as np

from arenac.graph import Model, Tensor
from arenac.graph.history import InputHistory, history_states
from arenac.graph.rules import stored_zero
from arenac.graph.tensor import has_one_scale, like, with_extent
from arenac.support.errors import OptionError
from arenac.support.units import format_shape


def time_axis(tensor: Tensor) -> int:
    return next((axis for axis, extent in enumerate(tensor.shape) if extent > 1), 0)


def with_window(model: Model, hop: int | None) -> Model:
    if hop is None:
        return model
    window, *others = model.inputs
    axis, length = time_axis(window), window.shape[time_axis(window)] if window.shape else 1
    if hop >= length:
        way_out = f"Choose 1 to {length - 1}, or leave" if length > 1 else "Leave"
        raise OptionError(
            f"--stream {hop}: the input is {format_shape(window.shape)}, a window of only {length} along its first "
            f"long axis. {way_out} the option out to give the whole window in each run"
        )
    newest = like(window, with_extent(window.shape, axis, hop))
    zero = stored_zero(window) if has_one_scale(window) else 0
    states = history_states(
        window.name, np.full(with_extent(window.shape, axis, length - hop), zero, window.type), axis
    )
    index = max((op.index for op in model.nodes), default=-1) + 1
    front = InputHistory(index, "WINDOW", (newest,), window, axis, range(hop), (range(length - hop),), states=states)
    return replace(model, nodes=(front, *model.nodes), inputs=(newest, *others))


def window_of(model: Model) -> InputHistory | None:
    return next((op for op in model.nodes if isinstance(op, InputHistory)), None)
