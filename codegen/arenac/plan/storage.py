"""Says which tensors lie in another's bytes, so that the layers between them need no kernel."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from arenac.graph import Model, Operator, Tensor
from arenac.graph.movement import Reshape
from arenac.kernels import Layout
from arenac.passes import origins


@dataclass(frozen=True)
class Place:
    root: Tensor
    """The tensor that the buffer is made for."""
    offset: int = 0
    pixel_stride: int | None = None
    """If it has only some of each pixel's channels."""
    row_stride: int | None = None
    """If it has only some of each row's pixels."""

    @property
    def layout(self) -> Layout | None:
        return Layout(self.pixel_stride, self.row_stride) if self.pixel_stride or self.row_stride else None


@dataclass(frozen=True, eq=False)
class Storage:
    model: Model
    places: Mapping[Tensor, Place]
    layers: tuple[Operator, ...]
    """Those that need a kernel, in order."""

    @classmethod
    def of(cls, model: Model) -> "Storage":
        """Only reshapes share their bytes."""
        places = {tensor: Place(origin) for tensor, origin in origins(model).items()}
        return cls(model, places, tuple(op for op in model.nodes if not isinstance(op, Reshape)))

    def root(self, tensor: Tensor) -> Tensor:
        return self.places[tensor].root if tensor in self.places else tensor

    def offset(self, tensor: Tensor) -> int:
        return self.places[tensor].offset if tensor in self.places else 0

    @cached_property
    def layouts(self) -> dict[Tensor, Layout]:
        return {tensor: layout for tensor, place in self.places.items() if (layout := place.layout)}

    @cached_property
    def divided(self) -> frozenset[Tensor]:
        """The roots whose parts are tensors too."""
        return frozenset(place.root for tensor, place in self.places.items() if tensor.nbytes < place.root.nbytes)

    @cached_property
    def results(self) -> frozenset[Tensor]:
        return frozenset(map(self.root, self.model.outputs))

    @cached_property
    def readers(self) -> dict[Tensor, list[Operator]]:
        """Of each root, in order."""
        readers: dict[Tensor, list[Operator]] = defaultdict(list)
        for op in self.layers:
            for root in dict.fromkeys(map(self.root, op.inputs)):
                readers[root].append(op)
        return readers

    def may_be_partial(self, root: Tensor) -> bool:
        return root not in self.results and root not in self.divided and bool(self.readers[root])

    def stays_among(self, root: Tensor, outputs: Collection[Tensor]) -> bool:
        """Only the layers with these outputs need it."""
        return self.may_be_partial(root) and all(op.output in outputs for op in self.readers[root])
