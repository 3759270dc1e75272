"""Validated operators and their numpy reference. One module for each family."""

from arenac.ops.base import Operator, State
from arenac.ops.convert import Dequantize, Quantize, Requantize
from arenac.ops.convolution import Convolution, Dense, Depthwise, WeightedSum
from arenac.ops.elementwise import Add
from arenac.ops.golden import evaluate
from arenac.ops.movement import Copy, Crop, Pad, Reshape
from arenac.ops.pooling import Pool
from arenac.ops.reduce import Mean
from arenac.ops.samples import sample_inputs
from arenac.ops.softmax import Softmax
from arenac.ops.validate import Model, validate
from arenac.ops.window import Axis, Window

__all__ = [
    "Add",
    "Axis",
    "Convolution",
    "Copy",
    "Crop",
    "Dense",
    "Depthwise",
    "Dequantize",
    "Mean",
    "Model",
    "Operator",
    "Pad",
    "Pool",
    "Quantize",
    "Requantize",
    "Reshape",
    "Softmax",
    "State",
    "WeightedSum",
    "Window",
    "evaluate",
    "sample_inputs",
    "validate",
]
