"""Compares a quantised model's values with the float model's, in the numpy reference."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenac.emit.ports import quantization
from arenac.graph import Array, Model, Operator, State, Tensor
from arenac.graph.fixed_point import round_half_away
from arenac.graph.movement import Rearrange, Reshape
from arenac.graph.tensor import limits
from arenac.reference import Values, evaluate
from arenac.reference.evaluation import evaluate_layer
from arenac.samples import Samples
from arenac.support.progress import counter

LAYER_SAMPLES = 64
"""A layer's error is a mean over all its values, so a few samples settle it."""


@dataclass
class NoiseMeter:
    signal: float = 0.0
    noise: float = 0.0
    largest_error: float = 0.0

    def add(self, exact: Array, found: Array) -> None:
        errors = found.astype(np.float64) - exact
        self.signal += float(np.square(exact, dtype=np.float64).sum())
        self.noise += float(np.square(errors).sum())
        self.largest_error = max(self.largest_error, float(np.abs(errors).max(initial=0)))

    @property
    def percent(self) -> float:
        """The RMS error as a share of the RMS value."""
        return 100 * math.sqrt(self.noise / (self.signal or self.noise or 1))


@dataclass(frozen=True)
class LayerLoss:
    index: int
    """The layer's number in the float file."""
    operator: str
    name: str
    own_error_percent: float
    """When it is given the float model's inputs, rounded."""
    total_error_percent: float
    """With what the layers before it lost."""


def real_values(tensor: Tensor, stored: Array) -> Array:
    scale, zero_point = quantization(tensor) or (1.0, 0)
    return (stored.astype(np.float64) - zero_point) * scale


def stored_values(tensor: Tensor, reals: Array) -> Array:
    if scaling := quantization(tensor):
        reals = np.clip(round_half_away(reals / np.float32(scaling[0])) + scaling[1], *limits(tensor.type))
    return np.asarray(reals, tensor.type).reshape(tensor.shape)


def _stored_inputs(model: Model, reals: Sequence[Array]) -> list[Array]:
    return [stored_values(tensor, array) for tensor, array in zip(model.inputs, reals, strict=True)]


def outputs_of(model: Model, samples: Samples, resets_state: bool, title: str, progress: bool) -> list[list[Array]]:
    """For each sample, the stored values of each output."""
    memory, outputs = dict[State, Array](), []
    with counter(title, len(samples), "sample", progress) as advance:
        for number in range(len(samples)):
            values = evaluate(model, _stored_inputs(model, samples.inputs(number)), {} if resets_state else memory)
            outputs.append([values[tensor] for tensor in model.outputs])
            advance(1)
    return outputs


def layer_losses(exact: Model, rounded: Model, samples: Samples, resets_state: bool, progress: bool) -> list[LayerLoss]:
    """The layers that both models have, with the largest error of their own first."""
    count = min(len(samples), LAYER_SAMPLES)
    is_sequence = not resets_state and any(op.states for op in exact.nodes)
    numbers = range(count) if is_sequence else np.linspace(0, len(samples) - 1, count).astype(int).tolist()
    memories: list[dict[State, Array]] = [{}, {}, {}]
    own, total = defaultdict[Operator, NoiseMeter](NoiseMeter), defaultdict[Operator, NoiseMeter](NoiseMeter)
    twins: dict[Tensor, tuple[Operator, Tensor]] = {}
    with counter("comparing layers", count, "sample", progress) as advance:
        for number in numbers:
            memories = memories if is_sequence else [{}, {}, {}]
            inputs = _stored_inputs(rounded, samples.inputs(number))
            truth, found = evaluate(exact, samples.inputs(number), memories[0]), evaluate(rounded, inputs, memories[1])
            twins = twins or _twins(exact, rounded, truth, found)
            corrected = Values(zip(rounded.inputs, inputs, strict=True))
            for op in rounded.nodes:
                states = (memories[2].setdefault(state, state.initial.copy()) for state in op.states)
                corrected[op.output] = evaluate_layer(op, corrected, *states)
                if op.output in twins:
                    layer, twin = twins[op.output]
                    own[layer].add(truth[twin], real_values(op.output, corrected[op.output]))
                    total[layer].add(truth[twin], real_values(op.output, found[op.output]))
                    corrected[op.output] = stored_values(op.output, truth[twin])
            advance(1)
    losses = [LayerLoss(op.index, op.name, op.output.name, own[op].percent, total[op].percent) for op in own]
    return sorted(losses, key=lambda loss: -loss.own_error_percent)


def _twins(exact: Model, rounded: Model, truth: Values, found: Values) -> dict[Tensor, tuple[Operator, Tensor]]:
    """Maps tensors of the quantised model to a layer of the float model, and its tensor with the same values.

    Both quantisers keep names, except at the outputs. A layer's parts and layouts share a name, so the nearest wins.
    """
    by_name = defaultdict(list)
    for tensor in (op.output for op in rounded.nodes):
        by_name[tensor.name].append(tensor)
    outputs = dict(zip(exact.outputs, rounded.outputs, strict=True))
    candidates = defaultdict[Operator, list[tuple[Tensor, Tensor]]](list)
    for twin, op in _layer_results(exact).items():
        named = [*by_name[twin.name], *([outputs[twin]] if twin in outputs else [])]
        candidates[op] += [(tensor, twin) for tensor in named if tensor.shape == twin.shape]

    def distance(pair: tuple[Tensor, Tensor]) -> float:
        meter = NoiseMeter()
        meter.add(truth[pair[1]], real_values(pair[0], found[pair[0]]))
        return meter.percent

    nearest = {op: min(pairs, key=distance) for op, pairs in candidates.items() if pairs}
    return {tensor: (op, twin) for op, (tensor, twin) in nearest.items()}


def _layer_results(model: Model) -> dict[Tensor, Operator]:
    """Each float layer's output, and what holds the same values after reshapes, transposes and fused layers."""
    last_parts = {op.index: op for op in model.nodes if not isinstance(op, Reshape | Rearrange)}
    results = {op.output: op for op in last_parts.values() if op.output.type == "float32"}
    for op in model.nodes:
        if isinstance(op, Reshape | Rearrange) and op.input in results and op.input.size == op.output.size:
            results[op.output] = results[op.input]
    return results
