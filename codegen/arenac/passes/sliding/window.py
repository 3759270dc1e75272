"""Puts a layer in front of a model, which makes its first input of the newest rows and those of earlier runs."""

from dataclasses import replace

import numpy as np

from arenac.graph import Model, Operator, Tensor
from arenac.graph.convolution import Convolution, Dense, Depthwise
from arenac.graph.history import InputHistory, history_states
from arenac.graph.movement import viewed
from arenac.graph.rules import stored_zero
from arenac.graph.tensor import has_one_scale, like, with_extent
from arenac.passes.kinds import is_elementwise
from arenac.passes.sliding.locality import locality
from arenac.support.errors import OptionError
from arenac.support.units import format_shape


def with_window(model: Model, hop: int | None, given_axis: int | None = None) -> Model:
    """Entries arrive one after the other, so time becomes the input's first long axis wherever the model has it."""
    if hop is None:
        if given_axis is not None:
            raise OptionError("--stream-axis needs --stream, the number of new entries in each run")
        return model
    whole, *others = model.inputs
    time = time_axis(model, given_axis)
    length = whole.shape[time] if whole.shape else 1
    if hop >= length:
        way_out = f"Choose 1 to {length - 1}, or leave" if length > 1 else "Leave"
        raise OptionError(
            f"--stream {hop}: the input is {format_shape(whole.shape)}, a window of only {length} along axis {time}. "
            f"{way_out} the option out to give the whole window in each run"
            + ". If time is another axis, give --stream-axis"
            * any(axis != time for axis in _long_axes(whole))
        )
    axis, index = _long_axes(whole)[0], max((op.index for op in model.nodes), default=-1) + 1
    before, after = whole.shape[:time], whole.shape[time + 1 :]
    window = whole if axis == time else like(whole, (*before[:axis], length, *before[axis:], *after))
    newest = like(window, with_extent(window.shape, axis, hop))
    zero = stored_zero(window) if has_one_scale(window) else 0
    states = history_states(
        window.name, np.full(with_extent(window.shape, axis, length - hop), zero, window.type), axis
    )
    front = InputHistory(
        *(index, "WINDOW", (newest,), window, axis, range(hop), (range(length - hop),), time), states=states
    )
    layers: list[Operator] = [front]
    if window is not whole:
        layers.append(replace(viewed(front, window, whole, lambda x: np.moveaxis(x, axis, time)), name="TRANSPOSE"))
    return replace(model, nodes=(*layers, *model.nodes), inputs=(newest, *others))


def time_axis(model: Model, given: int | None) -> int:
    """By default the first long axis that does not turn out to be a convolution's channels, as in PyTorch's layout."""
    tensor = model.inputs[0]
    if given is None:
        long = _long_axes(tensor) or [0]
        return next((axis for axis in long if not _is_channels(model, axis)), long[0])
    if not -len(tensor.shape) <= given < len(tensor.shape):
        raise OptionError(f"--stream-axis {given}: the input is {format_shape(tensor.shape)}, and axes count from 0")
    return given % len(tensor.shape)


def _long_axes(tensor: Tensor) -> list[int]:
    return [axis for axis, extent in enumerate(tensor.shape) if extent > 1]


def _is_channels(model: Model, axis: int) -> bool:
    axes = {model.inputs[0]: axis}
    for op in (op for op in model.nodes if any(tensor in axes for tensor in op.inputs)):
        if isinstance(op, Convolution | Depthwise) and not isinstance(op, Dense):
            return axes.get(op.input) == 3
        if is_elementwise(op):  # even with a constant for each channel, which no Locality would pass
            timed = next(tensor for tensor in op.inputs if tensor in axes)
            axes[op.output] = axes[timed] + len(op.output.shape) - len(timed.shape)
        elif (found := locality(op, axes)) and found.axis is not None:
            axes[op.output] = found.axis
    return False


def window_of(model: Model) -> InputHistory | None:
    return next((op for op in model.nodes if isinstance(op, InputHistory)), None)
