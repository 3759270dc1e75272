"""Which tensors must equal the reference's bit for bit, and how near the others must come.

Floating-point sums depend on their order, on fused multiplication and on the C library. All else is exact.
"""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Model, Operator, State, Tensor
from arenac.graph.camera import Picture
from arenac.graph.convert import Cast, Dequantize
from arenac.graph.history import History
from arenac.graph.indexing import Gather, UpdateSlice
from arenac.graph.movement import Concatenate, Copy, Crop, MirrorPad, Pad, Rearrange, Reshape
from arenac.graph.recurrent import AssignVariable, ReadVariable
from arenac.graph.tensor import has_one_scale

_ROUNDING, _LEAST = 1e-4, 1e-6
_AFTER_A_STEP = 1 / 16
"""A value near a half may be quantised either way, and the layers after that magnify the step."""
_MOVEMENTS = (Reshape, Copy, Crop, Pad, MirrorPad, Concatenate, Rearrange, Gather, UpdateSlice)


@dataclass(frozen=True)
class Tolerance:
    """A value may be off by `absolute`, plus `fraction` of its tensor's largest magnitude."""

    fraction: float = 0
    absolute: float = 0
    """In steps, for integers."""
    has_steps: bool = False
    """Inexact values were quantised on the way."""

    def __or__(self, other: "Tolerance") -> "Tolerance":
        fraction, absolute = max(self.fraction, other.fraction), max(self.absolute, other.absolute)
        return Tolerance(fraction, absolute, self.has_steps or other.has_steps)

    def limit(self, tensor: Tensor, peak: float) -> float:
        limit = self.absolute + self.fraction * peak
        return limit if tensor.type == "float32" else int(limit)

    def text(self, tensor: Tensor) -> str:
        share = [f"{100 * self.fraction:g} % of its largest magnitude"] * bool(self.fraction)
        if tensor.type == "float32":
            return " plus ".join([*share, f"{self.absolute:.2g}"])
        return " plus ".join([*share, f"{self.absolute:g} step{'s' * (self.absolute != 1)}"])


def only_moves(op: Operator) -> bool:
    return isinstance(op, (*_MOVEMENTS, ReadVariable, AssignVariable, History))


def magnitude(tensor: Tensor, values: Array) -> float:
    """The largest of the finite values; for a quantised tensor, in steps from its zero point."""
    reals = values.astype(np.float64) - (tensor.zero_point if _is_quantized(tensor) else 0)
    return float(np.abs(reals[np.isfinite(reals)]).max(initial=0))


def tolerances(model: Model) -> dict[Tensor, Tolerance]:
    """Exact tensors have no entry."""
    tensors: dict[Tensor, Tolerance] = {}
    states: dict[State, Tolerance] = {}
    while True:  # a state brings what a late layer wrote to an early one
        before = dict(states)
        for op in model.nodes:
            sources = [tensors[tensor] for tensor in op.inputs if tensor in tensors]
            sources += [states[state] for state in op.states if state in states]
            if result := _tolerance(op, sources):
                tensors[op.output] = result
                states |= {state: states.get(state, result) | result for state in op.states}
        if states == before:
            return tensors


def _is_quantized(tensor: Tensor) -> bool:
    return tensor.type not in ("float32", "bool") and has_one_scale(tensor)


def _tolerance(op: Operator, sources: list[Tolerance]) -> Tolerance | None:
    is_float = op.output.type == "float32"
    if not sources:
        is_exact = not is_float or only_moves(op) or isinstance(op, Dequantize | Cast | Picture)
        return None if is_exact else Tolerance(_ROUNDING, _LEAST)
    given = sources[0]
    for source in sources[1:]:
        given |= source
    if only_moves(op):
        return given
    if isinstance(op, Dequantize) and _is_quantized(op.input):
        return Tolerance(given.fraction + _ROUNDING, given.absolute * op.input.scale, given.has_steps)
    fraction = _AFTER_A_STEP if given.has_steps else _ROUNDING
    if is_float:
        return Tolerance(fraction, _LEAST, given.has_steps)
    if not _is_quantized(op.output):  # an index or a truth value, of which no other is near
        return Tolerance(has_steps=given.has_steps)
    if given.has_steps:
        return Tolerance(fraction, 2, True)
    return Tolerance(fraction * (op.output.item_size > 1), 1, True)
