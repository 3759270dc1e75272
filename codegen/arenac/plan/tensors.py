"""Gives each tensor a buffer."""

import re
from collections.abc import Collection, Sequence

from arenac.graph import Tensor
from arenac.kernels import Constant, Kernel
from arenac.ops import Model
from arenac.plan.buffers import ALIGNMENT, Buffer, Role
from arenac.simplify import origins
from arenac.units import round_up


def layer_name(kernel: Kernel) -> str:
    short = kernel.op.name.lower().removesuffix("_2d").replace("depthwise_conv", "depthwise")
    short = "dense" if short == "fully_connected" else re.sub(r"[^a-z0-9]+", "_", short).strip("_")
    return f"{short}_{kernel.op.index}" + (f"_{kernel.op.part}" if kernel.op.part else "")


def constant_buffer(name: str, constant: Constant, spare: int = 0, tensors: tuple[Tensor, ...] = ()) -> Buffer:
    size = round_up(constant.data.nbytes + spare, ALIGNMENT)
    return Buffer(name, Role.WEIGHT, size, tensors=tensors, constant=constant)


def tensor_buffers(
    model: Model,
    kernels: Sequence[Kernel],
    has_slots: bool,
    keeps_inputs: bool,
    written_by_dma: Collection[Tensor],
    line: int,
) -> dict[Tensor, Buffer]:
    """What DMA writes gets whole cache lines to itself."""
    overread: dict[Tensor, int] = {}
    for kernel in kernels:
        for tensor in kernel.op.inputs:
            overread[tensor] = max(overread.get(tensor, 0), kernel.overread)
    edges = {tensor: (Role.INPUT, i) for i, tensor in enumerate(model.inputs)}
    edges |= {tensor: (Role.OUTPUT, i) for i, tensor in enumerate(model.outputs)}
    producers = {kernel.op.output: kernel for kernel in kernels}

    buffer_of: dict[Tensor, Buffer] = {}
    for number, group in enumerate(_share_buffers(model, kernels, edges_stand_alone=has_slots or keeps_inputs)):
        first, tensors, spare = group[0], tuple(group), max(overread.get(tensor, 0) for tensor in group)
        role, position = next((edges[tensor] for tensor in group if tensor in edges), (Role.ACTIVATION, 0))
        alignment = line if any(tensor in written_by_dma for tensor in group) else ALIGNMENT
        size = round_up(first.nbytes + spare, alignment)
        if first.data is not None:
            constant = Constant("values", first.data.ravel().view("int8"))
            buffer = constant_buffer(f"constant_{number}", constant, spare, tensors)
        elif role == Role.ACTIVATION:
            layers = tuple(producers[tensor].op.index for tensor in group if tensor in producers)
            buffer = Buffer(layer_name(producers[first]), role, size, alignment, 1, tensors, owners=layers)
        else:
            slots, is_kept = 2 if has_slots else 1, keeps_inputs and role == Role.INPUT
            buffer = Buffer(
                f"{role.value}_{position}", role, size, alignment, slots, tensors, owners=(position,), is_kept=is_kept
            )
        buffer_of |= dict.fromkeys(group, buffer)
    return buffer_of


def _share_buffers(model: Model, kernels: Sequence[Kernel], edges_stand_alone: bool) -> list[list[Tensor]]:
    """Groups the tensors that take turns in one buffer: a layer may overwrite an input that nothing reads later."""
    origin = origins(model)
    last_reader = {origin.get(tensor, tensor): kernel for kernel in kernels for tensor in kernel.op.inputs}
    inputs, results = set(model.inputs), {origin.get(tensor, tensor) for tensor in model.outputs}
    group_of = {tensor: [tensor] for tensor in model.inputs}

    def may_overwrite(kernel: Kernel, source: Tensor) -> bool:
        if source.data is not None or source in results or last_reader[source] is not kernel:
            return False
        touches_edges = [group_of[source][0] in inputs, kernel.op.output in results]
        return source.nbytes == kernel.op.output.nbytes and not (any if edges_stand_alone else all)(touches_edges)

    for kernel in kernels:
        sources = [origin.get(tensor, tensor) for tensor in kernel.op.inputs]
        for source in sources:
            group_of.setdefault(source, [source])
        group = next((group_of[source] for source in sources if kernel.in_place and may_overwrite(kernel, source)), [])
        group.append(kernel.op.output)
        group_of[kernel.op.output] = group
    for reshaped, source in origin.items():
        group_of[source].append(reshaped)
    return list({id(group): group for group in group_of.values()}.values())
