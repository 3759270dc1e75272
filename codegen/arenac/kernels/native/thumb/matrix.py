"""Convolution and dense layers with two products in each multiply.

A word holds x + 65536 * y for two pixels. Two such words times their weights give a sum whose low half cannot
overflow. The total of those sums, and the total of their rounded high halves, together give both pixels' sums.
"""

from collections.abc import Callable, Hashable, Iterator

from arenac.asm import Assembler, At, Label, Register, Routine, StackSlot
from arenac.kernels.native.jobs import MULTIPLY_PARAMETERS, Multiplication, MultiplyJob, Style, unrolling
from arenac.kernels.native.packing import Order, Packing, Scaling
from arenac.kernels.native.thumb.moving import pack, pack_neighbours
from arenac.kernels.native.thumb.pieces import can_requantize, finish, load_factor, multiply, requantize, signed_bytes
from arenac.support.units import divide_up, round_up

_PAIR_BYTES, _INPUT_BYTES, _QUAD_BYTES = 36, 32, 30


def multiplications(job: MultiplyJob, style: Style) -> Iterator[Multiplication]:
    if not can_requantize(job.filters):
        return

    def routine(manner: str, write: Callable[..., None], *arguments: Hashable) -> Routine:
        summary = f"{manner}, over {job.depth} inputs"
        return style.routine(MULTIPLY_PARAMETERS, summary, write, job.scaling, job.depth, *arguments)

    plain, places = Packing(Order.PLAIN, 1, round_up(job.depth, 4)), job.chunk // 4
    single = routine("One channel at a time", _one_channel)
    by_channel = single.cycles(blocks=job.channels)
    if job.chunk == 1:
        yield Multiplication(plain, by_channel, routines={"multiply_pixel": single})
        four = routine("4 channels at a time", _four_channels, style.loop_bytes // _INPUT_BYTES)
        cycles = four.cycles(blocks=divide_up(job.channels, 4))
        yield Multiplication(Packing(Order.PLAIN, 4), cycles, routines={"multiply_pixel": four})
    if job.filters.has_lowest_weight:
        return
    if job.chunk == 1 and style.spends:
        depth = round_up(job.depth, 4)
        two = routine("2 channels at a time, two inputs to a multiply", _two_channels, style.loop_bytes // _QUAD_BYTES)
        routines = {"convert": pack_neighbours(depth, style), "multiply_tiles": two}
        cycles = routines["convert"].cycles() + two.cycles(blocks=divide_up(job.channels, 2))
        yield Multiplication(Packing(Order.CROSSED, 2), cycles, cycles, 1, 2 * depth, depth - job.depth, routines)
    if job.chunk % 4 == 0 and (places == 1 or job.step % 2 == 0):
        length, most = (places - 1) * job.step + round_up(job.depth, 2), min(24, style.loop_bytes // _PAIR_BYTES)
        tiles = routine("4 pixels at a time, two to a multiply", _tiles, places, job.step, job.output_stride, most)
        routines = {
            "convert": pack(length, places * job.step, style),
            "multiply_tiles": tiles,
            "multiply_pixel": single,
        }
        tiled = (routines["convert"].cycles() + tiles.cycles(blocks=job.channels)) / job.chunk
        only_whole_chunks = 1 << job.chunk.bit_length()
        yield Multiplication(plain, by_channel, tiled, only_whole_chunks, 8 * length, job.depth % 2, routines)


def _saved_arguments(code: Assembler) -> tuple[StackSlot, StackSlot, StackSlot]:
    """The first window, the output, and the output's end."""
    windows, _, output, channels = code.arguments
    return code.saved(windows), code.saved(output), code.saved(code.new.adds(output, channels))


def _tiles(
    code: Assembler, scaling: Scaling, depth: int, places: int, step: int, output_stride: int, most: int
) -> None:
    """A chunk has four quarters, and each place in a quarter is one tile."""
    windows, weights, _, channels = code.arguments
    pairs = divide_up(depth, 2)
    before, body, rounds = unrolling(pairs - 1, most)
    totals, highs = (Register(), Register()), (Register(), Register())

    def two_inputs(number: int, starts: bool) -> None:
        second = code.new.ldrh(At(weights, 2 * number))
        first = code.new.sxtb(second)
        code.sxtb(second, code.lsrs(second, second, 8))
        for total, high in zip(totals, highs, strict=True):
            x, y = Register(), Register()
            code.ldm(At(windows, advances=True), x, y)
            code.adds(x, multiply(code, x, first), multiply(code, y, second))
            if starts:
                code.mov(total, x)
                code.movs(high, 0)
            else:
                code.add(total, total, x)
            code.adcs(high, high, code.asrs(x, x, 16))

    def one_channel() -> None:
        code.ldr(windows, first_window)
        for number in range(1 + before):
            two_inputs(number, starts=number == 0)
        code.advance(weights, 2 * (1 + before) + 2 * (pairs % 2) * (not rounds))
        if rounds:
            end = code.new.mov(code.new.adds(code.constant(2 * body * rounds), weights))
            with code.loop(rounds):
                for number in range(body):
                    two_inputs(number, starts=False)
                code.cmp(code.advance(weights, 2 * body), end)
            code.advance(weights, 2 * (pairs % 2))
        sums = []
        for total, high in zip(totals, highs, strict=True):
            sums += [total, code.new.mov(high)]
            code.add(total, total, code.rsbs(high, code.lsls(high, high, 16), 0))
        bias = Register()
        factor = load_factor(code, weights, bias)
        parked, place = code.new.mov(weights), code.new.ldr(output)
        for total in sums:
            code.strb(requantize(code, scaling, total, bias, factor), At(place))
            code.advance(place, places * output_stride * (total is not sums[-1]))
        code.mov(weights, parked)
        following = code.advance(code.new.ldr(output), 1)
        code.str(following, output)
        code.cmp(following, code.new.ldr(output_end))

    first_window, output, output_end = _saved_arguments(code)
    if places == 1:
        with code.loop("blocks"):
            one_channel()
        return
    first_weights, channel_count, places_left = (
        code.saved(weights),
        code.saved(channels),
        code.saved(code.constant(places)),
    )
    with code.loop(places):
        with code.loop("blocks"):
            one_channel()
        code.str(code.advance(code.new.ldr(first_window), 8 * step), first_window)
        code.ldr(weights, first_weights)
        end = code.str(code.advance(code.new.ldr(output_end), output_stride), output_end)
        code.str(code.new.subs(end, code.new.ldr(channel_count)), output)
        left = code.new.ldr(places_left)
        code.str(code.subs(left, left, 1), places_left)


def _one_channel(code: Assembler, scaling: Scaling, depth: int) -> None:
    """For the few pixels that fill no tile, and for layers with very few channels."""
    windows, weights = code.arguments[:2]
    before, body, rounds = unrolling(depth, 4)
    (first_window, output, output_end), done = _saved_arguments(code), Label()

    def steps(count: int) -> None:
        for _ in range(count):
            value, weight = code.new.ldrsb(At(windows, index)), code.new.ldrsb(At(weights, index))
            code.adds(total, total, multiply(code, value, weight))
            code.adds(index, index, 1)

    with code.loop("blocks", ""):
        index = code.constant(depth)  # it counts up to 0 from minus the depth
        code.adds(windows, code.ldr(windows, first_window), index)
        code.adds(weights, weights, index)
        code.rsbs(index, index, 0)
        total = code.new.movs(0)
        steps(before)
        if rounds:
            with code.loop(rounds):
                steps(body)
        code.advance(weights, -depth % 4)
        finish(code, scaling, [code.new.mov(total)], output, output_end, 1, done)
    code.place(done)


def _four_channels(code: Assembler, scaling: Scaling, depth: int, most: int) -> None:
    windows, weights = code.arguments[:2]
    before, body, rounds = unrolling(depth, most)
    (first_window, output, output_end), done = _saved_arguments(code), Label()

    def steps(count: int) -> None:
        for first in range(0, count, 3):
            words = [Register() for _ in range(min(3, count - first))]
            code.ldm(At(weights, advances=True), *words)
            for word in words:
                value = code.new.ldrsb(At(windows, index))
                for channel, weight in signed_bytes(code, word):
                    code.add(sums[channel], sums[channel], multiply(code, weight, value))
                code.adds(index, index, 1)

    with code.loop("blocks", ""):
        index = code.constant(depth)  # it counts up to 0 from minus the depth
        code.adds(windows, code.ldr(windows, first_window), index)
        code.rsbs(index, index, 0)
        zero = code.new.movs(0)
        sums = [code.new.mov(zero) for _ in range(4)]
        steps(before)
        if rounds:
            with code.loop(rounds):
                steps(body)
        finish(code, scaling, sums, output, output_end, 1, done)
    code.place(done)


def _two_channels(code: Assembler, scaling: Scaling, depth: int, most: int) -> None:
    """The high half of (x + 65536 * y) * (v + 65536 * w) is x * w + y * v. The weights take twice the flash."""
    windows, weights = code.arguments[:2]
    before, body, rounds = unrolling(divide_up(depth, 4), most)
    (first_window, output, output_end), done = _saved_arguments(code), Label()
    end = code.new.mov(code.new.adds(code.constant(2 * round_up(depth, 4)), windows))

    def steps(count: int) -> None:
        for _ in range(count):
            inputs = Register(), Register()
            code.ldm(At(windows, advances=True), *inputs)
            for total in sums:
                words = Register(), Register()
                code.ldm(At(weights, advances=True), *words)
                for word, pair in zip(words, inputs, strict=True):
                    code.adcs(total, total, code.asrs(word, multiply(code, word, pair), 16))

    with code.loop("blocks", ""):
        code.ldr(windows, first_window)
        sums = [code.new.movs(0) for _ in range(2)]
        steps(before)
        if rounds:
            with code.loop(rounds):
                steps(body)
                code.cmp(windows, end)
        finish(code, scaling, [code.new.mov(total) for total in sums], output, output_end, 1, done)
    code.place(done)
