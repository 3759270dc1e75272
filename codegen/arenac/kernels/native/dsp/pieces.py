"""Requantisation and stores, which the routines for the DSP extension share."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenac.asm import Assembler, At, Register, Shifted
from arenac.kernels.native.packing import RECORD_BYTES, Scaling

MAX_OFFSET = 4095


@dataclass(frozen=True)
class Finishing:
    """How a block's sums become bytes of the output."""

    scaling: Scaling
    is_merged: bool
    is_linear: bool
    """The records are lines, and the sums start at their first words."""
    stores_words: bool
    """Channels are joined into words, since the core stores bytes slowly."""


def multiply_add(
    code: Assembler, halves: str, total: Register, a: Register, b: Register, before: Register | None
) -> None:
    """`halves` is what follows SMLA in the mnemonic: d, bb or tt. Without a sum `before`, it starts one."""
    if before is None:
        getattr(code, "smuad" if halves == "d" else f"smul{halves}")(total, a, b)
    else:
        getattr(code, f"smla{halves}")(total, a, b, before)


def start_sums(code: Assembler, how: Finishing, totals: Sequence[Register], records: At) -> list[Register | None]:
    """Returns what each channel's first product is added to. A line's start is loaded into its total."""
    base, offset, _ = records
    assert isinstance(offset, int)
    if not how.is_linear:
        return [None] * len(totals)
    if offset + RECORD_BYTES * len(totals) > MAX_OFFSET:
        base, offset = code.plus(base, offset), 0
    return [code.ldr(total, At(base, offset + RECORD_BYTES * channel)) for channel, total in enumerate(totals)]


def extended(code: Assembler, word: Register, odd: bool) -> Register:
    """The word's even or odd bytes, as two half-words."""
    return code.new.sxtb16(Shifted(word, "ror", 8) if odd else word)


def requantize(code: Assembler, scaling: Scaling, total: Register, mantissa: Register, shifts: Register) -> Register:
    """As a signed word the doubled mantissa lacks 2^32, which adding the sum makes up for. The shift's carry rounds."""
    if scaling.shifts_left:
        code.lsl(total, total, code.new.ubfx(shifts, 8, 5))
    (code.smmla if scaling.rounds_once else code.smmlar)(total, total, mantissa, total)
    if not scaling.always_shifts_right:  # a shift by 0 keeps the carry, which this clears
        code.adds(total, total, Shifted(code.new.and_(total, shifts), "asr", 31))
    elif not scaling.is_rectified and not scaling.rounds_once:  # negative halves round away from zero
        code.add(total, total, Shifted(total, "asr", 31))
    code.asrs(total, total, shifts)
    point = scaling.zero_point
    code.adc(total, total, point) if point >= 0 else code.sbc(total, total, ~point)
    return _clamp(code, scaling, total)


def requantize_on_line(
    code: Assembler, scaling: Scaling, total: Register, mantissa: Register, addend: Register
) -> Register:
    """The addend's low byte is the shift."""
    return _clamp(code, scaling, code.asr(total, code.smmla(total, total, mantissa, addend), addend))


def _clamp(code: Assembler, scaling: Scaling, total: Register) -> Register:
    bits = 8 * scaling.output_size
    lowest, highest = -(1 << bits - 1), (1 << bits - 1) - 1
    if (scaling.low, scaling.high) == (0, highest):
        return code.usat(total, bits - 1, total)
    if scaling.low == lowest or scaling.high == highest:
        code.ssat(total, bits, total)
    for bound, unbounded, beyond in ((scaling.low, lowest, "lt"), (scaling.high, highest, "gt")):
        if bound != unbounded and abs(bound) > 255:
            code.cmp(total, limit := code.constant(bound))
            code.mov(total, limit, when=beyond)
        elif bound != unbounded:
            code.cmp(total, bound) if bound >= 0 else code.cmn(total, -bound)
            code.mov(total, bound, when=beyond) if bound >= 0 else code.mvn(total, ~bound, when=beyond)
    return total


def finish_block(
    code: Assembler, how: Finishing, sums: Sequence[Sequence[Register]], records: Register, offset: int
) -> None:
    """Turns sums, by pixel and channel, into outputs."""
    if how.is_merged:  # an odd channel's register holds 256 * its sum + the even channel's
        for pixel in sums:
            for even, odd in zip(pixel[::2], pixel[1::2], strict=False):
                code.sub(odd, odd, even)

    def record(channel: int) -> list[Register]:
        words = range(int(how.is_linear), 3)
        return [code.new.ldr(At(records, offset + RECORD_BYTES * channel + 4 * word)) for word in words]

    by_channel = list(zip(*sums, strict=True))
    if how.is_linear:  # the loads of two channels together take a cycle less on the Cortex-M4
        for first in range(0, len(by_channel), 2):
            lines = {channel: record(channel) for channel in range(len(by_channel))[first : first + 2]}
            for channel, line in lines.items():
                for total in by_channel[channel]:
                    requantize_on_line(code, how.scaling, total, *line)
        return
    for channel, totals in enumerate(by_channel):
        bias, mantissa, shifts = record(channel)
        for total in totals:
            code.add(total, bias, Shifted(total, "asr", 8) if how.is_merged and channel % 2 else total)
        for total in totals:
            requantize(code, how.scaling, total, mantissa, shifts)


def store(
    code: Assembler,
    pixels: Sequence[Sequence[Register]],
    output: Register,
    strides: tuple[int, int],
    as_words: bool = False,
    size: int = 1,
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
                (code.strb if size == 1 else code.strh)(total, At(output, offset - base))
            elif channel * size % 4 == 0:
                for lane in range(1, 4 // size):
                    code.bfi(total, totals[channel + lane], 8 * size * lane, 8 * size)
                code.str(total, At(output, offset - base))
