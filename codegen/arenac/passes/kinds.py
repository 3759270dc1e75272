"""The kinds of layer that the passes can see through."""

from arenac.graph import Operator
from arenac.graph.convert import Cast, Dequantize, Lookup, Quantize, Requantize
from arenac.graph.convolution import Convolution, Dense, Depthwise
from arenac.graph.elementwise import Aligned, Divide, Multiply, Prelu
from arenac.graph.functions import Sigmoid16, TwoSlopes, Unary
from arenac.graph.plain import Arithmetic

Convolving = Convolution | Depthwise

_ELEMENTWISE = (
    *(Aligned, Arithmetic, Divide, Multiply, Prelu),
    *(Cast, Dequantize, Lookup, Quantize, Requantize, Sigmoid16, TwoSlopes, Unary),
)


def convolves(op: Operator) -> bool:
    return isinstance(op, Convolving) and not isinstance(op, Dense)


def is_elementwise(op: Operator) -> bool:
    """Its inputs broadcast to its output, and nothing else in it depends on a shape."""
    scalings = (tensor.quantization for tensor in (*op.inputs, op.output))
    return isinstance(op, _ELEMENTWISE) and all(each is None or each.scales.size == 1 for each in scalings)
