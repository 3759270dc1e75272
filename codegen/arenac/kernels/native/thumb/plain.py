"""Addition and pooling."""

from arenac.asm import Assembler, At, Register, Routine
from arenac.kernels.native.jobs import ADD_PARAMETERS, POOL_PARAMETERS, PoolJob, PoolRoutine, Style
from arenac.kernels.native.packing import Scaling
from arenac.kernels.native.thumb.pieces import load_factor, multiply, requantize


def addition(scaling: Scaling, style: Style) -> Routine | None:
    if not scaling.is_simple:
        return None
    return style.routine(ADD_PARAMETERS, "Adds two inputs that tables have scaled", _add, scaling)


def _add(code: Assembler, scaling: Scaling) -> None:
    """The index counts up to 0, from the ends of the inputs and the output."""
    *pointers, count = code.arguments
    *inputs, output = (code.new.mov(code.adds(pointer, pointer, count)) for pointer in pointers)
    index, table = code.new.rsbs(count, 0), code.stack_argument(4)
    factor = load_factor(code, table)
    tables = code.new.mov(table), code.new.mov(code.advance(table, 1024))

    def scaled(side: int) -> Register:
        place = code.new.ldrb(At(code.new.mov(inputs[side]), index))
        return code.new.ldr(At(code.add(place, code.lsls(place, place, 2), tables[side])))

    with code.loop("elements"):
        value = requantize(code, scaling, scaled(0), scaled(1), factor)
        code.strb(value, At(code.new.mov(output), index))
        code.adds(index, index, 1)


def pooling(job: PoolJob, style: Style) -> PoolRoutine:
    return PoolRoutine(style.routine(POOL_PARAMETERS, job.purpose, _pool, job), 1)


def _pool(code: Assembler, job: PoolJob) -> None:
    """An index counts up to 0 along each row of the window."""
    corner, output, channels, run = code.arguments
    rows, pixels, columns, reciprocal = fields = [Register() for _ in range(4)]
    code.ldm(At(run, advances=True), *fields)
    code.lsrs(reciprocal, code.subs(reciprocal, reciprocal, 1), 7)  # 24 fractional bits are enough for 256 inputs
    rows, reciprocal = code.new.mov(rows), code.new.mov(code.adds(reciprocal, reciprocal, 1))
    pixel_stride = code.constant(job.pixel_stride)
    code.adds(corner, corner, multiply(code, columns, pixel_stride))
    first_index, row_stride = code.new.mov(code.rsbs(columns, columns, 0)), code.new.mov(code.constant(job.row_stride))

    def window() -> Register:
        result, row, rows_left = (
            code.constant(0 if job.is_average else job.low),
            code.new.movs(corner),
            code.new.mov(rows),
        )
        with code.loop("rows"):
            index = code.new.mov(first_index)
            with code.loop("columns"):
                value = code.new.ldrsb(At(row, index))
                code.adds(result, result, value) if job.is_average else limit(result, value, "ge")
                code.adds(index, index, pixel_stride)
            code.add(row, row, row_stride)
            code.subs(rows_left, rows_left, 1)
        if job.is_average:
            half = code.constant(1 << 23)
            code.asrs(result, code.adds(result, multiply(code, result, code.new.mov(reciprocal)), half), 24)
        return result

    def limit(result: Register, bound: Register, within: str) -> None:
        code.cmp(result, bound)
        with code.unless(within):
            code.movs(result, bound)

    with code.loop("pixels"):
        kept = {each: code.saved(each) for each in (corner, output, channels, pixels)}
        end = code.new.mov(code.new.adds(output, channels))
        with code.loop("groups"):
            result = window()
            for bound, within in [(job.high, "le")] * (job.high < 127) + [(job.low, "ge")] * (
                job.is_average and job.low > -128
            ):
                limit(result, code.constant(bound), within)
            code.strb(result, At(output))
            code.advance(corner, 1)
            code.cmp(code.advance(output, 1), end)
        for register, slot in kept.items():
            code.ldr(register, slot)
        code.advance(corner, job.window_step)
        code.advance(output, job.output_stride)
        code.subs(pixels, pixels, 1)
