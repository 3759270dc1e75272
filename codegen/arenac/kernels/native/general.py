"""Native kernels for the layers with weights beyond plain int8. runtime_c/kernels/arenac_general.h describes them."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from arenac.board import Core
from arenac.graph import Array, Tensor
from arenac.graph.accumulation import FloatArithmetic, IntegerArithmetic, Rounding
from arenac.graph.convolution import Convolution, Dense, Depthwise, TransposedConvolution, WeightedSum, phases
from arenac.graph.window import Axis
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.bands import banded
from arenac.kernels.native.convolution import convolutions
from arenac.kernels.native.depthwise import depthwise
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.products import are_halves, products_of
from arenac.kernels.native.routines import float_bounds
from arenac.kernels.native.winograd import winograd
from arenac.kernels.views import Layouts, Operand, operand
from arenac.support.units import divide_up, round_up

_HEADER = "arenac_general.h"
_POINTER_BYTES = 8
"""As on a PC, which runs the same plan."""
_SUM_BYTES = 16 * 8
_INTEGER_SOURCES = ("arenac_general_integer.c", "arenac_dot.c")
_FLOAT_ROUTINES = {4: "arenac_multiply_floats", 2: "arenac_multiply_by_halves", 1: "arenac_multiply_by_bytes"}


@dataclass(frozen=True)
class _Weights:
    constant: Constant | None
    item_size: int
    filter_bytes: int
    tap_bytes: int
    channel_step: int | None
    by_taps: bool = False
    """They are for a depthwise routine."""


def whole(tensor: Tensor) -> Operand:
    """An operand that every slice reads all of."""
    channels = tensor.shape[-1] if tensor.shape else 1
    height = tensor.size // channels
    return operand(tensor, (1, height, 1, channels), {}, Axis(size=height, stride=0), outputs_per_channel=None)


def factor_words(arithmetic: IntegerArithmetic) -> Array:
    """Each channel's factor, as arenac_rounding describes it."""
    if arithmetic.rounding == Rounding.WIDE:
        return np.stack([arithmetic.multiplier.short_mantissa, arithmetic.multiplier.short_shift], 1)
    if arithmetic.rounding == Rounding.ONCE:
        limits = (min(math.ceil(256 / max(factor, 256 / (2**31 - 1))), 2**31 - 1) for factor in arithmetic.factors)
        pairs = zip(arithmetic.factors, limits, strict=True)
        return np.array([[*divmod(math.ceil(factor * 2**53), 2**31), saturating] for factor, saturating in pairs])
    multiplier = arithmetic.multiplier
    return np.stack([multiplier.mantissa, multiplier.left_shift, multiplier.right_shift], 1)


def range_fields(arithmetic: IntegerArithmetic) -> dict[str, int]:
    return {"zero_point": arithmetic.zero_point, "low": arithmetic.low, "high": arithmetic.high}


@kernels.register
def weighted_kernels(op: WeightedSum, request: Request) -> list[Kernel]:
    if isinstance(op, Depthwise) and op.is_plain_int8:
        op = op.as_convolution() or op
    if isinstance(op, Dense) and (bands := banded(op, request)):
        return bands
    if isinstance(op, Convolution) and (products := products_of(op, request)):
        return [*convolutions(op, request, products), *winograd(op, request)]
    return (depthwise(op, request) if isinstance(op, Depthwise) else []) or general_kernels(op, request)


def general_kernels(op: WeightedSum, request: Request) -> list[Kernel]:
    """With the widest tile, and for less scratch with one pixel at a time."""
    is_transposed = isinstance(op, TransposedConvolution)
    if set(request.layouts) & {*op.inputs[1:], *([op.output] if is_transposed else [])}:
        return []
    weights = _weights(op, request.goal)
    lacks_registers = request.core.is_arm and not request.core.dsp
    is_one_pixel = weights.by_taps or lacks_registers or math.prod(op.output_image[1:3]) == 1
    tiles = [1] if is_one_pixel else [4 if op.input.type == "float32" else 2, 1]
    tables = _tables(op, weights)
    return [_kernel(op, request, weights, tables, tile) for tile in tiles]


