"""Who writes and who reads each tensor."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.movement import Reshape


class Wiring:
    def __init__(self, model: Model) -> None:
        self.outputs = set(model.outputs)
        self.writers = {op.output: op for op in model.nodes}
        self.readers: dict[Tensor, list[Operator]] = defaultdict(list)
        for op in model.nodes:
            for tensor in dict.fromkeys(op.inputs):
                self.readers[tensor].append(op)

    def only_reader(self, tensor: Tensor) -> Operator | None:
        readers = self.readers[tensor]
        return readers[0] if len(readers) == 1 and tensor not in self.outputs else None

    def source(self, tensor: Tensor) -> Operator | None:
        """The layer that computes its bytes."""
        while isinstance(op := self.writers.get(tensor), Reshape):
            tensor = op.input
        return op


def origins(model: Model) -> dict[Tensor, Tensor]:
    """For the result of each reshape, the tensor whose bytes it renames."""
    origin: dict[Tensor, Tensor] = {}
    for op in model.nodes:
        if isinstance(op, Reshape):
            origin[op.output] = origin.get(op.input, op.input)
    return origin


def rewritten(model: Model, changes: Mapping[Operator, Iterable[Operator]]) -> Model:
    return replace(model, nodes=tuple(new for op in model.nodes for new in changes.get(op, (op,))))


def reshape(layer: Operator, source: Tensor, output: Tensor) -> Reshape:
    return Reshape(layer.index, "RESHAPE", (source,), output)


def without_ones(shape: Iterable[int]) -> list[int]:
    return [extent for extent in shape if extent != 1]
