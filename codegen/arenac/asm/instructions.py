"""Instructions and their operands as values, and what each opcode reads and writes."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import NamedTuple

from arenac.board.timings import InstructionKind

LINK = 14


class Bank(Enum):
    """The value is the letter of its registers. A routine uses floats or vectors, since those share their bits."""

    CORE = "r"
    FLOAT = "s"
    VECTOR = "q"


@dataclass(frozen=True, eq=False, slots=True)
class Register:
    """A virtual register. It may be written more than once."""

    bank: Bank = Bank.CORE
    number: int | None = None
    """The physical register, if only one will do."""


FLAGS = Register()
"""Stands for the condition flags and the vector predicate. It orders instructions, and is never allocated."""


@dataclass(frozen=True, eq=False, slots=True)
class StackSlot:
    """A word in the function's frame, or an argument that the caller passed on the stack."""

    argument: int | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Label:
    pass


class Shifted(NamedTuple):
    register: Register
    shift: str
    amount: int


class At(NamedTuple):
    """A memory operand."""

    base: Register
    offset: int | Register | Shifted = 0
    advances: bool = False
    """The access is at the base itself, which then moves on: by `offset`, or past the registers of LDM or STM."""


class Lanes(NamedTuple):
    """Two words of a vector: the one at `first`, and the one two places above it."""

    register: Register
    first: int


Operand = Register | int | str | Shifted | At | StackSlot | Label | Lanes
"""Text is printed as it is, such as the condition of VCMP."""


@dataclass(frozen=True)
class Opcode:
    kind: InstructionKind
    results: int
    """How many of the leading operands it writes."""
    keeps_result: bool
    """It changes only a part of its result, or adds to it."""
    sets_flags: bool
    reads_flags: bool
    has_addend: bool


_KINDS = {
    InstructionKind.FLOAT_LOAD: r"vldr",
    InstructionKind.VECTOR: r"v.*",
    InstructionKind.BRANCH: r"b|bl|cbz|letp",
    InstructionKind.LOAD_MANY: r"ldm|ldrd",
    InstructionKind.STORE_MANY: r"stm",
    InstructionKind.LOAD: r"ldr",
    InstructionKind.NARROW_LOAD: r"ldr.+",
    InstructionKind.STORE: r"str",
    InstructionKind.NARROW_STORE: r"str.+",
    InstructionKind.MULTIPLY: r"muls?|ml[as]|sm.+",
    InstructionKind.SATURATION: r"[su]sat(16)?",
    InstructionKind.BIT_FIELD: r"[su]bfx|bfi|pkh..|rev.*|[su]xtab16",
    InstructionKind.PACKED: r"[su]xt[bh](16)?|(s|q|sh)(add|sub)(8|16)|q(asx|sax)|sel",
    InstructionKind.ARITHMETIC: r".*",
}


@cache
def opcode(name: str) -> Opcode:
    def matches(pattern: str) -> bool:
        return bool(re.fullmatch(pattern, name))

    return Opcode(
        next(kind for kind, pattern in _KINDS.items() if matches(pattern)),
        results=0 if matches(r"v?st.*|v?cm[pn].*|b|cbz|vctp.*|vmrs|ldm") else 2 if name == "ldrd" else 1,
        keeps_result=matches(r"bfi|movt|letp|vfma.*|vmladava.*|vq?movnt.*"),
        sets_flags=matches(r"(ad[dc]|sub|rsb|mov|mul|ls[lr]|asr|bic|and)s|s(add|sub)(8|16)")
        or matches(r"v?cm[pn].*|vctp.*|dlstp.*|vmrs"),
        reads_flags=matches(r"adcs?|sbc|v?p?sel|asrs|lsrs|vmrs"),
        has_addend=matches(r"ml[as]|smm?la.*"),
    )


class Instruction:
    """`condition` is a suffix such as `ne`, or `t` for a vector instruction that the predicate masks."""

    __slots__ = ("condition", "kind", "name", "operands", "reads", "writes")

    def __init__(self, name: str, operands: tuple[Operand, ...], condition: str = "") -> None:
        self.name, self.operands, self.condition = name, operands, condition
        facts = opcode(name)
        self.kind = facts.kind
        reads: list[Register | StackSlot] = [FLAGS] if facts.reads_flags or condition else []
        writes: list[Register | StackSlot] = [FLAGS] if facts.sets_flags else []
        for position, operand in enumerate(operands):
            match operand:
                case Register():
                    if operand.bank is Bank.FLOAT and self.kind is InstructionKind.VECTOR:
                        self.kind = InstructionKind.FLOAT_MAC if name == "vfma.f32" else InstructionKind.FLOAT
                    is_result = position < facts.results or name == "ldm"
                    if is_result:
                        writes.append(operand)
                    if not is_result or facts.keeps_result or condition:
                        reads.append(operand)
                case At(base, offset, advances):
                    reads += [base] if isinstance(offset, int) else [base, _register_of(offset)]
                    writes += [base] * advances
                case Shifted():
                    reads.append(operand.register)
                    self.kind = InstructionKind.WITH_SHIFT if self.kind is InstructionKind.ARITHMETIC else self.kind
                case Lanes():  # the lower pair is always written first
                    writes.append(operand.register)
                    reads += [operand.register] * operand.first
                case StackSlot():
                    (reads if facts.results else writes).append(operand)
        self.reads, self.writes = tuple(reads), tuple(writes)

    @property
    def listed(self) -> tuple[Register, ...]:
        """The registers that LDM, STM or LDRD moves."""
        return tuple(operand for operand in self.operands if isinstance(operand, Register))

    @property
    def target(self) -> Label | None:
        last = self.operands[-1]
        return last if isinstance(last, Label) else None


def _register_of(operand: Register | Shifted) -> Register:
    return operand if isinstance(operand, Register) else operand.register


@dataclass(eq=False)
class Block:
    """Instructions that run from first to last. Only the last may branch."""

    label: Label
    instructions: list[Instruction]
    repeats: tuple[float | str, ...]
    """How often each loop around it runs: a number, or the name of one that the caller knows."""
    closes_loop: bool = False
