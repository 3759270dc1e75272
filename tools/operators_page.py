"""Writes docs/reference/operators.md from the operators' rules. Run it after changing one."""

import inspect
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from arenac.board import load_board
from arenac.graph import Operator, Quantization, Tensor
from arenac.graph.layer import Definition, UnsupportedError
from arenac.graph.rules import clamps, listed
from arenac.graph.tensor import MAX_RANK, MAX_TENSOR_ELEMENTS
from arenac.kernels import cmsis_nn
from arenac.readers.onnx import operators as onnx_operators
from arenac.readers.tflite.inlining import CONTROL_FLOW
from arenac.readers.tflite.nodes import CUSTOM, Node
from arenac.readers.tflite.operators import READINGS
from arenac.readers.tflite.readings import Reading, known_integers
from arenac.readers.tflite.variables import Variables

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference" / "operators.md"
_INTRODUCTION = f"""\
# Operators

<!-- tools/operators_page.py writes this page from the code. -->

There is a table for [TFLite](#tflite) and one for [ONNX](#onnx).
A tensor has up to {MAX_RANK} dimensions and {MAX_TENSOR_ELEMENTS:,} elements.

## TFLite

A layer compiles if it meets all limits of one row.

- *Types* are those of the first input and, as a rule, of the other operands and the output. A star means quantised,
  with one scale and zero point; the zero point of int16 is 0.
- *CMSIS-NN* lists the types for which [that back end](cmsis-nn.md) can call the library. All else runs on native
  kernels.
- Axes, sizes and positions must not depend on the data. Only gathers, lookups, `ONE_HOT` and `DYNAMIC_UPDATE_SLICE`
  take computed positions.
- A fused activation must be RELU, RELU6 or RELU_N1_TO_1, unless a row says otherwise.

| operator | types | CMSIS-NN | limits |
|---|---|---|---|
"""
_ONNX_INTRODUCTION = """
## ONNX

These become the same layers as those above, and so have their types, kernels and CMSIS-NN calls. They compute in
float32, or in integers [where the file quantises them](onnx.md#quantised-models). Axes, sizes and amounts must not
depend on the data. Only gathers and `OneHot` take computed positions.

| domain | operator | limits |
|---|---|---|
"""
_IN_INTRODUCTION = (known_integers().__doc__, clamps.__doc__)
_SAMPLE_OPTIONS = {
    **dict.fromkeys(("stride_h", "stride_w", "filter_height", "filter_width", "beta", "rank"), 1),
    "padding": "SAME",
    "adj_y": True,
}


def _tensor(shape: tuple[int, ...], kind: str, scale: float = 1 / 64, zero_point: int = 0, **fields: object) -> Tensor:
    scaling = Quantization(np.array([scale], np.float32), np.array([zero_point]), 0)
    return Tensor("sample", shape, kind, scaling, **fields)


def _constant(shape: tuple[int, ...], kind: str = "int8", values: object = 1) -> Tensor:
    return _tensor(shape, kind, data=np.full(shape, values, kind))


def _sample_nodes(name: str, kind: str) -> Iterator[Node]:
    """One of these suits each operator that the library has a function for."""
    image, row, state = _tensor((1, 4, 4, 4), kind), _tensor((1, 4), kind), _tensor((1, 16), "int16", is_variable=True)
    filters, matrix = _constant((4, 1, 1, 4)), _constant((4, 4))
    operands = (
        (image, _tensor(image.shape, kind)),
        (image, filters),
        (image, _constant((1, 1, 1, 4))),
        (row, matrix),
        (_constant((4,), "int32", image.shape), filters, image),
        (row, matrix, _constant((4, 4), "int16"), _constant((4,), "int32"), state),
        (image, _constant((4,), "int32", (0, 3, 1, 2))),
        (image,),
    )
    for inputs, output in itertools.product(operands, ((kind,), ("int8", 1 / 256, -128), ("int16", 1 / 65536, -32768))):
        yield Node(0, name, inputs, (_tensor(image.shape, *output),), _SAMPLE_OPTIONS)


