"""The geometry of a sliding window."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from arenac.graph import Array, Node
from arenac.ops.base import UnsupportedError, option
from arenac.support.units import divide_up, format_bytes

MAX_EXTENT = 32767
_MAX_REACH = 1 << 30
"""Kernels work out offsets in 32 bits, also for taps in the padding."""
Index = tuple[slice, slice, slice]


@dataclass(frozen=True)
class Axis:
    """How the window moves along the height or the width."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    padding: int = 0
    """Before the first element. The output's extent implies the padding after the last."""

    @property
    def extent(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def span(self, first: int, count: int) -> range:
        """The input positions under `count` outputs from `first` on, padding included."""
        start = first * self.stride - self.padding
        return range(start, start + (count - 1) * self.stride + self.extent)


@dataclass(frozen=True)
class Window:
    y: Axis = Axis()
    x: Axis = Axis()

    @property
    def taps(self) -> int:
        return self.y.size * self.x.size

    @property
    def is_pointwise(self) -> bool:
        return self.taps == 1 and self.y.padding == self.x.padding == 0

    def reaches_padding(self, input_image: tuple[int, ...], output_image: tuple[int, ...]) -> bool:
        spans = (self.y.span(0, output_image[1]), self.x.span(0, output_image[2]))
        return any(span.start < 0 or span.stop > size for span, size in zip(spans, input_image[1:3], strict=True))

    def shifted_inputs(self, image: Array, output_shape: tuple[int, ...]) -> Iterator[tuple[int, int, Index, Array]]:
        """For each tap (y, x): the outputs for which it lies inside the image, as an index, and what it reads."""
        for tap_y, rows, input_rows in _overlaps(self.y, image.shape[1], output_shape[1]):
            for tap_x, columns, input_columns in _overlaps(self.x, image.shape[2], output_shape[2]):
                yield tap_y, tap_x, (slice(None), rows, columns), image[:, input_rows, input_columns]


def _overlaps(axis: Axis, input_extent: int, output_extent: int) -> Iterator[tuple[int, slice, slice]]:
    for tap in range(axis.size):
        offset = tap * axis.dilation - axis.padding
        first = max(0, divide_up(-offset, axis.stride))
        end = min(output_extent, divide_up(input_extent - offset, axis.stride))
        if first < end:
            inputs = slice(first * axis.stride + offset, (end - 1) * axis.stride + offset + 1, axis.stride)
            yield tap, slice(first, end), inputs


def read_window(node: Node, height: int, width: int) -> tuple[Window, int, int]:
    """The node's window of the given size, and the height and width of its output."""
    y, output_height = read_axis(node, "h", height, node.input(0).shape[1])
    x, output_width = read_axis(node, "w", width, node.input(0).shape[2])
    _, *image = node.input(0).shape
    reach = max(y.extent, y.stride) * image[1] + max(x.extent, x.stride)
    if reach * math.prod(image[2:]) * node.input(0).item_size > _MAX_REACH:
        raise UnsupportedError(f"a window or its stride must span at most {format_bytes(_MAX_REACH)} of its input")
    return Window(y, x), output_height, output_width


def read_axis(node: Node, letter: str, size: int, input_extent: int) -> tuple[Axis, int]:
    """Along "h" or "w", and the output's extent."""
    stride = option(node, f"stride_{letter}")
    dilation = node.options.get(f"dilation_{letter}_factor", 1) if size > 1 else 1
    extent = Axis(size, stride, dilation).extent
    if min(size, stride, dilation) < 1 or max(extent, stride) > MAX_EXTENT:
        raise UnsupportedError(
            f"a window's extent and stride must be 1 to {MAX_EXTENT} "
            f"(found size {size}, stride {stride}, dilation {dilation})"
        )
    padding = option(node, "padding")
    if padding not in ("SAME", "VALID"):
        raise UnsupportedError(f"padding must be SAME or VALID (found {padding})")
    outputs = divide_up(input_extent if padding == "SAME" else input_extent - extent + 1, stride)
    total_padding = max(0, (outputs - 1) * stride + extent - input_extent)
    return Axis(size, stride, dilation, total_padding // 2), outputs
