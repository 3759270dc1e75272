"""The native kernels that take positions from a tensor."""

import math
from dataclasses import replace

from arenac.graph.indexing import Gather, UpdateSlice
from arenac.graph.tensor import dense_strides
from arenac.kernels.interface import Kernel, native_call
from arenac.kernels.native.copying import COPY_SOURCE, HEADER, StridedCopy, all_of, declaring, in_rows, natural_height
from arenac.kernels.native.families import Request, kernels

_SOURCES = (COPY_SOURCE, "arenac_indexed.c")


@kernels.register(Gather)
def gather_kernels(op: Gather, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    table, positions = op.inputs
    groups, count, natural = op.groups, op.count, natural_height(op.output)
    if op.batches > 1:
        height = op.batches
        sources = in_rows(table, height), in_rows(positions, height)
    elif groups > 1:
        height = math.gcd(groups, natural)
        sources, groups = (in_rows(table, height), all_of(positions)), groups // height
    else:
        height = math.gcd(count, natural)
        sources, count = (all_of(table), in_rows(positions, height)), count // height
    table_step, position_step = (source.view.row_stride * source.rows.stride for source in sources)
    entry_bytes = op.entry_size * table.item_size
    layer = {
        "groups": groups,
        "count": count,
        "entry_bytes": entry_bytes,
        "group_bytes": entry_bytes * math.prod(op.limits),
        "table_step": table_step,
        "position_step": position_step,
        "position_size": positions.item_size,
        "depth": len(op.limits),
        "limits": list(op.limits),
    }
    call = native_call("gather", HEADER, layer, "first", "second", "output", "&slice")
    call = replace(call, success="ARENAC_OK") if positions.data is None else call
    cycles = int(op.output.size // op.entry_size * (40 + 20 * len(op.limits) + 0.6 * entry_bytes))
    return [Kernel(op, "gather", call, sources, in_rows(op.output, height), cycles, _SOURCES)]


@kernels.register(UpdateSlice)
def update_kernels(op: UpdateSlice, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    whole, update, corner = op.inputs
    places = dense_strides(whole.shape)
    axes = zip(update.shape, dense_strides(update.shape), places, strict=True)
    block = StridedCopy.of([(1, 0, 0), *axes], whole.item_size)
    declaration, fields = block.declared("axes")
    layer = {
        "block": fields,
        "bytes": whole.nbytes,
        "position_size": corner.item_size,
        "depth": len(places),
        "limits": [extent - size + 1 for extent, size in zip(whole.shape, update.shape, strict=True)],
        "steps": [place * whole.item_size for place in places],
    }
    call = native_call("update", HEADER, layer, "input_0", "input_1", "input_2", "output", "&slice")
    sources, cycles = tuple(in_rows(tensor, 1) for tensor in op.inputs), block.cycles + whole.nbytes
    return [Kernel(op, "update", declaring(call, declaration), sources, in_rows(op.output, 1), cycles, _SOURCES)]
