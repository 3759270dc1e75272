"""Native kernels for LSTM and GRU: two dense layers give all gates' sums, and a routine updates the state.

The dense layer over the input takes several steps at once, so that it runs as a matrix product.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from arenac.asm import Routine
from arenac.graph import Array, Quantization, Tensor
from arenac.graph.accumulation import Accumulation, FloatArithmetic, IntegerArithmetic, Rounding
from arenac.graph.convolution import Dense
from arenac.graph.fixed_point import Multiplier
from arenac.graph.layer import Activation
from arenac.graph.recurrent import FloatGru, FloatLstm, GateProduct, IntegerLstm, Recurrent
from arenac.graph.window import Axis, Window
from arenac.kernels.interface import Constant, Declaration, Kernel, native_call
from arenac.kernels.native.common import multiplier_fields, requantization_fields, routine_field
from arenac.kernels.native.convolution import convolutions
from arenac.kernels.native.families import Request, kernels
from arenac.kernels.native.general import general_kernels
from arenac.kernels.native.lstm_cell import cell_routine, curve_table
from arenac.kernels.native.products import products_of
from arenac.kernels.native.recurrent import activation_fields, bounded, dense_blocks, sequence_fields
from arenac.kernels.views import operand
from arenac.support.c_literals import c_finite_float
from arenac.support.units import round_up

_STEPS_AT_ONCE = (1, 4, 8, 16)
_CYCLES_PER_STEP = 220
_CYCLES_PER_CURVE = {True: 42, False: 2500}
"""With an FPU, and without."""
_ANY_FLOAT = FloatArithmetic(-np.inf, np.inf)


@dataclass(frozen=True)
class _Sums:
    """One of the two dense layers."""

    weights: Array
    """By gate, unit and input."""
    bias: Array
    arithmetic: Accumulation = _ANY_FLOAT
    zero_point: int = 0


@dataclass(frozen=True)
class _StateUpdate:
    function: str
    """A C expression."""
    parameter_type: str
    parameters: Mapping[str, Any]
    cycles: float
    """For each step."""
    sources: tuple[str, ...]
    tables: tuple[Constant, ...] = ()
    routines: Mapping[str, Routine] = field(default_factory=dict)


@kernels.register
def integer_lstm(op: IntegerLstm, request: Request) -> list[Kernel]:
    units, core, scaling = op.output.shape[-1], request.core, requantization_fields(op.to_hidden)

    def sums(product: GateProduct, bias: Array) -> _Sums:
        by = Multiplier(np.repeat(product.multiplier.mantissa, units), np.repeat(product.multiplier.exponent, units))
        rounding, factors = (
            Rounding.WIDE if op.input.type == "int16" else Rounding.TWICE,
            np.ldexp(by.mantissa, by.exponent - 31),
        )
        return _Sums(
            product.weights, bias, IntegerArithmetic(rounding, factors, by, 0, -(2**15), 2**15 - 1), product.zero_point
        )

    parameters = {
        **{"sigmoid": "$sigmoid", "units": units, "item_size": op.input.item_size},
        **{"kept": multiplier_fields(op.kept), "added": multiplier_fields(op.added)},
        **{"to_hidden": scaling["multiplier"], "cell_low": op.cell_bounds[0], "cell_high": op.cell_bounds[1]},
        **{"cell_factor": op.cell_factor, "cell_shift": op.cell_shift, "range": scaling["range"]},
    }
    routines = {"update": cell_routine(op, request.style)} if core.dsp else {}
    cycles = routines["update"].cycles() if routines else 500 * units
    table = Constant("sigmoid", curve_table())
    function = routine_field("update", "arenac_update_lstm", routines)
    update = _StateUpdate(function, "arenac_lstm_cell", parameters, cycles, ("arenac_lstm.c",), (table,), routines)
    return list(_gated(op, sums(op.from_input, op.bias.T), sums(op.from_hidden, 0 * op.bias.T), update, request))


def _curve_cycles(count: int, request: Request) -> float:
    return count * _CYCLES_PER_CURVE[request.core.fpu] * request.core.timings.compiled


@kernels.register
def float_lstm(op: FloatLstm, request: Request) -> list[Kernel]:
    units, count, none = op.bias.shape[1], op.input.shape[-1], np.zeros_like(op.bias)
    extras = {"peepholes": op.peepholes, "norms": op.norms, "biases": None if op.norms is None else op.bias}
    if op.projection is not None:
        extras["projection"] = dense_blocks(op.projection[:, :-1], op.projection[:, -1])
    tables = tuple(Constant(name, values.ravel()) for name, values in extras.items() if values is not None)
    parameters: dict[str, Any] = {"units": units, "cell_limit": c_finite_float(op.cell_limit)}
    cycles = _curve_cycles(5 * units, request)
    update = _StateUpdate(
        "arenac_update_plain_lstm", "arenac_float_cell", parameters, cycles, ("arenac_float_cells.c",)
    )
    if tables or op.couples_gates or op.activation is not Activation.TANH:
        parameters = parameters | {table.name: f"${table.name}" for table in tables}
        parameters |= {"outputs": op.output.shape[-1], "couples_gates": op.couples_gates}
        parameters["activation"] = activation_fields(op.activation)
        parameters["after_projection"] = bounded(-op.projection_limit, op.projection_limit)
        sources = ("arenac_float_lstm.c", "arenac_recurrent_float.c")
        cycles = 1.5 * cycles + _curve_cycles(0 if op.projection is None else op.projection.size, request) / 15
        update = _StateUpdate("arenac_update_float_lstm", "arenac_float_cell", parameters, cycles, sources, tables)
    from_input = _Sums(op.weights[..., :count], op.bias if op.norms is None else none)
    return list(_gated(op, from_input, _Sums(op.weights[..., count:], none), update, request))


@kernels.register
def float_gru(op: FloatGru, request: Request) -> list[Kernel]:
    units, count = op.bias.shape[1], op.input.shape[-1]
    cycles = _curve_cycles(3 * units, request)
    update = _StateUpdate("arenac_update_gru", "arenac_float_cell", {"units": units}, cycles, ("arenac_float_cells.c",))
    from_hidden = _Sums(op.weights[..., count:], np.vstack([np.zeros_like(op.bias[:2]), op.reset_bias]))
    return list(_gated(op, _Sums(op.weights[..., :count], op.bias), from_hidden, update, request))


def _dense_kernel(op: Recurrent, sums: _Sums, rows: int, request: Request) -> Kernel:
    weights, is_float = sums.weights.reshape(-1, 1, 1, sums.weights.shape[-1]), op.input.type == "float32"

    def tensor(size: int, kind: str, zero_point: int) -> Tensor:
        scaling = None if is_float else Quantization(np.ones(1, np.float32), np.array([zero_point]), 0)
        return Tensor(op.output.name, (rows, size), kind, scaling)

    source = tensor(weights.shape[-1], op.input.type, sums.zero_point)
    output = tensor(len(weights), "float32" if is_float else "int16", 0)
    dense = Dense(
        op.index, op.name, (source,), output, weights, sums.bias.ravel(), sums.arithmetic, Window(Axis(), Axis())
    )
    request = replace(request, call_rows=())
    products = products_of(dense, request, may_expand=False)
    offered = convolutions(dense, request, products) if products else general_kernels(dense, request)
    return min(offered, key=lambda kernel: kernel.cycles)


def _gated(
    op: Recurrent, from_input: _Sums, from_hidden: _Sums, update: _StateUpdate, request: Request
) -> Iterator[Kernel]:
    """One for each number of steps whose inputs are multiplied at once."""
    if request.layouts:
        return
    count, size, outputs = from_input.bias.size, max(2, op.input.item_size), op.output.shape[-1]
    rows = Axis(size=op.rows, stride=0) if op.gives_last else Axis()
    source = operand(op.input, (1, op.rows, 1, op.input.shape[-1]), {}, rows, outputs_per_channel=None)
    output = operand(op.output, (1, op.output.size // outputs, 1, outputs), {})
    second, second_at = _dense_kernel(op, from_hidden, 1, request), round_up(outputs * op.input.item_size, 16)
    first_at = second_at + round_up(count * size, 16)
    for at_once in sorted({min(op.rows, steps) for steps in _STEPS_AT_ONCE}):
        parts = {"from_input": _dense_kernel(op, from_input, at_once, request), "from_hidden": second}
        words = [_words(part) for part in parts.values()]
        room_at = first_at + round_up(at_once * count * size, 16)
        layer = {
            "sequence": sequence_fields(op),
            **{"steps_per_row": op.rows if op.gives_last else 1, "steps_at_once": at_once},
            **{"item_size": op.input.item_size, "sums": count, "sum_size": size},
            "hidden_zero_point": from_hidden.zero_point,
            "cell_bytes": sum(cell.initial.nbytes for cell in op.states[1:]) // op.batches,
            "room_at": room_at,
            "from_input": _product("from_input", parts["from_input"], 0, first_at),
            "from_hidden": _product("from_hidden", second, len(words[0]), second_at),
            **{"update": update.function, "parameters": "&parameters"},
        }
        header = "arenac_recurrent_float.h" if op.input.type == "float32" else "arenac_recurrent.h"
        states = "state_0", "state_1" if op.states[1:] else "NULL"
        call = native_call("gated", header, layer, "input", "output", "weights", "scratch", *states, "&slice")
        declarations = [
            replace(each, name=name, value=_prefixed(name, each.value))
            for name, part in parts.items()
            for each in part.call.declarations
        ]
        declarations.append(Declaration(f"static const {update.parameter_type}", "parameters", update.parameters))
        step = parts["from_input"].cycles / at_once + second.cycles + update.cycles
        sources = [each for part in parts.values() for each in (*part.sources, f"arenac_gates_by_{_driver(part)}.c")]
        tables = [Constant(f"{name}_{each.name}", each.data) for name, part in parts.items() for each in part.tables]
        routines = {f"{name}_{key}": routine for name, part in parts.items() for key, routine in part.routines}
        yield Kernel(
            op,
            f"{'gru' if isinstance(op, FloatGru) else 'lstm'} x{at_once}",
            replace(call, declarations=(*declarations, *call.declarations)),
            (source,),
            output,
            cycles=int(op.rows * (step + _CYCLES_PER_STEP * request.core.timings.compiled)),
            sources=tuple(dict.fromkeys(("arenac_gated.c", *sources, *update.sources))),
            weights=Constant("weights", np.concatenate(words)),
            tables=(*tables, *update.tables),
            routines=(*routines.items(), *update.routines.items()),
            scratch=room_at + max(part.scratch for part in parts.values()),
            overread=parts["from_input"].overread,
            pixels_per_sweep=sum(map(len, words))
            / (len(words[0]) / at_once + len(words[1]))
            / op.rows
            * output.view.height,
        )


def _words(kernel: Kernel) -> Array:
    assert kernel.weights
    return kernel.weights.data.view(np.uint32)


def _driver(kernel: Kernel) -> str:
    return kernel.call.function.removeprefix("arenac_")


def _product(name: str, kernel: Kernel, first_word: int, sums_at: int) -> dict[str, Any]:
    bias = {"bias": f"${name}_bias"} if kernel.tables else {}
    places = {"first_word": first_word, "sums_at": sums_at}
    return {"run": f"arenac_gates_by_{_driver(kernel)}", "layer": f"&{name}", **bias, **places}


def _prefixed(prefix: str, value: Any) -> Any:
    """The names of a kernel's tables and routines, once it is part of another."""
    if isinstance(value, dict):
        return {key: _prefixed(prefix, member) for key, member in value.items()}
    return re.sub(r"\$(?=\w)", f"${prefix}_", value) if isinstance(value, str) else value
