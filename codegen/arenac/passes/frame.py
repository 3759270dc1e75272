"""Puts a layer in front of a model whose first input arrives as a camera sends it: larger, unsigned, or by rows."""

import math
from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.camera import Picture
from arenac.graph.movement import Crop, Reshape
from arenac.passes.camera import require_bands_to_hold_boxes, with_picture
from arenac.passes.edges import has_channels_first
from arenac.passes.settings import FrameSettings
from arenac.support.errors import OptionError
from arenac.support.schema import flag
from arenac.support.units import format_shape

MAX_FRAME_ELEMENTS = 1 << 26


def with_frame(model: Model, options: FrameSettings) -> Model:
    if options.input_window is not None and options.input_frame is None:
        raise OptionError("--input-window needs --input-frame, the size of the whole picture")
    tensor, *others = model.inputs
    index = max((op.index for op in model.nodes), default=-1) + 1
    if options.input_frame is not None and options.input_frame[2]:
        model = with_picture(model, index, options)
        return with_bands(model, options) if options.input_rows else model
    if options.input_frame is not None and has_channels_first(model, tensor):
        raise OptionError(
            f"--input-frame: the input is {format_shape(tensor.shape)}, with its channels first. Add --bare-io"
        )
    if options.input_range or len(options.input_window or ()) > 2:
        what = "--input-range" if options.input_range else "an --input-window with a size"
        raise OptionError(f"{what} needs an --input-frame with a pixel format, such as 320x240:rgb565")
    frame, left, top = tensor, 0, 0
    if options.input_frame is not None:
        frame, left, top = _larger(tensor, options.input_frame[:2], options.input_window)
    if options.input_unsigned and tensor.type != "uint8":
        frame = _unsigned(frame)
    if options.input_rows is not None:
        _require_bands_to_suit(model, options)
    elif (frame.shape, frame.type) == (tensor.shape, tensor.type):
        return model
    picture = tensor
    if options.input_rows is not None and frame.shape == tensor.shape:
        shape = _shape_with_rows(model)
        frame, picture = replace(frame, shape=shape), tensor if shape == tensor.shape else replace(tensor, shape=shape)
    front: list[Operator] = [Crop(index, "FRAME", (frame,), picture, top, left)]
    front += [Reshape(index, "RESHAPE", (picture,), tensor, part=1)] * (picture is not tensor)
    return replace(model, nodes=(*front, *model.nodes), inputs=(frame, *others))


def with_bands(model: Model, options: FrameSettings) -> Model:
    """For a model that has been through with_frame() without --input-rows."""
    if any(isinstance(op, Crop | Picture) for op in model.nodes):
        _require_bands_to_suit(model, options)
        return model
    return with_frame(model, options)


def band_count(model: Model, options: FrameSettings) -> int:
    """`model` has its frame."""
    if options.input_rows is None:
        return 1
    if not any(model.inputs[0] in op.inputs for op in model.nodes):
        raise OptionError(f"--input-rows: no output of {model.name} depends on its input. Leave the option out")
    shape = model.inputs[0].shape
    height = row_count(model.inputs[0])
    if height % options.input_rows or options.input_rows == height:
        divisors = [str(rows) for rows in range(1, min(height, 256)) if height % rows == 0]
        way_out = f"Choose from {', '.join(divisors)}" if divisors else "Leave the option out"
        raise OptionError(
            f"--input-rows {options.input_rows}: the input is {format_shape(shape)}, and its {height} row(s) "
            f"must make two or more equal bands. {way_out}"
        )
    return height // options.input_rows


def row_count(tensor: Tensor) -> int:
    return math.prod(tensor.shape[: -2 if len(tensor.shape) > 3 else -1])


def _shape_with_rows(model: Model) -> tuple[int, ...]:
    """A flat input has the rows that the model gives it first."""
    tensor = model.inputs[0]
    reshaped = [op.output for op in model.nodes if isinstance(op, Reshape) and op.input is tensor]
    return next((each for each in (tensor, *reshaped) if row_count(each) > 1), tensor).shape


def _require_bands_to_suit(model: Model, options: FrameSettings) -> None:
    if len(model.inputs) > 1:
        raise OptionError(f"--input-rows is for a model with one input, and {model.name} has {len(model.inputs)}")
    for key in ("keep_inputs", "share_io", "step_cycles", "monitor"):
        if getattr(options, key, None):  # these belong to later stages
            raise OptionError(f"--input-rows cannot be used with {flag(key)}: drop one of them")
    for op in (op for op in model.nodes if isinstance(op, Picture)):
        require_bands_to_hold_boxes(op, options.input_rows or 1)


def _larger(tensor: Tensor, size: tuple[int, int], corner: tuple[int, ...] | None) -> tuple[Tensor, int, int]:
    where = f"--input-frame {size[0]}x{size[1]}"
    if len(tensor.shape) != 4 or tensor.shape[0] != 1:
        raise OptionError(f"{where}: the input is {format_shape(tensor.shape)}, not 1 x height x width x channels")
    _, height, width, channels = tensor.shape
    left, top = corner or ((size[0] - width) // 2, (size[1] - height) // 2)
    if min(left, top) < 0 or left + width > size[0] or top + height > size[1]:
        at = f" at {left},{top}" if corner else ""
        raise OptionError(f"{where}: the model's {width}x{height} picture{at} does not fit in it. Width comes first")
    if size[0] * size[1] * channels > MAX_FRAME_ELEMENTS:
        raise OptionError(f"{where}: a frame may have up to {MAX_FRAME_ELEMENTS:,} elements")
    return replace(tensor, shape=(1, size[1], size[0], channels)), left, top


def _unsigned(tensor: Tensor) -> Tensor:
    if tensor.type != "int8":
        raise OptionError(f"--input-unsigned needs an int8 input, and {tensor.name!r} is {tensor.type}")
    scaling = tensor.quantization
    shifted = replace(scaling, zero_points=scaling.zero_points + 128) if scaling else None
    return replace(tensor, type="uint8", quantization=shifted)
