"""Draws how full each memory is."""

from dataclasses import dataclass

from arenac.emit.summary import Data
from arenac.report.fit import ARENAS, CODE, CONSTANTS
from arenac.report.html.parts import Rectangle, plain
from arenac.support.units import format_bytes

_OTHER_COLOURS = 6


@dataclass(frozen=True)
class Gauge:
    name: str
    facts: str
    boxes: list[Rectangle]
    left: int


def memory_gauges(data: Data) -> list[Gauge]:
    """Those that the model uses come first."""
    colours = {ARENAS: "activation", CONSTANTS: "weight", CODE: "code", "reserved": "reserved"}
    addresses = {memory["name"]: memory["address"] for memory in data["memories"]}
    gauges = []
    for memory in sorted(data["fit"], key=lambda each: not each["model_bytes"]):
        boxes, start, size = [], 0, memory["size"]
        for item in memory["items"]:
            what, end = plain(item["what"]), start + item["bytes"]
            colour = colours.setdefault(what, f"share-{len(colours) % _OTHER_COLOURS}")
            boxes.append(Rectangle(colour, start / size, end / size, label=what, detail=format_bytes(item["bytes"])))
            start = end
        facts = f"{format_bytes(size)} at {addresses[memory['name']]:#010x}"
        gauges.append(Gauge(memory["name"], facts, boxes, memory["left"]))
    return gauges
