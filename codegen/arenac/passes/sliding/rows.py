"""Chooses the rows that each layer computes in a run, and those that it remembers from earlier runs.

A row is steady if no padding along time went into it. Such a row has the value that a later row had one run ago, so
only the newest steady rows are computed. Going back from the outputs, a layer also skips the rows that nothing reads.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.history import InputHistory
from arenac.graph.movement import Copy, MirrorPad, Pad, Reshape
from arenac.passes.sliding.locality import Locality, computable, locality

_CHEAPER_THAN_REMEMBERING = (Reshape, Copy, Pad, MirrorPad)
"""Their input's history serves instead, and may serve other layers too."""


@dataclass(frozen=True)
class Motion:
    """How a tensor's steady rows move toward its start with each run."""

    shift: int = 0
    steady: range = range(0)


@dataclass(frozen=True, eq=False)
class Choice:
    """The row numbers of one tensor, in order."""

    computed: Array
    recalled: Array
    remembered: range = range(0)
    """The rows that its history holds before a run. The new steady rows follow them."""


def runs(rows: Array) -> list[range]:
    """Sorted numbers as runs of consecutive ones."""
    parts = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    return [range(int(part[0]), int(part[-1]) + 1) for part in parts if part.size]


class Rows:
    """`hop` may differ from that of `front`, to see what it would save. `keeping` limits the layers with a history."""

    def __init__(self, model: Model, front: InputHistory, hop: int, keeping: set[Operator] | None = None) -> None:
        self.model, self.front, self.hop = model, front, hop
        self.axes = {front.output: front.axis}
        self.motions = {front.output: Motion(hop, range(front.output.shape[front.axis]))}
        self.localities: dict[Operator, Locality] = {}
        self.strides: dict[Operator, int] = {}
        """The layers whose stride ends all reuse, with the factor by which the hop falls short of it."""
        for op in model.nodes:
            if any(tensor in self.axes for tensor in op.inputs) and (found := locality(op, self.axes)):
                self._follow(op, found)
        self.choices: dict[Operator, Choice] = {}
        self._choose(keeping)

    def length(self, tensor: Tensor) -> int:
        return tensor.shape[self.axes[tensor]] if tensor in self.axes else 1

    def reads(self, op: Operator, rows: range) -> range:
        """The rows of its inputs that some rows of its output need."""
        span = self.localities[op].span(rows)
        return range(max(0, span.start), min(span.stop, self.length(self._timed(op)[0])))

    def pieces(self, op: Operator) -> Iterator[tuple[range, range]]:
        """Each run of rows that it must compute, and the run that it computes for that."""
        return ((rows, computable(op, self.localities[op].axis, rows)) for rows in runs(self.choices[op].computed))

    def share(self, op: Operator) -> float:
        """The part of its output that it computes in a run."""
        return self.choices[op].computed.size / self.length(op.output) if op in self.localities else 1

    def padded_share(self, op: Operator) -> float:
        """The part of its output that it computes in a run because it is not steady."""
        computed, steady = self.choices[op].computed, self.motions[op.output].steady
        return int(np.count_nonzero((computed < steady.start) | (computed >= steady.stop))) / self.length(op.output)

    def _timed(self, op: Operator) -> list[Tensor]:
        return [tensor for tensor in op.inputs if tensor in self.axes]

    def _follow(self, op: Operator, local: Locality) -> None:
        self.localities[op] = local
        if local.axis is None:
            return
        motions = [self.motions[tensor] for tensor in self._timed(op)]
        self.axes[op.output], self.motions[op.output] = local.axis, Motion()
        shared = range(max(each.steady.start for each in motions), min(each.steady.stop for each in motions))
        if len({each.shift for each in motions}) > 1:
            return
        moved, rows = motions[0].shift * local.unit, local.within(shared)
        if not shared:
            self.motions[op.output] = Motion(0 if moved % local.stride else moved // local.stride)
        elif moved % local.stride:
            self.strides[op] = local.stride // math.gcd(moved, local.stride)
        else:
            steady = range(max(0, rows.start), min(rows.stop, self.length(op.output)))
            self.motions[op.output] = Motion(moved // local.stride, steady)

    def _choose(self, keeping: set[Operator] | None) -> None:
        needed = {tensor: np.full(self.length(tensor), tensor in self.model.outputs) for tensor in self.axes}
        for op in reversed(self.model.nodes):
            if op is self.front:
                rows, newest = np.flatnonzero(needed[op.output]), self.length(op.output) - self.hop
                older = rows[rows < newest]
                remembered = range(int(older.min(initial=newest)), newest)
                self.choices[op] = Choice(np.arange(newest, newest + self.hop), older, remembered)
            elif op in self.localities:
                may_keep = not isinstance(op, _CHEAPER_THAN_REMEMBERING) and (keeping is None or op in keeping)
                motion = self.motions.get(op.output, Motion()) if may_keep else Motion()
                self.choices[op] = _split(np.flatnonzero(needed.get(op.output, [True])), motion)
                for _, rows_to_compute in self.pieces(op):
                    span = self.reads(op, rows_to_compute)
                    for tensor in self._timed(op):
                        needed[tensor][span.start : span.stop] = True
            else:
                for tensor in self._timed(op):
                    needed[tensor][:] = True


def _split(needed: Array, motion: Motion) -> Choice:
    steady = needed[(needed >= motion.steady.start) & (needed < motion.steady.stop)]
    if steady.size <= motion.shift:
        return Choice(needed, needed[:0])
    new = range(int(steady[-1]) + 1 - motion.shift, int(steady[-1]) + 1)
    recalled = steady[steady < new.start]
    return Choice(np.union1d(np.setdiff1d(needed, recalled), new), recalled, range(int(steady[0]), new.start))
