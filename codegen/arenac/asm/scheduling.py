"""Reorders each block so that a core with two issue slots fills both. It is a list scheduler.

In each slot it takes, from the next few instructions, one that can issue soonest. An instruction moves ahead of others
only if registers are left for the rest to follow in their written order, so a kernel that fits still fits.

Loads pass stores freely. A kernel reads back what it has stored only through a stack slot, or in a later block.
Stores through different pointers keep their order.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from arenac.asm.allocation import CORE_REGISTERS
from arenac.asm.instructions import At, Block, Instruction, Register, StackSlot
from arenac.asm.liveness import live_after, registers
from arenac.asm.pipeline import Pipeline
from arenac.board.timings import InstructionKind, Timings

_WINDOW, _WINDOW_OVER_CHAINS = 20, 64
"""Where few instructions multiply, most wait for the one before, and others to pair with are further off."""
_orders: dict[object, list[int]] = {}
"""By a block's pattern. Layers differ in their constants far more often than in their instructions."""


def scheduled(blocks: Sequence[Block], timings: Timings) -> list[Block]:
    result = []
    for block, live in zip(blocks, live_after(blocks), strict=True):
        pattern = _pattern(block.instructions, live, timings)
        if pattern not in _orders:
            _orders[pattern] = _ListScheduler(block.instructions, live, timings).order()
        result.append(replace(block, instructions=[block.instructions[position] for position in _orders[pattern]]))
    return result


def _pattern(instructions: Sequence[Instruction], live: set[Register], timings: Timings) -> object:
    numbers: dict[object, int] = {}

    def outline(each: Instruction) -> object:
        last = each.operands[-1]
        bank = last.offset % 8 if isinstance(last, At) and isinstance(last.offset, int) else None
        places = (*each.reads, None, *each.writes)
        return each.name, each.kind, bank, *(numbers.setdefault(place, len(numbers)) for place in places)

    return timings, len(live), tuple(map(outline, instructions)), tuple(place in live for place in numbers)


class _ListScheduler:
    def __init__(self, instructions: Sequence[Instruction], live: set[Register], timings: Timings) -> None:
        self._instructions, self._timings = instructions, timings
        self._before = _dependences(instructions)
        # A value is what a register holds from one write to the next. The block's end reads those in `live`.
        self._read: list[set[int]] = []
        self._written: list[list[int]] = []
        self._readers: dict[int, int] = defaultdict(int)
        values: dict[Register, int] = {}
        arriving: set[int] = set()

        def value(register: Register) -> int:
            if register not in values:
                values[register] = -1 - len(arriving)
                arriving.add(values[register])
            return values[register]

        for position, instruction in enumerate(instructions):
            self._read.append(set(map(value, registers(instruction.reads))))
            written = {each: 16 * position + i for i, each in enumerate(registers(instruction.writes))}
            self._written.append(list(written.values()))
            values |= written
        for each in (*(value for read in self._read for value in read), *map(value, live)):
            self._readers[each] += 1
        self._live = len(arriving)

    def order(self) -> list[int]:
        pipeline, done = Pipeline(self._timings), list[int]()
        waiting = list(range(len(self._instructions)))
        ready: dict[int, int] = {}
        issued: set[int] = set()
        multiplies = sum(each.kind is InstructionKind.MULTIPLY for each in self._instructions)
        size = _WINDOW if 4 * multiplies > len(waiting) else _WINDOW_OVER_CHAINS
        while waiting:
            window = waiting[:size]
            for position in window:
                if position not in ready and self._before[position] <= issued:
                    ready[position] = pipeline.ready(self._instructions[position])

            def rank(position: int) -> tuple[int, ...]:
                instruction = self._instructions[position]
                is_needy = self._timings[instruction.kind].must_lead
                is_multiply = instruction.kind is InstructionKind.MULTIPLY
                return pipeline.earliest(instruction, ready[position]), not is_needy, not is_multiply, position

            chosen = next(each for each in sorted(ready, key=rank) if self._leaves_room(each, window))
            pipeline.issue(self._instructions[chosen])
            self._live += self._growth(chosen, self._readers)
            waiting.remove(chosen)
            del ready[chosen]
            issued.add(chosen)
            done.append(chosen)
        return done

    def _growth(self, position: int, readers: dict[int, int]) -> int:
        """The change in live registers when the instruction issues. It is taken off `readers`."""
        growth = 0
        for value in self._read[position]:
            readers[value] = readers.get(value, self._readers[value]) - 1
            growth -= not readers[value]
        return growth + sum(self._readers[value] > 0 for value in self._written[position])

    def _leaves_room(self, chosen: int, window: Sequence[int]) -> bool:
        readers: dict[int, int] = {}
        live = self._live + self._growth(chosen, readers)
        if chosen == window[0] or live <= self._live:
            return True
        for position in window[: window.index(chosen)]:
            if live > len(CORE_REGISTERS):
                break
            live += self._growth(position, readers)
        return live <= len(CORE_REGISTERS)


def _dependences(instructions: Sequence[Instruction]) -> list[set[int]]:
    """For each instruction, the earlier ones that must stay before it."""
    writer: dict[Register | StackSlot, int] = {}
    readers: dict[Register | StackSlot, list[int]] = defaultdict(list)
    stores: dict[int, Register] = {}
    before = []
    for position, instruction in enumerate(instructions):
        needs = {writer[place] for place in (*instruction.reads, *instruction.writes) if place in writer}
        needs.update(reader for place in instruction.writes for reader in readers.pop(place, ()))
        if isinstance(address := instruction.operands[-1], At) and instruction.name.startswith("str"):
            needs.update(store for store, base in stores.items() if base is not address.base)
            stores[position] = address.base
        for place in instruction.reads:
            readers[place].append(position)
        writer |= dict.fromkeys(instruction.writes, position)
        before.append(set(range(position)) if instruction.kind is InstructionKind.BRANCH else needs - {position})
    return before
