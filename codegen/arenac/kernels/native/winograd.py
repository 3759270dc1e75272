"""3x3 convolutions by Winograd's F(2x2, 3x3): 16 multiplications for a tile of four outputs, instead of 36.

It is exact in integers, since the transformed weights are four times the usual ones. They take 3.6 times the flash, so
only --optimize speed offers it. runtime_c/kernels/arenac_winograd.h has the layouts.
"""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from arenac.graph import Array
from arenac.graph.convolution import Convolution
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native import common
from arenac.kernels.native.dsp.winograd import MOST_CHANNELS, SUMS_BYTES, TileRow, multiplying, transforming
from arenac.kernels.native.families import Request
from arenac.kernels.native.jobs import CopyJob
from arenac.kernels.native.packing import Filters, Order, Packing, prepare
from arenac.support.units import divide_up

_WEIGHT_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]])
_WIDEST_CHUNK, _TILE_ROWS = 32, (1, 2, 4)
_MOST_TILE_BYTES = 16 << 10
_MOVES = 7
_PACKING = Packing(Order.PAIRED, 4)
_CYCLES_PER_CALL = 20


def winograd(op: Convolution, request: Request) -> Iterator[Kernel]:
    """One for each chunk of tiles that is transformed at once. A larger chunk reads the weights less often."""
    core, style, window = request.core, request.style, op.window
    source, output = common.operands(op, request.layouts, outputs_per_channel=None)
    view, channels = output.view, source.view.channels
    is_plain = all((axis.size, axis.stride, axis.dilation) == (3, 1, 1) for axis in (window.y, window.x))
    has_quads = channels % 4 == view.channels % 4 == 0 and max(channels, view.pixel_stride // 8) <= MOST_CHANNELS
    suits_core = style.spends and core.dsp and not core.helium
    if not (suits_core and op.is_plain_int8 and is_plain and has_quads and view.width >= 4):
        return
    filters = prepare(op)
    weights = Constant("weights", _packed(filters))
    copy = common.generators(core).copy(CopyJob(channels, source.view.pixel_stride, 4 * channels, True), style)
    assert copy
    tile_rows, widths = divide_up(view.height, 2), range(4, min(view.width, _WIDEST_CHUNK) + 1, 4)
    best = min(reversed(widths), key=lambda width: divide_up(view.width, width) * (width + 1))
    for width in sorted({4, best}):
        row = TileRow(width // 4, channels, view.pixel_stride)
        routines = {"copy": copy, "convert": transforming(row, style)}
        routines["multiply"] = multiplying(row, filters.scaling, style)
        band = common.band_fields(op, source.view, channels, _MOVES, routines)
        band |= {name: asdict(getattr(window, name)) | {"size": 4, "stride": 2} for name in ("y", "x")}
        band_bytes = (4 * (width + 2) + 2 * _MOVES) * channels
        each = routines["convert"].cycles() + 2.25 * copy.cycles(pixels=width + 2) + 160 * core.timings.compiled
        each += view.channels // 4 * (routines["multiply"].cycles() + _CYCLES_PER_CALL * core.timings.compiled)
        for rows in _TILE_ROWS:
            if rows > 1 and (rows > tile_rows or rows * row.tile_bytes > _MOST_TILE_BYTES):
                break
            layer = {
                "band": band,
                "output": view.fields(),
                **{"chunk_width": width, "chunk_height": 2 * rows, "band_bytes": band_bytes},
                "packing": _PACKING.fields(filters.scaling),
                "convert": common.routine_field("convert", "arenac_transform_tiles", routines),
                "multiply": common.routine_field("multiply", "arenac_multiply_tiles", routines),
            }
            yield Kernel(
                op,
                f"winograd {2 * rows}x{width}",
                native_call("winograd", "arenac_winograd.h", layer, "input", "output", "weights", "scratch", "&slice"),
                (source,),
                output,
                cycles=int(output.batches * tile_rows * divide_up(view.width, width) * each),
                sources=("arenac_winograd.c", "arenac_band.c", "arenac_weighted.c"),
                weights=weights,
                routines=tuple(routines.items()),
                scratch=band_bytes + SUMS_BYTES + rows * row.tile_bytes,
                channel_step=4,
                pixels_per_sweep=2 * rows * width,
            )


def _packed(filters: Filters) -> Array:
    transformed = np.einsum("iy,oyxc,jx->oijc", _WEIGHT_TRANSFORM, filters.weights, _WEIGHT_TRANSFORM, optimize=True)
    blocks = len(transformed) // 4
    # SXTB16 pairs the inputs 0 and 2 of a word, and then 1 and 3.
    pairs = transformed.reshape(blocks, 4, -1, 2, 2).transpose(0, 2, 4, 1, 3).astype("<i2", order="C")
    records = filters.records(_PACKING).reshape(blocks, -1)
    return np.concatenate([pairs.reshape(blocks, -1).view("<u4"), records], 1).ravel()
