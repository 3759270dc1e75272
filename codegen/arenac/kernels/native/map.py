"""Native kernels that make one element of each element."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from arenac.graph import Operator
from arenac.graph.convert import Cast, Dequantize, Lookup, Quantize, Requantize
from arenac.graph.functions import Function, Sigmoid16, TwoSlopes, Unary
from arenac.graph.movement import Copy, Crop
from arenac.graph.tensor import every_byte
from arenac.graph.window import Axis
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native import helium
from arenac.kernels.native.common import LAYERS_HEADER, multiplier_fields, requantization_fields, routine_field
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.routines import Work, element_type, float_bounds
from arenac.kernels.views import image_shape, operand
from arenac.reference import compute
from arenac.reference.functions import Interpolation, interpolation
from arenac.reference.tables import sigmoid_table
from arenac.support.c_literals import c_float

_DRIVER, _INTEGERS, _CONVERSIONS = "arenac_map.c", "arenac_map_integers.c", "arenac_float.c"
_FLOAT_CYCLES = {
    Function.ABS: 7,
    Function.NEG: 7,
    Function.SQUARE: 7,
    Function.CLAMP: 16,
    Function.LEAKY_RELU: 13,
    Function.SIGN: 18,
    Function.HARD_SWISH: 35,
    Function.EXP: 50,
    Function.LOGISTIC: 60,
    Function.TANH: 60,
}
_LIBM_CYCLES = 120
_SHORT_ROW = 128
"""Up to here no step needs a part of a row, so a dense layer calls its routine without the driver."""


@kernels.register(Copy)
@kernels.register(Crop)
@kernels.register(Requantize)
@kernels.register(Quantize)
@kernels.register(Dequantize)
@kernels.register(Cast)
@kernels.register(Lookup)
@kernels.register(TwoSlopes)
@kernels.register(Sigmoid16)
@kernels.register(Unary)
def map_kernels(op: Operator, request: Request) -> list[Kernel]:
    layouts, work = request.layouts, _work(op)
    source, output = (operand(tensor, image_shape(op.output.shape), layouts) for tensor in (op.input, op.output))
    if isinstance(op, Crop) and op.input.shape != op.output.shape:
        frame = operand(op.input, op.input.shape, layouts, Axis(padding=-op.top))
        source = replace(frame, view=replace(frame.view, width=output.view.width), first_column=op.left)
    routines = {"convert": helium.look_up(request.style)} if work.function == "look_up" and request.core.helium else {}
    layer = {
        "input": source.view.fields(),
        "output": output.view.fields(),
        "convert": routine_field("convert", f"arenac_{work.function}", routines),
        "input_size": op.input.item_size,
        "output_size": op.output.item_size,
        **work.parameter_field,
    }
    header = LAYERS_HEADER if work.source == _DRIVER else "arenac_functions.h"
    call = native_call("map", header, layer, "input", "output", "&slice")
    row = output.view.width * output.view.channels
    is_one_run = source.is_dense and output.is_dense and row <= _SHORT_ROW
    if is_one_run:
        call = replace(call, function="layer.convert", arguments=("input", "output", f"slice.rows * {row}", "&layer"))
    is_copy = isinstance(op, Copy | Crop) and work.function == "copy"
    kernel = Kernel(
        op,
        work.label,
        work.declared_before(call),
        (source,),
        output,
        cycles=int(routines["convert"].cycles(elements=op.output.size))
        if routines
        else work.cycles_on(request.core, op.output.size),
        routines=tuple(routines.items()),
        sources=tuple(dict.fromkeys((_DRIVER, work.source))),
        tables=work.tables,
        channel_step=None if is_one_run else 1,
        in_place=op.input.item_size == op.output.item_size and not is_copy,
    )
    return [kernel]


@singledispatch
def _work(op: Operator) -> Work:
    return Work("copy", _DRIVER, 1) if op.input.type == op.output.type else Work("flip_sign", _DRIVER, 8)


@_work.register(Lookup)
def _by_table(op: Operator) -> Work:
    table, every = compute(op, every_byte(op.input)).astype(np.uint8), np.arange(256)
    if np.array_equal(table, every):
        return Work("copy", _DRIVER, 1)
    if np.array_equal(table, every ^ 0x80):
        return Work("flip_sign", _DRIVER, 8)
    return Work("look_up", _DRIVER, 4.5, parameters="$table", tables=(Constant("table", table),))


@_work.register
def _requantize(op: Requantize) -> Work:
    if op.input.item_size == op.output.item_size == 1:
        return _by_table(op)
    fields = {"types": _types(op), "zero_point": op.input.zero_point, **requantization_fields(op.requantization)}
    return Work("rescale", _INTEGERS, 35, "arenac_rescaling", fields)


@_work.register(Quantize)
@_work.register(Dequantize)
def _conversion(op: Operator) -> Work:
    name, tensor, cycles = ("quantize", op.output, 40) if isinstance(op, Quantize) else ("dequantize", op.input, 8)
    fields = {"scale": c_float(tensor.scale), "zero_point": tensor.zero_point}
    return Work(f"{name}_{tensor.type}", _CONVERSIONS, cycles, "arenac_quantization", fields)


def _types(op: Operator) -> dict[str, str]:
    return {"from": element_type(op.input), "to": element_type(op.output)}


@_work.register
def _cast(op: Cast) -> Work:
    if {op.input.type, op.output.type} == {"int32", "uint32"}:
        return Work("copy", _DRIVER, 1)
    if "float32" not in (op.input.type, op.output.type):
        return Work("cast_integers", _INTEGERS, 15, "arenac_cast", _types(op))
    name = "cast_from_float" if op.input.type == "float32" else "cast_to_float"
    return Work(name, _CONVERSIONS, 20, "arenac_cast", _types(op))


def _interpolation(how: Interpolation) -> Work:
    tables = tuple(Constant(name, data) for name, data in (("table", how.table), ("steep", how.steep)) if data.size)
    fields = {"first_steep": how.first_steep, "steep_count": how.steep.size, **{t.name: f"${t.name}" for t in tables}}
    return Work("interpolate_int16", _INTEGERS, 18, "arenac_interpolation", fields, tables)


@_work.register
def _two_slopes(op: TwoSlopes) -> Work:
    if op.input.item_size == 1:
        return _by_table(op)
    fields = {
        "positive": multiplier_fields(op.requantization.multiplier),
        "negative": multiplier_fields(op.negative_multiplier),
        "negative_sign": op.negative_sign,
        "result_sign": op.result_sign,
    }
    return Work("two_slopes_int16", _INTEGERS, 28, "arenac_slopes", fields)


@_work.register
def _sigmoid(op: Sigmoid16) -> Work:
    fields = {"multiplier": op.multiplier, "shift": op.shift, "table": "$table"}
    return Work(
        f"{op.function.name.lower()}_int16",
        _INTEGERS,
        28,
        "arenac_sigmoid",
        fields,
        (Constant("table", sigmoid_table()),),
    )


@_work.register
def _unary(op: Unary) -> Work:
    if op.input.type != "float32":
        return _by_table(op) if op.input.item_size == 1 else _interpolation(interpolation(op))
    work = Work(
        f"{op.function.name.lower()}_float32", "arenac_map_float.c", _FLOAT_CYCLES.get(op.function, _LIBM_CYCLES)
    )
    if op.function is Function.CLAMP:
        return replace(work, parameter_type="arenac_float_bounds", parameters=float_bounds(*op.parameters))
    if op.function is Function.LEAKY_RELU:
        return replace(work, parameter_type="float", parameters=c_float(*op.parameters))
    return work
