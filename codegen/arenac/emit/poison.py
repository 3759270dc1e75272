"""Lists the bytes that are dead after each call. The host build overwrites them, to expose wrong lifetimes."""

import numpy as np

from arenac.plan import Plan
from arenac.plan.steps import Compute, DmaStart


def dead_ranges(plan: Plan) -> list[list[int]]:
    """The dead ranges, each as the call's number, the arena's number, an offset and a size.

    It leaves out the cached arenas that DMA writes, where the overwriting would itself need cache calls.
    """
    targets = (action.destination for action in plan.actions if isinstance(action, DmaStart))
    loaded = {plan.homes[target.buffer].zone for target in targets if target and target.buffer in plan.homes}
    arenas = {a.zone: i for i, a in enumerate(plan.arenas) if not (a.zone in loaded and a.zone.is_cached(plan.board))}
    calls = {
        time: number for number, time in enumerate(t for t, a in enumerate(plan.actions) if isinstance(a, Compute))
    }
    ranges = []
    for buffer, home in plan.homes.items():
        life = plan.lifetimes[buffer]
        if buffer.is_permanent or home.zone not in arenas:
            continue
        first = life.last if life.bounds is None else life.first
        bounds = np.array([[0, buffer.size]]) if life.bounds is None else life.bounds
        later = np.vstack([bounds[1:], [[buffer.size, 0]]])
        for i in np.flatnonzero((bounds[:, 0] < later[:, 0]) | (bounds[:, 1] > later[:, 1])).tolist():
            (start, end), (next_start, next_end) = bounds[i].tolist(), later[i].tolist()
            parts = (
                [(start, min(end, next_start)), (max(start, next_end), end)]
                if next_start < next_end
                else [(start, end)]
            )
            ranges += [
                [calls[first + i], arenas[home.zone], home.offset + low, high - low]
                for low, high in parts
                if low < high and first + i in calls
            ]
    return sorted(ranges)
