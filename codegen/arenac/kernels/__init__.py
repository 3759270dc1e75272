"""Kernels: for each operator, the ways to compute it, with their constants, scratch and cost."""

from arenac.kernels.interface import Call, Constant, Declaration, Kernel
from arenac.kernels.select import Target, candidates
from arenac.kernels.views import Footprint, Layout, Operand, Part, Slice, View

__all__ = [
    "Call",
    "Constant",
    "Declaration",
    "Footprint",
    "Kernel",
    "Layout",
    "Operand",
    "Part",
    "Slice",
    "Target",
    "View",
    "candidates",
]
