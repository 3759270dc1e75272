"""Native kernels for depthwise layers."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from arenac.board import Core
from arenac.graph.convolution import Depthwise
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native import common, dsp, portable
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import FilterJob, Style
from arenac.kernels.native.packing import Filters, pack_depthwise, pack_sliding, prepare
from arenac.kernels.views import Operand
from arenac.support.units import divide_up, round_up

_CYCLES_PER_PIXEL, _CYCLES_PER_AIMED_TAP = 25, 10
_BYTES_PER_COLUMN, _BYTES_PER_PIXEL = 16, 42
_WIDEST_BAND = 64
_LARGEST_BAND = 2048
_BAND_WIDTHS = 4
_CYCLES_TO_AIM = 70


def depthwise(op: Depthwise, request: Request) -> list[Kernel]:
    core, layouts, style = request.core, request.layouts, request.style
    filters, operands = prepare(op), common.operands(op, layouts, op.depth_multiplier)
    general = _by_taps(op, filters, *operands, core, style)
    window = op.window
    is_three_by_three = window.y.size == window.x.size == 3 and window.x.dilation == 1 and window.x.stride <= 3
    if core.dsp and not core.helium and is_three_by_three and op.depth_multiplier == 1 and filters.scaling.is_simple:
        sliding = sorted(_sliding(op, filters, *operands, request), key=lambda each: (each.scratch, each.cycles))
        return [
            kernel
            for rows in common.call_heights(op, request.call_rows)
            for kernel in _ever_faster([replace(general, rows=rows), *(each for each in sliding if each.rows == rows)])
        ]
    return [general]


def _ever_faster(offered: list[Kernel]) -> list[Kernel]:
    return [each for i, each in enumerate(offered) if all(each.cycles < earlier.cycles for earlier in offered[:i])]


def _by_taps(op: Depthwise, filters: Filters, source: Operand, output: Operand, core: Core, style: Style) -> Kernel:
    taps, channels, view = op.window.taps, source.view.channels, output.view
    job = FilterJob(filters, taps, channels, op.depth_multiplier, common.is_aligned(source.view))
    routines = common.generators(core).filtering(job, style) or portable.filtering(job, style)
    lanes, padded = routines.packing.block_channels, op.reaches_padding
    layer = {
        "input": source.view.fields(),
        "output": view.fields(),
        **asdict(op.window),
        "input_zero_point": op.input.zero_point,
        "multiplier": op.depth_multiplier,
        "block_words": lanes * (taps + 12) // 4,
        "padded": padded,
        "packing": routines.packing.fields(filters.scaling),
        "filter": common.routine_field("filter", "arenac_filter", routines.routines, job.is_aligned),
    }
    aimed = min(view.width, op.window.x.extent if padded else 1) * taps * _CYCLES_PER_AIMED_TAP
    row_cycles = view.width * routines.pixel_cycles + core.timings.compiled * (aimed + view.width * _CYCLES_PER_PIXEL)
    return Kernel(
        op,
        f"depthwise 1x{lanes}",
        native_call("depthwise", common.HEADER, layer, "input", "output", "weights", "scratch", "&slice"),
        (source,),
        output,
        cycles=int(output.batches * view.height * row_cycles),
        sources=("arenac_depthwise.c", "arenac_weighted.c"),
        weights=Constant("weights", pack_depthwise(filters, routines.packing, op.depth_multiplier)),
        routines=tuple(routines.routines.items()),
        scratch=8 * taps + (round_up(channels, lanes) if padded else 0),
        channel_step=lanes * op.depth_multiplier,
        overread=routines.overread,
    )


def _sliding(op: Depthwise, filters: Filters, source: Operand, output: Operand, request: Request) -> Iterator[Kernel]:
    """One for each number of channels that a band can have, with the longest even chunks that fit."""
    view, stride, core = output.view, op.window.x.stride, request.core
    weights = Constant("weights", pack_sliding(filters))
    longest = request.style.loop_bytes // (_BYTES_PER_PIXEL + stride * _BYTES_PER_COLUMN)
    for channels in [n for n in range(min(view.channels, _WIDEST_BAND), 0, -1) if view.channels % n == 0][
        :_BAND_WIDTHS
    ]:
        most = min(longest, (_LARGEST_BAND // (3 * channels) - 3) // stride + 1)
        chunks = divide_up(view.width, max(1, most))
        pixels = divide_up(view.width, chunks)
        columns = (pixels - 1) * stride + 3
        slide = dsp.slide(filters, channels, pixels, stride, view.pixel_stride, request.style)
        if slide is None:
            continue
        routines = {"slide": slide, **common.copy_routine(op, source.view, channels, request)}
        for rows, height in common.call_heights(op, request.call_rows).items():
            moves = common.band_moves(op, channels, height)
            layer = {
                "band": common.band_fields(op, source.view, channels, moves, routines),
                "output": view.fields(),
                "chunk": pixels,
                "range": filters.scaling.fields(),
                "is_linear": filters.sliding_lines is not None,
                "slide": common.routine_field("slide", "arenac_slide", routines),
            }
            each = slide.cycles() + core.timings.compiled * (_CYCLES_PER_PIXEL + _CYCLES_TO_AIM / height)
            each += common.band_cycles(op, columns, channels, moves, routines["copy"], core)
            yield Kernel(
                op,
                f"depthwise {pixels}x1",
                native_call("sliding", common.HEADER, layer, "input", "output", "weights", "scratch", "&slice"),
                (source,),
                output,
                cycles=int(output.batches * view.height * chunks * (view.channels // channels) * each),
                sources=("arenac_sliding.c", "arenac_band.c", "arenac_weighted.c"),
                weights=weights,
                routines=tuple(routines.items()),
                scratch=(3 * columns + moves * op.window.y.stride) * channels,
                channel_step=channels,
                rows=rows,
                pixels_per_sweep=pixels,
            )
