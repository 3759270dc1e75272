"""BATCH_MATMUL."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Array, Node
from arenac.graph.ir import MAX_RANK
from arenac.ops import base, weighted
from arenac.ops.arithmetic import Arithmetic, Rounding, float_arithmetic, integer_arithmetic
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.general import centred
from arenac.ops.operands import require_sums_to_fit
from arenac.support.units import format_shape


@dataclass(frozen=True, eq=False)
class MatrixProduct(Operator):
    arithmetic: Arithmetic
    transposes_left: bool
    transposes_right: bool

    @property
    def depth(self) -> int:
        return self.input.shape[-2 if self.transposes_left else -1]

    @property
    def batches(self) -> int:
        return math.prod(self.output.shape[:-2])

    @property
    def macs(self) -> int:
        return self.output.size * self.depth

    def evaluate(self, *inputs: Array) -> Array:
        left, right = (centred(tensor, values) for tensor, values in zip(self.inputs, inputs, strict=True))
        left = left.swapaxes(-1, -2) if self.transposes_left else left
        return self.arithmetic.finish(left @ (right.swapaxes(-1, -2) if self.transposes_right else right))


def _ranks(node: Node) -> str | None:
    """Both inputs must have 2 to 6 dimensions"""
    shapes = [node.input(position).shape for position in (0, 1)]
    return next((format_shape(shape) for shape in shapes if not 2 <= len(shape) <= MAX_RANK), None)


def _right_type(node: Node) -> str | None:
    """The second input must be like the first, or a constant that FULLY_CONNECTED could take as weights"""
    left, right = node.input(0), node.input(1)
    if right.type == left.type:
        return weighted.unusable_activation(right)
    return weighted.weight_type(node) if right.data is not None else f"{left.type} and {right.type}"


def _output_shape(node: Node, transposes_left: bool, transposes_right: bool) -> tuple[int, ...]:
    left, right = node.input(0).shape, node.input(1).shape
    rows, depth = left[:-3:-1] if transposes_left else left[-2:]
    other_depth, columns = right[:-3:-1] if transposes_right else right[-2:]
    pairs = zip(left[-3::-1], right[-3::-1], strict=False)
    if depth != other_depth or any(a != b and 1 not in (a, b) for a, b in pairs):
        raise UnsupportedError(f"matrices of {format_shape(left)} and {format_shape(right)} cannot be multiplied")
    return (*np.broadcast_shapes(left[:-2], right[:-2]), rows, columns)


def _arithmetic(node: Node) -> Arithmetic:
    if node.output.type == "float32":
        return float_arithmetic(node)
    factors = np.array([node.input(0).scale * node.input(1).scale / node.output.scale])
    return integer_arithmetic(node, Rounding.WIDE if node.output.type == "int16" else Rounding.TWICE, factors)


def _as_dense(node: Node, transposes_right: bool) -> Operator:
    right = node.input(1)
    matrix = base.constant(node, 1).reshape(right.shape[-2:])
    weights = matrix if transposes_right else matrix.T
    scaling = right.quantization
    if scaling is not None:
        is_by_channel = scaling.axis == len(right.shape) - 1 - transposes_right
        scaling = replace(scaling, axis=0 if is_by_channel else 1)
    tensor = replace(right, shape=weights.shape, data=np.ascontiguousarray(weights), quantization=scaling)
    return weighted.dense(replace(node, inputs=(node.input(0), tensor)))


def _parse(node: Node) -> Operator:
    left, right = node.input(0), node.input(1)
    transposes_left, transposes_right = (bool(node.options.get(key)) for key in ("adj_x", "adj_y"))
    base.require_output_shape(node, _output_shape(node, transposes_left, transposes_right))
    is_one_constant = right.data is not None and math.prod(right.shape[:-2]) == 1
    if is_one_constant and not transposes_left and right.type != "int16":
        return _as_dense(node, transposes_right)
    if right.type != left.type:
        raise UnsupportedError(f"{right.type} weights for {left.type} must be one matrix, and adj_x must be false")
    op = MatrixProduct(
        node.index, node.operator, (left, right), node.output, _arithmetic(node), transposes_left, transposes_right
    )
    require_sums_to_fit(op.depth * 255**2 * (left.type == "int8"))
    return op


_TYPES = ("int8", "int16", "float32")

PARSERS = (Parser("BATCH_MATMUL", 2, (weighted.signed_activations, _ranks, _right_type), _parse, _TYPES),)
