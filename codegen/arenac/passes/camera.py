"""Makes the layers that turn a camera's frame into a model's first input."""

import math
from dataclasses import replace

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.camera import USUAL_PIXEL_RANGES, Box, Frame, Picture
from arenac.graph.convert import Quantize
from arenac.graph.fixed_point import round_half_away
from arenac.graph.movement import Reshape, viewed
from arenac.graph.tensor import MAX_TENSOR_ELEMENTS, QUANTIZED, has_one_scale, like, limits, real_range, spans
from arenac.passes.settings import FrameSettings
from arenac.passes.wiring import Wiring
from arenac.support.errors import OptionError
from arenac.support.units import divide_up, format_shape

_MAX_SIDE = 32_768
_MAX_PIXELS_IN_A_BOX = 65_536
_IMAGENET = "-2.118 2.249 -2.036 2.429 -1.804 2.640"


def with_picture(model: Model, index: int, options: FrameSettings) -> Model:
    """For an --input-frame with a pixel format. The new layer makes integers at once, where the model rounds floats."""
    (tensor, *others), wiring, skipped = model.inputs, Wiring(model), list[Operator]()
    while (op := wiring.only_reader(tensor)) and (
        (isinstance(op, Quantize) and tensor.type == "float32") or (isinstance(op, Reshape) and not _layout(tensor))
    ):
        tensor, skipped = op.output, [*skipped, op]
    layers = _picture_layers(index, model.inputs[0].name, tensor, options)
    nodes = (*layers, *(op for op in model.nodes if op not in skipped))
    return replace(model, nodes=nodes, inputs=(layers[0].input, *others))


def _layout(tensor: Tensor) -> tuple[tuple[int, ...], bool] | None:
    """Its shape as 1 x height x width x channels, and whether it has the channels first instead."""
    if len(tensor.shape) < 3 or math.prod(tensor.shape[:-3]) > 1:
        return None
    first, middle, last = tensor.shape[-3:]
    if last in (1, 3) and (len(tensor.shape) > 3 or first > 1):
        return (1, first, middle, last), False
    return ((1, middle, last, first), True) if first in (1, 3) else None


def _picture_layers(index: int, name: str, tensor: Tensor, options: FrameSettings) -> list[Operator]:
    assert options.input_frame is not None
    frame_width, frame_height, format = options.input_frame
    assert format is not None
    where = f"--input-frame {frame_width}x{frame_height}:{format.name.lower()}"
    layout = _layout(tensor)
    if options.stream and (options.stream > 1 or not layout or layout[0][1] == 1):
        raise OptionError(
            f"{where}: with --stream {options.stream}, a run takes {format_shape(tensor.shape)}, which is not one "
            "whole picture. For a model of several frames give --stream 1, and for any other leave --stream out"
        )
    if not layout:
        raise OptionError(f"{where}: the input is {format_shape(tensor.shape)}, not a picture of 1 or 3 channels")
    if not 0 < min(frame_width, frame_height) <= max(frame_width, frame_height) <= _MAX_SIDE:
        raise OptionError(f"{where}: a frame's sides must be 1 to {_MAX_SIDE:,} pixels")
    if frame_width * frame_height * format.pixel_bytes > MAX_TENSOR_ELEMENTS:
        raise OptionError(f"{where}: a frame may have up to {MAX_TENSOR_ELEMENTS:,} bytes")
    if frame_width % format.pixels:
        raise OptionError(f"{where}: two pixels share their colour, so the width must be even")
    shape, has_channels_first = layout
    _, height, width, _ = shape
    box = _window(frame_width, frame_height, width, height, options.input_window)
    if not box.width * box.height or box.left + box.width > frame_width or box.top + box.height > frame_height:
        window = f"a window of {box.width}x{box.height} at {box.left},{box.top}"
        raise OptionError(f"{where}: {window} does not fit in it. Width comes first")
    if divide_up(box.width, width) * divide_up(box.height, height) > _MAX_PIXELS_IN_A_BOX:
        raise OptionError(
            f"{where}: a pixel of the model may cover {_MAX_PIXELS_IN_A_BOX:,} at most. Give a smaller --input-window"
        )
    frame = Frame(name, (1, frame_height, frame_width, format.pixel_bytes), "uint8", format=format, window=box)
    picture = tensor if shape == tensor.shape else like(tensor, shape)
    first = Picture(index, "FRAME", (frame,), picture, _levels(name, picture, options.input_range))
    if picture is tensor:
        return [first]
    turned = viewed(first, picture, tensor, lambda x: np.moveaxis(x, 3, 1) if has_channels_first else x)
    return [first, replace(turned, name="RESHAPE" if isinstance(turned, Reshape) else "TRANSPOSE", part=1)]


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


def _levels(name: str, tensor: Tensor, given: tuple[float, ...] | None) -> Array:
    """The value that is stored for each level, in one row or one for each channel."""
    is_quantized = tensor.type != "float32" and has_one_scale(tensor)
    ends = given or next((each for each in USUAL_PIXEL_RANGES if spans(tensor, each)), None)
    if ends is None and (is_quantized or tensor.type != "uint8"):
        holds = "holds {:.5g} to {:.5g}".format(*real_range(tensor)) if is_quantized else f"is {tensor.type}"
        raise OptionError(
            f"--input-frame: the input {name!r} {holds}, which does not say how to scale pixels. Give the range "
            "that the model was trained with, as in --input-range 0 1, --input-range -1 1 or --input-range 0 255"
            + f". For ImageNet's mean and deviation, give --input-range {_IMAGENET}"
            * (tensor.shape[3] == 3)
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
        raise OptionError(f"--input-frame: the input {name!r} is {tensor.type}, which cannot hold a picture")
    scale, zero_point = (tensor.scale, tensor.zero_point) if is_quantized else (1, 0)
    with np.errstate(over="ignore"):
        steps = round_half_away(reals / np.float32(scale)).astype(np.float64) + zero_point
    return np.asarray(np.clip(steps, *limits(tensor.type)).astype(tensor.type))
