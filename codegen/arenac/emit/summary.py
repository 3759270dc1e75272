"""The plan as data, for net.json and `analyze --json`."""

from collections import Counter, defaultdict
from dataclasses import astuple
from typing import Any

from arenac.compilation import Compilation
from arenac.emit.names import Names
from arenac.emit.ports import quantization, signature_name
from arenac.graph import Tensor
from arenac.graph.camera import Frame
from arenac.kernels import Kernel
from arenac.plan import Plan
from arenac.plan.buffers import Buffer, Caching, MpuRegion
from arenac.plan.code import routine_bytes
from arenac.plan.model import Port
from arenac.plan.rules import WeightMode
from arenac.plan.stages import Stage, bands
from arenac.plan.steps import Channel, Compute, DmaStart
from arenac.plan.tiling import least_bytes
from arenac.plan.weights import weight_bytes
from arenac.support.version import __version__

Data = dict[str, Any]


def summary(compilation: Compilation) -> Data:
    plan, names = compilation.plan, Names.of(compilation)
    first_calls: dict[Kernel, Compute] = {}
    transfers: dict[Kernel, list[DmaStart]] = defaultdict(list)
    for step in plan.actions:
        if isinstance(step, Compute):
            first_calls.setdefault(step.kernel, step)
        elif isinstance(step, DmaStart) and step.kernel:
            transfers[step.kernel].append(step)
    holders = {tensor: buffer.name for buffer in plan.buffers for tensor in buffer.tensors}
    return {
        "arenac": __version__,
        "name": names.model,
        "model": plan.model.name,
        "model_hash": f"{compilation.model_hash:016x}",
        "board": plan.board.name,
        "kernels": "cmsis-nn" if compilation.options.uses_cmsis_nn else "native",
        "optimize": compilation.options.optimize,
        "coherency": compilation.options.coherency,
        "stream": stream(compilation),
        "frame": frame(plan),
        "macs": sum(kernel.op.macs for kernel in plan.kernels),
        "estimated_cycles": plan.cycles,
        "clock_hertz": plan.board.clock,
        "ram_bytes": plan.ram,
        "packing_slack_bytes": plan.slack,
        "constant_bytes": plan.constant_bytes,
        "estimated_flash_bytes": compilation.estimated_flash,
        "budget": compilation.budget and compilation.budget.account(plan.bytes_by_memory),
        "inputs": [_port(plan, port) for port in plan.inputs],
        "outputs": [_port(plan, port) for port in plan.outputs],
        "layers": [_layer(plan, step, holders) | _movement(plan, k, transfers[k]) for k, step in first_calls.items()],
        "stages": [_stage(stage) for stage in plan.stages if stage.rows and stage.kernels[0] not in plan.tilings],
        "memories": [_memory(names, name) for name in plan.board.memories],
        "allocations": [_allocation(names, buffer) for buffer in plan.buffers],
        "dma": [_descriptor(plan, port) for port in (*plan.inputs, *plan.outputs) if port.handoff],
        "mpu": [_region(names, region) for region in plan.mpu],
        "image": plan.image
        and {
            "file": f"{names.weights}.bin",
            "memory": plan.image.memory,
            "address": plan.image.address,
            "size": plan.image.size,
        },
    }


def stream(compilation: Compilation) -> Data | None:
    rows = compilation.sliding
    return {"axis": rows.front.axis, "hop": rows.hop, "window": rows.length(rows.front.output)} if rows else None


def frame(plan: Plan) -> Data | None:
    """Of a camera with a pixel format."""
    tensor = plan.model.inputs[0]
    if not isinstance(tensor, Frame):
        return None
    height, width = tensor.shape[-3:-1]
    return {
        "format": tensor.format.name.lower(),
        "width": width,
        "height": height,
        "window": list(astuple(tensor.window)),
    }


def _stage(stage: Stage) -> Data:
    return {"layers": [kernel.op.index for kernel in stage.kernels], "rows": stage.rows}


def _port(plan: Plan, port: Port) -> Data:
    tensor = port.tensor
    scale, zero_point = quantization(tensor) or (None, None)
    return {
        "name": tensor.name,
        "signature_name": signature_name(plan, port),
        "type": tensor.type,
        "shape": list(tensor.shape),
        "bytes": tensor.nbytes,
        "bands": port.bands,
        "scale": scale,
        "zero_point": zero_point,
        "buffer": port.buffer.name,
    }


