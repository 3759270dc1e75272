"""Winograd's transforms and products, for one row of tiles. Tiles go in pairs, so that a weight serves two."""

from dataclasses import dataclass

from arenac.asm import Assembler, At, Register, Routine, Shifted
from arenac.kernels.native.dsp.pieces import extended, requantize
from arenac.kernels.native.jobs import Style, unrolling
from arenac.kernels.native.packing import RECORD_BYTES, Scaling

MOST_CHANNELS = 168
"""Beyond this, an offset in the band is too large for an instruction."""
_POSITIONS, _POSITION_SUMS_BYTES = 16, 32
SUMS_BYTES = _POSITIONS * _POSITION_SUMS_BYTES
_STEP_BYTES = 52
_FIRST_PRODUCTS, _LAST_PRODUCTS = ((0, 0), (1, 0), (0, 1), (1, 1)), ((0, 2), (0, 3), (1, 2), (1, 3))
"""Each is a tile and a channel."""
_INPUT_TRANSFORM = ((0, "ssub16", 2), (1, "sadd16", 2), (2, "ssub16", 1), (1, "ssub16", 3))
"""Each result of four rows or columns is the sum or the difference of two."""


@dataclass(frozen=True)
class TileRow:
    pairs: int
    channels: int
    """Of the input."""
    output_stride: int

    @property
    def tile_bytes(self) -> int:
        """Of all its tiles, once they are transformed."""
        return self.pairs * _POSITIONS * 4 * self.channels


def transforming(row: TileRow, style: Style) -> Routine:
    parameters = "int16_t *tiles, const int8_t *band, const arenac_winograd_layer *layer"
    summary = f"Transforms {2 * row.pairs} tiles of {row.channels} channels"
    return style.routine(parameters, summary, _transform, row.pairs, row.channels)


