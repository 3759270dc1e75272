"""Estimates the bytes and the cycles of every stage that the layers could form, without scheduling any.

While a stage runs, each layer advances at a steady rate, a fixed distance ahead of its readers. So the line buffers'
sizes follow from the windows, and the peak lies near the start or the end, as inputs shrink and results grow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from arenac.board import Board
from arenac.graph import Tensor
from arenac.kernels import Kernel, Operand
from arenac.kernels.cost import shift_cycles
from arenac.plan.buffers import ALIGNMENT
from arenac.plan.price import missed_share
from arenac.plan.search.offers import Offer
from arenac.plan.stages import total_rows
from arenac.plan.storage import Storage
from arenac.plan.tensors import Edges, may_overwrite
from arenac.plan.weights import weight_bytes
from arenac.support.units import divide_up, round_up

_LONGEST_STAGE = 24


@dataclass(frozen=True)
class Estimate:
    first: int
    """The position of the stage's first layer."""
    bytes: int
    """Without scratch, and without rows that go straight from one layer to the next."""
    passed: int
    """The size of such rows, if the first layer writes them."""
    overhead: float
    """The cycles to shift line buffers, and to fetch again the weights that other layers pushed out of the cache."""


@dataclass
class _Reach:
    """The bytes of a tensor that its readers need during the stage's first call, and their growth for each row."""

    low: int
    high: int
    rate: float


