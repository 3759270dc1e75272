"""The sums of a tile of float outputs in registers: on the FPU, or in Helium's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenac.asm import Assembler, At, Bank, Label, Register

FLOAT_BYTES, STEP_BYTES = 4, 16
"""A step is one input, with its weights for four channels."""
_FURTHEST_LOAD = 1020


@dataclass(frozen=True)
class FloatTile:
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


class OnFpu:
    """A sum has a register for each pixel and channel. Pixels that lie close together share a pointer."""

    def __init__(self, code: Assembler, shape: FloatTile, records: Register, window: Register) -> None:
        self._code, self._shape = code, shape
        # The Cortex-M7 pairs no load with a multiply-add, so it does many loads at once.
        self._together = (2 if shape.pixels > 1 else 4) if shape.fuses else 1
        each = 4 * (4 + shape.pixels + 4 * shape.pixels * (2 - shape.fuses))
        self.most_steps = max(2, min(shape.most_bytes // each, _FURTHEST_LOAD // STEP_BYTES * 3 // 4))
        self.sums = [[self._load(At(records, FLOAT_BYTES * c)) for c in range(4)] for _ in range(shape.pixels)]
        sharing = 1 + (_FURTHEST_LOAD - 2 * FLOAT_BYTES * self.most_steps) // max(1, shape.step)
        self.pointers = [code.plus(window, pixel * shape.step) for pixel in range(0, shape.pixels, sharing)]
        self._windows = [(self.pointers[p // sharing], p % sharing * shape.step) for p in range(shape.pixels)]

    def _load(self, address: At) -> Register:
        return self._code.vldr(Register(Bank.FLOAT), address)

    def multiply(self, weights: Register, count: int) -> None:
        code = self._code
        for first in range(0, count, self._together):
            steps = range(count)[first : first + self._together]
            factors = [[self._load(At(weights, STEP_BYTES * k + FLOAT_BYTES * c)) for c in range(4)] for k in steps]
            values = [[self._load(At(base, offset + FLOAT_BYTES * k)) for k in steps] for base, offset in self._windows]
            for k, four in enumerate(factors):
                for totals, pixel in zip(self.sums, values, strict=True):
                    self._add_products(totals, four, [pixel[k]] * 4)
        for pointer, step in ((weights, STEP_BYTES), *((each, FLOAT_BYTES) for each in self.pointers)):
            code.advance(pointer, step * count)

    def filter(self, weights: Register, offset: Register, count: int) -> None:
        """Here the window is a list of pointers, one for each tap."""
        code, (taps,) = self._code, self.pointers
        for first in range(0, count, 3):
            steps = range(count)[first : first + 3]
            pixels = [code.new.ldr(At(taps, 4 * k)) for k in steps]
            pixels = [code.new.add(pixel, offset) for pixel in pixels]
            values = [[self._load(At(pixel, FLOAT_BYTES * c)) for c in range(4)] for pixel in pixels]
            factors = [[self._load(At(weights, STEP_BYTES * k + FLOAT_BYTES * c)) for c in range(4)] for k in steps]
            for four, inputs in zip(factors, values, strict=True):
                self._add_products(self.sums[0], four, inputs)
        code.advance(weights, STEP_BYTES * count)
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
        bounds = [self._load(At(records, at)) for at in (STEP_BYTES, STEP_BYTES + FLOAT_BYTES) if self._shape.clamps]
        if bounds and self._shape.fuses and self._shape.pixels > 1:
            self._clamp_quickly(*bounds)
            bounds = []
        for totals in self.sums:
            for channel, total in enumerate(totals):
                self._clamp(total, bounds)
                if may_lack := self._shape.is_ragged and channel > 0:
                    code.cmp(channels, channel)
                code.vstr(total, At(place, FLOAT_BYTES * channel), when="gt" * may_lack)
            code.advance(place, self._shape.output_stride)


class OnHelium:
    """A pixel's four sums are a vector. Each input multiplies it from a core register."""

    def __init__(self, code: Assembler, shape: FloatTile, records: Register, window: Register) -> None:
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
                    code.ldr(values[0], At(pointer, FLOAT_BYTES, True))
                for k, value in enumerate(values):
                    if k == len(factors):  # loads and multiplies take turns, so that their beats overlap
                        factors.append(code.new.vldrw_32(At(weights, STEP_BYTES, True)))
                    code.vfma_f32(total, factors[k], value)

    def finish(self, records: Register, place: Register, channels: Register) -> None:
        code = self._code
        for at in (STEP_BYTES, STEP_BYTES + FLOAT_BYTES) if self._shape.clamps else ():
            bound = code.new.vdup_32(code.new.ldr(At(records, at)))
            for total in self.sums:
                code.vcmp_f32("gt", *((bound, total) if at == STEP_BYTES else (total, bound)))
                code.vpsel(total, bound, total)
        if self._shape.is_ragged:
            code.vctp_32(channels)
        for total in self.sums:
            code.vstrw_32(total, At(place), when="t" * self._shape.is_ragged)
            code.advance(place, self._shape.output_stride)
