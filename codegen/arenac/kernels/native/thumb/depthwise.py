"""Depthwise layers, four channels at a time."""

from arenac.asm import Assembler, At, Label, Register, StackSlot
from arenac.kernels.native.jobs import FILTER_PARAMETERS, Filtering, FilterJob, Style, unrolling
from arenac.kernels.native.packing import RECORD_BYTES, Order, Packing, Scaling
from arenac.kernels.native.thumb.pieces import can_requantize, finish, multiply, signed_bytes
from arenac.support.units import divide_up

_TAP_BYTES = 44


def filtering(job: FilterJob, style: Style) -> Filtering | None:
    if not can_requantize(job.filters):
        return None
    arguments = job.filters.scaling, job.taps, job.multiplier, job.is_aligned, style.loop_bytes // _TAP_BYTES
    routine = style.routine(FILTER_PARAMETERS, f"4 channels at a time, over {job.taps} taps", _filter, *arguments)
    cycles = job.multiplier * routine.cycles(blocks=divide_up(job.input_channels, 4))
    return Filtering(Packing(Order.PLAIN, 4), cycles, -job.input_channels % 4, {"filter": routine})


def _filter(code: Assembler, scaling: Scaling, taps: int, multiplier: int, is_aligned: bool, most: int) -> None:
    pointers, weights, output, channels = code.arguments
    before, body, rounds = unrolling(taps - 1, most)
    sums, done, offset_slot = [Register() for _ in range(4)], Label(), StackSlot()

    def tap(starts: bool) -> None:
        pixel, word = Register(), Register()
        code.ldm(At(pointers, advances=True), pixel)
        code.ldm(At(weights, advances=True), word)
        code.ldr(pixel, At(pixel, offset)) if is_aligned else code.adds(pixel, pixel, offset)
        values = signed_bytes(code, pixel)
        for channel, weight in signed_bytes(code, word):
            value = next(values)[1] if is_aligned else code.new.sxtb(code.new.ldrb(At(pixel, channel)))
            product = multiply(code, weight, value)
            code.mov(sums[channel], product) if starts else code.add(sums[channel], sums[channel], product)

    first_pointer, output_slot = code.saved(pointers), code.saved(output)
    output_end, offset = code.saved(code.new.adds(output, channels)), code.stack_argument(4)
    with code.loop("blocks", ""):
        code.str(offset, offset_slot)
        code.ldr(pointers, first_pointer)
        for number in range(1 + before):
            tap(starts=number == 0)
        if rounds:
            left = code.constant(rounds)
            with code.loop(rounds):
                for _ in range(body):
                    tap(starts=False)
                code.subs(left, left, 1)
        finish(code, scaling, sums, output_slot, output_end, multiplier, done)
        code.advance(weights, (multiplier - 1) * 4 * (taps + RECORD_BYTES))
        code.advance(code.ldr(offset, offset_slot), 4)
    code.place(done)