def _library_calls(name: str, reading: Reading, kind: str) -> Iterator[Operator]:
    core = load_board("qemu-m4").cpu
    for node in _sample_nodes(name, kind):
        try:
            yield from (op for op in reading.read(Variables().bind(node))[1] if cmsis_nn.kernel(op, core))
        except UnsupportedError:
            continue


def _title(name: str) -> str:
    return "`" + name.removeprefix(CUSTOM).strip("'") + "`"


def _types_and_limits(definition: Definition, reading: Reading) -> tuple[list[str], str]:
    """Leaves out a rule that only repeats the types, and those that the introduction states."""
    types, rules = (
        list(definition.types) or ["any"],
        list(dict.fromkeys(rule.__doc__ or "" for rule in (*definition.rules, *reading.rules))),
    )
    if rules and (same := re.fullmatch(rf"Inputs? and output must be (quantised )?{listed(types)}", rules[0])):
        types, rules = [f"{kind}{'*' * bool(same[1])}" for kind in types], rules[1:]
    return types, " ".join(f"{text}." for text in rules if text not in _IN_INTRODUCTION)


def _rows(name: str, reading: Reading, called: list[Operator]) -> Iterator[str]:
    by_limits: dict[str, tuple[list[str], list[str]]] = {}
    for definition in reading.definitions:
        types, limits = _types_and_limits(definition, reading)
        all_types, in_library = by_limits.setdefault(limits, ([], []))
        all_types += types
        for kind in (kind for kind in ("int8", "int16") if kind in definition.types or not definition.types):
            called += (calls := list(_library_calls(name, replace(reading, definitions=[definition]), kind)))
            in_library += [kind] * any(op.output.type == kind for op in calls)
    for limits, (types, in_library) in by_limits.items():
        yield " | ".join([", ".join(types).replace("*", "\\*"), ", ".join(in_library), limits])


def _onnx_limits(reading: Callable[..., object]) -> str:
    """A reading's docstring. One that is a partial has none of its own."""
    return " ".join((reading.__doc__ or "").split()) if inspect.isfunction(reading) else ""


def _onnx_rows() -> Iterator[str]:
    limits = {name: _onnx_limits(reading) for name, reading in onnx_operators.READINGS.items()}
    limits |= dict.fromkeys(onnx_operators.OF_CONSTANTS, "")
    limits |= dict.fromkeys(onnx_operators.EXPANDED, "Those of the operators that the standard defines it by")
    limits |= dict.fromkeys(onnx_operators.EVALUATED.keys() - limits.keys(), "Only where its inputs are constants")
    names = defaultdict(list)
    for name, text in sorted(limits.items()):
        domain, _, kind = name.rpartition(".")
        names[domain or "ai.onnx", text].append(f"`{kind}`")
    for (domain, text), kinds in sorted(names.items(), key=lambda item: (item[0][0], bool(item[0][1]), item[1])):
        yield f"| {domain} | {', '.join(kinds)} | {text}{'.' * bool(text)} |\n".replace("  ", " ")


def page() -> str:
    names_by_rows: dict[tuple[str, ...], list[str]] = defaultdict(list)
    called: list[Operator] = []
    for name, reading in READINGS.items():
        names_by_rows[tuple(_rows(name, reading, called))].append(_title(name))
    for name, limits in CONTROL_FLOW.items():
        names_by_rows[(f"any |  | {limits}.",)].append(_title(name))
    if missed := [kind for kind in cmsis_nn.kernel.registry if not any(isinstance(op, kind) for op in called)]:
        raise LookupError(f"add a sample that reaches the library's call for {missed}")
    lines = [
        f"| {', '.join(sorted(names)) * (number == 0)} | {row} |".replace("  ", " ")
        for rows, names in sorted(names_by_rows.items(), key=lambda item: min(item[1]).upper())
        for number, row in enumerate(rows)
    ]
    return _INTRODUCTION + "\n".join(lines) + "\n" + _ONNX_INTRODUCTION + "".join(_onnx_rows())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
