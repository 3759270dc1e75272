"""Rough cycles of CMSIS-NN 7's calls, fitted to benchmarks/speed.py."""

from arenac.board import Core
from arenac.ops import Add, Convolution, Depthwise, Operator, Pool
from arenac.ops.elementwise import Aligned, Multiply
from arenac.ops.general import GeneralDepthwise, GeneralSum
from arenac.ops.matmul import MatrixProduct
from arenac.ops.plain import Arithmetic
from arenac.ops.pooling import TypedPool


def cycles(op: Operator, core: Core) -> int:
    def on_core(plain: float, dsp: float, helium: float) -> float:
        return helium if core.helium else dsp if core.dsp else plain

    match op:
        case Convolution():
            return int(op.macs * on_core(9, 2.2, 0.2) + op.output.size * on_core(130, 60, 18))
        case GeneralDepthwise():
            return int(op.macs * on_core(30, 12, 4))
        case GeneralSum() | MatrixProduct():
            return int(op.macs * on_core(10, 3, 0.6) + op.output.size * on_core(130, 60, 30))
        case Depthwise():
            return int(op.macs * on_core(51, 10, 2.3))
        case Pool() | TypedPool():
            return int(op.output.size * op.window.taps * on_core(29, 10, 1.2))
        case Add() | Aligned():
            return int(op.output.size * on_core(320, 100, 14))
        case Multiply():
            return int(op.output.size * on_core(120, 40, 6))
        case Arithmetic():
            return int(op.output.size * on_core(12, 10, 0.5))
    return int(op.input.size * on_core(1100, 290, 270))
