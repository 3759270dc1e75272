"""The passes of an int16 Fourier transform, with both parts of a point in one register.

runtime_c/kernels/arenac_fft_passes.h has their portable twins, and describes their tables.
"""

from collections.abc import Sequence
from dataclasses import replace

from arenac.asm import Assembler, At, InstructionSet, Register, Routine, Shifted
from arenac.kernels.native.jobs import Style

_PARAMETERS = "const void *from, void *to, const void *table, const arenac_fft_pass *pass"
_POINT, _LONGEST_OFFSET = 4, 4095
_LARGEST, _HALF = 32767, 1 << 15


def radix_routine(radix: int, span: int, groups: int, is_inverse: bool, style: Style) -> Routine | None:
    if radix not in (2, 4) or _POINT * (radix - 1) * span * groups > _LONGEST_OFFSET:
        return None
    summary = f"Joins transforms of {span} points by {radix}, in {groups} group(s)"
    style = replace(style, isa=InstructionSet.DSP)
    return style.routine(_PARAMETERS, summary, _radix_pass, radix, span, groups, is_inverse)


def split_routine(points: int, style: Style) -> Routine | None:
    summary = f"Makes a real signal's spectrum of {points} points"
    return replace(style, isa=InstructionSet.DSP).routine(_PARAMETERS, summary, _split, points) if points > 1 else None


class _Points:
    """Arithmetic on points. A product is doubled, so that its rounded value is the upper half of a register."""

    def __init__(self, code: Assembler, parts: int, conjugates: bool = False) -> None:
        factor = 2 * (_LARGEST // parts)
        self.code, self.half = code, code.constant(_HALF)
        self.factors = code.constant(factor | (-factor & 0xFFFF) << 16 if conjugates else factor)

    def _packed(self, real: Register, imaginary: Register) -> Register:
        return self.code.new.pkhtb(imaginary, Shifted(real, "asr", 16))

    def share(self, point: Register, is_conjugate: bool = False) -> Register:
        new = self.code.new
        real = new.smlabb(point, self.factors, self.half)
        return self._packed(real, (new.smlatt if is_conjugate else new.smlatb)(point, self.factors, self.half))

    def turned(self, share: Register, turn: Register) -> Register:
        new = self.code.new
        doubled = new.qadd16(share, share)
        return self._packed(new.smlsd(doubled, turn, self.half), new.smladx(doubled, turn, self.half))


def _radix_pass(code: Assembler, radix: int, span: int, groups: int, is_inverse: bool) -> None:
    source, target, table, _ = code.arguments
    points, new, apart = _Points(code, radix), code.new, _POINT * groups

    def butterfly(turns: Sequence[Register | At], step: int) -> None:
        """It reads the first operand last, and writes the first result last, to move both pointers on."""

        def operand(number: int) -> Register:
            share = points.share(new.ldr(At(source, number * apart) if number else At(source, step, True)))
            if not (number and turns):
                return share
            turn = turns[number - 1]
            return points.turned(share, new.ldr(turn) if isinstance(turn, At) else turn)

        def store(number: int, result: Register) -> None:
            code.str(result, At(target, number * span * apart) if number else At(target, _POINT, True))

        odd = operand(1)
        if radix == 2:
            even = operand(0)
        else:
            last = operand(3)
            side, odd = new.qsub16(odd, last), new.qadd16(odd, last)
            third, first = operand(2), operand(0)
            middle, even = new.qsub16(first, third), new.qadd16(first, third)
            store(3 if is_inverse else 1, new.qsax(middle, side))
            store(1 if is_inverse else 3, new.qasx(middle, side))
        store(radix // 2, new.qsub16(even, odd))
        store(0, new.qadd16(even, odd))

    def every_group(turns: Sequence[Register | At]) -> None:
        if groups == 1:
            butterfly(turns, radix * _POINT)
            return
        left = code.constant(groups)
        with code.loop(groups):
            butterfly(turns, _POINT)
            code.subs(left, left, 1)
        code.advance(source, (radix - 1) * apart)

    every_group(())
    if span > 1:
        row = _POINT * (radix - 1)
        places = [At(table, _POINT * number) for number in range(radix - 1)]
        end = code.plus(table, row * (span - 1))
        kept = [code.saved(each) for each in (table, end)] if groups > 1 else []
        with code.loop(span - 1):
            if kept:  # the inner loop needs their registers
                code.str(code.advance(code.ldr(table, kept[0]), row), kept[0])
                every_group([new.ldr(place) for place in places])
                code.cmp(new.ldr(kept[0]), new.ldr(kept[1]))
            else:
                code.advance(table, row)
                every_group(places)
                code.cmp(table, end)


def _split(code: Assembler, count: int) -> None:
    source, target, table, _ = code.arguments
    points, new = _Points(code, 2, conjugates=True), code.new
    far_source, far_target = code.plus(source, _POINT * (count - 1)), code.plus(target, _POINT * count)
    first = points.share(new.ldr(At(source, _POINT, True)))
    code.str(new.uxth(new.qsax(first, first)), At(target, _POINT, True))
    code.str(new.uxth(new.qasx(first, first)), At(far_target, -_POINT, True))
    quarter = code.constant(_HALF // 2)
    with code.loop(count // 2, "ls"):
        near = points.share(new.ldr(At(source, _POINT, True)))
        far = points.share(new.ldr(At(far_source, -_POINT, True)), is_conjugate=True)
        gap, even, turn = new.qsub16(near, far), new.qadd16(near, far), new.ldr(At(table, _POINT, True))
        parts = new.smlsd(gap, turn, quarter), new.smladx(gap, turn, quarter)
        real, imaginary = (new.ssat(16, Shifted(part, "asr", 15)) for part in parts)
        odd = new.pkhbt(real, Shifted(imaginary, "lsl", 16))
        code.str(new.shadd16(even, odd), At(target, _POINT, True))
        code.str(new.pkhbt(new.shsub16(even, odd), new.shsub16(odd, even)), At(far_target, -_POINT, True))
        code.cmp(source, far_source)
