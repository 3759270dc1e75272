"""Operators that the user binds to a C function and a numpy reference."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arenac.graph.model import Operator
from arenac.graph.tensor import Array, Tensor
from arenac.support.errors import OptionError


@dataclass(frozen=True)
class CustomLayer:
    """What a reference is told about the layer. Each tensor has a shape, a type, and perhaps a scale."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any]
    raw_options: bytes


@dataclass(frozen=True, eq=False)
class Binding:
    operator: str
    function: str
    """Its name in the user's files."""
    symbol: str
    """The C function's name in the firmware, where another model may bind the same operator."""
    files: Mapping[str, str]
    """The text of each C file and header, by its name."""
    load_reference: Callable[[], Callable[..., Any]]
    """Runs the user's Python file, the first time, and gives its function."""

    def results(self, layer: CustomLayer, inputs: Sequence[Array]) -> list[Array]:
        reference = self.load_reference()
        try:
            with np.errstate(all="ignore"):
                given = reference(layer, *(values.copy() for values in inputs))
            results = list(given) if isinstance(given, tuple | list) else [given]
            if len(results) != len(layer.outputs) or any(each is None for each in results):
                raise ValueError(f"it must return {len(layer.outputs)} array(s)")
            return [np.asarray(each).astype(tensor.dtype) for each, tensor in zip(results, layer.outputs, strict=True)]
        except Exception as error:
            raise OptionError(f"--custom {self.operator}: {self.function}() failed{failure(error)}") from error


def failure(error: BaseException) -> str:
    """Where in the user's Python it happened, and what."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    place = f" at {frames[0].filename}, line {frames[0].lineno}" if frames else ""
    return f"{place}: {type(error).__name__}: {error}"


@dataclass(frozen=True, eq=False)
class Custom(Operator):
    """One output of the layer. The others are computed too, and thrown away."""

    binding: Binding
    layer: CustomLayer
    position: int
