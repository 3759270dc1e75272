"""The inner routines for Helium. Loads and multiplies take turns, so that the Cortex-M55 can overlap their beats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arenac.asm import Assembler, At, Bank, Lanes, Register, Routine, Shifted, StackSlot
from arenac.asm.instructions import LINK
from arenac.kernels.native import dsp
from arenac.kernels.native.dsp import copy
from arenac.kernels.native.dsp.plain import pool_loops
from arenac.kernels.native.jobs import (
    ADD_PARAMETERS,
    FILTER_PARAMETERS,
    MULTIPLY_PARAMETERS,
    POOL_PARAMETERS,
    Filtering,
    FilterJob,
    Multiplication,
    MultiplyJob,
    PoolJob,
    PoolRoutine,
    Style,
    unrolling,
)
from arenac.kernels.native.packing import Order, Packing, Scaling
from arenac.support.units import divide_up

__all__ = ["addition", "copy", "filtering", "multiplications", "pooling"]

_VECTOR = 16
_STEP_BYTES, _TAP_PAIR_BYTES = 56, 88
_FURTHEST_STORE = 127


@dataclass(frozen=True)
class _Product:
    scaling: Scaling
    vectors: int
    """Of a window."""
    width: int
    """The channels of a block."""
    is_ragged: bool
    """The last block is not whole."""
    most_steps: int
    pixels: int = 1
    step: int = 0
    output_stride: int = 0


def multiplications(job: MultiplyJob, style: Style) -> Iterator[Multiplication]:
    lanes, blocks = _VECTOR // job.scaling.input_size, divide_up(job.channels, 4)
    packing, overread = Packing(Order.VECTORS, 4, lanes), -job.depth * job.scaling.input_size % _VECTOR

    def routine(shape: _Product) -> Routine:
        summary = f"{shape.pixels} pixel(s) x 4 channels at a time, over {job.depth} inputs"
        return style.routine(MULTIPLY_PARAMETERS, summary, _multiply, shape)

    vectors, most = divide_up(job.depth, lanes), style.loop_bytes // _STEP_BYTES
    one_pixel = _Product(job.scaling, vectors, min(4, job.channels), job.channels % 4 > 0, most)
    routines = {"multiply_pixel": routine(one_pixel)}
    alone = routines["multiply_pixel"].cycles(blocks=blocks)
    if job.chunk == 1:
        yield Multiplication(packing, alone, overread=overread, routines=routines)
    elif job.chunk % 2 == 0:
        tiles = routines["multiply_tiles"] = routine(
            replace(one_pixel, pixels=2, step=job.step, output_stride=job.output_stride)
        )
        tiled = tiles.cycles(tiles=job.chunk // 2, blocks=blocks) / job.chunk
        yield Multiplication(packing, alone, tiled, 2, 0, overread, routines)


def _next(pointer: Register, size: int = _VECTOR) -> At:
    return At(pointer, size, advances=True)


def _scale(code: Assembler, scaling: Scaling, total: Register, mantissa: Register, shifts: Register) -> Register:
    if scaling.shifts_left:
        code.vshl_s32(total, total, code.new.vshr_u32(shifts, 8))
    (code.vqdmulh_s32 if scaling.rounds_once else code.vqrdmulh_s32)(total, total, mantissa)
    if not scaling.is_rectified and not scaling.rounds_once:  # negative halves round away from zero
        signs = code.new.vand(total, shifts)
        code.vadd_i32(total, total, code.vshr_s32(signs, signs, 31))
    return code.vrshl_s32(total, total, shifts)


def _multiply(code: Assembler, shape: _Product) -> None:
    """VMLADAV takes only even registers, so the pointers must live in odd ones."""
    scaling, (windows, weights, output, channels) = shape.scaling, code.arguments
    before, body, rounds = unrolling(shape.vectors - 1, shape.most_steps)
    sums = [[Register() for _ in range(shape.width)] for _ in range(shape.pixels)]
    zero_point, low, high = (
        code.new.vdup_32(code.constant(n)) for n in (scaling.zero_point, scaling.low, scaling.high)
    )

    def step(pointers: Sequence[Register], starts: bool) -> None:
        is_wide, lanes = scaling.input_size == 2, _VECTOR // scaling.input_size
        inputs = [(code.new.vldrh_16 if is_wide else code.new.vldrb_8)(_next(pointer)) for pointer in pointers]
        multiply = getattr(code, f"{'vmladav' if starts else 'vmladava'}_s{8 * scaling.input_size}")
        for channel in range(shape.width):
            address = _next(weights, lanes * (1 if channel < shape.width - 1 else 4 - channel))
            factors = (code.new.vldrb_s16 if is_wide else code.new.vldrb_8)(address)
            for totals, values in zip(sums, inputs, strict=True):
                multiply(totals[channel], values, factors)

    def blocks(first_window: StackSlot) -> None:
        place, left = code.new.mov(output), code.new.mov(channels)
        with code.loop("blocks", "gt"):
            pointers = [code.new.ldr(first_window)]
            pointers += [code.plus(pointers[0], shape.step) for _ in sums[1:]]
            for number in range(1 + before):
                step(pointers, starts=number == 0)
            if rounds:
                count = code.constant(rounds)
                with code.loop(rounds):
                    for _ in range(body):
                        step(pointers, starts=False)
                    code.subs(count, count, 1)
            bias, mantissa, shifts = (code.new.vldrw_32(_next(weights)) for _ in range(3))
            for pixel in reversed(range(shape.pixels)):
                total, offset = Register(Bank.VECTOR), pixel * shape.output_stride
                lanes = [*sums[pixel], *[left] * 3]  # a lane that is not stored may hold anything
                code.vmov(Lanes(total, 0), lanes[0], lanes[2])
                code.vmov(Lanes(total, 1), lanes[1], lanes[3])
                _scale(code, scaling, code.vadd_i32(total, total, bias), mantissa, shifts)
                if scaling.zero_point:
                    code.vadd_i32(total, total, zero_point)
                code.vmin_s32(total, code.vmax_s32(total, total, low), high)
                target = At(place, offset) if offset else _next(place, 4 * scaling.output_size)
                target = At(code.plus(place, offset)) if offset > _FURTHEST_STORE else target
                if shape.is_ragged:
                    code.vctp_32(left)
                (code.vstrb_32 if scaling.output_size == 1 else code.vstrh_32)(
                    total, target, when="t" * shape.is_ragged
                )
            code.subs(left, left, 4)

    if shape.pixels == 1:
        blocks(code.saved(windows))
        return
    pixels = code.stack_argument(4)
    kept = {each: code.saved(each) for each in (weights, channels)}
    with code.loop("tiles"):
        kept |= {each: code.saved(each) for each in (windows, output, pixels)}
        blocks(kept[windows])
        for register, slot in kept.items():
            code.ldr(register, slot)
        code.advance(windows, 2 * shape.step)
        code.advance(output, 2 * shape.output_stride)
        code.subs(pixels, pixels, 2)


def filtering(job: FilterJob, style: Style) -> Filtering:
    if job.multiplier > 1 or job.filters.scaling.input_size > 1 or job.input_channels <= 4:
        return dsp.filtering(job, style)
    together, is_ragged = 1 if job.filters.has_lowest_weight else 2, job.input_channels % _VECTOR > 0
    arguments = job.filters.scaling, job.taps, together, is_ragged, style.loop_bytes // _TAP_PAIR_BYTES
    routine = style.routine(FILTER_PARAMETERS, f"16 channels at a time, over {job.taps} taps", _filter, *arguments)
    cycles = routine.cycles(blocks=divide_up(job.input_channels, _VECTOR))
    return Filtering(Packing(Order.VECTORS, _VECTOR), cycles, -job.input_channels % _VECTOR, {"filter": routine})


def _filter(code: Assembler, scaling: Scaling, taps: int, together: int, is_ragged: bool, most: int) -> None:
    """The sum of channel c is in vector c % 4. Two taps' products are added in 16 bits before they are widened."""
    first_tap, weights, output, channels = code.arguments
    groups = [together] * (taps // together) + [1] * (taps % together)
    before, body, rounds = unrolling(max(0, len(groups) - 2), most)
    sums, tap = [Register(Bank.VECTOR) for _ in range(4)], Register()
    offset, zero_point = code.stack_argument(4), code.constant(scaling.zero_point)

    def step(count: int, starts: bool) -> None:
        pixels = [Register() for _ in range(count)]
        (code.ldrd if count > 1 else code.ldr)(*pixels, _next(tap, 4 * count))
        inputs = code.new.vldrb_8(At(code.add(pixels[0], pixels[0], offset)))
        factors = code.new.vldrb_8(_next(weights))
        even, odd = code.new.vmullb_s8(inputs, factors), code.new.vmullt_s8(inputs, factors)
        if count > 1:  # registers are too few to hold the weights for both halves
            inputs = code.new.vldrb_8(At(code.add(pixels[1], pixels[1], offset)))
            code.vadd_i16(even, even, code.new.vmullb_s8(inputs, code.new.vldrb_8(At(weights))))
            code.vadd_i16(odd, odd, code.new.vmullt_s8(inputs, code.new.vldrb_8(_next(weights))))
        for lane, half, products in ((0, "b", even), (2, "t", even), (1, "b", odd), (3, "t", odd)):
            widened = getattr(code, f"vmovl{half}_s16")(sums[lane] if starts else Register(Bank.VECTOR), products)
            if not starts:
                code.vadd_i32(sums[lane], sums[lane], widened)

    with code.loop("blocks", "gt"):
        code.mov(tap, first_tap)
        step(groups[0], starts=True)
        if rounds:
            left = code.constant(rounds)
            with code.loop(rounds):
                for _ in range(body):
                    step(together, starts=False)
                code.subs(left, left, 1)
        for count in [together] * before + groups[1:][-1:]:
            step(count, starts=False)
        for total in sums:
            code.vadd_i32(total, total, code.new.vldrw_32(_next(weights)))
            mantissa, shifts = (code.new.vldrw_32(_next(weights)) for _ in range(2))
            code.vadd_i32(total, _scale(code, scaling, total, mantissa, shifts), zero_point)
        even, odd = (code.vqmovnt_s32(code.new.vqmovnb_s32(sums[lane]), sums[lane + 2]) for lane in (0, 1))
        result = code.vqmovnt_s16(code.new.vqmovnb_s16(even), odd)
        for bound, unbounded, limit in ((scaling.low, -128, code.vmax_s8), (scaling.high, 127, code.vmin_s8)):
            if bound != unbounded:
                limit(result, result, code.new.vmov_i8(bound & 0xFF))
        if is_ragged:
            code.vctp_8(channels)
        code.vstrb_8(result, _next(output), when="t" * is_ragged)
        code.advance(offset, _VECTOR)
        code.subs(channels, channels, _VECTOR)


def addition(scaling: Scaling, style: Style) -> Routine:
    return style.routine(ADD_PARAMETERS, "Adds two inputs that tables have scaled", _add, scaling)


def _add(code: Assembler, scaling: Scaling) -> None:
    *inputs, output, count = code.arguments
    first_table, factor, right_shift = code.stack_argument(4), Register(), Register()
    code.ldm(At(first_table, advances=True), factor, right_shift)
    tables = first_table, code.plus(first_table, 1024)
    mantissa, shifts = code.new.vdup_32(factor), code.new.vdup_32(code.new.rsbs(code.new.uxtb(right_shift), 0))
    low, high = (code.new.vdup_32(code.constant(bound)) for bound in (scaling.low, scaling.high))
    zero_point, left = code.constant(scaling.zero_point), code.dlstp_32(Register(number=LINK), count)
    with code.repeated("elements"), code.repeated(0.25):
        start = code.blocks[-1].label
        first, second = (
            code.new.vldrw_u32(At(table, Shifted(code.new.vldrb_u32(_next(pointer, 4)), "uxtw", 2)))
            for table, pointer in zip(tables, inputs, strict=True)
        )
        total = _scale(code, scaling, code.vadd_i32(first, first, second), mantissa, shifts)
        code.vmin_s32(total, code.vmax_s32(total, code.vadd_i32(total, total, zero_point), low), high)
        code.vstrb_32(total, _next(output, 4))
        code.letp(left, start)


def look_up(style: Style) -> Routine:
    parameters = "const void *input, void *output, int32_t count, const arenac_map_layer *layer"
    return style.routine(parameters, "Looks up 16 bytes at a time", _look_up)


def _look_up(code: Assembler) -> None:
    source, output, count, layer = code.arguments
    table, left = code.new.ldr(At(layer)), code.dlstp_8(Register(number=LINK), count)
    with code.repeated("elements"), code.repeated(1 / _VECTOR):
        start = code.blocks[-1].label
        code.vstrb_8(code.new.vldrb_u8(At(table, code.new.vldrb_8(_next(source)))), _next(output))
        code.letp(left, start)


def pooling(job: PoolJob, style: Style) -> PoolRoutine:
    lanes = 8 if job.is_average else 16
    return PoolRoutine(style.routine(POOL_PARAMETERS, f"{job.purpose}, {lanes} channels at a time", _pool, job), lanes)


def _pool(code: Assembler, job: PoolJob) -> None:
    _, output, channels, _ = code.arguments
    bits, result = 16 if job.is_average else 8, Register(Bank.VECTOR)
    low, high = (getattr(code.new, f"vdup_{bits}")(code.constant(bound)) for bound in (job.low, job.high))

    def start() -> None:
        code.vmov_i16(result, 0) if job.is_average else code.vmov(result, low)

    def tap(address: At) -> None:
        if job.is_average:
            code.vadd_i16(result, result, code.new.vldrb_s16(address))
        else:
            code.vmax_s8(result, result, code.new.vldrb_8(address))

    def end(reciprocal: Register) -> None:
        if job.is_average:
            odd = code.new.vqrdmulh_s32(code.new.vmovlt_s16(result), reciprocal)
            code.vqrdmulh_s32(result, code.vmovlb_s16(result, result), reciprocal)
            code.vmax_s16(result, code.vmovnt_i32(result, odd), low)
        getattr(code, f"vmin_s{bits}")(result, result, high)
        getattr(code, f"vctp_{bits}")(channels)
        getattr(code, f"vstrb_{bits}")(result, _next(output, 128 // bits), when="t")

    pool_loops(code, job, 128 // bits, start, tap, end)
