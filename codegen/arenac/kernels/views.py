"""Slices of an output, and the parts of its operands that a slice touches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from arenac.graph import Tensor
from arenac.graph.window import Axis


@dataclass(frozen=True)
class Slice:
    batch: int
    first_row: int
    rows: int
    first_channel: int
    channels: int


@dataclass(frozen=True)
class Layout:
    """How a tensor lies in memory, where that is not densely. Strides are in bytes."""

    pixel_stride: int | None = None
    row_stride: int | None = None


Layouts = Mapping[Tensor, Layout]


@dataclass(frozen=True)
class View:
    """One image of a tensor: the runtime's arenac_view."""

    height: int
    width: int
    channels: int
    row_stride: int
    pixel_stride: int

    def fields(self) -> dict[str, int]:
        return dict(vars(self))


@dataclass(frozen=True)
class Part:
    """Every column of some rows and channels of one image."""

    batch: int
    rows: range
    channels: range


@dataclass(frozen=True)
class Footprint:
    """`rows` runs of `size` bytes, which start `stride` bytes apart."""

    size: int
    rows: int = 1
    stride: int = 0

    @property
    def span(self) -> int:
        return (self.rows - 1) * self.stride + self.size


@dataclass(frozen=True)
class Operand:
    tensor: Tensor
    batches: int
    view: View
    rows: Axis
    """The rows under each output row."""
    outputs_per_channel: int | None
    """None if each output channel depends on all of its channels."""
    first_column: int = 0
    """Where the view starts, if it is narrower than the tensor."""

    @property
    def is_dense(self) -> bool:
        """The view is the whole tensor, without gaps."""
        view = self.view
        row_bytes = view.width * view.channels * self.tensor.item_size
        whole = self.batches * view.height * row_bytes == self.tensor.nbytes
        return whole and view.row_stride == row_bytes

    def part(self, piece: Slice) -> Part:
        span = self.rows.span(piece.first_row, piece.rows)
        first_row = min(max(span.start, 0), self.view.height)
        rows = range(first_row, max(first_row, min(span.stop, self.view.height)))
        channels = range(self.view.channels)
        if share := self.outputs_per_channel:
            channels = range(piece.first_channel // share, (piece.first_channel + piece.channels) // share)
        return Part(piece.batch % self.batches, rows, channels)

    def offset(self, piece: Slice) -> int:
        """Where the kernel's pointer goes when the whole tensor is in memory."""
        part = self.part(piece)
        rows = part.batch * self.view.height + part.rows.start
        within_row = self.first_column * self.view.pixel_stride + part.channels.start * self.tensor.item_size
        return rows * self.view.row_stride + within_row

    def footprint(self, piece: Slice) -> Footprint:
        """From the pointer on. It includes what lies between a row's pixels."""
        part, view = self.part(piece), self.view
        row_bytes = (view.width - 1) * view.pixel_stride + len(part.channels) * self.tensor.item_size
        rows = len(part.rows)
        if row_bytes == view.row_stride or rows <= 1:
            return Footprint(rows * row_bytes)
        return Footprint(row_bytes, rows, view.row_stride)


def image_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Any shape as one image, for layers that treat all elements alike."""
    width = shape[-2] if len(shape) > 3 else 1
    channels = shape[-1] if shape else 1
    return (1, math.prod(shape) // (width * channels), width, channels)


def operand(
    tensor: Tensor,
    image: tuple[int, ...],
    layouts: Layouts,
    rows: Axis = Axis(),  # noqa: B008 (frozen)
    outputs_per_channel: int | None = 1,
) -> Operand:
    batches, height, width, channels = image
    layout = layouts.get(tensor, Layout())
    pixel_stride = layout.pixel_stride or channels * tensor.item_size
    view = View(height, width, channels, layout.row_stride or width * pixel_stride, pixel_stride)
    return Operand(tensor, batches, view, rows, outputs_per_channel)
