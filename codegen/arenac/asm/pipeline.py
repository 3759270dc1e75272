"""Times instructions on an in-order core, by its table."""

import math
from collections import Counter
from collections.abc import Sequence

from arenac.asm.instructions import At, Instruction, Operand, Register, Shifted, StackSlot, opcode
from arenac.board.timings import InstructionKind, Timing, Timings

_LOADS = (InstructionKind.LOAD, InstructionKind.NARROW_LOAD, InstructionKind.FLOAT_LOAD)
_STORES = (InstructionKind.STORE, InstructionKind.NARROW_STORE, InstructionKind.STORE_MANY)
_FILLED_SLOTS = 0.85
"""The share of issue slots that the scheduler fills, where no single unit is the limit."""


def issue_cycles(instruction: Instruction, timing: Timing) -> int:
    return (
        math.ceil(timing.cycles + timing.per_register * len(instruction.listed))
        if timing.per_register
        else timing.cycles
    )


def block_cycles(instructions: Sequence[Instruction], timings: Timings) -> float:
    """An estimate for the block once it is scheduled. It is exact for a core that issues one instruction at a time."""
    slots, busy, previous = 0, Counter[str](), None
    for instruction in instructions:
        timing = timings[instruction.kind]
        is_pipelined = timings.pipelines_loads and instruction.kind in _LOADS and previous in _LOADS
        cycles = 1 if is_pipelined else issue_cycles(instruction, timing)
        slots += cycles * (timings.width if timing.is_alone else 1)
        previous = instruction.kind
        if timings.width > 1:
            busy.update(timing.units)
            busy["first slot"] += timing.must_lead
            busy["memory"] += timings.narrow_store // 2 * (instruction.kind is InstructionKind.NARROW_STORE)
    if timings.width == 1:
        return slots
    return max(slots / timings.width / _FILLED_SLOTS, max(busy.values(), default=0))


class Pipeline:
    """The state of a core that issues two instructions a cycle, while the scheduler fills it."""

    def __init__(self, timings: Timings) -> None:
        self._timings = timings
        self.now = 0
        self.leader: Instruction | None = None
        """The instruction that has taken the first slot of this cycle."""
        self._results: dict[Register | StackSlot, tuple[int, Timing]] = {}

    def ready(self, instruction: Instruction) -> int:
        """The first cycle in which its operands are there."""
        time, operands = 0, instruction.operands
        is_multiply = instruction.kind is InstructionKind.MULTIPLY
        late = (
            operands[-1]
            if opcode(instruction.name).has_addend
            else operands[0]
            if instruction.kind in _STORES
            else None
        )
        early = _read_early(instruction)
        for place in instruction.reads:
            if place in self._results:
                issued, timing = self._results[place]
                latency = timing.latency_to_multiply if is_multiply and place is not late else timing.latency
                is_late = place is late and operands.count(place) <= 1 + is_multiply
                time = max(time, issued + latency + (1 if place in early else -is_late))
        return time

    def earliest(self, instruction: Instruction, ready: int) -> int:
        """The first cycle in which it can issue."""
        if self.leader is None or ready > self.now:
            return max(ready, self.now)
        timing = self._timings[instruction.kind]
        shared = timing.units & self._timings[self.leader.kind].units
        pairs = not timing.must_lead and not timing.is_alone and (not shared or _in_two_banks(instruction, self.leader))
        return self.now + (not pairs)

    def issue(self, instruction: Instruction) -> None:
        time, timing = self.earliest(instruction, self.ready(instruction)), self._timings[instruction.kind]
        is_second, last = time == self.now and self.leader is not None, time + issue_cycles(instruction, timing) - 1
        self._results |= dict.fromkeys(instruction.writes, (last, timing))
        self.now, self.leader = (last + 1, None) if is_second or timing.is_alone else (time, instruction)


def _read_early(instruction: Instruction) -> list[Operand]:
    """Addresses and shifted operands are needed a cycle before the others."""
    if instruction.kind is InstructionKind.SATURATION:
        return [each for each in instruction.reads if isinstance(each, Register)]
    parts = [part for each in instruction.operands if isinstance(each, At) for part in (each.base, each.offset)]
    return [*parts, *(each.register for each in (*instruction.operands, *parts) if isinstance(each, Shifted))]


def _in_two_banks(first: Instruction, second: Instruction) -> bool:
    """Two loads share a cycle if they read neighbouring words, which lie in different banks."""
    one, other = first.operands[-1], second.operands[-1]
    if first.kind not in _LOADS or not (isinstance(one, At) and isinstance(other, At)):
        return False
    if one.base is not other.base or not (isinstance(one.offset, int) and isinstance(other.offset, int)):
        return False
    return (one.offset - other.offset) % 8 == 4
