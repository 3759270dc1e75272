"""Turns a move from space to batches, a convolution and the move back into one dilated convolution."""

from dataclasses import replace

from arenac.graph import Model, Operator, Tensor
from arenac.graph.movement import Pad, Rearrange, Reshape
from arenac.graph.tensor import like
from arenac.graph.window import Window
from arenac.passes.kinds import Convolving, convolves, is_elementwise
from arenac.passes.wiring import Wiring, reshape, rewritten, without_ones

_Changes = dict[Operator, list[Operator]]


def fold_dilation(model: Model) -> Model:
    wiring = Wiring(model)
    changes: _Changes = {}
    for op in model.nodes:
        if isinstance(op, Convolving) and convolves(op):
            changes |= _folded(op, wiring)
    return rewritten(model, changes)


def _folded(op: Convolving, wiring: Wiring) -> _Changes:
    split = wiring.source(op.input)
    chain: list[Operator] = [op]
    while (gather := wiring.only_reader(chain[-1].output)) and _acts_on_each_pixel(gather, chain[-1].output):
        chain.append(gather)
    if not (_is_move(split, "split") and _is_move(gather, "gather")):
        return {}
    assert split is not None
    assert gather is not None
    axes = _spatial_axes(split.output.shape, op.input.shape)
    if axes is None or _image(gather.input, axes) != op.output.shape or len(gather.output.shape) != len(axes) + 2:
        return {}
    source, result = _image(split.input, axes), _image(gather.output, axes)
    if source is None or result is None or source[0] != result[0]:
        return {}
    if (source[3], result[3]) != (op.input.shape[3], op.output.shape[3]):  # the channels were split too
        return {}
    window = []
    for at, axis in ((1, op.window.y), (2, op.window.x)):
        block = source[at] // op.input.shape[at]
        is_valid = axis.padding == 0 and op.output.shape[at] == op.input.shape[at] - axis.extent + 1
        if axis.stride != 1 or not is_valid or result[at] != op.output.shape[at] * block:
            return {}
        window.append(replace(axis, dilation=axis.dilation * block if axis.size > 1 else 1))

    before, whole, output = _without_surplus(split, gather, wiring)
    image, shape = like(op.input, _image(whole, axes) or ()), _image(output, axes) or ()
    layers: list[Operator] = [*before, reshape(op, whole, image)]
    layers.append(replace(op, inputs=(image, *op.inputs[1:]), output=like(op.output, shape), window=Window(*window)))
    for step in (step for step in chain[1:] if not isinstance(step, Reshape)):
        latest = layers[-1].output
        layers.append(reshape(step, latest, like(next(each for each in step.inputs if each.data is None), shape)))
        inputs = tuple(layers[-1].output if tensor.data is None else tensor for tensor in step.inputs)
        layers.append(replace(step, inputs=inputs, output=like(step.output, shape)))
    layers.append(reshape(op, layers[-1].output, output))
    return {wiring.writers[output]: layers}


def _is_move(op: Operator | None, direction: str) -> bool:
    return isinstance(op, Rearrange) and op.blocks == direction


def _acts_on_each_pixel(op: Operator, source: Tensor) -> bool:
    if op.output.shape[-1:] != source.shape[-1:] or op.output.size != source.size:
        return False
    constants = [tensor for tensor in op.inputs if tensor is not source]
    by_channel = all(
        each.data is not None and len(each.shape) <= 4 and not without_ones(each.shape[:-1]) for each in constants
    )
    return isinstance(op, Reshape) or (is_elementwise(op) and by_channel)


def _spatial_axes(split: tuple[int, ...], image: tuple[int, ...]) -> tuple[int, ...] | None:
    """Where the split tensor's middle axes lie in the convolution's image."""
    fits = {(1, 2): split, (2,): (*split[:1], 1, *split[1:]), (1,): (*split[:2], 1, *split[2:])}
    return next((axes for axes, shape in fits.items() if shape == image), None)


def _image(tensor: Tensor, axes: tuple[int, ...]) -> tuple[int, ...] | None:
    if len(tensor.shape) != len(axes) + 2:
        return None
    extents = dict(zip((0, *axes, 3), tensor.shape, strict=True))
    return tuple(extents.get(axis, 1) for axis in range(4))


def _without_surplus(split: Operator, gather: Operator, wiring: Wiring) -> tuple[list[Operator], Tensor, Tensor]:
    """The exporter pads up to whole blocks, and crops the result. Gives the new pad, its output and the result."""
    pad, crop = wiring.writers.get(split.input), wiring.only_reader(gather.output)
    if isinstance(pad, Pad) and isinstance(crop, Rearrange) and crop.index == gather.index and crop.offset == 0:
        surplus = [whole - kept for whole, kept in zip(crop.input.shape, crop.output.shape, strict=True)]
        amounts = tuple((before, after - less) for (before, after), less in zip(pad.amounts, surplus, strict=True))
        if all(after >= 0 for _, after in amounts):
            padded = like(pad.output, (extent - less for extent, less in zip(pad.output.shape, surplus, strict=True)))
            has_border = any(map(any, amounts))
            layer = replace(pad, output=padded, amounts=amounts) if has_border else reshape(pad, pad.input, padded)
            return [layer], padded, crop.output
    return [], split.input, gather.output
