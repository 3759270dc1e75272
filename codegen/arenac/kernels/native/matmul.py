"""The native kernel for batched matrix products."""

import math
from typing import Any

from arenac.graph.accumulation import IntegerArithmetic
from arenac.graph.matmul import MatrixProduct
from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.general import factor_words, range_fields, whole
from arenac.kernels.views import operand

_CYCLES = {"int8": (4, 7, 45), "int16": (6, 16, 45), "float32": (4.5, 190, 8)}
"""For a product with and without the DSP extension and an FPU, and for an output."""


@kernels.register
def matrix_products(op: MatrixProduct, request: Request) -> list[Kernel]:
    """The rows of all batches are one image, so that a chain of layers can take them a few at a time."""
    if request.layouts:
        return []
    (left, right), (rows, columns), depth = op.inputs, op.output.shape[-2:], op.depth
    height = op.batches * rows
    is_sliced = not op.transposes_left and left.size == height * depth
    layer: dict[str, Any] = {
        "rows": rows,
        "columns": columns,
        "depth": depth,
        "left": {"row": 1, "depth": rows} if op.transposes_left else {"row": depth, "depth": 1},
        "right": {"column": depth, "depth": 1} if op.transposes_right else {"column": 1, "depth": columns},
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
        native_call("matmul", "arenac_matmul.h", layer, "first", "second", "output", "&slice"),
        (first, whole(right)),
        operand(op.output, (1, height, 1, columns), {}),
        int(op.macs * per_product + op.output.size * per_output),
        sources=("arenac_matmul.c", routines),
    )
    return [kernel]


def _batches(op: MatrixProduct) -> list[dict[str, int]]:
    def stride(shape: tuple[int, ...], axis: int) -> int:
        return math.prod(shape[axis + 1 :]) if -axis <= len(shape) and shape[axis] > 1 else 0

    (left, right), shape = op.inputs, op.output.shape
    return [
        {"extent": shape[axis], "left": stride(left.shape, axis), "right": stride(right.shape, axis)}
        for axis in range(-3, -len(shape) - 1, -1)
        if shape[axis] > 1
    ] or [{"extent": 0}]
