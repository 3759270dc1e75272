"""The rules that several families share."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from arenac.graph.layer import (
    Activation,
    Definition,
    FixedPointError,
    Layer,
    Rule,
    UnsupportedError,
    broadcast_shape,
    same_shape,
)
from arenac.graph.tensor import (
    MAX_RANK,
    MAX_TENSOR_ELEMENTS,
    NUMERIC_TYPES,
    QUANTIZED,
    Tensor,
    differ_in_scale,
    has_one_scale,
)
from arenac.support.units import format_shape


def listed(types: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(types[:-1]), types[-1])))


def types_of(*tensors: Tensor) -> str:
    return " and ".join(dict.fromkeys(tensor.type for tensor in tensors))


def unscaled(*tensors: Tensor) -> str | None:
    """Describes the first tensor that lacks one valid scale for all its values, if any does."""
    for tensor in tensors:
        if tensor.type not in (*QUANTIZED, "int32"):
            return tensor.type
        if not has_one_scale(tensor):
            return f"{tensor.type} without one valid scale and zero point"
        if tensor.type == "int16" and tensor.zero_point:
            return f"int16 with a zero point of {tensor.zero_point}"
    return None


def alike(types: Sequence[str], inputs: int = 1, output: str | None = None, scaled: bool = False) -> Rule:
    """The rule that the first inputs share one of the types, as does the output unless it has its own."""

    def rule(layer: Layer) -> str | None:
        sources = [layer.input(position) for position in range(inputs)]
        tensors = sources if output else [*sources, layer.output]
        if types_of(*tensors) not in types or (output and layer.output.type != output):
            return f"{types_of(*sources)} to {layer.output.type}" if output else types_of(*tensors)
        return unscaled(*tensors) if scaled else None

    subject = "Input" + "s" * (inputs > 1) + ("" if output else " and output")
    rule.__doc__ = f"{subject} must be {'quantised ' * scaled}{listed(types)}"
    rule.__doc__ += f", and the output {output}" if output else ""
    return rule


def for_types(
    types: Sequence[str], build: Callable[..., Any], *rules: Rule, inputs: int = 1, **more: Any
) -> Definition:
    """For inputs and an output of one type, which needs a scale if all `types` do. Several inputs broadcast."""
    same_type = alike(types, inputs, scaled=set(types) <= set(QUANTIZED))
    more.setdefault("shape", same_shape if inputs == 1 else broadcast_shape)
    return Definition(build, (same_type, *rules), tuple(types), inputs=inputs, **more)


def int8_activations(layer: Layer) -> str | None:
    """Input and output must be quantised int8"""
    types = types_of(layer.input(0), layer.output)
    return unscaled(layer.input(0), layer.output) if types == "int8" else types


def keeps_type(layer: Layer) -> str | None:
    """Input and output must have the same type"""
    source = layer.input(0)
    is_movable = source.type in NUMERIC_TYPES or (source.type in ("int4", "float16") and source.data is not None)
    types = types_of(source, *layer.outputs)
    return None if types == source.type and is_movable else types


def image_input(layer: Layer) -> str | None:
    """The input must be batch x height x width x channels"""
    return None if len(layer.input(0).shape) == 4 else format_shape(layer.input(0).shape)


def clamps(layer: Layer) -> str | None:
    """A fused activation must be RELU, RELU6 or RELU_N1_TO_1"""
    return None if isinstance(layer.activation.value, tuple) else layer.activation.name


def no_activation(layer: Layer) -> str | None:
    """It must have no fused activation"""
    return None if layer.activation is Activation.NONE else layer.activation.name


def require_input_scale(layer: Layer) -> None:
    """For a layer that averages stored values. Rescaling before or after that would round twice."""
    if differ_in_scale(layer.input(0), layer.output):
        raise FixedPointError("its output must have the scale and zero point of its input")


def require_sums_to_fit(largest: float) -> None:
    if largest >= 2**31:
        raise FixedPointError("its sums can overflow 32 bits")


def require_scale(tensor: Tensor, steps: int, zero_point: int) -> None:
    """For an output whose quantisation the operator fixes. Converters round the scale in more than one way."""
    if abs(tensor.scale * steps - 1) > 1e-3 or tensor.zero_point != zero_point:
        raise FixedPointError(
            f"its output must have scale 1/{steps} and zero point {zero_point} "
            f"(found {tensor.scale:.6g} and {tensor.zero_point})"
        )


def require_possible_shape(shape: tuple[int, ...]) -> None:
    if min(shape, default=0) < 0:
        raise UnsupportedError(f"its input is too small: the output would be {format_shape(shape)}")
    if len(shape) > MAX_RANK or math.prod(max(extent, 1) for extent in shape) > MAX_TENSOR_ELEMENTS:
        raise UnsupportedError(
            f"its output would be {format_shape(shape[:16])}; "
            f"the limits are {MAX_RANK} dimensions and {MAX_TENSOR_ELEMENTS:,} elements"
        )


def stored_zero(tensor: Tensor) -> int:
    """The stored value that means 0."""
    is_quantised = tensor.type in ("int8", "uint8", "int16") and tensor.quantization is not None
    if is_quantised and not has_one_scale(tensor):
        raise UnsupportedError("it needs one valid scale and zero point")
    return tensor.zero_point if is_quantised else 0


def axis_within(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise UnsupportedError(f"a tensor of {rank} dimensions has no axis {axis}")
    return axis % rank
