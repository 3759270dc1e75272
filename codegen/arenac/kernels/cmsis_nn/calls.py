"""The calls for pooling and addition of int8 and int16, and for softmax of 8-bit inputs."""

from arenac.board import Core
from arenac.graph.elementwise import AlignedSum
from arenac.graph.plain import Binary
from arenac.graph.pooling import Pool
from arenac.graph.softmax import Softmax
from arenac.kernels.cmsis_nn import cost, scratch
from arenac.kernels.cmsis_nn.common import (
    HEADER,
    LARGEST_DIMENSION,
    SUCCESS,
    SUFFIXES,
    band,
    context,
    dims,
    first_multiplier,
    movement,
    named,
)
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.interface import Call, Declaration, Kernel
from arenac.kernels.views import image_shape, operand

_LARGEST_SOFTMAX = {1: 511, 2: 4095}
"""By the output's size. With more equal inputs, its final shift or its sum exceeds 31 bits."""
_SOFTMAX_SUFFIXES = {("int8", "int8"): "s8", ("int8", "int16"): "s8_s16", ("uint8", "uint8"): "u8"}
"""arm_softmax_s16 is not among them: it wraps a probability of 1, which the reference saturates."""


@kernel.register
def pool(op: Pool, core: Core) -> Kernel | None:
    if op.output.type not in SUFFIXES or max(*op.input.shape[1:], op.window.taps) > LARGEST_DIMENSION:
        return None
    source, output = operand(op.input, op.input.shape, {}, op.window.y), operand(op.output, op.output.shape, {})
    size = scratch.pool(op, core)
    params = movement(op.window) | {"activation": {"min": op.low, "max": op.high}}
    declarations = (
        *band(source),
        context(size),
        Declaration("const cmsis_nn_pool_params", "params", params),
        dims("input", n=1, h="band.rows", w=source.view.width, c=source.view.channels),
        dims("filter", n=1, h=op.window.y.size, w=op.window.x.size, c=1),
        dims("output", n=1, h="slice.rows", w=output.view.width, c=output.view.channels),
    )
    arguments = ("&context", "&params", "&input_dims", "input", "&filter_dims", "&output_dims", "output")
    function = f"arm_{'avgpool' if op.is_average else 'max_pool'}_{SUFFIXES[op.output.type]}"
    call = Call(HEADER, declarations, function, arguments, SUCCESS)
    return Kernel(op, call.function, call, (source,), output, cost.cycles(op, core), scratch=size)


@kernel.register
def add(op: AlignedSum, core: Core) -> Kernel | None:
    if op.function is not Binary.ADD or op.output.type not in SUFFIXES or op.inputs[0].shape != op.inputs[1].shape:
        return None
    first, second, output = (operand(tensor, image_shape(tensor.shape), {}) for tensor in (*op.inputs, op.output))
    scaling, headroom = op.requantization, op.headroom
    arguments = ["first", "second"]
    for tensor, multiplier in zip(op.inputs, op.input_multipliers, strict=True):
        mantissa, shift = first_multiplier(multiplier)
        arguments += named(offset=-tensor.zero_point, multiplier=mantissa, shift=shift)
    mantissa, shift = first_multiplier(scaling.multiplier)
    arguments += named(left_shift=headroom, output="output", offset=scaling.zero_point, multiplier=mantissa)
    count = f"slice.rows * {output.view.width * output.view.channels}"
    arguments += named(shift=shift, min=scaling.low, max=scaling.high, count=count)
    call = Call(HEADER, (), f"arm_elementwise_add_{SUFFIXES[op.output.type]}", tuple(arguments), SUCCESS)
    return Kernel(op, call.function, call, (first, second), output, cost.cycles(op, core), in_place=True)


@kernel.register
def softmax(op: Softmax, core: Core) -> Kernel | None:
    suffix = _SOFTMAX_SUFFIXES.get((op.input.type, op.output.type))
    if suffix is None or op.depth > _LARGEST_SOFTMAX[op.output.item_size] or op.multiplier.exponent[0] >= 31:
        return None
    source, output = (
        operand(tensor, (1, op.input.size // op.depth, 1, op.depth), {}) for tensor in (op.input, op.output)
    )
    mantissa, shift = first_multiplier(op.multiplier)
    constants = named(row_size=op.depth, multiplier=mantissa, shift=shift, smallest_difference=-op.radius)
    call = Call(HEADER, (), f"arm_softmax_{suffix}", ("input", "slice.rows", *constants, "output"))
    in_place = op.input.type == op.output.type
    return Kernel(op, call.function, call, (source,), output, cost.cycles(op, core), in_place=in_place)
