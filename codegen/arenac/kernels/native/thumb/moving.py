"""Routines that copy pixels into a band, and pack two pixels into each word."""

from arenac.asm import Assembler, At, Register, Routine
from arenac.kernels.native.jobs import CONVERT_PARAMETERS, COPY_PARAMETERS, CopyJob, Style, unrolling


def copy(job: CopyJob, style: Style) -> Routine:
    return style.routine(COPY_PARAMETERS, f"Copies pixels of {job.size} bytes into a band", _copy, job)


def _copy(code: Assembler, job: CopyJob) -> None:
    band, source, count, _ = code.arguments
    by_words = job.is_aligned and job.size % 4 == 0
    unit = 16 if by_words else 8
    before, body, rounds = unrolling(job.size // unit, 4 if by_words else 1)

    def move(size: int) -> None:
        if by_words and size:
            words = [Register() for _ in range(size // 4)]
            code.ldm(At(source, advances=True), *words)
            code.stm(At(band, advances=True), *words)
        for at in range(size * (not by_words)):
            code.strb(code.new.ldrb(At(source, at)), At(band, at))

    def units(times: int) -> None:
        for _ in range(times):
            move(unit)
            code.advance(band, unit * (not by_words))
            code.advance(source, unit * (not by_words))

    with code.loop("pixels"):
        units(before)
        if rounds:
            left = code.constant(rounds)
            with code.loop(rounds):
                units(body)
                code.subs(left, left, 1)
        move(job.size % unit)
        advanced = job.size if by_words else job.size // unit * unit
        code.advance(band, job.band_step - advanced)
        code.advance(source, job.source_step - advanced)
        code.subs(count, count, 1)


def _joined(code: Assembler, low: Register, high: Register) -> Register:
    return code.adds(low, low, code.lsls(high, high, 16))


def _from_the_end(code: Assembler, pointer: Register, length: int) -> Register:
    """Moves the pointer past a run, and gives an index that counts up to 0 along it."""
    index = code.constant(length)
    code.adds(pointer, pointer, index)
    return code.rsbs(index, index, 0)


def pack(length: int, apart: int, style: Style) -> Routine:
    """Four runs of an even `length` give, for every two inputs, four words."""
    return style.routine(CONVERT_PARAMETERS, f"Packs four runs of {length} bytes, two to a word", _pack, length, apart)


def _pack(code: Assembler, length: int, apart: int) -> None:
    converted, runs = code.arguments[0], [code.arguments[1]]
    index, distance = _from_the_end(code, runs[0], length), code.constant(apart)
    for _ in range(3):
        runs.append(code.new.adds(runs[-1], distance))
    with code.loop(length // 2):
        for odd in range(2):
            for half in range(2):
                low, high = (code.new.ldrsb(At(run, index)) for run in runs[2 * half : 2 * half + 2])
                code.str(_joined(code, low, high), At(converted, 8 * half + 4 * odd))
            code.advance(converted, 16 * odd)
            code.adds(index, index, 1)


def pack_neighbours(length: int, style: Style) -> Routine:
    """For one window of an even `length`. Each two inputs give a word."""
    return style.routine(CONVERT_PARAMETERS, f"Packs {length} bytes, two to a word", _pack_neighbours, length)


def _pack_neighbours(code: Assembler, length: int) -> None:
    converted, window = code.arguments[:2]
    index = _from_the_end(code, window, length)
    with code.loop(length // 2):
        low = code.new.ldrsb(At(window, index))
        high = code.new.ldrsb(At(window, code.adds(index, index, 1)))
        code.stm(At(converted, advances=True), _joined(code, low, high))
        code.adds(index, index, 1)
