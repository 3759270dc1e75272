"""Convolution and dense layers: 2 pixels x 4 channels at a time, with all 14 registers.

A word of weights holds two channels for two inputs. Where it is merged, each half-word is 256 * high + low: SMLAD on
the word as loaded then sums 256 * S_high + S_low, and one SXTB16 is enough to get S_low as well. Loads use immediate
offsets, since the Cortex-M4 does not pipeline a load that writes back.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from arenac.asm import Assembler, Label, Memory, Register, StackSlot
from arenac.kernels.native.dsp.moving import widen_band, widen_pairs
from arenac.kernels.native.dsp.pieces import Finishing, extended, finish_block, multiply_add, store
from arenac.kernels.native.jobs import MULTIPLY_PARAMETERS, Multiplication, MultiplyJob, Style, unrolling
from arenac.kernels.native.packing import Order, Packing, can_merge
from arenac.support.units import divide_up, round_up

_FURTHEST_NEIGHBOUR = 1800
_TILE_STEP_BYTES, _DOT_STEP_BYTES = 50, 68

Sums = Sequence[Sequence[Register]]
"""By pixel and channel."""


@dataclass(frozen=True)
class _Shape:
    finishing: Finishing
    quads: int
    """The inputs of a window, in fours."""
    width: int
    """The channels of a block."""
    left_over: int
    """The channels of the last block, if it is not whole."""
    output_stride: int
    most_steps: int = 0
    """In a loop's body."""


