"""Follows an input that arrives a band of rows at a time. One layer reads it, a row for each row of its own."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from arenac.graph import Tensor
from arenac.kernels import Kernel, Slice


class Bands:
    def __init__(self, tensor: Tensor, count: int) -> None:
        self._tensor, self._count, self._size = tensor, count, tensor.nbytes // count
        self._band: int | None = None
        """The one in the buffer, once the layer has begun."""

    @property
    def starts(self) -> dict[Tensor, int]:
        return {self._tensor: self._band * self._size} if self._band else {}

    def _is_read_by(self, kernel: Kernel) -> bool:
        return self._count > 1 and self._tensor in kernel.op.inputs

    def _band_of(self, kernel: Kernel, piece: Slice, row: int) -> int:
        return kernel.inputs[0].offset(replace(piece, first_row=row, rows=1)) // self._size

    def cut(self, kernel: Kernel, piece: Slice) -> Iterator[Slice]:
        """So that no call reads two bands."""
        rows = range(piece.first_row, piece.first_row + piece.rows)
        band_of = partial(self._band_of, kernel, piece)
        while self._is_read_by(kernel) and band_of(rows[-1]) != (band := band_of(rows[0])):
            count = bisect_right(rows, band, key=band_of)
            yield replace(piece, first_row=rows[0], rows=count)
            rows = rows[count:]
        yield replace(piece, first_row=rows[0], rows=len(rows))

    def advance(self, kernel: Kernel, piece: Slice) -> int:
        """How many bands must arrive before this call."""
        if not self._is_read_by(kernel):
            return 0
        before, self._band = self._band or 0, self._band_of(kernel, piece, piece.first_row)
        return self._band - before

    def unread(self) -> int:
        """Those below a window in a larger frame."""
        return 0 if self._band is None else self._count - 1 - self._band
