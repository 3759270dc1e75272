"""The native kernel that fills a tensor with one value."""

from arenac.graph.movement import Background
from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import operand
from arenac.reference import compute


@kernels.register
def background(op: Background, request: Request) -> list[Kernel]:
    """Empty unless all bytes of the value are equal."""
    pattern = set(compute(op).ravel()[:1].tobytes())
    if request.layouts or len(pattern) > 1:
        return []
    layer = {"size": op.output.nbytes, "byte": pattern.pop()}
    call = native_call("background", "arenac_background.h", layer, "output")
    output = operand(op.output, (1, 1, 1, op.output.size), {})
    return [Kernel(op, "fill", call, (), output, op.output.nbytes // 2, ("arenac_background.c",))]
