"""Convolution and dense layers: 2 pixels x 4 channels at a time, with all 14 registers.

A word of weights holds two channels for two inputs. Where it is merged, each half-word is 256 * high + low: SMLAD on
the word as loaded then sums 256 * S_high + S_low, and one SXTB16 is enough to get S_low as well. Loads use immediate
offsets, since the Cortex-M4 does not pipeline a load that writes back.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

from arenac.asm import Assembler, At, Label, Register, Shifted, StackSlot
from arenac.kernels.native.dsp.moving import widen_band, widen_pairs
from arenac.kernels.native.dsp.pieces import Finishing, extended, finish_block, multiply_add, start_sums, store
from arenac.kernels.native.jobs import MULTIPLY_PARAMETERS, Multiplication, MultiplyJob, Style, unrolling
from arenac.kernels.native.packing import RECORD_BYTES, Order, Packing, can_merge
from arenac.support.units import divide_up, round_up

_FURTHEST_NEIGHBOUR = 1800
_TILE_STEP_BYTES, _DOT_STEP_BYTES = 50, 68

Starts = Sequence[Register | None] | None
"""In a block's first step, what each channel's product is added to."""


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

    @property
    def ends_in_part(self) -> bool:
        return self.left_over > 0 and self.width == 4

    @property
    def output_size(self) -> int:
        return self.finishing.scaling.output_size

    def store(self, code: Assembler, sums: Sequence[Sequence[Register]], place: Register, is_part: bool) -> None:
        pixels, size = [pixel[: self.left_over] if is_part else pixel for pixel in sums], self.output_size
        store(code, pixels, place, (self.output_stride, size), self.finishing.stores_words and not is_part, size)


def multiplications(job: MultiplyJob, style: Style) -> Iterator[Multiplication]:
    is_merged, quads, blocks = can_merge(job.filters), divide_up(job.depth, 4), divide_up(job.channels, 4)
    is_linear = (job.filters.merged_lines if is_merged else job.filters.paired_lines) is not None
    packing = Packing(Order.MERGED if is_merged else Order.PAIRED, 4, is_linear=is_linear)
    overread, timings = -job.depth % 4, style.timings
    stores_words = timings.narrow_store > 1 and job.output_stride % 4 == 0 and job.channels >= 4
    finishing = Finishing(job.scaling, is_merged, is_linear, stores_words)
    shape = _Shape(finishing, quads, min(job.channels, 4), job.channels % 4, job.output_stride)

    most = style.loop_bytes // _DOT_STEP_BYTES
    one_pixel = replace(shape, output_stride=0, most_steps=most if job.chunk == 1 or style.spends else min(4, most))
    summary = f"4 channels at a time, over {job.depth} inputs"
    if job.scaling.input_size == 2:
        yield from _of_int16(job, style, packing, shape, one_pixel)
        return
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
        yield Multiplication(packing, alone, cycles / job.chunk, 2, size, overread, routines, sweeps_once=True)


def _of_int16(
    job: MultiplyJob, style: Style, packing: Packing, shape: _Shape, alone: _Shape
) -> Iterator[Multiplication]:
    """The windows are read where they are, since they need no widening."""
    blocks, overread, summary = divide_up(job.channels, 4), 2 * (-job.depth % 4), f"over {job.depth} int16 inputs"
    routines = {"multiply_pixel": style.routine(MULTIPLY_PARAMETERS, f"4 channels {summary}", _dot, alone, True)}
    cycles = routines["multiply_pixel"].cycles(blocks=blocks)
    if job.chunk == 1:
        yield Multiplication(packing, cycles, overread=overread, routines=routines)
    elif job.chunk % 2 == 0 and job.step <= 2 * _FURTHEST_NEIGHBOUR:
        shape = replace(shape, most_steps=style.loop_bytes // _TILE_STEP_BYTES)
        tiles = style.routine(MULTIPLY_PARAMETERS, f"2 pixels x 4 channels {summary}", _tiles, shape, job.step)
        tiled = tiles.cycles(tiles=job.chunk // 2, blocks=blocks) / job.chunk
        yield Multiplication(packing, cycles, tiled, 2, 0, overread, routines | {"multiply_tiles": tiles}, True)


def _tiles(code: Assembler, shape: _Shape, neighbour: int | None) -> None:
    """A block of weights serves every tile before the next block is read, so that it stays in the cache.

    `neighbour` is the distance between two pixels' windows, if their pairs of inputs do not take turns.
    """
    windows, weights, output, channels = code.arguments
    sums = [[Register() for _ in range(shape.width)] for _ in range(2)]
    input_step, halves, steps = 4 if neighbour else 8, range(divide_up(shape.width, 2)), 2 * shape.quads
    tile_bytes = 2 * neighbour if neighbour else 16 * shape.quads

    def step(number: int, starts: Starts) -> None:
        def multiply(channel: int, word: Register, pixel: int) -> None:
            if channel < shape.width:
                total = sums[pixel][channel]
                multiply_add(code, "d", total, word, pairs[pixel], starts[channel] if starts else total)

        def pair(pixel: int) -> Register:
            return code.new.ldr(At(windows, input_step * number + pixel * (neighbour or 4)))

        def word(half: int) -> Register:
            return code.new.ldr(At(weights, 8 * number + 4 * half))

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

    windows_end = code.saved(code.new.mla(code.stack_argument(4), code.constant(tile_bytes // 2), windows))
    first_window, has_loop = code.saved(windows), unrolling(steps, shape.most_steps)[2] > 0
    output_slot, factors_end, partial, stored, done = StackSlot(), StackSlot(), Label(), Label(), Label()
    with code.loop("blocks", "gt"):
        block_output, channels_left = code.saved(output), code.saved(channels)
        code.str(output, output_slot)
        if has_loop:
            code.str(code.plus(weights, 8 * steps), factors_end)
        with code.loop("tiles"):
            moved = _block(code, shape, sums, step, steps, (input_step, 8), (weights, factors_end))
            place = code.new.ldr(output_slot)
            code.str(code.plus(place, 2 * shape.output_stride), output_slot)
            if shape.ends_in_part:
                code.cmp(code.new.ldr(channels_left), 4)
                code.b(partial, when="lt")
            shape.store(code, sums, place, is_part=False)
            if shape.ends_in_part:
                code.place(stored)
            code.advance(weights, -8 * moved)
            code.cmp(code.advance(windows, tile_bytes - input_step * moved), code.new.ldr(windows_end))
        code.advance(weights, 8 * steps + 4 * RECORD_BYTES)
        code.ldr(windows, first_window)
        code.adds(output, code.ldr(output, block_output), 4 * shape.output_size)
        code.subs(channels, code.ldr(channels, channels_left), 4)
    if shape.ends_in_part:
        code.b(done)
        code.place(partial)
        shape.store(code, sums, place, is_part=True)
        code.b(stored)
        code.place(done)


def _dot(code: Assembler, shape: _Shape, is_widened: bool) -> None:
    windows, weights, output, channels = code.arguments
    sums, is_merged = [Register() for _ in range(shape.width)], shape.finishing.is_merged
    input_step, halves = 8 if is_widened else 4, range(divide_up(shape.width, 2))

    def step(number: int, starts: Starts) -> None:
        pairs = [code.new.ldr(At(windows, input_step * number + at)) for at in range(0, input_step, 4)]
        words = [[code.new.ldr(At(weights, 16 * number + 8 * odd + 4 * half)) for half in halves] for odd in (0, 1)]
        pairs = pairs if is_widened else [extended(code, pairs[0], odd) for odd in (False, True)]
        for pair, pair_words in zip(pairs, words, strict=True):
            before = starts if starts and pair is pairs[0] else sums
            for half, word in enumerate(pair_words):
                if shape.width == 1 and is_merged:  # merged with zeros, its weights are half-words already
                    multiply_add(code, "d", sums[0], word, pair, before[0])
                    continue
                if 2 * half + 1 < shape.width:
                    high = word if is_merged else extended(code, word, True)
                    multiply_add(code, "d", sums[2 * half + 1], high, pair, before[2 * half + 1])
                multiply_add(code, "d", sums[2 * half], extended(code, word, False), pair, before[2 * half])

    end = code.new.add(output, channels if shape.output_size == 1 else Shifted(channels, "lsl", 1))
    output_end, output_slot, window_end = code.saved(end), code.saved(output), StackSlot()
    if unrolling(shape.quads, shape.most_steps)[2]:
        code.str(code.plus(windows, shape.quads * input_step), window_end)
    partial, done = Label(), Label()
    with code.loop("blocks", "lo"):
        moved = _block(code, shape, [sums], step, shape.quads, (input_step, 16), (windows, window_end))
        code.advance(windows, -input_step * moved)
        code.advance(weights, 16 * (shape.quads - moved) + 4 * RECORD_BYTES)
        place = code.new.ldr(output_slot)
        code.cmp(following := code.plus(place, 4 * shape.output_size), code.new.ldr(output_end))
        if shape.ends_in_part:
            code.b(partial, when="hi")
        code.str(following, output_slot)
        shape.store(code, [sums], place, is_part=False)
    if shape.ends_in_part:
        code.b(done)
        code.place(partial)
        shape.store(code, [sums], place, is_part=True)
        code.place(done)


def _block(
    code: Assembler,
    shape: _Shape,
    sums: Sequence[Sequence[Register]],
    step: Callable[[int, Starts], None],
    steps: int,
    strides: tuple[int, int],
    end: tuple[Register, StackSlot],
) -> int:
    """Computes a block's outputs in `sums`, by pixel and channel. Returns by how many steps the pointers have moved.

    `strides` are a step's bytes of inputs and of weights. A loop stops when the pointer of `end` reaches its slot.
    """
    (windows, weights), second_step = code.arguments[:2], Label()
    before, body, rounds = unrolling(steps, shape.most_steps)

    def advance(count: int) -> None:
        code.advance(windows, count * strides[0])
        code.advance(weights, count * strides[1])

    step(0, start_sums(code, shape.finishing, sums[-1], At(weights, steps * strides[1])))
    for number in range(1, before):
        step(number, None)
    if rounds:
        # Without steps before the loop, the one above has stood in for the first of its first round.
        advance(before) if before else code.b(second_step)
        with code.loop(rounds):
            for number in range(body):
                with code.repeated(1 - 1 / rounds) if number == 0 and not before else nullcontext():
                    step(number, None)
                if number == 0 and not before:
                    code.place(second_step)
            advance(body)
            code.cmp(end[0], code.new.ldr(end[1]))
    moved = steps if rounds else 0
    finish_block(code, shape.finishing, sums, weights, (steps - moved) * strides[1])
    return moved
