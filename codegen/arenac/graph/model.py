"""A model is a list of operators over tensors."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from arenac.graph.tensor import Array, Tensor


@dataclass(frozen=True, eq=False)
class State:
    """Values that last from one run to the next."""

    name: str
    initial: Array

    @cached_property
    def pattern(self) -> Array:
        """The fewest bytes that make the initial ones: each of its rows, repeated, fills an equal part of them."""
        parts = {1, len(self.initial) if self.initial.ndim else 1}
        stored = np.frombuffer(self.initial.tobytes(), np.uint8)
        return min((_period(stored.reshape(count, -1)) for count in sorted(parts)), key=np.size)


def _period(rows: Array) -> Array:
    """The first columns, if the others repeat them."""
    columns = rows.T.tobytes()
    distance = columns.find(columns[: len(columns) // 2], 1)
    repeats = distance > 0 and columns[distance:] == columns[:-distance]
    return rows[:, : math.lcm(distance, len(rows)) // len(rows)] if repeats else rows


@dataclass(frozen=True, eq=False)
class Operator:
    index: int
    """The layer's number in the file."""
    name: str
    """What the file calls it. It is only shown to the user: the class and its fields say what it does."""
    inputs: tuple[Tensor, ...]
    """The operands that a kernel reads as tensors. Weights and axes are fields of their own."""
    output: Tensor
    part: int = field(default=0, kw_only=True)
    """Tells apart the operators that one layer of the file becomes."""
    states: tuple[State, ...] = field(default=(), kw_only=True)
    """What it reads and changes in place."""

    @property
    def input(self) -> Tensor:
        return self.inputs[0]

    @property
    def macs(self) -> int:
        return 0

    @property
    def work(self) -> int:
        """The number of its innermost steps, whether they multiply or not."""
        return self.macs


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    nodes: tuple[Operator, ...]
    """In an order in which they can run."""
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    input_names: tuple[str | None, ...] = ()
    output_names: tuple[str | None, ...] = ()
    """The names in the model's signature, if it has one."""
    external_digest: bytes = b""
    """Of the weights that lie in other files than the model's own."""
