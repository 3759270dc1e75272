"""Native kernels that make one element of one element of each input, such as sums and comparisons."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from arenac.graph import Array, Operator
from arenac.graph.elementwise import Aligned, AlignedSum, Divide, Multiply, Prelu
from arenac.graph.plain import COMPARISONS, Arithmetic, Binary, Select
from arenac.graph.tensor import limits
from arenac.kernels.interface import Constant, Declaration, Kernel, native_call
from arenac.kernels.native.add import add_kernels, by_tables
from arenac.kernels.native.broadcast import broadcast, repeating
from arenac.kernels.native.common import multiplier_fields, requantization_fields
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.pairwise import pairwise_routine
from arenac.kernels.native.routines import Work, float_bounds
from arenac.kernels.views import Operand
from arenac.reference.elementwise import BINARY_FUNCTIONS

_INTEGERS, _QUANTIZED = "arenac_combine_integers.c", "arenac_combine_quantized.c"
_FLOAT_CYCLES = {Binary.DIV: 35, Binary.FLOOR_DIV: 80, Binary.FLOOR_MOD: 120, Binary.POW: 300}
_INT32_CYCLES = {Binary.DIV: 20} | dict.fromkeys((Binary.ADD, Binary.MUL, Binary.MAXIMUM, Binary.MINIMUM), 12)
_CYCLES_PER_RUN, _LONG_ROW = 70, 16
_BY_FOURS = ("add_float32", "mul_float32")


@kernels.register(Arithmetic)
@kernels.register(Select)
@kernels.register(Aligned)
@kernels.register(Multiply)
@kernels.register(Divide)
@kernels.register(Prelu)
def combine_kernels(op: Operator, request: Request) -> list[Kernel]:
    if isinstance(op, AlignedSum) and op.is_plain_int8 and not request.core.dsp:
        return add_kernels(op, request)
    shapes = [tensor.shape for tensor in op.inputs]
    if isinstance(op, Select):
        shapes[0] = op.condition_shape
    images, work = broadcast(op, request.layouts, shapes), _work(op)
    if request.layouts and (not images.has_plain_pixels or shapes[0] != op.input.shape):
        return []
    view = images.output.view
    names = ("first", "second") if len(op.inputs) == 2 else tuple(f"input_{i}" for i in range(len(op.inputs)))
    described = [_described(*each) for each in zip(names, images.inputs, images.columns, strict=True)]
    if work.function in _BY_FOURS and op.output.size >= _LONG_ROW and all(fields["step"] for fields, _ in described):
        work = replace(work, function=work.function.replace("_", "_rows_"), cycles=_rows_cycles(op, request))
    layer = {
        "inputs": "operands",
        "input_count": len(names),
        "output": view.fields(),
        "output_size": op.output.item_size,
        "run": f"arenac_{work.function}",
        **work.parameter_field,
    }
    routine = pairwise_routine(op, images, request)
    if routine:
        choice = f"ARENAC_{routine.isa.name}"
        layer |= {"run": f"{choice}(NULL, {layer['run']})", "by_rows": f"{choice}($by_rows, NULL)"}
    call = native_call("combine", "arenac_combine.h", layer, "inputs", "output", "&slice")
    call = replace(call, function="arenac_combine_rows") if routine else call
    declarations = (
        Declaration("static const arenac_combined", "operands[]", [fields for fields, _ in described]),
        *call.declarations,
        Declaration("const void *const", "inputs[]", list(names)),
    )
    is_one_run = all(tensor.size in (1, op.output.size) for tensor in op.inputs)
    runs = 1 if is_one_run else op.output.size // view.channels
    kernel = Kernel(
        op,
        work.label,
        work.declared_before(replace(call, declarations=declarations)),
        images.inputs,
        images.output,
        cycles=work.cycles_on(request.core, op.output.size) + _CYCLES_PER_RUN * runs,
        sources=("arenac_combine.c", work.source),
        tables=tuple(table for _, table in described if table),
        channel_step=1,
        in_place=all(tensor.size == op.output.size for tensor in op.inputs if tensor.nbytes == op.output.nbytes),
    )
    if routine:
        cycles = int(images.output.batches * routine.cycles(times=view.height))
        kernel = replace(kernel, cycles=cycles, routines=(("by_rows", routine),), channel_step=None)
    return [*by_tables(op, request), kernel]


def _rows_cycles(op: Operator, request: Request) -> int:
    """For each element. An activation is dear on a core that has to compare and branch for it."""
    assert isinstance(op, Arithmetic)
    clamps = op.bounds and min(-op.bounds[0], op.bounds[1]) < float(np.finfo(np.float32).max)
    return 9 + (0 if not clamps else 3 if request.core.timings.width > 1 or request.core.helium else 10)


def _described(name: str, source: Operand, columns: Array | None) -> tuple[dict[str, Any], Constant | None]:
    view = source.view
    # With one channel the step is free. It then follows the next axis, so that runs can join.
    advances = view.channels > 1 or (source.outputs_per_channel is not None and view.height * view.width > 1)
    fields = {"view": repeating(source), "step": source.tensor.item_size * advances}
    if columns is None:
        return fields, None
    table = Constant(f"{name}_columns", (columns * view.pixel_stride).astype(np.int32))
    return fields | {"columns": f"${table.name}"}, table


@singledispatch
def _work(op: Operator) -> Work:
    raise NotImplementedError(op.name)


@_work.register
def _select(op: Select) -> Work:
    return Work("select", _INTEGERS, 9 + op.output.item_size)


def _outcomes(comparison: Binary) -> dict[str, int]:
    firsts = {"less": -1, "equal": 0, "greater": 1, "unordered": np.nan}
    return {name: int(BINARY_FUNCTIONS[comparison](np.array(first), np.array(0))) for name, first in firsts.items()}


@_work.register
def _arithmetic(op: Arithmetic) -> Work:
    kind = op.input.type.replace("bool", "uint8")
    name, source = f"{op.function.name.lower()}_{kind}", "arenac_combine_float.c" if kind == "float32" else _INTEGERS
    if op.function in COMPARISONS:
        return Work(f"compare_{kind}", source, 15, "arenac_outcomes", _outcomes(op.function))
    if kind in ("int32", "int64"):
        bounds = zip(("low", "high"), op.bounds or limits(kind), strict=True)
        fields = {"function": f"ARENAC_{op.function.name}", **{key: _named(int(bound), kind) for key, bound in bounds}}
        if kind == "int32" and op.function in _INT32_CYCLES and op.bounds in (None, limits(kind)):
            return Work(name, source, _INT32_CYCLES[op.function])
        return Work(f"calculate_{kind}", source, 50, "arenac_calculation", fields)
    if op.bounds:
        return Work(name, source, _FLOAT_CYCLES.get(op.function, 21), "arenac_float_bounds", float_bounds(*op.bounds))
    return Work(name, source, _FLOAT_CYCLES.get(op.function, 13))


def _named(value: int, kind: str) -> int | str:
    low, high = limits(kind)
    return {low: f"{kind.upper()}_MIN", high: f"{kind.upper()}_MAX"}.get(value, value)


def _zero_points(op: Operator) -> dict[str, Any]:
    return {"zero_points": [tensor.zero_point for tensor in op.inputs]}


@_work.register
def _aligned(op: Aligned) -> Work:
    fields = _zero_points(op)
    fields["inputs"] = [multiplier_fields(replace(each, headroom=op.headroom)) for each in op.input_multipliers]
    fields |= (
        requantization_fields(op.requantization) if isinstance(op, AlignedSum) else {"outcomes": _outcomes(op.function)}
    )
    name = op.function.name.lower() if isinstance(op, AlignedSum) else "compare_scaled"
    return Work(f"{name}_{op.input.type}", _QUANTIZED, 85, "arenac_alignment", fields)


@_work.register(Multiply)
@_work.register(Divide)
@_work.register(Prelu)
def _product(op: Multiply | Divide | Prelu) -> Work:
    fields = _zero_points(op) | requantization_fields(op.requantization)
    if isinstance(op, Prelu):
        fields["positive"] = multiplier_fields(op.positive_multiplier)
    name, cycles = {Multiply: ("mul", 45), Divide: ("div", 350), Prelu: ("prelu", 45)}[type(op)]
    return Work(f"{name}_{op.input.type}", _QUANTIZED, cycles, "arenac_product", fields)
