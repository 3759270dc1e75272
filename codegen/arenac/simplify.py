"""Rewrites a model into a cheaper one with the same output bits. Tensors that remain keep their identity."""

from collections import Counter
from dataclasses import replace

from arenac.graph import Tensor
from arenac.ops import Axis, Copy, Model, Operator, Pad, Reshape, WeightedSum, Window
from arenac.ops.golden import Values, evaluate_layer
from arenac.prune import prune_channels


def simplify(model: Model) -> Model:
    for rewrite in (_fold_constants, _fold_padding, _drop_unused, prune_channels, _separate_outputs):
        model = rewrite(model)
    return model


def _fold_constants(model: Model) -> Model:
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


def _fold_padding(model: Model) -> Model:
    """Lets a convolution supply a PAD's border itself, so that the padded tensor never exists."""
    pads = {op.output: op for op in model.nodes if isinstance(op, Pad)}
    return replace(
        model, nodes=tuple(_with_padding(op, pads.get(op.input) if op.inputs else None) for op in model.nodes)
    )


def _with_padding(op: Operator, pad: Pad | None) -> Operator:
    if pad is None or not isinstance(op, WeightedSum) or op.input_image != op.input.shape:
        return op
    batch, rows, columns, channels = pad.amounts
    if any(batch + channels) or not pad.value == pad.input.zero_point == op.input.zero_point:
        return op
    y = _padded_axis(op.window.y, rows[0], pad.input.shape[1], op.output_image[1])
    x = _padded_axis(op.window.x, columns[0], pad.input.shape[2], op.output_image[2])
    return replace(op, inputs=pad.inputs, window=Window(y, x)) if y and x else op


def _padded_axis(axis: Axis, before: int, input_extent: int, output_extent: int) -> Axis | None:
    """None where the border would be wider than SAME padding can be, which is all that CMSIS-NN is made for."""
    padded = replace(axis, padding=axis.padding + before)
    after = padded.span(0, output_extent).stop - input_extent
    return padded if padded.padding <= (axis.extent - 1) // 2 and after <= axis.extent // 2 else None


def _drop_unused(model: Model) -> Model:
    needed = set(model.outputs)
    nodes = []
    for op in reversed(model.nodes):
        if op.output in needed or op.states:
            needed.update(op.inputs)
            nodes.append(op)
    return replace(model, nodes=tuple(reversed(nodes)))


def _separate_outputs(model: Model) -> Model:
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


def origins(model: Model) -> dict[Tensor, Tensor]:
    """For the result of each reshape, the tensor whose bytes it renames."""
    origin: dict[Tensor, Tensor] = {}
    for op in model.nodes:
        if isinstance(op, Reshape):
            origin[op.output] = origin.get(op.input, op.input)
    return origin
