"""Native kernels for int8 addition."""

from dataclasses import replace
from typing import Any

import numpy as np

from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.common import (
    LAYERS_HEADER,
    InstructionSet,
    instruction_set,
    multiplier_fields,
    requantization_fields,
    routine_field,
)
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.packing import Scaling
from arenac.kernels.views import Layouts, Operand, image_shape, operand
from arenac.ops import Add, Axis
from arenac.ops.elementwise import HEADROOM_BITS


@kernels.register(Add)
def add_kernels(op: Add, request: Request) -> list[Kernel]:
    return _additions(op, request.layouts, instruction_set(request.core))


def _additions(op: Add, layouts: Layouts, isa: InstructionSet) -> list[Kernel]:
    """Where no channel is broadcast, tables can do the scaling of both inputs."""
    general = _add(op, layouts)
    if any(source.outputs_per_channel is None for source in general.inputs):
        return [general]
    bounds, factor = op.requantization, op.requantization.multiplier
    right = int(factor.right_shift[0])
    values = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.int64)
    scaled = [
        multiplier.apply((values - tensor.zero_point) << HEADROOM_BITS)
        for tensor, multiplier in zip(op.inputs, op.input_multipliers, strict=True)
    ]
    tables = np.concatenate([[factor.mantissa[0], right | bool(right) << 31], *scaled]).astype(np.int32)
    # The routines take the mantissa's top bit for granted.
    routine = (
        isa.addition(Scaling(bounds.zero_point, bounds.low, bounds.high, False, right > 0))
        if factor.mantissa[0]
        else None
    )
    routines = {"run": routine} if routine else {}
    (declaration,) = general.call.declarations
    fields = declaration.value | {"tables": "$tables", "run": routine_field("run", "arenac_add_by_tables", routines)}
    tabled = replace(
        general,
        label="add by tables",
        call=replace(general.call, declarations=(replace(declaration, value=fields),)),
        cycles=int(isa.cycles_per_sum * op.output.size),
        tables=(Constant("tables", tables),),
        routines=tuple(routines.items()),
    )
    return [tabled, general]


def _add(op: Add, layouts: Layouts) -> Kernel:
    tensors = (*op.inputs, op.output)
    if op.inputs[0].shape == op.inputs[1].shape:
        images = [image_shape(tensor.shape) for tensor in tensors]
    else:
        images = [(1,) * (4 - len(tensor.shape)) + tensor.shape for tensor in tensors]
    *sources, output = (operand(tensor, image, layouts) for tensor, image in zip(tensors, images, strict=True))
    sources = [_broadcast(source, output) for source in sources]
    layer: dict[str, Any] = {
        name: {
            "view": _repeating(source),
            "zero_point": source.tensor.zero_point,
            "multiplier": multiplier_fields(factor),
        }
        for name, source, factor in zip(("first", "second"), sources, op.input_multipliers, strict=True)
    }
    layer |= {"output": output.view.fields(), **requantization_fields(op.requantization), "run": "arenac_add_run"}
    call = native_call("add", LAYERS_HEADER, layer, "first", "second", "output", "&slice")
    cycles = 90 * op.output.size
    return Kernel(op, "add", call, tuple(sources), output, cycles, ("arenac_add.c",), channel_step=1, in_place=True)


def _broadcast(source: Operand, output: Operand) -> Operand:
    return replace(
        source,
        rows=Axis(stride=int(source.view.height == output.view.height)),
        outputs_per_channel=1 if source.view.channels == output.view.channels else None,
    )


def _repeating(source: Operand) -> dict[str, int]:
    """The view with a stride of zero along each axis that has one element."""
    view = source.view
    strides = {"row_stride": view.row_stride * (view.height > 1), "pixel_stride": view.pixel_stride * (view.width > 1)}
    return view.fields() | strides
