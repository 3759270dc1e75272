"""Reads what a run of float elements is computed from, as a polynomial, however an exporter has spelled it."""

from collections import defaultdict
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from arenac.graph import Array, Model, Operator, Tensor
from arenac.graph.movement import Copy, Rearrange, Reshape
from arenac.graph.plain import Arithmetic, Binary

_DEEPEST, _MOST_TERMS = 6, 8
_NO_BOUND = 1e38


class Run(NamedTuple):
    """Neighbouring elements of a tensor."""

    tensor: Tensor
    start: int
    length: int

    @classmethod
    def whole(cls, tensor: Tensor) -> "Run":
        return cls(tensor, 0, tensor.size)

    @property
    def values(self) -> Array | None:
        return None if self.tensor.data is None else self.tensor.data.ravel()[self.start : self.start + self.length]


Polynomial = dict[tuple[Run, ...], float]
"""For each product of runs, element by element, its coefficient."""


def is_unbounded(low: float, high: float) -> bool:
    return low < -_NO_BOUND and high > _NO_BOUND


class Expressions:
    def __init__(self, model: Model, opaque: Container[Run]) -> None:
        """The runs in `opaque` are not taken apart."""
        self.writers = {op.output: op for op in model.nodes}
        self._opaque = opaque

    def origin(self, run: Run) -> Run:
        """The same values, before they were moved."""
        while run not in self._opaque:
            op = self.writers.get(run.tensor)
            if isinstance(op, Reshape | Copy) and op.input.type == op.output.type:
                run = run._replace(tensor=op.input)
            elif (
                isinstance(op, Rearrange)
                and op.strides[-1] == 1
                and run.start % op.extents[-1] + run.length <= op.extents[-1]
            ):
                start = op.offset + int(np.dot(np.unravel_index(run.start, op.extents), op.strides))
                run = Run(op.input, start, run.length)
            else:
                break
        return run

    def polynomial(self, run: Run, depth: int = _DEEPEST) -> Polynomial:
        run = self.origin(run)
        if (values := run.values) is not None and (values == values[0]).all():
            return {(): float(values[0])} if values[0] else {}
        op = self.writers.get(run.tensor)
        if depth and run not in self._opaque and isinstance(op, Arithmetic) and op.bounds and is_unbounded(*op.bounds):
            first, second = (_operand(op, tensor, run) for tensor in op.inputs)
            if first and second and op.function in (Binary.ADD, Binary.SUB, Binary.MUL):
                result = _combined(op.function, self.polynomial(first, depth - 1), self.polynomial(second, depth - 1))
                if len(result) <= _MOST_TERMS:
                    return result
        return {(run,): 1}


def _operand(op: Operator, tensor: Tensor, run: Run) -> Run | None:
    """The elements of an input that make those of the output. A constant may be one value, or one row."""
    if tensor.size == op.output.size:
        return run._replace(tensor=tensor)
    if tensor.size == 1 and tensor.data is not None:
        return Run.whole(tensor)
    is_row = tensor.shape[-1:] == op.output.shape[-1:] == (tensor.size,)
    return (
        Run(tensor, run.start % tensor.size, run.length)
        if is_row and run.start % tensor.size + run.length <= tensor.size
        else None
    )


def _combined(function: Binary, first: Polynomial, second: Polynomial) -> Polynomial:
    terms = [
        *first.items(),
        *((runs, -factor if function is Binary.SUB else factor) for runs, factor in second.items()),
    ]
    if function is Binary.MUL:
        terms = [(a + b, x * y) for a, x in first.items() for b, y in second.items()]
    result: Polynomial = defaultdict(float)
    for runs, factor in terms:
        result[tuple(sorted(runs, key=lambda run: (id(run.tensor), run.start)))] += factor
    return {runs: factor for runs, factor in result.items() if factor}
