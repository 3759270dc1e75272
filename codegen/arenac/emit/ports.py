"""Template values for each input and output."""

import re
from dataclasses import dataclass, replace

from arenac.emit.c_text import c_type, initializer
from arenac.emit.statements import Statements
from arenac.emit.testbed import transfer_function
from arenac.graph import Tensor
from arenac.graph.tensor import has_one_scale
from arenac.plan import Plan
from arenac.plan.buffers import Address, Role
from arenac.plan.model import Port
from arenac.support.c_literals import c_float, c_string
from arenac.support.units import round_up

_STAGE_NOTES = {
    Role.INPUT: {
        "acquire": "Runs when the slot is acquired, if the CPU has written it since the last time.",
        "transfer": "Runs on a fetch or a request: starts the transfer into the slot.",
        "finish": "Runs when the slot is submitted after a fetch or a request: waits for that transfer.",
        "submit": "Runs when the slot is submitted, if DMA has filled it.",
    },
    Role.OUTPUT: {
        "acquire": "Runs when the slot is acquired for DMA to read.",
        "transfer": "Runs on a drain or a send: starts the transfer out of the slot.",
        "finish": "Runs when the slot is released after a drain or a send: waits for that transfer.",
    },
}


@dataclass(frozen=True)
class PortText:
    name: str
    tensor: Tensor
    address: str
    macros: dict[str, object]
    slot_bytes: int
    line_bytes: int
    stages: dict[str, list[str]]
    stage_notes: dict[str, str]
    transfer_function: str | None
    is_quantized: bool
    """Whether net.h has a function to quantise or dequantise its values."""

    @property
    def bounds(self) -> str:
        name = self.tensor.type.upper()
        return f"{0 if name.startswith('U') else f'{name}_MIN'}, {name}_MAX"


def drain_alignment(plan: Plan) -> int:
    return plan.board.cache.line if plan.board.cache else 1


def quantization(tensor: Tensor) -> tuple[float, int] | None:
    """The scale and zero point, or None unless the tensor is quantised per tensor."""
    return (
        (tensor.scale, tensor.zero_point) if tensor.type not in ("float32", "bool") and has_one_scale(tensor) else None
    )


def signature_name(plan: Plan, port: Port) -> str | None:
    is_input = port.buffer.role == Role.INPUT
    names, ports = (plan.model.input_names, plan.inputs) if is_input else (plan.model.output_names, plan.outputs)
    return names[ports.index(port)] if names else None


def index_macros(plan: Plan) -> dict[str, int]:
    """Macros such as OUTPUT_INDEX_SCORES, from the signature. Names that are empty in C, or repeat, get none."""
    macros: dict[str, int] = {}
    for ports in (plan.inputs, plan.outputs):
        for index, port in enumerate(ports):
            if word := re.sub(r"[^A-Za-z0-9]+", "_", (signature_name(plan, port) or "")[:40]).strip("_").upper():
                macros.setdefault(f"{port.buffer.role.name}_INDEX_{word}", index)
    return macros


def port_text(port: Port, statements: Statements) -> PortText:
    tensor, names = port.tensor, statements.names
    macros: dict[str, object] = {
        "NAME": c_string(signature_name(names.plan, port) or tensor.name),
        "TYPE": c_type(tensor.type),
        "RANK": len(tensor.shape),
        "SHAPE": initializer(tensor.shape or (1,)),
        "SIZE": tensor.size,
        "BYTES": tensor.nbytes,
    }
    if port.bands > 1:
        macros |= {"BAND_COUNT": port.bands, "BAND_BYTES": port.bytes}
    if scaling := quantization(tensor):
        macros |= {"SCALE": c_float(scaling[0]), "ZERO_POINT": f"({scaling[1]})"}
    stages = {}
    if port.handoff:
        in_stage = replace(statements, within="handoff")
        by_interrupt = ("transfer", "finish") if port.handoff.capture else ()
        own = {stage: actions for stage, actions in port.handoff.stages.items() if stage not in by_interrupt}
        stages = {stage: in_stage.write(actions) for stage, actions in own.items() if actions}
        if transfer_function(names.plan, port) == "output_drain":
            macros["DRAIN_BYTES"] = round_up(tensor.nbytes, drain_alignment(names.plan))
    return PortText(
        name=port.buffer.name,
        tensor=tensor,
        address=names.in_arena(Address(port.buffer)),
        macros=macros,
        slot_bytes=port.buffer.size,
        line_bytes=round_up(port.bytes, 32),
        stages=stages,
        stage_notes=_STAGE_NOTES[port.buffer.role],
        transfer_function=transfer_function(names.plan, port),
        is_quantized=scaling is not None and tensor.item_size <= 2,
    )
