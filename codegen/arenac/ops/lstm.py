"""UNIDIRECTIONAL_SEQUENCE_LSTM. Gates are in the file's order: input, forget, cell and output."""

from dataclasses import dataclass

import numpy as np

from arenac.graph import Array, Node
from arenac.ops import base, recurrent
from arenac.ops.activation import logistic_16, tanh_16
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.ops.fixed_point import Multiplier, Requantization, wrap
from arenac.ops.fused import activation_of
from arenac.ops.movement import like
from arenac.ops.recurrent import Recurrent, activate, real_weights, side_by_side
from arenac.ops.rescaling import rescaled

_FROM_INPUT, _FROM_HIDDEN, _PEEPHOLES, _BIASES, _NORMS = (
    range(1, 5),
    range(5, 9),
    (9, 10, 11),
    range(12, 16),
    range(20, 24),
)
_PROJECTION, _PROJECTION_BIAS, _HIDDEN, _CELL = 16, 17, 18, 19
_GATE_SCALE, _FRACTION_SCALE = 2.0**-12, 2.0**-15
"""Of what goes into a gate's curve, and of what comes out."""
_CELL_POWERS = range(-30, 3)
_NORM_EPSILON = 1e-8


@dataclass(frozen=True, eq=False)
class Product:
    """One of the two sums that make each gate."""

    weights: Array
    """By gate, unit and input."""
    zero_point: int
    multiplier: Multiplier
    """For each gate."""

    def apply(self, values: Array, bias: Array | int) -> Array:
        """By batch, unit and gate."""
        exact = self.weights.astype(np.float64) @ (values.astype(np.float64) - self.zero_point).T
        sums = exact.astype(np.int64).T + bias
        if values.dtype == np.int8:
            return _saturate(self.multiplier.apply(wrap(sums)))
        return _saturate(self.multiplier.apply_wide(sums))


@dataclass(frozen=True, eq=False)
class IntegerLstm(Recurrent):
    """int8 or int16 values, with int8 weights and an int16 cell."""

    from_input: Product
    from_hidden: Product
    bias: Array
    """By unit and gate."""
    kept: Multiplier
    added: Multiplier
    cell_bounds: tuple[int, int]
    cell_factor: int
    cell_shift: int
    """Together they bring the cell to the steps that tanh_16() takes."""
    to_hidden: Requantization

    @property
    def macs(self) -> int:
        return self.rows * (self.from_input.weights.size + self.from_hidden.weights.size)

    def step(self, values: Array, *states: Array) -> Array:
        hidden, cell = states
        gates = 3 * _saturate(self.from_input.apply(values, self.bias) + self.from_hidden.apply(hidden, 0))
        admit, keep, _, show = np.moveaxis(logistic_16(gates), -1, 0)
        terms = self.kept.apply(keep * cell), self.added.apply(admit * tanh_16(gates[..., 2]))
        cell[:] = np.clip(_saturate(terms[0]) + _saturate(terms[1]), *self.cell_bounds)
        argument = (cell.astype(np.int64) * self.cell_factor + (1 << self.cell_shift >> 1)) >> self.cell_shift
        hidden[:] = self.to_hidden.apply(show * tanh_16(argument))
        return hidden


@dataclass(frozen=True, eq=False)
class FloatLstm(Recurrent):
    weights: Array
    """By gate, unit and input. The hidden state's follow the input's."""
    bias: Array
    """By gate and unit, as are the next two."""
    peepholes: Array | None
    norms: Array | None
    couples_gates: bool
    """The input gate is 1 less the forget gate."""
    activation: str
    cell_limit: float
    projection: Array | None
    """By output and unit, with the bias as a last column."""
    projection_limit: float

    @property
    def macs(self) -> int:
        return self.rows * (self.weights.size + (0 if self.projection is None else self.projection.size))

    def step(self, values: Array, *states: Array) -> Array:
        hidden, cell = states
        sums = side_by_side(values, hidden) @ self.weights.swapaxes(1, 2)

        def gate(number: int) -> Array:
            total = sums[number] if self.peepholes is None else sums[number] + self.peepholes[number] * cell
            if self.norms is not None:
                deviation = np.sqrt(total.var(1, keepdims=True) + np.float32(_NORM_EPSILON))
                total = (total - total.mean(1, keepdims=True)) / deviation * self.norms[number]
            total = total + self.bias[number]
            return activate(total, self.activation) if number == 2 else np.asarray(1 / (1 + np.exp(-total)))

        keep = gate(1)
        admit = 1 - keep if self.couples_gates else gate(0)
        cell[:] = np.clip(keep * cell + admit * gate(2), -self.cell_limit, self.cell_limit)
        shown = gate(3) * activate(cell, self.activation)
        if self.projection is not None:
            shown = shown @ self.projection[:, :-1].T + self.projection[:, -1]
        hidden[:] = np.clip(shown, -self.projection_limit, self.projection_limit)
        return hidden


