"""Draws each arena's buffers over time and address."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from arenac.emit.names import Names
from arenac.kernels import Kernel
from arenac.plan import Plan
from arenac.plan.buffers import Arena, Buffer, Lifetime, Role
from arenac.plan.stages import Stage
from arenac.plan.steps import Compute
from arenac.plan.tensors import layer_name
from arenac.report.html.parts import Chart, Rectangle, Tick, buffer_anchor, plain, stage_numbers
from arenac.report.usage import Peak, bytes_at_steps, name_layers, peak, residents, step_layers
from arenac.support.units import divide_up, format_bytes, format_shape

ROLES = {
    Role.INPUT: "input",
    Role.OUTPUT: "output",
    Role.ACTIVATION: "activation",
    Role.SCRATCH: "scratch",
    Role.STATE: "state",
    Role.TILE: "tile of a tensor",
    Role.SLICE: "streamed weights",
    Role.WEIGHT: "weights",
}
_CALL_WIDTH = 10
"""Within a layer's column, a kernel call is this much wider than any other step."""
_MOST_NAMED = 4
_MOST_CORNERS = 48
_TALLEST, _LOWEST, _PIXELS_PER_BUFFER = 420, 96, 40


@dataclass(frozen=True)
class ArenaMap:
    memory: str
    symbol: str
    size: int
    facts: str
    peak: Peak
    note: str
    chart: Chart


class Columns:
    """The time axis: a column for each stage, and narrow ones for before and after the run."""

    def __init__(self, plan: Plan) -> None:
        self.layers = step_layers(plan)
        stage_of = {kernel: stage for stage in plan.stages for kernel in stage.kernels}
        by_stage = groupby(range(len(self.layers)), key=lambda step: stage_of[self.layers[step]])
        self.columns = [(stage, list(steps)) for stage, steps in by_stage]
        self._kernels = plan.kernels
        order = {kernel: position for position, kernel in enumerate(plan.kernels)}
        self._positions = np.array([order[kernel] for kernel in self.layers])
        margin = 0.03
        self._edges = [0.0, margin]
        for stage, steps in self.columns:
            widths = [_CALL_WIDTH if isinstance(plan.actions[step], Compute) else 1 for step in steps]
            unit = (1 - 2 * margin) * len(stage.kernels) / len(plan.kernels) / sum(widths)
            for width in widths:
                self._edges.append(self._edges[-1] + width * unit)
        self._edges.append(1.0)

    def span(self, first: int, last: int) -> tuple[float, float]:
        return self._edges[first + 1], self._edges[last + 2]

    def ticks(self) -> list[Tick]:
        return [Tick(sum(self.span(steps[0], steps[-1])) / 2, stage_numbers(stage)) for stage, steps in self.columns]

    def captions(self) -> list[Rectangle]:
        return [Rectangle("layer", *self.span(s[0], s[-1]), label=_caption(stage)) for stage, s in self.columns]

    def life(self, first: int, last: int) -> str:
        """Layers that run depth first take turns, so this covers all that run between the two steps."""
        if first < 0 and last == len(self.layers):
            return "always"
        during = self._positions[max(0, first) : last + 1]
        ends = [f"layer {self._kernels[at].op.index}" for at in (during.min(), during.max())] if during.size else []
        start = ["before the run"] if first < 0 else ends[:1]
        end = ["after the run"] if last == len(self.layers) else ends[1:]
        return " to ".join(dict.fromkeys(start + end))


def _caption(stage: Stage) -> str:
    return f"layers {stage_numbers(stage)}, depth first" if len(stage.kernels) > 1 else layer_name(stage.kernels[0])


def arena_maps(names: Names, columns: Columns) -> list[ArenaMap]:
    return [_arena_map(names, arena, columns) for arena in names.plan.arenas]


