"""CONCATENATION and PACK."""

import numpy as np

from arenac.graph import Node, Tensor
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.fixed_point import round_half_away
from arenac.ops.fused import no_activation
from arenac.ops.lookup import Lookup
from arenac.ops.movement import Reshape, axis_within, joined, keeps_type, like, with_extent
from arenac.ops.operands import QUANTIZED
from arenac.units import format_shape


def _sources(node: Node) -> list[Tensor]:
    return [tensor for tensor in node.inputs if tensor is not None]


def _one_type(node: Node) -> str | None:
    """All inputs must have the same type"""
    types = dict.fromkeys(tensor.type for tensor in _sources(node))
    return None if len(types) == 1 else " and ".join(types)


def _is_rescaled(source: Tensor, output: Tensor) -> bool:
    if source.type not in QUANTIZED or output.type != source.type or not source.size:
        return False
    if not (base.has_one_scale(source) and base.has_one_scale(output)):
        return False
    return (source.scale, source.zero_point) != (output.scale, output.zero_point)


def _one_scale(node: Node) -> str | None:
    """Inputs other than uint8 must have the output's scale and zero point"""
    others = [tensor for tensor in _sources(node) if tensor.type != "uint8" and _is_rescaled(tensor, node.output)]
    return f"{others[0].scale:.6g} and {others[0].zero_point}" if others else None


def _require_equal(shapes: list[tuple[int, ...]], sources: list[Tensor]) -> None:
    if odd := next((tensor for tensor, shape in zip(sources, shapes, strict=True) if shape != shapes[0]), None):
        raise UnsupportedError(f"inputs of {format_shape(sources[0].shape)} and {format_shape(odd.shape)} do not fit")


def _rescaling(node: Node, source: Tensor) -> Operator:
    """In single precision, as LiteRT does it."""
    with np.errstate(all="ignore"):
        factor = np.float32(source.scale) * (np.float32(1) / np.float32(node.output.scale))
        steps = round_half_away(np.arange(256, dtype=np.float32) * factor + np.float32(-source.zero_point) * factor)
    table = np.clip(np.nan_to_num(steps) + node.output.zero_point, 0, 255).astype(np.uint8)
    return Lookup(node.index, "QUANTIZE", (source,), like(node.output, source.shape), table)


def _parse_concatenation(node: Node) -> list[Operator]:
    sources = [tensor for tensor in _sources(node) if tensor.size] or [node.input(0)]
    axis = axis_within(node.options.get("axis", 0), len(sources[0].shape))
    _require_equal([(len(tensor.shape), *with_extent(tensor.shape, axis, 0)) for tensor in sources], sources)
    base.require_output_shape(node, with_extent(sources[0].shape, axis, sum(tensor.shape[axis] for tensor in sources)))
    rescalings = {tensor: _rescaling(node, tensor) for tensor in sources if _is_rescaled(tensor, node.output)}
    sources = [rescalings[tensor].output if tensor in rescalings else tensor for tensor in sources]
    return [*rescalings.values(), joined(node, sources, node.output, axis)]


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
    Parser("CONCATENATION", 1, (*_RULES, _one_scale, no_activation), _parse_concatenation, (), takes_empty=True),
    Parser("PACK", 1, _RULES, _parse_pack, ()),
)
