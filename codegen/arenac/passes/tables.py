"""Turns the element-wise layers that depend on one 8-bit tensor, and end in one, into a table."""

from dataclasses import replace

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.convert import Lookup
from arenac.graph.tensor import every_byte, only_value
from arenac.passes.kinds import is_elementwise
from arenac.passes.wiring import Wiring
from arenac.reference import compute


def join_tables(model: Model) -> Model:
    """Such as x * LOGISTIC(x), or a function that the converter left in float32 between two conversions."""
    known: dict[Tensor, tuple[Tensor, Array]] = {}
    nodes, wiring = [], Wiring(model)
    for op in model.nodes:
        if derived := _derived(op, known):
            root, table = derived
            if op.output.item_size == 1:
                op = Lookup(op.index, op.name, (root,), op.output, table, part=op.part)
            # To go round a tensor that is needed anyway would only keep the root alive for longer.
            if op.output not in wiring.outputs and all(map(is_elementwise, wiring.readers[op.output])):
                known[op.output] = derived
        nodes.append(op)
    return replace(model, nodes=tuple(nodes))


def _derived(op: Operator, known: dict[Tensor, tuple[Tensor, Array]]) -> tuple[Tensor, Array] | None:
    """The one tensor of bytes that its output depends on, and the output for each byte."""
    if not is_elementwise(op):
        return None
    roots, columns = set(), []
    for tensor in op.inputs:
        if (value := only_value(tensor)) is not None:
            columns.append(value)
        elif tensor.data is None and tensor.size == op.output.size and (tensor in known or tensor.item_size == 1):
            root, column = known.get(tensor) or (tensor, every_byte(tensor))
            roots.add(root)
            columns.append(column)
        else:
            return None
    if len(roots) != 1:
        return None
    return roots.pop(), compute(op, *columns).astype(op.output.type)
