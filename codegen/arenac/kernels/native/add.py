"""Native kernels for int8 addition."""

from dataclasses import replace
from typing import Any

import numpy as np

from arenac.graph import Operator
from arenac.graph.elementwise import HEADROOM_BITS, AlignedSum
from arenac.graph.plain import Binary
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.broadcast import Broadcast, broadcast, repeating
from arenac.kernels.native.common import (
    LAYERS_HEADER,
    generators,
    multiplier_fields,
    requantization_fields,
    routine_field,
)
from arenac.kernels.native.families import Request
from arenac.kernels.native.packing import Scaling

_FEWEST_FOR_TABLES = 128
"""Below this many elements, two kilobytes of tables are worth it only for speed at any price."""


def add_kernels(op: AlignedSum, request: Request) -> list[Kernel]:
    images = broadcast(op, request.layouts)
    if request.layouts and not images.has_plain_pixels:
        return []
    general = _add(op, images)
    return [*_by_tables(op, general, request), general]


def by_tables(op: Operator, request: Request) -> list[Kernel]:
    """For an int8 sum or difference. A difference is a sum whose second table is negated."""
    if not (isinstance(op, AlignedSum) and op.function in (Binary.ADD, Binary.SUB) and op.output.type == "int8"):
        return []
    images = broadcast(op, request.layouts)
    if any(columns is not None for columns in images.columns):
        return []
    return _by_tables(op, _add(op, images), request, sign=1 if op.function is Binary.ADD else -1)


def _by_tables(op: AlignedSum, general: Kernel, request: Request, sign: int = 1) -> list[Kernel]:
    """Where no channel is broadcast, tables can do the scaling of both inputs."""
    is_small = op.output.size < _FEWEST_FOR_TABLES and request.goal != "speed"
    if is_small or any(source.outputs_per_channel is None for source in general.inputs):
        return []
    bounds, factor = op.requantization, op.requantization.multiplier
    right = int(factor.right_shift[0])
    values = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.int64)
    first, second = (
        multiplier.apply((values - tensor.zero_point) << HEADROOM_BITS)
        for tensor, multiplier in zip(op.inputs, op.input_multipliers, strict=True)
    )
    tables = np.concatenate([[factor.mantissa[0], right | bool(right) << 31], first, sign * second]).astype(np.int32)
    # The routines take the mantissa's top bit for granted.
    routine = (
        generators(request.core).addition(
            Scaling(bounds.zero_point, bounds.low, bounds.high, False, right > 0), request.style
        )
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
        cycles=int(routine.cycles(elements=op.output.size) if routine else 30 * op.output.size),
        tables=(Constant("tables", tables),),
        routines=tuple(routines.items()),
    )
    return [tabled]


def _add(op: AlignedSum, images: Broadcast) -> Kernel:
    sources, output = images.inputs, images.output
    layer: dict[str, Any] = {
        name: {
            "view": repeating(source),
            "zero_point": source.tensor.zero_point,
            "multiplier": multiplier_fields(factor),
        }
        for name, source, factor in zip(("first", "second"), sources, op.input_multipliers, strict=True)
    }
    layer |= {"output": output.view.fields(), **requantization_fields(op.requantization), "run": "arenac_add_run"}
    call = native_call("add", LAYERS_HEADER, layer, "first", "second", "output", "&slice")
    cycles = 90 * op.output.size
    return Kernel(op, "add", call, sources, output, cycles, ("arenac_add.c",), channel_step=1, in_place=True)
