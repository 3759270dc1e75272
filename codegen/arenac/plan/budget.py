"""The RAM of the whole system: what the user says the application takes, the model, and a margin on top of both."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from arenac.board import Board
from arenac.plan.settings import BudgetSettings
from arenac.support.errors import OptionError, suggestion
from arenac.support.schema import flag, normal_key
from arenac.support.units import format_bytes, parse_bytes

Data = dict[str, Any]
Item = tuple[str, int]

_RUNTIME_DATA = 512
"""Room for the state of slots, channels and the profile."""


@dataclass(frozen=True)
class Budget:
    sizes: Mapping[str, int]
    items: Mapping[str, list[Item]]
    """For each RAM, all but the model's arenas."""
    margin: float
    model_stack: int

    def reserved_in(self, board: Board) -> Board:
        """The board with only what the budget leaves to the model's arenas."""
        memories = dict(board.memories)
        for name, items in self.items.items():
            room = math.floor(memories[name].size * 100 / (100 + self.margin)) - sum(size for _, size in items)
            memories[name] = memories[name].model_copy(update={"reserved": memories[name].size - max(room, 0)})
        return board.model_copy(update={"memories": memories})

    def account(self, arenas: Mapping[str, int]) -> Data:
        """`arenas` has the model's bytes in each memory."""
        memories: list[Data] = []
        for name, others in self.items.items():
            items = [*others, *([("the model's arenas", arenas[name])] if arenas.get(name) else [])]
            used = sum(size for _, size in items)
            items += [(f"margin of {self.margin:g} %", math.ceil(used * self.margin / 100))] * bool(
                self.margin and used
            )
            size = self.sizes[name]
            entries = [{"what": what, "bytes": count} for what, count in items]
            memories.append({"name": name, "size": size, "items": entries, "left": size - sum(n for _, n in items)})
        fits = all(memory["left"] >= 0 for memory in memories)
        return {
            "margin_percent": self.margin,
            "model_stack_bytes": self.model_stack,
            "fits": fits,
            "memories": memories,
        }


def read_budget(
    board: Board, options: BudgetSettings, reserves: Sequence[str], taken: Mapping[str, int], stack: int
) -> Budget | None:
    """What the user states for a memory replaces the board's guess at it, but not a --reserve."""
    if not options.has_budget:
        return None
    items: dict[str, list[Item]] = {name: [] for name in board.rams}
    if options.stack is not None:
        items[board.main_ram].append(("stack", options.stack))
    for key in ("tasks", "globals"):
        for memory, item in _stated(board, key, getattr(options, key)):
            items[memory].append(item)
    by_hand = {normal_key(text.partition("=")[0]) for text in reserves}
    for name, ram in board.rams.items():
        if ram.reserved and (name in by_hand or not items[name]):
            items[name].append(("reserved", ram.reserved))
        if taken.get(name):
            items[name].append(("other models", taken[name]))
    items[board.main_ram] += [("the model's stack", stack), ("the runtime's data", _RUNTIME_DATA)]
    return Budget({name: ram.size for name, ram in board.rams.items()}, items, options.margin or 0, stack)


def _stated(board: Board, key: str, texts: tuple[str, ...]) -> Iterator[tuple[str, Item]]:
    for text in texts:
        where = f"{flag(key)} {text}"
        name, _, amount = text.rpartition("=")
        memory = normal_key(name) or board.main_ram
        if memory not in board.rams:
            raise OptionError(f"{where}: {board.name} has no RAM {memory!r}: {suggestion(memory, board.rams)}")
        several = re.fullmatch(r"\s*([1-9]\d{0,5})\s*[xX*\N{MULTIPLICATION SIGN}](.*)", amount)
        try:
            count, size = (int(several[1]), parse_bytes(several[2])) if several else (1, parse_bytes(amount))
        except ValueError as error:
            raise OptionError(f"{where}: {error}") from error
        yield memory, (f"{key}, {count} of {format_bytes(size)}" if count > 1 else key, count * size)


def budget_lines(account: Data) -> list[str]:
    lines = []
    for memory in (memory for memory in account["memories"] if memory["items"]):
        last = ("left", memory["left"]) if memory["left"] >= 0 else ("too many", -memory["left"])
        rows = [*((item["what"], item["bytes"]) for item in memory["items"]), last]
        lines += [f"budget of {memory['name']}, {format_bytes(memory['size'])}"]
        lines += [*(f"  {what:<28}{format_bytes(size):>14}" for what, size in rows), ""]
    return lines
