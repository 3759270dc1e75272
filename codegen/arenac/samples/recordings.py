"""Cuts recordings of any length into the hops that a model with --stream takes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arenac.graph import Array, Model, Tensor
from arenac.graph.tensor import with_extent
from arenac.passes.sliding.window import window_of
from arenac.support.units import divide_up


@dataclass(frozen=True)
class Slide:
    """How the window of a model's first input moves. Lengths count entries along `axis`."""

    axis: int
    hop: int
    length: int
    silence: float
    """The stored value that the window starts with."""
    is_transposed: bool = False
    """The model has time elsewhere, so a window that is flat does not show whether it is in the model's order."""

    @classmethod
    def of(cls, model: Model) -> "Slide | None":
        front = window_of(model)
        if front is None:
            return None
        (tensor, *_), zero = model.inputs, front.states[0].initial.flat[0]
        hop, length = len(front.new), front.output.shape[front.axis]
        if tensor.shape != front.input.shape:  # --input-frame: each run takes one frame
            return cls(0, 1, divide_up(length, hop), 0)
        offset = 128 * (tensor.type == "uint8" != front.input.type)  # --input-unsigned
        return cls(front.axis, hop, length, zero.item() + offset, front.model_axis != front.axis)

    def entry(self, tensor: Tensor) -> Tensor:
        """The input for a hop of 1, as which recordings are read."""
        return replace(tensor, shape=with_extent(tensor.shape, self.axis, 1))

    def is_flat_window(self, shape: list[int], entry_size: int) -> bool:
        return shape == [self.length * entry_size] and not self.is_transposed

    def recordings_in(self, shape: list[int], entry: list[int]) -> int:
        """How many recordings an array holds, or 0 if its shape does not suit. Both shapes have no axis of 1."""
        size = math.prod(entry)
        has_entries = shape[len(shape) - len(entry) :] == entry and len(shape) <= len(entry) + 2
        is_flat = len(shape) == 1 or shape[1:] in ([self.hop * size], [size]) or self.is_flat_window(shape[1:], size)
        if 0 in shape or math.prod(shape) % size or not (has_entries or is_flat):
            return 0
        return shape[0] if len(shape) > 1 and math.prod(shape[1:]) >= self.length * size else 1

    def hops(self, entries: Array, tensor: Tensor) -> Array:
        """Silence leads a recording that is no whole number of hops, so that the last window ends with it."""
        lead = np.full((-len(entries) % self.hop, *entries.shape[1:]), self.silence, entries.dtype)
        return np.concatenate([lead, entries]).reshape(-1, *tensor.shape)
