"""Fixed-point arithmetic on elements, for routines that are written once for two instruction sets.

With the DSP extension a value is one element, and with Helium four. The results are the reference's, bit for bit.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from arenac.asm import Assembler, At, InstructionSet, Register, Shifted
from arenac.asm.instructions import LINK
from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.graph.tensor import limits

INT16 = limits("int16")
_SIZES = {"int8": 1, "uint8": 1, "int16": 2}
_LARGEST_FOLDED_SHIFT = 22

Value = Register | Shifted
"""A shift waits for an instruction that can take it along."""


class FixedFactor(NamedTuple):
    mantissa: int
    left_shift: int
    right_shift: int

    @classmethod
    def of(cls, by: Multiplier) -> "FixedFactor":
        return cls(int(by.mantissa[0]), int(by.left_shift[0]), int(by.right_shift[0]))


class Rescaling(NamedTuple):
    factor: FixedFactor
    zero_point: int
    bounds: tuple[int, int]

    @classmethod
    def of(cls, how: Requantization) -> "Rescaling":
        return cls(FixedFactor.of(how.multiplier), int(how.zero_point), (int(how.low), int(how.high)))


def lanes_for(code: Assembler, spare_registers: int, unrolls: bool = False) -> "LaneArithmetic":
    """Constants are set up here, before any loop, for as long as there are spare registers."""
    return (_VectorLanes if code.isa is InstructionSet.HELIUM else _ScalarLanes)(code, spare_registers, unrolls)


class LaneArithmetic(ABC):
    def __init__(self, code: Assembler, spare_registers: int, unrolls: bool) -> None:
        self.code, self.new, self._spare, self._unrolls = code, code.new, spare_registers, unrolls
        self._setup, self._at = code.blocks[-1].instructions, len(code.blocks[-1].instructions)
        self._constants: dict[int, Register] = {}
        self._element = 0
        """Which of an unrolled round's elements is being computed."""

    def constant(self, value: int) -> Register:
        if value not in self._constants and len(self._constants) < self._spare:
            self._constants[value] = self._before_loops(lambda code: code.constant(value))
        return self._constants.get(value) or self.code.constant(value)

    def _before_loops(self, write: Callable[[Assembler], Register]) -> Register:
        result = write(aside := Assembler(self.code.isa))
        self._setup[self._at : self._at] = aside.blocks[0].instructions
        return result

    def requantized(self, value: Value, how: Rescaling, bits: int) -> Value:
        return self.within(self.scaled(value, how.factor, bits, how.zero_point), how.bounds)

    @abstractmethod
    def repeat(
        self, step: Callable[[], None], length: int, pointers: Mapping[Register, int], times: Register | None = None
    ) -> None:
        """For `length` elements, or `times` as many. Each pointer moves on by its bytes for each element."""

    @abstractmethod
    def moved(self, length: int) -> int:
        """By how many elements `repeat` moves the pointers on."""

    @abstractmethod
    def load(self, pointer: Register, kind: str, offset: int = 0) -> Register: ...

    @abstractmethod
    def load_one(self, pointer: Register, kind: str) -> Register:
        """The same element for all lanes."""

    @abstractmethod
    def store(self, value: Value, pointer: Register, kind: str) -> None: ...

    @abstractmethod
    def sum(self, a: Value, b: Value) -> Register: ...

    @abstractmethod
    def difference(self, a: Value, b: Value) -> Register: ...

    @abstractmethod
    def product(self, a: Value, b: Value) -> Register: ...

    @abstractmethod
    def plus(self, value: Register, amount: int) -> Register: ...

    @abstractmethod
    def scaled(self, value: Value, by: FixedFactor, bits: int, zero_point: int = 0) -> Value:
        """The value's magnitude is at most 2^bits. Where its left shift overflows, the result is beyond any output."""

    @abstractmethod
    def rounded_shift(self, value: Register, shift: int, offset: int = 0) -> Value:
        """Halves round up. The offset is added to the result."""

    @abstractmethod
    def within(self, value: Value, bounds: tuple[int, int]) -> Value: ...

    @abstractmethod
    def times(self, value: Value, factor: int) -> Register: ...

    @abstractmethod
    def odd_curve(self, table: Register, argument: Value, bits: int) -> Register:
        """Interpolates at the argument's magnitude, with `bits` more bits. A negative argument inverts the result.

        The table has 256 words, each with the int16 at the start and at the end of its step. The last is flat. With
        more than 8 bits, the argument must lie within the table.
        """


