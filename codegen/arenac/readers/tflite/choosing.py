"""What the user chooses of a graph: the sizes that were left open, and where it ends."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from arenac.graph import Tensor
from arenac.graph.tensor import MAX_TENSOR_ELEMENTS
from arenac.readers.tflite.nodes import Node, Subgraph
from arenac.support.errors import ModelError, OptionError, suggestion

_SHAPE = re.compile(r"[\[(]?\s*\d{1,9}(\s*[xX,*\N{MULTIPLICATION SIGN}]\s*\d{1,9})*[\s,]*[\])]?")
_MOST_SUGGESTIONS = 12


def with_input_shapes(graph: Subgraph, rules: Sequence[str]) -> Subgraph:
    """Each rule is [INPUT=]SHAPE. An open batch that none of them sets is 1."""
    shaped: dict[Tensor, Tensor] = {}
    for rule in rules:
        name, _, text = (part.strip() for part in rule.rpartition("="))
        tensor = _input(graph, name, f"--input-shape {rule}")
        shaped[tensor] = replace(tensor, shape=_shape(tensor, text, f"--input-shape {rule}"))
    for position, tensor in enumerate(graph.inputs):
        if tensor not in shaped and any(axis and tensor.shape[axis] == 1 for axis in tensor.open_axes):
            which = f"{position}=" * (len(graph.inputs) > 1)
            example = re.sub(r"^\?", "1", _declared(tensor)).replace("?", "32")
            raise ModelError(
                f"{graph.name} leaves a size open: its input {tensor.name!r} is {_declared(tensor)}. "
                f"Give the size that you need, as in --input-shape {which}{example}"
            )
    return _substituted(graph, shaped) if shaped else graph


def _declared(tensor: Tensor) -> str:
    return "x".join("?" if axis in tensor.open_axes else str(n) for axis, n in enumerate(tensor.shape)) or "a scalar"


def _input(graph: Subgraph, name: str, where: str) -> Tensor:
    known = {tensor.name: tensor for tensor in graph.inputs}
    known |= {key: tensor for key, tensor in zip(graph.input_names, graph.inputs, strict=False) if key}
    by_position = {str(position): tensor for position, tensor in enumerate(graph.inputs)}
    if name:
        if tensor := (by_position | known).get(name):
            return tensor
        raise OptionError(f"{where}: the model has no input {name!r}: {suggestion(name, known)}")
    if len(graph.inputs) != 1:
        raise OptionError(f"{where}: say which input, as in NAME=SHAPE, with its number or one of {', '.join(known)}")
    return graph.inputs[0]


def _shape(tensor: Tensor, text: str, where: str) -> tuple[int, ...]:
    shape = tuple(map(int, re.findall(r"\d+", text))) if _SHAPE.fullmatch(text) else (0,)
    if not 0 < math.prod(shape) <= MAX_TENSOR_ELEMENTS:
        raise OptionError(f"{where}: write a shape such as 1x96x96x3, of 1 to {MAX_TENSOR_ELEMENTS:,} elements")
    fixed = [axis for axis in range(len(tensor.shape)) if axis not in tensor.open_axes]
    if len(shape) != len(tensor.shape) or any(shape[axis] != tensor.shape[axis] for axis in fixed):
        raise OptionError(
            f"{where}: {tensor.name!r} is {_declared(tensor)}, and only a size that was exported as None can be set"
        )
    return shape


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
    numbers = f"the number of its layer, from 0 to {max((node.index for node in nodes), default=0)}"
    if found:
        raise OptionError(f"--cut-at {name}: {len(found)} tensors have that name. Give {numbers}")
    near = [key for key, _ in pairs if name.strip().lower() in key.lower()] or [key for key, _ in pairs]
    hint = suggestion(name, near)
    hint = f" {hint[0].upper()}{hint[1:]}" if hint.endswith("?") or len(near) <= _MOST_SUGGESTIONS else ""
    raise OptionError(f"--cut-at {name}: no layer computes such a tensor. Give its name, or {numbers}.{hint}")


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
