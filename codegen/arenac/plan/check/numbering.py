"""Gives each byte of each value, in each run, a number of its own."""

import numpy as np

from arenac.graph import Array, State, Tensor
from arenac.graph.movement import Reshape
from arenac.kernels import Constant, Kernel, Operand, Slice
from arenac.plan.check.space import Bytes
from arenac.plan.model import Plan
from arenac.reference import compute


class Numbering:
    def __init__(self, plan: Plan) -> None:
        self._renamed = {op.output: op.input for op in plan.model.nodes if isinstance(op, Reshape)}
        computed = {kernel.op.output for kernel in plan.kernels}
        self._without_kernel = {op.output: op for op in plan.model.nodes if op.output not in computed}
        self._moved: dict[Tensor, tuple[int, Array]] = {}
        self._numbers: dict[tuple[object, int], int] = {}
        self._next_number = 0

    def of_tensor(self, tensor: Tensor, run: int) -> Array:
        return self._numbers_at(tensor, np.arange(tensor.nbytes), run)

    def first_number(self, value: Tensor | Constant, run: int) -> int:
        if isinstance(value, Tensor):
            return self._reserve((value, run if value.data is None else 0), value.nbytes)
        if (value, 0) not in self._numbers:  # equal constants may stand in for each other
            self._numbers[value, 0] = self._reserve((value.data.tobytes(), 0), value.data.nbytes)
        return self._numbers[value, 0]

    def of_state(self, state: State) -> Array:
        return self._reserve((state, 0), state.initial.nbytes) + np.arange(state.initial.nbytes)

    def of_sums(self, kernel: Kernel, rows: int, run: int) -> Array:
        """What a summing kernel keeps after so many rows."""
        return self._reserve(((kernel, rows), run), kernel.scratch) + np.arange(kernel.scratch)

    def touched(self, operand: Operand, piece: Slice, run: int) -> tuple[Bytes, Array]:
        """The bytes behind an operand's pointer that a slice touches, and the numbers that belong there."""
        part, view, item = operand.part(piece), operand.view, operand.tensor.item_size
        pixel_bytes, length = view.channels * item, len(part.channels) * item
        row_bytes = operand.tensor.nbytes // (operand.batches * view.height)
        first = part.batch * view.height * row_bytes + operand.first_column * pixel_bytes
        if length * view.width == view.pixel_stride * view.width == view.row_stride == row_bytes:
            places = np.arange(first + part.rows.start * row_bytes, first + part.rows.stop * row_bytes)
            return slice(0, places.size), self._numbers_at(operand.tensor, places, run)
        rows, columns, inner = np.ix_(
            np.arange(part.rows.start, part.rows.stop), np.arange(view.width), np.arange(length)
        )
        offsets = (rows - part.rows.start) * view.row_stride + columns * view.pixel_stride + inner
        places = first + rows * row_bytes + columns * pixel_bytes + part.channels.start * item + inner
        return offsets.ravel(), self._numbers_at(operand.tensor, places.ravel(), run)

    def _numbers_at(self, tensor: Tensor, places: Array, run: int) -> Array:
        """A layer without a kernel must find its inputs' own bytes where its numpy reference would put them."""
        tensor = self._original(tensor)
        if tensor not in self._without_kernel:
            return self.first_number(tensor, run) + places
        if tensor not in self._moved or self._moved[tensor][0] != run:
            op, item = self._without_kernel[tensor], tensor.item_size
            firsts = compute(op, *(self.of_tensor(each, run)[::item].reshape(each.shape) for each in op.inputs))
            self._moved[tensor] = run, (firsts.reshape(-1, 1) + np.arange(item)).ravel()
        return np.asarray(self._moved[tensor][1][places])

    def _original(self, tensor: Tensor) -> Tensor:
        while tensor in self._renamed:
            tensor = self._renamed[tensor]
        return tensor

    def _reserve(self, key: tuple[object, int], size: int) -> int:
        if key not in self._numbers:
            self._numbers[key] = self._next_number
            self._next_number += size
        return self._numbers[key]