def _saturate(values: Array) -> Array:
    return np.asarray(np.clip(values, -(2**15), 2**15 - 1))


def _has(node: Node, *positions: int) -> bool:
    return any(tensor is not None and tensor.size for tensor in map(node.optional_input, positions))


def _integer_ends(node: Node) -> str | None:
    """Input and output must both be int8, or both int16 with a zero point of 0"""
    ends = node.input(0), node.output
    if ends[0].type != ends[1].type or ends[0].type not in ("int8", "int16"):
        return f"{ends[0].type} and {ends[1].type}"
    if not all(map(base.has_one_scale, ends)):
        return "no valid scale"
    return "another zero point" if ends[0].type == "int16" and any(each.zero_point for each in ends) else None


def _standard_cell(node: Node) -> str | None:
    """In integers it must be Keras's LSTM, with TANH and four gates; export any other in float32"""
    found = {
        f"the activation {activation_of(node)}": activation_of(node) != "TANH",
        "no input gate": not _has(node, _FROM_INPUT[0]),
        "peepholes": _has(node, *_PEEPHOLES),
        "a projection": _has(node, _PROJECTION, _PROJECTION_BIAS),
        "layer normalisation": _has(node, *_NORMS),
    }
    return ", ".join(what for what, is_so in found.items() if is_so) or None


def _full_matrices(node: Node) -> str | None:
    """The recurrent weights must be whole matrices"""
    return "diagonals" if node.options.get("diagonal_recurrent_tensors") else None


def _product(node: Node, positions: range, source: int, shape: tuple[int, int]) -> Product:
    weights = np.stack([recurrent.weights(node, position, shape, "int8") for position in positions])
    scales = np.array([recurrent.weight_scale(node, position) for position in positions], np.float64)
    multiplier = Multiplier.from_real(scales * node.input(source).scale / _GATE_SCALE, max_exponent=13)
    return Product(weights, node.input(source).zero_point, multiplier)


def _cell_bounds(node: Node) -> tuple[int, int]:
    clip = node.options.get("cell_clip", 0)
    if not clip > 0:
        return -(2**15), 2**15 - 1
    limit = int(min(clip / node.input(_CELL).scale, 2**15 - 1))
    return -limit, limit


def _cell_to_argument(scale: float) -> tuple[int, int]:
    """A factor of 15 bits and a right shift. TFLite Micro takes the scale for the nearest power of two."""
    power = round(np.log2(scale))
    if abs(scale / 2.0**power - 1) < 1e-3:
        return 3 << max(power + 12, 0), max(-power - 12, 0)
    shift = min(max(-power, 0), 30)
    return round(3 * scale / _GATE_SCALE * 2**shift), shift


