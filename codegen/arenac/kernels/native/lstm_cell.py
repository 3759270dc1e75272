"""An integer LSTM's update in assembly. runtime_c/kernels/arenac_lstm.c is its portable twin."""

from dataclasses import dataclass

import numpy as np

from arenac.asm import Assembler, At, Register, Routine
from arenac.graph import Array
from arenac.graph.recurrent import IntegerLstm
from arenac.kernels.native.jobs import Style
from arenac.kernels.native.lanes import INT16, Factor, Rescaling, Value, lanes_for
from arenac.reference.tables import sigmoid_table

_PARAMETERS = "const void *from_input, void *from_hidden, void *hidden, void *cell, const void *parameters"
_ADMIT, _KEEP, _CANDIDATE, _SHOW = range(4)
_PRODUCT_BITS = 30


@dataclass(frozen=True)
class _Cell:
    units: int
    kind: str
    kept: Factor
    added: Factor
    to_hidden: Rescaling
    bounds: tuple[int, int]
    factor: int
    shift: int


def curve_table() -> Array:
    """For each step of the logistic function, the values at both of its ends, less a half."""
    values = np.pad(sigmoid_table().astype(np.int32) - 2**15, (0, 1), "edge")
    return np.column_stack([values[:-1], values[1:]]).astype("<i2").ravel()


def cell_routine(op: IntegerLstm, style: Style) -> Routine:
    units, bounds = op.output.shape[-1], (int(op.cell_bounds[0]), int(op.cell_bounds[1]))
    factors = Factor.of(op.kept), Factor.of(op.added), Rescaling.of(op.to_hidden)
    cell = _Cell(units, op.output.type, *factors, bounds, op.cell_factor, op.cell_shift)
    return style.routine(_PARAMETERS, f"Updates the {units} units of an LSTM", _update, cell)


def _update(code: Assembler, cell: _Cell) -> None:
    *sums, hidden, cells = code.arguments
    table, lanes = code.new.ldr(At(code.stack_argument(4))), lanes_for(code, spare_registers=2)

    def gate(number: int) -> Register:
        first, second = (lanes.load(pointer, "int16", 2 * number * cell.units) for pointer in sums)
        return lanes.times(lanes.within(lanes.sum(first, second), INT16), 3)

    def logistic(argument: Value) -> Value:
        return lanes.rounded_shift(lanes.odd_curve(table, argument, 9), 10, offset=1 << 14)

    def tanh(argument: Value) -> Value:
        return lanes.rounded_shift(lanes.odd_curve(table, argument, 8), 8)

    def step() -> None:
        kept = lanes.product(logistic(gate(_KEEP)), lanes.load(cells, "int16"))
        first = lanes.within(lanes.scaled(kept, cell.kept, _PRODUCT_BITS), INT16)
        added = lanes.product(logistic(gate(_ADMIT)), tanh(gate(_CANDIDATE)))
        second = lanes.within(lanes.scaled(added, cell.added, _PRODUCT_BITS), INT16)
        value = lanes.within(lanes.sum(first, second), cell.bounds)
        lanes.store(value, cells, "int16")
        argument = lanes.times(value, cell.factor)
        shown = lanes.product(tanh(lanes.rounded_shift(argument, cell.shift)), logistic(gate(_SHOW)))
        lanes.store(lanes.requantized(shown, cell.to_hidden, _PRODUCT_BITS), hidden, cell.kind)

    lanes.repeat(step, cell.units, {**dict.fromkeys((*sums, cells), 2), hidden: 1 + (cell.kind == "int16")})
