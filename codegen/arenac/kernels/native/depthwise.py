"""Native kernels for depthwise layers."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from arenac.board import Core
from arenac.graph import Array
from arenac.graph.accumulation import FloatArithmetic
from arenac.graph.convolution import Depthwise
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native import common, dsp, floats, portable
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import Filtering, FilterJob
from arenac.kernels.native.packing import Filters, pack_depthwise, pack_sliding, prepare, prepare_int16
from arenac.kernels.views import Operand
from arenac.support.units import divide_up, round_up

_CYCLES_PER_PIXEL, _CYCLES_PER_AIMED_TAP = 25, 10
_BYTES_PER_COLUMN, _BYTES_PER_PIXEL = 16, 42
_WIDEST_BAND = 64
_LARGEST_BAND = 2048
_BAND_WIDTHS = 4
_CYCLES_TO_AIM = 70


def depthwise(op: Depthwise, request: Request) -> list[Kernel]:
    """There may be none for a layer that is not plain int8."""
    core, layouts, style = request.core, request.layouts, request.style
    operands, has_one_output = common.operands(op, layouts, op.depth_multiplier), op.depth_multiplier == 1
    is_usual = has_one_output and core.dsp and len(op.inputs) == 1
    if isinstance(op.arithmetic, FloatArithmetic):
        return [_of_floats(op, op.arithmetic, *operands, request)] if is_usual and core.fpu else []
    filters = prepare(op) if op.is_plain_int8 else prepare_int16(op) if is_usual else None
    if filters is None:
        return []
    job = FilterJob(
        filters, op.window.taps, op.input.shape[3], op.depth_multiplier, common.is_aligned(operands[0].view)
    )
    filtering = common.generators(core).filtering(job, style) or portable.filtering(job, style)
    fields = {"packing": filtering.packing.fields(filters.scaling), "input_zero_point": op.input.zero_point}
    weights = pack_depthwise(filters, filtering.packing, op.depth_multiplier)
    general = _by_taps(op, filtering, weights, fields, *operands, core)
    window = op.window
    is_three_by_three = window.y.size == window.x.size == 3 and window.x.dilation == 1 and window.x.stride <= 3
    if (
        core.dsp
        and not core.helium
        and is_three_by_three
        and has_one_output
        and op.is_plain_int8
        and filters.scaling.is_simple
    ):
        sliding = sorted(_sliding(op, filters, *operands, request), key=lambda each: (each.scratch, each.cycles))
        return [
            kernel
            for rows in common.call_heights(op, request.call_rows)
            for kernel in _ever_faster([replace(general, rows=rows), *(each for each in sliding if each.rows == rows)])
        ]
    return [general]


def _ever_faster(offered: list[Kernel]) -> list[Kernel]:
    return [each for i, each in enumerate(offered) if all(each.cycles < earlier.cycles for earlier in offered[:i])]


def _of_floats(op: Depthwise, how: FloatArithmetic, source: Operand, output: Operand, request: Request) -> Kernel:
    rows = op.weights.reshape(op.channels, -1) * (1 if how.scales is None else how.scales[:, None])
    weights = np.hstack(
        [floats.by_blocks(rows).astype("<f4", order="C").view("<u4"), floats.float_records(op.bias, how.low, how.high)]
    )
    filtering = floats.float_filtering(op.window.taps, op.channels, True, request.style)
    return _by_taps(op, filtering, weights.ravel(), {}, source, output, request.core)


def _by_taps(
    op: Depthwise,
    routines: Filtering,
    weights: Array,
    fields: Mapping[str, Any],
    source: Operand,
    output: Operand,
    core: Core,
) -> Kernel:
    taps, channels, view, size = op.window.taps, source.view.channels, output.view, op.input.item_size
    twin, twin_source = (
        ("arenac_filter_reals", "arenac_conv_float.c") if size == 4 else ("arenac_filter", "arenac_weighted.c")
    )
    lanes, padded = routines.packing.block_channels, op.reaches_padding
    layer = {
        "input": source.view.fields(),
        "output": view.fields(),
        **asdict(op.window),
        "item_size": size,
        "multiplier": op.depth_multiplier,
        "block_words": len(weights) // (divide_up(channels, lanes) * op.depth_multiplier),
        "padded": padded,
        **fields,
        "filter": common.routine_field("filter", twin, routines.routines, common.is_aligned(source.view)),
    }
    aimed = min(view.width, op.window.x.extent if padded else 1) * taps * _CYCLES_PER_AIMED_TAP
    row_cycles = view.width * routines.pixel_cycles + core.timings.compiled * (aimed + view.width * _CYCLES_PER_PIXEL)
    return Kernel(
        op,
        f"depthwise 1x{lanes}" if size == 1 else f"{op.input.type} depthwise 1x{lanes}",
        native_call("depthwise", common.HEADER, layer, "input", "output", "weights", "scratch", "&slice"),
        (source,),
        output,
        cycles=int(output.batches * view.height * row_cycles),
        sources=("arenac_depthwise.c", twin_source),
        weights=Constant("weights", weights),
        routines=tuple(routines.routines.items()),
        scratch=8 * taps + (size * round_up(channels, lanes) if padded else 0),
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
