"""The native kernels that copy strided blocks: rearranging, concatenating and padding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenac.graph import Operator, Tensor
from arenac.graph.movement import Concatenate, MirrorPad, Pad, Rearrange
from arenac.graph.tensor import dense_strides
from arenac.graph.window import Axis
from arenac.kernels.interface import Call, Declaration, Kernel, native_call
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import Operand, image_shape, operand

HEADER = "arenac_movement.h"
COPY_SOURCE = "arenac_strided.c"


@dataclass(frozen=True)
class StridedCopy:
    """Copies `run` bytes for each index of its axes. The first axis counts rows."""

    run: int
    axes: tuple[tuple[int, int, int], ...]
    """The count of each, and its steps in the input and the output, in bytes."""

    @classmethod
    def of(cls, axes: Sequence[tuple[int, int, int]], item_size: int) -> "StridedCopy":
        """From steps in elements."""
        rows, *inner = [(count, step * item_size, place * item_size) for count, step, place in axes]
        merged: list[tuple[int, int, int]] = []
        for count, step, place in [*(axis for axis in inner if axis[0] > 1), (item_size, 1, 1)]:
            outer = merged.pop()[0] if merged and merged[-1][1:] == (count * step, count * place) else 1
            merged.append((outer * count, step, place))
        return cls(merged[-1][0], (rows, *merged[:-1]))

    @property
    def cycles(self) -> int:
        per_run = 7 if self.run in (1, 2, 4) else 30 + self.run * 0.6
        counts = [count for count, _, _ in self.axes]
        return int(math.prod(counts) * per_run + 35 * math.prod(counts[:-1]))

    def declared(self, name: str) -> tuple[Declaration, dict[str, Any]]:
        axes = Declaration("static const arenac_stride", f"{name}[]", [list(axis) for axis in self.axes])
        return axes, {"run": self.run, "rank": len(self.axes), "axes": name}


def natural_height(tensor: Tensor) -> int:
    return image_shape(tensor.shape)[1]


def in_rows(tensor: Tensor, height: int, rows: Axis | None = None) -> Operand:
    """With the pixels that other layers see, where the rows are also theirs."""
    image = image_shape(tensor.shape) if height == natural_height(tensor) else (1, height, 1, tensor.size // height)
    return operand(tensor, image, {}, rows or Axis(), None)


def all_of(tensor: Tensor) -> Operand:
    return in_rows(tensor, natural_height(tensor), Axis(size=natural_height(tensor), stride=0))


def input_list(op: Operator) -> Declaration:
    count = len(op.inputs)
    names = {1: ["input"], 2: ["first", "second"]}.get(count, [f"input_{i}" for i in range(count)])
    return Declaration("const void *const", "inputs[]", names)


def declaring(call: Call, *declarations: Declaration) -> Call:
    return Call(call.header, (*declarations, *call.declarations), call.function, call.arguments)


@kernels.register(Rearrange)
def rearrange_kernels(op: Rearrange, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    axes = _with_rows_first(op)
    (height, step), inner = axes[0], axes[1:]
    lowest = op.offset + sum(min(0, (extent - 1) * stride) for extent, stride in inner)
    highest = op.offset + sum(max(0, (extent - 1) * stride) for extent, stride in inner)
    natural = op.input.size // natural_height(op.input)
    sizes = [size for size in (natural, step) if size > 0 <= step and step % size == op.input.size % size == 0]
    if sizes and highest - lowest < op.input.size // 2:
        row, top = sizes[0], lowest // sizes[0]
        rows = Axis(size=highest // row - top + 1, stride=step // row, padding=-top)
        source, offset, skip = in_rows(op.input, op.input.size // row, rows), op.offset - top * row, 0
    else:
        source, offset, skip = all_of(op.input), op.offset, step
    places = dense_strides([extent for extent, _ in axes])
    block = StridedCopy.of([(*axis, place) for axis, place in zip(axes, places, strict=True)], op.input.item_size)
    declaration, fields = block.declared("axes")
    layer = {"block": fields, "offset": offset * op.input.item_size, "skip": skip * op.input.item_size}
    call = declaring(native_call("rearrange", HEADER, layer, "input", "output", "&slice"), declaration)
    return [Kernel(op, "rearrange", call, (source,), in_rows(op.output, height), block.cycles, (COPY_SOURCE,))]


def _with_rows_first(op: Rearrange) -> list[tuple[int, int]]:
    """The extents and strides. The first axis has as many of the output's own rows as one stride can step over."""
    (extent, stride), *inner = zip(op.extents, op.strides, strict=True)
    height = math.gcd(extent, natural_height(op.output))
    return [(height, extent // height * stride * (height > 1)), (extent // height, stride), *inner]


@kernels.register(Concatenate)
def concatenate_kernels(op: Concatenate, request: Request) -> list[Kernel]:
    corners, start = [], 0
    for tensor in op.inputs:
        corners.append([start * (axis == op.axis) for axis in range(len(tensor.shape))])
        start += tensor.shape[op.axis]
    return [] if request.layouts else [_assembly(op, "concatenate", corners, {})]


@kernels.register(Pad)
def pad_kernels(op: Pad, request: Request) -> list[Kernel]:
    pattern = np.array(op.value, op.output.dtype).tobytes()
    pattern = pattern[:1] if len(set(pattern)) == 1 else pattern
    filling = {"pattern_size": len(pattern), "pattern": list(pattern)}
    return [] if request.layouts else [_assembly(op, "pad", [[before for before, _ in op.amounts]], filling)]


def _row_axes(op: Operator) -> int:
    """How many leading axes count rows: those of an image's rows, as far as each input's rows stay together."""
    shape = op.output.shape
    count = max(len(shape) - (2 if len(shape) > 3 else 1), 0)
    first = next((axis for axis, extent in enumerate(shape) if extent > 1), 0)
    differing = [axis for axis in range(first + 1, count) if any(each.shape[axis] != shape[axis] for each in op.inputs)]
    return min(differing, default=count)


def _assembly(op: Operator, label: str, corners: Sequence[Sequence[int]], filling: dict[str, Any]) -> Kernel:
    """Each input is copied to its corner of the output."""
    count, places, item_size = _row_axes(op), dense_strides(op.output.shape), op.output.item_size
    row = math.prod(op.output.shape[count:])
    sources, declarations, pieces, cycles = [], [], [], op.output.nbytes // 3 * bool(filling)
    for number, (tensor, corner) in enumerate(zip(op.inputs, corners, strict=True)):
        height = math.prod(tensor.shape[:count])
        top, offset = divmod(sum(at * place for at, place in zip(corner, places, strict=True)), row)
        inner = list(zip(tensor.shape, dense_strides(tensor.shape), places, strict=True))[count:]
        block = StridedCopy.of([(height, tensor.size // height, row), *inner], item_size)
        declaration, fields = block.declared(f"axes_{number}")
        sources.append(in_rows(tensor, height, Axis(padding=top)))
        declarations.append(declaration)
        pieces.append({"block": fields, "top": top, "offset": offset * item_size})
        cycles += block.cycles
    declarations += [Declaration("static const arenac_piece", "pieces[]", pieces), input_list(op)]
    layer = {"count": len(pieces), "pieces": "pieces", **filling}
    call = declaring(native_call("assemble", HEADER, layer, "inputs", "output", "&slice"), *declarations)
    output = in_rows(op.output, op.output.size // row)
    return Kernel(op, label, call, tuple(sources), output, cycles, (COPY_SOURCE, "arenac_assemble.c"))


@kernels.register(MirrorPad)
def mirror_kernels(op: MirrorPad, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    count = _row_axes(op)
    axes = [(before, extent, after) for extent, (before, after) in zip(op.input.shape, op.amounts, strict=True)]
    # With rows over several axes, only the first of those can have a border.
    height, padded = math.prod(op.input.shape[:count]), math.prod(op.output.shape[:count])
    top, extent, bottom = next((axis for axis in axes[:count] if axis != (0, 1, 0)), (0, 1, 0))
    if height != padded:
        height, padded = extent, top + extent + bottom
        count = axes.index((top, extent, bottom)) + 1
    axes, run = [(top, height, bottom), *axes[count:]], op.input.item_size
    while len(axes) > 1 and axes[-1][0] == axes[-1][2] == 0:
        run *= axes.pop()[1]
    steps = dense_strides([extent for _, extent, _ in axes])
    fields = [[*axis, step * run] for axis, step in zip(axes, steps, strict=True)]
    layer = {"run": run, "rank": len(axes), "axes": "axes", "skip": int(not op.repeats_edge)}
    declaration = Declaration("static const arenac_mirror_axis", "axes[]", fields)
    call = declaring(native_call("mirror", HEADER, layer, "input", "output", "&slice"), declaration)
    source = in_rows(op.input, height, Axis(size=2 * (top + bottom) + 1, padding=top + 2 * bottom))
    cycles = op.output.nbytes + op.output.size // op.output.shape[-1] * 60
    return [Kernel(op, "mirror", call, (source,), in_rows(op.output, padded), cycles, ("arenac_mirror.c",))]
