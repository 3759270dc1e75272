"""The native kernel for int8 means."""

import math
from itertools import groupby

from arenac.graph.reduce import QuantizedSum
from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.axes import axes_kernels, row_count
from arenac.kernels.native.common import (
    LAYERS_HEADER,
    requantization_fields,
)
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import operand


@kernels.register(QuantizedSum)
def mean_kernels(op: QuantizedSum, request: Request) -> list[Kernel]:
    if row_count(op) > 1 or not op.is_int8_mean:
        return axes_kernels(op, request)
    return [] if request.layouts else [_mean(op)]


def _mean(op: QuantizedSum) -> Kernel:
    shape = op.input.shape
    loops: dict[bool, list[dict[str, int]]] = {False: [], True: []}
    for is_reduced, group in groupby(range(len(shape)), key=lambda axis: axis in op.axes):
        axes = list(group)
        extent, stride = math.prod(shape[axis] for axis in axes), math.prod(shape[axes[-1] + 1 :])
        loops[is_reduced].append({"extent": extent, "stride": stride})
    once = {"extent": 1, "stride": 1}
    takes_fours = len(loops[True]) == 1 and loops[True][0]["stride"] % 4 == 0 and loops[True][0]["extent"] < 1 << 23
    layer = {
        "takes_fours": takes_fours,
        "kept": [once] * (3 - len(loops[False])) + loops[False],
        "reduced": [once] * (3 - len(loops[True])) + loops[True],
        "bias": op.bias,
        **requantization_fields(op.requantization),
    }
    source = operand(op.input, (1, 1, 1, op.input.size), {}, outputs_per_channel=None)
    output = operand(op.output, (1, 1, 1, op.output.size), {})
    call = native_call("mean", LAYERS_HEADER, layer, "input", "output")
    return Kernel(
        op,
        "mean",
        call,
        (source,),
        output,
        int((2.3 if takes_fours or op.axes == (len(shape) - 1,) else 7) * op.input.size + 50 * op.output.size),
        ("arenac_mean.c",),
    )
