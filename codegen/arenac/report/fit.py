"""What takes each memory, and what is left. The verdict, the gauges and the text all read this one account."""

from collections.abc import Mapping
from dataclasses import dataclass

from arenac.board import Board
from arenac.emit.summary import Data
from arenac.support.units import format_bytes

ARENAS, CONSTANTS, CODE = "the model's arenas", "the model's constants", "the model's code (estimate)"


def fit(data: Data, board: Board, taken: Mapping[str, int]) -> list[Data]:
    """An account of each memory. `taken` has the bytes of the firmware's other models."""
    budgets = {each["name"]: each["items"] for each in data["budget"]["memories"]} if data["budget"] else {}
    accounts = []
    for memory in data["memories"]:
        name, arenas = memory["name"], sum(memory["arenas"].values())
        own = {ARENAS: arenas, CONSTANTS if memory["kind"] == "flash" else CODE: memory["used"] - arenas}
        if name == board.flash:
            own[CODE] = data["estimated_flash_bytes"] - data["constant_bytes"]
        if name in budgets:
            # Under a budget, `reserved` is only the search's limit, which the user never gave.
            others = [(item["what"], item["bytes"]) for item in budgets[name] if item["what"] != ARENAS]
        else:
            of_models = min(taken.get(name, 0), memory["reserved"])
            others = [("reserved", memory["reserved"] - of_models), ("other models", of_models)]
        items = [{"what": what, "bytes": size} for what, size in (*own.items(), *others) if size]
        accounts.append(
            {
                "name": name,
                "size": memory["size"],
                "model_bytes": sum(own.values()),
                "items": items,
                "left": memory["size"] - sum(item["bytes"] for item in items),
            }
        )
    return accounts


@dataclass(frozen=True)
class Occupancy:
    """The model's bytes in the chip's RAM, in its flash, or in an external memory."""

    title: str
    used: int
    size: int
    remark: str = ""

    @property
    def capacity(self) -> str:
        return f"of {format_bytes(self.size)} ({self.used / self.size:.1%}){self.remark}"


def occupancies(data: Data, board: Board) -> list[Occupancy]:
    on_chip = [each for each in data["memories"] if each["name"] in board.rams and not _is_external(each, board)]
    arenas = sum(sum(each["arenas"].values()) for each in on_chip)
    code = sum(each["used"] - sum(each["arenas"].values()) for each in data["memories"] if each["kind"] != "flash")
    copied = f", and up to {format_bytes(code)} of code" if code else ""
    constants = f": {format_bytes(data['constant_bytes'])} of constants, and code by estimate"
    external = [each for each in data["memories"] if _is_external(each, board) and each["name"] != board.flash]
    return [
        *([Occupancy("RAM", arenas, sum(each["size"] for each in on_chip), copied)] if on_chip else []),
        Occupancy("Flash", data["estimated_flash_bytes"], board.memories[board.flash].size, constants),
        *(Occupancy(f"External {each['name']}", each["used"], each["size"]) for each in external if each["used"]),
    ]


def _is_external(memory: Data, board: Board) -> bool:
    return board.memories[memory["name"]].external or memory["name"] in board.external_flashes
