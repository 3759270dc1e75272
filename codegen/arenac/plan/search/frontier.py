"""Finds the fastest way to cut the layers into stages, for each of many ceilings on the bytes in use.

It is a shortest path over the layers, for all ceilings at once. Within a stage, each layer takes the fastest kernel
whose scratch fits in what the ceiling leaves. So only the layers near the peak give up any speed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenac.graph import Array
from arenac.kernels import Kernel
from arenac.plan.buffers import ALIGNMENT
from arenac.plan.search.estimate import Estimator
from arenac.plan.search.offers import Offer
from arenac.plan.stages import Stage
from arenac.plan.storage import Storage
from arenac.support.units import round_up

_CEILINGS, _LOWEST_SHARE = 500, 1 / 150
_ROOMS = 400


@dataclass(frozen=True, eq=False)
class Candidate:
    bytes: int
    cost: float
    """Both are estimates."""
    frontier: "Frontier"
    column: int

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        return self.frontier.stages(self.column)


@dataclass(frozen=True)
class _Cut:
    first: int
    rows: int | None
    bytes: int
    passed: tuple[int, ...]
    """The rows that each layer hands straight to the next, in bytes."""


def _scale(low: float, high: int, count: int) -> Array:
    return np.unique(np.ceil(np.geomspace(max(low, 1), max(high, 1), count) / ALIGNMENT).astype(np.int64) * ALIGNMENT)


class Frontier:
    def __init__(self, storage: Storage, offers: Sequence[Offer], estimator: Estimator) -> None:
        self.storage, self._offers, self._estimator = storage, offers, estimator
        scratch = [max(kernel.scratch for each in offer.kernels.values() for kernel in each) for offer in offers]
        highest = max(estimator.whole(position) + size for position, size in enumerate(scratch))
        highest += highest // 8 + 4 * ALIGNMENT
        self._ceilings = _scale(highest * _LOWEST_SHARE, highest, _CEILINGS)
        self._rooms = np.concatenate([[0], _scale(ALIGNMENT, highest, _ROOMS)])
        self._prices: dict[tuple[int, int | None, int, bool], Array] = {}
        self._cuts: list[list[_Cut]] = []
        self._chosen: list[Array] = []
        costs = [np.zeros(len(self._ceilings))]
        for last in range(len(offers)):
            cuts, prices = zip(*self._stages_ending_at(last), strict=True)
            totals = np.array([costs[cut.first] + price for cut, price in zip(cuts, prices, strict=True)])
            kept, chosen = np.unique(totals.argmin(0), return_inverse=True)
            self._cuts.append([cuts[each] for each in kept])
            self._chosen.append(chosen.astype(np.int16))
            costs.append(totals.min(0))
            self._prices = (
                {key: price for key, price in self._prices.items() if key[0] > last - 32}
                if last % 32 == 0
                else self._prices
            )
        self._costs = costs[-1]

    def candidates(self) -> list[Candidate]:
        """Smallest first, and each is faster than the last."""
        gains = np.flatnonzero(self._costs < np.concatenate([[np.inf], self._costs[:-1]])).tolist()
        return [Candidate(int(self._ceilings[column]), float(self._costs[column]), self, column) for column in gains]

    def _stages_ending_at(self, last: int) -> Iterator[tuple[_Cut, Array]]:
        """Each with its cost under every ceiling."""

        def under_ceilings(price: Array, size: int) -> Array:
            return np.asarray(price[np.searchsorted(self._rooms, self._ceilings - size, "right")])

        if not self._offers[last].takes_bands:
            size = self._estimator.whole(last)
            yield _Cut(last, None, size, (0,)), under_ceilings(self._price(last, None, 0, False), size)
        for rows in filter(None, reversed(list(self._offers[last].kernels))):
            for each in self._estimator.stages(last, rows, True, int(self._ceilings[-1])):
                yield _Cut(last, rows, each.bytes, (0,)), under_ceilings(self._price(last, rows, 0, False), each.bytes)
            passed: tuple[int, ...] = (0,)
            later = np.zeros(len(self._rooms) + 1)
            for each in self._estimator.stages(last, rows, False, int(self._ceilings[-1])):
                later = later + self._price(each.first + 1, rows, each.passed + passed[0], each.first + 1 == last)
                passed = (each.passed, *passed)
                price = later + self._price(each.first, rows, each.passed, False)
                yield _Cut(each.first, rows, each.bytes, passed), under_ceilings(price, each.bytes) + each.overhead

    def _choices(self, position: int, rows: int | None, ends_longer_stage: bool) -> Iterator[tuple[Kernel, int, float]]:
        """Each kernel with the room that its scratch takes, and its cost."""
        offer = self._offers[position]
        for kernel in [offer.summing] if ends_longer_stage and offer.summing else offer.kernels[rows]:
            yield kernel, 0 if kernel.summed_rows else round_up(kernel.scratch, ALIGNMENT), offer.cost(kernel, rows)

    def _price(self, position: int, rows: int | None, passed: int, ends_longer_stage: bool) -> Array:
        """A layer's least cost with each amount of room. Item 0 is for less than none."""
        key = (position, rows, passed, ends_longer_stage)
        if key not in self._prices:
            price = self._prices[key] = np.full(len(self._rooms) + 1, np.inf)
            for _, scratch, cost in self._choices(position, rows, ends_longer_stage):
                enough = price[1 + np.searchsorted(self._rooms, scratch + passed) :]
                np.minimum(enough, cost, out=enough)
        return self._prices[key]

    def stages(self, column: int) -> tuple[Stage, ...]:
        stages: list[tuple[Stage, bool]] = []
        last = len(self._offers) - 1
        while last >= 0:
            cut = self._cuts[last][self._chosen[last][column]]
            room, kernels = self._ceilings[column] - cut.bytes, []
            for position, before, after in zip(range(cut.first, last + 1), (0, *cut.passed), cut.passed, strict=False):
                choices = self._choices(position, cut.rows, cut.first < position == last)
                kernels.append(min((c for c in choices if c[1] + before + after <= room), key=lambda c: c[2])[0])
            stages.append((Stage(tuple(kernels), cut.rows), cut.first == last and not self._offers[last].takes_bands))
            last = cut.first - 1
        return tuple(_in_turns(reversed(stages)))


def _in_turns(stages: Iterator[tuple[Stage, bool]]) -> Iterator[Stage]:
    """Going down the rows, an output lies below its input. Going up and down in turn keeps a chain from drifting."""
    goes_down = False
    for stage, may_turn in stages:
        upward = goes_down and stage.rows is not None and may_turn
        goes_down = stage.rows is not None and not upward
        yield Stage(stage.kernels, stage.rows, upward)
