"""Chooses a zone for each buffer: the most accesses per byte get the fastest memory that has room."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from arenac.graph import Array
from arenac.plan.allocate import allocate, extent
from arenac.plan.buffers import Arena, Buffer, Home, Lifetime, MpuRegion, NoRoomError, Zone
from arenac.plan.lifetimes import sizes
from arenac.plan.mpu import Protection, overflows
from arenac.plan.schedule import Schedule
from arenac.plan.steps import Compute

_RETRIES = 8

Choices = Mapping[Buffer, Sequence[Zone]]


@dataclass(frozen=True, eq=False)
class Placement:
    homes: Mapping[Buffer, Home]
    arenas: tuple[Arena, ...]
    regions: tuple[MpuRegion, ...]
    slack: int
    """The most bytes that a better packing of the same buffers could save."""

    @property
    def ram(self) -> int:
        return sum(arena.size for arena in self.arenas)


@dataclass(frozen=True)
class Wishes:
    guard: int = 0
    """The bytes that stay free on each side of a buffer in a work arena."""
    shares_io: bool = False
    ram: int | None = None
    """Above this total, buffers give up faster memories to share one."""
    effort: int = 0


def place(schedule: Schedule, choices: Choices, protection: Protection, wishes: Wishes) -> Placement:
    """External RAM is used unasked only if no order of filling keeps everything on the chip."""
    board, heat = protection.board, _accesses(schedule)
    on_chip = {
        buffer: [zone for zone in zones if not board.memories[zone.memory].external] or zones
        for buffer, zones in choices.items()
    }

    def is_free(buffer: Buffer) -> bool:
        return len(choices[buffer]) == len(board.rams) and buffer.slots == 1

    priorities: list[Callable[[Buffer], tuple[bool, float]]] = [
        lambda buffer: (is_free(buffer), -heat[buffer] / buffer.size),
        lambda buffer: (is_free(buffer), -buffer.total_size),
        lambda buffer: (False, -buffer.total_size),
    ]
    failures = []
    for allowed in [choices] if on_chip == choices else [on_chip, choices]:
        ways = [(allowed, priority) for priority in priorities]
        ways += [(_preferring(name, allowed), priorities[0]) for name in board.rams if wishes.ram is not None]
        fills = [
            partial(_fill, sorted(schedule.lifetimes, key=priority), schedule, zones, protection)
            for zones, priority in (ways if len(board.rams) > 1 else ways[:1])
        ]
        try:
            return _best_of(fills, wishes)
        except NoRoomError as failure:
            failures.append(failure)
    raise failures[-1]


def _best_of(fills: Sequence[Callable[[Wishes], Placement]], wishes: Wishes) -> Placement:
    """The first that is within the wish for RAM, or else the smallest. Only that one is packed with any effort."""
    found: dict[Callable[[Wishes], Placement], Placement] = {}
    for fill in fills if len(fills) > 1 else ():
        with suppress(NoRoomError):
            found[fill] = placement = fill(replace(wishes, effort=0))
            if wishes.ram is None or placement.ram <= wishes.ram or _shares_one_zone(placement):
                break
    if not found:
        return fills[0](wishes)
    best = min(found, key=lambda fill: found[fill].ram)
    return best(wishes) if found[best].slack else found[best]


def _preferring(memory: str, choices: Choices) -> Choices:
    return {
        buffer: zones if buffer.is_permanent else sorted(zones, key=lambda zone: zone.memory != memory)
        for buffer, zones in choices.items()
    }


def _shares_one_zone(placement: Placement) -> bool:
    return len({home.zone for buffer, home in placement.homes.items() if not buffer.is_permanent}) <= 1


def _accesses(schedule: Schedule) -> Counter[Buffer]:
    accesses: Counter[Buffer] = Counter()
    for action in schedule.actions:
        if isinstance(action, Compute):
            kernel, piece = action.kernel, action.slice
            for address, operand in zip((*action.inputs, action.output), (*kernel.inputs, kernel.output), strict=True):
                part = operand.part(piece)
                accesses[address.buffer] += len(part.rows) * operand.view.width * len(part.channels) * operand.rows.size
            if action.weights:
                accesses[action.weights.buffer] += kernel.weight_sweeps(piece) * len(kernel.weight_bytes(piece))
            if action.scratch:
                accesses[action.scratch.buffer] += kernel.cycles
    return accesses


def _fill(
    order: Sequence[Buffer], schedule: Schedule, choices: Choices, protection: Protection, wishes: Wishes
) -> Placement:
    """Fills by bytes alive, then packs. Where packing leaves gaps that overflow, it fills that memory less."""
    guard, room = wishes.guard, {name: memory.available for name, memory in protection.board.rams.items()}
    for attempt in range(1, _RETRIES + 1):
        residents, loads = _assign(order, schedule, room, choices)
        padded = {
            buffer: replace(buffer, size=buffer.size + 2 * guard) if guard and zone.is_work else buffer
            for zone, buffers in residents.items()
            for buffer in buffers
        }
        lifetimes = {
            padded[buffer]: life if padded[buffer] is buffer else Lifetime(life.first, life.last)
            for buffer, life in schedule.lifetimes.items()
        }
        packings = {
            zone: allocate([padded[each] for each in buffers], lifetimes, wishes.shares_io, wishes.effort)
            for zone, buffers in residents.items()
        }
        packed = {zone: packing.offsets for zone, packing in packings.items()}
        arenas, regions = protection.lay_out(packed)
        excess = dict(overflows(protection.board, arenas, regions))
        if not excess:
            homes = {
                buffer: Home(zone, packed[zone][padded[buffer]] + guard * zone.is_work)
                for zone, buffers in residents.items()
                for buffer in buffers
            }
            return Placement(homes, arenas, regions, sum(extent(p.offsets) - p.least for p in packings.values()))
        for name, amount in excess.items():
            room[name] = loads[name] - min(amount, 16 << attempt * 2)
    fullest = max(excess, key=excess.__getitem__)
    crowd = [buffer for zone, buffers in residents.items() if zone.memory == fullest for buffer in buffers]
    raise NoRoomError(max(crowd, key=lambda buffer: buffer.total_size), [fullest])


def _assign(
    order: Sequence[Buffer], schedule: Schedule, room: Mapping[str, int], choices: Choices
) -> tuple[dict[Zone, list[Buffer]], Counter[str]]:
    """A memory's load is the sum of its zones' peaks."""
    residents: dict[Zone, list[Buffer]] = defaultdict(list)
    alive: dict[Zone, Array] = defaultdict(lambda: np.zeros(len(schedule.actions) + 2, np.int64))
    peaks: Counter[Zone] = Counter()
    loads: Counter[str] = Counter()
    for buffer in order:
        steps = slice(schedule.lifetimes[buffer].first + 1, schedule.lifetimes[buffer].last + 2)
        used = sizes(buffer, schedule.lifetimes[buffer])
        for zone in choices[buffer]:
            growth = max(0, int((alive[zone][steps] + used).max()) - peaks[zone])
            if loads[zone.memory] + growth <= room[zone.memory]:
                break
        else:
            raise NoRoomError(buffer, [zone.memory for zone in choices[buffer]])
        alive[zone][steps] += used
        peaks[zone] += growth
        loads[zone.memory] += growth
        residents[zone].append(buffer)
    return residents, loads
