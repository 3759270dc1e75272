"""A camera's frame, and the operator that makes a model's picture of it."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from arenac.graph.model import Operator
from arenac.graph.tensor import Array, Tensor

USUAL_PIXEL_RANGES = ((0, 1), (-1, 1), (0, 255), (-128, 127))
"""The real values that models take for black and white."""


class PixelFormat(Enum):
    """The value names the bytes in the order of memory. Two pixels of YUV share their U and V."""

    GREY = "Y"
    RGB888 = "RGB"
    BGR888 = "BGR"
    RGB565 = "LH"
    """16 bits, with the low byte first and red at the top."""
    RGB565BE = "HL"
    YUYV = "YUYV"
    UYVY = "UYVY"

    @property
    def pixels(self) -> int:
        """How many its bytes stand for."""
        return max(1, self.value.count("Y"))

    @property
    def pixel_bytes(self) -> int:
        return len(self.value) // self.pixels


@dataclass(frozen=True)
class Box:
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame(Tensor):
    """The bytes of a frame, as 1 x height x width x the bytes of a pixel."""

    format: PixelFormat
    window: Box
    """The part that the model sees."""


@dataclass(frozen=True, eq=False)
class Picture(Operator):
    """Scales a frame's window to the output's size, in RGB or grey. Each pixel is the mean of those that it covers.

    The means are rounded to 8 bits, then converted as JPEG does, with YUV at its full range, and then looked up.
    """

    table: Array
    """The output's value for each level from 0 to 255. It has one row, or one for each channel."""

    @property
    def frame(self) -> Frame:
        assert isinstance(self.input, Frame)
        return self.input

    @property
    def groups(self) -> int:
        """Into how many equal bands of rows both the window and the output divide."""
        return math.gcd(self.frame.window.height, self.output.shape[1])

    @property
    def work(self) -> int:
        return max(self.frame.window.width * self.frame.window.height, self.output.size)


def edges(pixels: int, boxes: int) -> Array:
    """Where each box starts, and then where the last ends. A box that would be empty takes the pixel at its start."""
    at = np.arange(boxes + 1)
    starts = (2 * at * pixels + boxes) // (2 * boxes) if pixels >= boxes else (2 * at + 1) * pixels // (2 * boxes)
    return np.minimum(starts, pixels)
