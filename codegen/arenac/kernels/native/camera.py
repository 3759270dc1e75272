"""The native kernel that makes a model's picture of a camera's frame."""

from dataclasses import replace

import numpy as np

from arenac.graph.camera import Picture, PixelFormat, edges
from arenac.graph.window import Axis
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import operand
from arenac.support.units import round_up

_CYCLES = {"grey": (7, 10, 35), "rgb": (13, 12, 75), "rgb565": (10, 12, 90), "yuv": (17, 12, 100)}
"""For each pixel of the frame, each row of a box, and each box."""


def _function(format: PixelFormat, channels: int) -> tuple[str, str]:
    """The end of its name, and the bytes of a pixel whose places it needs."""
    if "H" in format.value:
        return format.name.lower(), ""
    if "R" in format.value:
        return "rgb", "RGB"
    return ("yuv", "YUV") if "U" in format.value and channels > 1 else ("grey", "Y")


@kernels.register
def picture_kernels(op: Picture, request: Request) -> list[Kernel]:
    """A row of a slice is a group of output rows, since an Axis moves by whole rows of the input."""
    if request.layouts:
        return []
    format, box, (_, height, width, channels) = op.frame.format, op.frame.window, op.output.shape
    group, step, skipped = height // op.groups, box.height // op.groups, box.left % format.pixels
    frame = operand(op.input, op.input.shape, {}, Axis(step, step, padding=-box.top), None)
    view = replace(frame.view, width=round_up(skipped + box.width, format.pixels))
    source = replace(frame, view=view, first_column=box.left - skipped)
    output = operand(op.output, (1, op.groups, group * width, channels), {})

    kind, fields = _function(format, channels)
    tables = (
        Constant("column_edges", (edges(box.width, width) + skipped).astype(np.uint16)),
        Constant("row_edges", edges(step, group).astype(np.uint16)),
        Constant("levels", op.table.ravel().view(np.uint8)),
    )
    layer = {
        "row_stride": view.row_stride,
        "pixel_stride": view.pixel_stride,
        "fields": [format.value.index(each) for each in fields] or [0],
        "width": width,
        "group": group,
        "channels": channels,
        "item_size": op.output.item_size,
        "levels_stride": op.table[0].nbytes * (len(op.table) > 1),
        "columns": "$column_edges",
        "rows": "$row_edges",
        "levels": "$levels",
    }
    call = native_call("picture", "arenac_picture.h", layer, "input", "output", "&slice")
    call = replace(call, function=f"arenac_picture_of_{kind}")
    rows, columns = max(box.height, height), max(box.width, width)
    per_pixel, per_row, per_box = _CYCLES[kind.removesuffix("be")]
    cycles = rows * (columns * per_pixel + width * per_row) + height * width * (per_box + 10 * channels)
    cycles = int(cycles * request.core.timings.compiled)
    return [Kernel(op, f"picture-{kind}", call, (source,), output, cycles, ("arenac_picture.c",), tables=tables)]
