"""Custom operators that the user binds to a C function and a numpy reference."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from arenac.graph import Array, Node, Tensor
from arenac.graph.ir import CUSTOM, NUMERIC_TYPES
from arenac.ops import base
from arenac.ops.base import Operator, Parser
from arenac.support.errors import OptionError


@dataclass(frozen=True)
class Layer:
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

    def results(self, layer: Layer, inputs: Sequence[Array]) -> list[Array]:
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
    layer: Layer
    position: int

    def evaluate(self, *inputs: Array) -> Array:
        result = self.binding.results(self.layer, inputs)[self.position]
        if result.size != self.output.size:
            raise OptionError(f"--custom {self.binding.operator}: the shape of its output must not depend on the data")
        return result


def _numbers(node: Node) -> str | None:
    """Inputs and outputs must be integers, bool or float32, and none may be empty or a variable"""
    tensors = (*filter(None, node.inputs), *node.outputs)
    odd = [tensor for tensor in tensors if tensor.type not in NUMERIC_TYPES or tensor.is_variable or not tensor.size]
    return f"{odd[0].name!r}, of {odd[0].type}" if odd else None


def _parse(binding: Binding, node: Node) -> list[Operator]:
    layer = Layer(tuple(filter(None, node.inputs)), node.outputs, node.options, node.custom_options)
    trial = [np.ones(tensor.shape, tensor.dtype) if tensor.data is None else tensor.data for tensor in layer.inputs]
    pairs = zip(binding.results(layer, trial), node.outputs, strict=True)
    base.require_output_shapes(node, [stored.shape if stored.size == got.size else got.shape for got, stored in pairs])
    first = Custom(node.index, binding.function.upper(), layer.inputs, node.output, binding, layer, 0)
    return [replace(first, output=output, position=position) for position, output in enumerate(node.outputs)]


def custom_parsers(binding: Binding) -> list[Parser]:
    """The name may also be a built-in operator's. The binding then takes the layers that arenac cannot."""
    names = f"{CUSTOM}{binding.operator!r}", binding.operator
    return [Parser(name, 1, (_numbers,), partial(_parse, binding), ()) for name in names]
