"""A file's operators and graphs as it states them, before any is checked."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from arenac.graph import Tensor
from arenac.graph.layer import Layer

CUSTOM = "CUSTOM "
"""Followed by its name in quotes, this is the name of a custom node."""


@dataclass(frozen=True, eq=False)
class Node(Layer):
    options: Mapping[str, Any]
    once: bool = False
    """It comes from CALL_ONCE, and runs before the first run only."""
    subgraphs: "tuple[Subgraph, ...]" = ()
    """A WHILE's condition and body, or an IF's two branches."""
    custom_options: bytes = b""
    """As stored. If they are a FlexBuffers map, `options` holds its entries."""

    @property
    def custom_name(self) -> str | None:
        return ast.literal_eval(self.name.removeprefix(CUSTOM)) if self.name.startswith(CUSTOM) else None


@dataclass(frozen=True, eq=False)
class Subgraph:
    name: str
    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    input_names: tuple[str | None, ...] = ()
    output_names: tuple[str | None, ...] = ()
