"""Finds which bytes of each buffer are in use at each step: those that have been written, and will be read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum

import numpy as np

from arenac.graph import Array
from arenac.plan.buffers import ALIGNMENT, Address, Buffer, Lifetime, Role
from arenac.plan.steps import Action, Channel, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate, Show

Lifetimes = Mapping[Buffer, Lifetime]
FAR = 1 << 40


class _Use(Enum):
    READ = 0
    FILL = 1
    """Writes every byte of its range."""
    TOUCH = 2
    """Writes some, or only keeps others away."""


_Access = tuple[int, int, int, _Use]
"""The step, and the start and the end of the bytes."""


def lifetimes_of(
    actions: Sequence[Action], inputs: Sequence[Buffer], outputs: Sequence[Buffer]
) -> dict[Buffer, Lifetime]:
    """A transfer holds its buffers until its wait. What DMA uses is held whole, as cache calls are."""
    accesses: dict[Buffer, list[_Access]] = defaultdict(list)
    for buffer in inputs:
        accesses[buffer].append((-1, 0, buffer.size, _Use.FILL))
    running: dict[Channel, DmaStart] = {}
    shared: set[Buffer] = set()
    for time, action in enumerate(actions):
        for address, size, use in _uses(action, running):
            if address.buffer.needs_arena and (size or use != _Use.READ):
                accesses[address.buffer].append((time, address.offset, address.offset + size, use))
                if isinstance(action, DmaStart):
                    shared.add(address.buffer)
    for buffer in outputs:
        accesses[buffer].append((len(actions), 0, buffer.size, _Use.READ))
    return {
        buffer: Lifetime(-1, len(actions)) if buffer.is_permanent else _lifetime(buffer, each, buffer in shared)
        for buffer, each in accesses.items()
    }


def _uses(action: Action, running: dict[Channel, DmaStart]) -> Iterator[tuple[Address, int, _Use]]:
    """A step's writes come before its reads."""
    match action:
        case Compute():
            for address, footprint in action.writes():
                is_solid = footprint.rows == 1 and (address is not action.output or action.fills_its_rows)
                yield address, footprint.span, _Use.FILL if is_solid else _Use.TOUCH
            yield from ((address, footprint.span, _Use.READ) for address, footprint in action.reads())
        case CpuCopy():
            yield from ((action.destination, action.size, _Use.FILL), (action.source, action.size, _Use.READ))
        case DmaStart():
            running[action.channel] = action
            if target := action.destination:  # the rest of a half holds nothing
                is_half = target.buffer.role in (Role.SLICE, Role.TILE)
                yield target, target.buffer.size // target.buffer.halves if is_half else action.size, _Use.FILL
            if action.source:
                yield action.source, action.size, _Use.READ
        case DmaWait():
            transfer = running.pop(action.channel)
            yield from ((end, transfer.size, _Use.READ) for end in (transfer.source, transfer.destination) if end)
        case Show():
            yield action.address, action.size, _Use.READ
        case Clean() | Invalidate():
            yield action.address, action.size, _Use.TOUCH


def _lifetime(buffer: Buffer, accesses: Sequence[_Access], is_whole: bool) -> Lifetime:
    first, last = accesses[0][0], accesses[-1][0]
    bounds = _needed(accesses, first, last)
    written = np.full_like(bounds, FAR) * (1, -1)
    for time, start, end, use in accesses:
        if use != _Use.READ:
            written[time - first] = min(start, written[time - first, 0]), max(end, written[time - first, 1])
    starts = np.maximum(bounds[:, 0], np.minimum.accumulate(written[:, 0])) // ALIGNMENT * ALIGNMENT
    ends = -(-np.minimum(bounds[:, 1], np.maximum.accumulate(written[:, 1])) // ALIGNMENT) * ALIGNMENT
    bounds[:] = (0, buffer.size) if is_whole else np.stack([starts, ends], 1)
    bounds[starts >= ends] = FAR, -FAR
    return Lifetime(first, last, None if (bounds == (0, buffer.size)).all() else bounds)


def _needed(accesses: Sequence[_Access], first: int, last: int) -> Array:
    """From the end: a read widens the range that is needed, and a write over one of its ends narrows it."""
    bounds = np.empty((last - first + 1, 2), np.int64)
    low, high, position, done = FAR, -FAR, len(accesses), last + 1
    while position:
        time, now = accesses[position - 1][0], []
        while position and accesses[position - 1][0] == time:
            position -= 1
            now.append(accesses[position])
        bounds[time + 1 - first : done - first] = low, high
        bounds[time - first] = min(low, *(access[1] for access in now)), max(high, *(access[2] for access in now))
        done = time
        for _, start, end, use in reversed(now):
            if use == _Use.READ:
                low, high = min(low, start), max(high, end)
            elif use == _Use.FILL:
                low, high = end if start <= low < end else low, start if start < high <= end else high
                low, high = (low, high) if low < high else (FAR, -FAR)
    return bounds


def sizes(buffer: Buffer, lifetime: Lifetime) -> Array | int:
    """The bytes in use at each step of its life."""
    if lifetime.bounds is None:
        return buffer.total_size
    return np.asarray(np.maximum(lifetime.bounds[:, 1] - lifetime.bounds[:, 0], 0))


def live_bytes(buffers: Sequence[Buffer], lifetimes: Lifetimes) -> Array:
    """The bytes in use at each step. Item 0 is before the run."""
    alive = np.zeros(max((lifetimes[buffer].last for buffer in buffers), default=0) + 3, np.int64)
    for buffer in buffers:
        life = lifetimes[buffer]
        alive[life.first + 1 : life.last + 2] += sizes(buffer, life)
    return alive


def bytes_at(buffer: Buffer, lifetime: Lifetime, step: int) -> int:
    if not lifetime.first <= step <= lifetime.last:
        return 0
    each = sizes(buffer, lifetime)
    return each if isinstance(each, int) else int(each[step - lifetime.first])