def _parse_integer(node: Node) -> list[Operator]:
    depth, kind = recurrent.depth_of(node), node.input(0).type
    units = len(recurrent.weights(node, _FROM_INPUT[0], (-1, depth), "int8"))
    batches, is_time_major = recurrent.sequence(node, 3, units)
    states = tuple(
        recurrent.variable(node, at, (batches, units), each) for at, each in ((_HIDDEN, kind), (_CELL, "int16"))
    )
    hidden, cell_scale, limits = node.input(_HIDDEN), node.input(_CELL).scale, np.iinfo(kind)
    if kind == "int16" and hidden.zero_point:
        raise UnsupportedError(f"an int16 state must have a zero point of 0 (found {hidden.zero_point})")
    if node.input(_CELL).zero_point:
        raise UnsupportedError(f"its cell must have a zero point of 0 (found {node.input(_CELL).zero_point})")
    if round(np.log2(cell_scale)) not in _CELL_POWERS:
        raise UnsupportedError(f"its cell's scale must lie between 2^-30 and 4 (found {cell_scale:.3g})")
    bias_types = ("int32",) if kind == "int8" else ("int64", "int32")
    to_hidden = Multiplier.from_real(_FRACTION_SCALE**2 / hidden.scale)
    cell_factor, cell_shift = _cell_to_argument(cell_scale)
    output = like(hidden, node.output.shape) if base.differ_in_scale(hidden, node.output) else node.output
    lstm = IntegerLstm(
        *(node.index, node.operator, (node.input(0),), output, batches, is_time_major),
        from_input=_product(node, _FROM_INPUT, 0, (units, depth)),
        from_hidden=_product(node, _FROM_HIDDEN, _HIDDEN, (units, units)),
        bias=np.stack([recurrent.weights(node, at, (units,), *bias_types) for at in _BIASES], 1).astype(np.int64),
        kept=Multiplier.from_real(_FRACTION_SCALE),
        added=Multiplier.from_real(_FRACTION_SCALE**2 / cell_scale),
        cell_bounds=_cell_bounds(node),
        cell_factor=cell_factor,
        cell_shift=cell_shift,
        to_hidden=Requantization(to_hidden, hidden.zero_point, int(limits.min), int(limits.max)),
        states=states,
    )
    return [lstm] if output is node.output else [lstm, rescaled(node.index, output, node.output)]


def _limit(node: Node, key: str) -> float:
    return float(node.options[key]) if node.options.get(key, 0) > 0 else np.inf


def _parse_float(node: Node) -> Operator:
    depth, couples_gates = recurrent.depth_of(node), not _has(node, _FROM_INPUT[0])
    units = len(real_weights(node, _FROM_INPUT[1], (-1, depth)))

    def by_gate(positions: tuple[int | None, ...] | range, *shape: int) -> Array:
        used = (None, *positions[1:]) if couples_gates else positions
        zeros = np.zeros((units, *shape), np.float32)
        return np.stack([zeros if at is None else real_weights(node, at, zeros.shape) for at in used])

    projection, outputs = None, units
    if _has(node, _PROJECTION):
        matrix = real_weights(node, _PROJECTION, (-1, units))
        outputs, has_bias = len(matrix), _has(node, _PROJECTION_BIAS)
        bias = real_weights(node, _PROJECTION_BIAS, (outputs,)) if has_bias else np.zeros(outputs, np.float32)
        projection = np.column_stack([matrix, bias])
    batches, is_time_major = recurrent.sequence(node, 3, outputs)
    sizes = {_HIDDEN: outputs, _CELL: units}
    return FloatLstm(
        *(node.index, node.operator, (node.input(0),), node.output, batches, is_time_major),
        weights=np.concatenate([by_gate(_FROM_INPUT, depth), by_gate(_FROM_HIDDEN, outputs)], 2),
        bias=by_gate(_BIASES),
        peepholes=by_gate((*_PEEPHOLES[:2], None, _PEEPHOLES[2])) if _has(node, *_PEEPHOLES) else None,
        norms=by_gate(_NORMS) if _has(node, *_NORMS) else None,
        couples_gates=couples_gates,
        activation=activation_of(node),
        cell_limit=_limit(node, "cell_clip"),
        projection=projection,
        projection_limit=np.inf if projection is None else _limit(node, "proj_clip"),
        states=tuple(recurrent.variable(node, at, (batches, size), "float32") for at, size in sizes.items()),
    )


_NAME = "UNIDIRECTIONAL_SEQUENCE_LSTM"

PARSERS = (
    Parser(_NAME, 1, (_integer_ends, _standard_cell, _full_matrices), _parse_integer, ("int8", "int16")),
    Parser(_NAME, 1, (recurrent.float_ends, recurrent.float_activation, _full_matrices), _parse_float, ("float32",)),
)
