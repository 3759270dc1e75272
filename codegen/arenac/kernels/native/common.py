"""What the native kernels share."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from arenac.asm import InstructionSet, Routine
from arenac.board import Core
from arenac.graph.convolution import WeightedSum
from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.kernels.native import dsp, helium, portable, thumb
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import (
    CopyJob,
    Filtering,
    FilterJob,
    Multiplication,
    MultiplyJob,
    PoolJob,
    PoolRoutine,
    Style,
)
from arenac.kernels.native.packing import Scaling
from arenac.kernels.views import Layouts, Operand, View, operand

HEADER = "arenac_weighted.h"
LAYERS_HEADER = "arenac_layers.h"
_CYCLES_PER_FILL, _CYCLES_PER_BAND_ROW = 110, 25
_FEWEST_MOVES, _ROOM_TO_MOVE = 7, 256


class Generators(Protocol):
    """What each instruction set's module offers. If one answers with nothing, the portable routine does the work."""

    def copy(self, job: CopyJob, style: Style) -> Routine | None: ...
    def multiplications(self, job: MultiplyJob, style: Style) -> Iterable[Multiplication]: ...
    def filtering(self, job: FilterJob, style: Style) -> Filtering | None: ...
    def addition(self, scaling: Scaling, style: Style) -> Routine | None: ...
    def pooling(self, job: PoolJob, style: Style) -> PoolRoutine | None: ...


def generators(core: Core) -> Generators:
    if not core.is_arm:
        return portable
    if core.helium:
        return helium
    return dsp if core.dsp else thumb


def multiplier_fields(multiplier: Multiplier) -> dict[str, int]:
    return {name: int(getattr(multiplier, name)[0]) for name in ("mantissa", "left_shift", "right_shift")}


def requantization_fields(scaling: Requantization) -> dict[str, Any]:
    bounds = {"zero_point": scaling.zero_point, "low": scaling.low, "high": scaling.high}
    return {"multiplier": multiplier_fields(scaling.multiplier), "range": bounds}


def operands(op: WeightedSum, layouts: Layouts, outputs_per_channel: int | None) -> tuple[Operand, Operand]:
    source = operand(op.input, op.input_image, layouts, op.window.y, outputs_per_channel)
    return source, operand(op.output, op.output_image, layouts)


def is_aligned(view: View) -> bool:
    """Each pixel starts on a word."""
    return view.pixel_stride % 4 == view.row_stride % 4 == 0


def routine_field(name: str, twin: str, routines: Mapping[str, Routine], is_aligned: bool = True) -> str:
    """The C expression that picks the routine or its twin. `is_aligned`: the layer gives it only whole words."""
    if name not in routines:
        return twin
    choice = f"ARENAC_{routines[name].isa.name}(${name}, {twin})"
    return choice if is_aligned or routines[name].isa is InstructionSet.THUMB else f"ARENAC_UNALIGNED({choice}, {twin})"


def copy_routine(op: WeightedSum, view: View, channels: int, request: Request) -> dict[str, Routine]:
    steps = op.window.x.dilation * view.pixel_stride, op.window.y.size * channels
    routine = generators(request.core).copy(CopyJob(channels, *steps, is_aligned(view)), request.style)
    return {"copy": routine} if routine else {}


def call_heights(op: WeightedSum, call_rows: Iterable[int]) -> dict[int | None, int]:
    """The rows of a call, by Kernel.rows."""
    height = op.output_image[1]
    return {None: height, **{rows: rows for rows in call_rows if rows < height}}


def band_moves(op: WeightedSum, channels: int, rows: int) -> int:
    """In a call of so many rows. Each takes the room of one column's new rows."""
    down = op.window.y
    if down.dilation > 1 or down.stride >= down.size:
        return 0
    return min(rows - 1, max(_FEWEST_MOVES, _ROOM_TO_MOVE // (down.stride * channels)))


def band_fields(
    op: WeightedSum, view: View, channels: int, moves: int, routines: Mapping[str, Routine]
) -> dict[str, Any]:
    copy = routine_field("copy", "arenac_copy_pixels", routines, is_aligned(view) and channels % 4 == 0)
    zero_point = 0 if op.input.type == "float32" else op.input.zero_point
    filling = {"zero_point": zero_point, "channels": channels, "moves": moves, "copy": copy}
    return {"input": view.fields(), "y": dict(vars(op.window.y)), "x": dict(vars(op.window.x)), **filling}


def band_cycles(op: WeightedSum, columns: int, channels: int, moves: int, copy: Routine | None, core: Core) -> float:
    """The time to fill the band for one output row."""
    rows = (op.window.y.size + moves * op.window.y.stride) / (moves + 1)
    copying = copy.cycles(pixels=columns) if copy else columns * (20 + channels)
    return core.timings.compiled * (_CYCLES_PER_FILL + rows * _CYCLES_PER_BAND_ROW) + rows * copying
