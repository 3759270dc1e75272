"""Removes the channels that never change, or that nothing uses. Training often leaves many. No output bit changes.

The range of each channel is carried through the model. A convolution adds its constant inputs to its bias, and a
layer whose own channel is constant needs no weights for it. What then meets only weights of zero is dropped.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.accumulation import IntegerArithmetic
from arenac.graph.convolution import Convolution, Depthwise, WeightedSum
from arenac.graph.fixed_point import INT32_MAX, Multiplier
from arenac.graph.movement import Reshape
from arenac.graph.pooling import Pool

Range = tuple[Array, Array]
"""The lowest and the highest value of each channel."""

_WORD = 4


def prune_channels(model: Model) -> Model:
    model = _without_constant_products(model)
    kept = _kept_channels(model)
    narrowed = {tensor: _narrowed(tensor, channels) for tensor, channels in kept.items()}
    return replace(model, nodes=tuple(_rewritten(op, kept, narrowed) for op in model.nodes)) if kept else model


def _channels(tensor: Tensor) -> int:
    return tensor.shape[-1] if tensor.shape else 1


def _reads_channels(op: Operator) -> bool:
    """A dense layer may instead take several pixels as one row."""
    return isinstance(op, Convolution) and op.is_plain_int8 and op.input_image[3] == _channels(op.input)


def _passes_channels(op: Operator) -> bool:
    """Each output channel depends on the input channel of its number alone."""
    is_int8 = (
        op.is_plain_int8 if isinstance(op, Depthwise) else isinstance(op, Pool | Reshape) and op.output.type == "int8"
    )
    return is_int8 and _channels(op.input) == _channels(op.output)


def _without_constant_products(model: Model) -> Model:
    ranges: dict[Tensor, Range] = {}
    nodes = []
    for op in model.nodes:
        known = ranges.get(op.input) if op.inputs else None
        if isinstance(op, WeightedSum) and op.is_plain_int8 and op.channels == _channels(op.output):
            count = op.input_image[3]
            fits = known is not None and len(known[0]) == count
            low, high = known if known and fits else (np.full(count, -128), np.full(count, 127))
            op, ranges[op.output] = _folded(op, low, high)
        elif known and _passes_channels(op):
            bounds = (op.low, op.high) if isinstance(op, Pool) else (-128, 127)
            ranges[op.output] = np.clip(known[0], *bounds), np.clip(known[1], *bounds)
        nodes.append(op)
    return replace(model, nodes=tuple(nodes))


def _folded(op: WeightedSum, low: Array, high: Array) -> tuple[WeightedSum, Range]:
    low, high = low - op.input.zero_point, high - op.input.zero_point
    if op.reaches_padding:
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    if isinstance(op, Depthwise):
        low, high = (np.repeat(each, op.depth_multiplier)[:, None] for each in (low, high))
    positive, negative = (part.sum((1, 2), np.int64) for part in (np.maximum(op.weights, 0), np.minimum(op.weights, 0)))
    lowest = op.bias + (positive * low + negative * high).sum(1)
    highest = op.bias + (positive * high + negative * low).sum(1)
    scaling = op.requantization
    is_monotonic = np.maximum(-lowest, highest) <= (INT32_MAX - 128) >> scaling.multiplier.left_shift
    least = np.where(is_monotonic, scaling.apply(lowest), scaling.low)
    most = np.where(is_monotonic, scaling.apply(highest), scaling.high)

    is_constant = is_monotonic & (least == most)
    drops = np.broadcast_to(is_constant[:, None] | (is_monotonic[:, None] & (low == high)), positive.shape)
    if drops.any():
        bias = np.where(is_constant, lowest, op.bias + ((positive + negative) * low * drops).sum(1))
        op = replace(op, weights=op.weights * ~drops[:, None, None, :], bias=bias)
    return op, (least, most)


def _kept_channels(model: Model) -> dict[Tensor, Array]:
    """For the tensors that lose some. Tensors that pass channels on to each other keep the same ones."""
    readers: dict[Tensor, list[Operator]] = defaultdict(list)
    source: dict[Tensor, Tensor] = {}
    for op in model.nodes:
        for tensor in op.inputs:
            readers[tensor].append(op)
        if isinstance(op, Convolution) and op.is_plain_int8 and op.channels == _channels(op.output):
            source[op.output] = op.output
        elif _passes_channels(op) and op.input in source:
            source[op.output] = source[op.input]

    families: dict[Tensor, list[Tensor]] = defaultdict(list)
    for tensor, first in source.items():
        families[first].append(tensor)
    kept: dict[Tensor, Array] = {}
    for family in reversed(families.values()):
        users = [op for tensor in family for op in readers[tensor] if not _passes_channels(op)]
        if not set(family) & set(model.outputs) and all(map(_reads_channels, users)):
            used = np.zeros(_channels(family[0]), bool)
            for op in users:
                assert isinstance(op, WeightedSum)
                used |= op.weights[kept.get(op.output, slice(None))].any((0, 1, 2))
            # Pixels that are whole words stay so, since kernels load them as such.
            spare = max(-used.sum() % _WORD if used.size % _WORD == 0 else 0, _WORD * (not used.any()))
            used[np.flatnonzero(~used)[:spare]] = True
            kept |= {} if used.all() else dict.fromkeys(family, np.flatnonzero(used))
    return kept


def _narrowed(tensor: Tensor, channels: Array) -> Tensor:
    return replace(tensor, shape=(*tensor.shape[:-1], len(channels)), part_of=(tensor, channels))


def _rewritten(op: Operator, kept: dict[Tensor, Array], narrowed: dict[Tensor, Tensor]) -> Operator:
    if isinstance(op, Convolution) and op.input in kept:
        op = replace(op, weights=op.weights[..., kept[op.input]])
    if isinstance(op, WeightedSum) and op.output in kept:
        assert isinstance(op.arithmetic, IntegerArithmetic)
        channels = kept[op.output]
        factors = np.broadcast_to(op.arithmetic.factors, op.channels)[channels]
        scaling = replace(op.arithmetic, factors=factors, multiplier=Multiplier.from_real(factors))
        groups = len(channels) if isinstance(op, Depthwise) else 1
        op = replace(op, weights=op.weights[channels], bias=op.bias[channels], arithmetic=scaling, groups=groups)
    inputs = tuple(narrowed.get(tensor, tensor) for tensor in op.inputs)
    return replace(op, inputs=inputs, output=narrowed.get(op.output, op.output))
