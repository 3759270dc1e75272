"""What the native kernels share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from arenac.board import Core
from arenac.kernels.interface import Routine
from arenac.kernels.native import dsp, helium, thumb
from arenac.kernels.native.jobs import (
    CopyJob,
    Filtering,
    FilterJob,
    Multiplication,
    MultiplyJob,
    Pooling,
    PoolJob,
    Style,
)
from arenac.kernels.native.packing import Scaling
from arenac.kernels.views import Layouts, Operand, View, operand
from arenac.ops import WeightedSum
from arenac.ops.fixed_point import Multiplier, Requantization

HEADER = "arenac_weighted.h"
LAYERS_HEADER = "arenac_layers.h"
_FEWEST_MOVES, _ROOM_TO_MOVE = 7, 256


@dataclass(frozen=True)
class InstructionSet:
    """Each function may answer with nothing, and the portable routines then do the work."""

    copy: Callable[[CopyJob], Routine | None]
    multiplications: Callable[[MultiplyJob, Style], Iterable[Multiplication]]
    filtering: Callable[[FilterJob, Style], Filtering | None]
    addition: Callable[[Scaling], Routine | None]
    pooling: Callable[[PoolJob], Pooling | None]
    cycles_per_byte: tuple[float, float]
    """For copying into a band: pixels of a few bytes, and wide ones."""
    cycles_per_sum: float


def _none(*_: object) -> None:
    return None


def instruction_set(core: Core) -> InstructionSet:
    if core.helium:
        return InstructionSet(
            helium.copy, helium.multiplications, helium.filtering, helium.addition, helium.pooling, (2, 0.3), 3.5
        )
    if core.dsp:
        return InstructionSet(dsp.copy, dsp.multiplications, dsp.filtering, dsp.addition, dsp.pooling, (3.2, 0.8), 15)
    if core.is_arm:
        return InstructionSet(
            thumb.copy, thumb.multiplications, thumb.filtering, thumb.addition, thumb.pooling, (6, 0.9), 45
        )
    return InstructionSet(_none, lambda *_: (), _none, _none, _none, (10, 1), 30)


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
    choice = f"ARENAC_{routines[name].isa.upper()}(${name}, {twin})"
    return choice if is_aligned or routines[name].isa == "thumb" else f"ARENAC_UNALIGNED({choice}, {twin})"


def copy_routine(op: WeightedSum, view: View, channels: int, isa: InstructionSet) -> dict[str, Routine]:
    steps = op.window.x.dilation * view.pixel_stride, op.window.y.size * channels
    routine = isa.copy(CopyJob(channels, *steps, is_aligned(view)))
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
    filling = {"zero_point": op.input.zero_point, "channels": channels, "moves": moves, "copy": copy}
    return {"input": view.fields(), "y": dict(vars(op.window.y)), "x": dict(vars(op.window.x)), **filling}


def band_cycles(op: WeightedSum, columns: int, channels: int, moves: int, isa: InstructionSet) -> float:
    """For each output row."""
    rows = (op.window.y.size + moves * op.window.y.stride) / (moves + 1)
    return 110 + rows * (45 + columns * (channels * isa.cycles_per_byte[channels >= 8] + 3))
