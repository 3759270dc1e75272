"""Reads the operators that compute, and have no state."""

import math
from collections.abc import Sequence
from typing import Any

from arenac.graph import convert, elementwise, functions, matmul, plain, reduce, resize, softmax, weighted
from arenac.graph.functions import Function
from arenac.graph.layer import Definition, Rule, UnsupportedError
from arenac.graph.plain import Binary
from arenac.graph.pooling import Pooling, pooling
from arenac.graph.reduce import Fold
from arenac.graph.tensor import Shape
from arenac.graph.window import Sliding, Slidings
from arenac.readers.tflite.movement import axis_option
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading, finite_option, flags, integers, known_integers, option

_INT32_CODE = 2
_CLAMPS = {"RELU": (0.0, math.inf), "RELU6": (0.0, 6.0), "RELU_N1_TO_1": (-1.0, 1.0), "RELU_0_TO_1": (0.0, 1.0)}
_POOLS = {"AVERAGE_POOL_2D": Pooling.AVERAGE, "MAX_POOL_2D": Pooling.MAXIMUM, "L2_POOL_2D": Pooling.L2}
_FOLDS = {
    "MEAN": Fold.MEAN,
    "SUM": Fold.SUM,
    "REDUCE_PROD": Fold.PRODUCT,
    "REDUCE_MAX": Fold.MAXIMUM,
    "REDUCE_MIN": Fold.MINIMUM,
}
_SEARCHES = {"ARG_MAX": Fold.POSITION_OF_MAXIMUM, "ARG_MIN": Fold.POSITION_OF_MINIMUM}
_PLAIN_FUNCTIONS = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOG LOGISTIC NEG ROUND RSQRT SIGN SIN SQRT SQUARE TANH"


def _slidings(node: Node) -> Slidings:
    padding = option(node, "padding")
    if padding not in ("SAME", "VALID"):
        raise UnsupportedError(f"padding must be SAME or VALID (found {padding})")
    y, x = (
        Sliding(
            option(node, f"stride_{axis}"),
            node.options.get(f"dilation_{axis}_factor", 1),
            "same" if padding == "SAME" else (0, 0),
        )
        for axis in "hw"
    )
    return y, x


def _has_narrow_sums(node: Node) -> bool:
    return node.options.get("quantized_bias_type") == _INT32_CODE


def _convolution(node: Node) -> tuple[Slidings, bool]:
    return _slidings(node), _has_narrow_sums(node)


def _transposed(node: Node) -> tuple[Slidings, Shape, bool]:
    return _slidings(node), tuple(integers(node, 0)[1:3]), _has_narrow_sums(node)


def _pool(node: Node) -> tuple[Shape, Slidings]:
    return (option(node, "filter_height"), option(node, "filter_width")), _slidings(node)


def _resize(node: Node) -> tuple[Any, ...]:
    return tuple(integers(node, 1)), *flags(node, "align_corners", "half_pixel_centers")


def _plain_weight_order(node: Node) -> str | None:
    """Weights must be in the DEFAULT format"""
    layout = node.options.get("weights_format", "DEFAULT")
    return None if layout == "DEFAULT" else str(layout)


def _known_output_size(node: Node) -> str | None:
    """The output's shape must be four constant integers"""
    shape = node.input(0)
    if shape.data is None:
        return f"{shape.name!r}, which is computed"
    return None if shape.size == 4 and shape.type in ("int32", "int64") and shape.data.min() > 0 else "other values"


def _axes(node: Node) -> tuple[int, ...]:
    rank, listed = len(node.input(0).shape), integers(node, 1)
    if not rank:
        return ()
    if not all(-rank <= axis < rank for axis in listed):
        raise UnsupportedError(f"an input of {rank} dimensions has no axes {listed[:8]}")
    return tuple(sorted({axis % rank for axis in listed}))


def _one_axis(node: Node) -> str | None:
    """It must have one axis, and an input that is not a scalar"""
    return None if node.input(1).size == 1 and node.input(0).shape else f"{node.input(1).size} axes"


def _reduction(definitions: Sequence[Definition], *rules: Rule) -> Reading:
    return Reading(definitions, lambda node: (_axes(node), *flags(node, "keep_dims")), (known_integers(), *rules), 2)


