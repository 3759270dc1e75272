"""What the model takes of the chip beside memory: DMA streams, interrupts, MPU regions, cache calls and clocks."""

from collections import defaultdict
from collections.abc import Iterator

from arenac.compilation import Compilation
from arenac.emit.hardware import clocks, interrupting_channels
from arenac.emit.summary import Data
from arenac.plan import Plan
from arenac.plan.steps import Action, Channel, Clean, DmaStart, Invalidate, unrolled
from arenac.support.units import format_bytes

Claim = tuple[str, str]
"""What is taken, and for what."""


def claims(compilation: Compilation, data: Data) -> list[Data]:
    """One list, which also names each kind of which the model takes none."""
    plan, options = compilation.plan, compilation.options
    interrupts = [
        (
            str(channel) if line is None else f"IRQ {line}",
            f"{channel}'s handler must call {options.name}_dma_interrupt()",
        )
        for channel, line in interrupting_channels(plan, options).items()
    ]
    kinds: dict[str, list[Claim]] = {
        "DMA stream": [(str(channel), "; ".join(_jobs(plan, channel))) for channel in plan.channels],
        "interrupt": interrupts,
        "MPU region": [_region(region) for region in data["mpu"]],
        "cache call": list(_cache_calls(plan)),
        "clock": [(each["users"], f"{options.name}_init() turns it on") for each in clocks(plan)],
    }
    return [
        {"kind": kind, "which": which, "use": use}
        for kind, taken in kinds.items()
        for which, use in taken or [("none", "")]
    ]


def _phases(plan: Plan) -> dict[str, list[Action]]:
    return {"at start-up": list(unrolled(plan.setup)), "in each run": list(plan.actions)}


def _amount(sizes: list[int], noun: str) -> str:
    return f"{len(sizes):,} {noun}{'s' * (len(sizes) != 1)}, {format_bytes(sum(sizes))}"


def _jobs(plan: Plan, channel: Channel) -> list[str]:
    jobs = [
        f"{verb} {port.buffer.name}" + (f" {way} {channel.peripheral}" if channel.peripheral else "")
        for verb, way, ports in (("fills", "from", plan.inputs), ("drains", "to", plan.outputs))
        for port in ports
        if port.handoff and port.handoff.channel == channel
    ]
    for phase, actions in _phases(plan).items():
        routes: dict[str, list[int]] = defaultdict(list)
        for each in actions:
            if isinstance(each, DmaStart) and each.channel == channel:
                ends = (plan.memory_of(end.buffer) for end in (each.source, each.destination) if end)
                routes[" to ".join(filter(None, ends))].append(each.size)
        jobs += [f"{route} {phase}: {_amount(sizes, 'transfer')}" for route, sizes in routes.items()]
    return jobs or ["shows each layer's result"]


def _region(region: Data) -> Claim:
    start = f"{region['arena']}+{region['offset']:#x}" if region["arena"] else f"{region['address']:#010x}"
    return str(
        region["region"]
    ), f"{format_bytes(region['size'])} from {start}, {region['access']}: {region['purpose']}"


def _cache_calls(plan: Plan) -> Iterator[Claim]:
    phases = _phases(plan)
    for port in (*plan.inputs, *plan.outputs):
        for stage, steps in port.handoff.stages.items() if port.handoff else ():
            phases[f"at {stage} of {port.buffer.name}"] = list(steps)
    for phase, actions in phases.items():
        cleaned = [each.size for each in actions if isinstance(each, Clean)]
        invalidated = [each.size * each.rows for each in actions if isinstance(each, Invalidate)]
        for call, sizes in (("clean", cleaned), ("invalidate", invalidated)):
            if sizes:
                yield call, f"{phase}: {_amount(sizes, 'call')}"
