"""Runs a stage's layers depth first: each computes a few rows when the next one needs them, and none twice.

A tensor that stays within the stage lives in a line buffer, which holds one run of its bytes. Before more rows are
written, those that are still needed shift to the buffer's start. So every kernel sees plain dense rows, CMSIS-NN's too.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from arenac.graph import Tensor
from arenac.kernels import Kernel, Operand, Slice
from arenac.plan.buffers import ALIGNMENT
from arenac.plan.storage import Storage
from arenac.support.units import divide_up


@dataclass(frozen=True)
class Stage:
    kernels: tuple[Kernel, ...]
    rows: int | None = None
    """The most in one call. None for a layer that is computed whole."""
    upward: bool = False
    """A lone layer starts at the bottom, so that its output can lie above its input."""


@dataclass(frozen=True)
class Piece:
    kernel: Kernel
    slice: Slice
    starts: Mapping[Tensor, int]
    """Which byte of its tensor each line buffer that it uses begins with."""


@dataclass(frozen=True)
class Shift:
    tensor: Tensor
    distance: int
    size: int


@dataclass(frozen=True, eq=False)
class Weave:
    steps: Sequence[Piece | Shift]
    line_bytes: Mapping[Tensor, int]


def total_rows(kernel: Kernel) -> int:
    return kernel.output.batches * kernel.height


def rows_of(kernel: Kernel, first: int, count: int) -> Slice:
    """Rows are counted through all images of a batch."""
    batch, row = divmod(first, kernel.height)
    return Slice(batch, row, min(count, kernel.height - row), 0, kernel.output.view.channels)


def _span(operand: Operand, piece: Slice) -> tuple[int, int]:
    start = operand.offset(piece)
    return start, start + operand.footprint(piece).span


def weave(stage: Stage, storage: Storage) -> Weave:
    assert stage.rows is not None
    if stage.upward:
        (kernel,) = stage.kernels
        return Weave([Piece(kernel, piece, {}) for piece in reversed(bands(kernel, stage.rows))], {})
    return _Weaver(stage.kernels, stage.rows, storage).weave()


def bands(kernel: Kernel, rows: int) -> list[Slice]:
    """Of so many rows, but for the last of each image."""
    firsts = (
        batch * kernel.height + row for batch in range(kernel.output.batches) for row in range(0, kernel.height, rows)
    )
    return [rows_of(kernel, first, rows) for first in firsts]


class _Weaver:
    def __init__(self, kernels: Sequence[Kernel], rows: int, storage: Storage) -> None:
        self._kernels, self._rows, self._root = kernels, rows, storage.root
        written = {self._root(kernel.op.output): kernel for kernel in kernels}
        self._producers = {root: kernel for root, kernel in written.items() if root not in storage.divided}
        self._done = dict.fromkeys(kernels, 0)
        self._steps: list[Piece | Shift] = []
        ops = {kernel.op.output for kernel in kernels}
        lines = [root for root in self._producers if storage.stays_among(root, ops)]
        self._starts, self._sizes = dict.fromkeys(lines, 0), dict.fromkeys(lines, 0)
        self._units = {root: math.gcd(self._producers[root].output.view.row_stride, ALIGNMENT) for root in lines}
        self._needs: dict[Tensor, list[tuple[Kernel, Callable[[int], int]]]] = defaultdict(list)
        for kernel in kernels:
            for operand in (each for each in kernel.inputs if self._root(each.tensor) in self._starts):
                root = self._root(operand.tensor)
                self._needs[root].append((kernel, _first_needed(kernel, operand)))
                self._units[root] = max(self._units[root], math.gcd(operand.view.row_stride, ALIGNMENT))

    def weave(self) -> Weave:
        """The layers whose results leave the stage take turns. Rows that nothing reads come last."""
        ends = [kernel for kernel in reversed(self._kernels) if self._root(kernel.op.output) not in self._starts]
        while ends := [kernel for kernel in ends if self._done[kernel] < total_rows(kernel)]:
            self._call(min(ends, key=lambda kernel: self._done[kernel] / total_rows(kernel)), self._rows)
        for kernel in reversed(self._kernels):
            self._advance(kernel, total_rows(kernel))
        return Weave(self._steps, self._sizes)

    def _advance(self, kernel: Kernel, rows: int) -> None:
        while (missing := rows - self._done[kernel]) > 0:
            self._call(kernel, missing % self._rows or self._rows)

    def _call(self, kernel: Kernel, rows: int) -> None:
        piece = rows_of(kernel, self._done[kernel], rows)
        sources = [(self._producers.get(self._root(each.tensor)), each) for each in kernel.inputs]
        # A residual branch is pulled before its shortcut, whose rows it then has brought along.
        for producer in (each for each in reversed(self._kernels) if any(each is source for source, _ in sources)):
            end = max(_span(operand, piece)[1] for source, operand in sources if source is producer)
            whole = total_rows(producer)
            self._advance(
                producer, whole if producer.summed_rows else divide_up(end * whole, producer.op.output.nbytes)
            )
        if (root := self._root(kernel.op.output)) in self._starts:
            self._make_room(root, *_span(kernel.output, piece))
        roots = (self._root(each.tensor) for each in (*kernel.inputs, kernel.output))
        self._steps.append(Piece(kernel, piece, {root: self._starts[root] for root in roots if root in self._starts}))
        self._done[kernel] += piece.rows

    def _make_room(self, root: Tensor, start: int, end: int) -> None:
        """Rows keep the alignment that they would have in the whole tensor."""
        needed = min(start, *(first(self._done[reader]) for reader, first in self._needs[root]))
        needed -= needed % self._units[root]
        if needed > self._starts[root]:
            self._steps += [Shift(root, needed - self._starts[root], start - needed)] * (needed < start)
            self._starts[root] = needed
        self._sizes[root] = max(self._sizes[root], end - self._starts[root])


def _first_needed(kernel: Kernel, operand: Operand) -> Callable[[int], int]:
    """The lowest byte that it still reads, by the rows that it has done. A later image may start lower again."""
    starts = [operand.offset(kernel.whole(batch)) for batch in range(kernel.output.batches)]
    from_image = list(accumulate(reversed([*starts, operand.tensor.nbytes]), min))[::-1]

    def after(done: int) -> int:
        if done == total_rows(kernel):
            return operand.tensor.nbytes
        return min(operand.offset(rows_of(kernel, done, 1)), from_image[done // kernel.height + 1])

    return after
