"""A function in assembly: what it costs, and its text."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache

from arenac.asm.allocation import OutOfRegistersError, allocate
from arenac.asm.branches import with_reaching_branches
from arenac.asm.builder import Assembler, InstructionSet
from arenac.asm.instructions import Block
from arenac.asm.pipeline import block_cycles
from arenac.asm.printing import listing
from arenac.asm.scheduling import scheduled
from arenac.board.timings import InstructionKind, Timings

_BYTES_PER_TEN = dict.fromkeys(InstructionSet, 37) | {InstructionSet.THUMB: 20, InstructionSet.DSP: 35}
_FRAME_INSTRUCTIONS, _SAVED_REGISTERS = 4, 8


@dataclass(frozen=True)
class Routine:
    """Equal arguments give equal code, so layers share a routine. Only the chosen ones are scheduled and printed."""

    parameters: str
    """Its C parameter list."""
    summary: str = field(compare=False)
    isa: InstructionSet
    timings: Timings
    write: Callable[..., None]
    """Takes an Assembler, and then `arguments`."""
    arguments: tuple[Hashable, ...]

    def blocks(self) -> list[Block]:
        code = Assembler(self.isa)
        self.write(code, *self.arguments)
        return with_reaching_branches(code.blocks) if self.isa is InstructionSet.THUMB else code.blocks

    @property
    def length(self) -> int:
        """In instructions."""
        return _profile(self)[0]

    @property
    def estimated_bytes(self) -> int:
        return _BYTES_PER_TEN[self.isa] * self.length // 10

    def cycles(self, **rounds: float) -> float:
        """Of one call, given the rounds of each loop whose count has a name."""
        return sum(cycles * math.prod(rounds[name] for name in names) for names, cycles in _profile(self)[1].items())

    @property
    def lines(self) -> tuple[str, ...]:
        return _lines(self)


@lru_cache(maxsize=1 << 14)
def _profile(routine: Routine) -> tuple[int, dict[tuple[str, ...], float]]:
    """Its length, and its cycles by the named loops that repeat them."""
    blocks, timings = routine.blocks(), routine.timings
    saving = timings[InstructionKind.STORE_MANY]
    cycles: dict[tuple[str, ...], float] = defaultdict(float)
    cycles[()] = 2 * (saving.cycles + saving.per_register * _SAVED_REGISTERS + timings.taken_branch + 1)

    def charge(repeats: tuple[float | str, ...], amount: float) -> None:
        names = tuple(each for each in repeats if isinstance(each, str))
        cycles[names] += amount * math.prod(each for each in repeats if not isinstance(each, str))

    for block in blocks:
        charge(block.repeats, block_cycles(block.instructions, timings) + timings.taken_branch * block.closes_loop)
        if block.closes_loop:
            charge(block.repeats[:-1], timings.loop_exit - timings.taken_branch)
    return _FRAME_INSTRUCTIONS + sum(len(block.instructions) for block in blocks), dict(cycles)


@lru_cache(maxsize=1 << 10)
def _lines(routine: Routine) -> tuple[str, ...]:
    blocks = routine.blocks()
    if routine.timings.width > 1 and routine.isa is InstructionSet.DSP:
        try:
            reordered = scheduled(blocks, routine.timings)
            return listing(reordered, allocate(reordered, routine.isa), routine.isa)
        except OutOfRegistersError:  # enough are free at each moment, but not the same ones for long enough
            pass
    return listing(blocks, allocate(blocks, routine.isa), routine.isa)