def _layer(plan: Plan, step: Compute, holders: dict[Tensor, str]) -> Data:
    kernel, op = step.kernel, step.kernel.op
    return {
        "index": op.index,
        "operator": op.name,
        "name": op.output.name,
        "kernel": kernel.label,
        "input_shapes": [list(tensor.shape) for tensor in op.inputs],
        "output_shape": list(op.output.shape),
        "macs": op.macs,
        "estimated_cycles": plan.cycles_by_kernel[kernel],
        "constant_bytes": sum(constant.data.nbytes for constant in kernel.constants),
        "input_buffers": [holders[tensor] for tensor in op.inputs],
        "output_buffer": holders[op.output],
        "scratch_buffer": step.scratch.buffer.name if step.scratch else None,
    }


def _movement(plan: Plan, kernel: Kernel, transfers: list[DmaStart]) -> Data:
    use, tiling = plan.weight_uses.get(kernel), plan.tilings.get(kernel)
    least = weight_bytes(kernel) if use and use.mode == WeightMode.STREAM else 0
    least += sum(least_bytes(kernel, operand) for operand in tiling.operands(kernel)) if tiling else 0
    counts: Counter[Channel] = Counter(transfer.channel for transfer in transfers)
    return {
        "weights": use and {"memory": use.storage, "mode": use.mode.value},
        "tiles": tiling and {"count": len(bands(kernel, tiling.rows)), "rows": tiling.rows},
        "moved_bytes": sum(transfer.size for transfer in transfers),
        "least_moved_bytes": least,
        "transfers": [
            {
                "controller": channel.controller,
                "channel": channel.number,
                "count": count,
                "bytes": sum(transfer.size for transfer in transfers if transfer.channel == channel),
            }
            for channel, count in counts.items()
        ],
    }


def _region(names: Names, region: MpuRegion) -> Data:
    return {
        "region": region.number,
        "memory": region.zone and region.zone.memory,
        "arena": region.zone and names.arena(region.zone),
        "offset": region.start if region.zone else None,
        "address": None if region.zone else region.start,
        "size": region.size,
        "span": region.span,
        "access": region.access.value if isinstance(region.access, Caching) else region.access,
        "purpose": region.purpose,
    }


def _memory(names: Names, name: str) -> Data:
    plan, memory = names.plan, names.plan.board.memories[name]
    arenas = {names.arena(arena.zone): names.arena_bytes(arena) for arena in plan.arenas if arena.zone.memory == name}
    stored = plan.image.size if plan.image and plan.image.memory == name else 0
    stored += plan.constant_bytes * (name == plan.board.flash)
    code = sum(routine_bytes(routine) for routine, home in plan.code_homes.items() if home == name)
    return {
        "name": name,
        "kind": memory.kind,
        "address": memory.address,
        "size": memory.size,
        "reserved": memory.reserved,
        "used": sum(arenas.values()) + stored + code,
        "arena": next(iter(arenas), None),
        "arenas": arenas,
    }


def _allocation(names: Names, buffer: Buffer) -> Data:
    plan = names.plan
    home, lifetime = plan.homes.get(buffer), plan.lifetimes.get(buffer)
    return {
        "name": buffer.name,
        "role": buffer.role.value,
        "memory": plan.memory_of(buffer),
        "arena": home and names.arena(home.zone),
        "caching": home.zone.caching.value if home and plan.board.is_cached(home.zone.memory) else None,
        "offset": home.offset if home else None,
        "size": buffer.size,
        "is_partial": buffer.is_partial,
        "slots": buffer.slots,
        "alignment": buffer.alignment,
        "first_step": lifetime.first if lifetime else None,
        "last_step": lifetime.last if lifetime else None,
        "tensors": [tensor.name for tensor in buffer.tensors],
    }


def _descriptor(plan: Plan, port: Port) -> Data:
    assert port.handoff is not None
    channel = port.handoff.channel
    return {
        "buffer": port.buffer.name,
        "controller": channel.controller,
        "controller_address": plan.board.dma[channel.controller].address,
        "channel": channel.number,
        "peripheral": channel.peripheral,
        "bytes": port.bytes,
        "stages": {stage: [type(step).__name__ for step in steps] for stage, steps in port.handoff.stages.items()},
    }
