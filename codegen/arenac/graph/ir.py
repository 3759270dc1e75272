"""Immutable tensors, nodes and graphs. Tensors compare by identity."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NodeT = TypeVar("NodeT")

MAX_TENSOR_ELEMENTS = 1 << 26
MAX_RANK = 6
NUMERIC_TYPES = ("bool", *(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")), "float32")
"""Those that a tensor may have on the chip."""
STORED_TYPES = (*NUMERIC_TYPES, "int4", "float16", "float64")
"""Those whose values arenac can read."""
CUSTOM = "CUSTOM "
"""Followed by its name in quotes, this is the `operator` of a custom node."""


@dataclass(frozen=True, eq=False)
class Quantization:
    """real = scale * (stored - zero point), for the whole tensor or for each index along `axis`."""

    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    axis: int


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: tuple[int, ...]
    type: str
    """TFLite's name in lower case, which for numbers is also numpy's."""
    quantization: Quantization | None = None
    data: Array | None = None
    """The values of a constant."""
    part_of: "tuple[Tensor, Array] | None" = None
    """If it is some of another tensor's channels: that tensor, and their numbers."""
    is_variable: bool = False
    """The layer that reads it also changes it, and it lasts from one run to the next."""
    open_axes: tuple[int, ...] = ()
    """Those that the model was exported without a size for."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of its values on the PC, where each int4 has a byte of its own."""
        return np.dtype("int8" if self.type == "int4" else self.type)

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def item_size(self) -> int:
        return self.dtype.itemsize

    @cached_property
    def nbytes(self) -> int:
        return self.size * self.item_size

    @property
    def scale(self) -> float:
        assert self.quantization is not None
        return float(self.quantization.scales[0])

    @property
    def zero_point(self) -> int:
        assert self.quantization is not None
        return int(self.quantization.zero_points[0])


@dataclass(frozen=True, eq=False)
class Node:
    """An operator as the file states it, not yet validated."""

    index: int
    """The layer's number. Inside a loop or a branch, it is that of the layer that holds it."""
    operator: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any]
    once: bool = False
    """It comes from CALL_ONCE, and runs before the first run only."""
    subgraphs: "tuple[Graph[Node], ...]" = ()
    """A WHILE's condition and body, or an IF's two branches."""
    custom_options: bytes = b""
    """As stored. If they are a FlexBuffers map, `options` holds its entries."""

    @property
    def custom_name(self) -> str | None:
        return ast.literal_eval(self.operator.removeprefix(CUSTOM)) if self.operator.startswith(CUSTOM) else None

    def input(self, position: int) -> Tensor:
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor

    def optional_input(self, position: int) -> Tensor | None:
        return self.inputs[position] if position < len(self.inputs) else None

    @property
    def output(self) -> Tensor:
        return self.outputs[0]


@dataclass(frozen=True, eq=False)
class Graph(Generic[NodeT]):
    """Nodes in an order in which they can run."""

    name: str
    nodes: tuple[NodeT, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    input_names: tuple[str | None, ...] = ()
    output_names: tuple[str | None, ...] = ()
    """In the model's signature, if it has one."""
