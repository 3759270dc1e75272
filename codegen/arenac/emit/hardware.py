"""Template values for the hardware that a plan uses: clocks, DMA channels and MPU regions."""

from arenac.emit.names import Names
from arenac.emit.rendering import Fields
from arenac.options import OutputSettings
from arenac.plan import Plan
from arenac.plan.buffers import Address, MpuRegion
from arenac.plan.steps import Channel

_DEFAULT_WRITE_THROUGH = 0x8000_0000
"""The address from which Arm's default memory map makes external memory write-through."""
_SETTINGS = {
    "stm32_stream": (0x10, 0x18),
    "stm32_mdma": (0x50, 0x40),
    "stm32_channel": (0x08, 0x14),
    "stm32_gpdma": (0x90, 0x80),
}
"""For each driver: the offset of the first channel's configuration register, and the stride between channels."""


def clocks(plan: Plan) -> list[Fields]:
    """The clock-enable registers that net_init() writes, each with its mask and the names of its users."""
    memories = [*(arena.zone.memory for arena in plan.arenas), *plan.code_homes.values()]
    users = {name: plan.board.memories[name].clock for name in memories}
    users |= {channel.controller: plan.board.dma[channel.controller].clock for channel in plan.channels}
    registers: dict[int, Fields] = {}
    for name, clock in users.items():
        if clock:
            entry = registers.setdefault(clock.address, {"address": clock.address, "mask": 0, "users": ""})
            entry["mask"] |= clock.mask
            entry["users"] = f"{entry['users']}, {name}".removeprefix(", ")
    return list(registers.values())


def touches_hardware(plan: Plan) -> bool:
    """Whether the generated code accesses registers or fixed addresses, and so needs a hardware model on a PC."""
    return bool(plan.channels or plan.mpu or plan.image or plan.code_homes or plan.shows_layers or clocks(plan))


def captured_channel(plan: Plan) -> Channel | None:
    """The DMA channel that fills the input continuously from a peripheral, if any."""
    handoff = plan.inputs[0].handoff
    return handoff.channel if handoff and handoff.capture else None


def interrupting_channels(plan: Plan, options: OutputSettings) -> dict[Channel, int | None]:
    """The channels that use interrupts, with their IRQ numbers if known. A second core is always polled."""
    controllers = {channel: plan.board.dma[channel.controller] for channel in plan.channels}
    return {
        channel: controller.interrupt(channel.number)
        for channel, controller in controllers.items()
        if channel == captured_channel(plan) or (options.dma_wait == "interrupt" and not controller.is_core)
    }


def hardware_context(names: Names, options: OutputSettings) -> Fields:
    plan = names.plan
    interrupting = interrupting_channels(plan, options)
    claims = [names.channel(channel) for channel in plan.channels] + [f"mpu_region_{r.number}" for r in plan.mpu]
    guard = _guard(plan)
    claims += ["mpu_guard"] if guard else []
    capture = captured_channel(plan)
    return {
        "touches_hardware": touches_hardware(plan),
        "clocks": clocks(plan),
        "channels": [_channel(names, channel, channel in interrupting) for channel in plan.channels],
        "channel_settings": _settings_registers(plan),
        "interrupts": {names.channel(channel): line for channel, line in interrupting.items()},
        "captured_channel": names.channel(capture) if capture else None,
        "capture": _capture(names, capture) if capture else None,
        "sample_format": _sample_format(plan, capture) if capture else None,
        "custom_drivers": sorted({symbol for c in plan.channels if (symbol := plan.board.dma[c.controller].symbol)}),
        "guard": guard[0] if guard else None,
        # The application may be running from a memory under the guard, so that memory's own region comes first.
        "guard_regions": [_region(names, region, "set") for region in reversed(guard)],
        "regions": [
            _region(names, region, "cover_arena" if region.zone else "cover") for region in plan.mpu[len(guard) :]
        ],
        "claims": [f"arenac_only_one_model_may_use_{claim}" for claim in claims],
    }


