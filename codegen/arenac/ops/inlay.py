"""A pad in two halves, for a plan that lets the layer before it write straight into the padded tensor."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array
from arenac.ops.base import Operator


@dataclass(frozen=True, eq=False)
class Background(Operator):
    """One value throughout. It has no input."""

    value: float

    def evaluate(self, *inputs: Array) -> Array:
        return np.full(self.output.shape, self.value, self.output.dtype)


@dataclass(frozen=True, eq=False)
class Inlay(Operator):
    """The first input, with the second in the place of a part of it. It never has a kernel."""

    corner: tuple[int, ...]

    def evaluate(self, *inputs: Array) -> Array:
        result, part = inputs[0].copy(), inputs[1]
        result[tuple(slice(at, at + n) for at, n in zip(self.corner, part.shape, strict=True))] = part
        return result
