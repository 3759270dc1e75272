"""Derives cache maintenance from each change of a buffer's owner, within a run. handoffs.py does the same for slots.

| handoff, in cacheable memory     | before                                       | after                       |
| the CPU wrote, another reads     | clean                                        |                             |
| another writes, the CPU reads    | invalidate, if a line may be dirty           | invalidate, before the read |

A dirty line could be evicted over the new data, and the Cortex-M7 may fetch a line at any time. Since buffers take
turns in an arena, what may be dirty is followed by address, and from the end of one run into the next. What start-up
code may have left dirty is dropped once, in net_init().
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from arenac.board import Board
from arenac.graph import Array
from arenac.plan.buffers import ALIGNMENT, Address, Buffer, Home, Zone
from arenac.plan.schedule import Schedule
from arenac.plan.steps import Action, Channel, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate, Show
from arenac.support.units import divide_up, round_up

_LINE = 32
_GRAIN = ALIGNMENT
"""No two buffers share one."""

Area = Zone | Buffer
"""An arena, or whichever slot of a buffer is in use."""


@dataclass(frozen=True, eq=False)
class Coherent:
    setup: tuple[Action, ...]
    actions: tuple[Action, ...]
    left_dirty: frozenset[Buffer]
    """The outputs that may be in the cache only, when a run ends."""


class _Grains:
    """A flag for each grain of cached memory."""

    def __init__(self, homes: Mapping[Buffer, Home], value: bool) -> None:
        self._homes = homes
        sizes: dict[Area, int] = defaultdict(int)
        for buffer in homes:
            area, start = self._origin(buffer)
            sizes[area] = max(sizes[area], round_up(start + buffer.total_size, _LINE))
        self.flags = {area: np.full(size // _GRAIN, value) for area, size in sizes.items()}

    def _origin(self, buffer: Buffer) -> tuple[Area, int]:
        home = self._homes[buffer]
        return (buffer, 0) if buffer.slots > 1 else (home.zone, home.offset)

    def of(self, address: Address, size: int, unit: int = _GRAIN) -> Array:
        """A view of the flags, widened to whole units. It is empty outside cached memory."""
        if address.buffer not in self._homes or not size:
            return np.zeros(0, bool)
        area, origin = self._origin(address.buffer)
        start = origin + address.offset
        first, end = start // unit * unit, round_up(start + size, unit)
        return self.flags[area][first // _GRAIN : divide_up(end, _GRAIN)]


class _Cache:
    """Follows what the cache may hold, and puts a call wherever that would do harm."""

    def __init__(self, homes: Mapping[Buffer, Home], dirty: _Grains) -> None:
        self.dirty = dirty
        self._cached = homes
        self._running: dict[Channel, DmaStart] = {}
        self._arrived: dict[Address, int] = {}
        """What DMA wrote and the CPU has not read yet."""

    def maintain(self, actions: Iterable[Action]) -> Iterator[Action]:
        for action in actions:
            match action:
                case Compute():
                    for address, _ in action.reads():
                        yield from self.before_cpu_reads(address)
                    for address, footprint in action.writes():
                        self.dirty.of(address, footprint.span)[:] = True
                case CpuCopy():
                    self.dirty.of(action.destination, action.size)[:] = True
                case Show():
                    yield from self._before_other_reads(action.address, action.size, "others")
                case DmaStart(channel, Address() as source, Address() as destination):
                    yield from self._before_other_reads(source, action.size, channel.controller)
                    yield from self._before_other_writes(destination, action.size, channel.controller)
                    self._running[channel] = action
                case DmaWait():
                    self._note_arrival(self._running.pop(action.channel))
            yield action

    def before_cpu_reads(self, address: Address) -> Iterator[Action]:
        start, _ = _part(address)
        if size := self._arrived.pop(start, 0):
            yield Invalidate(start, size, f"DMA -> CPU: {address.buffer.name} has arrived")

    def _note_arrival(self, transfer: DmaStart) -> None:
        assert transfer.destination is not None
        if transfer.destination.buffer in self._cached:
            start, _ = _part(transfer.destination)
            end = transfer.destination.offset + transfer.size
            self._arrived[start] = max(self._arrived.get(start, 0), end - start.offset)

    def _before_other_reads(self, address: Address, size: int, master: str) -> Iterator[Action]:
        if self.dirty.of(address, size).any():
            start, whole = _part(address)
            size = size if address == start and (address.buffer.halves > 1 or master == "others") else whole
            self.dirty.of(start, size, _LINE)[:] = False
            yield Clean(start, size, f"CPU -> {master}: {address.buffer.name} must be in memory")

    def _before_other_writes(self, address: Address, size: int, master: str) -> Iterator[Action]:
        if self.dirty.of(address, size, _LINE).any():
            start, whole = _part(address)
            self.dirty.of(start, whole, _LINE)[:] = False
            yield Invalidate(start, whole, f"CPU -> {master}: no dirty line may fall on {address.buffer.name}")


def _part(address: Address) -> tuple[Address, int]:
    """What changes its owner as a whole: a buffer, or one half of a ping-pong buffer."""
    size = address.buffer.size // address.buffer.halves
    return Address(address.buffer, min(address.offset // size, address.buffer.halves - 1) * size), size


def make_coherent(schedule: Schedule, homes: Mapping[Buffer, Home], board: Board) -> Coherent:
    cached = {buffer: home for buffer, home in homes.items() if home.zone.is_cached(board)}
    at_start = _Grains(cached, False)
    for buffer in schedule.inputs:
        at_start.of(Address(buffer), buffer.size)[:] = True
    while True:
        cache = _Cache(cached, _Grains(cached, False))
        for area, flags in at_start.flags.items():
            cache.dirty.flags[area] |= flags
        actions = [*cache.maintain(schedule.actions)]
        actions += [call for buffer in schedule.outputs for call in cache.before_cpu_reads(Address(buffer))]
        if not any((cache.dirty.flags[area] & ~flags).any() for area, flags in at_start.flags.items()):
            break
        for area, flags in at_start.flags.items():
            flags |= cache.dirty.flags[area]
    left_dirty = frozenset(buffer for buffer in schedule.outputs if cache.dirty.of(Address(buffer), buffer.size).any())
    setup = (*_at_power_up(actions, cached), *_maintained_setup(schedule.setup, cached))
    return Coherent(setup, tuple(actions), left_dirty)


def _maintained_setup(setup: Sequence[Action], cached: Mapping[Buffer, Home]) -> Iterator[Action]:
    cache = _Cache(cached, _Grains(cached, True))
    yield from cache.maintain(setup)
    for action in setup:
        if isinstance(action, DmaStart) and action.destination:
            yield from cache.before_cpu_reads(action.destination)


def _at_power_up(actions: Sequence[Action], cached: Mapping[Buffer, Home]) -> Iterator[Action]:
    """Invalidates as few buffers as cover each line that DMA writes before the first run has maintained it."""
    unknown, exposed = _Grains(cached, True), _Grains(cached, False)
    buffers: dict[Buffer, None] = {}
    for action in actions:
        if isinstance(action, Clean | Invalidate):
            unknown.of(action.address, action.size, _LINE)[:] = False
        elif isinstance(action, DmaStart) and action.destination:
            flags = unknown.of(action.destination, action.size, _LINE)
            exposed.of(action.destination, action.size, _LINE)[flags] = True
            buffers |= {action.destination.buffer: None} if flags.any() else {}
    for buffer in sorted(buffers, key=lambda buffer: buffer.size):
        covered = _Grains(cached, False)
        for other in buffers.keys() - {buffer}:
            covered.of(Address(other), other.size)[:] = True
        if (exposed.of(Address(buffer), buffer.size) & ~covered.of(Address(buffer), buffer.size)).any():
            reason = f"start-up code may have left dirty lines in {buffer.name}"
            yield Invalidate(Address(buffer), buffer.total_size, reason)
        else:
            del buffers[buffer]
