"""Reads the options that are rules about memories and layers: --place, --weights and --reserve."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from arenac.board import Board
from arenac.board.schema import WRITE_THROUGH_ERRATUM
from arenac.graph import Model
from arenac.plan.buffers import Caching
from arenac.plan.settings import MemorySettings
from arenac.support.errors import OptionError, suggestion
from arenac.support.schema import dashed, normal_key
from arenac.support.units import format_bytes, parse_bytes

_SUBJECTS = ("input", "output", "activation", "scratch", "state", "tile", "slice", "weight", "code", "tensor")


class WeightMode(str, Enum):
    AUTO = "auto"
    IN_PLACE = "in-place"
    COPY = "copy"
    STREAM = "stream"


@dataclass(frozen=True)
class Selection:
    """Of layers, inputs or outputs. No ranges stand for all."""

    ranges: tuple[range, ...] = ()

    def __contains__(self, number: int) -> bool:
        return not self.ranges or any(number in each for each in self.ranges)


@dataclass(frozen=True)
class Pin:
    text: str
    """As the user wrote it, for messages."""
    subject: str
    numbers: Selection
    tensor: str | None
    memory: str
    caching: Caching | None


@dataclass(frozen=True)
class Rules:
    pins: tuple[Pin, ...] = ()
    modes: tuple[tuple[Selection, WeightMode], ...] = ()

    def pin(
        self, subject: str, numbers: Collection[int], among: Collection[str], tensors: Collection[str] = ()
    ) -> Pin | None:
        """The last one that applies, and names one of the memories."""
        for pin in reversed(self.pins):
            by_role = pin.subject == subject and (not pin.numbers.ranges or any(n in pin.numbers for n in numbers))
            if pin.memory in among and (by_role or pin.tensor in tensors):
                return pin
        return None

    def weights(self, layer: int, board: Board) -> tuple[WeightMode, Pin | None]:
        """The layer's mode, and the RAM that its weights are pinned to. A rule that names it beats one for all."""
        numbers, mode = next(
            (rule for rule in reversed(self.modes) if layer in rule[0]), (Selection(), WeightMode.AUTO)
        )
        ram, flash = (self.pin("weight", [layer], among) for among in (board.rams, board.memories.keys() - board.rams))
        if ram is None or mode == WeightMode.COPY:
            return mode, ram
        if ram.numbers.ranges:
            return (mode if numbers.ranges else WeightMode.COPY), ram
        is_excepted = (numbers.ranges and mode != WeightMode.AUTO) or (flash and flash.numbers.ranges)
        return mode, None if is_excepted else ram


def read_rules(options: MemorySettings, board: Board, model: Model) -> Rules:
    return Rules(
        tuple(_pin(text, board, model) for text in options.place),
        tuple(_mode(text, model) for text in options.weights),
    )


def with_reserves(board: Board, options: MemorySettings) -> Board:
    memories = dict(board.memories)
    for text in options.reserve:
        where = f"--reserve {text}"
        name, equals, amount = text.partition("=")
        if not equals:
            raise OptionError(f"{where}: expected MEMORY=SIZE, such as {board.main_ram}=32K")
        name = _memory(where, name, board)
        try:
            size = parse_bytes(amount)
        except ValueError as error:
            raise OptionError(f"{where}: {error}") from error
        if size > memories[name].size:
            raise OptionError(f"{where}: {name} has only {format_bytes(memories[name].size)}")
        memories[name] = memories[name].model_copy(update={"reserved": size})
    return board.model_copy(update={"memories": memories})


def _choice(where: str, what: str, word: str, valid: Collection[str]) -> str:
    if word not in valid:
        raise OptionError(f"{where}: unknown {what} {word!r}: {suggestion(word, valid)}")
    return word


def _memory(where: str, text: str, board: Board) -> str:
    return _choice(where, "memory", normal_key(text), board.memories)


