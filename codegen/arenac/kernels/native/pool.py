"""Native kernels for int8 pooling."""

from dataclasses import asdict

from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.common import LAYERS_HEADER, InstructionSet, instruction_set, is_aligned, routine_field
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.jobs import PoolJob
from arenac.kernels.views import Layouts, operand
from arenac.ops import Pool

_MOST_SUMMED_IN_16_BITS = 256


@kernels.register(Pool)
def pool_kernels(op: Pool, request: Request) -> list[Kernel]:
    return [_pool(op, request.layouts, instruction_set(request.core))]


def _pool(op: Pool, layouts: Layouts, isa: InstructionSet) -> Kernel:
    source, output = (
        operand(op.input, op.input.shape, layouts, op.window.y),
        operand(op.output, op.output.shape, layouts),
    )
    view, x = source.view, op.window.x
    layer = {
        "input": source.view.fields(),
        "output": output.view.fields(),
        **asdict(op.window),
        "whole_windows_end": min(output.view.width, (view.width + x.padding - x.size) // x.stride + 1),
        "average": op.is_average,
        "range": {"low": op.low, "high": op.high},
    }
    is_simple = not (op.is_average and op.window.taps > _MOST_SUMMED_IN_16_BITS)
    strides = view.pixel_stride, view.row_stride, x.stride * view.pixel_stride, output.view.pixel_stride
    fast = isa.pooling(PoolJob(op.is_average, *strides, op.low, op.high)) if is_simple else None
    routines = {"reduce": fast.routine} if fast else {}
    layer |= (
        {"reduce": routine_field("reduce", "NULL", routines, is_aligned(view) and is_aligned(output.view))}
        if fast
        else {}
    )
    return Kernel(
        op,
        "pool",
        native_call("pool", LAYERS_HEADER, layer, "input", "output", "&slice"),
        (source,),
        output,
        cycles=int(
            op.output.size
            * ((4 if fast else 20 + 20 * op.is_average) + (fast.cycles_per_input if fast else 9) * op.window.taps)
        ),
        sources=("arenac_pool.c",),
        routines=tuple(routines.items()),
        channel_step=1,
        overread=fast.overread if fast else 0,
    )
