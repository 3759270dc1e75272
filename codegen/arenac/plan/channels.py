"""Turns the options that name DMA channels, peripherals and cores into channels that the board has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from arenac.board import Board, DmaController
from arenac.plan.model import Plan
from arenac.plan.settings import CHANNELS, RUN_CHANNELS, SLOT_CHANNELS, PlanSettings
from arenac.plan.steps import Channel
from arenac.support.errors import OptionError, suggestion
from arenac.support.schema import dashed, flag

_INPUT_MAILBOX, _OUTPUT_MAILBOX, _LAYER_MAILBOX = range(3)


@dataclass(frozen=True)
class Channels:
    """None where the board has none for the job. `fill` and `drain` are None in a plan without slots."""

    fill: Channel | None = None
    drain: Channel | None = None
    weights: Channel | None = None
    load: Channel | None = None
    store: Channel | None = None
    watcher: Channel | None = None


def asks_for_slots(options: PlanSettings) -> bool:
    return options.io == "slots" or any(
        getattr(options, key) for key in (*SLOT_CHANNELS, "input_source", "output_sink")
    )


def asks_for_dma(options: PlanSettings) -> bool:
    """Only DMA may load weights into write-through memory."""
    rules = map(dashed, (*options.weights, *options.place))
    moves_weights = any(rule.endswith(("stream", "write-through")) for rule in rules)
    return asks_for_slots(options) or moves_weights or any(getattr(options, key) for key in CHANNELS)


def choose_channels(board: Board, options: PlanSettings) -> Channels:
    if board.has_dma_on_request and not asks_for_dma(options):
        return Channels()
    fill, drain = _slot_channels(board, options)
    named = {key: _channel(board, key, text) for key in RUN_CHANNELS if (text := getattr(options, key))}
    spare = [channel for channel in _copying_channels(board) if channel not in (fill, drain, *named.values())]
    weights, load, store = (
        named.get(key) or (spare[i % len(spare)] if spare else None) for i, key in enumerate(RUN_CHANNELS)
    )
    watcher = Channel(board.second_core, _LAYER_MAILBOX) if board.second_core else None
    return Channels(fill, drain, weights, load, store, watcher)


def defaults_beside(earlier: Sequence[Plan], board: Board, options: PlanSettings) -> dict[str, object]:
    """Channels and MPU regions that other models of the same firmware do not use."""
    used, usual = {channel for plan in earlier for channel in plan.channels}, choose_channels(board, options)
    wanted = {"input_dma": usual.fill, "output_dma": usual.drain}
    wanted |= dict(zip(RUN_CHANNELS, (usual.weights, usual.load, usual.store), strict=True))
    free = [channel for channel in _copying_channels(board) if channel not in (*used, *wanted.values())]
    defaults: dict[str, object] = {}
    for key, channel in wanted.items():
        if channel and channel in used and free:
            free.sort(key=lambda other: other.controller != channel.controller)
            defaults[key] = str(free.pop(0))
    if regions := [region for plan in earlier for region in plan.mpu]:
        defaults["mpu_region"] = 1 + max(region.number for region in regions)
        defaults |= {"mpu_guard": "off"} if any(region.access == "device" for region in regions) else {}
    return defaults


def require_apart_from_slots(channels: Channels, used_in_run: set[Channel]) -> None:
    """A slot's transfer may last through a whole run, which would stall behind it."""
    for key, channel in zip(RUN_CHANNELS, (channels.weights, channels.load, channels.store), strict=True):
        if channel in used_in_run and channel in (channels.fill, channels.drain):
            raise OptionError(f"{flag(key)} {channel}: the slots use that channel while the model runs. Name another")


def _copying_channels(board: Board) -> list[Channel]:
    """Highest first, since CubeMX hands them out from 0 upwards."""
    controllers = {name: each for name, each in board.dma.items() if each.copies}
    return [Channel(name, number) for name, each in controllers.items() for number in reversed(each.numbers)]


