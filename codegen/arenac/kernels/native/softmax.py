"""The native kernel for int8 softmax."""

from dataclasses import replace

import numpy as np

from arenac.graph.softmax import Softmax
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.axes import axes_kernels
from arenac.kernels.native.common import LAYERS_HEADER
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import operand
from arenac.reference.softmax import exponentials

_FEWEST_FOR_FOURS = 256


@kernels.register(Softmax)
def softmax_kernels(op: Softmax, request: Request) -> list[Kernel]:
    if op.output.type != "int8":
        return axes_kernels(op, request)
    return [] if request.layouts else [_softmax(op, request)]


def _softmax(op: Softmax, request: Request) -> Kernel:
    by_fours = op.input.size >= _FEWEST_FOR_FOURS and op.depth >= 4 and request.goal != "flash"
    every = exponentials(op).astype(np.int32)
    table = Constant("exponentials", every if by_fours else np.trim_zeros(every, "b"))
    layer = {"depth": op.depth, "exponentials": "$exponentials", "table_size": table.data.size}
    source, output = (
        operand(tensor, (1, op.input.size // op.depth, 1, op.depth), {}) for tensor in (op.input, op.output)
    )
    call = native_call("softmax", LAYERS_HEADER, layer, "input", "output", "&slice")
    call = replace(call, function="arenac_softmax_by_fours") if by_fours else call
    cycles = int(request.core.timings.compiled * op.input.size * ((30 if by_fours else 38) + 150 / op.depth))
    return Kernel(op, "softmax", call, (source,), output, cycles, ("arenac_softmax.c",), tables=(table,), in_place=True)
