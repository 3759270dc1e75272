"""Template values for net_init() and net_run()."""

from dataclasses import replace
from typing import Any

from arenac.compilation import Compilation
from arenac.emit.c_text import wrap
from arenac.emit.pauses import pause_context
from arenac.emit.statements import Statements, counters
from arenac.plan import Plan
from arenac.plan.steps import CpuCopy, addresses


def entry_context(compilation: Compilation, statements: Statements) -> dict[str, Any]:
    plan, options, name = compilation.plan, compilation.options, compilation.options.name
    pauses, bands, slots = options.step_cycles is not None, plan.inputs[0].bands, _slots(plan)
    resumes = pauses or bands > 1
    ports = f"inputs, {name.upper()}_INPUT_COUNT, outputs, {name.upper()}_OUTPUT_COUNT"

    beginning = []
    if plan.has_slots:
        beginning.append(f"ARENAC_TRY(arenac_begin_run({ports}));")
    if compilation.profiles or options.guards:
        beginning.append(f"if (place == 0) {{ {name}_reset_debug(); }}" if bands > 1 else f"{name}_reset_debug();")
    return {
        "shares_arenas": options.arena == "shared",
        "has_transfers": bool(plan.own_channels),
        "setup": replace(statements, within="setup").write(plan.setup),
        "copies_at_start": bool(plan.code_homes) or any(isinstance(step, CpuCopy) for step in plan.setup),
        "pauses": pauses,
        "bands": bands,
        "resumes": resumes,
        "counters": counters(plan.steps),
        "schedule": replace(statements, pauses=pauses, resumes=resumes).write(plan.steps),
        "is_wrapped": bool(beginning or plan.own_channels) or resumes or options.arena == "shared",
        "beginning": beginning,
        "slot_parameters": wrap(slots, len("static int compute(")),
        "slot_arguments": wrap(slots.values(), len("    const int status = compute(")),
        "run_result": f"arenac_end_run({ports}, status)" if plan.has_slots else "status",
        **(pause_context(plan) if pauses else {}),
    }


def _slots(plan: Plan) -> dict[str, str]:
    """Maps each slot parameter of the generated compute() to the argument that net_run() passes."""
    used = {address.buffer for action in plan.actions for address in addresses(action)}
    return {
        f"{qualifier}uint8_t *{port.buffer.name}": f"{side}[{index}].state->in_use->bytes"
        for side, qualifier, ports in (("inputs", "const ", plan.inputs), ("outputs", "", plan.outputs))
        for index, port in enumerate(ports)
        if port.buffer in used
    }
