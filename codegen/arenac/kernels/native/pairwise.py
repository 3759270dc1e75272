"""Assembly for a quantised sum, difference, squared difference or product. Each routine has its layer's strides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from arenac.asm import Assembler, Register, Routine
from arenac.graph import Operator
from arenac.graph.elementwise import AlignedSum, Multiply
from arenac.graph.plain import Binary
from arenac.kernels.native.broadcast import Broadcast, repeating
from arenac.kernels.native.families import Request
from arenac.kernels.native.lanes import FixedFactor, LaneArithmetic, Rescaling, Value, lanes_for

_PARAMETERS = "const void *first, const void *second, void *output, int32_t rows"
_INPUT_BITS = {1: 8, 2: 15}
_ANY_BITS = 30


class _Dimension(NamedTuple):
    extent: int
    strides: tuple[int, ...]
    """Of both inputs and the output, in bytes."""


@dataclass(frozen=True)
class _Pairing:
    function: Binary
    kind: str
    size: int
    zero_points: tuple[int, ...]
    factors: tuple[FixedFactor, ...]
    """For each input, if they must come to one scale."""
    rescaling: Rescaling
    row_strides: tuple[int, ...]
    dimensions: tuple[_Dimension, ...]
    """Within a row, outermost first. Along the last, each operand is dense or repeats one element."""
    unrolls: bool


def pairwise_routine(op: Operator, images: Broadcast, request: Request) -> Routine | None:
    is_uniform = all(tensor.type == op.output.type for tensor in op.inputs)
    has_strides = all(columns is None for columns in images.columns)
    if not (isinstance(op, AlignedSum | Multiply) and request.core.dsp and is_uniform and has_strides):
        return None
    size, operands, view = op.output.item_size, (*images.inputs, images.output), images.output.view
    views = list(map(repeating, operands))
    across = _Dimension(view.width, tuple(each["pixel_stride"] for each in views))
    along = _Dimension(view.channels, tuple(size * (each["channels"] > 1) for each in views))
    dimensions = [each for each in (across, along) if each.extent > 1]
    if len(dimensions) == 2 and _follows(across.strides, along):
        dimensions = [along._replace(extent=across.extent * along.extent)]
    if not dimensions or dimensions[-1].strides[-1] != size or not set(dimensions[-1].strides) <= {0, size}:
        dimensions.append(_Dimension(1, (size,) * 3))
    pairing = _Pairing(
        op.function if isinstance(op, AlignedSum) else Binary.MUL,
        op.output.type,
        size,
        tuple(tensor.zero_point for tensor in op.inputs),
        tuple(FixedFactor.of(replace(by, headroom=op.headroom)) for by in op.input_multipliers)
        if isinstance(op, AlignedSum)
        else (),
        Rescaling.of(op.requantization),
        tuple(each["row_stride"] for each in views),
        tuple(dimensions),
        request.goal != "flash",
    )
    summary = f"The {pairing.function.name.lower().replace('_', ' ')} of two {pairing.kind} inputs"
    return request.style.routine(_PARAMETERS, summary, _pairwise, pairing)


def _follows(strides: Sequence[int], inner: _Dimension) -> bool:
    return all(outer == inner.extent * step for outer, step in zip(strides, inner.strides, strict=True))


def _pairwise(code: Assembler, how: _Pairing) -> None:
    (*pointers, rows), (*middle, inner) = code.arguments, how.dimensions
    lanes = lanes_for(code, spare_registers=4, unrolls=how.unrolls)
    if not middle and _follows(how.row_strides, inner):
        _run(lanes, how, rows)
        return

    def advance(strides: Sequence[int], passed: _Dimension, count: int) -> None:
        for pointer, stride, step in zip(pointers, strides, passed.strides, strict=True):
            code.advance(pointer, stride - count * step)

    with code.loop("times"):
        if middle:
            left = code.constant(middle[0].extent)
            with code.loop(middle[0].extent):
                _run(lanes, how, None)
                advance(middle[0].strides, inner, lanes.moved(inner.extent))
                code.subs(left, left, 1)
            advance(how.row_strides, middle[0], middle[0].extent)
        else:
            _run(lanes, how, None)
            advance(how.row_strides, inner, lanes.moved(inner.extent))
        code.subs(rows, rows, 1)


def _run(lanes: LaneArithmetic, how: _Pairing, times: Register | None) -> None:
    """An input that repeats one element is prepared once."""
    pointers, inner = lanes.code.arguments[:3], how.dimensions[-1]

    def prepared(number: int) -> Value:
        load = lanes.load if inner.strides[number] else lanes.load_one
        value = lanes.plus(load(pointers[number], how.kind), -how.zero_points[number])
        return lanes.scaled(value, how.factors[number], _INPUT_BITS[how.size]) if how.factors else value

    fixed = {number: prepared(number) for number in (0, 1) if not inner.strides[number]}

    def step() -> None:
        first, second = (fixed.get(number) or prepared(number) for number in (0, 1))
        combine = {Binary.ADD: lanes.sum, Binary.MUL: lanes.product}.get(how.function, lanes.difference)
        value = combine(first, second)
        value = lanes.product(value, value) if how.function is Binary.SQUARED_DIFFERENCE else value
        bits = 2 * _INPUT_BITS[how.size] if how.function is Binary.MUL else _ANY_BITS
        lanes.store(lanes.requantized(value, how.rescaling, bits), pointers[2], how.kind)

    lanes.repeat(step, inner.extent, dict(zip(pointers, inner.strides, strict=True)), times)
