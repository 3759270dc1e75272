"""Native kernels for resizing, and for pooling of any type but int8."""

import math
from dataclasses import asdict

import numpy as np

from arenac.graph.pooling import Pool
from arenac.graph.resize import Resize
from arenac.graph.window import Axis
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.routines import Work, float_bounds
from arenac.kernels.views import Layout, operand

_HEADER, _DRIVERS, _FLOATS = "arenac_resample.h", "arenac_resample.c", "arenac_resample_float.c"
_BILINEAR_SOURCES = {"float32": _FLOATS, "uint8": "arenac_resize_uint8.c"}
_ARGUMENTS = ("input", "output", "&slice")
_CYCLES_PER_PIXEL = 40


def typed_pool_kernels(op: Pool, request: Request) -> list[Kernel]:
    name, cycles = f"{op.kind.value}_pool_{op.input.type}", 20 + 7 * op.window.taps
    if op.input.type == "float32":
        work = Work(name, _FLOATS, cycles, "arenac_float_bounds", float_bounds(op.low, op.high))
    else:
        work = Work(name, _DRIVERS, cycles, "arenac_output_range", {"low": op.low, "high": op.high})
    source = operand(op.input, op.input.shape, request.layouts, op.window.y)
    output = operand(op.output, op.output.shape, request.layouts)
    views = {"input": source.view.fields(), "output": output.view.fields()}
    layer = {**views, **asdict(op.window), "run": f"arenac_{name}", **work.parameter_field}
    call = work.declared_before(native_call("typed_pool", _HEADER, layer, *_ARGUMENTS))
    cycles, sources = work.cycles_on(request.core, op.output.size), tuple(dict.fromkeys((_DRIVERS, work.source)))
    return [Kernel(op, work.label, call, (source,), output, cycles, sources, channel_step=1)]


@kernels.register(Resize)
def resize_kernels(op: Resize, request: Request) -> list[Kernel]:
    """A row of a slice is a group of output rows, since an Axis moves by whole rows of the input."""
    batches, height, width, channels = op.output.shape
    image = operand(op.output, op.output.shape, request.layouts).view
    has_own_row_stride = request.layouts.get(op.output, Layout()).row_stride is not None
    groups = height if has_own_row_stride else math.gcd(op.input.shape[1], height)
    group, reads = height // groups, _rows_under(op, groups)
    source = operand(op.input, op.input.shape, request.layouts, reads)
    output = operand(op.output, (batches, groups, group * width, channels), request.layouts)
    if op.is_bilinear:
        work = Work(f"resize_bilinear_{op.input.type}", _BILINEAR_SOURCES.get(op.input.type, _DRIVERS), 35)
    else:
        work = Work("resize_nearest", _DRIVERS, op.input.item_size)
    samplings = {name: _tables(name, op) for name in ("y", "x")}
    layer = {
        "input": source.view.fields(),
        "output": image.fields(),
        "group": group,
        "reads": asdict(reads),
        "element_size": op.input.item_size,
        **{name: {key: f"${table.name}" for key, table in tables.items()} for name, tables in samplings.items()},
        "run": f"arenac_{work.function}",
    }
    kernel = Kernel(
        op,
        work.label,
        native_call("resize", _HEADER, layer, *_ARGUMENTS),
        (source,),
        output,
        cycles=work.cycles_on(request.core, op.output.size) + _CYCLES_PER_PIXEL * op.output.size // channels,
        sources=tuple(dict.fromkeys((_DRIVERS, work.source))),
        tables=tuple(table for tables in samplings.values() for table in tables.values()),
        channel_step=1,
    )
    return [kernel]


def _rows_under(op: Resize, groups: int) -> Axis:
    """The narrowest window that holds what each group of output rows reads."""
    if op.input.shape[1] % groups:
        return Axis(size=op.input.shape[1], stride=0)
    stride = op.input.shape[1] // groups
    starts = np.arange(groups)[:, None] * stride
    first = int((op.y.positions.reshape(groups, -1) - starts).min())
    last = int((op.y.next_positions.reshape(groups, -1) - starts).max())
    return Axis(size=last - first + 1, stride=stride, padding=-first)


def _tables(name: str, op: Resize) -> dict[str, Constant]:
    sampling = op.y if name == "y" else op.x
    arrays = {"positions": sampling.positions.astype(np.int16)}
    if op.is_bilinear:
        arrays["weights"] = sampling.weights.astype(np.float32 if sampling.weights.dtype.kind == "f" else np.int16)
    return {key: Constant(f"{name}_{key}", array) for key, array in arrays.items()}
