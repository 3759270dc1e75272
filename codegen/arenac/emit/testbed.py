"""Template values for the self-test: the board for the hardware model, and the bytes that each call touches."""

from arenac.board import Board, Clock
from arenac.emit.names import Names
from arenac.emit.rendering import Fields
from arenac.plan import Plan
from arenac.plan.buffers import Address, Buffer, Role
from arenac.plan.model import Port
from arenac.plan.steps import Compute


def testbed_context(names: Names) -> Fields:
    plan = names.plan
    fields = {"model_peripherals": _peripherals(plan), "slot_functions": _slot_functions(plan, names.model)}
    return {**_hardware_model(plan.board), **_accesses(names), **fields}


def _peripherals(plan: Plan) -> Fields:
    used = {name: plan.board.peripherals[name] for channel in plan.channels if (name := channel.peripheral)}
    return {
        "source" if each.direction == "input" else "sink": [
            *(f'"{name}"', f"ARENAC_MODEL_{each.kind.upper()}", f"0x{each.data:08X}u"),
            *(each.request, each.widest_item),
        ]
        for name, each in used.items()
    }


def _hardware_model(board: Board) -> Fields:
    def gate(clock: Clock | None) -> list[str]:
        return [f"0x{clock.address:08X}u", f"0x{clock.mask:08X}u"] if clock else ["0", "0"]

    order = list(board.memories)
    return {
        "model_memories": [
            [
                *(f'"{name}"', f"0x{memory.address:08X}u", f"{memory.size}u", board.is_cached(name)),
                memory.external and memory.kind == "ram",
                gate(memory.clock),
            ]
            for name, memory in board.memories.items()
        ],
        "model_controllers": [
            [
                *(f'"{name}"', f"ARENAC_MODEL_{each.c_name.upper()}", f"0x{each.address:08X}u"),
                f"0x{sum({1 << order.index(memory) for memory in each.reaches}):X}u",
                each.memory_to_memory,
                f"0x{each.request_mux or 0:08X}u",
                gate(each.clock),
            ]
            for name, each in board.dma.items()
        ],
        "model_application_memory": order.index(board.main_ram),
    }


def _accesses(names: Names) -> Fields:
    plan = names.plan
    in_image = plan.image.offsets if plan.image else {}
    shared = [buffer for buffer, home in plan.homes.items() if not home.zone.is_work]
    numbers = {buffer: number for number, buffer in enumerate([*shared, *in_image])}
    layers = {kernel: number for number, kernel in enumerate(plan.kernels)}

    def describe(buffer: Buffer) -> list[object]:
        life = plan.lifetimes.get(buffer)
        start = names.in_arena(Address(buffer)) if life else names.address(Address(buffer))
        steps = (life.first, life.last) if life else (-1, len(plan.actions))
        slot = f"{buffer.name}_in_use" if buffer.slots > 1 else "NULL"
        return [f'"{buffer.name}"', start, buffer.total_size, *steps, slot]

    def watched(call: Compute) -> list[list[int]]:
        return [
            [numbers[address.buffer], address.offset, part.size, part.rows, part.stride, writes]
            for writes, touched in ((False, call.reads()), (True, call.writes()))
            for address, part in touched
            if address.buffer in numbers
        ]

    return {
        "watched_buffers": [describe(buffer) for buffer in numbers],
        "accesses": [
            [step, layers[action.kernel], *access]
            for step, action in enumerate(plan.actions)
            if isinstance(action, Compute)
            for access in watched(action) or [[0, 0, 0, 0, 0, False]]  # each call needs an entry
        ],
    }


def transfer_function(plan: Plan, port: Port) -> str | None:
    """The generated function that starts a slot's transfer, if the application starts it."""
    if port.handoff is None or port.handoff.capture:
        return None
    channel = port.handoff.channel
    has_partner = channel.peripheral is not None or plan.board.dma[channel.controller].is_core
    if port.buffer.role == Role.INPUT:
        return "input_request" if has_partner else "input_fetch"
    return "output_send" if has_partner else "output_drain"


def _slot_functions(plan: Plan, model: str) -> Fields:
    first, last = plan.inputs[0], plan.outputs[0]
    if first.handoff is None or last.handoff is None:
        return {}
    board, fill, drain = plan.board, transfer_function(plan, first), transfer_function(plan, last)
    functions = ["input_acquire", fill, "input_submit", "input_ready", "output_acquire", drain, "output_release"]
    functions += [] if fill else ["capture_start", "capture_stop"]
    fields: Fields = {function: f"{model}_{function}" for function in functions if function}
    if (capture := plan.capture) and board.peripherals[first.handoff.channel.peripheral or ""].sends_samples:
        fields |= {"value_bytes": first.tensor.item_size, "sample_bytes": capture.sample}
        fields["skips_right_channel"] = capture.skips_right_channel
    source, destination = (board.dma[handoff.channel.controller].reaches for handoff in (first.handoff, last.handoff))
    for key, reaches in (("source_memory", source), ("destination_memory", destination)):
        if board.main_ram not in reaches:
            fields[key] = f'"{next(name for name in board.rams if name in reaches)}"'
    copies = (fill, drain) == ("input_fetch", "output_drain")
    fits = sum(port.buffer.size for port in plan.outputs) <= board.memories[board.main_ram].reserved // 2
    return fields | {"runs_on_chip": copies and fits and board.flash in source and board.main_ram in destination}