def _scalar_load(code: Assembler, kind: str, address: At) -> Register:
    return {"int8": code.new.ldrsb, "uint8": code.new.ldrb, "int16": code.new.ldrsh}[kind](address)


class _ScalarLanes(LaneArithmetic):
    def _plain(self, value: Value) -> Register:
        return self.new.asr(value.register, value.amount) if isinstance(value, Shifted) else value

    def _operand(self, amount: int) -> Register | int:
        """Thumb-2 takes any eight neighbouring bits as they are."""
        return amount if 0 < amount <= 255 * (amount & -amount) else self.constant(amount)

    def repeat(
        self, step: Callable[[], None], length: int, pointers: Mapping[Register, int], times: Register | None = None
    ) -> None:
        code = self.code
        left = code.constant(length) if times is None else self.new.mul(times, code.constant(length))
        with code.repeated(1 if times is None else "times"), code.loop(length):
            step()
            together = next(count for count in (4, 2, 1) if count == 1 or (self._unrolls and length % count == 0))
            for self._element in range(1, together):
                step()
            code.blocks[-1].repeats, self._element = (*code.blocks[-1].repeats[:-1], length // together), 0
            for pointer, size in pointers.items():
                code.advance(pointer, size * together)
            code.subs(left, left, together)

    def moved(self, length: int) -> int:
        return length

    def load(self, pointer: Register, kind: str, offset: int = 0) -> Register:
        offset += self._element * _SIZES[kind]
        return _scalar_load(
            self.code, kind, At(pointer, offset) if offset < 4096 else At(self.code.plus(pointer, offset))
        )

    def load_one(self, pointer: Register, kind: str) -> Register:
        return _scalar_load(self.code, kind, At(pointer))

    def store(self, value: Value, pointer: Register, kind: str) -> None:
        (self.code.strh if kind == "int16" else self.code.strb)(
            self._plain(value), At(pointer, self._element * _SIZES[kind])
        )

    def sum(self, a: Value, b: Value) -> Register:
        return self.new.add(self._plain(b), a) if isinstance(a, Shifted) else self.new.add(a, b)

    def difference(self, a: Value, b: Value) -> Register:
        return self.new.rsb(self._plain(b), a) if isinstance(a, Shifted) else self.new.sub(a, b)

    def product(self, a: Value, b: Value) -> Register:
        return self.new.mul(self._plain(a), self._plain(b))

    def plus(self, value: Register, amount: int) -> Register:
        return (self.new.add if amount > 0 else self.new.sub)(value, self._operand(abs(amount))) if amount else value

    def scaled(self, value: Value, by: FixedFactor, bits: int, zero_point: int = 0) -> Value:
        if not by.mantissa:
            return self.code.constant(zero_point)
        if bits + by.left_shift > 30:
            value = self.new.ssat(max(2, 31 - by.left_shift), value) if by.left_shift else value
        value = self._plain(value)
        if by.mantissa == 1 << 30 and by.left_shift:
            value = self.new.lsl(value, by.left_shift - 1) if by.left_shift > 1 else value
        else:  # as a signed word the doubled mantissa lacks 2^32, which adding the value makes up for
            value = self.new.lsl(value, by.left_shift) if by.left_shift else value
            value = self.new.smmlar(value, self.constant(2 * by.mantissa - 2**32), value)
        shift = by.right_shift
        if not shift:
            return self.plus(value, zero_point)
        value = self.new.add(value, Shifted(value, "asr", 31))  # negative halves round away from zero
        if shift > _LARGEST_FOLDED_SHIFT:
            return self.plus(self._plain(self.rounded_shift(self.new.asr(value, shift - 1), 1)), zero_point)
        return self.rounded_shift(value, shift, zero_point)

    def rounded_shift(self, value: Register, shift: int, offset: int = 0) -> Value:
        if not shift:
            return self.plus(value, offset)
        return Shifted(self.plus(value, 2 * offset + 1 << shift - 1), "asr", shift)

    def within(self, value: Value, bounds: tuple[int, int]) -> Value:
        low, high = bounds
        if high & high + 1 == 0 and high > 0 and low in (0, -1 - high):
            return self.new.ssat(high.bit_length() + 1, value) if low else self.new.usat(high.bit_length(), value)
        result = self.new.mov(value) if isinstance(value, Register) else self._plain(value)
        for bound, beyond in ((low, "lt"), (high, "gt")):
            self.code.cmp(result, limit := self._operand(bound))
            self.code.mov(result, limit, when=beyond)
        return result

    def times(self, value: Value, factor: int) -> Register:
        plain = self._plain(value)
        return (
            self.new.add(plain, Shifted(plain, "lsl", 1)) if factor == 3 else self.new.mul(plain, self.constant(factor))
        )

    def odd_curve(self, table: Register, argument: Value, bits: int) -> Register:
        new, sign = self.new, Shifted(argument := self._plain(argument), "asr", 31)
        size = new.sub(new.eor(argument, sign), sign)
        size = new.usat(16, size) if bits == 8 else size
        ends, share = new.ldr(At(table, Shifted(new.lsr(size, bits), "lsl", 2))), new.ubfx(size, 0, bits)
        shares = new.add(new.rsb(share, Shifted(share, "lsl", 16)), 1 << bits)
        return new.eor(new.smuad(ends, shares), sign)


class _VectorLanes(LaneArithmetic):
    def _every(self, value: int) -> Register:
        return self.new.vdup_32(self.constant(value))

    def repeat(
        self, step: Callable[[], None], length: int, pointers: Mapping[Register, int], times: Register | None = None
    ) -> None:
        code = self.code
        count = code.constant(length) if times is None else self.new.mul(times, code.constant(length))
        left = code.dlstp_32(Register(number=LINK), count)
        with (
            code.repeated(1 if times is None else "times"),
            code.repeated((self.moved(length) if times is None else length) / 4),
        ):
            start = code.blocks[-1].label
            step()
            for pointer, size in pointers.items():
                code.advance(pointer, 4 * size)
            code.letp(left, start)

    def moved(self, length: int) -> int:
        return length + -length % 4

    def load(self, pointer: Register, kind: str, offset: int = 0) -> Register:
        address = At(pointer, offset) if offset < 128 else At(self.code.plus(pointer, offset))
        return {"int8": self.new.vldrb_s32, "uint8": self.new.vldrb_u32, "int16": self.new.vldrh_s32}[kind](address)

    def load_one(self, pointer: Register, kind: str) -> Register:
        return self.new.vdup_32(_scalar_load(self.code, kind, At(pointer)))

    def store(self, value: Value, pointer: Register, kind: str) -> None:
        (self.code.vstrh_32 if kind == "int16" else self.code.vstrb_32)(value, At(pointer))

    def sum(self, a: Value, b: Value) -> Register:
        return self.new.vadd_i32(a, b)

    def difference(self, a: Value, b: Value) -> Register:
        return self.new.vsub_i32(a, b)

    def product(self, a: Value, b: Value) -> Register:
        return self.new.vmul_i32(a, b)

    def plus(self, value: Register, amount: int) -> Register:
        return self.new.vqadd_s32(value, self.constant(amount)) if amount else value

    def scaled(self, value: Value, by: FixedFactor, bits: int, zero_point: int = 0) -> Value:
        value = self.new.vqshl_s32(value, by.left_shift) if by.left_shift else value
        value = self.new.vqrdmulh_s32(value, self.constant(by.mantissa))
        if by.right_shift:  # negative halves round away from zero
            value = self.new.vrshr_s32(self.sum(value, self.new.vshr_s32(value, 31)), by.right_shift)
        return self.plus(value, zero_point)

    def rounded_shift(self, value: Register, shift: int, offset: int = 0) -> Value:
        return self.plus(self.new.vrshr_s32(value, shift) if shift else value, offset)

    def within(self, value: Value, bounds: tuple[int, int]) -> Value:
        if bounds == INT16:
            return self.new.vmovlb_s16(self.new.vqmovnb_s32(value))
        return self.new.vmin_s32(self.new.vmax_s32(value, self._every(bounds[0])), self._every(bounds[1]))

    def times(self, value: Value, factor: int) -> Register:
        return self.new.vmul_i32(value, self.constant(factor))

    def odd_curve(self, table: Register, argument: Value, bits: int) -> Register:
        new = self.new
        size = new.vmin_s32(new.vabs_s32(argument), new.vmov_i32(0xFFFF)) if bits == 8 else new.vabs_s32(argument)
        ends = new.vldrw_u32(At(table, Shifted(index := new.vshr_u32(size, bits), "uxtw", 2)))
        share, below = self.difference(size, new.vshl_i32(index, bits)), new.vmovlb_s16(ends)
        between = self.sum(self.product(self.difference(new.vmovlt_s16(ends), below), share), new.vshl_i32(below, bits))
        return new.veor(between, new.vshr_s32(argument, 31))
