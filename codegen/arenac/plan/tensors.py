"""Gives each tensor a buffer."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from arenac.graph import Tensor
from arenac.kernels import Constant, Kernel
from arenac.plan.buffers import ALIGNMENT, Buffer, Role
from arenac.plan.storage import Storage
from arenac.support.units import round_up


def layer_name(kernel: Kernel) -> str:
    short = kernel.op.name.lower().removesuffix("_2d").replace("depthwise_conv", "depthwise")
    short = short.removeprefix("unidirectional_sequence_")
    short = "dense" if short == "fully_connected" else re.sub(r"[^a-z0-9]+", "_", short).strip("_")
    return f"{short}_{kernel.op.index}" + (f"_{kernel.op.part}" if kernel.op.part else "")


def constant_buffer(name: str, constant: Constant, spare: int = 0, tensors: tuple[Tensor, ...] = ()) -> Buffer:
    size = round_up(constant.data.nbytes + spare, ALIGNMENT)
    return Buffer(name, Role.WEIGHT, size, tensors=tensors, constant=constant)


@dataclass(frozen=True)
class Edges:
    """How the application gets at the inputs and outputs."""

    has_slots: bool = False
    keeps_inputs: bool = False
    shares_io: bool = False
    bands: int = 1
    """The input arrives in so many."""

    @property
    def inputs_stand_alone(self) -> bool:
        return self.has_slots or self.keeps_inputs or self.bands > 1


def tensor_buffers(
    storage: Storage,
    kernels: Sequence[Kernel],
    whole: Collection[Kernel],
    line_bytes: Mapping[Tensor, int],
    edges: Edges,
    written_by_dma: Collection[Tensor],
    line: int,
) -> dict[Tensor, Buffer]:
    """`whole` are the layers that run alone, in one call. What DMA writes gets whole cache lines to itself."""
    model = storage.model
    overread: dict[Tensor, int] = {}
    for kernel in kernels:
        for tensor in kernel.op.inputs:
            overread[tensor] = max(overread.get(tensor, 0), kernel.overread)
    ports = {tensor: (Role.INPUT, i) for i, tensor in enumerate(model.inputs)}
    ports |= {tensor: (Role.OUTPUT, i) for i, tensor in enumerate(model.outputs)}
    producers = {kernel.op.output: kernel for kernel in kernels}

    buffer_of: dict[Tensor, Buffer] = {}
    for number, group in enumerate(_share_buffers(storage, kernels, whole, edges)):
        first, tensors, spare = group[0], tuple(group), max(overread.get(tensor, 0) for tensor in group)
        role, position = next((ports[tensor] for tensor in group if tensor in ports), (Role.ACTIVATION, 0))
        alignment = line if any(tensor in written_by_dma for tensor in group) else ALIGNMENT
        held = first.nbytes // edges.bands if role == Role.INPUT else line_bytes.get(first, first.nbytes)
        size = round_up(held + spare, alignment)
        if first.data is not None:
            constant = Constant("values", first.data.ravel().view("int8"))
            buffer = constant_buffer(f"constant_{number}", constant, spare, tensors)
        elif role == Role.ACTIVATION:
            writers = [producers[tensor] for tensor in group if tensor in producers]
            layers, is_partial = tuple(kernel.op.index for kernel in writers), held < first.nbytes
            name = layer_name(writers[0]) + "_rows" * is_partial
            buffer = Buffer(name, role, size, alignment, 1, tensors, owners=layers, is_partial=is_partial)
        else:
            slots, is_kept = 1 + edges.has_slots, edges.keeps_inputs and role == Role.INPUT
            buffer = Buffer(
                f"{role.value}_{position}",
                *(role, size, alignment, slots, tensors),
                owners=(position,),
                is_kept=is_kept,
                is_partial=held < first.nbytes,
            )
        buffer_of |= dict.fromkeys(group, buffer)
    return buffer_of


def may_overwrite(storage: Storage, kernel: Kernel, source: Tensor) -> bool:
    """A layer that works in place may take the bytes of a root that nothing reads later."""
    target = storage.root(kernel.op.output)
    is_done_with = (
        source.data is None
        and storage.may_be_partial(source)
        and storage.readers[source][-1].output is kernel.op.output
    )
    return kernel.in_place and is_done_with and source.nbytes == target.nbytes and target not in storage.divided


def _share_buffers(
    storage: Storage, kernels: Sequence[Kernel], whole: Collection[Kernel], edges: Edges
) -> list[list[Tensor]]:
    """Groups the tensors that take turns in one buffer, or are parts of its first."""
    inputs = set(storage.model.inputs)
    group_of = {tensor: [tensor] for tensor in storage.model.inputs}

    def suits_edges(source: Tensor, target: Tensor) -> bool:
        takes_input, gives_output = group_of[source][0] in inputs, target in storage.results
        return not (takes_input and (gives_output or edges.inputs_stand_alone)) and not (
            gives_output and edges.has_slots
        )

    for kernel in kernels:
        sources, target = [storage.root(tensor) for tensor in kernel.op.inputs], storage.root(kernel.op.output)
        for source in sources:
            group_of.setdefault(source, [source])
        if target not in group_of:
            free = (each for each in sources if may_overwrite(storage, kernel, each) and suits_edges(each, target))
            group_of[target] = next((group_of[source] for source in free if kernel in whole), [])
            group_of[target].append(target)
    for tensor, place in storage.places.items():
        group_of[place.root].append(tensor)
    return list({id(group): group for group in group_of.values()}.values())
