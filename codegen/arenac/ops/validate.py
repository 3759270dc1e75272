"""Turns the file's nodes into operators, or lists everything that stands in the way."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from arenac.errors import ModelError
from arenac.graph import Graph, Node, Tensor
from arenac.ops.base import Operator, Parser, UnsupportedError
from arenac.resources import modules_of
from arenac.units import format_shape

Model = Graph[Operator]

_EDGE_TYPES = ("int8", "uint8", "float32")


@cache
def parsers() -> dict[str, list[Parser]]:
    """Those in the PARSERS of each module of this package, by operator."""
    by_name: dict[str, list[Parser]] = {}
    for module in modules_of("arenac.ops"):
        for parser in getattr(module, "PARSERS", ()):
            by_name.setdefault(parser.name, []).append(parser)
    return by_name


def validate(graph: Graph[Node]) -> Model:
    operators: list[Operator] = []
    parts: Counter[int] = Counter()
    layers_by_problem: dict[tuple[str, str], list[int]] = {}
    for node in graph.nodes:
        try:
            for op in _parse(node):
                operators.append(replace(op, part=parts[op.index]))
                parts[op.index] += 1
        except UnsupportedError as error:
            layers_by_problem.setdefault((node.operator, str(error)), []).append(node.index)
    if layers_by_problem:
        raise ModelError(_refusal(graph, layers_by_problem))
    model = Graph(graph.name, tuple(operators), graph.inputs, graph.outputs, graph.input_names, graph.output_names)
    if problem := next(_wiring_problems(model), None):
        raise ModelError(f"{graph.name} cannot be compiled: {problem}")
    return model


def _parse(node: Node) -> Sequence[Operator]:
    """The first parser whose rules hold takes the node. If none does, the first that is meant for its type says why."""
    named, first = parsers().get(node.operator), node.optional_input(0)
    if not named:
        raise UnsupportedError("this operator is not supported")
    meant = [parser for parser in named if not parser.types or (first is not None and first.type in parser.types)]
    problems = []
    for parser in meant or named[:1]:
        if problem := _broken_rules(node, parser):
            problems.append(problem)
            continue
        parsed = parser.parse(node)
        return [parsed] if isinstance(parsed, Operator) else parsed
    raise UnsupportedError(problems[0])


def _broken_rules(node: Node, parser: Parser) -> str:
    required = [node.optional_input(position) for position in range(parser.required_inputs)]
    if None in required or not node.outputs:
        raise UnsupportedError(f"it needs {parser.required_inputs} input(s) and an output")
    for tensor in (*required, node.output):
        if tensor is not None and not _has_elements(tensor):
            raise UnsupportedError(f"every dimension must be at least 1 (found {format_shape(tensor.shape)})")
    broken = [f"{rule.__doc__} (found {found})" for rule in parser.rules if (found := rule(node))]
    return "; ".join(text[0].lower() + text[1:] for text in broken)


def _has_elements(tensor: Tensor) -> bool:
    return all(extent > 0 for extent in tensor.shape)


def _refusal(graph: Graph[Node], layers_by_problem: dict[tuple[str, str], list[int]]) -> str:
    count = sum(map(len, layers_by_problem.values()))
    lines = [f"{graph.name} cannot be compiled: {count} of its {len(graph.nodes)} layers are not supported"]
    for (operator, problem), layers in layers_by_problem.items():
        where = f"layer {layers[0]}" if len(layers) == 1 else f"layers {', '.join(map(str, layers))}"
        lines.append(f"  {operator}, {where}: {problem}")
    lines.append(
        f"  Export it with full int8 quantisation and a fixed batch size, from: {', '.join(sorted(parsers()))}"
    )
    return "\n".join(lines)


def _wiring_problems(model: Model) -> Iterator[str]:
    if not model.inputs or not model.outputs:
        yield "it needs at least one input and one output"
    for tensor in (*model.inputs, *model.outputs):
        if tensor.type not in _EDGE_TYPES or not _has_elements(tensor):
            found = f"{format_shape(tensor.shape)} {tensor.type}"
            yield f"{tensor.name!r} is {found}; inputs and outputs must be {', '.join(_EDGE_TYPES)} and not empty"
    written: set[Tensor] = set()
    writers = [((), tensor) for tensor in model.inputs] + [(op.inputs, op.output) for op in model.nodes]
    for sources, target in [*writers, (model.outputs, None)]:
        for tensor in sources:
            if tensor.data is None and tensor not in written:
                yield f"{tensor.name!r} is read before any layer writes it"
        if target is not None:
            if target in written or target.data is not None:
                yield f"{target.name!r} gets its value from more than one place"
            written.add(target)
