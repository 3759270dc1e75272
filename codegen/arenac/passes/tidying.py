"""The rewrites that every model needs."""

from collections import Counter
from dataclasses import replace

from arenac.graph import Model, Tensor
from arenac.graph.movement import Copy, Reshape
from arenac.passes.wiring import origins
from arenac.reference import Values
from arenac.reference.evaluation import evaluate_layer


def fold_constants(model: Model) -> Model:
    """Computes on the PC each layer that depends on no input."""
    folded: dict[Tensor, Tensor] = {}
    nodes = []
    for original in model.nodes:
        op = replace(original, inputs=tuple(folded.get(tensor, tensor) for tensor in original.inputs))
        if not op.states and all(tensor.data is not None for tensor in op.inputs):
            folded[op.output] = replace(op.output, data=evaluate_layer(op, Values()))
        else:
            nodes.append(op)
    return replace(model, nodes=tuple(nodes), outputs=tuple(folded.get(tensor, tensor) for tensor in model.outputs))


def drop_unused(model: Model) -> Model:
    needed = set(model.outputs)
    nodes = []
    for op in reversed(model.nodes):
        if op.output in needed or op.states:
            needed.update(op.inputs)
            nodes.append(op)
    return replace(model, nodes=tuple(reversed(nodes)))


def skip_renames(model: Model) -> Model:
    """Lets each layer read the first tensor that has its input's bytes, shape and scale."""
    origin = origins(model)
    first: dict[object, Tensor] = {}

    def earliest(tensor: Tensor) -> Tensor:
        scaling = tensor.quantization and (
            tensor.quantization.scales.tobytes(),
            tensor.quantization.zero_points.tobytes(),
        )
        return first.setdefault((origin.get(tensor, tensor), tensor.shape, scaling), tensor)

    return replace(model, nodes=tuple(replace(op, inputs=tuple(map(earliest, op.inputs))) for op in model.nodes))


def separate_outputs(model: Model) -> Model:
    """Copies each output that would share its bytes with an input, a constant or another output."""
    origin = origins(model)
    claims = Counter(model.inputs)
    nodes, outputs = list(model.nodes), []
    next_index = max((op.index for op in nodes), default=-1) + 1
    for tensor in model.outputs:
        root = origin.get(tensor, tensor)
        if claims[root] or root.data is not None:
            nodes.append(Copy(next_index, "COPY", (tensor,), replace(tensor, data=None)))
            next_index += 1
            outputs.append(nodes[-1].output)
        else:
            outputs.append(tensor)
        claims[root] += 1
    return replace(model, nodes=tuple(nodes), outputs=tuple(outputs))


def number_parts(model: Model) -> Model:
    """Reshapes come last, since they get no function that would carry the number."""
    parts: Counter[int] = Counter()
    numbered = {}
    for op in sorted(model.nodes, key=lambda op: isinstance(op, Reshape)):
        numbered[op] = replace(op, part=parts[op.index])
        parts[op.index] += 1
    return replace(model, nodes=tuple(numbered[op] for op in model.nodes))
