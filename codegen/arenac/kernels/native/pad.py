"""The native kernel for padding."""

import math

from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import operand
from arenac.ops import Axis, Pad


@kernels.register(Pad)
def pad_kernels(op: Pad, request: Request) -> list[Kernel]:
    return [] if request.layouts else [_pad(op)]


def _pad(op: Pad) -> Kernel:
    axes = [(before, extent, after) for extent, (before, after) in zip(op.input.shape, op.amounts, strict=True)]
    axes = [axis for axis in axes if axis != (0, 1, 0)]
    while len(axes) > 2 and axes[-1][0] == axes[-1][2] == 0:  # an unpadded last axis lengthens each copy
        (before, extent, after), (_, inner, _) = axes[-2:]
        axes[-2:] = [(before * inner, extent * inner, after * inner)]
    axes = [(0, 1, 0)] * (2 - len(axes)) + axes
    padded = [sum(axis) for axis in axes]
    fields = [
        {"before": before, "extent": extent, "output_stride": math.prod(padded[axis + 1 :])}
        for axis, (before, extent, _) in enumerate(axes)
    ]
    top, height, _ = axes[0]
    source = operand(op.input, (1, height, 1, op.input.size // height), {}, Axis(padding=top), None)
    output = operand(op.output, (1, padded[0], 1, op.output.size // padded[0]), {})
    layer = {"rank": len(axes), "axes": fields, "value": op.value}
    call = native_call("pad", "arenac_movement.h", layer, "input", "output", "&slice")
    return Kernel(op, "pad", call, (source,), output, 2 * op.output.size, ("arenac_pad.c",))
