"""The inner routines of float convolutions and dense layers: 4 pixels x 4 channels at a time, on the FPU or Helium.

A block of weights holds four channels for each input, then their biases, and the bounds of the activation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenac.asm import Assembler, At, Bank, InstructionSet, Label, Register
from arenac.board.timings import InstructionKind
from arenac.graph import Array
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
_FLOAT, _STEP, _FURTHEST_LOAD = 4, 16, 1020
_TILE, _TAP_BYTES = 4, 70


@dataclass(frozen=True)
class FloatJob:
    depth: int
    channels: int
    step: int
    chunk: int
    output_stride: int
    clamps: bool


@dataclass(frozen=True)
class _FloatTile:
    depth: int
    clamps: bool
    is_ragged: bool
    """The last block is not whole."""
    fuses: bool
    """A fused multiply-add is no slower than its two halves."""
    most_bytes: int
    pixels: int = 1
    step: int = 0
    output_stride: int = 0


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
    shape = _FloatTile(job.depth, job.clamps, job.channels % 4 > 0, fuses, style.loop_bytes)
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


class _OnFpu:
    """A sum has a register for each pixel and channel. Pixels that lie close together share a pointer."""

    def __init__(self, code: Assembler, shape: _FloatTile, records: Register, window: Register) -> None:
        self._code, self._shape = code, shape
        # The Cortex-M7 pairs no load with a multiply-add, so it does many loads at once.
        self._together = (2 if shape.pixels > 1 else 4) if shape.fuses else 1
        each = 4 * (4 + shape.pixels + 4 * shape.pixels * (2 - shape.fuses))
        self.most_steps = max(2, min(shape.most_bytes // each, _FURTHEST_LOAD // _STEP * 3 // 4))
        self.sums = [[self._load(At(records, _FLOAT * c)) for c in range(4)] for _ in range(shape.pixels)]
        sharing = 1 + (_FURTHEST_LOAD - 2 * _FLOAT * self.most_steps) // max(1, shape.step)
        self.pointers = [code.plus(window, pixel * shape.step) for pixel in range(0, shape.pixels, sharing)]
        self._windows = [(self.pointers[p // sharing], p % sharing * shape.step) for p in range(shape.pixels)]

    def _load(self, address: At) -> Register:
        return self._code.vldr(Register(Bank.FLOAT), address)

    def multiply(self, weights: Register, count: int) -> None:
        code = self._code
        for first in range(0, count, self._together):
            steps = range(count)[first : first + self._together]
            factors = [[self._load(At(weights, _STEP * k + _FLOAT * c)) for c in range(4)] for k in steps]
            values = [[self._load(At(base, offset + _FLOAT * k)) for k in steps] for base, offset in self._windows]
            for k, four in enumerate(factors):
                for totals, pixel in zip(self.sums, values, strict=True):
                    self._add_products(totals, four, [pixel[k]] * 4)
        for pointer, step in ((weights, _STEP), *((each, _FLOAT) for each in self.pointers)):
            code.advance(pointer, step * count)

    def filter(self, weights: Register, offset: Register, count: int) -> None:
        """Here the window is a list of pointers, one for each tap."""
        code, (taps,) = self._code, self.pointers
        for first in range(0, count, 3):
            steps = range(count)[first : first + 3]
            pixels = [code.new.ldr(At(taps, 4 * k)) for k in steps]
            pixels = [code.new.add(pixel, offset) for pixel in pixels]
            values = [[self._load(At(pixel, _FLOAT * c)) for c in range(4)] for pixel in pixels]
            factors = [[self._load(At(weights, _STEP * k + _FLOAT * c)) for c in range(4)] for k in steps]
            for four, inputs in zip(factors, values, strict=True):
                self._add_products(self.sums[0], four, inputs)
        code.advance(weights, _STEP * count)
        code.advance(taps, 4 * count)

    def _add_products(
        self, totals: Sequence[Register], factors: Sequence[Register], values: Sequence[Register]
    ) -> None:
        code = self._code
        if self._shape.fuses:
            for total, factor, value in zip(totals, factors, values, strict=True):
                code.vfma_f32(total, factor, value)
            return
        # A product that is added at once would cost a cycle's wait.
        products = [
            code.vmul_f32(Register(Bank.FLOAT) if self._shape.pixels > 1 else a, a, b)
            for a, b in zip(factors, values, strict=True)
        ]
        for total, product in zip(totals, products, strict=True):
            code.vadd_f32(total, total, product)

    def _clamp_quickly(self, low: Register, high: Register) -> None:
        """VMAXNM would turn a NaN into the bound, so a tile with one, which shows in its sum, is compared singly."""
        code, done = self._code, Label()
        totals = partial = [total for pixel in self.sums for total in pixel]
        while len(partial) > 1:
            partial = [
                code.vadd_f32(Register(Bank.FLOAT), *pair) for pair in zip(partial[::2], partial[1::2], strict=True)
            ]
        code.vcmp_f32(partial[0], partial[0])
        code.vmrs("APSR_nzcv", "fpscr")
        with code.unless("vs"):
            for limit, bound in ((code.vmaxnm_f32, low), (code.vminnm_f32, high)):
                for total in totals:
                    limit(total, total, bound)
            code.b(done)
        with code.repeated(0):
            for total in totals:
                self._clamp(total, (low, high))
        code.place(done)

    def _clamp(self, total: Register, bounds: Sequence[Register]) -> None:
        for bound, beyond in zip(bounds, ("mi", "gt"), strict=False):
            self._code.vcmp_f32(total, bound)
            self._code.vmrs("APSR_nzcv", "fpscr")
            self._code.vmov_f32(total, bound, when=beyond)

    def finish(self, records: Register, place: Register, channels: Register) -> None:
        """NaN stays NaN."""
        code = self._code
        bounds = [self._load(At(records, at)) for at in (_STEP, _STEP + _FLOAT) if self._shape.clamps]
        if bounds and self._shape.fuses and self._shape.pixels > 1:
            self._clamp_quickly(*bounds)
            bounds = []
        for totals in self.sums:
            for channel, total in enumerate(totals):
                self._clamp(total, bounds)
                if may_lack := self._shape.is_ragged and channel > 0:
                    code.cmp(channels, channel)
                code.vstr(total, At(place, _FLOAT * channel), when="gt" * may_lack)
            code.advance(place, self._shape.output_stride)


class _OnHelium:
    """A pixel's four sums are a vector. Each input multiplies it from a core register."""

    def __init__(self, code: Assembler, shape: _FloatTile, records: Register, window: Register) -> None:
        self._code, self._shape = code, shape
        self.most_steps = 4 * max(1, shape.most_bytes // (4 * (4 + 5 * shape.pixels)))
        self.sums = [code.new.vldrw_32(At(records)) for _ in range(shape.pixels)]
        self.pointers = [code.plus(window, pixel * shape.step) for pixel in range(shape.pixels)]

    def multiply(self, weights: Register, count: int) -> None:
        code = self._code
        for first in range(0, count, 4):
            factors: list[Register] = []
            for total, pointer in zip(self.sums, self.pointers, strict=True):
                values = [Register() for _ in range(min(4, count - first))]
                if len(values) > 1:
                    code.ldm(At(pointer, advances=True), *values)
                else:
                    code.ldr(values[0], At(pointer, _FLOAT, True))
                for k, value in enumerate(values):
                    if k == len(factors):  # loads and multiplies take turns, so that their beats overlap
                        factors.append(code.new.vldrw_32(At(weights, _STEP, True)))
                    code.vfma_f32(total, factors[k], value)

    def finish(self, records: Register, place: Register, channels: Register) -> None:
        code = self._code
        for at in (_STEP, _STEP + _FLOAT) if self._shape.clamps else ():
            bound = code.new.vdup_32(code.new.ldr(At(records, at)))
            for total in self.sums:
                code.vcmp_f32("gt", *((bound, total) if at == _STEP else (total, bound)))
                code.vpsel(total, bound, total)
        if self._shape.is_ragged:
            code.vctp_32(channels)
        for total in self.sums:
            code.vstrw_32(total, At(place), when="t" * self._shape.is_ragged)
            code.advance(place, self._shape.output_stride)


def _multiply(code: Assembler, shape: _FloatTile) -> None:
    """A block of weights serves every tile before the next is read."""
    windows, weights, output, channels = code.arguments
    kind, factor_bytes = _OnFpu if code.isa is InstructionSet.FPU else _OnHelium, _STEP * shape.depth

    def tile(window: Register, place: Register) -> None:
        """Leaves `weights` at the records."""
        unit = kind(code, shape, code.plus(weights, factor_bytes), window)
        group = 4 if kind is _OnHelium else 2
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
        code.advance(weights, _FLOAT * RECORD_WORDS)
        code.adds(output, code.ldr(output, block_output), _STEP)
        code.subs(channels, code.ldr(channels, channels_left), 4)


def float_filtering(taps: int, channels: int, clamps: bool, style: Style) -> Filtering:
    """For a depthwise layer with one output for each input channel. A block has four channels for each tap."""
    shape = _FloatTile(
        taps, clamps, channels % 4 > 0, style.timings[InstructionKind.FLOAT_MAC].cycles <= 2, style.loop_bytes
    )
    summary = f"4 channels at a time, over {taps} taps"
    routine = replace(style, isa=InstructionSet.FPU).routine(FILTER_PARAMETERS, summary, _filter, shape)
    return Filtering(
        PACKING, routine.cycles(blocks=divide_up(channels, 4)), -channels % 4 * _FLOAT, {"filter": routine}
    )


def _filter(code: Assembler, shape: _FloatTile) -> None:
    first_tap, weights, output, channels = code.arguments
    offset, (after, body, rounds) = (
        code.stack_argument(4),
        unrolling(shape.depth, min(16, shape.most_bytes // _TAP_BYTES)),
    )
    with code.loop("blocks", "gt"):
        unit = _OnFpu(code, shape, code.plus(weights, _STEP * shape.depth), first_tap)
        if rounds:
            left = code.constant(rounds)
            with code.loop(rounds):
                unit.filter(weights, offset, body)
                code.subs(left, left, 1)
        unit.filter(weights, offset, after)
        unit.finish(weights, output, channels)
        for pointer, step in ((weights, _FLOAT * RECORD_WORDS), (output, _STEP), (offset, _STEP)):
            code.advance(pointer, step)
        code.subs(channels, channels, 4)
