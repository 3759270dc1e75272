"""The operators that move or pick values."""

import numpy as np

from arenac.graph import Array, Operator
from arenac.graph.custom import Custom
from arenac.graph.indexing import Gather, UpdateSlice, updated_spans
from arenac.graph.movement import Background, Concatenate, Copy, Crop, Inlay, Known, MirrorPad, Pad, Rearrange, Reshape
from arenac.reference.evaluation import compute
from arenac.support.errors import OptionError


@compute.register(Reshape)
@compute.register(Copy)
def _unchanged(op: Operator, *inputs: Array) -> Array:
    return inputs[0]


@compute.register
def _crop(op: Crop, *inputs: Array) -> Array:
    values = inputs[0]
    if op.input.shape != op.output.shape:
        _, height, width, _ = op.output.shape
        values = values[:, op.top : op.top + height, op.left : op.left + width]
    return values if op.input.type == op.output.type else values.astype(np.int16) - 128


@compute.register
def _pad(op: Pad, *inputs: Array) -> Array:
    return np.pad(inputs[0], op.amounts, constant_values=np.array(op.value, op.output.dtype))


@compute.register
def _mirror_pad(op: MirrorPad, *inputs: Array) -> Array:
    return np.pad(inputs[0], op.amounts, "symmetric" if op.repeats_edge else "reflect")


@compute.register
def _concatenate(op: Concatenate, *inputs: Array) -> Array:
    return np.concatenate(inputs, op.axis)


@compute.register
def _rearrange(op: Rearrange, *inputs: Array) -> Array:
    flat = np.ascontiguousarray(inputs[0]).ravel()
    strides = [stride * flat.itemsize for stride in op.strides]
    return np.ndarray(op.extents, flat.dtype, flat, op.offset * flat.itemsize, strides).copy()


@compute.register
def _background(op: Background, *inputs: Array) -> Array:
    return np.full(op.output.shape, op.value, op.output.dtype)


@compute.register
def _inlay(op: Inlay, *inputs: Array) -> Array:
    result, part = inputs[0].copy(), inputs[1]
    result[tuple(slice(at, at + n) for at, n in zip(op.corner, part.shape, strict=True))] = part
    return result


@compute.register
def _known(op: Known, *inputs: Array) -> Array:
    return op.values


@compute.register
def _gather(op: Gather, *inputs: Array) -> Array:
    table = inputs[0].reshape(op.batches, op.groups, -1, op.entry_size)
    positions = inputs[1].reshape(op.batches, op.count, -1).astype(np.int64)
    entries = np.ravel_multi_index(tuple(np.moveaxis(positions, 2, 0)), op.limits, mode="clip")
    return np.take_along_axis(table, np.reshape(entries, (op.batches, 1, -1, 1)), 2)


@compute.register
def _update_slice(op: UpdateSlice, *inputs: Array) -> Array:
    result, update, corner = inputs[0].copy(), *inputs[1:]
    result[tuple(slice(span.start, span.stop) for span in updated_spans(op.input, op.inputs[1], corner))] = update
    return result


@compute.register
def _custom(op: Custom, *inputs: Array) -> Array:
    result = op.binding.results(op.layer, inputs)[op.position]
    if result.size != op.output.size:
        raise OptionError(f"--custom {op.binding.operator}: the shape of its output must not depend on the data")
    return result
