"""A graph's inputs and outputs, with the sizes and the end that the user chooses."""

import re
from collections.abc import Sequence
from dataclasses import replace

from arenac.graph import Tensor
from arenac.graph.layer import UnsupportedError
from arenac.graph.rules import require_possible_shape
from arenac.graph.tensor import NUMERIC_TYPES
from arenac.readers.choices import given_shapes, no_such_tensor, require_sizes
from arenac.readers.onnx.nodes import OnnxGraph
from arenac.readers.onnx.protobuf import MAX_NAME_BYTES, type_name
from arenac.support.errors import ModelError

_BATCH = re.compile(r".*batch.*|n|b|bs", re.IGNORECASE | re.DOTALL)


def input_tensors(model: str, graph: OnnxGraph, rules: Sequence[str]) -> list[Tensor]:
    """Open sizes of one name are equal. An open batch that no rule sets is 1."""
    tensors = [_declared(model, name, graph) for name in graph.inputs]
    names = {
        tensor: [str(each.dim_param) for each in graph.types[name].tensor_type.shape.dim]
        for name, tensor in zip(graph.inputs, tensors, strict=True)
    }
    shaped = given_shapes(tensors, (), rules)
    sizes = {each: 1 for row in names.values() for at, each in enumerate(row) if not at or _BATCH.fullmatch(each)}
    sizes |= {names[old][axis]: new.shape[axis] for old, new in shaped.items() for axis in old.open_axes}
    for nameless in ("", "?", "None"):
        sizes.pop(nameless, None)

    def completed(tensor: Tensor) -> Tensor:
        named = {axis: sizes[names[tensor][axis]] for axis in tensor.open_axes if names[tensor][axis] in sizes}
        shape = tuple(named.get(axis, extent) for axis, extent in enumerate(tensor.shape))
        return replace(tensor, shape=shape, open_axes=tuple(axis for axis in tensor.open_axes if axis not in named))

    inputs = [replace(shaped[each], open_axes=()) if each in shaped else completed(each) for each in tensors]
    require_sizes(model, inputs, ())
    return [replace(each, open_axes=()) for each in inputs]


def _declared(model: str, name: str, graph: OnnxGraph) -> Tensor:
    declared = graph.types[name].tensor_type
    try:
        if not declared.HasField("shape"):
            raise UnsupportedError("it must be a tensor with a known number of dimensions")
        if (kind := type_name(declared.elem_type)) not in NUMERIC_TYPES:
            raise UnsupportedError(
                f"it must hold integers, bool or float32 (found {kind}). Export the model in float32"
            )
        sizes = [each.dim_value if each.HasField("dim_value") else -1 for each in declared.shape.dim]
        require_possible_shape(shape := tuple(1 if size < 0 else size for size in sizes))
    except UnsupportedError as error:
        raise ModelError(f"{model} cannot be compiled: for its input {name[-80:]!r}, {error}") from error
    return Tensor(name[:MAX_NAME_BYTES], shape, kind, open_axes=tuple(axis for axis, n in enumerate(sizes) if n < 0))


def cut_at(graph: OnnxGraph, names: Sequence[str]) -> OnnxGraph:
    """The named tensors become the outputs."""
    return replace(graph, outputs=list(dict.fromkeys(_computed(graph, name) for name in names))) if names else graph


def _computed(graph: OnnxGraph, name: str) -> str:
    """By its own name, or the number of its layer."""
    computed = [each for node in graph.nodes for each in node.outputs if each]
    by_number = [each for node in graph.nodes if str(node.index) == name.strip() for each in node.outputs if each]
    for candidate in (name, name.strip(), *by_number[:1]):
        if candidate in computed:
            return candidate
    raise no_such_tensor(name, computed, max(len(graph.nodes) - 1, 0))
