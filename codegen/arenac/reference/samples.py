"""Seeded inputs for test vectors."""

from itertools import chain

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.convert import Cast, Quantize
from arenac.graph.indexing import Gather
from arenac.reference.evaluation import evaluate
from arenac.reference.tolerance import only_moves

_SMALL_COUNTS = 100
"""Plain integers stay below this, so that sums and products of a few do not overflow."""


def sample_inputs(model: Model, number: int) -> list[Array]:
    """Test vector `number`: noise over the full range if it is even, else a ramp, which saturates fewer layers."""
    drawn = _drawn(model, number)
    gathers = [op for op in model.nodes if isinstance(op, Gather) and op.inputs[1].data is None]

    def is_valid(inputs: list[Array]) -> bool:
        values = evaluate(model, inputs)
        return all(op.has_entries_at(values[op.inputs[1]]) for op in gathers)

    # Where a model computes positions from its inputs, smaller values are likelier to stay inside the table.
    smaller = ([np.asarray(np.abs(x.astype(float)) / 4**k + (k > 3), x.dtype) for x in drawn] for k in (0, 1, 2, 3, 32))
    return next(filter(is_valid, chain([drawn], smaller)), drawn) if gathers else drawn


def _drawn(model: Model, number: int) -> list[Array]:
    consumers = {tensor: op for op in reversed(model.nodes) for tensor in op.inputs}
    samples = []
    for position, tensor in enumerate(model.inputs):
        # Only a bit generator's raw stream is the same in every numpy release.
        levels = np.random.PCG64([number, position]).random_raw(tensor.size).astype(np.int64) & 255
        if number % 2:
            levels = 48 + np.abs(np.arange(tensor.size) * (number + 2) % 256 - 128) + levels // 8
        samples.append(_from_levels(levels, tensor, consumers).astype(tensor.type).reshape(tensor.shape))
    return samples


def _from_levels(levels: Array, tensor: Tensor, consumers: dict[Tensor, Operator]) -> Array:
    """Spreads levels from 0 to 255 over the values that mean something to the model."""
    if tensor.type == "bool":
        return levels >= 128
    if limit := _index_limit(tensor, consumers):
        return np.asarray(levels * min(limit, 1 << (8 * tensor.item_size - 1)) // 256)
    if tensor.type != "float32":
        return levels % _SMALL_COUNTS if tensor.item_size > 2 else _over_the_range(levels, tensor)
    while tensor in consumers and only_moves(consumers[tensor]):
        tensor = consumers[tensor].output
    if tensor not in consumers or not isinstance(consumers[tensor], Quantize):
        return levels / 128 - 1
    tensor, between_steps = consumers[tensor].output, np.arange(levels.size) % 4 / 4
    reals = (_over_the_range(levels, tensor) - tensor.zero_point + between_steps) * tensor.scale
    return np.asarray(np.clip(reals, np.finfo(np.float32).min, np.finfo(np.float32).max))


def _index_limit(tensor: Tensor, consumers: dict[Tensor, Operator]) -> int | None:
    """The length of the table that its values pick from. Keras's Embedding casts a float input first."""
    while op := consumers.get(tensor):
        if isinstance(op, Gather) and tensor is op.inputs[1]:
            return min(op.limits)
        if not only_moves(op) and not isinstance(op, Cast):
            break
        tensor = op.output
    return None


def _over_the_range(levels: Array, tensor: Tensor) -> Array:
    if tensor.item_size > 1:
        levels = levels * 256 + np.arange(levels.size) * 89 % 256
    return levels + np.iinfo(tensor.type).min
