"""Draws what the CPU, the cache and each DMA channel do during a run."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from arenac.kernels import Kernel
from arenac.plan import Plan
from arenac.plan.buffers import Address
from arenac.plan.price import Span
from arenac.plan.steps import Action, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate, NextBand, Show
from arenac.plan.tensors import layer_name
from arenac.report.html.parts import Cell, Chart, Rectangle, Table, Tick, Value, stage_shapes, stage_title, table
from arenac.report.pace import Pace
from arenac.support.units import divide_up, format_bytes

MOST_BARS = 2000
"""The most bars in one lane. Beyond that, neighbouring steps share a bar, so that the page stays quick."""
_MOST_TICKS = 1000
_LANE_PIXELS = 30
_KINDS: dict[type, tuple[str, str]] = {
    Compute: ("compute", "kernel call"),
    CpuCopy: ("copy", "CPU copy"),
    DmaStart: ("transfer", "DMA transfer"),
    DmaWait: ("wait", "CPU waits for DMA"),
    NextBand: ("input", "next band of the input"),
    Show: ("show", "result shown"),
    Clean: ("clean", "cache clean"),
    Invalidate: ("invalidate", "cache invalidate"),
}


@dataclass(frozen=True)
class Timeline:
    chart: Chart
    legend: list[tuple[str, str]]
    is_merged: bool
    steps: Table | None
    """A row for each bar."""


def timeline(plan: Plan, layers: Sequence[Kernel], pace: Pace) -> Timeline:
    spans, total = plan.timeline, max(1, plan.cycles)
    lanes: dict[str, list[Span]] = defaultdict(list, CPU=[])
    for span in spans:
        if span.cycles or not isinstance(span.action, DmaWait):
            lanes[_lane(span.action)].append(span)
    order = ["layer", *sorted(lanes, key=lambda name: (name != "CPU", name != "CPU waits", name != "cache", name))]
    middles = {name: 1 - (position + 0.5) / len(order) for position, name in enumerate(order)}

    def box(lane: str, kind: str, group: Sequence[Span], tip: Sequence[str], label: str = "") -> Rectangle:
        low, high = middles[lane] - 0.38 / len(order), middles[lane] + 0.38 / len(order)
        return Rectangle(f"step {kind}", group[0].start / total, group[-1].end / total, low, high, label, tip=tip)

    boxes = []
    rows: dict[int, dict[str, Value]] = {}
    stage_of = {kernel: stage for stage in plan.stages for kernel in stage.kernels}
    for stage, of_stage in groupby(spans, key=lambda span: stage_of[layers[span.step]]):
        group, names = list(of_stage), dict.fromkeys(map(layer_name, (stage.kernels[0], stage.kernels[-1])))
        prices = {layer_name(kernel): plan.cycles_by_kernel[kernel] for kernel in stage.kernels}
        times = [f"{name}: {pace.time(cycles)}, {pace.share(cycles)}" for name, cycles in prices.items()]
        tip = [stage_title(stage), stage_shapes(stage), *times]
        boxes.append(box("layer", "layer", group, tip, " to ".join(names)))
    for name, lane in lanes.items():
        size = divide_up(len(lane), MOST_BARS)
        for group in (lane[first : first + size] for first in range(0, len(lane), size)):
            first, lines, cycles = group[0], _describe_group(plan, group), sum(span.cycles for span in group)
            tip = [f"Step {first.step:,}", *lines, pace.time(cycles)]
            boxes.append(box(name, _KINDS[type(first.action)][0], group, tip))
            rows[first.step] = {
                "step": first.step,
                "on": name,
                "starts": Cell(pace.time(first.start), round(first.start)),
                "takes": Cell(pace.time(cycles), round(cycles)),
                "what": " ".join(lines),
            }
    present = {type(span.action) for lane in lanes.values() for span in lane}
    return Timeline(
        Chart(_LANE_PIXELS * len(order), boxes, _ticks(pace), [Tick(at, name) for name, at in middles.items()]),
        [kind for step_type, kind in _KINDS.items() if step_type in present],
        any(len(lane) > MOST_BARS for lane in lanes.values()),
        table([rows[step] for step in sorted(rows)]),
    )


def _lane(action: Action) -> str:
    if isinstance(action, DmaStart):
        return str(action.channel)
    return "cache" if isinstance(action, Clean | Invalidate) else "CPU waits" if isinstance(action, DmaWait) else "CPU"


def _describe_group(plan: Plan, group: Sequence[Span]) -> list[str]:
    others = [f"and {len(group) - 1:,} more, up to step {group[-1].step:,}"] if len(group) > 1 else []
    return [*describe(plan, group[0].action).split("\n"), *others]


def describe(plan: Plan, action: Action) -> str:
    def place(address: Address | None) -> str:
        if address is None:
            return "its peripheral or core"
        memory = plan.memory_of(address.buffer)
        offset = f" + {address.offset:#x}" if address.offset else ""
        return f"{address.buffer.name}{offset} in {memory}" if memory else "the application's buffer"

    match action:
        case Compute(kernel=kernel, slice=piece):
            rows = f"rows {piece.first_row} to {piece.first_row + piece.rows - 1}"
            channels = f"channels {piece.first_channel} to {piece.first_channel + piece.channels - 1}"
            return f"{layer_name(kernel)} ({kernel.label})\n{rows}, {channels}"
        case CpuCopy() | DmaStart():
            mover = action.channel if isinstance(action, DmaStart) else "the CPU"
            ends = f"from {place(action.source)}\nto {place(action.destination)}"
            return f"{mover} moves {format_bytes(action.size)}\n{ends}"
        case DmaWait():
            return f"wait for {action.channel}"
        case NextBand():
            return "wait for the next band of the input"
        case Show():
            return f"show {format_bytes(action.size)}\nof {place(action.address)}"
        case Clean() | Invalidate():
            rows = f"{action.rows} rows of " if isinstance(action, Invalidate) and action.rows > 1 else ""
            call = f"{type(action).__name__.lower()} {rows}{format_bytes(action.size)}"
            return f"{call}\nof {place(action.address)}\n({action.reason})"


def _ticks(pace: Pace) -> list[Tick]:
    """In milliseconds if the board has a clock, and else in cycles."""
    end = max(1, pace.total) * (1000 / pace.hertz if pace.hertz else 1)
    step = 10.0 ** math.ceil(math.log10(end / _MOST_TICKS))
    return [Tick(i * step / end, f"{i * step:,.10g}") for i in range(int(end / step) + 1)]