def _weights(op: WeightedSum, goal: str) -> _Weights:
    if not op.weights.size:
        size = op.inputs[1].item_size
        if isinstance(op, Depthwise):
            return _Weights(None, size, 4 * size, op.channels * size, None, by_taps=True)
        return _Weights(None, size, op.window.taps * op.depth * size, op.depth * size, None)
    if op.groups > 1 and op.depth == 1:
        return _depthwise_weights(op, op.weights)
    rows = _by_phase(op, op.weights) if isinstance(op, TransposedConvolution) else op.weights.reshape(op.channels, -1)
    if goal != "speed" and are_halves(rows):
        rows = rows.astype(np.float16).view(np.int16)
    # Each channel starts on a word. The routine for integers reads four at a time, from the start of any phase.
    spare = 3 if isinstance(op, TransposedConvolution) and op.input.type != "float32" and op.depth % 4 else 0
    rows = np.pad(rows, [(0, 0), (0, round_up(rows.shape[1] + spare, 4 // rows.itemsize) - rows.shape[1])])
    size, step = rows.itemsize, math.gcd(op.channels, 4)
    return _Weights(Constant("weights", rows.ravel()), size, rows.shape[1] * size, op.depth * size, step)


def _depthwise_weights(op: WeightedSum, weights: Array) -> _Weights:
    """In blocks of four channels, tap by tap."""
    rows, step = weights.reshape(op.channels, -1), math.lcm(4, op.channels // op.groups)
    if isinstance(op.arithmetic, FloatArithmetic) and op.arithmetic.scales is not None:
        rows = rows * op.arithmetic.scales[:, None]
    blocks = np.pad(rows, [(0, -op.channels % step), (0, 0)]).reshape(-1, 4, op.window.taps).swapaxes(1, 2)
    size = blocks.itemsize
    return _Weights(Constant("weights", blocks.ravel()), size, blocks[0].nbytes, 4 * size, step, by_taps=True)


def _by_phase(op: TransposedConvolution, weights: Array) -> Array:
    down, across = phases(op.window.y, op.output.shape[1]), phases(op.window.x, op.output.shape[2])
    taps = [y * op.window.x.size + x for row in down for column in across for y in row.taps for x in column.taps]
    return weights.reshape(op.channels, op.window.taps, -1)[:, taps or [0]].reshape(op.channels, -1)


def _tables(op: WeightedSum, weights: _Weights) -> tuple[Constant, ...]:
    arithmetic, tables, bias_type = op.arithmetic, [], "float32"
    if isinstance(arithmetic, IntegerArithmetic):
        bias_type = "int64" if arithmetic.rounding == Rounding.WIDE else "int32"
        tables.append(Constant("factors", factor_words(arithmetic).astype(np.int32).ravel()))
    elif arithmetic.scales is not None and not weights.by_taps:
        tables.append(Constant("scales", np.pad(arithmetic.scales, (0, 3))))
    return tuple(tables if not op.bias.size else [Constant("bias", op.bias.astype(bias_type)), *tables])


def _arithmetic_fields(op: WeightedSum, weights: _Weights) -> dict[str, Any]:
    arithmetic = op.arithmetic
    if isinstance(arithmetic, FloatArithmetic):
        scales = "NULL" if arithmetic.scales is None or weights.by_taps else "$scales"
        return {"real": {**float_bounds(arithmetic.low, arithmetic.high), "scales": scales}}
    flip, factors = 128 * (op.input.type == "int8"), factor_words(arithmetic)
    fields = {
        "input_flip": flip,
        "input_zero_point": op.input.zero_point + flip,
        "weight_zero_point": op.weight_zero_point,
        "rounding": f"ARENAC_ROUND_{arithmetic.rounding.value}",
        "factors": "$factors",
        "factor_step": factors.shape[1] if len(factors) > 1 else 0,
        "range": range_fields(arithmetic),
    }
    return {"integer": fields}


def _transposed_operands(op: WeightedSum, layouts: Layouts) -> tuple[Operand, Operand]:
    """A row of the output's view is a stride of its rows, or all of them if that leaves some over."""
    batches, height, width, channels = op.output_image
    if height % op.window.y.stride:
        rows, band = Axis(size=op.input_image[1], stride=0), height
    else:
        spans = [phase.window.span(0, 1) for phase in phases(op.window.y, height) if phase.taps]
        first, end = min([0, *(span.start for span in spans)]), max([1, *(span.stop for span in spans)])
        rows, band = Axis(size=end - first, padding=-first), op.window.y.stride
    source = operand(op.input, op.input_image, layouts, rows, outputs_per_channel=None)
    return source, operand(op.output, (batches, height // band, band * width, channels), {})


def _kernel(op: WeightedSum, request: Request, weights: _Weights, tables: tuple[Constant, ...], tile: int) -> Kernel:
    is_float, is_transposed = op.input.type == "float32", isinstance(op, TransposedConvolution)
    y, x, size, each = op.window.y, op.window.x, op.input.item_size, op.channels // op.groups
    output = pixels = operand(op.output, op.output_image, request.layouts)
    if is_transposed:
        source, output = _transposed_operands(op, request.layouts)
        taps, pads = divide_up(y.size, y.stride) * divide_up(x.size, x.stride), True
    else:
        source = operand(op.input, op.input_image, request.layouts, y, each if weights.by_taps else None)
        taps, pads = op.window.taps, op.reaches_padding
    pointer_bytes = _POINTER_BYTES * tile * taps
    padding_bytes = round_up(size * (op.groups if weights.by_taps else op.depth), 8) * pads
    widens = not is_float and not weights.by_taps
    room = 0 if is_float else tile * (_SUM_BYTES + 2 * round_up(taps * op.depth, 4) * widens)
    if weights.by_taps:
        routine = "arenac_filter_floats" if is_float else "arenac_filter_integers"
    else:
        routine = _FLOAT_ROUTINES[weights.item_size] if is_float else "arenac_multiply_integers"
    layer: dict[str, Any] = {
        "input": source.view.fields(),
        "output": pixels.view.fields(),
        **asdict(op.window),
        "item_size": size,
        "depth": op.depth,
        "multiplier" if weights.by_taps else "group_channels": each,
        "filter_bytes": weights.filter_bytes,
        "tap_bytes": weights.tap_bytes,
        "tile": tile,
        "pointer_bytes": pointer_bytes,
        "padding_bytes": padding_bytes,
        "padding_value": 0 if is_float else op.input.zero_point,
        "multiply": routine,
        "arithmetic": _arithmetic_fields(op, weights),
    }
    sources = ["arenac_general.c", *(["arenac_general_float.c"] if is_float else _INTEGER_SOURCES)]
    if is_transposed:
        layer = {"general": layer, "rows": asdict(source.rows), "band_height": op.output_image[1] // output.view.height}
        sources.append("arenac_transposed.c")
    names = {1: ["input"], 2: ["first", "second"], 3: ["input_0", "input_1", "input_2"]}[len(op.inputs)]
    operands = "weights" if weights.constant else names[1], names[-1] if not op.bias.size else "$bias"
    kind = "depthwise" if weights.by_taps else "dense" if op.window.is_pointwise and not is_transposed else "conv"
    driver = "transposed" if is_transposed else "general"
    return Kernel(
        op,
        f"{op.input.type} {kind} x{tile}",
        native_call(driver, _HEADER, layer, names[0], "output", *operands, "scratch", "&slice"),
        (source, *map(whole, op.inputs[1:])),
        output,
        _cycles(op, request.core, weights, tile),
        sources=tuple(sources),
        weights=weights.constant,
        tables=tables,
        scratch=pointer_bytes + padding_bytes + room,
        channel_step=weights.channel_step,
        overread=-weights.filter_bytes % 4 * widens,
    )


def _cycles(op: WeightedSum, core: Core, weights: _Weights, tile: int) -> int:
    """From counts of instructions."""
    each, is_fast = op.channels // op.groups, core.dsp or not core.is_arm
    if op.input.type == "float32" and not core.fpu:
        per_product, per_output = 190 * (1 if weights.by_taps else max(1, 4 / each)), 300
    elif op.input.type == "float32":
        loads = (2 if weights.item_size == 4 else 4) / tile
        per_product, per_output = 6 if weights.by_taps else (3.2 + loads) * max(1, 4 / each), 25
    elif weights.by_taps:
        per_product, per_output = (6, 50) if is_fast else (14, 110)
    else:
        products, widening, per_output = (0.7 + 1.4 / tile, 4, 60) if is_fast else (7, 16, 130)
        per_product = products * max(1, 2 / each) + widening / each
    aimed_taps = op.macs / op.depth / (op.channels if weights.by_taps else each)
    return int(core.timings.compiled * (op.macs * per_product + op.output.size * per_output + 14 * aimed_taps))
