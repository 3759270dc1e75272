"""CONCATENATION and PACK."""

from arenac.graph import Node, Tensor
from arenac.ops import base
from arenac.ops.base import EVERY_INPUT, Operator, Parser, UnsupportedError
from arenac.ops.fused import no_activation
from arenac.ops.movement import Reshape, axis_within, joined, keeps_type, like, with_extent
from arenac.support.units import format_shape


def _sources(node: Node) -> list[Tensor]:
    return [tensor for tensor in node.inputs if tensor is not None]


def _one_type(node: Node) -> str | None:
    """All inputs must have the same type"""
    types = dict.fromkeys(tensor.type for tensor in _sources(node))
    return None if len(types) == 1 else " and ".join(types)


def _require_equal(shapes: list[tuple[int, ...]], sources: list[Tensor]) -> None:
    if odd := next((tensor for tensor, shape in zip(sources, shapes, strict=True) if shape != shapes[0]), None):
        raise UnsupportedError(f"inputs of {format_shape(sources[0].shape)} and {format_shape(odd.shape)} do not fit")


def _parse_concatenation(node: Node) -> Operator:
    sources = [tensor for tensor in _sources(node) if tensor.size] or [node.input(0)]
    axis = axis_within(node.options.get("axis", 0), len(sources[0].shape))
    _require_equal([(len(tensor.shape), *with_extent(tensor.shape, axis, 0)) for tensor in sources], sources)
    base.require_output_shape(node, with_extent(sources[0].shape, axis, sum(tensor.shape[axis] for tensor in sources)))
    return joined(node, sources, node.output, axis)


def _parse_pack(node: Node) -> list[Operator]:
    sources, shape = _sources(node), node.input(0).shape
    axis = axis_within(node.options.get("axis", 0), len(shape) + 1)
    _require_equal([tensor.shape for tensor in sources], sources)
    base.require_output_shape(node, (*shape[:axis], len(sources), *shape[axis:]))
    layer = with_extent(node.output.shape, axis, 1)
    reshapes = [Reshape(node.index, node.operator, (tensor,), like(tensor, layer)) for tensor in sources]
    return [*reshapes, joined(node, [op.output for op in reshapes], node.output, axis)]


_RULES = (keeps_type(), _one_type)

PARSERS = (
    Parser(
        "CONCATENATION", 1, (*_RULES, no_activation), _parse_concatenation, (), takes_empty=True, carried=EVERY_INPUT
    ),
    Parser("PACK", 1, _RULES, _parse_pack, (), carried=EVERY_INPUT),
)
