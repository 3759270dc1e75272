"""Depthwise layers: any filter four channels at a time, and 3x3 filters one channel at a time along a row."""

from collections.abc import Sequence
from dataclasses import replace

from arenac.asm import Assembler, At, InstructionSet, Label, Register, Routine, Shifted
from arenac.kernels.native.dsp.pieces import (
    MAX_OFFSET,
    Finishing,
    extended,
    finish_block,
    multiply_add,
    requantize,
    requantize_on_line,
    start_sums,
    store,
)
from arenac.kernels.native.jobs import FILTER_PARAMETERS, SLIDE_PARAMETERS, Filtering, FilterJob, Style, unrolling
from arenac.kernels.native.packing import RECORD_BYTES, Filters, Order, Packing
from arenac.support.units import divide_up

_PAIR_BYTES = 72


def filtering(job: FilterJob, style: Style) -> Filtering:
    finishing = Finishing(job.filters.scaling, False, job.filters.paired_lines is not None, False)
    shape = job.taps, job.multiplier, job.input_channels % 4, style.loop_bytes // _PAIR_BYTES
    routine = replace(style, isa=InstructionSet.DSP).routine(
        FILTER_PARAMETERS, f"4 channels at a time, over {job.taps} taps", _filter, finishing, *shape
    )
    cycles = job.multiplier * routine.cycles(blocks=divide_up(job.input_channels, 4))
    packing = Packing(Order.PAIRED, 4, is_linear=finishing.is_linear)
    return Filtering(packing, cycles, -job.input_channels % 4 * finishing.scaling.input_size, {"filter": routine})


