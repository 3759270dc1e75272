"""Layers that change only a shape, and those whose values follow from shapes."""

import math
from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node
from arenac.graph.ir import MAX_TENSOR_ELEMENTS
from arenac.ops import base
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.movement import Reshape, axis_within, integers, keeps_type, known_integers, stored_zero, strided
from arenac.support.units import format_shape


@dataclass(frozen=True, eq=False)
class Known(Operator):
    """Values that the PC knows. validate() makes a constant of them."""

    values: Array

    def evaluate(self, *inputs: Array) -> Array:
        return self.values


def _known(node: Node, values: Array) -> Operator:
    base.require_output_shape(node, values.shape)
    return Known(node.index, node.operator, (), node.output, values)


def _reshaped(node: Node, shape: tuple[int, ...]) -> Operator:
    base.require_output_shape(node, shape)
    return Reshape(node.index, node.operator, (node.input(0),), node.output)


def _parse_reshape(node: Node) -> Operator:
    source, given = node.input(0), node.optional_input(1)
    is_vector = given is not None and len(given.shape) == 1
    wanted = integers(node, 1) if is_vector else list(node.options.get("new_shape") or node.output.shape)
    if wanted.count(-1) == 1 and (others := -math.prod(wanted)) > 0:
        wanted[wanted.index(-1)] = source.size // others
    if min(wanted, default=0) >= 0 and math.prod(wanted) == source.size:
        return _reshaped(node, tuple(wanted))
    if node.output.size == source.size:  # TFLite Micro reads only the stored shape
        return _reshaped(node, node.output.shape)
    raise UnsupportedError(f"an input of {format_shape(source.shape)} cannot become {format_shape(tuple(wanted[:16]))}")


def _parse_squeeze(node: Node) -> Operator:
    shape = node.input(0).shape
    axes = {axis_within(axis, len(shape)) for axis in node.options.get("squeeze_dims", ())}
    if any(shape[axis] != 1 for axis in axes):
        raise UnsupportedError(f"the axes {sorted(axes)} of {format_shape(shape)} are not all 1")
    return _reshaped(node, tuple(n for axis, n in enumerate(shape) if (axis not in axes if axes else n != 1)))


def _parse_expand_dims(node: Node) -> Operator:
    shape = node.input(0).shape
    axis = axis_within(integers(node, 1, 1)[0], len(shape) + 1)
    return _reshaped(node, (*shape[:axis], 1, *shape[axis:]))


def _parse_fill(node: Node) -> Operator:
    value = node.input(1)
    if value.size != 1:
        raise UnsupportedError(f"it needs one value (found {value.size})")
    base.require_output_shape(node, integers(node, 0))
    return strided(node, value, node.output, 0, [(node.output.size, 0)])


def _parse_broadcast_args(node: Node) -> Operator:
    shapes = integers(node, 0), integers(node, 1)
    try:
        return _known(node, np.array(np.broadcast_shapes(*shapes)))
    except ValueError:
        raise UnsupportedError(f"the shapes {shapes[0][:16]} and {shapes[1][:16]} do not broadcast") from None


def _known_scalars(node: Node) -> str | None:
    """Start, limit and step must be single numbers that do not depend on the data"""
    for tensor in map(node.input, range(3)):
        if tensor.data is None or tensor.size != 1 or tensor.type not in ("int32", "int64", "float32"):
            return repr(tensor.name)
    return None


def _parse_range(node: Node) -> Operator:
    start, limit, step = (base.constant(node, position).item() for position in range(3))
    count = (limit - start) / step if step else -1
    if not 0 <= count <= MAX_TENSOR_ELEMENTS:
        raise UnsupportedError(f"steps of {step} do not lead from {start} to {limit} within {MAX_TENSOR_ELEMENTS:,}")
    steps = np.full(math.ceil(np.float32(count) if isinstance(step, float) else count), step, node.input(0).dtype)
    steps[:1] = start
    return _known(node, np.cumsum(steps, dtype=steps.dtype))  # the reference adds step by step


def _parser(name: str, inputs: int, rules: tuple[base.Rule, ...], parse: base.Parse, *carried: int) -> Parser:
    return Parser(name, inputs, rules, parse, types=(), takes_empty=True, carried=carried)


PARSERS = (
    _parser("RESHAPE", 1, (keeps_type(), known_integers()), _parse_reshape, 0),
    _parser("DENSIFY", 1, (keeps_type(),), lambda node: _reshaped(node, node.input(0).shape), 0),
    _parser("SQUEEZE", 1, (keeps_type(),), _parse_squeeze, 0),
    _parser("EXPAND_DIMS", 2, (keeps_type(), known_integers()), _parse_expand_dims, 0),
    _parser("SHAPE", 1, (), lambda node: _known(node, np.array(node.input(0).shape))),
    _parser("RANK", 1, (), lambda node: _known(node, np.array(len(node.input(0).shape)))),
    _parser("ZEROS_LIKE", 1, (), lambda node: _known(node, np.full(node.input(0).shape, stored_zero(node.output)))),
    _parser("FILL", 2, (keeps_type(1), known_integers(0, 1)), _parse_fill, 1),
    _parser("BROADCAST_ARGS", 2, (known_integers(0),), _parse_broadcast_args),
    _parser("RANGE", 3, (_known_scalars,), _parse_range),
)
