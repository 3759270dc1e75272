"""ONE_HOT, as a comparison and a choice."""

import numpy as np

from arenac.graph import Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.movement import Reshape, axis_within, integers, known_integers, like, with_extent
from arenac.ops.parsing import parse, parsers


def _integer_positions(node: Node) -> str | None:
    """Positions must be int32 or int64"""
    return None if node.input(0).type in ("int32", "int64") else node.input(0).type


def _parse(node: Node) -> list[Operator]:
    positions, (depth,), values = node.input(0), integers(node, 1, 1), (node.input(2), node.input(3))
    if depth < 1 or any(tensor.size != 1 for tensor in values):
        raise UnsupportedError("it needs a depth of at least 1, and one value each for on and off")
    axis = axis_within(node.options.get("axis", 0), len(positions.shape) + 1)
    column = like(positions, (*positions.shape[:axis], 1, *positions.shape[axis:]))
    base.require_output_shape(node, with_extent(column.shape, axis, depth))
    classes = np.arange(depth, dtype=positions.dtype).reshape(with_extent((1,) * len(column.shape), axis, depth))
    is_on = Tensor(node.output.name, node.output.shape, "bool")
    operators: list[Operator] = [Reshape(node.index, node.operator, (positions,), column)]
    for step in (
        Node(
            node.index, "EQUAL", (column, Tensor("classes", classes.shape, positions.type, data=classes)), (is_on,), {}
        ),
        Node(node.index, "SELECT_V2", (is_on, *values), node.outputs[:1], {}),
    ):
        parsed, more = parse(step, parsers()[step.operator])
        base.require_output_shape(step, parsed.output.shape)
        operators += more
    return operators


PARSERS = (Parser("ONE_HOT", 4, (_integer_positions, known_integers(1, 2)), _parse, ("int32", "int64")),)
