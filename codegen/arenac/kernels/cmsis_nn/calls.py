"""The calls for int8 pooling, addition and softmax."""

from arenac.board import Core
from arenac.kernels.cmsis_nn import cost, scratch
from arenac.kernels.cmsis_nn.common import (
    HEADER,
    LARGEST_DIMENSION,
    SUCCESS,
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
from arenac.ops import Add, Pool, Softmax
from arenac.ops.elementwise import HEADROOM_BITS

_LARGEST_SOFTMAX = 511
"""From 512 equal inputs on, its final shift exceeds 31 bits."""


@kernel.register
def pool(op: Pool, core: Core) -> Kernel | None:
    if max(*op.input.shape[1:], op.window.taps) > LARGEST_DIMENSION:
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
    call = Call(HEADER, declarations, "arm_avgpool_s8" if op.is_average else "arm_max_pool_s8", arguments, SUCCESS)
    return Kernel(op, call.function, call, (source,), output, cost.cycles(op, core), scratch=size)


@kernel.register
def add(op: Add, core: Core) -> Kernel | None:
    if op.inputs[0].shape != op.inputs[1].shape:
        return None
    first, second, output = (operand(tensor, image_shape(tensor.shape), {}) for tensor in (*op.inputs, op.output))
    scaling = op.requantization
    arguments = ["first", "second"]
    for tensor, multiplier in zip(op.inputs, op.input_multipliers, strict=True):
        mantissa, shift = first_multiplier(multiplier)
        arguments += named(offset=-tensor.zero_point, multiplier=mantissa, shift=shift)
    mantissa, shift = first_multiplier(scaling.multiplier)
    arguments += named(left_shift=HEADROOM_BITS, output="output", offset=scaling.zero_point, multiplier=mantissa)
    arguments += named(shift=shift, min=scaling.low, max=scaling.high, count=f"slice.rows * {output.view.row_stride}")
    call = Call(HEADER, (), "arm_elementwise_add_s8", tuple(arguments), SUCCESS)
    return Kernel(op, call.function, call, (first, second), output, cost.cycles(op, core), in_place=True)


@kernel.register
def softmax(op: Softmax, core: Core) -> Kernel | None:
    if op.depth > _LARGEST_SOFTMAX or op.multiplier.exponent[0] >= 31:
        return None
    source, output = (
        operand(tensor, (1, op.input.size // op.depth, 1, op.depth), {}) for tensor in (op.input, op.output)
    )
    mantissa, shift = first_multiplier(op.multiplier)
    constants = named(row_size=op.depth, multiplier=mantissa, shift=shift, smallest_difference=-op.radius)
    call = Call(HEADER, (), "arm_softmax_s8", ("input", "slice.rows", *constants, "output"))
    return Kernel(op, call.function, call, (source,), output, cost.cycles(op, core), in_place=True)
