"""Chooses how a layer passes tensors in external RAM through fast memory: in bands of rows, two buffers each.

A taller band repeats fewer of the rows that neighbouring windows share, and needs fewer transfers. But nothing hides
the first band's arrival and the last one's departure. The height with the least of all three together wins.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from arenac.graph import Tensor
from arenac.kernels import Kernel, Operand
from arenac.plan.weights import weight_bytes
from arenac.support.units import divide_up, round_up

_BYTES_PER_START = 512
"""What could have been moved in the time that it takes to set up a transfer: an estimate."""
_LINE = 32


@dataclass(frozen=True)
class Tiling:
    rows: int
    """Of the output, in each tile."""
    loaded: tuple[Operand, ...]
    stores: bool
    keeps_weights: bool = False
    """Streamed weights arrive once and whole, not again for each tile."""

    def operands(self, kernel: Kernel) -> tuple[Operand, ...]:
        return (*self.loaded, kernel.output) if self.stores else self.loaded


def half_bytes(kernel: Kernel, operand: Operand, rows: int) -> int:
    """The size of one of an operand's two buffers."""
    tallest = min(len(operand.rows.span(0, rows)), operand.view.height)
    return round_up(tallest * operand.view.row_stride + kernel.overread, _LINE)


def least_bytes(kernel: Kernel, operand: Operand) -> int:
    """Each row that the layer uses, moved once."""
    axis, height = operand.rows, kernel.output.view.height
    used = {axis.span(row, 1)[tap * axis.dilation] for row in range(height) for tap in range(axis.size)}
    return operand.batches * sum(0 <= row < operand.view.height for row in used) * operand.view.row_stride


def choose_tiling(kernel: Kernel, outside: Collection[Tensor], room: int, streams_weights: bool) -> Tiling | None:
    """None if the layer has nothing outside, or no two tiles fit: it then works on its tensors where they are."""
    loaded = tuple(dict.fromkeys(each for each in kernel.inputs if each.tensor in outside and each.is_dense))
    stores = kernel.output.tensor in outside and kernel.output.is_dense
    height = kernel.output.view.height
    heights = sorted({divide_up(height, count) for count in range(1 + (kernel.output.batches == 1), height + 1)})
    tilings = [
        Tiling(rows, loaded, stores, keeps)
        for rows in (heights if loaded or stores else ())
        for keeps in ((True, False) if streams_weights else (False,))
    ]
    fitting = [tiling for tiling in tilings if _fast_bytes(kernel, tiling) <= room]
    return min(fitting, key=lambda tiling: _exposed_bytes(kernel, tiling, streams_weights), default=None)


def _fast_bytes(kernel: Kernel, tiling: Tiling) -> int:
    tiles = sum(2 * half_bytes(kernel, operand, tiling.rows) for operand in tiling.operands(kernel))
    return tiles + round_up(weight_bytes(kernel), _LINE) * tiling.keeps_weights


def _exposed_bytes(kernel: Kernel, tiling: Tiling, streams_weights: bool) -> int:
    """What is moved more than once, or while nothing computes."""
    count = kernel.output.batches * divide_up(kernel.output.view.height, tiling.rows)
    operands: Sequence[Operand] = tiling.operands(kernel)
    each = sum(half_bytes(kernel, operand, tiling.rows) for operand in operands)
    repeated = sum(max(0, o.rows.extent - o.rows.stride) * o.view.row_stride for o in operands)
    again = weight_bytes(kernel) if streams_weights and not tiling.keeps_weights else 0
    return (count - 1) * (repeated + again) + each + count * len(operands) * _BYTES_PER_START
