"""Walks a file's graph in the order in which it runs. Loops are unrolled, and branches and calls are inlined."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.convert import rescaled
from arenac.graph.custom import Binding
from arenac.graph.layer import UnsupportedError
from arenac.graph.movement import Reshape
from arenac.graph.recurrent import with_restarts
from arenac.graph.tensor import differ_in_scale, like
from arenac.readers.builder import ModelBuilder, require_sound_wiring
from arenac.readers.tflite.nodes import Node, Subgraph
from arenac.readers.tflite.operators import read_node
from arenac.readers.tflite.refusals import refusal
from arenac.readers.tflite.tensor_lists import LIST_OPERATORS, is_list_operator, list_results
from arenac.readers.tflite.variables import Variables
from arenac.support.errors import ModelError

MAX_ROUNDS = 1024
MAX_UNROLLED_NODES = 100_000
CONTROL_FLOW = {
    "WHILE": f"The number of rounds must not depend on the data, and be at most {MAX_ROUNDS:,}",
    "IF": "If the condition depends on the data, both branches run: they must give equal shapes and have no state",
    "CALL_ONCE": "It must be in the main graph, and give each variable a constant",
    "STABLEHLO_COMPOSITE": "Its decomposition must consist of these operators",
    **dict.fromkeys(LIST_OPERATORS, "The length of the list, and each position in it, must not depend on the data"),
}
"""The limits of the operators that hold graphs or lists, and so have no reading."""
_Scope = dict[Tensor, Tensor]
"""For a tensor of the file, the one that stands for it: with its true shape, or its values."""


def inlined(graph: Subgraph, bindings: Mapping[str, Binding], lstm_state: str | None) -> Model:
    """Raises one error that lists every layer in the way."""
    walk = _Walk(bindings)
    outputs = walk.run(graph, graph.inputs)
    if walk.problems:
        raise ModelError(refusal(graph, walk.problems))
    operators = with_restarts(walk.operators, lstm_state)
    model = Model(graph.name, operators, graph.inputs, outputs, graph.input_names, graph.output_names)
    require_sound_wiring(model, walk.variables.tensors)
    return model


class _Walk:
    def __init__(self, bindings: Mapping[str, Binding]) -> None:
        self.bindings, self.builder, self.variables = bindings, ModelBuilder(), Variables()
        self.operators = self.builder.operators
        self.problems: dict[tuple[str, str], list[Node]] = {}
        self.failures = self.unrolled = 0
        self.constants: dict[tuple[Node, tuple[Tensor | None, ...]], tuple[Tensor, ...]] = {}
        """The results of nodes that left no operator, which each round of a loop can share."""

    def run(self, graph: Subgraph, arguments: Sequence[Tensor], caller: Node | None = None) -> tuple[Tensor, ...]:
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
            if node.name == "WHILE":
                return self._named_as_outputs(node, self._loop(node, arguments))
            if node.name == "IF":
                return self._named_as_outputs(node, self._branch(node, arguments))
            if node.name == "CALL_ONCE":
                raise UnsupportedError("it must be in the main graph, not in a loop, a branch or another CALL_ONCE")
            return self._named_as_outputs(node, self.run(node.subgraphs[0], arguments, node))
        except UnsupportedError as error:
            self.problems.setdefault((node.name, str(error)), []).append(node)
            self.failures += 1
            return node.outputs

    def _layer(self, node: Node) -> tuple[Tensor, ...]:
        return self.builder.add(*read_node(self.variables.bind(node), self.bindings))[: len(node.outputs)]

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
        rename: Operator = Reshape(node.index, "RESHAPE", (source,), target)
        return self.builder.add(
            [target], [rescaled(node.index, source, target) if differ_in_scale(source, target) else rename]
        )[0]


def _truth(tensors: Sequence[Tensor]) -> bool | None:
    """None if only the chip can tell."""
    if len(tensors) != 1 or (tensors[0].type, tensors[0].size) != ("bool", 1):
        raise UnsupportedError("its condition must be one bool")
    return None if tensors[0].data is None else bool(tensors[0].data.item())