def _filter(code: Assembler, finishing: Finishing, taps: int, multiplier: int, left_over: int, most: int) -> None:
    pointers, weights, output, channels = code.arguments
    after, body, rounds = unrolling(taps // 2, most)
    sums, offset = [Register() for _ in range(4)], code.stack_argument(4)
    size = finishing.scaling.input_size

    def two_wide_taps(number: int, before: Sequence[Register | None]) -> None:
        pixels = [code.new.add(code.new.ldr(At(pointers, 8 * number + at)), offset) for at in (0, 4)]
        for half in (0, 1):
            first, second = (code.new.ldr(At(pixel, 4 * half)) for pixel in pixels)
            pairs = code.new.pkhbt(first, Shifted(second, "lsl", 16)), code.new.pkhtb(second, Shifted(first, "asr", 16))
            word = code.new.ldr(At(weights, 8 * number + 4 * half))
            for lane, pair in enumerate(pairs, 2 * half):
                multiply_add(code, "d", sums[lane], pair, extended(code, word, lane % 2 == 1), before[lane])

    def last_wide_tap(at: int, before: Sequence[Register | None]) -> None:
        pixel, word = code.new.add(code.new.ldr(At(pointers, at)), offset), code.new.ldr(At(weights, at))
        inputs = [code.new.ldr(At(pixel, at)) for at in (0, 4)]
        for odd in (0, 1):
            factors = extended(code, word, odd == 1)
            for half, lane in enumerate((odd, odd + 2)):
                multiply_add(code, "bt"[odd] + "bt"[half], sums[lane], inputs[half], factors, before[lane])

    def two_taps(number: int, before: Sequence[Register | None]) -> None:
        pixels = [code.new.ldr(At(pointers, 8 * number + at)) for at in (0, 4)]
        words = [code.new.ldr(At(weights, 8 * number + at)) for at in (0, 4)]
        first, second = (code.new.ldr(At(pixel, offset)) for pixel in pixels)
        inputs = code.new.pkhbt(first, Shifted(second, "lsl", 16)), code.new.pkhtb(second, Shifted(first, "asr", 16))
        for lane, total in enumerate(sums):
            factors = [extended(code, each[lane // 2], lane % 2 == 1) for each in (inputs, words)]
            multiply_add(code, "d", total, factors[0], factors[1], before[lane])

    def last_tap(at: int, before: Sequence[Register | None]) -> None:
        pixel, word = code.new.ldr(At(pointers, at)), code.new.ldr(At(weights, at))
        inputs = code.new.ldr(At(pixel, offset))
        for lane in range(2):
            factors = [extended(code, each, lane == 1) for each in (inputs, word)]
            multiply_add(code, "bb", sums[lane], factors[0], factors[1], before[lane])
            multiply_add(code, "tt", sums[lane + 2], factors[0], factors[1], before[lane + 2])

    two, last = (two_taps, last_tap) if size == 1 else (two_wide_taps, last_wide_tap)
    end = code.new.add(output, channels if size == 1 else Shifted(channels, "lsl", 1))
    output_end, output_slot = code.saved(end), code.saved(output)
    if rounds:
        first_pointer, last_pointer = code.saved(pointers), code.plus(pointers, 8 * body * rounds)
    partial, done = Label(), Label()
    with code.loop("blocks", "lo"):
        starts = start_sums(code, finishing, sums, At(weights, 4 * taps))
        if rounds:
            for total in () if finishing.is_linear else sums:
                code.mov(total, 0)
            with code.loop(rounds):
                for number in range(body):
                    two(number, sums)
                code.advance(weights, 8 * body)
                code.cmp(code.advance(pointers, 8 * body), last_pointer)
        for number in range(after):
            two(number, sums if rounds or number else starts)
        if taps % 2:
            last(8 * after, sums if taps > 1 else starts)
        records = 8 * after + 4 * (taps % 2)
        finish_block(code, finishing, [sums], weights, records)
        code.advance(weights, records + 4 * RECORD_BYTES + (multiplier - 1) * 4 * (taps + RECORD_BYTES))
        place, end = code.new.ldr(output_slot), code.new.ldr(output_end)
        if rounds:
            code.ldr(pointers, first_pointer)
        # With a multiplier, the output starts up to multiplier - 1 bytes in, and so does its end.
        following = code.plus(place, 4 * multiplier * size)
        code.cmp(following, end)
        if left_over:
            code.b(partial, when="hi")
        code.str(following, output_slot)
        store(code, [sums], place, (0, multiplier * size), size=size)
        code.advance(offset, 4 * size)
    if left_over:
        code.b(done)
        code.place(partial)
        store(code, [sums[:left_over]], place, (0, multiplier * size), size=size)
        code.place(done)


def slide(
    filters: Filters, channels: int, pixels: int, stride: int, output_stride: int, style: Style
) -> Routine | None:
    """Each column of the band is loaded once, and feeds up to three sums. None if an offset would be too large."""
    if max(3 * ((pixels - 1) * stride + 3) * channels, pixels * output_stride) > MAX_OFFSET:
        return None
    summary = f"A 3x3 filter over {pixels} pixels, for each of {channels} channels"
    finishing = Finishing(filters.scaling, False, filters.sliding_lines is not None, False)
    return style.routine(SLIDE_PARAMETERS, summary, _slide, finishing, channels, pixels, stride, output_stride)


def _slide(code: Assembler, how: Finishing, channels: int, pixels: int, stride: int, output_stride: int) -> None:
    band, weights, output, _ = code.arguments
    band_end = code.saved(code.plus(band, channels))
    weights_slot = code.saved(weights)
    with code.loop(channels):
        record = [Register() for _ in range(7)]
        upper, lower, last = record[:3], record[3], record[4]
        # The word of the last weight is also a line's start, or else has the shift in its low half.
        start, mantissa, shift = record[4:] if how.is_linear else (record[5], record[6], last)
        finish = requantize_on_line if how.is_linear else requantize
        code.ldm(At(weights, advances=True), *record)
        code.str(weights, weights_slot)
        lowest = ((code.smlabb, lower), (code.smlabt, lower), (code.smlabb if how.is_linear else code.smlabt, last))
        sums = [Register() for _ in range(pixels)]
        for column in range((pixels - 1) * stride + 3):
            top, middle, bottom = (code.new.ldrsb(At(band, (3 * column + row) * channels)) for row in range(3))
            pair = code.new.pkhbt(top, Shifted(middle, "lsl", 16))
            for pixel in (pixel for pixel in range(pixels) if 0 <= column - pixel * stride < 3):
                tap, total = column - pixel * stride, sums[pixel]
                code.smlad(total, pair, upper[tap], total if tap else start)
                lowest[tap][0](total, bottom, lowest[tap][1], total)
                if tap == 2:
                    code.strb(finish(code, how.scaling, total, mantissa, shift), At(output, pixel * output_stride))
        code.ldr(weights, weights_slot)
        code.adds(output, output, 1)
        code.cmp(code.adds(band, band, 1), code.new.ldr(band_end))
