"""Drops the transposes and float conversions between a model's inputs and outputs and its layers.

Unlike the other rewrites, this changes what the application reads and writes, and so runs only on request.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.convert import Dequantize, Quantize
from arenac.graph.movement import Rearrange, Reshape
from arenac.passes.tidying import drop_unused
from arenac.passes.wiring import Wiring, without_ones


def with_bare_edges(model: Model) -> Model:
    model = drop_unused(model)
    wiring = Wiring(model)
    fronts = [_after(tensor, wiring) for tensor in model.inputs]
    ends = {old: chain[-1].output for old, chain in zip(model.inputs, fronts, strict=True) if chain}
    named = {end: replace(end, name=old.name) for old, end in ends.items()}  # data files find an input by its name
    dropped = {op for chain in fronts for op in chain}

    def renamed(tensors: Iterable[Tensor]) -> tuple[Tensor, ...]:
        return tuple(named.get(tensor, tensor) for tensor in tensors)

    nodes = tuple(replace(op, inputs=renamed(op.inputs)) for op in model.nodes if op not in dropped)
    inputs = renamed(ends.get(tensor, tensor) for tensor in model.inputs)
    model = replace(model, nodes=nodes, inputs=inputs, outputs=renamed(model.outputs))
    wiring = Wiring(model)
    backs = [_before(tensor, wiring) for tensor in model.outputs]
    outputs = tuple(chain[-1].input if chain else old for old, chain in zip(model.outputs, backs, strict=True))
    return drop_unused(replace(model, outputs=outputs))


def has_channels_first(model: Model, tensor: Tensor) -> bool:
    """For an input: it is a picture of up to four channels, which the model turns to channels last."""
    if len(tensor.shape) != 4 or not tensor.shape[1] <= 4 < tensor.shape[3]:
        return False
    turned = tuple(tensor.shape[axis] for axis in (0, 2, 3, 1))
    return any(_transposes(op) and op.output.shape == turned for op in _after(tensor, Wiring(model)))


def _after(tensor: Tensor, wiring: Wiring) -> Sequence[Operator]:
    chain = []
    while (op := wiring.only_reader(tensor)) and (isinstance(op, Quantize | Reshape) or _transposes(op)):
        chain.append(op)
        tensor = op.output
    return _up_to_the_last_change(chain)


def _before(tensor: Tensor, wiring: Wiring) -> Sequence[Operator]:
    chain = []
    while (op := wiring.writers.get(tensor)) and (isinstance(op, Dequantize | Reshape) or _transposes(op)):
        chain.append(op)
        tensor = op.input
    return _up_to_the_last_change(chain)


def _up_to_the_last_change(chain: list[Operator]) -> Sequence[Operator]:
    """Other reshapes cost nothing, and keep the shape that the user knows."""
    while chain and isinstance(chain[-1], Reshape) and not _transposes(chain[-1]):
        chain.pop()
    return chain


def _transposes(op: Operator) -> bool:
    """A reshape does if it only moves axes of 1, as for a picture of one channel."""
    if not isinstance(op, Reshape | Rearrange) or sorted(op.input.shape) != sorted(op.output.shape):
        return False
    if isinstance(op, Rearrange):
        return op.is_transpose
    return op.input.shape != op.output.shape and without_ones(op.input.shape) == without_ones(op.output.shape)
