"""The calls for products and extremes of equal shapes."""

from arenac.board import Core
from arenac.graph import Operator
from arenac.graph.elementwise import Multiply
from arenac.graph.plain import Arithmetic, Binary
from arenac.kernels.cmsis_nn import cost
from arenac.kernels.cmsis_nn.common import HEADER, RELEASE_7, SUCCESS, SUFFIXES, context, dims, first_multiplier, named
from arenac.kernels.cmsis_nn.families import kernel
from arenac.kernels.interface import Call, Kernel
from arenac.kernels.views import image_shape, operand


def _elementwise(op: Operator, core: Core, call: Call) -> Kernel | None:
    if op.inputs[0].shape != op.inputs[1].shape:
        return None
    first, second, output = (operand(tensor, image_shape(tensor.shape), {}) for tensor in (*op.inputs, op.output))
    return Kernel(op, call.function, call, (first, second), output, cost.cycles(op, core), in_place=True)


def _count(op: Operator) -> str:
    return f"slice.rows * {op.output.size // image_shape(op.output.shape)[1]}"


@kernel.register
def multiply(op: Multiply, core: Core) -> Kernel | None:
    scaling, largest_product = op.requantization, 255**2 if op.output.type == "int8" else 2**30
    if op.output.type not in SUFFIXES or largest_product > scaling.multiplier.largest_input[0]:
        return None
    mantissa, shift = first_multiplier(scaling.multiplier)
    arguments = named(
        first="first",
        second="second",
        first_offset=-op.inputs[0].zero_point,
        second_offset=-op.inputs[1].zero_point,
        output="output",
        offset=scaling.zero_point,
        multiplier=mantissa,
        shift=shift,
        min=scaling.low,
        max=scaling.high,
        count=_count(op),
    )
    return _elementwise(
        op, core, Call(HEADER, (), f"arm_elementwise_mul_{SUFFIXES[op.output.type]}", arguments, SUCCESS)
    )


@kernel.register
def extreme(op: Arithmetic, core: Core) -> Kernel | None:
    if op.output.type != "int8" or op.function not in (Binary.MAXIMUM, Binary.MINIMUM):
        return None
    declarations = (context(0), dims("flat", n=1, h=1, w=1, c=_count(op)))
    arguments = ("&context", "first", "&flat_dims", "second", "&flat_dims", "output", "&flat_dims")
    function = f"arm_{op.function.name.lower()}_s8"
    return _elementwise(op, core, Call(HEADER, declarations, function, arguments, SUCCESS, RELEASE_7))