class Estimator:
    def __init__(self, storage: Storage, offers: Sequence[Offer], edges: Edges, overlaps: bool, board: Board) -> None:
        self._board = board
        self._storage, self._offers, self._edges, self._overlaps = storage, offers, edges, overlaps
        model, count = storage.model, len(offers)
        self._inputs = set(model.inputs)
        fixed = {*(model.inputs if edges.inputs_stand_alone else ()), *(storage.results if edges.has_slots else ())}
        self._born = dict.fromkeys(model.inputs, -1)
        self._last_read: dict[Tensor, int] = {}
        for position, op in enumerate(storage.layers):
            self._born.setdefault(storage.root(op.output), position)
            self._last_read |= dict.fromkeys(map(storage.root, (*op.inputs, op.output)), position)
        self._last_read |= dict.fromkeys(storage.results, count)
        self._sizes = {root: 0 if root in fixed else round_up(root.nbytes, ALIGNMENT) for root in self._born}

        changes = [0] * (count + 2)
        for root, size in self._sizes.items():
            changes[self._born[root] + 1] += size
            changes[self._last_read.get(root, -1) + 1] -= size
        states = {state for op in storage.layers for state in op.states}
        changes[0] += sum(round_up(state.initial.nbytes, ALIGNMENT) for state in states)
        changes[0] += sum(
            (1 + edges.has_slots) * round_up(root.nbytes // (edges.bands if root in self._inputs else 1), ALIGNMENT)
            for root in fixed
        )
        self._alive_before = list(accumulate(changes))

    def whole(self, position: int) -> int:
        offer, storage = self._offers[position], self._storage
        kernel, target = offer.usual, storage.root(offer.usual.op.output)
        sources = (root for root in map(storage.root, kernel.op.inputs) if self._is_reusable(root, target))
        is_new = self._born[target] == position and not any(may_overwrite(storage, kernel, root) for root in sources)
        return self._alive_before[position] + self._sizes[target] * is_new + offer.slice_bytes

    def _is_reusable(self, source: Tensor, target: Tensor) -> bool:
        is_kept_apart = source in self._inputs and target in self._storage.results and not self._edges.shares_io
        return bool(self._sizes.get(source)) and not is_kept_apart

    def kernel(self, position: int, ends_longer_stage: bool) -> Kernel:
        """One that shows which rows the layer reads."""
        offer = self._offers[position]
        return offer.summing if ends_longer_stage and offer.summing else offer.usual

    def stages(self, last: int, rows: int, is_alone: bool, ceiling: int) -> Iterator[Estimate]:
        """Those that end with the layer at `last`: it alone, or ever more layers, until they need too much."""
        storage, end = self._storage, self.kernel(last, not is_alone)
        height, result = total_rows(end), storage.root(end.op.output)
        if height <= rows and (is_alone or height == 1):
            return
        moments = [max(0, done - rows) for done in (rows, min(2 * rows, height), height)]
        reaches: dict[Tensor, _Reach] = {}
        grown, shifting = [0.0] * len(moments), 0.0
        weights, refetching = 0, 0.0
        lines = round_up(end.scratch, ALIGNMENT) * bool(end.summed_rows)
        for position in range(last, last - 1 if is_alone else max(-1, last - _LONGEST_STAGE), -1):
            kernel = end if position == last else self._offers[position].usual
            root, total = storage.root(kernel.op.output), total_rows(kernel)
            if not is_alone and not (self._offers[position].may_join and rows in self._offers[position].kernels):
                return
            if position < last and (total == 1 or root in storage.divided):
                return
            row_bytes, reach = kernel.op.output.nbytes / total, reaches.pop(root, None)
            done = -int(-reach.high // row_bytes) if reach else rows * total / height
            rate = reach.rate / row_bytes if reach else total / height
            offer = self._offers[position]
            size = weight_bytes(offer.kernels[rows][0])
            weights += size
            refetching += (divide_up(total, rows) - 1) * size * offer.cycles_per_byte
            passed = line = 0
            if reach and self._last_read[root] <= last and storage.may_be_partial(root):
                line = round_up(min(root.nbytes, int(done * row_bytes) - reach.low), ALIGNMENT)
                if line <= round_up(int(rows * row_bytes), ALIGNMENT) and self._last_read[root] == position + 1:
                    passed, line = line, 0
                elif line < root.nbytes:
                    step = max(rows * row_bytes, self._step_of(position + 1, root, rows))
                    shifting += root.nbytes / step * shift_cycles(line - step) if line > step else 0
                lines += line
            elif self._born[root] == position:
                size, grows = self._sizes[root], self._overlaps and root not in storage.divided
                for i, moment in enumerate(moments):
                    grown[i] += min(size, (done + rate * moment) * row_bytes) if grows else size
            for operand in kernel.inputs:
                self._extend(reaches, operand, kernel, done, rate, rows)
            if lines > ceiling:
                return
            if position < last or is_alone:
                freed = [0.0] * len(moments)
                for source, each in reaches.items():
                    if self._is_used_up(source, last, result):
                        for i, moment in enumerate(moments):
                            freed[i] += min(max(0, each.low + each.rate * moment), source.nbytes)
                most = max(line, lines + max(more - less for more, less in zip(grown, freed, strict=True)))
                misses = refetching * missed_share(self._board, weights) if self._board.cache and not is_alone else 0
                yield Estimate(position, self._alive_before[position] + int(most), passed, shifting + misses)

    def _step_of(self, position: int, root: Tensor, rows: int) -> int:
        """How far a reader moves on in one call."""
        operands = [each for each in self._offers[position].usual.inputs if self._storage.root(each.tensor) is root]
        return max((rows * each.rows.stride * each.view.row_stride for each in operands), default=0)

    def _is_used_up(self, source: Tensor, last: int, result: Tensor) -> bool:
        dies = self._last_read[source] <= last and source not in self._storage.divided
        return self._overlaps and dies and self._is_reusable(source, result)

    def _extend(
        self, reaches: dict[Tensor, _Reach], operand: Operand, kernel: Kernel, done: float, rate: float, rows: int
    ) -> None:
        root, axis, row_bytes = self._storage.root(operand.tensor), operand.rows, operand.view.row_stride
        if axis.stride == 0 or operand.batches != kernel.output.batches:
            reach = _Reach(0, root.nbytes, 0)
        elif kernel.height == 1:  # each call takes one whole image
            image = root.nbytes // operand.batches
            reach = _Reach(int(done - 1) * image, divide_up(int(done * image), image) * image, rate * image)
        else:
            low, high = (
                (done - rows) * axis.stride - axis.padding,
                (done - 1) * axis.stride - axis.padding + axis.extent,
            )
            reach = _Reach(int(low * row_bytes), int(high * row_bytes), rate * axis.stride * row_bytes)
        if other := reaches.get(root):
            reach = _Reach(min(reach.low, other.low), max(reach.high, other.high), min(reach.rate, other.rate))
        reaches[root] = reach
