"""A layer together with how it was built, so that it can be built again with other operands."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from arenac.graph import Operator, Quantization, Tensor
from arenac.graph.layer import Definition, Layer
from arenac.graph.movement import Reshape
from arenac.readers.layers import build_layer


class Levels(NamedTuple):
    """The real numbers that a type holds, with one scale and zero point."""

    type: str
    scale: float
    zero_point: int

    @property
    def signed(self) -> "Levels":
        return Levels("int8", self.scale, self.zero_point - 128) if self.type == "uint8" else self

    def label(self, tensor: Tensor) -> Tensor:
        """A new tensor of the same name and shape."""
        scaling = Quantization(np.array([self.scale], np.float32), np.array([self.zero_point]), 0)
        return Tensor(tensor.name, tensor.shape, self.type, scaling)


def levels_of(tensor: Tensor) -> Levels:
    return Levels(tensor.type, tensor.scale, tensor.zero_point)


@dataclass(frozen=True, eq=False)
class Step:
    layer: Layer
    operators: Sequence[Operator] = ()
    definitions: Sequence[Definition] = ()
    parameters: tuple[Any, ...] = ()
    levels: Levels | None = None
    """Set if it converts between floats and these. It gets its operators when the layers around it are known."""

    @property
    def inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.layer.inputs if tensor is not None]

    @property
    def output(self) -> Tensor:
        return self.layer.output

    @property
    def operator(self) -> Operator | None:
        return self.operators[0] if len(self.operators) == 1 else None

    def rebuilt(self, **changes: Any) -> "Step":
        return built_step(replace(self.layer, **changes), self.definitions, self.parameters)


def built_step(layer: Layer, definitions: Sequence[Definition], parameters: tuple[Any, ...] = ()) -> Step:
    outputs, operators = build_layer(layer, definitions, lambda: parameters)
    return Step(replace(layer, outputs=outputs), operators, definitions, parameters)


def step_of(op: Operator) -> Step:
    return Step(Layer(op.index, op.name, op.inputs, (op.output,)), [op])


def renaming(layer: Layer, source: Tensor, output: Tensor) -> Step:
    return step_of(Reshape(layer.index, layer.name, (source,), output))


def needed_steps(steps: Sequence[Step], outputs: Iterable[Tensor]) -> list[Step]:
    wanted, needed = set(outputs), []
    for step in reversed(steps):
        if step.output in wanted:
            wanted.update(step.inputs)
            needed.append(step)
    return needed[::-1]


def readers_of(steps: Iterable[Step]) -> dict[Tensor, list[Step]]:
    readers = defaultdict(list)
    for step in steps:
        for tensor in dict.fromkeys(step.inputs):
            readers[tensor].append(step)
    return readers
