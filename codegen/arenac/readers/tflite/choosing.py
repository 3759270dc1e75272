"""What the user chooses of a graph: the sizes that were left open, and where it ends."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from arenac.graph import Tensor
from arenac.readers.choices import given_shapes, no_such_tensor, require_sizes
from arenac.readers.tflite.nodes import Node, Subgraph
from arenac.support.errors import OptionError


def with_input_shapes(graph: Subgraph, rules: Sequence[str]) -> Subgraph:
    shaped = given_shapes(graph.inputs, graph.input_names, rules)
    require_sizes(graph.name, graph.inputs, shaped)
    return _substituted(graph, shaped) if shaped else graph


def _substituted(graph: Subgraph, new: Mapping[Tensor, Tensor]) -> Subgraph:
    nodes = [replace(node, inputs=tuple(each and new.get(each, each) for each in node.inputs)) for node in graph.nodes]
    inputs, outputs = (tuple(new.get(each, each) for each in side) for side in (graph.inputs, graph.outputs))
    return replace(graph, nodes=tuple(nodes), inputs=inputs, outputs=outputs)


def cut_at(graph: Subgraph, names: Sequence[str]) -> Subgraph:
    """The named tensors become the outputs. Layers and inputs that they do not need are left out."""
    if not names:
        return graph
    outputs = tuple(dict.fromkeys(_computed(graph, name) for name in names))
    nodes = _needed_nodes(graph, outputs)
    used = {*outputs, *(tensor for node in nodes for tensor in node.inputs)}
    inputs = tuple(tensor for tensor in graph.inputs if tensor in used)
    known = dict(zip(graph.inputs, graph.input_names, strict=False))
    known |= zip(graph.outputs, graph.output_names, strict=False)
    return Subgraph(graph.name, nodes, inputs, outputs, tuple(map(known.get, inputs)), tuple(map(known.get, outputs)))


def _computed(graph: Subgraph, name: str) -> Tensor:
    """By its own name, its name in the signature, or the number of its layer."""
    nodes = [node for node in graph.nodes if node.outputs and not node.once]
    pairs = [(tensor.name, tensor) for node in nodes for tensor in node.outputs]
    pairs += [(key, tensor) for key, tensor in zip(graph.output_names, graph.outputs, strict=False) if key]
    found = {tensor for key, tensor in pairs if key == name} or {tensor for key, tensor in pairs if key == name.strip()}
    found = found or {node.output for node in nodes if str(node.index) == name.strip()}
    if len(found) == 1:
        return found.pop()
    last = max((node.index for node in nodes), default=0)
    if found:
        raise OptionError(
            f"--cut-at {name}: {len(found)} tensors have that name. Give the number of its layer, from 0 to {last}"
        )
    raise no_such_tensor(name, [key for key, _ in pairs], last)


def _needed_nodes(graph: Subgraph, outputs: Sequence[Tensor]) -> tuple[Node, ...]:
    """A variable that is read needs the layers that may write it, and they may read further ones."""
    handles = {node.output: _key(node) for node in graph.nodes if node.name == "VAR_HANDLE" and node.outputs}

    @cache
    def inside(called: Subgraph) -> set[object]:
        return set().union(*map(variables_of, called.nodes))

    def variables_of(node: Node) -> set[object]:
        own = {handles.get(each, each) for each in node.inputs if each and (each.is_variable or each in handles)}
        return own.union([_key(node)] * (node.name == "VAR_HANDLE"), *map(inside, node.subgraphs))

    wanted: set[object] = set(outputs)
    needed: set[Node] = set()
    while True:
        count = len(needed)
        for node in reversed(graph.nodes):
            changed = () if node.name in ("VAR_HANDLE", "READ_VARIABLE") else variables_of(node)
            if not wanted.isdisjoint((*node.outputs, *changed)):
                needed.add(node)
                wanted.update(node.inputs, variables_of(node))
        if len(needed) == count:
            return tuple(node for node in graph.nodes if node in needed)


def _key(handle: Node) -> object:
    return handle.options.get("container"), handle.options.get("shared_name")
