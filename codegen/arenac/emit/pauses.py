"""Template values for net_save(): the bytes of the work arenas that are live at each pause of a run."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from arenac.plan import Plan
from arenac.plan.buffers import Buffer, Role
from arenac.plan.steps import Compute

_Range = tuple[int, int, int]
"""An arena's index, and a start and an end offset in it."""
_HEADER_BYTES = 8
"""The size of the header that arenac_save() writes."""


def pause_context(plan: Plan) -> dict[str, Any]:
    """Computes the live ranges. Pause n follows the nth call of a layer, and scratch is never live across one."""
    calls = [time for time, action in enumerate(plan.actions) if isinstance(action, Compute)]
    zones = [arena.zone for arena in plan.arenas if arena.zone.is_work]
    changes: dict[int, list[tuple[Buffer, _Range]]] = defaultdict(list)
    for buffer, home in plan.homes.items():
        life = plan.lifetimes[buffer]
        first, last = max(1, bisect_right(calls, life.first)), min(bisect_left(calls, life.last), len(calls) - 1)
        if home.zone.is_work and buffer.role != Role.SCRATCH and first <= last:
            for pause in (first, last + 1):
                changes[pause].append((buffer, (zones.index(home.zone), home.offset, home.offset + buffer.size)))

    alive: set[tuple[Buffer, _Range]] = set()
    since: dict[_Range, int] = {}
    ranges, most = [], 0
    for pause in sorted(changes):
        alive ^= set(changes[pause])
        now = {each: since.pop(each, pause) for each in _merged(place for _, place in alive)}
        ranges += [[arena, start, end - start, first, pause - 1] for (arena, start, end), first in since.items()]
        since, most = now, max(most, sum(end - start for _, start, end in now))
    return {"live_ranges": ranges, "save_bytes": _HEADER_BYTES + most, "step_count": len(calls)}


def _merged(ranges: Iterable[_Range]) -> list[_Range]:
    """Merges overlapping ranges, so that no byte is saved twice."""
    merged: list[_Range] = []
    for arena, start, end in sorted(ranges):
        if merged and merged[-1][0] == arena and start < merged[-1][2]:
            _, start, earlier_end = merged.pop()
            end = max(end, earlier_end)
        merged.append((arena, start, end))
    return merged
