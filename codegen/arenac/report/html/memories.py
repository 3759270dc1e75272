"""Draws how full each memory is."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenac.emit.summary import Data
from arenac.report.html.parts import Box, plain
from arenac.support.units import format_bytes

_BUDGET_COLOURS = 9
Item = tuple[str, str, int]
"""A CSS class, a name and a size."""


@dataclass(frozen=True)
class Gauge:
    name: str
    facts: str
    boxes: list[Box]
    left: int
    """The free bytes, which are negative if the memory overflows."""


def memory_gauges(data: Data, flash: str) -> list[Gauge]:
    gauges = []
    for memory in data["memories"]:
        items = [("reserved", "reserved", memory["reserved"])]
        items += [("activation", symbol, size) for symbol, size in memory["arenas"].items()]
        rest = memory["used"] - sum(memory["arenas"].values())
        items.append(("weight", "constants", rest) if memory["kind"] == "flash" else ("code", "code, at most", rest))
        if memory["name"] == flash:
            items.append(("code", "code, estimated", data["estimated_flash_bytes"] - data["constant_bytes"]))
        facts = f"{format_bytes(memory['size'])} at {memory['address']:#010x}"
        gauges.append(_gauge(memory, facts, items, memory["size"] - sum(size for _, _, size in items)))
    return gauges


def budget_gauges(budget: Data) -> list[Gauge]:
    colours: dict[str, str] = {}
    gauges = []
    for memory in budget["memories"]:
        items = [
            (colours.setdefault(what, f"share-{len(colours) % _BUDGET_COLOURS}"), what, item["bytes"])
            for item in memory["items"]
            for what in [plain(item["what"])]
        ]
        gauges.append(_gauge(memory, format_bytes(memory["size"]), items, memory["left"]))
    return gauges


def _gauge(memory: Data, facts: str, items: Sequence[Item], left: int) -> Gauge:
    whole = max(memory["size"], sum(size for _, _, size in items))
    boxes, start = [], 0
    for kind, name, size in items:
        if size:
            tip = [name, f"{format_bytes(size)}, {size / memory['size']:.1%} of {memory['name']}"]
            boxes.append(Box(kind, start / whole, (start + size) / whole, label=name, detail=f"{size:,}", tip=tip))
            start += size
    if whole > memory["size"]:
        boxes.append(Box("beyond", memory["size"] / whole, 1))
    return Gauge(memory["name"], facts, boxes, left)
