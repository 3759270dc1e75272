"""Collects a function's instructions into blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial

from arenac.asm.instructions import Bank, Block, Instruction, Label, Operand, Register, StackSlot
from arenac.board.timings import InstructionKind

_ARGUMENT_REGISTERS = 4
_LONGEST_IMMEDIATE = 4095


class InstructionSet(Enum):
    THUMB = "thumb"
    """Armv6-M: all but ADD, MOV and CMP take only the low registers, and set the flags."""
    DSP = "dsp"
    FPU = "fpu"
    HELIUM = "helium"
    HELIUM_FLOAT = "helium_float"


class _WithNewResult:
    def __init__(self, code: "Assembler") -> None:
        self._code = code

    def __getattr__(self, name: str) -> Callable[..., Register]:
        is_vector = name.startswith("v") and not name.startswith("vmladav")
        return partial(getattr(self._code, name), Register(Bank.VECTOR if is_vector else Bank.CORE))


class Assembler:
    """Any mnemonic is a method, with `_` for a dot: `code.vadd_i32(total, a, b)`. It returns its first operand.

    `code.new.ldr(address)` puts its result in a new register, and returns that.
    """

    def __init__(self, isa: InstructionSet) -> None:
        self.isa = isa
        self.blocks = [Block(Label(), [], ())]
        self.new = _WithNewResult(self)
        self.arguments = tuple(Register(number=number) for number in range(_ARGUMENT_REGISTERS))

    def __getattr__(self, name: str) -> Callable[..., Register]:
        method = self.__dict__[name] = partial(self._emit, name.rstrip("_").replace("_", "."))
        return method  # type: ignore[return-value]

    def _emit(self, name: str, *operands: Operand, when: str = "") -> Operand:
        instruction, block = Instruction(name, operands, when), self.blocks[-1]
        block.instructions.append(instruction)
        if instruction.kind is InstructionKind.BRANCH:
            self.blocks.append(Block(Label(), [], block.repeats))
        return operands[0]

    def place(self, label: Label) -> None:
        self.blocks.append(Block(label, [], self.blocks[-1].repeats))

    @contextmanager
    def repeated(self, times: float | str) -> Iterator[None]:
        """Tells the cost model how often the code inside runs, for each run of the code around it."""
        outer = self.blocks[-1].repeats
        self.blocks.append(Block(Label(), [], (*outer, times)))
        yield
        self.blocks.append(Block(Label(), [], outer))

    @contextmanager
    def loop(self, rounds: float | str, again: str = "ne") -> Iterator[None]:
        """Goes round again if the flags at its end meet the condition, or always if that is empty."""
        with self.repeated(rounds):
            start = self.blocks[-1].label
            yield
            self.blocks[-1].closes_loop = True
            self.b(start, when=again)

    @contextmanager
    def unless(self, condition: str, share: float | str = 1) -> Iterator[None]:
        """Skips the code inside if the flags meet the condition. `share` is how often it runs."""
        end = Label()
        self.b(end, when=condition)
        with self.repeated(share):
            yield
        self.place(end)

    def stack_argument(self, position: int) -> Register:
        return self.new.ldr(StackSlot(position - _ARGUMENT_REGISTERS))

    def saved(self, value: Register) -> StackSlot:
        self.str(value, slot := StackSlot())
        return slot

    def constant(self, value: int, target: Register | None = None) -> Register:
        """On Armv6-M it changes the flags."""
        target = target or Register()
        if self.isa is InstructionSet.THUMB:
            return self._short_constant(target, value)
        if -256 <= value < 256:
            return self.mov(target, value) if value >= 0 else self.mvn(target, ~value)
        self.movw(target, value & 0xFFFF)
        return self.movt(target, value >> 16 & 0xFFFF) if value >> 16 else target

    def _short_constant(self, target: Register, value: int) -> Register:
        magnitude = abs(value)
        zeros = max(0, (magnitude & -magnitude).bit_length() - 1) if magnitude > 255 else 0
        first, *digits = (magnitude >> zeros).to_bytes(max(1, ((magnitude >> zeros).bit_length() + 7) // 8), "big")
        self.movs(target, first)
        for digit in digits:
            self.adds(target, self.lsls(target, target, 8), digit)
        if zeros:
            self.lsls(target, target, zeros)
        return self.rsbs(target, target, 0) if value < 0 else target

    def advance(self, pointer: Register, amount: int) -> Register:
        """Adds a constant of any size. On Armv6-M it changes the flags."""
        if self.isa is not InstructionSet.THUMB:
            return self.plus(pointer, amount, pointer)
        if abs(amount) > 255:
            return self.adds(pointer, pointer, self.constant(amount))
        return (self.adds if amount > 0 else self.subs)(pointer, pointer, abs(amount)) if amount else pointer

    def plus(self, source: Register, amount: int, target: Register | None = None) -> Register:
        """The sum, in a new register unless one is given. It needs Thumb-2, and keeps the flags."""
        target, name = target or Register(), "add" if amount >= 0 else "sub"
        for mask in (0xFFF, 0xFF << 12, 0xFF << 20, 0xF << 28):
            if part := abs(amount) & mask:
                source = getattr(self, name + "w" * (255 < part <= _LONGEST_IMMEDIATE))(target, source, part)
        return target if source is target else self.mov(target, source)
