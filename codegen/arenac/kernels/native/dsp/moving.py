"""Routines that copy pixels into a band, and widen windows to int16."""

from collections.abc import Sequence

from arenac.asm import Assembler, At, InstructionSet, Register, Routine
from arenac.kernels.native.dsp.pieces import extended
from arenac.kernels.native.jobs import CONVERT_PARAMETERS, COPY_PARAMETERS, CopyJob, Style, unrolling

_SUFFIXES = {4: "", 2: "h", 1: "b"}
_LOADS_IN_A_ROW = 4
_NEAR_PIXELS = 255
_QUAD_BYTES = 100


def _parts(size: int) -> list[tuple[int, int]]:
    """The offset and the width of each access."""
    words = size // 4 * 4
    return [(at, 4) for at in range(0, words, 4)] + [(words, 2)] * (size % 4 // 2) + [(size - 1, 1)] * (size % 2)


def copy(job: CopyJob, style: Style) -> Routine:
    return style.routine(COPY_PARAMETERS, f"Copies pixels of {job.size} bytes into a band", _copy, job)


def _copy(code: Assembler, job: CopyJob) -> None:
    """With Helium, 16 bytes move at a time."""
    (band, source, count, _), has_vectors = code.arguments, code.isa is InstructionSet.HELIUM
    sixteens, rest = divmod(job.size, 16) if job.size > 64 or (has_vectors and job.size >= 16) else (0, job.size)

    def move(parts: Sequence[tuple[int, int, int]]) -> None:
        """Each part has its offsets in the source and the band, and its width. Neighbouring loads are pipelined."""
        for first in range(0, len(parts), _LOADS_IN_A_ROW):
            batch = parts[first : first + _LOADS_IN_A_ROW]
            values = [getattr(code.new, f"ldr{_SUFFIXES[width]}")(At(source, at)) for at, _, width in batch]
            for (_, at, width), value in zip(batch, values, strict=True):
                getattr(code, f"str{_SUFFIXES[width]}")(value, At(band, at))

    def move_sixteens(times: int) -> None:
        for _ in range(times):
            if has_vectors:
                code.vstrb_8(code.new.vldrb_8(At(source, 16, True)), At(band, 16, True))
            else:
                move([(at, at, width) for at, width in _parts(16)])
                code.adds(band, band, 16)
                code.adds(source, source, 16)

    def move_pixels(pixels: int) -> None:
        before, body, rounds = unrolling(sixteens, 4 if has_vectors else 2)
        move_sixteens(before)
        if rounds:
            end = code.plus(source, 16 * body * rounds)
            with code.loop(rounds):
                move_sixteens(body)
                code.cmp(source, end)
        steps = [(i * job.source_step, i * job.band_step) for i in range(pixels)]
        move([(first + at, second + at, width) for first, second in steps for at, width in _parts(rest)])
        code.advance(band, pixels * job.band_step - 16 * sixteens)
        code.advance(source, pixels * job.source_step - 16 * sixteens)

    def singly(rounds: float | str) -> None:
        with code.loop(rounds):
            move_pixels(1)
            code.subs(count, count, 1)

    if sixteens or rest > 8 or max(job.source_step, job.band_step) > _NEAR_PIXELS:
        singly("pixels")
        return
    code.subs(count, count, 4)
    with code.unless("lt"), code.repeated(0.25), code.loop("pixels", "ge"):
        move_pixels(4)
        code.subs(count, count, 4)
    code.adds(count, count, 4)
    with code.unless("eq", 0.75):
        singly(1)


def _widen(code: Assembler, first: At, second: At, interleaves: bool, at: int | None) -> None:
    """Two words become four pairs: word by word, or with their even bytes first. Without an offset, it uses STM."""
    converted, words = code.arguments[0], (code.new.ldr(first), code.new.ldr(second))
    pairs = [[extended(code, word, odd) for odd in (False, True)] for word in words]
    ordered = [pairs[i % 2][i // 2] if interleaves else pairs[i // 2][i % 2] for i in range(4)]
    if at is None:
        code.stm(At(converted, advances=True), *ordered)
    for i, pair in enumerate(() if at is None else ordered):
        code.str(pair, At(converted, (at or 0) + 4 * i))


def widen_pairs(quads: int, step: int, style: Style) -> Routine:
    """The pairs of two pixels take turns. Its loop, `rounds`, takes two pixels."""
    summary, most = f"Widens windows of {4 * quads} bytes, two at a time", style.loop_bytes // _QUAD_BYTES
    return style.routine(CONVERT_PARAMETERS, summary, _widen_pairs, quads, step, most, style.timings.width > 1)


def _widen_pairs(code: Assembler, quads: int, step: int, most: int, stores_singly: bool) -> None:
    converted, first, pixels, _ = code.arguments
    after, body, rounds = unrolling(quads, most)
    second = Register()

    def some(count: int) -> None:
        for quad in range(count):
            _widen(code, At(first, 4 * quad), At(second, 4 * quad), True, 16 * quad if stores_singly else None)
        code.advance(converted, 16 * count * stores_singly)

    with code.loop("rounds"):
        code.plus(first, step, second)
        if rounds:
            end = code.plus(first, 4 * body * rounds)
            with code.loop(rounds):
                some(body)
                code.advance(second, 4 * body)
                code.cmp(code.advance(first, 4 * body), end)
        some(after)
        code.advance(first, 2 * step - 4 * body * rounds)
        code.subs(pixels, pixels, 2)


def widen_band(depth: int, step: int, style: Style) -> Routine:
    """Windows that overlap are widened once. Its loop, `rounds`, takes 16 bytes."""
    summary = f"Widens a band of windows of {depth} bytes"
    return style.routine(CONVERT_PARAMETERS, summary, _widen_band, depth, step, style.timings.width > 1)


def _widen_band(code: Assembler, depth: int, step: int, stores_singly: bool) -> None:
    converted, band, pixels, _ = code.arguments
    end = code.advance(code.new.mla(pixels, code.constant(step), band), depth - step)
    with code.loop("rounds", "lo"):
        for at in (0, 8):
            _widen(code, At(band, at), At(band, at + 4), False, 2 * at if stores_singly else None)
        code.advance(converted, 32 * stores_singly)
        code.cmp(code.adds(band, band, 16), end)
