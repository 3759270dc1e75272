"""Collects the steps of a model while its nodes are read. What depends on no input is computed on the way."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenac.graph import Array, Tensor, moves
from arenac.graph.layer import Definition, Layer, UnsupportedError
from arenac.graph.rules import require_possible_shape
from arenac.readers.builder import FOLDS_PER_STORED_VALUE, FREE_FOLDS, ModelBuilder
from arenac.readers.onnx.steps import Levels, Step, built_step
from arenac.support.errors import ModelError

MAX_STEPS = 100_000


@dataclass(frozen=True)
class Origin:
    """The node that is being read."""

    index: int = 0
    name: str = ""
    tensor_name: str = ""
    opset: int = 0
    outputs: int = 1


class Network:
    def __init__(self, keeps_state: bool) -> None:
        self.keeps_state = keeps_state
        self.origin = Origin()
        self.has_infinity = False
        """A constant so far has one, as an attention mask does."""
        self.builder = ModelBuilder()
        self.steps: list[Step] = []
        self.grids: dict[Tensor, Array] = {}
        """For a float constant that the file stores as integers, the scale of each of its elements."""
        self.unreshaped: dict[tuple[Tensor, tuple[int, ...]], tuple[Tensor, tuple[int, ...]]] = {}
        """For a tensor and its order of axes, those that a reshape had to move it from."""
        self._moved: dict[tuple[Tensor, Hashable], Tensor] = {}

    def layer(self, inputs: Sequence[Tensor | None], output: Tensor, name: str | None = None) -> Layer:
        return Layer(self.origin.index, name or self.origin.name, tuple(inputs), (output,))

    def blank(self, type_name: str, shape: tuple[int, ...] = ()) -> Tensor:
        return Tensor(self.origin.tensor_name, shape, type_name)

    def stored(self, name: str, values: Array) -> Tensor:
        """A constant of the file."""
        self.builder.allowance += FOLDS_PER_STORED_VALUE * values.size
        self.has_infinity |= values.dtype.kind == "f" and bool(np.isinf(values).any())
        return self._constant(name, values)

    def derived(self, values: Array, grid: Array | None = None) -> Tensor:
        """A constant that follows from others. `values` may be a view that takes no memory yet."""
        require_possible_shape(values.shape)
        self.pay(values.size)
        tensor = self._constant(self.origin.tensor_name, values)
        if grid is not None:
            self.grids[tensor] = np.broadcast_to(grid, values.shape)
        return tensor

    def _constant(self, name: str, values: Array) -> Tensor:
        tensor = Tensor(name, values.shape, values.dtype.name, data=np.asarray(values, order="C"))
        self.builder.paid_in.add(tensor)
        return tensor

    def pay(self, count: int) -> None:
        """Call it before making so many values."""
        self.builder.allowance -= max(count, 0)
        if self.builder.allowance < 0:
            raise ModelError(
                f"layer {self.origin.index}, {self.origin.name}, makes a constant of {count:,} values. The limit for "
                f"all that depends on no input is {FREE_FOLDS:,} values, plus {FOLDS_PER_STORED_VALUE} for each that "
                "the file stores. Check the model's shapes"
            )

    def emit(
        self,
        definitions: Definition | Sequence[Definition],
        inputs: Sequence[Tensor | None],
        *parameters: Any,
        type_name: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        """The output has the first input's type, unless one is given."""
        if (first := inputs[0]) is None:
            raise UnsupportedError("an input is missing")
        layer = self.layer(inputs, self.blank(type_name or first.type), name)
        return self.add(
            built_step(layer, [definitions] if isinstance(definitions, Definition) else definitions, parameters)
        )

    def add(self, step: Step) -> Tensor:
        require_possible_shape(step.output.shape)
        if not step.output.size:
            return self.derived(np.zeros(step.output.shape, step.output.dtype))
        if all(tensor.data is not None for tensor in step.inputs) and not any(op.states for op in step.operators):
            return self.builder.add([step.output], step.operators)[0]
        if len(self.steps) >= MAX_STEPS:
            raise ModelError(
                f"layer {self.origin.index}, {self.origin.name}, brings the model to over {MAX_STEPS:,} layers"
            )
        self.steps.append(step)
        return step.output

    def converted(self, tensor: Tensor, levels: Levels) -> Tensor:
        """Quantises a computed float tensor, or dequantises one of integers."""
        output = self.blank(levels.type if tensor.type == "float32" else "float32", tensor.shape)
        return self.add(Step(self.layer([tensor], output), levels=levels))

    def moved(self, tensor: Tensor, key: Hashable, view: Callable[[Array], Array], name: str | None = None) -> Tensor:
        """`view` gives a numpy view. The same `key` must mean the same view, which is then made only once."""
        if (tensor, key) not in self._moved:
            if tensor.data is not None:
                grid = self.grids.get(tensor)
                result = self.derived(np.asarray(view(tensor.data)), None if grid is None else view(grid))
            else:
                shape = view(np.broadcast_to(False, tensor.shape)).shape
                layer = self.layer([tensor], self.blank(tensor.type), name)
                result = self.add(built_step(layer, [moves.VIEW], (shape, view)))
            self._moved[tensor, key] = result
        return self._moved[tensor, key]

    def renamed(self, tensor: Tensor, shape: Sequence[int]) -> Tensor:
        shape = tuple(shape)
        return tensor if shape == tensor.shape else self.moved(tensor, ("shape", shape), lambda x: x.reshape(shape))
