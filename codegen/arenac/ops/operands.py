"""Rules and shapes for the operators that compute on tensors of one type."""

from collections.abc import Sequence

import numpy as np

from arenac.graph import Node, Tensor
from arenac.ops import base
from arenac.ops.base import FixedPointError, Parse, Parser, Rule, UnsupportedError
from arenac.support.units import format_shape

BYTES = ("int8", "uint8")
QUANTIZED = (*BYTES, "int16")
FLOAT = ("float32",)
PLAIN = (*FLOAT, "int32", "int64")
"""Their values are the numbers themselves."""


def listed(types: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(types[:-1]), types[-1])))


def types_of(*tensors: Tensor) -> str:
    return " and ".join(dict.fromkeys(tensor.type for tensor in tensors))


def limits(type_name: str) -> tuple[int, int]:
    known = np.iinfo(type_name)
    return int(known.min), int(known.max)


def unscaled(*tensors: Tensor) -> str | None:
    """What keeps one of them from being quantised as a whole."""
    for tensor in tensors:
        if tensor.type not in (*QUANTIZED, "int32"):
            return tensor.type
        if not base.has_one_scale(tensor):
            return f"{tensor.type} without one valid scale and zero point"
        if tensor.type == "int16" and tensor.zero_point:
            return f"int16 with a zero point of {tensor.zero_point}"
    return None


def alike(types: Sequence[str], inputs: int = 1, output: str | None = None, scaled: bool = False) -> Rule:
    """The rule that the first inputs share one of the types, as does the output unless it has its own."""

    def rule(node: Node) -> str | None:
        sources = [node.input(position) for position in range(inputs)]
        tensors = sources if output else [*sources, node.output]
        if types_of(*tensors) not in types or (output and node.output.type != output):
            return f"{types_of(*sources)} to {node.output.type}" if output else types_of(*tensors)
        return unscaled(*tensors) if scaled else None

    subject = "Input" + "s" * (inputs > 1) + ("" if output else " and output")
    rule.__doc__ = f"{subject} must be {'quantised ' * scaled}{listed(types)}"
    rule.__doc__ += f", and the output {output}" if output else ""
    return rule


def parser(
    name: str,
    types: Sequence[str],
    parse: Parse,
    *rules: Rule,
    inputs: int = 1,
    parameters: int = 0,
    selects: bool = False,
) -> Parser:
    """For inputs and an output of one type, which needs a scale if all `types` do. Constants may follow the inputs."""
    same_type = alike(types, inputs, scaled=set(types) <= set(QUANTIZED))
    constants = (base.constant_parameters, base.integer_parameter) if parameters else ()
    carried = range(inputs) if selects else ()
    return Parser(name, inputs + parameters, (same_type, *constants, *rules), parse, tuple(types), carried=carried)


def require_broadcast(node: Node, shapes: Sequence[tuple[int, ...]]) -> None:
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise UnsupportedError(f"inputs of {' and '.join(map(format_shape, shapes))} do not broadcast") from None
    base.require_output_shape(node, shape)


def pair(node: Node) -> tuple[Tensor, Tensor]:
    """The two inputs, which broadcast to the output."""
    require_broadcast(node, (node.input(0).shape, node.input(1).shape))
    return node.input(0), node.input(1)


def single(node: Node) -> Tensor:
    """The input, which has the output's shape."""
    base.require_output_shape(node, node.input(0).shape)
    return node.input(0)


def finite_option(node: Node, key: str) -> float:
    value = float(base.option(node, key))
    if not np.isfinite(value):
        raise UnsupportedError(f"the option {key} must be a finite number (found {value})")
    return value


def require_input_scale(node: Node) -> None:
    """For a layer that averages stored values. Rescaling before or after that would round twice."""
    if base.differ_in_scale(node.input(0), node.output):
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
