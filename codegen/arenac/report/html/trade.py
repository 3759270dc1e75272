"""Draws the time of a run against the RAM that it is given."""

from itertools import pairwise

from arenac.emit.summary import Data
from arenac.report.html.parts import Box, Chart, Tick, with_prefix
from arenac.support.units import format_bytes

_HEIGHT, _TICKS = 150, 40
_FLOOR = 0.25
"""The height of the fastest plan's bar."""


def trade_chart(data: Data) -> Chart | None:
    """One bar for each plan, over the range of --ram budgets that select it. None if there is only one plan."""
    points = data["trade"]
    if len(points) < 2:
        return None
    cycles: list[int] = [point["estimated_cycles"] for point in points]
    end = round(points[-1]["ram_bytes"] * 1.1)
    edges = [point["ram_bytes"] / end for point in points] + [1]

    def height(count: int) -> float:
        return _FLOOR + (1 - _FLOOR) * (count - min(cycles)) / max(1, max(cycles) - min(cycles))

    def bar(point: Data, left: float, right: float) -> Box:
        size, slower = format_bytes(point["ram_bytes"]), f"{point['estimated_cycles'] / min(cycles) - 1:+.1%}"
        tip = [size + ", this plan" * point["is_chosen"], f"about {with_prefix(point['estimated_cycles'], '')} cycles"]
        tip += [f"{slower} against the fastest", f"--ram {point['ram_bytes']}"]
        kind = "option activation" if point["is_chosen"] else "option layer"
        return Box(kind, left, right, 0, height(point["estimated_cycles"]), size, slower, tip)

    step = 1 << (end // _TICKS).bit_length()
    across = [Tick(size / end, f"{size:,}") for size in range(step, end - step // 2, step)]
    up = [Tick(_FLOOR, "fastest"), Tick(1, f"{max(cycles) / min(cycles) - 1:+.1%}")]
    return Chart(_HEIGHT, [bar(point, *span) for point, span in zip(points, pairwise(edges), strict=True)], across, up)
