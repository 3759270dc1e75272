"""Collects a model's operators. What depends on no input is computed on the way."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from arenac.graph import Model, Operator, Tensor
from arenac.graph.layer import UnsupportedError
from arenac.graph.rules import require_possible_shape
from arenac.graph.tensor import NUMERIC_TYPES
from arenac.reference import compute
from arenac.support.errors import ModelError
from arenac.support.units import format_shape

FREE_FOLDS, FOLDS_PER_STORED_VALUE = 1 << 22, 8
_WORK_PER_VALUE = 64


class ModelBuilder:
    def __init__(self) -> None:
        self.operators: list[Operator] = []
        self.parts: Counter[int] = Counter()
        self.allowance = FREE_FOLDS
        self.paid_in: set[Tensor] = set()

    def add(self, outputs: Sequence[Tensor], operators: Sequence[Operator]) -> tuple[Tensor, ...]:
        """Takes a layer's operators, and gives the tensors that stand for its outputs: themselves, or constants."""
        folded: dict[Tensor, Tensor] = {}
        for op in operators:
            self._add(replace(op, inputs=tuple(folded.get(tensor, tensor) for tensor in op.inputs)), folded)
        return tuple(folded.get(tensor, tensor) for tensor in outputs)

    def _add(self, op: Operator, folded: dict[Tensor, Tensor]) -> None:
        output, known = op.output, [tensor.data for tensor in op.inputs if tensor.data is not None]
        require_possible_shape(output.shape)
        if output.type not in (*NUMERIC_TYPES, "int4", "float16"):
            raise UnsupportedError(f"its output must not be {output.type}")
        if not output.size:
            folded[output] = replace(output, data=np.zeros(output.shape, output.dtype))
        elif len(known) == len(op.inputs) and not op.states:
            self._pay_for_folding(op)
            values = np.asarray(compute(op, *known)).astype(output.dtype, order="C", copy=False)
            folded[output] = replace(output, data=values.reshape(output.shape))
            self.paid_in.add(folded[output])
        else:
            self.operators.append(replace(op, part=self.parts[op.index]))
            self.parts[op.index] += 1

    def _pay_for_folding(self, op: Operator) -> None:
        """A few bytes of a file can ask for constants that no PC has the memory or the time for."""
        self.allowance += FOLDS_PER_STORED_VALUE * sum(tensor.size for tensor in {*op.inputs} - self.paid_in)
        self.paid_in.update(op.inputs)
        self.allowance -= op.output.size + (op.work + sum(tensor.size for tensor in op.inputs)) // _WORK_PER_VALUE
        if self.allowance < 0:
            raise ModelError(
                f"layer {op.index}, {op.name}, makes a constant of {format_shape(op.output.shape)}. The limit for all "
                f"that depends on no input is {FREE_FOLDS:,} values, plus {FOLDS_PER_STORED_VALUE} for each that the "
                "file stores. Check the model's shapes, or export it with its constants folded"
            )


def require_sound_wiring(model: Model, states: Collection[Tensor]) -> None:
    """`states` are the tensors of the file that hold a layer's state."""
    if problem := next(_wiring_problems(model, states), None):
        raise ModelError(f"{model.name} cannot be compiled: {problem}")


def _wiring_problems(model: Model, states: Collection[Tensor]) -> Iterator[str]:
    if not model.inputs or not model.outputs:
        yield "it needs at least one input and one output"
    for tensor in (*model.inputs, *model.outputs):
        if tensor.type not in NUMERIC_TYPES or not tensor.size:
            found = f"{format_shape(tensor.shape)} {tensor.type}"
            yield f"{tensor.name!r} is {found}; inputs and outputs must be integers, bool or float32, and not empty"
    for tensor in (*model.inputs, *(op.output for op in model.nodes), *(t for t in states if t.data is not None)):
        if tensor in states:
            yield (
                f"{tensor.name!r} is a layer's state, and also gets a value from outside that layer. "
                "Export the layer without an initial state, or unrolled"
            )
    written: set[Tensor] = set()
    writers = [((), tensor) for tensor in model.inputs] + [(op.inputs, op.output) for op in model.nodes]
    for sources, target in [*writers, (model.outputs, None)]:
        for tensor in sources:
            if tensor.data is None and tensor not in written:
                yield f"{tensor.name!r} is read before any layer writes it"
        if target is not None:
            if target in written or target.data is not None:
                yield f"{target.name!r} gets its value from more than one place"
            written.add(target)
