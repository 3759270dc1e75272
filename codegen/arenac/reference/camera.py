"""Turns a camera's bytes into a model's picture, in the kernel's integer arithmetic."""

import numpy as np

from arenac.graph import Array
from arenac.graph.camera import Picture, PixelFormat, edges
from arenac.reference.evaluation import compute

_GREY_OF_RGB = (19595, 38470, 7471)
_RGB_OF_YUV = ((65536, 0, 91881), (65536, -22554, -46802), (65536, 116130, 0))
"""Both are BT.601's factors, times 65,536."""


@compute.register
def _picture(op: Picture, *inputs: Array) -> Array:
    format, box, (_, height, width, channels) = op.frame.format, op.frame.window, op.output.shape
    fields, largest = _fields(inputs[0][0], format)
    sums, counts = fields[box.top : box.top + box.height, box.left : box.left + box.width], np.ones((1, 1, 1), np.int64)
    for axis, bounds in enumerate((edges(box.height, height), edges(box.width, width))):
        sums = np.add.reduceat(sums, bounds[:-1], axis, np.int64)
        counts = counts * np.maximum(np.diff(bounds), 1).reshape(-1, *[1] * (2 - axis))
    levels = (sums * 255 + counts * largest // 2) // (counts * largest)
    if "U" in format.value:
        levels = _weighted(levels - (0, 128, 128), _RGB_OF_YUV) if channels > 1 else levels[..., :1]
    elif channels < levels.shape[-1]:
        levels = _weighted(levels, [_GREY_OF_RGB])
    return np.asarray(op.table[np.arange(channels) % len(op.table), levels])


def _weighted(levels: Array, factors: object) -> Array:
    return np.asarray(np.clip((levels @ np.array(factors).T + 32768) >> 16, 0, 255))


def _fields(frame: Array, format: PixelFormat) -> tuple[Array, Array]:
    """Each pixel's red, green and blue, or Y, U and V, or only Y; and the largest value of each."""
    order = format.value
    if "H" in order:
        words = frame[..., order.index("H")].astype(np.uint16) << 8 | frame[..., order.index("L")]
        return np.stack([words >> 11, words >> 5 & 63, words & 31], -1), np.array([31, 63, 31])
    if "U" in order:
        pairs = frame.reshape(len(frame), -1, 4)
        colours = (pairs[..., order.index(each)].repeat(2, 1) for each in "UV")
        return np.stack([frame[..., order.index("Y")], *colours], -1), np.array(255)
    return frame[..., [order.index(each) for each in ("RGB" if "R" in order else "Y")]], np.array(255)
