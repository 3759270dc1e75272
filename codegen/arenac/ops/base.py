"""What all operators share: the base class, and the rules that a node must meet to become one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.support.units import format_shape

EVERY_INPUT = range(1 << 31)
APPROXIMATION = 1 / 128
"""TFLite's interpolations are kept, bit for bit, while their error stays within this share of the output's range."""

Rule = Callable[[Node], str | None]
"""Its docstring is the rule as the user reads it. It returns what broke the rule, or None."""


class UnsupportedError(Exception):
    """A node meets its rules, but its shapes or values do not agree with each other."""


class FixedPointError(UnsupportedError):
    """The fixed-point kernel would be wrong for this layer's scales or sizes, so the layer is computed in floats."""


class OutputShapeError(UnsupportedError):
    """The stored shape of an output is not the one that the inputs give. validate() mends it, and parses again."""

    def __init__(self, shapes: Mapping[int, tuple[int, ...]]) -> None:
        super().__init__(f"its outputs should be {', '.join(map(format_shape, shapes.values()))}")
        self.shapes = shapes


@dataclass(frozen=True, eq=False)
class State:
    """Values that last from one run to the next."""

    name: str
    initial: Array


@dataclass(frozen=True, eq=False)
class Operator(ABC):
    index: int
    """The layer's number in the file."""
    name: str
    """TFLite's name for it."""
    inputs: tuple[Tensor, ...]
    """The operands that a kernel reads as tensors. Weights and axes are fields of their own."""
    output: Tensor
    part: int = field(default=0, kw_only=True)
    """Tells apart the operators that one layer of the file becomes."""
    states: tuple[State, ...] = field(default=(), kw_only=True)
    """What it reads and changes in place. Their arrays follow the inputs of evaluate(), which changes them too."""

    @property
    def input(self) -> Tensor:
        return self.inputs[0]

    @property
    def macs(self) -> int:
        return 0

    @property
    def work(self) -> int:
        """Its innermost steps, whether they multiply or not."""
        return self.macs

    @abstractmethod
    def evaluate(self, *inputs: Array) -> Array:
        """The values that the C must give: those of TFLite Micro's reference kernel, wherever that is right."""


Parse = Callable[[Node], Operator | Sequence[Operator]]


@dataclass(frozen=True)
class Parser:
    """How one TFLite operator becomes one `Operator`, or several. Others of the same name take other types."""

    name: str
    required_inputs: int
    rules: Sequence[Rule]
    parse: Parse
    """Called only when all rules hold."""
    types: tuple[str, ...] = ("int8",)
    """Those of the first input that it is meant for. Empty for any."""
    takes_empty: bool = False
    """An input may have no elements."""
    carried: Container[int] = ()
    """The inputs whose stored values reach the outputs unchanged, and so must first get the outputs' scale."""


def option(node: Node, key: str) -> Any:
    if key not in node.options:
        raise UnsupportedError(f"the option {key} is missing")
    return node.options[key]


def require_output_shape(node: Node, shape: Sequence[int], position: int = 0) -> None:
    if position >= len(node.outputs):
        raise UnsupportedError(f"it needs {position + 1} outputs (found {len(node.outputs)})")
    if node.outputs[position].shape != tuple(shape):
        raise OutputShapeError({position: tuple(map(int, shape))})


def require_output_shapes(node: Node, shapes: Sequence[tuple[int, ...]]) -> None:
    if len(shapes) != len(node.outputs):
        raise UnsupportedError(f"it needs {len(shapes)} outputs (found {len(node.outputs)})")
    if [tensor.shape for tensor in node.outputs] != list(shapes):
        raise OutputShapeError(dict(enumerate(shapes)))


def has_one_scale(tensor: Tensor) -> bool:
    if tensor.quantization is None or tensor.quantization.scales.size != 1 or "int" not in tensor.type:
        return False
    limits = np.iinfo(tensor.dtype)
    return bool(0 < tensor.scale < np.inf and limits.min <= tensor.zero_point <= limits.max)


def differ_in_scale(first: Tensor, second: Tensor) -> bool:
    """Some stored value means another step in the second tensor than in the first."""
    if first.type != second.type or first.type not in ("int8", "uint8", "int16"):
        return False
    if not has_one_scale(first) or not has_one_scale(second):
        return False
    drift = abs(first.scale / second.scale - 1) * 256.0**first.item_size
    return first.zero_point != second.zero_point or drift >= 0.5


def not_int8(*tensors: Tensor) -> str | None:
    if any(tensor.type != "int8" for tensor in tensors):
        return " and ".join(dict.fromkeys(tensor.type for tensor in tensors))
    return None if all(map(has_one_scale, tensors)) else "int8 without one valid scale and zero point"


def int8_activations(node: Node) -> str | None:
    """Input and output must be quantised int8"""
    return not_int8(node.input(0), node.output)


def image_input(node: Node) -> str | None:
    """The input must be batch x height x width x channels"""
    return None if len(node.input(0).shape) == 4 else format_shape(node.input(0).shape)


def constant_parameters(node: Node) -> str | None:
    """Every input but the first must be a constant"""
    computed = [tensor for tensor in node.inputs[1:] if tensor is not None and tensor.data is None]
    return f"{computed[0].name!r}, which is computed" if computed else None


def integer_parameter(node: Node) -> str | None:
    """The second input must be int32 or int64"""
    return None if node.input(1).type in ("int32", "int64") else node.input(1).type


def constant(node: Node, position: int) -> Array:
    data = node.input(position).data
    assert data is not None
    return data
