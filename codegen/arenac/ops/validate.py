"""Turns the file's nodes into operators, or lists everything that stands in the way.

On the way it infers each shape, computes what depends on no input, and writes loops and branches out.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from arenac.graph import Graph, Node, Tensor
from arenac.graph.ir import NUMERIC_TYPES
from arenac.ops.base import Operator, Parser, UnsupportedError, differ_in_scale
from arenac.ops.movement import Reshape, like
from arenac.ops.parsing import parse, parsers, require_possible_shape
from arenac.ops.recurrent import with_restarts
from arenac.ops.refusals import refusal
from arenac.ops.rescaling import rescaled
from arenac.ops.tensor_lists import LIST_OPERATORS, is_list_operator, list_results
from arenac.ops.variables import Variables
from arenac.support.errors import ModelError
from arenac.support.units import format_shape

Model = Graph[Operator]

MAX_ROUNDS = 1024
MAX_UNROLLED_NODES = 100_000
FREE_FOLDS, FOLDS_PER_STORED_VALUE = 1 << 22, 8
_WORK_PER_VALUE = 64
CONTROL_FLOW = {
    "WHILE": f"The number of rounds must not depend on the data, and be at most {MAX_ROUNDS:,}",
    "IF": "If the condition depends on the data, both branches run: they must give equal shapes and have no state",
    "CALL_ONCE": "It must be in the main graph, and give each variable a constant",
    "STABLEHLO_COMPOSITE": "Its decomposition must consist of these operators",
    **dict.fromkeys(LIST_OPERATORS, "The length of the list, and each position in it, must not depend on the data"),
}
"""The limits of the operators that hold graphs or lists, and so have no parser."""

_Scope = dict[Tensor, Tensor]
"""For a tensor of the file, the one that stands for it: with its true shape, or its values."""


def validate(graph: Graph[Node], custom: Sequence[Parser] = (), lstm_state: str | None = None) -> Model:
    """`custom` holds the parsers of the user's own operators, and `lstm_state` is the option of that name."""
    walk = _Walk(custom)
    outputs = walk.run(graph, graph.inputs)
    if walk.problems:
        raise ModelError(refusal(graph, walk.problems))
    operators = with_restarts(walk.operators, lstm_state)
    model = Graph(graph.name, operators, graph.inputs, outputs, graph.input_names, graph.output_names)
    if problem := next(_wiring_problems(model, walk.variables.tensors), None):
        raise ModelError(f"{graph.name} cannot be compiled: {problem}")
    return model


