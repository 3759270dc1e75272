"""Addition and pooling."""

from collections.abc import Callable

from arenac.asm import Assembler, At, Label, Register, Routine, Shifted
from arenac.kernels.native.dsp.pieces import requantize
from arenac.kernels.native.jobs import ADD_PARAMETERS, POOL_PARAMETERS, PoolJob, PoolRoutine, Style
from arenac.kernels.native.packing import Scaling

_FURTHEST_POST_INDEX = 127


def addition(scaling: Scaling, style: Style) -> Routine:
    return style.routine(ADD_PARAMETERS, "Adds two inputs that tables have scaled", _add, scaling)


def _add(code: Assembler, scaling: Scaling) -> None:
    """An odd element goes first."""
    *inputs, output, count = code.arguments
    first_table, mantissa, shifts = code.stack_argument(4), Register(), Register()
    code.ldm(At(first_table, advances=True), mantissa, shifts)
    code.lsls(mantissa, mantissa, 1)
    tables = first_table, code.plus(first_table, 1024)

    def elements(number: int) -> None:
        places = [[code.new.ldrb(At(pointer, i)) for pointer in inputs] for i in range(number)]
        scaled = [
            [code.new.ldr(At(table, Shifted(place, "lsl", 2))) for table, place in zip(tables, pair, strict=True)]
            for pair in places
        ]
        for i, (first, second) in enumerate(scaled):
            code.strb(requantize(code, scaling, code.add(first, first, second), mantissa, shifts), At(output, i))
        for pointer in (*inputs, output):
            code.advance(pointer, number)

    code.lsrs(count, count, 1)
    with code.unless("cc", 0):
        elements(1)
    code.cmp(count, 0)
    with code.unless("eq", 0.5), code.loop("elements"):
        elements(2)
        code.subs(count, count, 1)


def pool_loops(
    code: Assembler,
    job: PoolJob,
    lanes: int,
    start: Callable[[], None],
    tap: Callable[[At], None],
    end: Callable[[Register], None],
) -> None:
    """Over pixels, groups of channels and the window.

    `end` gets the reciprocal of the window's size. It stores at most the third argument's channels at the second.
    """
    corner, output, channels, run = code.arguments
    rows, pixels, columns, reciprocal = (code.new.ldr(At(run, at)) for at in range(0, 16, 4))
    with code.loop("pixels"):
        kept = {each: code.saved(each) for each in (corner, output, channels, pixels)}
        with code.loop("groups", "gt"):
            start()
            row, rows_left = code.new.mov(corner), code.new.mov(rows)
            with code.loop("rows"):
                place, columns_left = code.new.mov(row), code.new.mov(columns)
                with code.loop("columns"):
                    is_near = job.pixel_stride <= _FURTHEST_POST_INDEX
                    tap(At(place, job.pixel_stride, True) if is_near else At(place))
                    code.advance(place, job.pixel_stride * (not is_near))
                    code.subs(columns_left, columns_left, 1)
                code.advance(row, job.row_stride)
                code.subs(rows_left, rows_left, 1)
            end(reciprocal)
            code.adds(corner, corner, lanes)
            code.subs(channels, channels, lanes)
        for register, slot in kept.items():
            code.ldr(register, slot)
        code.advance(corner, job.window_step)
        code.advance(output, job.output_stride)
        code.subs(pixels, pixels, 1)


def pooling(job: PoolJob, style: Style) -> PoolRoutine:
    return PoolRoutine(style.routine(POOL_PARAMETERS, f"{job.purpose}, 4 channels at a time", _pool, job), 4)


def _pool(code: Assembler, job: PoolJob) -> None:
    _, output, channels, _ = code.arguments
    result, odd_sums = Register(), Register()

    def four_times(bound: int, target: Register) -> Register:
        return code.mov(target, (bound & 0xFF) * 0x01010101)

    def keep(other: Register, larger: bool) -> None:
        code.new.ssub8(result, other)
        code.sel(result, *((result, other) if larger else (other, result)))

    def start() -> None:
        for register in (result, odd_sums)[: 1 + job.is_average]:
            four_times(0 if job.is_average else job.low, register)

    def tap(address: At) -> None:
        word = code.new.ldr(address)
        if job.is_average:
            code.sxtab16(result, result, word)
            code.sxtab16(odd_sums, odd_sums, Shifted(word, "ror", 8))
        else:
            keep(word, larger=True)

    def end(reciprocal: Register) -> None:
        if job.is_average:
            half = code.new.mov(0x4000)
            means = [
                getattr(code.new, f"smlaw{part}")(reciprocal, sums, half)
                for part in "bt"
                for sums in (result, odd_sums)
            ]
            code.lsr(result, means[0], 15)
            for lane in (1, 2, 3):
                code.bfi(result, code.new.lsr(means[lane], 15), 8 * lane, 8)
            if job.low > -128:
                keep(four_times(job.low, Register()), larger=True)
        if job.high < 127:
            keep(four_times(job.high, Register()), larger=False)
        done = Label()
        code.cmp(channels, 4)
        with code.unless("ge", 0):
            with code.loop(1):
                code.strb(result, At(output, 1, True))
                code.lsr(result, result, 8)
                code.subs(channels, channels, 1)
            code.b(done)
        code.str(result, At(output, 4, True))
        code.place(done)

    pool_loops(code, job, 4, start, tap, end)
