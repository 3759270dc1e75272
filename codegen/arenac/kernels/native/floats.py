"""The inner routines of float convolutions and dense layers: 4 pixels x 4 channels at a time, on the FPU or Helium.

A block of weights holds four channels for each input, then their biases, and the bounds of the activation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from arenac.asm import Assembler, InstructionSet, Register
from arenac.board.timings import InstructionKind
from arenac.graph import Array
from arenac.kernels.native.float_tiles import FLOAT_BYTES, STEP_BYTES, FloatTile, OnFpu, OnHelium
from arenac.kernels.native.jobs import (
    FILTER_PARAMETERS,
    MULTIPLY_PARAMETERS,
    Filtering,
    Multiplication,
    Style,
    unrolling,
)
from arenac.kernels.native.packing import Order, Packing, pad_to
from arenac.support.units import divide_up

PACKING = Packing(Order.PLAIN, 4)
RECORD_WORDS = 6
_TILE, _TAP_BYTES = 4, 70


@dataclass(frozen=True)
class FloatJob:
    depth: int
    channels: int
    step: int
    chunk: int
    output_stride: int
    clamps: bool


def by_blocks(rows: Array) -> Array:
    """From a row for each channel, one for each block, in which the four channels take turns."""
    return pad_to(rows, 0, 4).reshape(-1, 4, rows.shape[1]).swapaxes(1, 2).reshape(-1, 4 * rows.shape[1])


def float_records(bias: Array, low: float, high: float) -> Array:
    biases = by_blocks(bias.reshape(-1, 1))
    return np.column_stack([biases, np.broadcast_to([low, high], (len(biases), 2))]).astype("<f4").view("<u4")


def float_multiplications(job: FloatJob, style: Style) -> Iterator[Multiplication]:
    style = replace(
        style, isa=InstructionSet.HELIUM_FLOAT if style.isa is InstructionSet.HELIUM else InstructionSet.FPU
    )
    fuses, blocks = style.timings[InstructionKind.FLOAT_MAC].cycles <= 2, divide_up(job.channels, 4)
    shape = FloatTile(job.depth, job.clamps, job.channels % 4 > 0, fuses, style.loop_bytes)
    summary = f"4 channels at a time, over {job.depth} floats"
    routines = {"multiply_pixel": style.routine(MULTIPLY_PARAMETERS, summary, _multiply, shape)}
    alone = routines["multiply_pixel"].cycles(blocks=blocks)
    if job.chunk == 1:
        yield Multiplication(PACKING, alone, routines=routines)
    elif job.chunk % _TILE == 0:
        shape = replace(
            shape,
            most_bytes=min(2 * style.loop_bytes, style.timings.loop_bytes),
            pixels=_TILE,
            step=job.step,
            output_stride=job.output_stride,
        )
        tiles = style.routine(MULTIPLY_PARAMETERS, f"{_TILE} pixels x {summary}", _multiply, shape)
        tiled = tiles.cycles(blocks=blocks, tiles=job.chunk // _TILE) / job.chunk
        yield Multiplication(
            PACKING, alone, tiled, _TILE, routines=routines | {"multiply_tiles": tiles}, sweeps_once=True
        )


def _multiply(code: Assembler, shape: FloatTile) -> None:
    """A block of weights serves every tile before the next is read."""
    windows, weights, output, channels = code.arguments
    kind, factor_bytes = OnFpu if code.isa is InstructionSet.FPU else OnHelium, STEP_BYTES * shape.depth

    def tile(window: Register, place: Register) -> None:
        """Leaves `weights` at the records."""
        unit = kind(code, shape, code.plus(weights, factor_bytes), window)
        group = 4 if kind is OnHelium else 2
        before, body, rounds = unrolling(shape.depth // group, unit.most_steps // group)
        if rounds:
            left = code.constant(rounds)
            with code.loop(rounds):
                unit.multiply(weights, group * body)
                code.subs(left, left, 1)
        unit.multiply(weights, group * before + shape.depth % group)
        unit.finish(weights, place, code.new.ldr(channels_left))

    first_window = code.saved(windows)
    with code.loop("blocks", "gt"):
        block_output, channels_left = code.saved(output), code.saved(channels)
        if shape.pixels == 1:
            tile(code.new.ldr(first_window), output)
        else:
            window, pixels = code.new.ldr(first_window), code.stack_argument(4)
            with code.loop("tiles"):
                kept = {each: code.saved(each) for each in (window, pixels)}
                tile(window, output)
                code.advance(weights, -factor_bytes)
                code.advance(code.ldr(window, kept[window]), shape.pixels * shape.step)
                code.subs(pixels, code.ldr(pixels, kept[pixels]), shape.pixels)
            code.advance(weights, factor_bytes)
        code.advance(weights, FLOAT_BYTES * RECORD_WORDS)
        code.adds(output, code.ldr(output, block_output), STEP_BYTES)
        code.subs(channels, code.ldr(channels, channels_left), 4)


def float_filtering(taps: int, channels: int, clamps: bool, style: Style) -> Filtering:
    """For a depthwise layer with one output for each input channel. A block has four channels for each tap."""
    shape = FloatTile(
        taps, clamps, channels % 4 > 0, style.timings[InstructionKind.FLOAT_MAC].cycles <= 2, style.loop_bytes
    )
    summary = f"4 channels at a time, over {taps} taps"
    routine = replace(style, isa=InstructionSet.FPU).routine(FILTER_PARAMETERS, summary, _filter, shape)
    return Filtering(
        PACKING, routine.cycles(blocks=divide_up(channels, 4)), -channels % 4 * FLOAT_BYTES, {"filter": routine}
    )


def _filter(code: Assembler, shape: FloatTile) -> None:
    first_tap, weights, output, channels = code.arguments
    offset, (after, body, rounds) = (
        code.stack_argument(4),
        unrolling(shape.depth, min(16, shape.most_bytes // _TAP_BYTES)),
    )
    with code.loop("blocks", "gt"):
        unit = OnFpu(code, shape, code.plus(weights, STEP_BYTES * shape.depth), first_tap)
        if rounds:
            left = code.constant(rounds)
            with code.loop(rounds):
                unit.filter(weights, offset, body)
                code.subs(left, left, 1)
        unit.filter(weights, offset, after)
        unit.finish(weights, output, channels)
        for pointer, step in ((weights, FLOAT_BYTES * RECORD_WORDS), (output, STEP_BYTES), (offset, STEP_BYTES)):
            code.advance(pointer, step)
        code.subs(channels, channels, 4)
