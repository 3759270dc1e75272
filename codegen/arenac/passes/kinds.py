"""The kinds of layer that the rewrites can see through."""

from arenac.ops import Convolution, Dense, Depthwise, Operator
from arenac.ops.activation import Sigmoid16, TwoSlopes
from arenac.ops.convert import Cast, Dequantize, Quantize, Requantize
from arenac.ops.elementwise import Add, Aligned, Divide, Multiply, Prelu
from arenac.ops.functions import FloatFunction
from arenac.ops.general import GeneralConvolution, GeneralDepthwise
from arenac.ops.lookup import Interpolation, Lookup
from arenac.ops.plain import Arithmetic

Convolving = Convolution | Depthwise | GeneralConvolution | GeneralDepthwise

_ELEMENTWISE = (
    *(Add, Aligned, Arithmetic, Divide, Multiply, Prelu),
    *(Cast, Dequantize, FloatFunction, Interpolation, Lookup, Quantize, Requantize, Sigmoid16, TwoSlopes),
)


def convolves(op: Operator) -> bool:
    return isinstance(op, Convolving) and not isinstance(op, Dense)


def is_elementwise(op: Operator) -> bool:
    """Its inputs broadcast to its output, and nothing else in it depends on a shape."""
    scalings = (tensor.quantization for tensor in (*op.inputs, op.output))
    return isinstance(op, _ELEMENTWISE) and all(each is None or each.scales.size == 1 for each in scalings)
