"""How well a plan uses RAM: its peak, and its saving against a buffer per tensor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arenac.emit.names import Names
from arenac.emit.summary import Data
from arenac.graph import Model
from arenac.kernels import Kernel
from arenac.plan import Plan
from arenac.plan.buffers import Buffer, Role, Zone
from arenac.plan.lifetimes import bytes_at, live_bytes
from arenac.plan.search.order import lifetime_bound
from arenac.plan.steps import Channel, Compute, DmaStart, DmaWait, Show
from arenac.support.units import format_bytes

_MOST_LAYERS_NAMED = 6


@dataclass(frozen=True)
class Peak:
    size: int
    step: int
    """The first step that reaches it."""
    layers: tuple[Kernel, ...]
    """The layers during which the peak is reached."""
    buffers: Mapping[Buffer, int]
    """The buffers that are live when the peak is first reached, with their live bytes, largest first."""


def step_layers(plan: Plan) -> list[Kernel]:
    """The layer during which each step runs. A layer ends with the last step that serves it."""
    layers: list[Kernel] = []
    running: dict[Channel, Kernel | None] = {}
    for time, action in enumerate(plan.actions):
        if isinstance(action, DmaStart):
            running[action.channel] = action.kernel
        if isinstance(action, Compute | Show):
            layers += [action.kernel] * (time + 1 - len(layers))
        elif isinstance(action, DmaWait) and layers and running.get(action.channel) is layers[-1]:
            layers += layers[-1:] * (time + 1 - len(layers))
    return layers + layers[-1:] * (len(plan.actions) - len(layers))


def residents(plan: Plan, zone: Zone | None = None) -> list[Buffer]:
    """The buffers of one arena, or of all."""
    return [buffer for buffer in plan.buffers if buffer in plan.homes and zone in (None, plan.homes[buffer].zone)]


def bytes_at_steps(plan: Plan, buffers: Sequence[Buffer]) -> list[int]:
    alive: list[int] = live_bytes(buffers, plan.lifetimes)[1:].tolist()
    return (alive + [0] * len(plan.actions))[: len(plan.actions)]


def peak(plan: Plan, buffers: Sequence[Buffer], layers: Sequence[Kernel]) -> Peak:
    """The most bytes of `buffers` that are live at once. `layers` comes from step_layers()."""
    alive = bytes_at_steps(plan, buffers)
    size = max(alive, default=0)
    steps = [step for step, count in enumerate(alive) if count == size]
    held = [(b, used) for b in buffers for step in steps[:1] if (used := bytes_at(b, plan.lifetimes[b], step))]
    held.sort(key=lambda item: -item[1])
    return Peak(size, min(steps, default=0), tuple(dict.fromkeys(layers[step] for step in steps)), dict(held))


def usage(names: Names, as_read: Model) -> Data:
    """The keys that `analyze` adds to the summary."""
    plan, layers = names.plan, step_layers(names.plan)

    def peak_data(zone: Zone | None) -> Data:
        found = peak(plan, residents(plan, zone), layers)
        return {
            "bytes": found.size,
            "layers": [kernel.op.index for kernel in found.layers],
            "buffers": [buffer.name for buffer in found.buffers],
        }

    arenas = {names.arena(arena.zone): peak_data(arena.zone) for arena in plan.arenas}
    return {
        "lifetime_bound_bytes": lifetime_bound(as_read),
        "saving": _saving(plan),
        "peak": peak_data(None) | {"arenas": arenas},
    }


def _saving(plan: Plan) -> Data:
    """Compares the plan's RAM with a buffer per tensor. Both include second slots, and neither copied weights."""
    tensors = [*plan.model.inputs, *(kernel.op.output for kernel in plan.kernels)]
    second_slots = sum(port.tensor.nbytes * (port.buffer.slots - 1) for port in (*plan.inputs, *plan.outputs))
    per_tensor = sum(tensor.nbytes for tensor in tensors) + second_slots
    planned = plan.ram - sum(buffer.total_size for buffer in residents(plan) if buffer.role == Role.WEIGHT)
    return {
        "per_tensor_bytes": per_tensor,
        "planned_bytes": planned,
        "percent": round(100 * (per_tensor - planned) / per_tensor, 1),
    }


def name_layers(indices: Sequence[int]) -> str:
    named, others = ", ".join(map(str, indices[:_MOST_LAYERS_NAMED])), len(indices) - _MOST_LAYERS_NAMED
    return f"layer{'s' * (len(indices) != 1)} {named}" + (f" and {others:,} more" if others > 0 else "")


def saving_text(saving: Data) -> str:
    """The saving in percent, or an excess in bytes: for a tiny model, padding makes a percentage misleading."""
    excess = saving["planned_bytes"] - saving["per_tensor_bytes"]
    return f"{format_bytes(excess)} more" if excess > 0 else f"{saving['percent']:.1f}% less"


def usage_line(data: Data) -> str:
    saving, most, slack = data["saving"], data["peak"], data["packing_slack_bytes"]
    return (
        f"Peak: {format_bytes(most['bytes'])} alive at {name_layers(most['layers'])}. "
        f"The plan takes {saving_text(saving)} than a buffer per tensor ({format_bytes(saving['per_tensor_bytes'])}).\n"
        f"Whole tensors would take at least {format_bytes(data['lifetime_bound_bytes'])}, the lifetime bound. "
        + (
            f"A better packing could save at most {format_bytes(slack)}."
            if slack
            else "No packing of this plan is smaller."
        )
    )