def _slot_channels(board: Board, options: PlanSettings) -> tuple[Channel, Channel] | tuple[None, None]:
    spare = _copying_channels(board)
    wish = next((flag(key) for key in ("input_source", "output_sink") if getattr(options, key)), None)
    if options.share_io and (wish or options.io == "slots"):
        raise OptionError(f"--share-io needs one plain buffer each, and {wish or '--io slots'} takes slots: drop one")
    if wish and options.io == "direct":
        raise OptionError(f"{wish} works through slots: drop --io direct")
    if not spare and (wish or options.io == "slots"):
        raise OptionError(
            f"{wish or '--io slots'} needs a DMA controller that copies memory, and {board.name} has none"
        )
    is_unasked = board.has_dma_on_request and not asks_for_slots(options)
    if options.io == "direct" or options.share_io or not spare or is_unasked:
        return None, None
    fill = _edge(board, "input", options.input_source, options.input_dma, spare[1 % len(spare)])
    drain = _edge(board, "output", options.output_sink, options.output_dma, spare[0])
    if fill == drain and (fill.peripheral or drain.peripheral):
        fill, drain = _making_way(board, options, fill, drain)
    if fill == drain and (fill.peripheral or drain.peripheral):
        raise OptionError(
            f"{fill.peripheral or drain.peripheral} needs {fill} to itself: choose another sink or stream"
        )
    for one, other in ((fill.peripheral, drain.peripheral), (drain.peripheral, fill.peripheral)):
        if one and other in board.peripherals[one].conflicts:
            raise OptionError(
                f"on {board.name}, an erratum corrupts data when DMA serves {one} and {other} at the same time. "
                "Choose an --output-sink on another controller"
            )
    return fill, drain


def _making_way(board: Board, options: PlanSettings, fill: Channel, drain: Channel) -> tuple[Channel, Channel]:
    """Where a peripheral is wired to the other side's default channel, that side takes another."""
    others = [each for each in _copying_channels(board) if each.controller == fill.controller and each != fill]
    if others and not drain.peripheral and options.output_dma in (None, board.defaults.get("output_dma")):
        return fill, others[0]
    if others and not fill.peripheral and options.input_dma in (None, board.defaults.get("input_dma")):
        return others[0], drain
    return fill, drain


def _serves_peripherals(controller: DmaController, is_wired: bool) -> bool:
    is_routed = is_wired or controller.request_mux is not None
    return controller.driver == "stm32-gpdma" or (controller.driver in ("stm32-stream", "stm32-channel") and is_routed)


def _edge(board: Board, side: str, partner: str | None, text: str | None, fallback: Channel) -> Channel:
    key = f"{side}_dma"
    if partner is None:
        return _channel(board, key, text) if text else fallback
    where = f"{'--input-source' if side == 'input' else '--output-sink'} {partner}"
    if partner == board.second_core:
        return Channel(partner, _INPUT_MAILBOX if side == "input" else _OUTPUT_MAILBOX)
    partners = [name for name, peripheral in board.peripherals.items() if peripheral.direction == side]
    name = partner.replace("-", "_")
    if name not in partners:
        known = [*partners, *filter(None, [board.second_core])]
        raise OptionError(f"{where}: {board.name} has none of that name: {suggestion(name, known)}")
    wired = [_channel(board, key, stream, copies=False) for stream in board.peripherals[name].streams]
    channel = _channel(board, key, text, copies=False) if text else fallback
    if wired and channel not in wired:
        if text not in (None, board.defaults.get(key)):
            raise OptionError(f"{flag(key)} {text}: {name} is wired to {' and '.join(map(str, wired))} only")
        channel = wired[0]
    if not _serves_peripherals(board.dma[channel.controller], bool(wired)):
        raise OptionError(f"{where}: {channel} cannot serve it. Name a stream of DMA1 or DMA2 with {flag(key)}")
    return replace(channel, peripheral=name)


def _channel(board: Board, key: str, text: str, copies: bool = True) -> Channel:
    where = f"{flag(key)} {text}"
    usable = [name for name, each in board.dma.items() if each.copies or not (copies or each.is_core)]
    match = re.fullmatch(r"(\w+?)(?:\s*:\s*|[_ ]?(?:stream|channel) ?)(\d{1,3})", text)
    if not match:
        raise OptionError(f"{where}: expected a controller and a stream, such as {(usable or ['dma2'])[0]}:1")
    name, number = match[1], int(match[2])
    if name not in board.dma:
        raise OptionError(f"{where}: {board.name} has no controller {name!r}: {suggestion(name, usable)}")
    if name not in usable:
        raise OptionError(f"{where}: {name} cannot copy memory to memory. Use {' or '.join(usable) or 'another board'}")
    if number not in (numbers := board.dma[name].numbers):
        kind = "streams" if board.dma[name].driver == "stm32-stream" else "channels"
        raise OptionError(f"{where}: {name} has {kind} {numbers[0]} to {numbers[-1]}")
    return Channel(name, number)
