"""What it takes to read one of TFLite's operators, and the helpers for its options and constant inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arenac.graph.layer import Definition, Rule, UnsupportedError
from arenac.readers.layers import Built, broken_rules, build_layer, require_inputs
from arenac.readers.tflite.nodes import Node


@dataclass(frozen=True)
class Reading:
    definitions: Sequence[Definition]
    parameters: Callable[[Node], tuple[Any, ...]] = lambda node: ()
    """Decodes what the definitions take beside the layer. It is called only when all rules hold."""
    rules: Sequence[Rule] = ()
    """The format's own, on the inputs in the file's order."""
    inputs: int = 0
    """How many the file must give, if the definitions need fewer."""
    operands: tuple[int, ...] | None = None
    """The positions of the inputs that the definitions take, if those are not all in order."""

    def read(self, node: Node) -> Built:
        require_inputs(node, self.inputs)
        layer = node if self.operands is None else replace(node, inputs=tuple(map(node.optional_input, self.operands)))
        return build_layer(layer, self.definitions, lambda: self.parameters(node), broken_rules(node, self.rules))


def option(node: Node, key: str) -> Any:
    if key not in node.options:
        raise UnsupportedError(f"the option {key} is missing")
    return node.options[key]


def finite_option(node: Node, key: str) -> float:
    value = float(option(node, key))
    if not np.isfinite(value):
        raise UnsupportedError(f"the option {key} must be a finite number (found {value})")
    return value


def flags(node: Node, *keys: str) -> tuple[bool, ...]:
    return tuple(bool(node.options.get(key)) for key in keys)


def known_integers(first: int = 1, end: int | None = None) -> Rule:
    def rule(node: Node) -> str | None:
        """Axes, sizes and positions must be integers that do not depend on the data"""
        for tensor in filter(None, node.inputs[first:end]):
            if tensor.type not in ("int16", "int32", "int64"):
                return tensor.type
            if tensor.data is None:
                return f"{tensor.name!r}, which is computed from an input: export it as a constant"
        return None

    return rule


def integers(node: Node, position: int, count: int | None = None) -> list[int]:
    values: list[int] = node.constant(position).ravel().tolist()
    if count is not None and len(values) != count:
        raise UnsupportedError(f"input {position} must hold {count} value(s) (found {len(values)})")
    return values