def multiplications(job: MultiplyJob, style: Style) -> Iterator[Multiplication]:
    is_merged, quads, blocks = can_merge(job.filters), divide_up(job.depth, 4), divide_up(job.channels, 4)
    packing, overread, timings = Packing(Order.MERGED if is_merged else Order.PAIRED, 4), -job.depth % 4, style.timings
    stores_words = timings.narrow_store > 1 and job.output_stride % 4 == 0 and job.channels >= 4
    finishing = Finishing(job.scaling, is_merged, timings.width > 1, stores_words)
    shape = _Shape(finishing, quads, min(job.channels, 4), job.channels % 4, job.output_stride)

    most = style.loop_bytes // _DOT_STEP_BYTES
    one_pixel = replace(shape, output_stride=0, most_steps=most if job.chunk == 1 else min(4, most))
    summary = f"4 channels at a time, over {job.depth} inputs"
    single = {"multiply_pixel": style.routine(MULTIPLY_PARAMETERS, summary, _dot, one_pixel, False)}
    alone = single["multiply_pixel"].cycles(blocks=blocks)
    if job.chunk == 1:
        yield Multiplication(packing, alone, overread=overread, routines=single)
        size, widen = 2 * round_up(job.depth, 16), widen_band(job.depth, 0, style)
        multiply = style.routine(MULTIPLY_PARAMETERS, summary, _dot, one_pixel, True)
        cycles = widen.cycles(rounds=size // 32) + multiply.cycles(blocks=blocks)
        yield Multiplication(
            packing, alone, cycles, 1, size, -job.depth % 16, {"convert": widen, "multiply_tiles": multiply}
        )
    if job.chunk % 2:
        return
    overlaps = job.step < job.depth and job.step % 4 == 0 and job.step <= _FURTHEST_NEIGHBOUR
    summary = f"2 pixels x 4 channels at a time, over {job.depth} inputs"
    two_pixels = replace(shape, most_steps=style.loop_bytes // _TILE_STEP_BYTES)
    for neighbour in (None, 2 * job.step) if overlaps else (None,):
        size = 2 * round_up((job.chunk - 1) * job.step + job.depth, 16) if neighbour else 8 * quads * job.chunk
        widen = widen_band(job.depth, job.step, style) if neighbour else widen_pairs(quads, job.step, style)
        multiply = style.routine(MULTIPLY_PARAMETERS, summary, _tiles, two_pixels, neighbour)
        cycles = widen.cycles(rounds=size // 32 if neighbour else job.chunk // 2)
        cycles += multiply.cycles(tiles=job.chunk // 2, blocks=blocks)
        routines = single | {"convert": widen, "multiply_tiles": multiply}
        yield Multiplication(packing, alone, cycles / job.chunk, 2, size, overread, routines)


def _tiles(code: Assembler, shape: _Shape, neighbour: int | None) -> None:
    """`neighbour` is the distance between two pixels' windows, if their pairs of inputs do not take turns."""
    windows, weights = code.arguments[:2]
    sums = [[Register() for _ in range(shape.width)] for _ in range(2)]
    input_step, halves = 4 if neighbour else 8, range(divide_up(shape.width, 2))

    def step(number: int, starts: bool) -> None:
        def multiply(channel: int, word: Register, pixel: int) -> None:
            if channel < shape.width:
                multiply_add(code, "d", sums[pixel][channel], word, pairs[pixel], starts)

        def pair(pixel: int) -> Register:
            return code.new.ldr(Memory(windows, input_step * number + pixel * (neighbour or 4)))

        def word(half: int) -> Register:
            return code.new.ldr(Memory(weights, 8 * number + 4 * half))

        if not shape.finishing.is_merged:
            pairs = [pair(0), pair(1)]
            for half in halves:
                both = word(half)
                for odd, split in [(odd, extended(code, both, odd)) for odd in (False, True)]:
                    multiply(2 * half + odd, split, 0)
                    multiply(2 * half + odd, split, 1)
            return
        # In this order each register is free just in time to be loaded for the next step.
        pairs, words = [pair(0)], [word(0)]
        pairs.append(pair(1))
        words += map(word, halves[1:])
        for half in halves:
            multiply(2 * half + 1, words[half], 0)
            multiply(2 * half + 1, words[half], 1)
            words[half] = extended(code, words[half], False) if shape.width > 1 else words[half]
        for pixel in range(2):
            for half in halves:
                multiply(2 * half, words[half], pixel)

    first_weights, channels, pixels = code.saved(weights), code.saved(code.arguments[3]), code.stack_argument(4)
    output, pixel_slot = code.arguments[2], StackSlot()
    with code.loop("tiles"):
        code.str(pixels, pixel_slot)
        end = _blocks(code, shape, sums, code.new.ldr(channels), step, 2 * shape.quads, (input_step, 8))
        code.ldr(pixels, pixel_slot)
        code.ldr(weights, first_weights)
        code.advance(windows, 2 * neighbour if neighbour else 16 * shape.quads)
        code.advance(code.sub(output, end, code.new.ldr(channels)), 2 * shape.output_stride)
        code.subs(pixels, pixels, 2)


def _dot(code: Assembler, shape: _Shape, is_widened: bool) -> None:
    windows, weights, _, channels = code.arguments
    sums, is_merged = [Register() for _ in range(shape.width)], shape.finishing.is_merged
    input_step, halves = 8 if is_widened else 4, range(divide_up(shape.width, 2))

    def step(number: int, starts: bool) -> None:
        pairs = [code.new.ldr(Memory(windows, input_step * number + at)) for at in range(0, input_step, 4)]
        words = [[code.new.ldr(Memory(weights, 16 * number + 8 * odd + 4 * half)) for half in halves] for odd in (0, 1)]
        pairs = pairs if is_widened else [extended(code, pairs[0], odd) for odd in (False, True)]
        for pair, pair_words in zip(pairs, words, strict=True):
            for half, word in enumerate(pair_words):
                is_first = starts and pair is pairs[0]
                if shape.width == 1:  # merged with zeros, its weights are half-words already
                    multiply_add(code, "d", sums[0], word, pair, is_first)
                    continue
                if 2 * half + 1 < shape.width:
                    high = word if is_merged else extended(code, word, True)
                    multiply_add(code, "d", sums[2 * half + 1], high, pair, is_first)
                multiply_add(code, "d", sums[2 * half], extended(code, word, False), pair, is_first)

    _blocks(code, shape, [sums], channels, step, shape.quads, (input_step, 16))


def _blocks(
    code: Assembler,
    shape: _Shape,
    sums: Sums,
    channels: Register,
    step: Callable[[int, bool], None],
    steps: int,
    strides: tuple[int, int],
) -> Register:
    """The loop over blocks of channels. Returns the end of the first pixel's output.

    `step` takes its number and whether the sums start there. `strides` are a step's bytes of inputs and of weights.
    """
    windows, weights, output, _ = code.arguments
    before, body, rounds = unrolling(steps, shape.most_steps)
    output_end, output_slot = code.saved(code.new.add(output, channels)), code.saved(output)
    if rounds:
        first_window, window_end = code.saved(windows), code.saved(code.plus(windows, steps * strides[0]))
    end, partial, done = Register(), Label(), Label()
    with code.loop("blocks", "lo"):
        for number in range(before):
            step(number, number == 0)
        code.advance(weights, before * strides[1])
        if rounds:
            code.advance(windows, before * strides[0])
            _summing_loop(code, step, body, rounds, strides, window_end, starts=not before)
            code.ldr(windows, first_window)
        finish_block(code, shape.finishing, sums, weights)
        place, following = code.new.ldr(output_slot), Register()
        code.cmp(code.plus(place, 4, following), code.ldr(end, output_end))
        if shape.left_over and shape.width == 4:
            code.b(partial, when="hi")
        code.str(following, output_slot)
        store(code, sums, place, (shape.output_stride, 1), shape.finishing.stores_words)
    if shape.left_over and shape.width == 4:
        code.b(done)
        code.place(partial)
        store(code, [pixel[: shape.left_over] for pixel in sums], place, (shape.output_stride, 1))
        code.place(done)
    return end


def _summing_loop(
    code: Assembler,
    step: Callable[[int, bool], None],
    body: int,
    rounds: int,
    strides: tuple[int, int],
    end: StackSlot,
    starts: bool,
) -> None:
    """If the sums start here, the first round is entered after a step of its own that starts them."""
    (windows, weights), second_step = code.arguments[:2], Label()
    if starts:
        with code.repeated(0):
            step(0, True)
            code.b(second_step)
    with code.loop(rounds):
        for number in range(body):
            step(number, False)
            if starts and number == 0:
                code.place(second_step)
        code.advance(windows, body * strides[0])
        code.advance(weights, body * strides[1])
        code.cmp(windows, code.new.ldr(end))
