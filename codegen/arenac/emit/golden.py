"""Golden vectors: test inputs with the numpy reference's results, in the form that the C harness compares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenac.compilation import Compilation
from arenac.graph import Array, Model, Operator, State, Tensor
from arenac.graph.movement import Copy
from arenac.reference import Values, evaluate, sample_inputs
from arenac.reference.tolerance import Tolerance, magnitude, tolerances
from arenac.support.c_literals import c_float

_SELF_TEST_VECTORS = 3
"""An odd number, so that each of a port's two slots gets different data from one pass to the next."""


@dataclass(frozen=True, eq=False)
class GoldenVector:
    inputs: Sequence[Array]
    outputs: Sequence[Array]
    checksums: Array
    """A checksum of each layer's output, or 0 for a layer that depends on floating-point rounding."""
    limits: Sequence[float]
    """The absolute tolerance of each output. 0 requires identical bits."""

    @property
    def arrays(self) -> dict[str, Array]:
        named = {f"input_{i}": array for i, array in enumerate(self.inputs)}
        named |= {f"output_{i}": _one_nan(array) if self.limits[i] else array for i, array in enumerate(self.outputs)}
        return {name: _words(array) for name, array in named.items()} | {"checksums": self.checksums}

    def agreement(self, index: int, got: str, want: str) -> str:
        """A C expression that compares an output, with the functions of arenac_compare.h."""
        output, limit = self.outputs[index], self.limits[index]
        if not limit:
            return f"memcmp({got}, {want}, {output.nbytes}) == 0"
        if output.dtype.kind == "f":
            return f"arenac_floats_agree({got}, {want}, {output.size}, {c_float(limit)})"
        form = f"{output.itemsize}, {str(output.dtype.kind == 'i').lower()}"
        return f"arenac_integers_agree({got}, {want}, {output.size}, {form}, {limit})"


class Reference:
    """Runs the numpy reference on a sequence of inputs, keeping the model's state between them."""

    def __init__(self, compilation: Compilation) -> None:
        self._model, plan = compilation.as_read, compilation.plan
        self._kernels = plan.kernels
        known = _tensors(self._model)
        are_known = all(_source(kernel.op) in known or _source(kernel.op).data is not None for kernel in plan.kernels)
        self._rewritten = None if are_known else plan.model
        self._memories: tuple[dict[State, Array], dict[State, Array]] = ({}, {})
        self._peaks = [0.0] * len(self._model.outputs)
        as_read, as_planned = tolerances(self._model), tolerances(plan.model)
        self.exact_layers = [
            not any(tensor in each for tensor in (op.output, _source(op)) for each in (as_read, as_planned))
            for op in (kernel.op for kernel in plan.kernels)
        ]
        self.tolerances = [
            as_read.get(old, Tolerance()) | as_planned.get(new, Tolerance())
            for old, new in zip(self._model.outputs, plan.model.outputs, strict=True)
        ]

    def reset(self) -> None:
        self._memories = ({}, {})

    def run(self, inputs: Sequence[Array]) -> GoldenVector:
        values = evaluate(self._model, inputs, self._memories[0])
        outputs = [values[tensor] for tensor in self._model.outputs]
        if self._rewritten:
            shaped = [each.reshape(tensor.shape) for each, tensor in zip(inputs, self._rewritten.inputs, strict=True)]
            values = Values(evaluate(self._rewritten, shaped, self._memories[1]) | values)
        checksums = [
            _checksum(_result(kernel.op, values), kernel.output.batches) if is_exact else 0
            for kernel, is_exact in zip(self._kernels, self.exact_layers, strict=True)
        ]
        return GoldenVector(inputs, outputs, np.array(checksums, np.uint32), self.limits(outputs))

    def limits(self, outputs: Sequence[Array]) -> list[float]:
        """The absolute tolerance of each output. It scales with the largest value so far, not just this run's."""
        limits = []
        for index, (tensor, tolerance) in enumerate(zip(self._model.outputs, self.tolerances, strict=True)):
            if tolerance.fraction:
                self._peaks[index] = max(self._peaks[index], magnitude(tensor, outputs[index]))
            limits.append(tolerance.limit(tensor, self._peaks[index]))
        return limits


def self_test_vectors(compilation: Compilation) -> list[GoldenVector]:
    """The vectors of the self-test: three, or as many as fit in the free flash."""
    model, board = compilation.as_read, compilation.plan.board
    free = board.memories[board.flash].available - compilation.estimated_flash
    count = min(_SELF_TEST_VECTORS, max(1, free // sum(tensor.nbytes for tensor in (*model.inputs, *model.outputs))))
    reference = Reference(compilation)
    return [reference.run(sample_inputs(model, number)) for number in range(count)]


def _tensors(model: Model) -> set[Tensor]:
    return {*model.inputs, *(op.output for op in model.nodes)}


def _source(op: Operator) -> Tensor:
    """The tensor that holds a layer's result, if possible one of the model as it was read."""
    if op.output.part_of:
        return op.output.part_of[0]
    return op.input if isinstance(op, Copy) else op.output


def _result(op: Operator, values: Values) -> Array:
    if op.output in values or not op.output.part_of:
        return values[op.output if op.output in values else _source(op)]
    whole, channels = op.output.part_of
    return values[whole][..., channels]


def _one_nan(array: Array) -> Array:
    """Makes all NaNs the same, since the sign of a computed NaN depends on the processor."""
    return np.where(np.isnan(array), np.float32("nan"), array) if array.dtype.kind == "f" else array


def _words(array: Array) -> Array:
    raw = array.tobytes()
    return np.frombuffer(raw + bytes(-len(raw) % 4), "<u4")


def _checksum(values: Array, batches: int) -> int:
    """The position-weighted checksum that harness_note_slice() computes in C."""
    images = np.frombuffer(values.tobytes(), np.uint8).reshape(batches, -1)
    mixed = np.arange(1, images.shape[1] + 1, dtype=np.uint32) * np.uint32(2654435761)
    return int((images * ((mixed ^ mixed >> 15) | 1)).sum(dtype=np.uint32))
