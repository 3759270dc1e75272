"""The range of stored values that a fused activation lets through."""

import numpy as np
from numpy.typing import ArrayLike

from arenac.graph.fixed_point import Multiplier, Requantization, round_half_away
from arenac.graph.layer import Layer
from arenac.graph.tensor import Tensor


def quantized_range(tensor: Tensor, bounds: tuple[float, float]) -> tuple[int, int]:
    """The tensor's stored values that lie between two real numbers."""
    with np.errstate(over="ignore"):
        steps = round_half_away(np.array(bounds, np.float32) / np.float32(tensor.scale))
    limits = np.iinfo(tensor.type)
    low, high = np.clip(steps + tensor.zero_point, limits.min, limits.max)
    return int(low), int(high)


def activation_range(layer: Layer) -> tuple[int, int]:
    """The values of a quantised output that the fused activation lets through."""
    return quantized_range(layer.output, layer.activation.bounds)


def plain_activation_range(layer: Layer) -> tuple[float, float]:
    """The clamp of an output without a scale. A float is kept finite even without an activation."""
    low, high = layer.activation.bounds
    if layer.output.type == "float32":
        largest = float(np.finfo(np.float32).max)
        return max(low, -largest), min(high, largest)
    limits = np.iinfo(layer.output.type)
    return max(low, limits.min), min(high, limits.max)


def output_requantization(layer: Layer, factors: ArrayLike) -> Requantization:
    return Requantization(Multiplier.from_real(factors), layer.output.zero_point, *activation_range(layer))
