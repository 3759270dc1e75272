"""Surrounds a layer with conversions, where it cannot compute on its stored values as they are."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace

import numpy as np

from arenac.graph import Node, Tensor
from arenac.ops.base import FixedPointError, Operator, differ_in_scale, has_one_scale
from arenac.ops.convert import Dequantize, Quantize, Requantize, has_scales
from arenac.ops.fixed_point import Multiplier, Requantization, round_half_away
from arenac.ops.lookup import Lookup, every_byte
from arenac.ops.movement import like
from arenac.ops.operands import QUANTIZED, limits

_BIAS = 2

Parsed = tuple[Node, Sequence[Operator]]
"""A node with outputs of the right shapes, and its operators."""


def rescaled(index: int, source: Tensor, output: Tensor) -> Operator:
    """Converts to another scale and zero point of the same type."""
    low, high = limits(output.type)
    if source.item_size > 1:
        multiplier = Multiplier.from_real(min(source.scale / output.scale, high - low))
        return Requantize(
            index, "QUANTIZE", (source,), output, Requantization(multiplier, output.zero_point, low, high)
        )
    with np.errstate(all="ignore"):  # in single precision, as LiteRT rescales the inputs of a concatenation
        factor = np.fmin(np.float32(source.scale) * (np.float32(1) / np.float32(output.scale)), np.float32(256))
        steps = round_half_away(every_byte(source) * factor + np.float32(-source.zero_point) * factor)
    return Lookup(
        index, "QUANTIZE", (source,), output, np.clip(steps + output.zero_point, low, high).astype(output.type)
    )


def in_one_scale(node: Node, carried: Container[int], parse: Callable[[Node], Parsed]) -> Parsed:
    """For a layer that only selects or moves values. Rescaling keeps their order, so it may come before or after."""
    sources = {at: tensor for at, tensor in enumerate(node.inputs) if at in carried and tensor and tensor.size}
    by_channel = [tensor for tensor in sources.values() if has_scales(tensor) and not has_one_scale(tensor)]
    if any(tensor.data is not None for tensor in by_channel) and has_one_scale(node.output):
        raise FixedPointError("its input has a scale for each channel, and its output only one")
    if len(node.outputs) > 1 and sources:
        return _rescaled_after(node, next(iter(sources.values())), parse)
    conversions = {
        tensor: rescaled(node.index, tensor, like(node.output, tensor.shape))
        for tensor in sources.values()
        if differ_in_scale(tensor, node.output)
    }
    return _with_converted_inputs(node, conversions, parse)


def _rescaled_after(node: Node, source: Tensor, parse: Callable[[Node], Parsed]) -> Parsed:
    def stand_in(output: Tensor) -> Tensor:
        return replace(output, quantization=source.quantization) if differ_in_scale(source, output) else output

    return _with_converted_outputs(node, stand_in, rescaled, parse)


def in_floats(node: Node, parse: Callable[[Node], Parsed]) -> Parsed:
    """Dequantises the inputs, computes the layer in float32, and quantises the outputs."""

    def real(tensor: Tensor) -> Tensor:
        return Tensor(tensor.name, tensor.shape, "float32") if tensor.type in QUANTIZED else tensor

    def quantized(index: int, source: Tensor, output: Tensor) -> Operator:
        return Quantize(index, "QUANTIZE", (source,), output)

    conversions = {
        tensor: Dequantize(node.index, "DEQUANTIZE", (tensor,), Tensor(tensor.name, tensor.shape, "float32"))
        for position, tensor in enumerate(node.inputs)
        if tensor and has_scales(tensor) and (tensor.type != "int32" or position == _BIAS)
    }
    return _with_converted_inputs(
        node, conversions, lambda inner: _with_converted_outputs(inner, real, quantized, parse)
    )


def _with_converted_inputs(
    node: Node, conversions: Mapping[Tensor, Operator], parse: Callable[[Node], Parsed]
) -> Parsed:
    """A constant stays a constant, since parsers treat those differently."""
    new: dict[Tensor | None, Tensor] = {
        tensor: op.output
        if tensor.data is None
        else replace(op.output, data=op.evaluate(tensor.data).astype(op.output.type).reshape(tensor.shape))
        for tensor, op in conversions.items()
    }
    parsed, operators = parse(replace(node, inputs=tuple(new.get(each, each) for each in node.inputs)))
    return parsed, [*(op for tensor, op in conversions.items() if tensor.data is None), *operators]


def _with_converted_outputs(
    node: Node,
    stand_in: Callable[[Tensor], Tensor],
    conversion: Callable[[int, Tensor, Tensor], Operator],
    parse: Callable[[Node], Parsed],
) -> Parsed:
    stand_ins = tuple(map(stand_in, node.outputs))
    parsed, operators = parse(replace(node, outputs=stand_ins))
    outputs, after = list(parsed.outputs), []
    for position, output in enumerate(node.outputs):
        if stand_ins[position] is not output:
            result = parsed.outputs[position]
            outputs[position] = output if output.shape == result.shape else like(output, result.shape)
            after.append(conversion(node.index, result, outputs[position]))
    return replace(parsed, outputs=tuple(outputs)), [*operators, *after]