def _function(function: Function, *parameters: float) -> Reading:
    return Reading(functions.unary(function), lambda node: (function, *parameters))


def _condition_shape(node: Node) -> tuple[Shape]:
    """A vector as the condition of SELECT picks along the first axis."""
    condition, first, second = (node.input(position).shape for position in range(3))
    if node.name != "SELECT" or not len(condition) == 1 < len(first):
        return (condition,)
    if first != second:
        raise UnsupportedError("the inputs to pick from must have the same shape")
    return (condition + (1,) * (len(first) - 1),)


ARITHMETIC = {
    "CONV_2D": Reading([weighted.CONVOLUTION], _convolution),
    "DEPTHWISE_CONV_2D": Reading([weighted.DEPTHWISE], _convolution),
    "FULLY_CONNECTED": Reading(
        [weighted.DENSE], lambda node: (*flags(node, "keep_num_dims"), _has_narrow_sums(node)), (_plain_weight_order,)
    ),
    "TRANSPOSE_CONV": Reading([weighted.TRANSPOSED], _transposed, (_known_output_size,), 3, operands=(2, 1, 3)),
    "BATCH_MATMUL": Reading([matmul.MATRIX_PRODUCT], lambda node: flags(node, "adj_x", "adj_y")),
    **{name: Reading(pooling(kind), _pool) for name, kind in _POOLS.items()},
    "RESIZE_NEAREST_NEIGHBOR": Reading([resize.NEAREST], _resize, (known_integers(),), 2),
    "RESIZE_BILINEAR": Reading([resize.BILINEAR], _resize, (known_integers(),), 2),
    "QUANTIZE": Reading([convert.QUANTIZE]),
    "DEQUANTIZE": Reading([convert.DEQUANTIZE]),
    "CAST": Reading([convert.CAST]),
    **{name: _function(Function[name]) for name in _PLAIN_FUNCTIONS.split()},
    **{name: _function(Function.CLAMP, *bounds) for name, bounds in _CLAMPS.items()},
    "GELU": Reading(
        functions.unary(Function.GELU),
        lambda node: (Function.GELU_BY_TANH if node.options.get("approximate") else Function.GELU,),
    ),
    "LEAKY_RELU": Reading(
        functions.unary(Function.LEAKY_RELU), lambda node: (Function.LEAKY_RELU, finite_option(node, "alpha"))
    ),
    **{function.name: Reading(elementwise.binary(function), operands=(0, 1)) for function in Binary},
    "ADD_N": Reading(elementwise.SUM_OF_MANY),
    "LOGICAL_AND": Reading([plain.AND], operands=(0, 1)),
    "LOGICAL_OR": Reading([plain.OR], operands=(0, 1)),
    "LOGICAL_NOT": Reading([functions.NOT]),
    **dict.fromkeys(("SELECT", "SELECT_V2"), Reading([plain.SELECT], _condition_shape)),
    "ONE_HOT": Reading(
        [plain.ONE_HOT],
        lambda node: (*integers(node, 1, 1), axis_option(node, 1)),
        (known_integers(1, 2),),
        4,
        (0, 2, 3),
    ),
    **{name: _reduction(reduce.reduction(fold)) for name, fold in _FOLDS.items()},
    **{name: _reduction(reduce.reduction(fold), _one_axis) for name, fold in _SEARCHES.items()},
    "REDUCE_ANY": _reduction(reduce.reduction(Fold.MAXIMUM, ("bool",))),
    "REDUCE_ALL": _reduction(reduce.reduction(Fold.MINIMUM, ("bool",))),
    "CUMSUM": Reading(
        reduce.RUNNING_SUM,
        lambda node: (*_axes(node), *flags(node, "exclusive", "reverse")),
        (known_integers(), _one_axis),
        2,
    ),
    "SOFTMAX": Reading(softmax.SOFTMAX, lambda node: (finite_option(node, "beta"),)),
    "LOG_SOFTMAX": Reading(softmax.LOG_SOFTMAX),
    "L2_NORMALIZATION": Reading(softmax.L2_NORMALIZATION),
    "TOPK_V2": Reading([softmax.TOP], lambda node: tuple(integers(node, 1, 1)), (known_integers(),), 2),
}
