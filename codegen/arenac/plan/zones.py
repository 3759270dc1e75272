"""Lists the zones that each buffer may go to, best first: what the user pinned, and what its bus masters reach."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from arenac.board import Board
from arenac.graph import Tensor
from arenac.plan.buffers import Buffer, Caching, Role, Zone
from arenac.plan.channels import Channels
from arenac.plan.rules import Pin, Rules
from arenac.plan.schedule import Schedule
from arenac.plan.settings import PlanSettings
from arenac.plan.steps import DmaStart, Show, addresses
from arenac.support.errors import OptionError


def bus_masters(schedule: Schedule, channels: Channels) -> dict[Buffer, set[str]]:
    """For each buffer that the CPU shares, the controllers and cores that are known to use it."""
    masters: dict[Buffer, set[str]] = defaultdict(set)
    for action in (*schedule.setup, *schedule.actions):
        if isinstance(action, DmaStart | Show):
            for address in addresses(action):
                masters[address.buffer].update([action.channel.controller] if action.channel else [])
    for buffers, channel in ((schedule.filled, channels.fill), (schedule.outputs, channels.drain)):
        if channel:
            for buffer in buffers:
                masters[buffer].add(channel.controller)
    return dict(masters)


def zone_choices(
    schedule: Schedule,
    board: Board,
    rules: Rules,
    masters: Mapping[Buffer, Collection[str]],
    options: PlanSettings,
    settled: Mapping[Tensor, str],
) -> dict[Buffer, list[Zone]]:
    """`settled` has the memories of tensors that were placed before their layers were tiled."""
    choices = {}
    for buffer in schedule.lifetimes:
        pin = rules.pin(buffer.role.value, buffer.owners, board.rams, [tensor.name for tensor in buffer.tensors])
        partner = {Role.INPUT: options.input_source, Role.OUTPUT: options.output_sink}.get(buffer.role)
        has_partner = partner is not None or board.second_core in masters.get(buffer, ())
        memories = _memories(buffer, board, pin, sorted(masters.get(buffer, ())), has_partner)
        memories = [settled[tensor] for tensor in buffer.tensors[:1] if tensor in settled] or memories
        usual = Caching.UNCACHED if options.coherency == "uncached" and buffer in masters else Caching.WRITE_BACK
        caching = (pin and pin.caching) or usual
        zones = [Zone(name, caching) if board.is_cached(name) else Zone(name) for name in memories]
        is_work = options.has_work_arenas and buffer not in masters and not buffer.is_permanent
        choices[buffer] = [replace(zone, is_work=is_work and _needs_no_region(zone, board)) for zone in zones]
    return choices


def _needs_no_region(zone: Zone, board: Board) -> bool:
    return zone.caching == Caching.WRITE_BACK and not board.memories[zone.memory].external


def _memories(buffer: Buffer, board: Board, pin: Pin | None, masters: Collection[str], has_partner: bool) -> list[str]:
    if pin:
        for name in masters:
            if pin.memory not in board.dma[name].reaches:
                able = [other for other, each in board.dma.items() if each.copies and pin.memory in each.reaches]
                way_out = f", or a channel of {' or '.join(able)}" if able and not has_partner else ""
                raise OptionError(
                    f"{pin.text}: {name} uses {buffer.name}, and cannot reach {pin.memory}. "
                    f"Choose another memory{way_out}"
                )
        return [pin.memory]
    reachable = [name for name in board.rams if all(name in board.dma[master].reaches for master in masters)]
    if buffer.role == Role.TILE:
        return [name for name in reachable if not board.memories[name].external]
    if masters and buffer.role in (Role.INPUT, Role.OUTPUT) and buffer.is_permanent:
        # Slots are used once and held for good, so they leave the best memories to others.
        reachable.sort(key=lambda name: (board.rams[name].external, not board.is_cached(name), name == board.main_ram))
    return reachable
