"""The kernel for layers that reduce a whole image to one pixel. It takes a few rows at a time, into sums that the
plan keeps, so that the image need not exist."""

import math
from dataclasses import replace
from typing import Any

from arenac.board import Core
from arenac.graph import Operator
from arenac.graph.convolution import Convolution, Dense, Depthwise, WeightedSum
from arenac.graph.pooling import Pool
from arenac.graph.reduce import QuantizedSum
from arenac.graph.window import Axis, Window
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.common import requantization_fields
from arenac.kernels.native.packing import Order, Packing, prepare
from arenac.kernels.views import operand

_CYCLES_PER_INPUT = {"values": (4.5, 6), "maxima": (7, 8), "products": (9, 11), "dot_products": (2.6, 8)}
"""With the DSP extension, and without."""
_CYCLES_PER_SUM, _CYCLES_PER_OUTPUT = 16, 60


def summing_kernel(op: Operator, core: Core, row_bytes: int) -> Kernel | None:
    """`row_bytes` is what the input's producer writes at a time. None if the layer is no such reduction."""
    if (
        not isinstance(op, Pool | QuantizedSum | WeightedSum)
        or not _is_int8(op)
        or op.input.size % row_bytes
        or op.input.size == row_bytes
    ):
        return None
    fields, rows, channels = _fields(op), op.input.size // row_bytes, op.output.size
    if fields is None or (fields["add"] != "dot_products" and row_bytes % channels):
        return None
    weights, tables = _constants(op) if isinstance(op, WeightedSum) else (None, ())
    kind = fields["add"]
    layer = {"rows": rows, "row_bytes": row_bytes, "channels": channels} | fields | {"add": f"arenac_add_{kind}"}
    work = max(op.macs, op.input.size) * _CYCLES_PER_INPUT[kind][not core.dsp]
    arguments = ("input", "output", "weights" if weights else "NULL", "scratch", "&slice")
    return Kernel(
        op,
        "running sums",
        native_call("summing", "arenac_summing.h", layer, *arguments),
        (operand(op.input, (1, rows, 1, row_bytes), {}, outputs_per_channel=None),),
        replace(operand(op.output, (1, 1, 1, channels), {}), rows=Axis(padding=rows - 1)),
        int(work + channels * (rows * _CYCLES_PER_SUM + _CYCLES_PER_OUTPUT)),
        sources=("arenac_summing.c",),
        weights=weights,
        tables=tables,
        scratch=4 * channels,
        summed_rows=rows,
    )


def _is_int8(op: Pool | QuantizedSum | WeightedSum) -> bool:
    return (
        op.input.type == "int8"
        if isinstance(op, Pool)
        else op.is_plain_int8
        if isinstance(op, WeightedSum)
        else op.is_int8_mean
    )


def _fields(op: Pool | QuantizedSum | WeightedSum) -> dict[str, Any] | None:
    if isinstance(op, QuantizedSum):
        if not op.axes or math.prod(op.input.shape[: op.axes[-1] + 1]) != op.count:
            return None
        return {"add": "values", "start": op.bias, **requantization_fields(op.requantization)}
    if isinstance(op, Pool):
        if not _is_one_whole_window(op.window, op.input.shape, op.output.shape):
            return None
        bounds, count = {"low": op.low, "high": op.high}, op.window.taps
        if op.is_average:
            return {"add": "values", "divisor": count, "range": bounds}
        return {"add": "maxima", "start": -128, "divisor": 1, "range": bounds}
    is_dense = isinstance(op, Dense) and op.output.size == op.channels
    if not is_dense and not _is_one_whole_window(op.window, op.input_image, op.output_image):
        return None
    if isinstance(op, Depthwise) and op.depth_multiplier > 1:
        return None
    scaling = op.requantization
    if scaling.rounds_once:
        return None
    return {
        "add": "dot_products" if isinstance(op, Convolution) else "products",
        "records": "$records",
        "range": {"zero_point": scaling.zero_point, "low": scaling.low, "high": scaling.high},
    }


def _is_one_whole_window(window: Window, source: tuple[int, ...], output: tuple[int, ...]) -> bool:
    covers = all(
        (axis.size, axis.extent, axis.padding) == (n, n, 0)
        for axis, n in zip((window.y, window.x), source[1:3], strict=True)
    )
    return covers and output[:3] == (1, 1, 1)


def _constants(op: WeightedSum) -> tuple[Constant, tuple[Constant, ...]]:
    filters = prepare(op)
    weights = filters.weights.reshape(op.channels, -1)
    in_order = weights.T if isinstance(op, Depthwise) else weights
    return Constant("weights", in_order.ravel()), (
        Constant("records", filters.records(Packing(Order.PLAIN, 1)).ravel()),
    )
