"""Writes docs/operators.md from the parsers' rules. Run it after changing one."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from arenac.board import load_board
from arenac.graph import Node, Quantization, Tensor
from arenac.graph.ir import CUSTOM, MAX_RANK, MAX_TENSOR_ELEMENTS
from arenac.kernels import cmsis_nn
from arenac.ops import Operator
from arenac.ops.base import Parser, UnsupportedError
from arenac.ops.parsing import parse, parsers
from arenac.ops.validate import CONTROL_FLOW
from arenac.ops.variables import Variables

PAGE = Path(__file__).resolve().parent.parent / "docs" / "operators.md"
_INTRODUCTION = f"""\
# Operators

<!-- tools/operators_page.py writes this page from the code. -->

A layer compiles if it meets all limits of one row. *Types* are those of its first input. A tensor has up to
{MAX_RANK} dimensions and {MAX_TENSOR_ELEMENTS:,} elements. *CMSIS-NN* lists the types for which
[that back end](cmsis-nn.md) can call the library; all else runs on native kernels. [Models](models.md) covers what is
folded away, custom operators, and how results compare with the interpreters'.

| operator | types | CMSIS-NN | limits |
|---|---|---|---|
"""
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
        (image, image),
        (image, filters),
        (image, _constant((1, 1, 1, 4))),
        (row, matrix),
        (_constant((4,), "int32", image.shape), filters, image),
        (row, matrix, _constant((4, 4), "int16"), _constant((4,), "int32"), state),
        (image, _constant((4, 2), "int32")),
        (image, _constant((4,), "int32", (0, 3, 1, 2))),
        (image,),
    )
    probabilities = (1 / 256, -128) if kind == "int8" else (1 / 32768, 0)
    for inputs, scaling in itertools.product(operands, ((), probabilities)):
        yield Node(0, name, inputs, (_tensor(image.shape, kind, *scaling),), _SAMPLE_OPTIONS)


def _library_calls(parser: Parser, kind: str) -> Iterator[Operator]:
    core = load_board("qemu-m4").cpu
    for node in _sample_nodes(parser.name, kind):
        try:
            yield from (op for op in parse(Variables().bind(node), [parser])[1] if cmsis_nn.kernel(op, core))
        except UnsupportedError:
            continue


def _title(name: str) -> str:
    return "`" + name.removeprefix(CUSTOM).strip("'") + "`"


def page() -> str:
    names_by_rows: dict[tuple[str, ...], list[str]] = defaultdict(list)
    called: list[Operator] = []
    for name, named in parsers().items():
        rows = []
        for parser in named:
            calls = {
                kind: list(_library_calls(parser, kind))
                for kind in ("int8", "int16")
                if kind in (parser.types or (kind,))
            }
            called += itertools.chain(*calls.values())
            limits = " ".join(f"{text}." for text in dict.fromkeys(rule.__doc__ for rule in parser.rules))
            rows.append(f"{', '.join(parser.types) or 'any'} | {', '.join(filter(calls.get, calls))} | {limits}")
        names_by_rows[tuple(rows)].append(_title(name))
    for name, limits in CONTROL_FLOW.items():
        names_by_rows[(f"any |  | {limits}.",)].append(_title(name))
    if missed := [kind for kind in cmsis_nn.kernel.registry if not any(isinstance(op, kind) for op in called)]:
        raise LookupError(f"add a sample that reaches the library's call for {missed}")
    lines = [
        f"| {', '.join(sorted(names)) * (number == 0)} | {row} |".replace("  ", " ")
        for rows, names in sorted(names_by_rows.items(), key=lambda item: min(item[1]).upper())
        for number, row in enumerate(rows)
    ]
    return _INTRODUCTION + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
