"""Template values for each layer's C function, its constants and its assembly."""

from dataclasses import dataclass, field
from string import Template
from typing import Any

from arenac.asm import Routine
from arenac.emit.c_text import WIDTH, c_type, initializer, wrap
from arenac.emit.names import Names
from arenac.graph import Array
from arenac.kernels import Declaration, Kernel
from arenac.plan.buffers import Address
from arenac.plan.steps import Compute
from arenac.plan.weights import weight_bytes
from arenac.support.units import format_shape

SLICE_FIELDS = ("first_row", "rows", "first_channel", "channels")


@dataclass(frozen=True)
class ConstantArray:
    symbol: str
    type: str
    count: int
    data: Array
    section: str | None


@dataclass(frozen=True)
class AssemblyFunction:
    symbol: str
    parameters: list[str]
    summary: str
    instructions: tuple[str, ...]
    section: str | None
    isa: str
    layers: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class LayerFunction:
    symbol: str
    signature: str
    summary: str
    tensor_name: str
    declarations: list[str]
    function: str
    arguments: list[str]
    success: str | None
    traced: dict[str, Any]
    parameters: list[str]
    """The function's parameter names. A value that is the same in every call is a constant inside it instead."""
    number: int
    operator: str
    guarded: list[str]
    """For --guards: "address, size" of each guarded buffer that the layer writes."""
    log_record: dict[str, Any]
    summed_rows: int


def describe(kernel: Kernel) -> str:
    def short(shape: tuple[int, ...]) -> str:
        return format_shape(shape[1:] if len(shape) > 1 and shape[0] == 1 else shape)

    op = kernel.op
    return f"{op.index} {op.name} {' + '.join(short(tensor.shape) for tensor in op.inputs)} -> {short(op.output.shape)}"


def input_names(kernel: Kernel) -> tuple[str, ...]:
    count = len(kernel.inputs)
    return {1: ("input",), 2: ("first", "second")}.get(count, tuple(f"input_{i}" for i in range(count)))


def state_names(kernel: Kernel) -> tuple[str, ...]:
    return tuple(f"state_{i}" for i in range(len(kernel.op.states)))


def constant_arrays(names: Names) -> list[ConstantArray]:
    plan, section = names.plan, names.section(names.weights)
    return [
        ConstantArray(names.constant(buffer), c_type(data.dtype.name), buffer.size // data.itemsize, data, section)
        for buffer in plan.buffers
        if buffer.constant and plan.memory_of(buffer) == plan.board.flash
        for data in [buffer.constant.data]
    ]


def assembly_functions(names: Names) -> dict[Routine, AssemblyFunction]:
    functions: dict[Routine, AssemblyFunction] = {}
    for kernel in names.plan.kernels:
        for name, routine in kernel.routines:
            symbol, parameters = f"{names.layer(kernel)}_{name}", routine.parameters.split(", ")
            memory = names.plan.code_homes.get(routine)
            section = names.section(names.code(memory)) if memory else None
            function = functions.setdefault(
                routine,
                AssemblyFunction(symbol, parameters, routine.summary, routine.lines, section, routine.isa.value),
            )
            function.layers.append(kernel.op.index)
    return functions


def layer_functions(names: Names, assembly: dict[Routine, AssemblyFunction]) -> dict[Kernel, LayerFunction]:
    calls: dict[Kernel, list[Compute]] = {kernel: [] for kernel in names.plan.kernels}
    for step in names.plan.actions:
        if isinstance(step, Compute):
            calls[step.kernel].append(step)
    return {kernel: _layer_function(names, kernel, steps, assembly) for kernel, steps in calls.items()}


def _layer_function(
    names: Names, kernel: Kernel, calls: list[Compute], assembly: dict[Routine, AssemblyFunction]
) -> LayerFunction:
    symbol, call, first = names.layer(kernel), kernel.call, calls[0]
    parameters = dict.fromkeys(input_names(kernel), "const void *") | {"output": "void *"}
    declarations = []
    if first.weights and (first.weights.buffer.constant is None or len({step.weights for step in calls}) > 1):
        parameters["weights"] = "const void *"
    elif first.weights:
        declarations.append(Declaration("const void *const", "weights", names.address(first.weights)))
    if first.scratch:
        parameters["scratch"] = "void *"
    parameters |= dict.fromkeys(state_names(kernel), "void *")
    varying = [name for name in SLICE_FIELDS if len({getattr(step.slice, name) for step in calls}) > 1]
    parameters |= dict.fromkeys(varying, "int32_t ")
    piece = {name: name if name in varying else getattr(first.slice, name) for name in SLICE_FIELDS}
    declarations.append(Declaration("const arenac_slice" if varying else "static const arenac_slice", "slice", piece))

    symbols = {table.name: names.constant(names.plan.constants[table]) for table in kernel.tables}
    symbols |= {name: assembly[routine].symbol for name, routine in kernel.routines}
    head = f"{'int' if call.success else 'void'} {symbol}("
    return LayerFunction(
        symbol=symbol,
        signature=f"{head}{wrap((kind + name for name, kind in parameters.items()), len(head))})",
        summary=f"Layer {describe(kernel)}",
        tensor_name=kernel.op.output.name,
        declarations=[_declare(each, symbols) for each in (*declarations, *call.declarations)],
        function=call.function,
        arguments=[Template(argument).substitute(symbols) for argument in call.arguments],
        success=call.success,
        traced={
            "name": f'"layer {kernel.op.index} {kernel.op.name}"',
            "view": list(vars(kernel.output.view).values()),
            "item_size": kernel.op.output.item_size,
        },
        parameters=list(parameters),
        number=kernel.op.index,
        operator=kernel.op.name,
        guarded=_guarded(names, first),
        log_record=_log_record(min(calls, key=lambda call: call.slice.first_row)),
        summed_rows=kernel.summed_rows,
    )


def _guarded(names: Names, step: Compute) -> list[str]:
    lines, result = step.output.buffer, names.plan.storage.root(step.kernel.op.output)
    written = [(step.output, min(lines.size, result.nbytes)), (step.scratch, step.kernel.scratch)]
    return [
        f"{names.in_arena(Address(address.buffer))}, {size}"
        for address, size in written
        if names.plan.has_guards and address and names.plan.homes[address.buffer].zone.is_work
    ]


def _log_record(step: Compute) -> dict[str, Any]:
    def span(pointer: str, address: Address, size: int) -> list[object]:
        return [pointer, min(size, address.buffer.size // address.buffer.halves)]

    kernel = step.kernel
    inputs = zip(input_names(kernel), step.inputs, kernel.op.inputs, strict=True)
    record = {
        "layer": kernel.op.index,
        "kind": f'"{kernel.op.name}"',
        "inputs": [span(name, address, tensor.nbytes) for name, address, tensor in inputs][:2] or [["NULL", 0]],
        "output": span("output", step.output, kernel.op.output.nbytes),
    }
    record |= {"weights": span("weights", step.weights, weight_bytes(kernel))} if step.weights else {}
    return record | ({"scratch": ["scratch", kernel.scratch]} if step.scratch else {})


def _declare(declaration: Declaration, symbols: dict[str, str]) -> str:
    def resolve(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolve(member) for key, member in value.items()}
        if isinstance(value, list):
            return [resolve(member) for member in value]
        return Template(value).substitute(symbols) if isinstance(value, str) else value

    head = f"{declaration.type} {declaration.name} = "
    return f"{head}{initializer(resolve(declaration.value), WIDTH - len(head) - 5)};"
