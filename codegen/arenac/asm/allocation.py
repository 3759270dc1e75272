"""Gives each virtual register a physical one. Nothing is spilled: a kernel is written to fit.

Registers that outlive a block are placed first. The others follow in the order in which they are written, which for
straight code needs no more registers than are live at once. Where the two kinds get in each other's way, some swap.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import permutations

from arenac.asm.builder import InstructionSet
from arenac.asm.instructions import LINK, At, Bank, Block, Instruction, Register, StackSlot
from arenac.asm.liveness import live_after, registers

CORE_REGISTERS = (*range(13), LINK)
_REGISTERS = {Bank.CORE: CORE_REGISTERS, Bank.FLOAT: tuple(range(32)), Bank.VECTOR: tuple(range(8))}
_LOW, _EVEN = frozenset(range(8)), frozenset(range(0, 16, 2))
_WIDENING = ("vldrb.u32", "vldrb.s16", "vstrb.32", "vstrb.16", "vldrb.s32", "vldrh.s32", "vstrh.32")
_GATHERS = ("vldrw.u32", "vldrb.u8")
_FEWEST_SAVED = (0, 1, 2, 3, 12, LINK, *range(4, 12))


class OutOfRegistersError(Exception):
    pass


def _limits(instruction: Instruction, isa: InstructionSet) -> list[tuple[Register, frozenset[int]]]:
    """The operands that the instruction's encoding restricts, and to which registers."""
    name, operands = instruction.name, instruction.operands
    if isa is InstructionSet.THUMB:
        takes_any = name in ("mov", "add", "cmp", "bl") and not any(isinstance(each, int) for each in operands)
        return [] if takes_any else [(each, _LOW) for each in registers((*instruction.reads, *instruction.writes))]
    if name in _WIDENING:
        return [(each.base, _LOW) for each in operands if isinstance(each, At)]
    if name == "cbz" or name.startswith("vmladav"):
        return [(instruction.listed[0], _LOW if name == "cbz" else _EVEN)]
    return []


class _Interference:
    """Which registers are live at the same time, and which physical ones each may have."""

    def __init__(self, blocks: Sequence[Block], isa: InstructionSet) -> None:
        self.neighbours: dict[Register, set[Register]] = defaultdict(set)
        self.allowed: dict[Register, frozenset[int]] = {}
        self.lists: dict[Register, tuple[Register, ...]] = {}
        self.pointers: set[Register] = set()
        self.peak = 0
        after = live_after(blocks)
        self.lasting = set[Register]().union(*after)
        for block in blocks:
            for instruction in block.instructions:
                self._note(instruction, isa)
        for block, live in zip(blocks, after, strict=True):
            for instruction in reversed(block.instructions):
                written, read = registers(instruction.writes), registers(instruction.reads)
                live.update(written, read if instruction.name in _GATHERS else ())  # a gather keeps its offsets
                self.peak = max(self.peak, len(live))
                for register in written:
                    self.neighbours[register] |= live
                live.difference_update(written)
                live.update(read)
        for register, others in list(self.neighbours.items()):
            for other in others:
                self.neighbours[other].add(register)

    def _note(self, instruction: Instruction, isa: InstructionSet) -> None:
        for register in registers((*instruction.reads, *instruction.writes)):
            if register not in self.allowed:
                every = _REGISTERS[register.bank]
                self.allowed[register] = frozenset(every if register.number is None else [register.number])
        for register, numbers in _limits(instruction, isa):
            self.allowed[register] &= numbers
        if instruction.name in ("ldm", "stm"):
            self.lists |= dict.fromkeys(instruction.listed, instruction.listed)
        for operand in instruction.operands:
            if isinstance(operand, At | StackSlot):
                self.pointers.add(operand.base if isinstance(operand, At) else instruction.listed[0])


def allocate(blocks: Sequence[Block], isa: InstructionSet) -> dict[Register, int]:
    graph = _Interference(blocks, isa)
    numbers: dict[Register, int] = {}
    needs_even = any(len(allowed) > 1 and allowed <= _EVEN for allowed in graph.allowed.values())

    def urgency(register: Register) -> tuple[int, ...]:
        choices, is_lasting = len(graph.allowed[register]), register in graph.lasting
        return (0,) if choices == 1 else (1, choices, register not in graph.pointers) if is_lasting else (2,)

    def free(register: Register) -> list[int]:
        others = graph.neighbours[register]
        taken = {numbers[each] for each in others if each in numbers and each.bank is register.bank}
        wanted: Sequence[int] = sorted(graph.allowed[register])
        if register.bank is Bank.CORE and len(wanted) > len(_LOW):
            if graph.peak <= len(_LOW) and isa is not InstructionSet.THUMB:
                wanted = _FEWEST_SAVED
            elif isa is InstructionSet.THUMB or (register in graph.lasting and register not in graph.pointers):
                wanted = wanted[::-1]  # leaves the registers with short encodings to loads
        if needs_even and register.bank is Bank.CORE:
            wanted = sorted(wanted, key=lambda number: number in _EVEN)
        return [number for number in wanted if number not in taken]

    for register in sorted(graph.allowed, key=urgency):
        if register not in numbers:
            if not free(register):
                _make_room(register, graph, numbers)
            numbers |= _ascending({member: free(member) for member in graph.lists.get(register, (register,))})
    return numbers


def _make_room(register: Register, graph: _Interference, numbers: dict[Register, int]) -> None:
    """Frees a number for the register, if two numbers can be swapped among some of those placed (a Kempe chain)."""

    def neighbours(of: Register, wanted: Container[int]) -> set[Register]:
        return {each for each in graph.neighbours[of] if numbers.get(each, -1) in wanted and each.bank is Bank.CORE}

    for freed, other in permutations(sorted(graph.allowed[register]), 2) if register.bank is Bank.CORE else ():
        chain, new = set[Register](), neighbours(register, {freed})
        while new:
            chain |= new
            new = set[Register]().union(*(neighbours(each, (freed, other)) for each in new)) - chain
        may_swap = all({freed, other} <= graph.allowed[each] and each not in graph.lists for each in chain)
        if may_swap and chain.isdisjoint(neighbours(register, {other})):
            numbers |= {each: freed + other - numbers[each] for each in chain}
            return


def _ascending(choices: dict[Register, list[int]]) -> dict[Register, int]:
    """The registers of an LDM or an STM must have rising numbers."""
    numbers: dict[Register, int] = {}
    for register, free in choices.items():
        usable = [number for number in free if number > max(numbers.values(), default=-1)]
        if not usable:
            raise OutOfRegistersError
        numbers[register] = usable[0] if len(choices) == 1 else min(usable)
    return numbers
