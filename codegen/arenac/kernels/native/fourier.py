"""Native kernels for Fourier transforms, and for the magnitude of a spectrum."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenac.asm import Routine
from arenac.graph import Array
from arenac.graph.fourier import Fourier, InverseRealFft, Magnitude, RowWise, radices, spectrum_size
from arenac.kernels.interface import Constant, Declaration, Kernel, native_call
from arenac.kernels.native.common import routine_field
from arenac.kernels.native.copying import declaring, in_rows
from arenac.kernels.native.dsp.fourier import radix_routine, split_routine
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.routines import Work
from arenac.kernels.views import Operand
from arenac.reference.fourier import split_twiddles, twiddles

_HEADER = "arenac_fft.h"
_SOURCES = {"int16": "arenac_fft_int16.c", "int32": "arenac_fft_int32.c", "float32": "arenac_fft_float.c"}
_FLOAT_CYCLES = {2: 18, 3: 20, 4: 19, 5: 24}
"""For each point of a pass, by its radix."""
_SPLIT_CYCLES, _CYCLES_PER_TERM, _CYCLES_PER_PASS = 20, 22, 80
_SLOWER = {"float32": 1, "int16": 1.8, "int32": 4}
_SOFT_FLOATS = 3.4
"""Beyond what other float layers lose without an FPU, since nearly every instruction here is arithmetic."""
_MAGNITUDE = Work("magnitude", "arenac_magnitude_float.c", 29)


@dataclass(frozen=True, eq=False)
class _Pass:
    function: str
    radix: int
    span: int
    table: Array
    cycles: float
    """For each point, in floats."""
    routine: Routine | None


def row_operands(op: RowWise) -> tuple[tuple[Operand], Operand]:
    return (in_rows(op.input, op.rows),), in_rows(op.output, op.rows)


def _radix_passes(op: Fourier, request: Request, has_assembly: bool) -> Iterator[_Pass]:
    points, circle, span = op.length // 2, twiddles(op), 1
    for radix in radices(points):
        groups = points // (span * radix)
        if radix in _FLOAT_CYCLES:
            table = circle[np.outer([span, *range(1, span)], range(1, radix)) * groups]
            shape = radix, span, groups, isinstance(op, InverseRealFft)
            routine = radix_routine(*shape, request.style) if has_assembly else None
            yield _Pass(f"radix_{radix}", radix, span, table, _FLOAT_CYCLES[radix], routine)
        else:
            yield _Pass("any_radix", radix, span, circle[::groups], _CYCLES_PER_TERM * radix, None)
        span *= radix


def _passes(op: Fourier, request: Request) -> list[_Pass]:
    points, has_assembly = op.length // 2, op.output.type == "int16" and request.core.dsp
    passes, table = _radix_passes(op, request, has_assembly), split_twiddles(op)
    if isinstance(op, InverseRealFft):
        return [_Pass("unsplit", 1, points, table, _SPLIT_CYCLES, None), *passes]
    routine = split_routine(points, request.style) if has_assembly else None
    return [*passes, _Pass("split", 1, points, table, _SPLIT_CYCLES, routine)]


@kernels.register
def fourier_kernels(op: Fourier, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    kind, points, passes = op.output.type, op.length // 2, _passes(op, request)
    routines = {f"pass_{number}": each.routine for number, each in enumerate(passes) if each.routine}
    slower = _SOFT_FLOATS if kind == "float32" and not request.core.fpu else _SLOWER[kind]
    fields, start, cycles = [], 0, 0.0
    for number, each in enumerate(passes):
        function = routine_field(f"pass_{number}", f"arenac_{each.function}_{kind}", routines, is_aligned=False)
        fields.append([function, each.radix, each.span, points // (each.radix * each.span), f"$twiddles + {start}"])
        start += each.table.size
        in_c = Work("fft", _SOURCES[kind], each.cycles * slower).cycles_on(request.core, points)
        cycles += _CYCLES_PER_PASS + (each.routine.cycles() if each.routine else in_c)
    table = np.concatenate([each.table.ravel() for each in passes] if start else [[0]])  # C has no empty arrays
    (source,), output = row_operands(op)
    used = spectrum_size(op.length) if isinstance(op, InverseRealFft) else op.length
    layer = {
        "input_bytes": source.view.row_stride,
        "used_bytes": used * op.input.item_size,
        "output_bytes": output.view.row_stride,
        "count": len(passes),
        "passes": "passes",
    }
    call = native_call("fft", _HEADER, layer, "input", "output", "scratch", "&slice")
    kernel = Kernel(
        op,
        f"fft-{kind}",
        declaring(call, Declaration("static const arenac_fft_pass", "passes[]", fields)),
        (source,),
        output,
        int(op.rows * cycles + op.input.nbytes // 2 * (op.input.shape[-1] < used)),
        ("arenac_fft.c", _SOURCES[kind]),
        tables=(Constant("twiddles", table.astype(kind)),),
        routines=tuple(routines.items()),
        scratch=op.length * op.output.item_size,
    )
    return [kernel]


@kernels.register
def magnitude_kernels(op: Magnitude, request: Request) -> list[Kernel]:
    call = native_call("magnitude", _HEADER, {"bins": op.output.shape[-1]}, "input", "output", "&slice")
    cycles = _MAGNITUDE.cycles_on(request.core, op.output.size)
    return [] if request.layouts else [Kernel(op, "magnitude", call, *row_operands(op), cycles, (_MAGNITUDE.source,))]
