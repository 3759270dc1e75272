"""Native kernels that work along some axes: reductions, running sums, softmax and normalisation."""

import math
from functools import singledispatch
from itertools import groupby
from typing import Any

import numpy as np

from arenac.graph import Operator, Tensor
from arenac.graph.reduce import SEARCHES, AlongAxes, Fold, QuantizedProduct, QuantizedSum, Reduction, RunningSum
from arenac.graph.softmax import (
    AlongLastAxis,
    FloatSoftmax,
    L2Normalization,
    LogSoftmax,
    Softmax,
    Softmax16,
    TopPositions,
)
from arenac.graph.tensor import limits
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.common import multiplier_fields, requantization_fields
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.routines import Work, element_type
from arenac.kernels.views import Operand, operand
from arenac.reference.softmax import exponentials, softmax_16_tables
from arenac.support.c_literals import c_float

_INTEGERS, _FLOATS, _NORMALIZING = "arenac_reduce_integers.c", "arenac_reduce_float.c", "arenac_normalize.c"
_CYCLES_PER_CALL = 70


def _axes(op: AlongAxes | AlongLastAxis) -> tuple[int, ...]:
    return op.axes if isinstance(op, AlongAxes) else (len(op.input.shape) - 1,)


def _row_axes(op: AlongAxes | AlongLastAxis) -> int:
    """How many leading axes make the rows: those that are kept, up to the ones that image_shape() takes."""
    rank = len(op.input.shape)
    return max(0, min((rank - 1 - (rank > 3), *(axis for axis in _axes(op) if op.input.shape[axis] > 1))))


def row_count(op: AlongAxes | AlongLastAxis) -> int:
    return math.prod(op.input.shape[: _row_axes(op)])


