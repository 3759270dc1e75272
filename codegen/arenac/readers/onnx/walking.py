"""Reads a graph's nodes in the order in which they run. Functions and branches are inlined, and loops unrolled."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from arenac.graph import Tensor
from arenac.graph.layer import UnsupportedError
from arenac.readers.onnx import standard
from arenac.readers.onnx.control import UnreadError
from arenac.readers.onnx.network import Network, Origin
from arenac.readers.onnx.nodes import Forwarded, OnnxFunction, OnnxGraph, OnnxNode
from arenac.readers.onnx.operators import EVALUATED, EXPANDED, OF_CONSTANTS, READINGS, without_reading
from arenac.readers.onnx.protobuf import MAX_NAME_BYTES, OnnxFile, first_line
from arenac.readers.onnx.signatures import bound
from arenac.readers.onnx.values import Value
from arenac.support.errors import ModelError

MAX_INLINED_NODES = 100_000
MAX_DEPTH = 16
_MISFITS = (ValueError, IndexError, TypeError, AttributeError, ArithmeticError)
"""What numpy and Python raise where a node's shapes, types and attributes contradict each other."""


class _Unread(Enum):
    """Stands for the output of a refused node, if not even its shape is known."""

    CONSTANT = auto()
    COMPUTED = auto()


@dataclass(frozen=True)
class _Context:
    opsets: Mapping[str, int]
    scope: ChainMap[str, Any] = field(default_factory=ChainMap)
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Those of the function's caller."""
    caller: OnnxNode | None = None
    """The node of the main graph that all this is part of."""
    shown: str | None = None
    """The standard operator that is being expanded."""
    depth: int = 0


