"""Products of matrices, in batches."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph.accumulation import Accumulation, Rounding, float_arithmetic, integer_arithmetic
from arenac.graph.layer import Definition, Layer, UnsupportedError
from arenac.graph.model import Operator
from arenac.graph.rules import require_sums_to_fit
from arenac.graph.tensor import MAX_RANK, Shape, Tensor, dense_strides
from arenac.graph.weighted import dense, signed_activations, unusable_activation, weight_type
from arenac.support.units import format_shape


@dataclass(frozen=True)
class Matrices:
    """How an operand's elements make batches of matrices. Strides count elements."""

    shape: Shape
    strides: tuple[int, ...]

    @classmethod
    def of(cls, tensor: Tensor, is_transposed: bool = False) -> "Matrices":
        stored = cls(tensor.shape, dense_strides(tensor.shape))
        return stored.transposed if is_transposed else stored

    @property
    def transposed(self) -> "Matrices":
        return Matrices(*((*each[:-2], each[-1], each[-2]) for each in (self.shape, self.strides)))

    @property
    def is_dense(self) -> bool:
        """They lie in memory in their own order."""
        axes = zip(self.shape, self.strides, dense_strides(self.shape), strict=True)
        return all(extent == 1 or stride == dense for extent, stride, dense in axes)


@dataclass(frozen=True, eq=False)
class MatrixProduct(Operator):
    arithmetic: Accumulation
    left: Matrices
    """As rows x depth."""
    right: Matrices
    """As depth x columns."""

    @property
    def depth(self) -> int:
        return self.left.shape[-1]

    @property
    def batches(self) -> int:
        return math.prod(self.output.shape[:-2])

    @property
    def macs(self) -> int:
        return self.output.size * self.depth


def _ranks(layer: Layer) -> str | None:
    """Both inputs must have 2 to 6 dimensions"""
    shapes = [layer.input(position).shape for position in (0, 1)]
    return next((format_shape(shape) for shape in shapes if not 2 <= len(shape) <= MAX_RANK), None)


def _right_type(layer: Layer) -> str | None:
    """The second input must be like the first, or a constant that FULLY_CONNECTED could take as weights"""
    left, right = layer.input(0), layer.input(1)
    if right.type == left.type:
        return unusable_activation(right)
    return weight_type(layer) if right.data is not None else f"{left.type} and {right.type}"


def _output_shape(layer: Layer, transposes_left: bool, transposes_right: bool) -> tuple[int, ...]:
    left, right = layer.input(0).shape, layer.input(1).shape
    rows, depth = left[:-3:-1] if transposes_left else left[-2:]
    other_depth, columns = right[:-3:-1] if transposes_right else right[-2:]
    pairs = zip(left[-3::-1], right[-3::-1], strict=False)
    if depth != other_depth or any(a != b and 1 not in (a, b) for a, b in pairs):
        raise UnsupportedError(f"matrices of {format_shape(left)} and {format_shape(right)} cannot be multiplied")
    return (*np.broadcast_shapes(left[:-2], right[:-2]), rows, columns)


def _arithmetic(layer: Layer) -> Accumulation:
    if layer.output.type == "float32":
        return float_arithmetic(layer)
    factors = np.array([layer.input(0).scale * layer.input(1).scale / layer.output.scale])
    return integer_arithmetic(layer, Rounding.WIDE if layer.output.type == "int16" else Rounding.TWICE, factors)


def _as_dense(layer: Layer, transposes_right: bool) -> Operator:
    right = layer.input(1)
    matrix = layer.constant(1).reshape(right.shape[-2:])
    weights = matrix if transposes_right else matrix.T
    scaling = right.quantization
    if scaling is not None:
        is_by_channel = scaling.axis == len(right.shape) - 1 - transposes_right
        scaling = replace(scaling, axis=0 if is_by_channel else 1)
    tensor = replace(right, shape=weights.shape, data=np.ascontiguousarray(weights), quantization=scaling)
    return dense(replace(layer, inputs=(layer.input(0), tensor)))


def _product(layer: Layer, transposes_left: bool, transposes_right: bool) -> Operator:
    left, right = layer.input(0), layer.input(1)
    is_one_constant = right.data is not None and math.prod(right.shape[:-2]) == 1
    if is_one_constant and not transposes_left and right.type != "int16":
        return _as_dense(layer, transposes_right)
    if right.type != left.type:
        raise UnsupportedError(f"{right.type} weights for {left.type} must be one matrix, and adj_x must be false")
    op = MatrixProduct(
        *layer.head(2), _arithmetic(layer), Matrices.of(left, transposes_left), Matrices.of(right, transposes_right)
    )
    require_sums_to_fit(op.depth * 255**2 * (left.type == "int8"))
    return op


MATRIX_PRODUCT = Definition(
    _product, (signed_activations, _ranks, _right_type), ("int8", "int16", "float32"), _output_shape, inputs=2
)
