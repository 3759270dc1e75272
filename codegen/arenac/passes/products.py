"""Lets a matrix product read its operands through the transposes before it, and swap them for one after it."""

from dataclasses import replace

from arenac.graph import Model, Operator
from arenac.graph.matmul import Matrices, MatrixProduct
from arenac.graph.movement import Rearrange
from arenac.graph.tensor import dense_strides
from arenac.passes.wiring import Wiring, rewritten

_LARGEST_OPERAND = 32 << 10
"""A product needs a transposed operand whole. A larger one is better transposed a head at a time, into fast memory."""


def fold_into_products(model: Model) -> Model:
    """A transpose that other layers read too stays. CMSIS-NN takes only dense operands, so this is not for it."""
    wiring = Wiring(model)
    changes: dict[Operator, list[Operator]] = {}
    products = (op for op in model.nodes if isinstance(op, MatrixProduct))
    for op in (op for op in products if max(tensor.nbytes for tensor in op.inputs) <= _LARGEST_OPERAND):
        inputs, sides = list(op.inputs), [op.left, op.right]
        for at, tensor in enumerate(op.inputs):
            move = wiring.writers.get(tensor)
            is_private = wiring.only_reader(tensor) is op and move not in changes
            if isinstance(move, Rearrange) and is_private and (through := _through(move, sides[at])):
                inputs[at], sides[at] = move.input, through
        folded = replace(op, inputs=tuple(inputs), left=sides[0], right=sides[1])
        after = wiring.only_reader(op.output)
        if isinstance(after, Rearrange) and _swaps_the_last_axes(after):
            left, right = folded.right.transposed, folded.left.transposed
            folded = replace(folded, inputs=folded.inputs[::-1], output=after.output, left=left, right=right)
            changes[after] = []
        changes[op] = [folded]
    return rewritten(model, changes)


def _through(move: Rearrange, side: Matrices) -> Matrices | None:
    """The same matrices in the move's input. `side` has its output in the order of memory, or transposed."""
    stored = side if side.is_dense else side.transposed
    strides = move.strides_over(stored.shape) if move.is_transpose else None
    if strides is None:
        return None
    return Matrices(stored.shape, strides) if side.is_dense else Matrices(stored.shape, strides).transposed


def _swaps_the_last_axes(move: Rearrange) -> bool:
    swapped = Matrices(move.input.shape, dense_strides(move.input.shape)).transposed
    wanted = tuple(stride * (extent > 1) for extent, stride in zip(swapped.shape, swapped.strides, strict=True))
    return move.output.shape == swapped.shape and move.strides_over(swapped.shape) == wanted
