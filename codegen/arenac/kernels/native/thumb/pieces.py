"""Pieces of Armv6-M code that several routines share. Only ADD, MOV and CMP take the high registers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arenac.asm import Assembler, At, Label, Register, StackSlot
from arenac.kernels.native.packing import Filters, Scaling


class Factor(NamedTuple):
    """A channel's requantisation, with the mantissa in halves of 16 bits."""

    low: Register
    high: Register
    shift: Register


def can_requantize(filters: Filters) -> bool:
    return filters.scaling.is_simple and filters.largest_sum < 1 << 30


def signed_bytes(code: Assembler, word: Register) -> Iterator[tuple[int, Register]]:
    """Each byte's position and value, as the code is asked for the next. The word changes on the way."""
    yield 0, code.new.sxtb(word)
    yield 3, code.new.asrs(word, 24)
    yield 1, code.new.sxtb(code.rev16(word, word))
    yield 2, code.new.asrs(word, 24)


def multiply(code: Assembler, changed: Register, other: Register) -> Register:
    return code.muls(changed, other, changed)


def load_factor(code: Assembler, pointer: Register, *before: Register) -> Factor:
    """Loads the mantissa and the shift, after the words for `before`. The pointer passes over them."""
    mantissa, shift = Register(), Register()
    code.ldm(At(pointer, advances=True), *before, mantissa, shift)
    return Factor(code.new.uxth(mantissa), code.lsrs(mantissa, mantissa, 16), shift)


def requantize(code: Assembler, scaling: Scaling, total: Register, bias: Register, by: Factor) -> Register:
    """From a sum in any register to an output. The product is made of 16-bit halves."""
    value, clamp = code.new.mov(total), Label()
    code.adds(value, value, bias)
    if scaling.is_rectified:
        code.b(clamp, when="mi")
        lower = code.new.uxth(value)
        code.lsrs(value, value, 16)
    else:
        lower = code.new.sxth(value)
        code.asrs(value, code.subs(value, value, lower), 16)
    shift = code.lsrs if scaling.is_rectified else code.asrs
    middle = multiply(code, code.new.movs(lower), by.low)
    code.adds(middle, shift(middle, middle, 16), multiply(code, lower, by.high))
    code.adds(middle, middle, multiply(code, code.new.movs(value), by.low))
    code.lsls(value, multiply(code, value, by.high), 1)
    (code.adds if scaling.rounds_once else code.adcs)(value, value, shift(middle, middle, 15))
    if not scaling.is_rectified and not scaling.rounds_once:  # negative halves round away from zero
        code.adds(value, value, code.new.asrs(value, 31))
    span, offset = scaling.high - scaling.low, code.new.movs(scaling.zero_point - scaling.low)
    code.adcs(value, code.asrs(value, value, by.shift), offset)
    code.cmp(value, span)
    with code.unless("ls", 0.5):
        code.place(clamp)
        signs = code.new.asrs(value, 31)
        code.bics(value, code.movs(value, span), signs)
    return code.adds(value, value, scaling.low & 0xFF) if scaling.low else value


def finish(
    code: Assembler,
    scaling: Scaling,
    sums: Sequence[Register],
    output: StackSlot,
    end: StackSlot,
    stride: int,
    done: Label,
) -> None:
    """Requantises and stores a block. The weights' pointer passes over its records. The last channel goes to `done`."""
    weights, place = code.arguments[1], code.new.ldr(output)
    for total in sums:
        bias = Register()
        factor = load_factor(code, weights, bias)
        parked = code.new.mov(weights)  # in a high register, since requantising needs all low ones
        code.strb(requantize(code, scaling, total, bias, factor), At(place))
        code.advance(place, stride)
        code.mov(weights, parked)
        code.cmp(place, code.new.ldr(end))
        code.b(done, when="hs")
    code.str(place, output)
