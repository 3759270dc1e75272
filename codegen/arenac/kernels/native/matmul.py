"""The native kernel for batched matrix products."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from arenac.graph.accumulation import IntegerArithmetic
from arenac.graph.matmul import Matrices, MatrixProduct
from arenac.graph.window import Axis
from arenac.kernels.interface import Constant, Declaration, Kernel, native_call
from arenac.kernels.native import common
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.general import factor_words, range_fields, whole
from arenac.kernels.native.jobs import MultiplyJob
from arenac.kernels.native.packing import RECORD_BYTES, Filters, Scaling, pack_matrix
from arenac.kernels.views import View, operand
from arenac.support.units import divide_up, round_up

_CYCLES = {"int8": (4, 7, 45), "int16": (6, 16, 45), "float32": (4.5, 190, 8)}
"""For a product with and without the DSP extension and an FPU, and for an output."""
_SUMMED, _ROWS_AT_ONCE = 128, 8
_CYCLES_TO_WIDEN, _CYCLES_TO_PACK, _CYCLES_PER_ROW = 6, 8, 50
_DENSE_SOURCES = ("arenac_conv.c", "arenac_band.c", "arenac_weighted.c", "arenac_conv_int16.c")


@kernels.register
def matrix_products(op: MatrixProduct, request: Request) -> list[Kernel]:
    """The rows of all batches are one image, so that a chain of layers can take them a few at a time."""
    if request.layouts:
        return []
    (left, right), (rows, columns), depth = op.inputs, op.output.shape[-2:], op.depth
    height = op.batches * rows
    is_sliced = op.left.is_dense and left.size == height * depth
    layer: dict[str, Any] = {
        "rows": rows,
        "columns": columns,
        "depth": depth,
        "left": dict(zip(("row", "depth"), op.left.strides[-2:], strict=True)),
        "right": dict(zip(("column", "depth"), op.right.transposed.strides[-2:], strict=True)),
        "batches": _batches(op),
        "left_is_sliced": is_sliced,
        "item_size": left.item_size,
        "multiply": f"arenac_matmul_{left.type}",
    }
    routines = "arenac_matmul_float.c"
    if isinstance(op.arithmetic, IntegerArithmetic):
        routines = "arenac_matmul_integer.c"
        layer |= {"left_zero_point": left.zero_point, "right_zero_point": right.zero_point}
        layer |= {"factor": factor_words(op.arithmetic)[0].tolist(), "range": range_fields(op.arithmetic)}
    first = operand(left, (1, height, 1, depth), {}, outputs_per_channel=None) if is_sliced else whole(left)
    fast, slow, per_output = _CYCLES[left.type]
    per_product = fast if request.core.dsp or not request.core.is_arm else slow
    kernel = Kernel(
        op,
        f"{left.type} matmul",
        native_call("matmul", "arenac_matmul.h", layer, "first", "second", "output", "NULL", "&slice"),
        (first, whole(right)),
        operand(op.output, (1, height, 1, columns), {}),
        int(op.macs * per_product + op.output.size * per_output),
        sources=("arenac_matmul.c", routines),
    )
    packing = list(_as_dense(op, kernel, request))
    return [kernel, *packing, *(replace(kernel, rows=each.rows) for each in packing if each.rows)]


def _as_dense(op: MatrixProduct, plain: Kernel, request: Request) -> Iterator[Kernel]:
    """Each call packs the right matrix anew, so it pays only for several rows."""
    (left, right), (rows, columns), how, core = op.inputs, op.output.shape[-2:], op.arithmetic, request.core
    if not (core.dsp and left.type == "int8" and isinstance(how, IntegerArithmetic) and rows > 1):
        return
    by, inputs = how.multiplier, op.depth + divide_up(op.depth, _SUMMED) * bool(right.zero_point)
    largest = 255 * 255 * op.depth
    if largest > by.largest_input[0] or not by.mantissa[0]:  # the routines take its top bit for granted
        return
    mantissa, left_shift, right_shift = (
        np.repeat(part, columns) for part in (by.mantissa, by.left_shift, by.right_shift)
    )
    scaling = Scaling(how.zero_point, how.low, how.high, bool(by.left_shift[0]), bool(by.right_shift[0]), input_size=2)
    weights = np.zeros((columns, 1, 1, inputs), np.int8)
    filters = Filters(weights, np.zeros(columns, np.int64), mantissa, left_shift, right_shift, largest, scaling)
    chunk, step = min(_ROWS_AT_ONCE, rows - rows % 2), 2 * round_up(inputs, 2)
    for way in common.generators(core).multiplications(
        MultiplyJob(filters, inputs, step, chunk, columns), request.style
    ):
        routines, blocks = way.routines, pack_matrix(filters, way.packing).reshape(divide_up(columns, 4), -1)
        dense = {
            "band": {"input": View(chunk, 1, inputs, step, step).fields(), "y": asdict(Axis()), "x": asdict(Axis())},
            "output": View(chunk, 1, columns, columns, columns).fields(),
            **{"windows": "ARENAC_IN_PLACE", "joins_rows": True, "depth": inputs, "step": step, "chunk": chunk},
            **{"tile": way.tile, "packing": way.packing.fields(scaling)},
            **{name: common.routine_field(name, "arenac_multiply_shorts", routines) for name in routines},
        }
        (declaration,) = plain.call.declarations
        layer = declaration.value | {"multiply": "arenac_matmul_as_dense", "dense": "&dense", "records": "$records"}
        call = native_call("matmul", "arenac_matmul.h", layer, "first", "second", "output", "scratch", "&slice")
        per_row = way.tiled_cycles + core.timings.compiled * (_CYCLES_TO_WIDEN * inputs + _CYCLES_PER_ROW)
        packing = core.timings.compiled * columns * (_CYCLES_TO_PACK * inputs + _CYCLES_PER_ROW)
        for height in (None, *(each for each in request.call_rows if each < plain.height)):
            yield replace(
                plain,
                label="int8 matmul as dense",
                call=replace(
                    call,
                    declarations=(Declaration("static const arenac_conv_layer", "dense", dense), *call.declarations),
                ),
                cycles=int(op.batches * (rows * per_row + divide_up(rows, height or rows) * packing)),
                sources=("arenac_matmul.c", "arenac_matmul_dense.c", *_DENSE_SOURCES),
                tables=(Constant("records", blocks[0, -4 * RECORD_BYTES // 4 :].copy()),),
                routines=tuple(routines.items()),
                scratch=blocks.nbytes + chunk * step + 16,
                rows=height,
            )


def _batches(op: MatrixProduct) -> list[dict[str, int]]:
    def stride(side: Matrices, axis: int) -> int:
        return side.strides[axis] if -axis <= len(side.shape) and side.shape[axis] > 1 else 0

    shape = op.output.shape
    return [
        {"extent": shape[axis], "left": stride(op.left, axis), "right": stride(op.right, axis)}
        for axis in range(-3, -len(shape) - 1, -1)
        if shape[axis] > 1
    ] or [{"extent": 0}]
