"""Native kernels for RNN and SVDF. runtime_c/kernels/arenac_recurrent*.h describe their weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arenac.board import Core
from arenac.graph import Array, Operator
from arenac.graph.layer import Activation
from arenac.graph.recurrent import FloatSvdf, IntegerSvdf, Recurrent, Rnn, Svdf
from arenac.kernels.interface import Constant, Kernel, native_call
from arenac.kernels.native.common import multiplier_fields, requantization_fields
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.packing import pad_to
from arenac.kernels.views import operand
from arenac.support.c_literals import c_finite_float
from arenac.support.units import round_up

_GROUP, _LANES = 8, 4


def _by_lanes(array: Array) -> Array:
    """The first axis becomes two: blocks, and the four rows of each."""
    return pad_to(array, 0, _LANES).reshape(-1, _LANES, *array.shape[1:])


def _blocks(rows: Array) -> Array:
    """From weights whose last two axes are four rows and their inputs, a run of them in the order of use."""
    group = 1 if rows.dtype.kind == "f" else _GROUP
    grouped = pad_to(rows, -1, group).reshape(*rows.shape[:-1], -1, group)
    return grouped.swapaxes(-2, -3).reshape(*rows.shape[:-2], -1)


def _joined(*parts: Array) -> Array:
    """Their last axes one after the other: as floats if they are, else as words."""
    unit = np.float32 if parts[0].dtype.kind == "f" else np.uint32
    return np.concatenate([np.ascontiguousarray(part).view(unit) for part in parts], -1)


def dense_blocks(weights: Array, bias: Array) -> Array:
    return _joined(_by_lanes(bias), _blocks(_by_lanes(weights))).ravel()


def bounded(low: float, high: float) -> dict[str, str]:
    return {"low": c_finite_float(low), "high": c_finite_float(high)}


def activation_fields(activation: Activation) -> dict[str, str]:
    return {"is_tanh": "true"} if activation is Activation.TANH else bounded(*activation.bounds)


def sequence_fields(op: Recurrent) -> dict[str, int]:
    turns = {"batches": op.batches, "rows_in_turn": 1 if op.is_time_major else op.rows // op.batches}
    return turns | {"inputs": op.input.shape[-1], "outputs": op.output.shape[-1], "restarts": op.restarts}


def _on(core: Core, thumb: float, dsp: float, helium: float) -> float:
    return helium if core.helium else dsp if core.dsp else thumb


def _integer_cycles(core: Core, padded_macs: int) -> float:
    return padded_macs * _on(core, 8, 1.75, 0.35)


def _float_cycles(core: Core, macs: int, curves: int) -> float:
    return core.timings.compiled * (4 * macs + 60 * curves) if core.fpu else 200 * macs + 3000 * curves


def _kernel(
    op: Operator,
    kind: str,
    layer: Mapping[str, Any],
    weights: Array,
    cycles: float,
    scratch: int = 0,
) -> list[Kernel]:
    """A row is one step of one batch."""
    source, output = (
        operand(tensor, (1, tensor.size // tensor.shape[-1], 1, tensor.shape[-1]), {}, outputs_per_channel=share)
        for tensor, share in ((op.input, None), (op.output, 1))
    )
    header, sources = "arenac_recurrent.h", ["arenac_four_sums.c", f"arenac_{kind}.c"]
    if op.output.type == "float32":
        header, sources = "arenac_recurrent_float.h", ["arenac_recurrent_float.c"]
    states = (f"state_{i}" for i in range(len(op.states)))
    call = native_call(
        kind, header, layer, "input", "output", "weights", *["scratch"] * bool(scratch), *states, "&slice"
    )
    kernel = Kernel(
        *(op, kind.replace("_", "-"), call, (source,), output, int(cycles), tuple(sources)),
        weights=Constant("weights", weights.ravel()),
        scratch=scratch,
        channel_step=_LANES if isinstance(op, Svdf) else None,
    )
    return [kernel]


@kernels.register
def rnn(op: Rnn, request: Request) -> list[Kernel]:
    layer = {"sequence": sequence_fields(op), "activation": activation_fields(op.activation)}
    cycles = _float_cycles(request.core, op.macs, op.output.size)
    return [] if request.layouts else _kernel(op, "rnn", layer, dense_blocks(op.weights, op.bias), cycles)


def _svdf(op: Svdf, bias: Array) -> tuple[dict[str, Any], Array]:
    units = len(bias)
    feature, time = (
        _by_lanes(each.reshape(units, op.rank, -1)).swapaxes(1, 2) for each in (op.feature_weights, op.time_weights)
    )
    filters = _joined(_blocks(feature), time.reshape(*time.shape[:2], -1))
    sizes = {"inputs": op.input.shape[1], "units": units, "rank": op.rank, "memory": op.time_weights.shape[1]}
    return sizes, _joined(_by_lanes(bias), filters.reshape(len(filters), -1))


@kernels.register
def integer_svdf(op: IntegerSvdf, request: Request) -> list[Kernel]:
    if request.layouts:
        return []
    time_sums = op.time_weights.reshape(len(op.bias), -1).sum(1, np.int64)
    layer, weights = _svdf(op, (op.bias - op.state_zero_point * time_sums).astype("<i4"))
    layer |= {"input_zero_point": op.input.zero_point, "state_zero_point": op.state_zero_point}
    layer |= {"state_item_size": op.time_weights.itemsize, "to_state": multiplier_fields(op.to_state)}
    layer |= requantization_fields(op.requantization)
    depth, core = round_up(op.input.shape[1], _GROUP), request.core
    per_filter = _integer_cycles(core, depth) + layer["memory"] * _on(core, 14, 10, 6) + _on(core, 300, 110, 80)
    return _kernel(op, "svdf", layer, weights, op.output.size * op.rank * per_filter, 2 * depth)


@kernels.register
def float_svdf(op: FloatSvdf, request: Request) -> list[Kernel]:
    layer, weights = _svdf(op, op.bias)
    layer["activation"] = activation_fields(op.activation)
    cycles = _float_cycles(request.core, op.macs, op.output.size)
    return [] if request.layouts else _kernel(op, "float_svdf", layer, weights, cycles)
