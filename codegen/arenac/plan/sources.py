"""Refuses a peripheral that cannot be the model's input, since the CPU converts nothing on the way."""

from arenac.board import Peripheral
from arenac.graph import Model, Tensor
from arenac.graph.movement import Reshape
from arenac.graph.tensor import has_one_scale
from arenac.support.errors import OptionError
from arenac.support.units import format_shape

_MOST_CHANNELS = {"i2s": 2, "sai": 8}
_MOST_COLOURS = 4
_BY_THE_CPU = "leave the option out, and fill the input with the CPU"
_FRONT_END = f"Make the front end that computes its features a part of the model, or {_BY_THE_CPU}"


def require_suitable_source(name: str, source: Peripheral, model: Model, hop: int | None) -> None:
    """`hop` is the number of time steps that the input holds, if it is the newest part of a window."""
    if len(model.inputs) > 1:
        raise OptionError(
            f"--input-source {name} fills one input, and the model has {len(model.inputs)}. "
            "Start your own transfers between net_input_acquire() and net_input_submit()"
        )
    tensor = model.inputs[0]
    if source.kind == "camera":
        what, problem = "pixels", _picture_problem(model)
    elif source.kind in _MOST_CHANNELS:
        what, problem = "raw audio", _audio_problem(tensor, _MOST_CHANNELS[source.kind], hop)
    else:
        what, problem = "whole numbers", _type_problem(tensor) if source.sends_samples else None
    if problem:
        found = f"{tensor.type} {format_shape(tensor.shape)}"
        raise OptionError(f"--input-source {name} sends {what}, and the input is {found}: {problem}")


def audio_channels(tensor: Tensor, hop: int | None) -> int:
    """The values of one time step."""
    axes = [length for length in tensor.shape if length > 1]
    return tensor.size // (hop or (axes or [1])[0])


def _type_problem(tensor: Tensor) -> str | None:
    if tensor.type in ("int8", "uint8", "int16", "int32"):
        return None
    return (
        "DMA cannot convert them. Give the model an integer input, which --bare-io does if its first layer quantises, "
        f"or {_BY_THE_CPU}"
    )


def _audio_problem(tensor: Tensor, most_channels: int, hop: int | None) -> str | None:
    if (channels := audio_channels(tensor, hop)) > most_channels:
        return f"it has {channels} values at each step of time, for up to {most_channels} channels. {_FRONT_END}"
    zero = tensor.zero_point if tensor.type != "float32" and has_one_scale(tensor) else 0
    if tensor.type == "uint8" or abs(zero) > 1:  # calibration over a range of -1 to 1 may give -1
        reason = "samples are signed" if tensor.type == "uint8" else f"silence is 0, and its zero point is {zero}"
        return f"{reason}. {_FRONT_END}"
    return _type_problem(tensor)


def _picture_problem(model: Model) -> str | None:
    tensor = model.inputs[0]
    views = [tensor, *(op.output for op in model.nodes if isinstance(op, Reshape) and op.input is tensor)]
    shapes = [[length for length in view.shape if length > 1] for view in views]
    if not any(len(shape) == 2 or (len(shape) == 3 and shape[2] <= _MOST_COLOURS) for shape in shapes):
        return (
            "that is not height x width x channels. If it has its channels first, add --bare-io. "
            f"Otherwise {_BY_THE_CPU}"
        )
    if tensor.item_size > 1 or tensor.type == "bool":
        return f"pixels are bytes. Give the model an 8-bit input, with `arenac quantize` or --bare-io, or {_BY_THE_CPU}"
    return None
