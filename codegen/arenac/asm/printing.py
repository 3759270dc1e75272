"""Writes allocated blocks as GNU assembly, with the function's entry and return."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from arenac.asm.builder import InstructionSet
from arenac.asm.instructions import (
    LINK,
    At,
    Bank,
    Block,
    Instruction,
    Label,
    Lanes,
    Operand,
    Register,
    Shifted,
    StackSlot,
)

_CALLEE_SAVED, _SAVED_VECTORS, _FIRST_HIGH = range(4, 12), range(4, 8), 8


def _core(number: int) -> str:
    return "lr" if number == LINK else f"r{number}"


def _list(numbers: Sequence[int], *more: str) -> str:
    is_run = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
    names = [f"r{numbers[0]}-r{numbers[-1]}"] if is_run else map(_core, numbers)
    return f"{{{', '.join((*names, *more))}}}"


@dataclass(frozen=True)
class _StackFrame:
    pushed: Sequence[int]
    moved: Sequence[int]
    """High registers, which Armv6-M can only push by way of low ones."""
    vectors: Sequence[int]
    slots: Sequence[StackSlot]

    def offset(self, slot: StackSlot) -> int:
        if slot.argument is None:
            return 4 * self.slots.index(slot)
        return 4 * (len(self.slots) + 4 * len(self.vectors) + len(self.moved) + len(self.pushed) + 1 + slot.argument)

    def lines(self) -> tuple[list[str], list[str]]:
        """Those of the entry, and those of the return."""
        pairs = [(f"push {_list(self.pushed, 'lr')}", f"pop {_list(self.pushed, 'pc')}")]
        if carriers := self.pushed[: len(self.moved)]:
            pairs += [
                (f"mov r{low}, r{high}", f"mov r{high}, r{low}") for low, high in zip(carriers, self.moved, strict=True)
            ]
            pairs.append((f"push {_list(carriers)}", f"pop {_list(carriers)}"))
        if self.vectors:
            halves = f"{{d{2 * self.vectors[0]}-d{2 * self.vectors[-1] + 1}}}"
            pairs.append((f"vpush {halves}", f"vpop {halves}"))
        if self.slots:
            pairs.append((f"sub sp, #{4 * len(self.slots)}", f"add sp, #{4 * len(self.slots)}"))
        return [first for first, _ in pairs], [last for _, last in reversed(pairs)]


def _frame(instructions: Sequence[Instruction], numbers: Mapping[Register, int], isa: InstructionSet) -> _StackFrame:
    saved = sorted({number for each, number in numbers.items() if each.bank is Bank.CORE and number in _CALLEE_SAVED})
    moved = [number for number in saved if number >= _FIRST_HIGH and isa is InstructionSet.THUMB]
    pushed = sorted({*saved, *_CALLEE_SAVED[: len(moved)]} - {*moved})
    quads = (n // 4 if each.bank is Bank.FLOAT else n for each, n in numbers.items() if each.bank is not Bank.CORE)
    highest_vector = max(quads, default=0)
    slots = (each for instruction in instructions for each in instruction.operands if isinstance(each, StackSlot))
    own_slots = [slot for slot in dict.fromkeys(slots) if slot.argument is None]
    return _StackFrame(pushed, moved, range(_SAVED_VECTORS.start, highest_vector + 1), own_slots)


def listing(blocks: Sequence[Block], numbers: Mapping[Register, int], isa: InstructionSet) -> tuple[str, ...]:
    instructions = [instruction for block in blocks for instruction in block.instructions]
    targets = {instruction.target for instruction in instructions}
    labels = {label: number for number, label in enumerate((b.label for b in blocks if b.label in targets), 1)}
    printer = _Printer(numbers, _frame(instructions, numbers, isa), labels)
    entry, leaving = printer.frame.lines()
    return (*entry, *(line for block in blocks for line in printer.lines(block)), *leaving)


class _Printer:
    def __init__(self, numbers: Mapping[Register, int], frame: _StackFrame, labels: Mapping[Label, int]) -> None:
        self.frame, self._numbers, self._labels = frame, numbers, labels
        self._passed: set[Label] = set()

    def lines(self, block: Block) -> Iterator[str]:
        if block.label in self._labels:
            self._passed.add(block.label)
            yield f"{self._labels[block.label]}:"
        for instruction in block.instructions:
            name, dot, suffix = instruction.name.partition(".")
            if instruction.condition and name != "b":
                yield "vpst" if instruction.condition == "t" else f"it {instruction.condition}"
            yield f"{name}{instruction.condition}{dot}{suffix} {self._operands(instruction)}"

    def _operands(self, instruction: Instruction) -> str:
        first = instruction.operands[0]
        if instruction.name in ("ldm", "stm") and isinstance(first, At):
            listed = _list([self._numbers[each] for each in instruction.listed])
            return f"{self._text(first.base)}{'!' * first.advances}, {listed}"
        return ", ".join(map(self._text, instruction.operands[instruction.name == "bl" :]))

    def _text(self, operand: Operand) -> str:
        match operand:
            case Register():
                number = self._numbers[operand]
                return _core(number) if operand.bank is Bank.CORE else f"{operand.bank.value}{number}"
            case str():
                return operand
            case Shifted(register, shift, amount):
                return f"{self._text(register)}, {shift} #{amount}"
            case At(base, offset, True):
                return f"[{self._text(base)}], {self._text(offset)}"
            case At(base, offset):
                return f"[{self._text(base)}, {self._text(offset)}]" if offset else f"[{self._text(base)}]"
            case StackSlot():
                return f"[sp, #{self.frame.offset(operand)}]"
            case Label():
                return f"{self._labels[operand]}{'b' if operand in self._passed else 'f'}"
            case Lanes(register, first):
                return f"{self._text(register)}[{first + 2}], {self._text(register)}[{first}]"
        return f"#{operand}"