class _Walk:
    def __init__(self, custom: Sequence[Parser]) -> None:
        self.parsers = parsers() | {parser.name: [*parsers().get(parser.name, ()), parser] for parser in custom}
        self.operators: list[Operator] = []
        self.problems: dict[tuple[str, str], list[Node]] = {}
        self.failures = 0
        self.variables = Variables()
        self.parts: Counter[int] = Counter()
        self.unrolled = 0
        self.allowance = FREE_FOLDS
        self.paid_in: set[Tensor] = set()
        self.constants: dict[tuple[Node, tuple[Tensor | None, ...]], tuple[Tensor, ...]] = {}
        """The results of nodes that left no operator, which each round of a loop can share."""

    def run(self, graph: Graph[Node], arguments: Sequence[Tensor], caller: Node | None = None) -> tuple[Tensor, ...]:
        if len(arguments) != len(graph.inputs):
            raise UnsupportedError(f"it passes {len(arguments)} tensors to a graph that takes {len(graph.inputs)}")
        self.unrolled += len(graph.nodes) + 1 if caller else 0
        if self.unrolled > MAX_UNROLLED_NODES:
            raise ModelError(
                f"{graph.name} cannot be compiled: its loops have over {MAX_UNROLLED_NODES:,} layers in all"
            )
        scope: _Scope = dict(zip(graph.inputs, arguments, strict=True))
        for stored in graph.nodes:
            node = replace(stored, inputs=tuple(tensor and scope.get(tensor, tensor) for tensor in stored.inputs))
            if caller:
                fresh = tuple(replace(tensor) for tensor in node.outputs)
                node = replace(node, index=caller.index, once=caller.once, outputs=fresh)
            results = self.constants.get((stored, node.inputs))
            if results is None:
                before = len(self.operators), self.failures
                results = self._results(node)
                if before == (len(self.operators), self.failures):
                    self.constants[stored, node.inputs] = results
            scope.update(zip(stored.outputs, results, strict=True))
        return tuple(scope.get(tensor, tensor) for tensor in graph.outputs)

    def _results(self, node: Node) -> tuple[Tensor, ...]:
        try:
            if is_list_operator(node):
                return list_results(node, self._layer)
            if not node.subgraphs:
                return self._layer(node)
            arguments = tuple(tensor for tensor in node.inputs if tensor is not None)
            if node.operator == "WHILE":
                return self._named_as_outputs(node, self._loop(node, arguments))
            if node.operator == "IF":
                return self._named_as_outputs(node, self._branch(node, arguments))
            if node.operator == "CALL_ONCE":
                raise UnsupportedError("it must be in the main graph, not in a loop, a branch or another CALL_ONCE")
            return self._named_as_outputs(node, self.run(node.subgraphs[0], arguments, node))
        except UnsupportedError as error:
            self.problems.setdefault((node.operator, str(error)), []).append(node)
            self.failures += 1
            return node.outputs

    def _layer(self, node: Node) -> tuple[Tensor, ...]:
        count = len(node.outputs)
        node, operators = parse(self.variables.bind(node), self.parsers.get(node.operator, ()))
        folded: _Scope = {}
        for op in operators:
            self._add(replace(op, inputs=tuple(folded.get(tensor, tensor) for tensor in op.inputs)), folded)
        return tuple(folded.get(tensor, tensor) for tensor in node.outputs[:count])

    def _add(self, op: Operator, folded: _Scope) -> None:
        output, known = op.output, [tensor.data for tensor in op.inputs if tensor.data is not None]
        require_possible_shape(output.shape)
        if output.type not in (*NUMERIC_TYPES, "int4", "float16"):
            raise UnsupportedError(f"its output must not be {output.type}")
        if not output.size:
            folded[output] = replace(output, data=np.zeros(output.shape, output.dtype))
        elif len(known) == len(op.inputs) and not op.states:
            self._pay_for_folding(op)
            values = np.asarray(op.evaluate(*known)).astype(output.dtype, order="C", copy=False)
            folded[output] = replace(output, data=values.reshape(output.shape))
            self.paid_in.add(folded[output])
        else:
            self.operators.append(replace(op, part=self.parts[op.index]))
            self.parts[op.index] += 1

    def _pay_for_folding(self, op: Operator) -> None:
        """A few bytes of a file can ask for constants that no PC has the memory or the time for."""
        self.allowance += FOLDS_PER_STORED_VALUE * sum(tensor.size for tensor in {*op.inputs} - self.paid_in)
        self.paid_in.update(op.inputs)
        self.allowance -= op.output.size + (op.work + sum(tensor.size for tensor in op.inputs)) // _WORK_PER_VALUE
        if self.allowance < 0:
            raise ModelError(
                f"layer {op.index}, {op.name}, makes a constant of {format_shape(op.output.shape)}. The limit for all "
                f"that depends on no input is {FREE_FOLDS:,} values, plus {FOLDS_PER_STORED_VALUE} for each that the "
                "file stores. Check the model's shapes, or export it with its constants folded"
            )

    def _loop(self, node: Node, values: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        (condition, body), failures = node.subgraphs, self.failures
        for _ in range(MAX_ROUNDS + 1):
            goes_on = _truth(self.run(condition, values, node))
            if self.failures > failures:
                return node.outputs
            if goes_on is None:
                raise UnsupportedError(
                    "its number of rounds depends on the data. Export it with a fixed count, such as a fixed "
                    "number of time steps"
                )
            if not goes_on:
                return values
            values = self.run(body, values, node)
        raise UnsupportedError(
            f"it has more than the limit of {MAX_ROUNDS:,} rounds. Export fewer time steps and carry the state along"
        )

    def _branch(self, node: Node, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if (truth := _truth(arguments[:1])) is not None:
            return self.run(node.subgraphs[0 if truth else 1], arguments[1:], node)
        start = len(self.operators)
        first, second = (self.run(branch, arguments[1:], node) for branch in node.subgraphs)
        if any(op.states for op in self.operators[start:]):
            raise UnsupportedError("its condition depends on the data, and a branch has state")
        if [tensor.shape for tensor in first] != [tensor.shape for tensor in second] or len(first) != len(node.outputs):
            raise UnsupportedError("its branches give different shapes, so a shape depends on the data")
        flag = self._renamed(node, arguments[0], replace(arguments[0], shape=()))
        return tuple(
            self._layer(Node(node.index, "SELECT_V2", (flag, *pair), (replace(output),), {}))[0]
            for output, *pair in zip(node.outputs, first, second, strict=True)
        )

    def _named_as_outputs(self, node: Node, results: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if [tensor.type for tensor in results] != [tensor.type for tensor in node.outputs]:
            raise UnsupportedError("its graph does not give the types of its outputs")
        return tuple(
            result
            if result is output or result.type in ("resource", "variant")
            else self._renamed(node, result, like(output, result.shape))
            for result, output in zip(results, node.outputs, strict=True)
        )

    def _renamed(self, node: Node, source: Tensor, target: Tensor) -> Tensor:
        folded: _Scope = {}
        rename: Operator = Reshape(node.index, "RESHAPE", (source,), target)
        self._add(rescaled(node.index, source, target) if differ_in_scale(source, target) else rename, folded)
        return folded.get(target, target)


def _truth(tensors: Sequence[Tensor]) -> bool | None:
    """None if only the chip can tell."""
    if len(tensors) != 1 or (tensors[0].type, tensors[0].size) != ("bool", 1):
        raise UnsupportedError("its condition must be one bool")
    return None if tensors[0].data is None else bool(tensors[0].data.item())


def _wiring_problems(model: Model, states: Collection[Tensor]) -> Iterator[str]:
    if not model.inputs or not model.outputs:
        yield "it needs at least one input and one output"
    for tensor in (*model.inputs, *model.outputs):
        if tensor.type not in NUMERIC_TYPES or not tensor.size:
            found = f"{format_shape(tensor.shape)} {tensor.type}"
            yield f"{tensor.name!r} is {found}; inputs and outputs must be integers, bool or float32, and not empty"
    for tensor in (*model.inputs, *(op.output for op in model.nodes), *(t for t in states if t.data is not None)):
        if tensor in states:
            yield (
                f"{tensor.name!r} is a layer's state, and also gets a value from outside that layer. "
                "Export the layer without an initial state, or unrolled"
            )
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
