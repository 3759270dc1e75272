"""Native kernels for convolution and dense layers: one for each way to find the windows, and each size of chunk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from arenac.asm import Routine
from arenac.board import Core
from arenac.graph.convolution import Convolution
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native import common, portable
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import Multiplication, MultiplyJob
from arenac.kernels.native.packing import Packing, pack_matrix, prepare
from arenac.kernels.views import View
from arenac.support.units import divide_up, round_up

_CHUNKS = (1, 2, 4, 6, 8, 12, 16, 20, 24, 32)
_CYCLES_PER_CHUNK = 45
_SPARE_BYTES = 16
"""Routines may read this far past a band."""
_WORTH_MORE_SCRATCH = {False: 0.99, True: 0.999}


@dataclass(frozen=True)
class _Windows:
    kind: str
    step: int
    chunk: int
    joins_rows: bool
    moves: int
    band_bytes: int


@dataclass(frozen=True)
class _Way:
    windows: _Windows
    routines: Multiplication
    cycles: int
    scratch: int
    rows: int | None

    @property
    def pixels_per_sweep(self) -> int:
        return self.windows.chunk if self.routines.sweeps_once else self.routines.tile or 1


def convolutions(op: Convolution, request: Request) -> list[Kernel]:
    """For each height of call, each takes more scratch than the one before, and is faster by enough to be worth it."""
    core, layouts, style = request.core, request.layouts, request.style
    filters, isa = prepare(op), common.generators(core)
    source, output = common.operands(op, layouts, outputs_per_channel=None)
    depth, copying = (
        op.window.taps * source.view.channels,
        common.copy_routine(op, source.view, source.view.channels, request),
    )

    @cache
    def job(step: int, chunk: int) -> MultiplyJob:
        return MultiplyJob(filters, depth, step, chunk, output.view.pixel_stride)

    @cache
    def multiplications(job: MultiplyJob) -> list[Multiplication]:
        return list(isa.multiplications(job, style))

    def worthwhile(rows: int | None, height: int) -> list[_Way]:
        view = replace(output.view, height=height)

        def way(windows: _Windows, routines: Multiplication) -> _Way:
            cycles = (
                output.batches
                * output.view.height
                / height
                * _cycles(op, view, windows, routines, copying.get("copy"), core)
            )
            return _Way(windows, routines, int(cycles), windows.band_bytes + routines.converted_bytes, rows)

        jobs = {windows: job(windows.step, windows.chunk) for windows in _windows(op, source.view, view, depth)}
        ways = [way(windows, each) for windows, job in jobs.items() for each in multiplications(job)]
        ways = ways or [way(windows, *portable.multiplications(job, style)) for windows, job in jobs.items()]
        kept: list[_Way] = []
        for each in sorted(ways, key=lambda each: (each.scratch, each.cycles)):
            if not kept or each.cycles < _WORTH_MORE_SCRATCH[style.spends] * kept[-1].cycles:
                kept.append(each)
        return kept

    @cache
    def weights(packing: Packing) -> Constant:
        return Constant("weights", pack_matrix(filters, packing))

    def kernel(way: _Way) -> Kernel:
        windows, routines, has_band = way.windows, dict(way.routines.routines), way.windows.kind != "IN_PLACE"
        routines |= copying if has_band else {}
        run = output.view.width * (output.view.height if windows.joins_rows else 1)
        is_fixed = not windows.joins_rows or output.view.height == 1  # else a slice can leave any number over
        if "multiply_tiles" in routines and is_fixed and not _left_over(run, windows, way.routines):
            routines.pop("multiply_pixel", None)
        band = common.band_fields(op, source.view, source.view.channels, windows.moves, routines)
        is_aligned = core.helium or _has_aligned_windows(source.view, windows)
        layer = {
            "band": band if has_band else {key: band[key] for key in ("input", "y", "x")},
            "output": output.view.fields(),
            "windows": f"ARENAC_{windows.kind}",
            "joins_rows": windows.joins_rows,
            **{"depth": depth, "step": windows.step, "chunk": windows.chunk, "tile": way.routines.tile or 1},
            "band_bytes": windows.band_bytes,
            "packing": way.routines.packing.fields(filters.scaling),
            "convert": common.routine_field("convert", "NULL", routines, is_aligned),
        }
        names = {"multiply_tiles": "multiply_tiles" if way.routines.tile else "multiply_pixel"}
        names["multiply_pixel"] = "multiply_pixel" if "multiply_pixel" in routines else names["multiply_tiles"]
        layer |= {
            field: common.routine_field(name, "arenac_multiply", routines, is_aligned) for field, name in names.items()
        }
        scratch = "scratch" if way.scratch else "NULL"
        return Kernel(
            op,
            f"{'dense' if op.window.is_pointwise and windows.chunk == 1 else 'conv'} x{windows.chunk}",
            native_call("conv", common.HEADER, layer, "input", "output", "weights", scratch, "&slice"),
            (source,),
            output,
            way.cycles,
            sources=("arenac_conv.c", "arenac_band.c", "arenac_weighted.c"),
            weights=weights(way.routines.packing),
            routines=tuple(routines.items()),
            scratch=way.scratch,
            channel_step=way.routines.packing.block_channels,
            overread=0 if has_band else way.routines.overread,
            rows=way.rows,
            pixels_per_sweep=way.pixels_per_sweep,
        )

    heights = common.call_heights(op, request.call_rows)
    return [kernel(each) for rows, height in heights.items() for each in worthwhile(rows, height)]


def _windows(op: Convolution, source: View, output: View, depth: int) -> Iterator[_Windows]:
    window = op.window
    rows_follow = output.row_stride == output.width * output.pixel_stride
    if window.is_pointwise:
        step = window.x.stride * source.pixel_stride
        follows = window.y.stride * source.row_stride == output.width * step
        kinds = [("IN_PLACE", step, rows_follow and follows)]
    else:
        kinds = [("SEPARATE", round_up(depth, 4), rows_follow)]
        if window.x.dilation == 1 and window.x.stride <= window.x.size:
            kinds.append(("SLIDING", window.x.stride * window.y.size * source.channels, False))
    for kind, step, joins_rows in kinds:
        run = output.width * (output.height if joins_rows else 1)
        whole = round_up(run, 2) if 1 < run < _CHUNKS[-1] else 1
        moves = common.band_moves(op, source.channels, output.height) if kind == "SLIDING" else 0
        for chunk in sorted({whole, *(chunk for chunk in _CHUNKS if chunk <= run)}):
            size = (chunk - 1) * step + depth + moves * window.y.stride * source.channels
            yield _Windows(
                kind, step, chunk, joins_rows, moves, (round_up(size, 16) + _SPARE_BYTES) * (kind != "IN_PLACE")
            )


def _has_aligned_windows(source: View, windows: _Windows) -> bool:
    if windows.kind == "IN_PLACE":
        return common.is_aligned(source)
    return windows.step % 4 == 0 and (windows.moves == 0 or source.channels % 4 == 0)


def _left_over(run: int, windows: _Windows, routines: Multiplication) -> int:
    """The pixels of a run that fill no tile."""
    return run % windows.chunk % routines.tile


def _cycles(
    op: Convolution, output: View, windows: _Windows, routines: Multiplication, copy: Routine | None, core: Core
) -> float:
    runs = 1 if windows.joins_rows else output.height
    run, channels = output.width * output.height // runs, op.input_image[3]
    chunks = divide_up(run, windows.chunk)
    alone = _left_over(run, windows, routines) if routines.tile else run
    cycles = alone * routines.pixel_cycles + (run - alone) * routines.tiled_cycles
    cycles += chunks * _CYCLES_PER_CHUNK * core.timings.compiled
    if windows.kind == "SLIDING":
        cycles += chunks * common.band_cycles(
            op,
            (divide_up(run, chunks) - 1) * op.window.x.stride + op.window.x.size,
            channels,
            windows.moves,
            copy,
            core,
        )
    elif windows.kind == "SEPARATE":
        cycles += run * (common.band_cycles(op, op.window.x.size, channels, 0, copy, core) + 40 * core.timings.compiled)
    return runs * cycles
