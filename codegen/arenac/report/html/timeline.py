"""Draws what the CPU, the cache and each DMA channel do during a run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, groupby

from arenac.kernels import Kernel
from arenac.plan import Plan
from arenac.plan.buffers import Address
from arenac.plan.price import Span
from arenac.plan.steps import Action, Clean, Compute, CpuCopy, DmaStart, DmaWait, Invalidate, NextBand, Show
from arenac.plan.tensors import layer_name
from arenac.report.html.parts import Box, Chart, Tick, stage_shapes, stage_title, with_prefix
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


def timeline(plan: Plan, spans: Sequence[Span], layers: Sequence[Kernel]) -> Timeline:
    total = max(span.end for span in spans)
    lanes: dict[str, list[Span]] = defaultdict(list, CPU=[])
    for span in spans:
        if span.cycles or not isinstance(span.action, DmaWait):
            lanes[_lane(span.action)].append(span)
    order = ["layer", *sorted(lanes, key=lambda name: (name != "CPU", name != "CPU waits", name != "cache", name))]
    middles = {name: 1 - (position + 0.5) / len(order) for position, name in enumerate(order)}

    def box(lane: str, kind: str, group: Sequence[Span], tip: Sequence[str], label: str = "") -> Box:
        low, high = middles[lane] - 0.38 / len(order), middles[lane] + 0.38 / len(order)
        return Box(f"step {kind}", group[0].start / total, group[-1].end / total, low, high, label, tip=tip)

    boxes = []
    stage_of = {kernel: stage for stage in plan.stages for kernel in stage.kernels}
    for stage, of_stage in groupby(spans, key=lambda span: stage_of[layers[span.step]]):
        group, names = list(of_stage), dict.fromkeys(map(layer_name, (stage.kernels[0], stage.kernels[-1])))
        tip = [stage_title(stage), stage_shapes(stage), _about(group[-1].end - group[0].start)]
        boxes.append(box("layer", "layer", group, tip, " to ".join(names)))
    for name, lane in lanes.items():
        size = divide_up(len(lane), MOST_BARS)
        for group in (lane[first : first + size] for first in range(0, len(lane), size)):
            boxes.append(box(name, _KINDS[type(group[0].action)][0], group, _tip(plan, group)))
    present = {type(span.action) for lane in lanes.values() for span in lane}
    return Timeline(
        Chart(_LANE_PIXELS * len(order), boxes, _ticks(total), [Tick(at, name) for name, at in middles.items()]),
        [kind for step_type, kind in _KINDS.items() if step_type in present],
        any(len(lane) > MOST_BARS for lane in lanes.values()),
    )


def _lane(action: Action) -> str:
    if isinstance(action, DmaStart):
        return str(action.channel)
    return "cache" if isinstance(action, Clean | Invalidate) else "CPU waits" if isinstance(action, DmaWait) else "CPU"


def _about(cycles: float) -> str:
    return f"about {with_prefix(cycles, '')} cycles"


def _tip(plan: Plan, group: Sequence[Span]) -> list[str]:
    first = f"Step {group[0].step:,}: {describe(plan, group[0].action)}"
    others = [f"and {len(group) - 1:,} more, up to step {group[-1].step:,}"] if len(group) > 1 else []
    return [*first.split("\n"), *others, _about(sum(span.cycles for span in group))]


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


def _ticks(total: float) -> list[Tick]:
    step = next(10**power for power in count() if total / 10**power <= _MOST_TICKS)
    scale, prefix = next((s, p) for s, p in ((1e9, " G"), (1e6, " M"), (1e3, " k"), (0, "")) if total >= s)
    return [Tick(at / total, f"{at / (scale or 1):g}{prefix}" if at else "0") for at in range(0, int(total) + 1, step)]
