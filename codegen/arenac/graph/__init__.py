"""Tensors, and operators typed by what they mean. No file format is known here.

Each family's module has its operators, and the definitions that turn a layer into them: its rules, its output shape,
and its parameters in fixed point.
"""

from arenac.graph.model import Model, Operator, State
from arenac.graph.tensor import Array, Quantization, Tensor

__all__ = ["Array", "Model", "Operator", "Quantization", "State", "Tensor"]