def _numbers(where: str, text: str, existing: Sequence[int], what: str) -> Selection:
    ranges = []
    for item in text.split(",") if text.strip() else ():
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", item)
        if not match:
            raise OptionError(f"{where}: expected numbers such as 3 or 0-4,7 (found {text!r})")
        ranges.append(range(int(match[1]), int(match[2] or match[1]) + 1))
        if not any(number in ranges[-1] for number in existing):
            raise OptionError(f"{where}: the model has no {what} {item.strip()}. 'arenac analyze' lists them")
    return Selection(tuple(ranges))


def _mode(text: str, model: Model) -> tuple[Selection, WeightMode]:
    where = f"--weights {text}"
    layers, _, word = text.rpartition("=")
    mode = WeightMode(_choice(where, "mode", dashed(word), [mode.value for mode in WeightMode]))
    return _weighted_layers(where, layers, model), mode


def _weighted_layers(where: str, text: str, model: Model) -> Selection:
    return _numbers(where, text, [op.index for op in model.nodes if op.macs > 0], "weights in layer")


def _pin(text: str, board: Board, model: Model) -> Pin:
    where = f"--place {text}"
    left, equals, right = text.rpartition("=")
    if not equals:
        raise OptionError(f"{where}: expected WHAT=MEMORY, such as activations={board.main_ram}")
    (word, _, detail), (name, _, policy) = left.partition(":"), right.partition(":")
    subject = _choice(where, "kind of buffer", dashed(word).removesuffix("s"), _SUBJECTS)
    caching = Caching(_choice(where, "caching", dashed(policy), [each.value for each in Caching])) if policy else None
    numbers, tensor = Selection(), None
    if subject == "tensor":
        tensor = _tensor(where, detail, model)
    elif subject in ("input", "output"):
        numbers = _numbers(where, detail, range(len(getattr(model, f"{subject}s"))), subject)
    elif subject == "activation":
        inner = [op.index for op in model.nodes if op.output not in model.outputs]
        numbers = _numbers(where, detail, inner, "activation, other than an output, from layer")
    elif subject in ("weight", "slice", "code"):
        numbers = _weighted_layers(where, detail, model)
    else:
        numbers = _numbers(where, detail, [op.index for op in model.nodes], "layer")
    pin = Pin(where, subject, numbers, tensor, _memory(where, name, board), caching)
    _require_suitable_memory(pin, board)
    return pin


def _tensor(where: str, name: str, model: Model) -> str:
    names = [tensor.name for tensor in (*model.inputs, *(op.output for op in model.nodes))]
    if name not in names:
        hint = suggestion(name, names)
        hint = hint if hint.startswith("did") else "'arenac analyze --json' lists them"
        raise OptionError(f"{where}: no input or layer result is named {name!r}: {hint}")
    return name


def _require_suitable_memory(pin: Pin, board: Board) -> None:
    suitable = {
        "code": [name for name, memory in board.memories.items() if memory.kind == "code"],
        "weight": [*board.rams, board.flash, *board.external_flashes],
    }.get(pin.subject, list(board.rams))
    if pin.memory not in suitable:
        raise OptionError(
            f"{pin.text}: {pin.memory} cannot hold that. {board.name} has: {', '.join(suitable) or 'none'}"
        )
    if pin.memory not in board.rams:
        if pin.caching not in (None, Caching.WRITE_THROUGH):
            raise OptionError(f"{pin.text}: only RAM for data has a choice of caching. Flash is write-through")
    elif pin.caching not in (None, Caching.WRITE_BACK) and board.is_cached(pin.memory):
        if board.mpu is None:
            raise OptionError(f"{pin.text}: that takes an MPU, and {board.name} has none")
        if pin.caching == Caching.WRITE_THROUGH and pin.subject != "weight" and WRITE_THROUGH_ERRATUM in board.errata:
            raise OptionError(
                f"{pin.text}: on {board.name}, a load from write-through memory can miss an earlier store "
                f"(erratum {WRITE_THROUGH_ERRATUM}). It is safe only for weights: use write-back or uncached"
            )
