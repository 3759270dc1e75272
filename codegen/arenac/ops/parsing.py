"""Finds the parser for one node, and gives the node's outputs the shapes that its inputs call for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from arenac.graph import Node
from arenac.graph.ir import MAX_RANK, MAX_TENSOR_ELEMENTS, STORED_TYPES
from arenac.ops.base import FixedPointError, Operator, OutputShapeError, Parser, UnsupportedError
from arenac.ops.refusals import without_parser
from arenac.ops.rescaling import Parsed, in_floats, in_one_scale
from arenac.support.resources import modules_of
from arenac.support.units import format_shape


@cache
def parsers() -> dict[str, list[Parser]]:
    """Those in the PARSERS of each module of this package, by operator."""
    by_name: dict[str, list[Parser]] = {}
    for module in modules_of("arenac.ops"):
        for parser in getattr(module, "PARSERS", ()):
            by_name.setdefault(parser.name, []).append(parser)
    return by_name


def parse(node: Node, named: Sequence[Parser]) -> Parsed:
    """The node with outputs of the right shapes, and its operators.

    The first parser whose rules hold takes the node. If none does, the first that is meant for its type says why.
    """
    if not named:
        raise UnsupportedError(without_parser(node))
    first = node.optional_input(0)
    meant = [parser for parser in named if not parser.types or (first is not None and first.type in parser.types)]
    problems = []
    for parser in meant or named[:1]:
        if problem := _broken_rules(node, parser):
            problems.append(problem)
        else:
            return _parsed(node, parser, named)
    raise UnsupportedError(problems[0])


def _parsed(node: Node, parser: Parser, named: Sequence[Parser]) -> Parsed:
    try:
        return in_one_scale(node, parser.carried, lambda rescaled: _with_inferred_shapes(rescaled, parser))
    except FixedPointError as error:
        has_state = any(tensor and tensor.is_variable for tensor in node.inputs)
        if has_state or not any("float32" in each.types or each.carried for each in named):
            raise
        try:
            return in_floats(node, lambda real: parse(real, named))
        except UnsupportedError:
            raise error from None


def _with_inferred_shapes(node: Node, parser: Parser) -> Parsed:
    for _ in range(len(node.outputs) + 1):
        try:
            parsed = parser.parse(node)
        except OutputShapeError as error:
            outputs = list(node.outputs)
            for position, shape in error.shapes.items():
                require_possible_shape(shape)
                outputs[position] = replace(outputs[position], shape=shape, data=None)
            node = replace(node, outputs=tuple(outputs))
        else:
            return node, [parsed] if isinstance(parsed, Operator) else parsed
    raise UnsupportedError("the shapes of its outputs contradict each other")


def require_possible_shape(shape: tuple[int, ...]) -> None:
    if min(shape, default=0) < 0:
        raise UnsupportedError(f"its input is too small: the output would be {format_shape(shape)}")
    if len(shape) > MAX_RANK or math.prod(max(extent, 1) for extent in shape) > MAX_TENSOR_ELEMENTS:
        raise UnsupportedError(
            f"its output would be {format_shape(shape[:16])}; "
            f"the limits are {MAX_RANK} dimensions and {MAX_TENSOR_ELEMENTS:,} elements"
        )


def _broken_rules(node: Node, parser: Parser) -> str:
    required = [node.optional_input(position) for position in range(parser.required_inputs)]
    if None in required or not node.outputs:
        raise UnsupportedError(f"it needs {parser.required_inputs} input(s) and an output")
    for tensor in required:
        if tensor is not None and not tensor.size and not parser.takes_empty:
            raise UnsupportedError(f"every dimension must be at least 1 (found {format_shape(tensor.shape)})")
    holds_a_handle = node.operator in ("VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE")
    for tensor in filter(None, (*node.inputs, *node.outputs)):
        if tensor.type not in STORED_TYPES and not (holds_a_handle and tensor.type == "resource"):
            raise UnsupportedError(f"its tensors must hold integers, floats or bool (found {tensor.type})")
    broken = [f"{rule.__doc__} (found {found})" for rule in parser.rules if (found := rule(node))]
    return "; ".join(text[0].lower() + text[1:] for text in broken)