def _settings_registers(plan: Plan) -> dict[Channel, int]:
    """The address of each channel's configuration register, which reads 0 until the channel is set up."""
    registers = {}
    for channel in plan.channels:
        controller = plan.board.dma[channel.controller]
        if controller.c_name in _SETTINGS:
            offset, step = _SETTINGS[controller.c_name]
            registers[channel] = controller.address + offset + step * controller.numbers.index(channel.number)
    return registers


def _sample_format(plan: Plan, channel: Channel) -> str | None:
    """How the application must set up a source of samples."""
    assert plan.capture is not None and channel.peripheral is not None
    if not plan.board.peripherals[channel.peripheral].sends_samples:
        return None
    only_left = " The input gets only the left channel." * plan.capture.skips_right_channel
    return f"Set {channel.peripheral} to deliver each sample in {8 * plan.capture.sample} bits.{only_left}"


def _capture(names: Names, channel: Channel) -> Fields:
    plan = names.plan
    capture, bands = plan.capture, plan.inputs[0].bands
    assert capture is not None
    members: Fields = {
        "driver": f"&arenac_{plan.board.dma[channel.controller].c_name}_capture",
        "chunks": capture.chunks,
        "chunk_bytes": capture.chunk_bytes,
    }
    if bands > 1:
        members["bands"] = bands
    if capture.ring:
        members["ring"] = names.in_arena(Address(capture.ring))
        members["half_ring_bytes"] = capture.arriving_chunk_bytes
        members["ring_is_cached"] = plan.homes[capture.ring].zone.is_cached(plan.board)
    if not (selection := capture.selection).is_all:
        members["selection"] = {"stride": selection.stride, "count": len(selection.order), "order": selection.order}
    return members


def _channel(names: Names, channel: Channel, interrupts: bool) -> Fields:
    board = names.plan.board
    controller, name = board.dma[channel.controller], names.channel(channel)
    driver, index = f"arenac_{controller.c_name}", controller.numbers.index(channel.number)
    members: Fields = {
        "driver": f"&ARENAC_CUSTOM_DRIVER({controller.symbol})" if controller.symbol else f"&{driver}",
        "controller": f"0x{controller.address:08X}u",
        "number": index,
    }
    if controller.request_mux:
        members["request_mux"] = f"0x{controller.request_mux + 4 * index:08X}u"
    if channel.peripheral:
        peripheral = board.peripherals[channel.peripheral]
        capture = names.plan.capture if peripheral.direction == "input" else None
        members["peripheral"] = {
            "data": f"0x{peripheral.data:08X}u /* {channel.peripheral} */",
            "request": peripheral.request,
            "item_bits": (capture.item if capture else peripheral.widest_item).bit_length() - 1,
            "buffered": peripheral.buffered,
        }
    members |= {"interrupts": interrupts, "unreachable": f"unreachable_by_{channel.controller}"}
    return {
        "name": name,
        "controller": channel.controller,
        "members": members | {"hooks": "&hooks", "state": f"&{name}_state"},
        "unreachable": {key: memory for key, memory in board.memories.items() if key not in controller.reaches},
    }


def _guard(plan: Plan) -> list[MpuRegion]:
    """The MPU regions of --mpu-guard: the guard itself, then one for each real memory that it covers."""
    if not plan.mpu or (guard := plan.mpu[0]).access != "device":
        return []
    under = [memory for memory in plan.board.memories.values() if 0 <= memory.address - guard.start < guard.size]
    return list(plan.mpu[: 1 + len(under)])


def _region(names: Names, region: MpuRegion, verb: str) -> Fields:
    access = region.access.upper().replace("-", "_")
    if region.access == "default":
        access += "_WRITE_BACK" if verb == "set" and region.start < _DEFAULT_WRITE_THROUGH else "_WRITE_THROUGH"
    start = names.in_zone(region.zone, region.start) if region.zone else f"0x{region.start:08X}u"
    where = f"{region.number}, {start}, {region.size if region.zone else f'{region.size:#x}u'}"
    if names.plan.board.cpu.armv8m:
        call = f"arenac_mpu_v8_{verb}({where}, ARENAC_MPU_V8_{access})"
    else:
        call = f"arenac_mpu_{verb}({where}, {region.span.bit_length() - 1}, ARENAC_MPU_{access})"
    return {"call": call, "purpose": region.purpose}
