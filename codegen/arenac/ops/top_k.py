"""TOPK_V2: the largest values along the last axis, and their positions."""

from dataclasses import replace

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.convert import Cast
from arenac.ops.indexing import Gather
from arenac.ops.movement import integers, known_integers
from arenac.ops.operands import PLAIN, QUANTIZED, listed
from arenac.ops.softmax import AlongLastAxis
from arenac.support.units import format_shape

_TYPES = (*QUANTIZED, *PLAIN)


class TopPositions(AlongLastAxis):
    """As int32, the largest first. Of equal values the earlier one comes first, and NaN comes last."""

    def evaluate(self, *inputs: Array) -> Array:
        rows = inputs[0].reshape(-1, self.depth)
        return np.argsort(-rows if rows.dtype.kind == "f" else ~rows, kind="stable")[:, : self.output.shape[-1]]


def _types(node: Node) -> str | None:
    source, *results = (tensor.type for tensor in (node.input(0), *node.outputs))
    fits = source in _TYPES and results in ([source, "int32"], [source, "int16"])
    return None if fits else f"{source} to {' and '.join(results)}"


_types.__doc__ = f"Input and values must be {listed(_TYPES)}, and the positions int32 or int16"


def _parse(node: Node) -> list[Operator]:
    source, (count,) = node.input(0), integers(node, 1, 1)
    if not source.shape or not 0 < count <= source.shape[-1] <= np.iinfo(node.outputs[1].type).max:
        raise UnsupportedError(f"an input of {format_shape(source.shape)} has no {count} largest values in each row")
    base.require_output_shapes(node, [(*source.shape[:-1], count)] * 2)
    (values, positions), head = node.outputs, (node.index, node.operator)
    wide = positions if positions.type == "int32" else replace(positions, type="int32")
    return [
        TopPositions(*head, (source,), wide),
        Gather(*head, (source, wide), values, source.size // source.shape[-1], 1, source.shape[-1:]),
        *[Cast(*head, (wide,), positions)] * (wide is not positions),
    ]


PARSERS = (Parser("TOPK_V2", 2, (_types, known_integers()), _parse, _TYPES, carried=(0,)),)
