"""Native kernels for int8 pooling."""

from dataclasses import asdict

from arenac.graph.pooling import Pool
from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.common import LAYERS_HEADER, generators, is_aligned, routine_field
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.jobs import PoolJob
from arenac.kernels.native.resample import typed_pool_kernels
from arenac.kernels.views import operand
from arenac.support.units import divide_up

_MOST_SUMMED_IN_16_BITS = 256
_CYCLES_PER_ROW = 100


@kernels.register(Pool)
def pool_kernels(op: Pool, request: Request) -> list[Kernel]:
    if op.input.type != "int8":
        return typed_pool_kernels(op, request)
    layouts = request.layouts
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
    fast = (
        generators(request.core).pooling(PoolJob(op.is_average, *strides, op.low, op.high), request.style)
        if is_simple
        else None
    )
    routines = {"reduce": fast.routine} if fast else {}
    layer |= (
        {"reduce": routine_field("reduce", "NULL", routines, is_aligned(view) and is_aligned(output.view))}
        if fast
        else {}
    )
    cycles: float = op.output.size * (20 + 20 * op.is_average + 9 * op.window.taps)
    if fast:
        groups, rows = divide_up(view.channels, fast.lanes), output.batches * output.view.height
        each_row = fast.routine.cycles(pixels=output.view.width, groups=groups, rows=op.window.y.size, columns=x.size)
        cycles = rows * (each_row + _CYCLES_PER_ROW * request.core.timings.compiled)
    kernel = Kernel(
        op,
        "pool",
        native_call("pool", LAYERS_HEADER, layer, "input", "output", "&slice"),
        (source,),
        output,
        cycles=int(cycles),
        sources=("arenac_pool.c",),
        routines=tuple(routines.items()),
        channel_step=1,
        overread=fast.lanes - 1 if fast else 0,
    )
    return [kernel]
