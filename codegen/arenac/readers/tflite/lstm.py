"""Reads UNIDIRECTIONAL_SEQUENCE_LSTM."""

import numpy as np

from arenac.graph import Array, Operator
from arenac.graph.convert import rescaled
from arenac.graph.fixed_point import Multiplier, Requantization
from arenac.graph.layer import Activation, Definition, UnsupportedError
from arenac.graph.recurrent import FloatLstm, GateProduct, IntegerLstm
from arenac.graph.tensor import FLOAT, Shape, differ_in_scale, has_one_scale, like
from arenac.readers.tflite.nodes import Node
from arenac.readers.tflite.readings import Reading
from arenac.readers.tflite.recurrent import (
    depth_of,
    float_activation,
    float_ends,
    real_weights,
    sequence,
    sequence_shape,
    units_of,
    variable,
    weight_scale,
    weights,
)

_FROM_INPUT, _FROM_HIDDEN, _PEEPHOLES, _BIASES, _NORMS = (
    range(1, 5),
    range(5, 9),
    (9, 10, 11),
    range(12, 16),
    range(20, 24),
)
_PROJECTION, _PROJECTION_BIAS, _HIDDEN, _CELL = 16, 17, 18, 19
_GATE_SCALE, _FRACTION_SCALE = 2.0**-12, 2.0**-15
"""The scales of what goes into a gate's curve, and of what comes out."""
_CELL_POWERS = range(-30, 3)


def _has(node: Node, *positions: int) -> bool:
    return any(tensor is not None and tensor.size for tensor in map(node.optional_input, positions))


def _integer_ends(node: Node) -> str | None:
    """Input and output must both be int8, or both int16 with a zero point of 0"""
    ends = node.input(0), node.output
    if ends[0].type != ends[1].type or ends[0].type not in ("int8", "int16"):
        return f"{ends[0].type} and {ends[1].type}"
    if not all(map(has_one_scale, ends)):
        return "no valid scale"
    return "another zero point" if ends[0].type == "int16" and any(each.zero_point for each in ends) else None


def _standard_cell(node: Node) -> str | None:
    """In integers it must be Keras's LSTM, with TANH and four gates; export any other in float32"""
    found = {
        f"the activation {node.activation.name}": node.activation is not Activation.TANH,
        "no input gate": not _has(node, _FROM_INPUT[0]),
        "peepholes": _has(node, *_PEEPHOLES),
        "a projection": _has(node, _PROJECTION, _PROJECTION_BIAS),
        "layer normalisation": _has(node, *_NORMS),
    }
    return ", ".join(what for what, is_so in found.items() if is_so) or None


def _full_matrices(node: Node) -> str | None:
    """The recurrent weights must be whole matrices"""
    return "diagonals" if node.options.get("diagonal_recurrent_tensors") else None


def _product(node: Node, positions: range, source: int, shape: tuple[int, int]) -> GateProduct:
    matrices = np.stack([weights(node, position, shape, "int8") for position in positions])
    scales = np.array([weight_scale(node, position) for position in positions], np.float64)
    multiplier = Multiplier.from_real(scales * node.input(source).scale / _GATE_SCALE, max_exponent=13)
    return GateProduct(matrices, node.input(source).zero_point, multiplier)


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


def _integer_lstm(node: Node) -> list[Operator]:
    depth, kind = depth_of(node), node.input(0).type
    units = len(weights(node, _FROM_INPUT[0], (-1, depth), "int8"))
    batches, is_time_major = sequence(node)
    states = tuple(variable(node, at, (batches, units), each) for at, each in ((_HIDDEN, kind), (_CELL, "int16")))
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
    output = like(hidden, node.output.shape) if differ_in_scale(hidden, node.output) else node.output
    lstm = IntegerLstm(
        *(node.index, node.name, (node.input(0),), output, batches, is_time_major),
        from_input=_product(node, _FROM_INPUT, 0, (units, depth)),
        from_hidden=_product(node, _FROM_HIDDEN, _HIDDEN, (units, units)),
        bias=np.stack([weights(node, at, (units,), *bias_types) for at in _BIASES], 1).astype(np.int64),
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


def _float_lstm(node: Node) -> Operator:
    depth, couples_gates = depth_of(node), not _has(node, _FROM_INPUT[0])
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
    batches, is_time_major = sequence(node)
    sizes = {_HIDDEN: outputs, _CELL: units}
    return FloatLstm(
        *(node.index, node.name, (node.input(0),), node.output, batches, is_time_major),
        weights=np.concatenate([by_gate(_FROM_INPUT, depth), by_gate(_FROM_HIDDEN, outputs)], 2),
        bias=by_gate(_BIASES),
        peepholes=by_gate((*_PEEPHOLES[:2], None, _PEEPHOLES[2])) if _has(node, *_PEEPHOLES) else None,
        norms=by_gate(_NORMS) if _has(node, *_NORMS) else None,
        couples_gates=couples_gates,
        activation=node.activation,
        cell_limit=_limit(node, "cell_clip"),
        projection=projection,
        projection_limit=np.inf if projection is None else _limit(node, "proj_clip"),
        states=tuple(variable(node, at, (batches, size), "float32") for at, size in sizes.items()),
    )


def _shape(node: Node) -> Shape:
    units = units_of(node, _FROM_INPUT[1])
    return sequence_shape(
        node, 3, len(real_weights(node, _PROJECTION, (-1, units))) if _has(node, _PROJECTION) else units
    )


LSTM = Reading(
    [
        Definition(_integer_lstm, (_integer_ends, _standard_cell, _full_matrices), ("int8", "int16"), _shape),
        Definition(_float_lstm, (float_ends, float_activation, _full_matrices), FLOAT, _shape),
    ]
)
