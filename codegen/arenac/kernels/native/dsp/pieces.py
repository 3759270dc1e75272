"""Requantisation and stores, which the routines for the DSP extension share."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenac.asm import Assembler, Memory, Register, Shifted
from arenac.kernels.native.packing import RECORD_BYTES, Scaling

MAX_OFFSET = 4095


@dataclass(frozen=True)
class Finishing:
    """How a block's sums become bytes of the output."""

    scaling: Scaling
    is_merged: bool
    loads_singly: bool
    """The core would issue nothing beside a load of several registers."""
    stores_words: bool
    """Four channels are joined into a word, since the core stores bytes slowly."""


def multiply_add(code: Assembler, halves: str, total: Register, a: Register, b: Register, starts: bool) -> None:
    """`halves` is what follows SMLA in the mnemonic: d, bb or tt."""
    if starts:
        getattr(code, "smuad" if halves == "d" else f"smul{halves}")(total, a, b)
    else:
        getattr(code, f"smla{halves}")(total, a, b, total)


def extended(code: Assembler, word: Register, odd: bool) -> Register:
    """The word's even or odd bytes, as two half-words."""
    return code.new.sxtb16(Shifted(word, "ror", 8) if odd else word)


def requantize(code: Assembler, scaling: Scaling, total: Register, mantissa: Register, shifts: Register) -> Register:
    """As a signed word the doubled mantissa lacks 2^32, which adding the sum makes up for. The shift's carry rounds."""
    if scaling.shifts_left:
        code.lsl(total, total, code.new.ubfx(shifts, 8, 5))
    code.smmlar(total, total, mantissa, total)
    if not scaling.always_shifts_right:  # a shift by 0 keeps the carry, which this clears
        code.adds(total, total, Shifted(code.new.and_(total, shifts), "asr", 31))
    elif not scaling.is_rectified:  # negative halves round away from zero
        code.add(total, total, Shifted(total, "asr", 31))
    code.asrs(total, total, shifts)
    point = scaling.zero_point
    code.adc(total, total, point) if point >= 0 else code.sbc(total, total, ~point)
    if scaling.low == -128 or scaling.high == 127:
        code.ssat(total, 8, total)
    for bound, unbounded, beyond in ((scaling.low, -128, "lt"), (scaling.high, 127, "gt")):
        if bound != unbounded:
            code.cmp(total, bound) if bound >= 0 else code.cmn(total, -bound)
            code.mov(total, bound, when=beyond) if bound >= 0 else code.mvn(total, ~bound, when=beyond)
    return total


def finish_block(code: Assembler, how: Finishing, sums: Sequence[Sequence[Register]], records: Register) -> None:
    """Turns sums, by pixel and channel, into outputs. The pointer passes over the records."""
    if how.is_merged:  # an odd channel's register holds 256 * its sum + the even channel's
        for pixel in sums:
            for even, odd in zip(pixel[::2], pixel[1::2], strict=False):
                code.sub(odd, odd, even)
    for channel, totals in enumerate(zip(*sums, strict=True)):
        bias, mantissa, shifts = record = Register(), Register(), Register()
        if how.loads_singly:
            for word, register in enumerate(record):
                code.ldr(register, Memory(records, RECORD_BYTES * channel + 4 * word))
        else:
            code.ldm(Memory(records, advances=True), *record)
        for total in totals:
            code.add(total, bias, Shifted(total, "asr", 8)) if how.is_merged and channel % 2 else code.add(
                total, total, bias
            )
        for total in totals:
            requantize(code, how.scaling, total, mantissa, shifts)
    code.advance(records, RECORD_BYTES * len(sums[0]) * how.loads_singly)


def store(
    code: Assembler,
    pixels: Sequence[Sequence[Register]],
    output: Register,
    strides: tuple[int, int],
    as_words: bool = False,
) -> None:
    """`strides` are those of a pixel and of a channel. The pointer may change, and the flags do not."""
    base = 0
    for pixel, totals in enumerate(pixels):
        for channel, total in enumerate(totals):
            offset = pixel * strides[0] + channel * strides[1]
            if offset - base > MAX_OFFSET:
                code.advance(output, offset - base)
                base = offset
            if not as_words:
                code.strb(total, Memory(output, offset - base))
            elif channel % 4 == 0:
                for lane in (1, 2, 3):
                    code.bfi(total, totals[channel + lane], 8 * lane, 8)
                code.str(total, Memory(output, offset - base))
