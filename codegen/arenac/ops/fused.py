"""The activation that a layer applies to its own output, as the range of values that it lets through."""

import numpy as np
from numpy.typing import ArrayLike

from arenac.graph import Node, Tensor
from arenac.ops.fixed_point import Multiplier, Requantization, round_half_away

RELUS = {"RELU": (0.0, np.inf), "RELU6": (0.0, 6.0), "RELU_N1_TO_1": (-1.0, 1.0)}
BOUNDS = {"NONE": (-np.inf, np.inf), **RELUS}


def activation_of(node: Node) -> str:
    return str(node.options.get("fused_activation_function", "NONE"))


def known_activation(node: Node) -> str | None:
    """A fused activation must be RELU, RELU6 or RELU_N1_TO_1"""
    return None if activation_of(node) in BOUNDS else activation_of(node)


def no_activation(node: Node) -> str | None:
    """It must have no fused activation"""
    return None if activation_of(node) == "NONE" else activation_of(node)


def quantized_range(tensor: Tensor, bounds: tuple[float, float]) -> tuple[int, int]:
    """The tensor's stored values that lie between two real numbers."""
    with np.errstate(over="ignore"):
        steps = round_half_away(np.array(bounds, np.float32) / np.float32(tensor.scale))
    limits = np.iinfo(tensor.type)
    low, high = np.clip(steps + tensor.zero_point, limits.min, limits.max)
    return int(low), int(high)


def activation_range(node: Node) -> tuple[int, int]:
    """The values of a quantised output that the fused activation lets through."""
    return quantized_range(node.output, BOUNDS[activation_of(node)])


def plain_activation_range(node: Node) -> tuple[float, float]:
    """The same for an output without a scale. Even without an activation, a float is kept finite."""
    low, high = BOUNDS[activation_of(node)]
    if node.output.type == "float32":
        largest = float(np.finfo(np.float32).max)
        return max(low, -largest), min(high, largest)
    limits = np.iinfo(node.output.type)
    return max(low, limits.min), min(high, limits.max)


def output_requantization(node: Node, factors: ArrayLike) -> Requantization:
    return Requantization(Multiplier.from_real(factors), node.output.zero_point, *activation_range(node))
