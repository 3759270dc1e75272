"""Shares out the DMA channels and MPU regions that a project leaves free."""

from collections.abc import Collection, Mapping
from typing import Any

from arenac.board import Board
from arenac.plan.settings import CHANNELS, RUN_CHANNELS, SLOT_CHANNELS

_REGIONS_PER_MODEL = 4


def channel_options(board: Board, used: Collection[str], position: int) -> dict[str, Any]:
    """Picks a model's DMA channels: the board's defaults if free, else the highest, as CubeMX counts upwards."""
    copying = {name: each for name, each in board.dma.items() if each.copies}
    free = [f"{name}:{number}" for name, each in copying.items() for number in reversed(each.numbers)]
    free = [channel for channel in free if channel not in used]
    usual = {key: str(board.defaults.get(key, "")).lower() for key in CHANNELS}
    has_external = any(memory.external for memory in board.memories.values())
    keys = [key for key in usual if key in (*SLOT_CHANNELS, "weight_dma") or usual[key] or has_external]
    options: dict[str, Any] = {}
    for _ in range(position + 1):
        options = {key: usual[key] for key in keys if usual[key] in free}
        for key in keys:
            controller = copying.get(usual[key].partition(":")[0]) or next(iter(copying.values()), None)
            able = [
                channel
                for channel in sorted(free, key=lambda each: copying[each.partition(":")[0]] is not controller)
                if channel not in options.values()
                and {*(controller.reaches if controller else ())} <= {*copying[channel.partition(":")[0]].reaches}
            ]
            if able:
                options.setdefault(key, able[0])
        free = [channel for channel in free if channel not in options.values()]
    if "weight_dma" in options:
        options = dict.fromkeys(RUN_CHANNELS, options["weight_dma"]) | options
    if copying and not all(key in options for key in SLOT_CHANNELS):
        options["io"] = "direct"
    return options


def as_st_counts(board: Board, channels: Mapping[str, str]) -> dict[str, str]:
    """Renames channels, which a project's search counts from 0, as the board's controllers count them."""
    first = {name: each.numbers[0] for name, each in board.dma.items()}
    parts = ((*channel.split(":"), user) for channel, user in channels.items())
    return {f"{name}:{int(number) + first.get(name, 0)}": user for name, number, user in parts}


def first_region(board: Board, used: Collection[int], position: int) -> int | None:
    """Picks a model's first MPU region: above the project's, which it then outranks, and apart from other models'."""
    if board.mpu is None:
        return None
    count = board.mpu.regions
    unused = [number for number in range(count) if number not in used]
    free = [number for number in unused if number > max(used, default=-1)] or unused
    if not free:
        return None
    start = min(free, key=lambda number: abs(number - board.defaults.get("mpu_region", count // 2)))
    step = min(_REGIONS_PER_MODEL, count - start)
    order = sorted(free, key=lambda n: ((n - start) % step != 0, (n - start) % 2, n < start, abs(n - start)))
    return order[min(position, len(order) - 1)]


def preferring_free_streams(board: Board, used: Collection[str]) -> Board:
    """Sorts each peripheral's streams so that free ones come first, since the planner takes the first."""
    peripherals = {
        name: each.model_copy(update={"streams": tuple(sorted(each.streams, key=lambda stream: stream in used))})
        for name, each in board.peripherals.items()
    }
    return board.model_copy(update={"peripherals": peripherals})
