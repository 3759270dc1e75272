"""Packs buffers into one arena.

Two buffers that are alive together must keep a distance, in one order or the other. It is less than their size where
one is written as the other is used up. Buffers are first taken in some order, and each goes to the lowest offset that
keeps all distances. Unless one of a few such orders reaches the most bytes alive, packing.py searches for better.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from arenac.plan.buffers import ALIGNMENT, Buffer, Lifetime, Role
from arenac.plan.lifetimes import FAR, Lifetimes, live_bytes
from arenac.plan.packing import Distances, Packer
from arenac.support.units import round_up

_REPAIRS = 24
_PLACEMENTS = 12_000
"""Of one buffer beside another, for all repairs together."""


@dataclass(frozen=True, eq=False)
class Allocation:
    offsets: Mapping[Buffer, int]
    least: int
    """No packing of these buffers is smaller."""


def extent(offsets: Mapping[Buffer, int]) -> int:
    return max((offset + buffer.total_size for buffer, offset in offsets.items()), default=0)


def allocate(buffers: Sequence[Buffer], lifetimes: Lifetimes, shares_io: bool = False, effort: int = 0) -> Allocation:
    """Slots come first, so that one MPU region can cover them, and then all else that is never freed.

    `effort` limits the steps of the search.
    """
    floor, offsets = 0, {}
    for buffer in sorted((b for b in buffers if b.is_permanent), key=lambda each: (-each.slots, -each.alignment)):
        offsets[buffer] = round_up(floor, buffer.alignment)
        floor = offsets[buffer] + buffer.total_size
    rest = [buffer for buffer in buffers if not buffer.is_permanent]
    if not rest:
        return Allocation(offsets, floor)
    distances = _distances(rest, lifetimes, shares_io)
    least = floor + max(int(live_bytes(rest, lifetimes).max()), *(buffer.total_size for buffer in rest))
    best = _best_first_fit(rest, lifetimes, distances, floor, least)

    # Each probe either finds a smaller packing, shows that there is none, or gives up.
    packer, untried, limit = Packer(rest, distances, floor), least, least
    while effort and untried < extent(best):
        found = packer.within(limit, effort)
        if found:
            best = found
        else:
            untried = limit + ALIGNMENT
            least = untried if packer.was_exhaustive else least
        limit = (untried + extent(best) - ALIGNMENT) // (2 * ALIGNMENT) * ALIGNMENT
    return Allocation(offsets | best, least)


def _distances(buffers: Sequence[Buffer], lifetimes: Lifetimes, shares_io: bool) -> Distances:
    distances: dict[Buffer, dict[Buffer, int]] = {buffer: {} for buffer in buffers}
    alive: list[Buffer] = []
    for buffer in sorted(buffers, key=lambda buffer: lifetimes[buffer].first):
        alive = [other for other in alive if lifetimes[other].last >= lifetimes[buffer].first]
        for other in alive:
            if apart := _apart(buffer, lifetimes[buffer], other, lifetimes[other]):
                distances[buffer][other], distances[other][buffer] = apart
        alive.append(buffer)
    # Outputs stay valid while the application refills the inputs.
    for output in (buffer for buffer in buffers if buffer.role == Role.OUTPUT and not shares_io):
        for source in (buffer for buffer in buffers if buffer.role == Role.INPUT):
            distances[output][source], distances[source][output] = output.total_size, source.total_size
    return distances


def _apart(one: Buffer, life: Lifetime, other: Buffer, other_life: Lifetime) -> tuple[int, int] | None:
    """How far above `one` the other must start, and the reverse. None if they are never in use together."""
    if life.bounds is None and other_life.bounds is None:
        return one.total_size, other.total_size
    first, end = max(life.first, other_life.first), min(life.last, other_life.last) + 1
    (start, stop), (other_start, other_stop) = (
        (0, buffer.total_size) if each.bounds is None else each.bounds[first - each.first : end - each.first].T
        for buffer, each in ((one, life), (other, other_life))
    )
    above = int((stop - other_start).max())  # type: ignore[union-attr]
    return (above, int((other_stop - start).max())) if above > -FAR // 2 else None  # type: ignore[union-attr]


def _best_first_fit(
    buffers: Sequence[Buffer], lifetimes: Lifetimes, distances: Distances, floor: int, least: int
) -> dict[Buffer, int]:
    priorities: list[Callable[[Buffer], int]] = [
        lambda buffer: -buffer.size,
        lambda buffer: lifetimes[buffer].first,
        lambda buffer: -lifetimes[buffer].last,
    ]
    repairs = min(_REPAIRS, 1 + _PLACEMENTS // (1 + sum(map(len, distances.values()))))
    best: dict[Buffer, int] = {}
    smallest = FAR
    for priority in priorities:
        order = sorted(buffers, key=priority)
        for _ in range(repairs):
            offsets = _first_fit(order, distances, floor)
            ends = {buffer: offsets[buffer] + buffer.size for buffer in order}
            highest = max(ends, key=ends.__getitem__)
            if ends[highest] < smallest:
                best, smallest = offsets, ends[highest]
            if smallest <= least:
                return best
            # The buffer that sticks out furthest was placed too late: let it choose first.
            order = [highest, *(buffer for buffer in order if buffer is not highest)]
    return best


def _first_fit(order: Sequence[Buffer], distances: Distances, floor: int) -> dict[Buffer, int]:
    offsets: dict[Buffer, int] = {}
    for buffer in order:
        forbidden = sorted(
            (offsets[other] - below, offsets[other] + distances[other][buffer])
            for other, below in distances[buffer].items()
            if other in offsets
        )
        offset = round_up(floor, buffer.alignment)
        for start, end in forbidden:
            if offset <= start:
                break
            offset = max(offset, round_up(end, buffer.alignment))
        offsets[buffer] = offset
    return offsets
