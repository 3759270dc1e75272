"""Native kernels for convolution and dense layers: one for each way to find the windows, and each size of chunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from arenac.asm import Routine
from arenac.board import Core
from arenac.graph.convolution import Convolution
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native import common
from arenac.kernels.native.expanding import expanding
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import Multiplication
from arenac.kernels.native.packing import Packing
from arenac.kernels.native.products import Products
from arenac.kernels.views import View
from arenac.support.units import divide_up, round_up

_CHUNKS = (1, 2, 4, 6, 8, 12, 16, 20, 24, 32)
_CYCLES_PER_CHUNK = 45
_SMALLEST_CACHE = 4096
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
    gathering: float
    """The part of the cycles that goes into finding the windows."""
    scratch: int
    rows: int | None

    @property
    def pixels_per_sweep(self) -> int:
        return self.windows.chunk if self.routines.sweeps_once else self.routines.tile or 1

    def misses_less_than(self, other: "_Way") -> bool:
        """It is about as fast, and sweeps the weights half as often."""
        return self.pixels_per_sweep >= 2 * other.pixels_per_sweep and self.cycles < 1.05 * other.cycles


def convolutions(op: Convolution, request: Request, products: Products) -> list[Kernel]:
    """For each height of call, each takes more scratch than the one before, and is faster by enough to be worth it."""
    core, style, size = request.core, request.style, op.input.item_size
    source, output = common.operands(op, request.layouts, outputs_per_channel=None)
    pixel = replace(source.view, channels=source.view.channels * size)  # a band knows only bytes
    depth, stride = op.window.taps * pixel.channels, output.view.pixel_stride
    copying = common.copy_routine(op, pixel, pixel.channels, request)

    may_miss = core.timings.width > 1 and op.weights.nbytes > _SMALLEST_CACHE

    @cache
    def multiplications(step: int, chunk: int) -> list[Multiplication]:
        return list(products.multiplications(step, chunk, stride))

    def worthwhile(rows: int | None, height: int) -> list[_Way]:
        view = replace(output.view, height=height)

        def way(windows: _Windows, routines: Multiplication) -> _Way:
            calls = output.batches * output.view.height / height
            gathering = calls * _gathering_cycles(op, view, windows, copying.get("copy"), core)
            cycles = int(gathering + calls * _multiplying_cycles(view, windows, routines))
            return _Way(windows, routines, cycles, gathering, windows.band_bytes + routines.converted_bytes, rows)

        every = list(_windows(op, pixel, view, depth))
        ways = [way(windows, each) for windows in every for each in multiplications(windows.step, windows.chunk)]
        ways = ways or [way(windows, products.in_c(windows.step, windows.chunk, stride)) for windows in every]
        kept: list[_Way] = []
        for each in sorted(ways, key=lambda each: (each.scratch, each.cycles)):
            is_faster = not kept or each.cycles < _WORTH_MORE_SCRATCH[style.spends] * kept[-1].cycles
            if is_faster or (may_miss and each.misses_less_than(kept[-1])):
                kept.append(each)
        return kept

    @cache
    def weights(packing: Packing) -> Constant:
        return Constant("weights", products.narrow_blocks(packing).ravel())

    @cache
    def block_words(packing: Packing) -> int:
        return int(products.blocks(packing).shape[1])

    def kernel(way: _Way) -> Kernel:
        windows, routines, has_band = way.windows, dict(way.routines.routines), way.windows.kind != "IN_PLACE"
        routines |= copying if has_band else {}
        run = output.view.width * (output.view.height if windows.joins_rows else 1)
        is_fixed = not windows.joins_rows or output.view.height == 1  # else a slice can leave any number over
        if "multiply_tiles" in routines and is_fixed and not _left_over(run, windows, way.routines):
            routines.pop("multiply_pixel", None)
        band = common.band_fields(op, pixel, pixel.channels, windows.moves, routines)
        is_aligned = core.helium or _has_aligned_windows(pixel, windows)
        layer = {
            "band": band if has_band else {key: band[key] for key in ("input", "y", "x")},
            "output": output.view.fields(),
            "windows": f"ARENAC_{windows.kind}",
            "joins_rows": windows.joins_rows,
            **{"depth": depth // size, "step": windows.step, "chunk": windows.chunk, "tile": way.routines.tile or 1},
            "band_bytes": windows.band_bytes,
            **products.fields(way.routines.packing),
            "convert": common.routine_field("convert", "NULL", routines, is_aligned),
        }
        names = {"multiply_tiles": "multiply_tiles" if way.routines.tile else "multiply_pixel"}
        names["multiply_pixel"] = "multiply_pixel" if "multiply_pixel" in routines else names["multiply_tiles"]
        layer |= {
            field: common.routine_field(name, products.twin, routines, is_aligned) for field, name in names.items()
        }
        scratch = "scratch" if way.scratch else "NULL"
        kind = "dense" if op.window.is_pointwise and windows.chunk == 1 else "conv"
        return Kernel(
            op,
            f"{kind} x{windows.chunk}" if size == 1 else f"{op.input.type} {kind} x{windows.chunk}",
            native_call("conv", common.HEADER, layer, "input", "output", "weights", scratch, "&slice"),
            (source,),
            output,
            way.cycles,
            sources=("arenac_conv.c", "arenac_band.c", *products.sources),
            weights=weights(way.routines.packing),
            routines=tuple(routines.items()),
            scratch=way.scratch,
            channel_step=way.routines.packing.block_channels,
            overread=0 if has_band else way.routines.overread,
            rows=way.rows,
            pixels_per_sweep=way.pixels_per_sweep,
        )

    def offered(way: _Way) -> Iterable[Kernel]:
        if products.expansion is None:
            return [kernel(way)]
        words = block_words(way.routines.packing), products.record_words(way.routines.packing)
        return expanding(kernel(way), products.expansion, *words, way.gathering, core)

    heights = common.call_heights(op, request.call_rows)
    return [each for rows, height in heights.items() for way in worthwhile(rows, height) for each in offered(way)]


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


def _runs(output: View, windows: _Windows) -> tuple[int, int]:
    """How many runs of pixels are cut into chunks, and the length of each."""
    runs = 1 if windows.joins_rows else output.height
    return runs, output.width * output.height // runs


def _multiplying_cycles(output: View, windows: _Windows, routines: Multiplication) -> float:
    runs, run = _runs(output, windows)
    alone = _left_over(run, windows, routines) if routines.tile else run
    return runs * (alone * routines.pixel_cycles + (run - alone) * routines.tiled_cycles)


def _gathering_cycles(op: Convolution, output: View, windows: _Windows, copy: Routine | None, core: Core) -> float:
    (runs, run), across = _runs(output, windows), op.window.x
    chunks, pixel_bytes = divide_up(run, windows.chunk), op.input_image[3] * op.input.item_size
    cycles = chunks * _CYCLES_PER_CHUNK * core.timings.compiled
    if windows.kind == "SLIDING":
        columns = (divide_up(run, chunks) - 1) * across.stride + across.size
        cycles += chunks * common.band_cycles(op, columns, pixel_bytes, windows.moves, copy, core)
    elif windows.kind == "SEPARATE":
        cycles += run * (common.band_cycles(op, across.size, pixel_bytes, 0, copy, core) + 40 * core.timings.compiled)
    return runs * cycles
