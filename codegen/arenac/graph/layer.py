"""What a reader hands over for one layer of a file, and how a family defines the operators that it becomes."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from arenac.graph.model import Operator
from arenac.graph.tensor import Array, Shape, Tensor
from arenac.support.units import format_shape

EVERY_INPUT = range(1 << 31)
APPROXIMATION = 1 / 128
"""TFLite's interpolations are kept, bit for bit, while their error stays within this share of the output's range."""


class UnsupportedError(Exception):
    """A layer breaks a rule, or its shapes or values do not agree with each other."""


class FixedPointError(UnsupportedError):
    """The fixed-point kernel would be wrong for this layer's scales or sizes, so the layer is computed in floats."""


class Activation(Enum):
    """A function that a layer applies to its own output. For a clamp, the value is its bounds."""

    NONE = (-math.inf, math.inf)
    RELU = (0.0, math.inf)
    RELU6 = (0.0, 6.0)
    RELU_N1_TO_1 = (-1.0, 1.0)
    TANH = "tanh"
    OTHER = "other"

    @property
    def bounds(self) -> tuple[float, float]:
        return self.value if isinstance(self.value, tuple) else (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Layer:
    """The tensors of one layer. The shapes of its outputs may be wrong until a Definition has inferred them."""

    index: int
    """The layer's number. Inside a loop or a branch, it is that of the layer that holds it."""
    name: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    activation: Activation = field(default=Activation.NONE, kw_only=True)

    def input(self, position: int) -> Tensor:
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor

    def optional_input(self, position: int) -> Tensor | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def constant(self, position: int) -> Array:
        data = self.input(position).data
        assert data is not None
        return data

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def head(self, inputs: int = 1) -> tuple[int, str, tuple[Tensor, ...], Tensor]:
        """The first fields of an operator that reads so many of the inputs, and writes the output."""
        return self.index, self.name, tuple(map(self.input, range(inputs))), self.output


Rule = Callable[[Any], str | None]
"""Takes a layer. Its docstring is the rule as the user reads it, and it returns what broke the rule, or None."""


def same_shape(layer: Layer, *_: object) -> Shape:
    return layer.input(0).shape


def broadcast_shape(layer: Layer, *_: object) -> Shape:
    return broadcast([tensor.shape for tensor in layer.inputs if tensor is not None])


def broadcast(shapes: Sequence[Shape]) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise UnsupportedError(f"inputs of {' and '.join(map(format_shape, shapes))} do not broadcast") from None


@dataclass(frozen=True)
class Definition:
    """How a layer of some types becomes operators. `shape` and `build` take the layer, and then its parameters."""

    build: Callable[..., Operator | Sequence[Operator]]
    """Called only when all rules hold, and the outputs have their shapes."""
    rules: Sequence[Rule] = ()
    types: tuple[str, ...] = ()
    """The types of the first input that it is meant for. Empty for any."""
    shape: Callable[..., Shape | list[Shape]] = same_shape
    """Gives the shape of the output, or a list for several."""
    inputs: int = 1
    """How many it needs at least."""
    takes_empty: bool = False
    """An input may have no elements."""
    carried: Container[int] = ()
    """The inputs whose stored values reach the outputs unchanged, and so must first get the outputs' scale."""