def _arena_map(names: Names, arena: Arena, columns: Columns) -> ArenaMap:
    plan, zone = names.plan, arena.zone
    buffers = residents(plan, zone)
    most = peak(plan, buffers, columns.layers)
    boxes = [box for buffer in buffers for box in _buffer_boxes(names, buffer, arena, columns)]
    # Small buffers are drawn larger than they are, so they go on top.
    boxes.sort(key=lambda box: box.bottom - box.top)
    mark = Rectangle("peak-mark", *columns.span(most.step, most.step))
    is_constant = all(buffer.is_permanent for buffer in buffers)
    height = min(_TALLEST, max(_LOWEST, _PIXELS_PER_BUFFER * len(buffers)))
    caching = [zone.caching.value] if plan.board.is_cached(zone.memory) else []
    facts = ", ".join([f"aligned to {arena.alignment}", *caching])
    text = f"Always in use: {format_bytes(most.size)}." if is_constant else peak_text(most)
    if arena.size > most.size:
        text += f" The other {format_bytes(arena.size - most.size)} are gaps and padding."
    boxes += [] if is_constant else [mark]
    chart = Chart(height, boxes, columns.ticks(), _offsets(arena.size, height), columns.captions())
    return ArenaMap(zone.memory, names.arena(zone), arena.size, facts, most, text, chart)


def peak_text(most: Peak) -> str:
    first, *others = most.layers
    again = f" Also at {name_layers([kernel.op.index for kernel in others])}." if others else ""
    return f"Peak at layer {first.op.index}, {first.op.name}: {format_bytes(most.size)}.{again}"


def _buffer_boxes(names: Names, buffer: Buffer, arena: Arena, columns: Columns) -> Iterator[Rectangle]:
    life = names.plan.lifetimes[buffer]
    held = [f"{plain(tensor.name)}: {tensor.type} {format_shape(tensor.shape)}" for tensor in buffer.tensors]
    if len(held) > _MOST_NAMED:
        held[_MOST_NAMED:] = [f"and {len(held) - _MOST_NAMED:,} more tensors in turn"]
    for slot in range(buffer.slots):
        start = names.plan.homes[buffer].offset + slot * buffer.size
        label = buffer.name + (f", slot {slot}" if buffer.slots > 1 else "")
        tip = [
            label,
            f"{ROLES[buffer.role]}, {format_bytes(buffer.size)}"
            + ", in two halves" * (buffer.halves == 2)
            + ", a few rows at a time" * buffer.is_partial,
            f"{names.arena(arena.zone)} + {start:#06x} to {start + buffer.size - 1:#06x}",
            f"alive: {columns.life(life.first, life.last)}",
            *held,
        ]
        place = (*columns.span(life.first, life.last), start / arena.size, (start + buffer.size) / arena.size)
        outline, anchor = _outline(buffer, life, columns), "" if slot else buffer_anchor(buffer.name)
        yield Rectangle(f"buffer {buffer.role.value}", *place, label, format_bytes(buffer.size), tip, outline, anchor)


def _outline(buffer: Buffer, life: Lifetime, columns: Columns) -> list[tuple[float, float]]:
    """The polygon around a buffer's live bytes over time. Many steps are merged into fewer corners."""
    if life.bounds is None:
        return []
    left, right = columns.span(life.first, life.last)
    lower, upper, size = [], [], divide_up(len(life.bounds), _MOST_CORNERS)
    for first in range(0, len(life.bounds), size):
        steps = life.bounds[first : first + size]
        start, end = int(steps[:, 0].min()), int(steps[:, 1].max())
        for edge in columns.span(life.first + first, life.first + first + len(steps) - 1):
            x = (edge - left) / (right - left)
            lower.append((x, 1 - start / buffer.size if start < end else 1))
            upper.append((x, 1 - end / buffer.size if start < end else 1))
    return lower + upper[::-1]


def _offsets(size: int, height: int) -> list[Tick]:
    """The ticks of the address axis: a power of two apart, with one at the arena's end."""
    least = size * 30 // height
    step = 1 << least.bit_length()
    return [Tick(offset / size, f"{offset:#06x}") for offset in (*range(0, size - least // 2, step), size)]


def layer_peaks(plan: Plan, columns: Columns) -> dict[Kernel, int]:
    """The most bytes alive, in all arenas together, during each layer."""
    most: dict[Kernel, int] = {}
    for kernel, count in zip(columns.layers, bytes_at_steps(plan, residents(plan)), strict=True):
        most[kernel] = max(most.get(kernel, 0), count)
    return most