@kernels.register(QuantizedProduct)
@kernels.register(Reduction)
@kernels.register(RunningSum)
@kernels.register(LogSoftmax)
@kernels.register(Softmax16)
@kernels.register(FloatSoftmax)
@kernels.register(L2Normalization)
@kernels.register(TopPositions)
def axes_kernels(op: AlongAxes | AlongLastAxis, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    work, shape, axes = _work(op), op.input.shape, _axes(op)
    keeps_axes = isinstance(op, RunningSum | AlongLastAxis)
    result = op.output.shape if keeps_axes else tuple(1 if axis in axes else n for axis, n in enumerate(shape))
    walks: dict[bool, list[dict[str, int]]] = {False: [], True: []}
    inner_first = [axis for axis in reversed(range(_row_axes(op), len(shape))) if shape[axis] > 1]
    for is_along, group in groupby(inner_first, key=lambda axis: axis in axes):
        merged = list(group)
        walk = {
            "extent": math.prod(shape[axis] for axis in merged),
            "input_stride": math.prod(shape[merged[0] + 1 :]) * op.input.item_size,
            "output_stride": math.prod(result[merged[0] + 1 :]) * op.output.item_size,
        }
        walks[is_along].append(walk)
    source, output = (_in_rows(tensor, row_count(op)) for tensor in (op.input, op.output))
    layer = {
        "input_row_stride": source.view.row_stride,
        "output_row_stride": output.view.row_stride,
        **({"kept": walks[False]} if walks[False] else {}),
        "along": walks[True] or [{"extent": 1, "input_stride": op.input.item_size}],
        "run": f"arenac_{work.function}",
        **work.parameter_field,
    }
    calls = op.input.size // math.prod(shape[axis] for axis in axes)
    kernel = Kernel(
        op,
        work.label,
        work.declared_before(native_call("axes", "arenac_axes.h", layer, "input", "output", "&slice")),
        (source,),
        output,
        cycles=work.cycles_on(request.core, op.input.size) + _CYCLES_PER_CALL * calls,
        sources=("arenac_axes.c", work.source),
        tables=work.tables,
        in_place=keeps_axes and op.input.type == op.output.type and not isinstance(op, TopPositions),
    )
    return [kernel]


def _in_rows(tensor: Tensor, rows: int) -> Operand:
    channels = math.gcd(tensor.size // rows, tensor.shape[-1] if tensor.shape else 1)
    return operand(tensor, (1, rows, tensor.size // rows // channels, channels), {}, outputs_per_channel=None)


@singledispatch
def _work(op: Operator) -> Work:
    raise NotImplementedError(op.name)


def _source(op: Operator) -> str:
    return _FLOATS if op.input.type == "float32" else _INTEGERS


@_work.register
def _reduction(op: Reduction) -> Work:
    head = f"{op.fold.value}_{op.input.type.replace('bool', 'uint8')}", _source(op), 10
    if op.fold in SEARCHES:
        return Work(*head, "arenac_element_type", element_type(op.output))
    return Work(*head, "int32_t", op.count) if op.fold is Fold.MEAN else Work(*head)


@_work.register
def _top_positions(op: TopPositions) -> Work:
    count = op.output.shape[-1]
    moves = count**2 * math.log(2 * op.depth / count) / 2 / op.depth  # for each input, if they come in random order
    return Work(f"top_{op.input.type}", _source(op), 14 + 10 * moves, "int32_t", count)


@_work.register
def _quantized_sum(op: QuantizedSum) -> Work:
    fields = {"bias": op.bias, **requantization_fields(op.requantization)}
    return Work(f"sum_{op.input.type}", _INTEGERS, 7, "arenac_summation", fields)


@_work.register
def _quantized_product(op: QuantizedProduct) -> Work:
    by = op.requantization.multiplier
    mantissa, shift = int(by.short_mantissa[0]), int(by.short_shift[0])
    bounds = requantization_fields(op.requantization)["range"]
    fields = {"zero_point": op.input.zero_point, "mantissa": mantissa, "shift": shift, "range": bounds}
    return Work(f"reduce_prod_{op.input.type}", _INTEGERS, 50, "arenac_factors", fields)


@_work.register
def _running_sum(op: RunningSum) -> Work:
    fields: dict[str, Any] = {"exclusive": op.exclusive, "reverse": op.reverse, "type": element_type(op.input)}
    if op.requantization:
        fields |= {"zero_point": op.input.zero_point, "scaling": requantization_fields(op.requantization)}
    name, cycles = ("cumsum_float32", 15) if op.input.type == "float32" else ("cumsum_integers", 60)
    return Work(name, _source(op), cycles, "arenac_running_sum", fields)


@_work.register(Softmax)
@_work.register(LogSoftmax)
def _exponentiating(op: Softmax | LogSoftmax) -> Work:
    table = Constant("exponentials", np.trim_zeros(exponentials(op), "b").astype(np.int32))
    low, high = limits(op.output.type)
    fields: dict[str, Any] = {"input_type": element_type(op.input), "output_type": element_type(op.output)}
    fields |= {"low": low, "high": high, "exponentials": "$exponentials", "table_size": table.data.size}
    if isinstance(op, LogSoftmax):
        fields |= {"radius": op.radius, "multiplier": multiplier_fields(op.multiplier)}
        fields["inverse"] = multiplier_fields(op.inverse_multiplier)
    return Work(
        "log_softmax_bytes" if isinstance(op, LogSoftmax) else "softmax_bytes",
        _NORMALIZING,
        85,
        "arenac_exponentiation",
        fields,
        (table,),
    )


@_work.register
def _softmax_16(op: Softmax16) -> Work:
    tables = tuple(map(Constant, ("exponentials", "reciprocals"), softmax_16_tables(op)))
    fields = {"multiplier": multiplier_fields(op.multiplier), **{table.name: f"${table.name}" for table in tables}}
    return Work("softmax_int16", _NORMALIZING, 60, "arenac_softmax_tables", fields, tables)


@_work.register
def _float_softmax(op: FloatSoftmax) -> Work:
    if op.is_logarithm:
        return Work("log_softmax_float32", _FLOATS, 130)
    return Work("softmax_float32", _FLOATS, 145, "float", c_float(op.beta))


@_work.register
def _normalization(op: L2Normalization) -> Work:
    name = f"l2_normalization_{op.input.type}"
    if op.input.type == "float32":
        return Work(name, _FLOATS, 30)
    return Work(name, _NORMALIZING, 35, "int32_t", op.input.zero_point)