def _transform(code: Assembler, pairs: int, channels: int) -> None:
    tiles, band = code.arguments[:2]
    position_bytes, pair_bytes = 4 * channels, _POSITIONS * 4 * channels
    band_end = code.saved(code.plus(band, channels))

    def column(number: int, first: int, operation: str, second: int, halves: list[Register]) -> None:
        a, b = (code.new.ldr(At(band, (4 * number + row) * channels)) for row in (first, second))
        for odd, half in enumerate(halves):
            if operation == "sadd16":
                code.sxtab16(half, extended(code, a, bool(odd)), Shifted(b, "ror", 8) if odd else b)
            else:
                code.ssub16(half, extended(code, a, bool(odd)), extended(code, b, bool(odd)))

    with code.loop(channels // 4):
        for rows in _INPUT_TRANSFORM:
            columns = [[Register(), Register()] for _ in range(4)]
            end = code.saved(code.plus(band, 16 * channels * pairs))
            for number in (0, 1):
                column(number, *rows, columns[number])
            with code.loop(pairs):
                for tile in (0, 1):
                    for position, (first, operation, second) in enumerate(_INPUT_TRANSFORM):
                        if position in (0, 3):  # these are the first to need another column
                            column(2 * tile + second, *rows, columns[second])
                        for odd in (0, 1):
                            value = getattr(code.new, operation)(columns[first][odd], columns[second][odd])
                            code.str(value, At(tiles, position * position_bytes + 8 * odd + 4 * tile))
                    columns = columns[2:] + columns[:2]
                code.advance(tiles, pair_bytes)
                code.cmp(code.advance(band, 16 * channels), code.new.ldr(end))
            code.advance(band, -16 * channels * pairs)
            code.advance(tiles, 4 * position_bytes - pairs * pair_bytes)
        code.advance(tiles, 16 - pair_bytes)
        code.cmp(code.advance(band, 4), code.new.ldr(band_end))


def multiplying(row: TileRow, scaling: Scaling, style: Style) -> Routine:
    parameters = (
        "const int16_t *tiles, const uint32_t *weights, int8_t *upper, int8_t *lower, uint32_t *sums, "
        "const arenac_winograd_layer *layer"
    )
    summary = f"2 tiles x 4 channels at a time, over {row.channels} inputs"
    return style.routine(parameters, summary, _multiply, row, scaling, style.loop_bytes // _STEP_BYTES)


def _multiply(code: Assembler, row: TileRow, scaling: Scaling, most_steps: int) -> None:
    tiles, weights, *outputs = code.arguments
    first_weights, tiles_end = code.saved(weights), code.saved(code.plus(tiles, row.tile_bytes))
    output_slots, sums = list(map(code.saved, outputs)), code.stack_argument(4)
    sums_slot, sums_end = code.saved(sums), code.saved(code.plus(sums, SUMS_BYTES))
    with code.loop(row.pairs):
        totals = [[code.new.mov(0) for _ in range(4)] for _ in range(2)]
        steps = row.channels // 2
        together = next(count for count in (4, 2, 1) if count == 1 or count * steps <= most_steps)
        with code.loop(_POSITIONS // together):
            for position in range(together):
                _sum_position(code, totals, steps, most_steps)
                code.ldr(sums, sums_slot)
                for number, total in enumerate(total for tile in totals for total in tile):
                    code.str(total, At(sums, position * _POSITION_SUMS_BYTES + 4 * number))
            code.str(code.advance(sums, together * _POSITION_SUMS_BYTES), sums_slot)
            code.cmp(sums, code.new.ldr(sums_end))
        code.str(code.advance(sums, -SUMS_BYTES), sums_slot)
        next_tiles, last_sums = code.saved(tiles), code.saved(code.plus(sums, 16))
        for pointer, slot in zip(outputs, output_slots, strict=True):
            code.ldr(pointer, slot)
        with code.loop(4):
            for tile in (0, 1):
                _finish_tile(code, At(sums, 16 * tile), scaling, 2 * tile * row.output_stride, row.output_stride)
            for pointer, step in ((weights, RECORD_BYTES), (outputs[0], 1), (outputs[1], 1), (sums, 4)):
                code.advance(pointer, step)
            code.cmp(sums, code.new.ldr(last_sums))
        for pointer, slot in zip(outputs, output_slots, strict=True):
            code.str(code.advance(pointer, 4 * row.output_stride - 4), slot)
        code.ldr(weights, first_weights)
        code.cmp(code.ldr(tiles, next_tiles), code.new.ldr(tiles_end))


def _sum_position(code: Assembler, totals: list[list[Register]], steps: int, most: int) -> None:
    """Adds one position's products to the totals, which run on from one position to the next."""
    tiles, weights = code.arguments[:2]
    before, body, rounds = unrolling(steps, most)

    def some(count: int) -> None:
        loaded: dict[At, Register] = {}
        for step in range(count):
            a, b = (At(tiles, 8 * step + 4 * tile) for tile in (0, 1))
            w0, w1, w2, w3 = (At(weights, 16 * step + 4 * channel) for channel in range(4))
            # In this order, a register comes free just in time for each load.
            for loads, products in (((a, w0, b, w1), _FIRST_PRODUCTS), ((w2, w3), _LAST_PRODUCTS)):
                loaded |= {address: code.new.ldr(address) for address in loads}
                for tile, channel in products:
                    total = totals[tile][channel]
                    code.smlad(total, loaded[(a, b)[tile]], loaded[(w0, w1, w2, w3)[channel]], total)
        code.advance(weights, 16 * count)
        code.advance(tiles, 8 * count)

    some(before)
    if rounds:
        end = code.saved(code.plus(tiles, 8 * body * rounds))
        with code.loop(rounds):
            some(body)
            code.cmp(tiles, code.new.ldr(end))


def _finish_tile(code: Assembler, sums: At, scaling: Scaling, offset: int, stride: int) -> None:
    """The sums are running totals t of the products m. So m0 + m1 + m2 is t2 less the total before, and
    m1 - m2 - m3 is 2 * t1 - t0 - t3."""
    _, records, upper, lower = code.arguments
    assert isinstance(sums.offset, int)
    above: list[Register] = []
    below: list[Register] = []
    before = None
    for row in range(4):
        first, last, second, third = (
            code.new.ldr(At(sums.base, sums.offset + (4 * row + column) * _POSITION_SUMS_BYTES))
            for column in (0, 3, 1, 2)
        )
        both = [code.new.sub(third, before) if before else third]
        both.append(code.new.rsb(code.new.add(first, last), Shifted(second, "lsl", 1)))
        if row < 3:
            above = [code.new.add(a, b) for a, b in zip(above, both, strict=True)] if row else both
        if row > 0:
            below = [code.new.sub(a, b) for a, b in zip(below, both, strict=True)] if row > 1 else both
        before = last
    bias, mantissa, shifts = (code.new.ldr(At(records, at)) for at in (0, 4, 8))
    # Without a lower row both pointers are equal, so the upper one is written last.
    for pointer, totals in ((lower, below), (upper, above)):
        for pixel, total in enumerate(totals):
            result = requantize(code, scaling, code.new.add(bias, Shifted(total, "asr", 2)), mantissa, shifts)
            code.strb(result, At(pointer, offset + pixel * stride))
