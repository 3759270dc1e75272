"""Native kernels that move bytes into and out of a state."""

from arenac.graph import Operator, Tensor
from arenac.graph.recurrent import AssignVariable, CircularBuffer, ReadVariable
from arenac.kernels.interface import Call, Kernel
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.views import Operand, image_shape, operand

_CYCLES_PER_CALL = 60


def _as_one_row(tensor: Tensor) -> Operand:
    return operand(tensor, (1, 1, 1, tensor.size), {}, outputs_per_channel=None)


def _kernel(op: Operator, function: str, output: Operand, moved: int, *arguments: object) -> list[Kernel]:
    call = Call("arenac_variable.h", (), f"arenac_{function}", tuple(map(str, arguments)))
    inputs, label = tuple(map(_as_one_row, op.inputs)), function.replace("_", "-")
    return [Kernel(op, label, call, inputs, output, _CYCLES_PER_CALL + moved, ("arenac_variable.c",))]


@kernels.register
def read_variable(op: ReadVariable, request: Request) -> list[Kernel]:
    output = operand(op.output, image_shape(op.output.shape), {})
    arguments = ("output", "state_0", output.view.row_stride, "&slice")
    return [] if request.layouts else _kernel(op, "read_variable", output, op.output.nbytes, *arguments)


@kernels.register
def assign_variable(op: AssignVariable, request: Request) -> list[Kernel]:
    arguments = ("input", "output", "state_0", op.input.nbytes, op.input.item_size)
    return (
        [] if request.layouts else _kernel(op, "assign_variable", _as_one_row(op.output), op.input.nbytes, *arguments)
    )


@kernels.register
def circular_buffer(op: CircularBuffer, request: Request) -> list[Kernel]:
    output, size = _as_one_row(op.output), op.output.nbytes
    arguments = ("input", "output", "state_0", size, op.input.nbytes)
    return [] if request.layouts else _kernel(op, "circular_buffer", output, 2 * size, *arguments)