class GraphWalk:
    def __init__(self, file: OnnxFile, network: Network) -> None:
        self.problems: dict[tuple[str, str], list[OnnxNode]] = {}
        """The nodes of the main graph for each operator and reason."""
        self._file, self._network = file, network
        self._constants: dict[OnnxGraph, dict[str, Value]] = {}
        self._results: dict[OnnxNode, Any] = {}
        self._inlined = self._failures = 0

    def outputs(self, graph: OnnxGraph, inputs: Sequence[Tensor]) -> list[Any]:
        """They mean nothing if there are problems."""
        with np.errstate(all="ignore"):
            return self._run(graph, _Context(self._file.opsets), [Value.of(self._network, each) for each in inputs])

    def _run(self, graph: OnnxGraph, context: _Context, arguments: Sequence[Any]) -> list[Any]:
        if graph not in self._constants:
            self._constants[graph] = {name: self._stored(name, each) for name, each in graph.constants.items()}
        scope = context.scope.new_child(self._constants[graph]).new_child(
            dict(zip(graph.inputs, arguments, strict=True))
        )
        context = replace(context, scope=scope)
        for node in graph.schedule:
            scope.update(zip(node.outputs, self._outputs_of(node, graph, context), strict=False))
        return [_looked_up(name, scope) for name in graph.outputs]

    def _stored(self, name: str, values: Any) -> Value:
        return Value.of(self._network, self._network.stored(name[:MAX_NAME_BYTES], values))

    def _inner(self, graph: OnnxGraph, context: _Context, *arguments: Any) -> list[Any]:
        if len(arguments) != len(graph.inputs):
            raise UnsupportedError(f"it passes {len(arguments)} tensors to a graph that takes {len(graph.inputs)}")
        self._inlined += len(graph.nodes) + 1
        if self._inlined > MAX_INLINED_NODES or context.depth >= MAX_DEPTH:
            raise ModelError(
                f"its loops and functions have over {MAX_INLINED_NODES:,} layers in all, or lie over {MAX_DEPTH} deep"
            )
        origin, failures = self._network.origin, self._failures
        results = self._run(graph, replace(context, depth=context.depth + 1), arguments)
        self._network.origin = origin
        if self._failures > failures:
            raise UnreadError
        return results

    def _outputs_of(self, node: OnnxNode, graph: OnnxGraph, context: _Context) -> Sequence[Any]:
        inputs = [_looked_up(name, context.scope) if name else None for name in node.inputs]
        if Forwarded in map(type, node.attributes.values()):
            node = replace(node, attributes=_forwarded(node.attributes, context.attributes))
        caller, is_known = context.caller or node, _Unread not in map(type, inputs)
        tensor_name = next(filter(None, caller.outputs), "")[:MAX_NAME_BYTES]
        opset = context.opsets.get("", 0)
        self._network.origin = Origin(caller.index, context.shown or node.kind, tensor_name, opset, len(node.outputs))
        try:
            read = self._reader(node, inputs, replace(context, caller=caller))
            if not is_known:
                raise UnreadError
            results = result if isinstance(result := read(), list) else [result]
            for position, name in enumerate(node.outputs):
                if position >= len(results) and name in graph.used:
                    raise UnsupportedError(f"its output {position} is not supported")
            return results
        except UnreadError:
            pass
        except (UnsupportedError, *_MISFITS) as error:
            reason = (
                str(error)
                if isinstance(error, UnsupportedError)
                else f"its inputs and attributes do not fit each other ({first_line(error)})"
            )
            operator = context.shown or "".join(c if c.isprintable() else "?" for c in node.operator[:80])
            self.problems.setdefault((operator, reason), []).append(caller)
        self._failures += 1
        return self._stand_ins(node, graph, context, inputs)

    def _stand_ins(self, node: OnnxNode, graph: OnnxGraph, context: _Context, inputs: list[Any]) -> list[Any]:
        """With the shapes of a refused node's outputs, the nodes after it can still be checked."""
        tensors = [standard.declared_tensor(name, graph.types.get(name)) for name in node.outputs]
        if None in tensors and all(each is None or isinstance(each, Value) for each in inputs):
            tensors = standard.inferred_outputs(node, context.opsets, inputs)
        # What follows from constants would be one too, and a stand-in would get its readers refused for nothing.
        if _are_constants(inputs) and node.reads <= {*node.inputs}:
            return [_Unread.CONSTANT] * len(tensors)
        return [Value.of(self._network, each) if each and each.size else _Unread.COMPUTED for each in tensors]

    def _reader(self, node: OnnxNode, inputs: list[Any], context: _Context) -> Callable[[], Any]:
        """Checks all that does not depend on the inputs, which may be unknown."""
        if function := self._file.functions.get((node.domain, node.kind, node.proto.overload)):
            return partial(self._called, function, node, inputs, context)
        is_evaluated = _are_constants(inputs) and node.operator in EVALUATED
        if not (
            node.operator in READINGS or node.operator in EXPANDED or node.operator in OF_CONSTANTS or is_evaluated
        ):
            raise UnsupportedError(without_reading(node))
        standard.require_schema(node, context.opsets)
        if node.operator in OF_CONSTANTS:
            return partial(self._literal, node)
        if node.operator in EXPANDED:
            return partial(self._expanded, node, inputs, context)
        if is_evaluated and (node.operator not in READINGS or any(_is_wide(each) for each in inputs)):
            return partial(self._evaluated, node, inputs, context)
        attributes = {
            key: partial(self._inner, value, context) if isinstance(value, OnnxGraph) else value
            for key, value in node.attributes.items()
        }
        return bound(READINGS[node.operator], inputs, attributes, self._network)

    def _literal(self, node: OnnxNode) -> Value:
        """Each round of a loop shares it."""
        if node not in self._results:
            self._results[node] = self._stored(node.outputs[0], OF_CONSTANTS[node.operator](**node.attributes))
        result: Value = self._results[node]
        return result

    def _called(self, function: OnnxFunction, node: OnnxNode, inputs: list[Any], context: _Context) -> list[Any]:
        attributes, opsets = {**function.defaults, **node.attributes}, {**context.opsets, **function.opsets}
        inner = replace(context, opsets=opsets, scope=ChainMap(), attributes=attributes)
        return self._inner(function.body, inner, *inputs, *[None] * (len(function.body.inputs) - len(inputs)))

    def _expanded(self, node: OnnxNode, inputs: list[Any], context: _Context) -> list[Any]:
        function = standard.function_body(node, context.opsets, inputs)
        # A body leaves optional outputs undefined unless the node has them.
        names = [name if given else "" for name, given in zip(function.body.outputs, node.outputs, strict=False)]
        function = replace(function, body=replace(function.body, outputs=list(filter(None, names))))
        results = iter(self._called(function, node, inputs, replace(context, shown=context.shown or node.kind)))
        return [next(results) if name else None for name in names]

    def _evaluated(self, node: OnnxNode, inputs: list[Any], context: _Context) -> list[Value]:
        inferred = standard.inferred_outputs(node, context.opsets, inputs)
        if None in inferred and not EVALUATED[node.operator]:
            raise UnsupportedError("the shape of its output does not follow from its inputs")
        self._network.pay(sum(each.size for each in (*inputs, *inferred) if each))
        results = standard.evaluated(node, context.opsets, inputs)
        return [Value.of(self._network, self._network.derived(each)) for each in results]


def _are_constants(inputs: Sequence[Any]) -> bool:
    return all(each.is_constant if isinstance(each, Value) else each is _Unread.CONSTANT for each in inputs if each)


def _is_wide(value: Any) -> bool:
    """It has a type that the chip's kernels, and so their reference, do not compute in."""
    return isinstance(value, Value) and value.type in ("float16", "float64", "uint16", "uint32", "uint64")


def _looked_up(name: str, scope: Mapping[str, Any]) -> Any:
    if name not in scope:
        raise ModelError(f"{name[-80:]!r} is read, but no layer writes it")
    return scope[name]


def _forwarded(own: Mapping[str, Any], callers: Mapping[str, Any]) -> dict[str, Any]:
    found = {key: callers.get(value.name) if isinstance(value, Forwarded) else value for key, value in own.items()}
    return {key: value for key, value in found.items() if value is not None}
