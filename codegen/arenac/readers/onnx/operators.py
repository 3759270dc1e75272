"""The table of ONNX's operators.

A reading is a function. Its parameters are the node's inputs, and then its attributes by their names, so an attribute
that it does not name is refused. Its docstring gives its limits, as the operator table shows them.
"""

from collections.abc import Callable
from typing import Any

from arenac.readers.onnx.arithmetic import ARITHMETIC
from arenac.readers.onnx.control import CONTROL
from arenac.readers.onnx.indexing import INDEXING
from arenac.readers.onnx.learning import LEARNING
from arenac.readers.onnx.movement import MOVEMENTS, literal
from arenac.readers.onnx.nodes import OnnxNode
from arenac.readers.onnx.pools import POOLS
from arenac.readers.onnx.products import PRODUCTS
from arenac.readers.onnx.quantized import QUANTIZED_OPERATORS
from arenac.readers.onnx.recurrent import RECURRENT
from arenac.readers.onnx.reductions import REDUCTIONS
from arenac.readers.onnx.resizing import RESIZING
from arenac.readers.onnx.spectra import SPECTRA

READINGS: dict[str, Callable[..., Any]] = {
    **ARITHMETIC,
    **CONTROL,
    **INDEXING,
    **LEARNING,
    **MOVEMENTS,
    **POOLS,
    **PRODUCTS,
    **QUANTIZED_OPERATORS,
    **RECURRENT,
    **REDUCTIONS,
    **RESIZING,
    **SPECTRA,
}
OF_CONSTANTS = {"Constant": literal}
"""These take only attributes, and give an array."""
EXPANDED = frozenset(
    [
        "Attention",
        "CausalConvWithState",
        "CenterCropPad",
        "DynamicQuantizeLinear",
        "GeGLU",
        "Mish",
        "RMSNormalization",
        "RotaryEmbedding",
        "Shrink",
        "Softsign",
        "SwiGLU",
        "Swish",
        "ThresholdedRelu",
    ]
)
"""The standard defines these by other operators, and that definition is read."""
EVALUATED = {
    **dict.fromkeys(
        [
            "Abs",
            "Acos",
            "Acosh",
            "Add",
            "Asin",
            "Asinh",
            "Atan",
            "Atanh",
            "BitShift",
            "BitwiseAnd",
            "BitwiseNot",
            "BitwiseOr",
            "BitwiseXor",
            "BlackmanWindow",
            "Ceil",
            "Clip",
            "Concat",
            "Cos",
            "CumProd",
            "Div",
            "Equal",
            "Exp",
            "EyeLike",
            "Floor",
            "Gather",
            "Greater",
            "GreaterOrEqual",
            "HammingWindow",
            "HannWindow",
            "Less",
            "LessOrEqual",
            "Log",
            "Max",
            "MelWeightMatrix",
            "Min",
            "Mod",
            "Mul",
            "Neg",
            "Pow",
            "Reciprocal",
            "Round",
            "Sin",
            "Sqrt",
            "Sub",
            "Where",
        ],
        False,
    ),
    **dict.fromkeys(("Compress", "NonZero"), True),
}
"""onnx computes these from constants where no reading can. True if the output's shape depends on the values."""
_SIZED_BY_DATA = ("Compress", "NonMaxSuppression", "NonZero", "Unique")


def without_reading(node: OnnxNode) -> str:
    if node.operator in _SIZED_BY_DATA:
        return (
            "the shape of its output depends on the data, so no memory can be planned for it. "
            "Export a form of fixed size, such as torch.where(condition, x, y) in place of a boolean mask"
        )
    if node.operator in EVALUATED:
        return "this operator is supported only where its inputs are constants"
    if node.domain.startswith("com.microsoft"):
        return "this operator of ONNX Runtime is not supported. Use the model as it was before that optimised it"
    return "this operator is not supported. Replace it in the model"
