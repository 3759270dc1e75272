"""Rough cycles of CMSIS-NN 7's calls, fitted to benchmarks/speed.py."""

from arenac.board import Core
from arenac.graph import Operator
from arenac.graph.convolution import Convolution, Depthwise, WeightedSum
from arenac.graph.elementwise import AlignedSum, Multiply
from arenac.graph.matmul import MatrixProduct
from arenac.graph.plain import Arithmetic
from arenac.graph.pooling import Pool


def cycles(op: Operator, core: Core) -> int:
    def on_core(plain: float, dsp: float, helium: float) -> float:
        return helium if core.helium else dsp if core.dsp else plain

    match op:
        case Convolution(is_plain_int8=True):
            return int(op.macs * on_core(9, 2.2, 0.2) + op.output.size * on_core(130, 60, 18))
        case Depthwise(is_plain_int8=False):
            return int(op.macs * on_core(30, 12, 4))
        case WeightedSum(is_plain_int8=False) | MatrixProduct():
            return int(op.macs * on_core(10, 3, 0.6) + op.output.size * on_core(130, 60, 30))
        case Depthwise():
            return int(op.macs * on_core(51, 10, 2.3))
        case Pool():
            return int(op.output.size * op.window.taps * on_core(29, 10, 1.2))
        case AlignedSum():
            return int(op.output.size * on_core(320, 100, 14))
        case Multiply():
            return int(op.output.size * on_core(120, 40, 6))
        case Arithmetic():
            return int(op.output.size * on_core(12, 10, 0.5))
    return int(op.input.size * on_core(1100, 290, 270))
