"""Native kernels that move bytes into and out of a state."""

from arenac.graph import Operator, Tensor
from arenac.graph.history import History
from arenac.graph.recurrent import AssignVariable, ReadVariable
from arenac.kernels.interface import Call, Declaration, Kernel, native_call
from arenac.kernels.native.copying import declaring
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
def history(op: History, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    blocks, length, width = op.states[0].initial.shape
    row = width * op.input.item_size
    recalled = [[each.start * row, len(each) * row] for each in op.recalled]
    layer = {"blocks": blocks, "input_size": op.input.nbytes // blocks}
    layer |= {"new_start": op.new.start * row, "new_size": len(op.new) * row, "ring_size": length * row}
    fields = {**layer, "count": len(recalled), "recalled": "recalled"}
    call = native_call("history", "arenac_history.h", fields, "input", "output", "state_0", "state_1")
    call = declaring(call, Declaration("static const arenac_recalled", "recalled[]", recalled))
    moved = op.output.nbytes + blocks * min(len(op.new), length) * row
    cycles = blocks * (len(recalled) + 2) * _CYCLES_PER_CALL + moved // (2 if row % 4 == 0 else 1)
    return [
        Kernel(op, "history", call, (_as_one_row(op.input),), _as_one_row(op.output), cycles, ("arenac_history.c",))
    ]
