"""Makes the layers that turn a camera's frame into a model's first input."""

import math

import numpy as np

from arenac.graph import Array, Operator, Tensor
from arenac.graph.camera import USUAL_PIXEL_RANGES, Box, Frame, Picture
from arenac.graph.fixed_point import round_half_away
from arenac.graph.movement import Reshape
from arenac.graph.tensor import MAX_TENSOR_ELEMENTS, QUANTIZED, has_one_scale, like, limits, real_range, spans
from arenac.passes.settings import FrameSettings
from arenac.support.errors import OptionError
from arenac.support.units import divide_up, format_shape

_MAX_SIDE = 32_768
_MAX_PIXELS_IN_A_BOX = 65_536


def picture_layers(index: int, tensor: Tensor, options: FrameSettings) -> list[Operator]:
    """For an --input-frame with a pixel format. The first layer's input is the frame."""
    assert options.input_frame is not None
    frame_width, frame_height, format = options.input_frame
    assert format is not None
    where = f"--input-frame {frame_width}x{frame_height}:{format.name.lower()}"
    shape = (*tensor.shape, 1) if len(tensor.shape) == 3 else tensor.shape
    if len(shape) != 4 or shape[0] != 1 or shape[3] not in (1, 3):
        raise OptionError(f"{where}: the input is {format_shape(tensor.shape)}, not a picture of 1 or 3 channels")
    if not 0 < min(frame_width, frame_height) <= max(frame_width, frame_height) <= _MAX_SIDE:
        raise OptionError(f"{where}: a frame's sides must be 1 to {_MAX_SIDE:,} pixels")
    if frame_width * frame_height * format.pixel_bytes > MAX_TENSOR_ELEMENTS:
        raise OptionError(f"{where}: a frame may have up to {MAX_TENSOR_ELEMENTS:,} bytes")
    if frame_width % format.pixels:
        raise OptionError(f"{where}: two pixels share their colour, so the width must be even")
    _, height, width, _ = shape
    box = _window(frame_width, frame_height, width, height, options.input_window)
    if not box.width * box.height or box.left + box.width > frame_width or box.top + box.height > frame_height:
        window = f"a window of {box.width}x{box.height} at {box.left},{box.top}"
        raise OptionError(f"{where}: {window} does not fit in it. Width comes first")
    if divide_up(box.width, width) * divide_up(box.height, height) > _MAX_PIXELS_IN_A_BOX:
        raise OptionError(
            f"{where}: a pixel of the model may cover {_MAX_PIXELS_IN_A_BOX:,} at most. Give a smaller --input-window"
        )
    frame = Frame(tensor.name, (1, frame_height, frame_width, format.pixel_bytes), "uint8", format=format, window=box)
    picture = tensor if shape == tensor.shape else like(tensor, shape)
    layers: list[Operator] = [Picture(index, "FRAME", (frame,), picture, _levels(picture, options.input_range))]
    return layers + [Reshape(index, "RESHAPE", (picture,), tensor, part=1)] * (picture is not tensor)


def require_bands_to_hold_boxes(op: Picture, rows: int) -> None:
    """A call reads a group of rows, which must lie within one band."""
    box, height = op.frame.window, op.frame.shape[1]
    step = box.height // op.groups
    if rows % step or box.top % step:
        choices = [str(each) for each in range(step, height, step) if height % each == 0 and box.top % step == 0]
        start = f"Choose from {', '.join(choices[:12])}, or give" if choices else "Give"
        raise OptionError(
            f"--input-rows {rows}: each {step} rows of the frame from row {box.top} on are scaled together, and must "
            f"lie in one band. {start} an --input-window whose height is n times {op.output.shape[1]}, with n a "
            "factor of its top and of the band's rows"
        )


def _window(frame_width: int, frame_height: int, width: int, height: int, given: tuple[int, ...] | None) -> Box:
    """By default the largest of the picture's proportions, in the centre. A corner alone crops without scaling."""
    if given:
        return Box(*(*given, width, height)[:4])
    factor = min(frame_width / width, frame_height / height)
    across, down = (max(1, math.floor(side * factor + 0.5)) for side in (width, height))
    return Box((frame_width - across) // 2, (frame_height - down) // 2, across, down)


def _levels(tensor: Tensor, given: tuple[float, ...] | None) -> Array:
    """The value that is stored for each level, in one row or one for each channel."""
    is_quantized = tensor.type != "float32" and has_one_scale(tensor)
    ends = given or next((each for each in USUAL_PIXEL_RANGES if spans(tensor, each)), None)
    if ends is None and (is_quantized or tensor.type != "uint8"):
        holds = "holds {:.5g} to {:.5g}".format(*real_range(tensor)) if is_quantized else f"is {tensor.type}"
        raise OptionError(
            f"--input-frame: the input {tensor.name!r} {holds}, which does not say how to scale pixels. Give the range "
            "that the model was trained with, as in --input-range 0 1, --input-range -1 1 or --input-range 0 255"
        )
    pairs = np.reshape(ends or (0, 255), (-1, 2))
    if len(pairs) not in (1, tensor.shape[3]):
        raise OptionError(f"--input-range: give one pair of numbers, or one for each of {tensor.shape[3]} channel(s)")
    if len(pairs) == 1 and tensor.item_size == 1 and spans(tensor, tuple(pairs[0])):
        return (np.arange(256)[None] + limits(tensor.type)[0]).astype(tensor.type)  # with no rounding of halves
    reals = (pairs[:, :1] + np.arange(256) / 255 * (pairs[:, 1:] - pairs[:, :1])).astype(np.float32)
    if tensor.type == "float32":
        return np.asarray(reals)
    if tensor.type not in (*QUANTIZED, "int32"):
        raise OptionError(f"--input-frame: the input {tensor.name!r} is {tensor.type}, which cannot hold a picture")
    scale, zero_point = (tensor.scale, tensor.zero_point) if is_quantized else (1, 0)
    with np.errstate(over="ignore"):
        steps = round_half_away(reals / np.float32(scale)).astype(np.float64) + zero_point
    return np.asarray(np.clip(steps, *limits(tensor.type)).astype(tensor.type))
