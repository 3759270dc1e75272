"""The geometry of a sliding window."""

from dataclasses import dataclass
from typing import Literal

from arenac.graph.layer import UnsupportedError
from arenac.graph.tensor import Shape, Tensor
from arenac.support.units import divide_up, format_bytes

MAX_EXTENT = 32767
_MAX_REACH = 1 << 30
"""Kernels work out offsets in 32 bits, also for taps in the padding."""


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


@dataclass(frozen=True)
class Sliding:
    """A window's movement along one axis, as a file gives it."""

    stride: int
    dilation: int
    padding: Literal["same"] | tuple[int, int]
    """Enough for an output at every stride, or the amounts before and after."""

    def over(self, size: int, input_extent: int) -> tuple[Axis, int]:
        """For a window of `size` taps: its axis, and the output's extent."""
        stride, dilation = self.stride, self.dilation if size > 1 else 1
        extent = Axis(size, stride, dilation).extent
        if min(size, stride, dilation) < 1 or max(extent, stride) > MAX_EXTENT:
            raise UnsupportedError(
                f"a window's extent and stride must be 1 to {MAX_EXTENT} "
                f"(found size {size}, stride {stride}, dilation {dilation})"
            )
        if self.padding != "same":
            outputs = divide_up(input_extent + sum(self.padding) - extent + 1, stride)
            return Axis(size, stride, dilation, self.padding[0]), outputs
        outputs = divide_up(input_extent, stride)
        return Axis(size, stride, dilation, max(0, (outputs - 1) * stride + extent - input_extent) // 2), outputs


Slidings = tuple[Sliding, Sliding]
"""Along the height, and along the width."""


def window_over(image: Tensor, size: Shape, slidings: Slidings) -> tuple[Window, int, int]:
    """The window of that height and width, and the height and width of its output."""
    (y, height), (x, width) = (slidings[i].over(size[i], image.shape[1 + i]) for i in range(2))
    reach = max(y.extent, y.stride) * image.shape[2] + max(x.extent, x.stride)
    if reach * image.shape[3] * image.item_size > _MAX_REACH:
        raise UnsupportedError(f"a window or its stride must span at most {format_bytes(_MAX_REACH)} of its input")
    return Window(y, x), height, width
