"""An integer LSTM's update in assembly. runtime_c/kernels/arenac_lstm.c is its portable twin."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from arenac.asm import Assembler, At, InstructionSet, Register, Routine
from arenac.graph import Array
from arenac.graph.recurrent import IntegerLstm
from arenac.kernels.native.jobs import Style
from arenac.kernels.native.lanes import INT16, FixedFactor, LaneArithmetic, Rescaling, Value, lanes_for
from arenac.reference.tables import sigmoid_table

_PARAMETERS = "const void *from_input, void *from_hidden, void *hidden, void *cell, const void *parameters"
_ADMIT, _KEEP, _CANDIDATE, _SHOW = range(4)
_PRODUCT_BITS = 30


@dataclass(frozen=True)
class _CellArithmetic:
    units: int
    kind: str
    kept: FixedFactor
    added: FixedFactor
    to_hidden: Rescaling
    bounds: tuple[int, int]
    factor: int
    shift: int
    opens_gates_first: bool
    """A pass of its own, with little else in registers, lets a core with two issue slots overlap their curves."""


def curve_table() -> Array:
    """For each step of the logistic function, the values at both of its ends, less a half."""
    values = np.pad(sigmoid_table().astype(np.int32) - 2**15, (0, 1), "edge")
    return np.column_stack([values[:-1], values[1:]]).astype("<i2").ravel()


def cell_routine(op: IntegerLstm, style: Style) -> Routine:
    units, bounds = op.output.shape[-1], (int(op.cell_bounds[0]), int(op.cell_bounds[1]))
    factors = FixedFactor.of(op.kept), FixedFactor.of(op.added), Rescaling.of(op.to_hidden)
    cell = _CellArithmetic(
        units,
        op.output.type,
        *factors,
        bounds,
        op.cell_factor,
        op.cell_shift,
        style.timings.width > 1 and style.isa is InstructionSet.DSP,
    )
    return style.routine(_PARAMETERS, f"Updates the {units} units of an LSTM", _update, cell)


def _logistic(lanes: LaneArithmetic, table: Register, argument: Value) -> Value:
    return lanes.rounded_shift(lanes.odd_curve(table, argument, 9), 10, offset=1 << 14)


def _tanh(lanes: LaneArithmetic, table: Register, argument: Value) -> Value:
    return lanes.rounded_shift(lanes.odd_curve(table, argument, 8), 8)


def _opened(lanes: LaneArithmetic, table: Register, gate: int, offset: int) -> Value:
    first, second = (lanes.load(pointer, "int16", offset) for pointer in lanes.code.arguments[:2])
    argument = lanes.times(lanes.within(lanes.sum(first, second), INT16), 3)
    return (_tanh if gate == _CANDIDATE else _logistic)(lanes, table, argument)


def _open_gates(code: Assembler, table: Register, units: int) -> None:
    """Their values take the place of the sums from the hidden state."""
    sums, kept = code.arguments[:2], {each: code.saved(each) for each in code.arguments[2:]}
    lanes = lanes_for(code, spare_registers=1, unrolls=True)

    def open_one(gate: int) -> None:
        lanes.store(_opened(lanes, table, gate, 0), sums[1], "int16")

    for gate, count in ((_ADMIT, 2), (_CANDIDATE, 1), (_SHOW, 1)):
        lanes.repeat(partial(open_one, gate), count * units, dict.fromkeys(sums, 2))
    code.advance(sums[1], -8 * units)
    for pointer, slot in kept.items():
        code.ldr(pointer, slot)


def _update(code: Assembler, cell: _CellArithmetic) -> None:
    *sums, hidden, cells = code.arguments
    table = code.new.ldr(At(code.stack_argument(4)))
    if cell.opens_gates_first:
        _open_gates(code, table, cell.units)
        sums = sums[1:]
    lanes = lanes_for(code, spare_registers=3 - cell.opens_gates_first, unrolls=cell.opens_gates_first)

    def gate(number: int) -> Value:
        offset = 2 * number * cell.units
        return lanes.load(sums[0], "int16", offset) if cell.opens_gates_first else _opened(lanes, table, number, offset)

    def step() -> None:
        kept = lanes.product(gate(_KEEP), lanes.load(cells, "int16"))
        first = lanes.within(lanes.scaled(kept, cell.kept, _PRODUCT_BITS), INT16)
        added = lanes.product(gate(_ADMIT), gate(_CANDIDATE))
        second = lanes.within(lanes.scaled(added, cell.added, _PRODUCT_BITS), INT16)
        value = lanes.within(lanes.sum(first, second), cell.bounds)
        lanes.store(value, cells, "int16")
        squashed = _tanh(lanes, table, lanes.rounded_shift(lanes.times(value, cell.factor), cell.shift))
        shown = lanes.product(squashed, gate(_SHOW))
        lanes.store(lanes.requantized(shown, cell.to_hidden, _PRODUCT_BITS), hidden, cell.kind)

    lanes.repeat(step, cell.units, {**dict.fromkeys((*sums, cells), 2), hidden: 1 + (cell.kind == "int16")})
