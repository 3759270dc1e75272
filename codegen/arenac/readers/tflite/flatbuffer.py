"""Reads a .tflite file into a graph of unvalidated nodes."""

import math
import struct
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tflite
from flatbuffers.number_types import Int32Flags

from arenac.graph import Array, Quantization, Tensor
from arenac.graph.layer import Activation
from arenac.graph.tensor import MAX_RANK, MAX_TENSOR_ELEMENTS, NUMERIC_TYPES, STORED_TYPES
from arenac.readers.tflite.nodes import CUSTOM, Node, Subgraph
from arenac.readers.tflite.options import builtin_options, custom_options, enum_names
from arenac.readers.tflite.sparse import densified
from arenac.support.errors import ModelError, OptionError, suggestion
from arenac.support.paths import as_text
from arenac.support.units import divide_up, format_shape

MAX_TENSORS = 200_000
MAX_NAME_LENGTH = 1024
MAX_NESTING = 16
MAX_SPARSITY = 256
_ALWAYS_DENSIFIED = 1 << 22
_BUILTIN_CODE_SLOT = 10

_OPERATORS = enum_names(tflite.BuiltinOperator)
_TYPES = {value: name.lower() for value, name in enum_names(tflite.TensorType).items()}
_SUBGRAPH_OPTIONS = {
    "WHILE": ("cond_subgraph_index", "body_subgraph_index"),
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "CALL_ONCE": ("init_subgraph_index",),
    "STABLEHLO_COMPOSITE": ("decomposition_subgraph_index",),
}


class _DamageError(Exception):
    """The file's tables contradict each other."""


def read_graph(path: Path, content: bytes, signature: str | None) -> Subgraph:
    """The graph of the named signature, or else the file's first."""
    try:
        return _Reader(as_text(path.name), content).main_graph(signature)
    except _DamageError as error:
        raise ModelError(f"{path} is damaged: {error}. Export it again") from error
    except (struct.error, IndexError, ValueError, TypeError, OverflowError, AttributeError) as error:
        # The flatbuffer accessors check nothing: an offset that points outside the file ends here.
        raise ModelError(f"{path} is cut short or damaged. Copy or export it again") from error


class _Reader:
    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content
        self.model = tflite.Model.GetRootAsModel(content, 0)
        self.graphs: dict[int, Subgraph] = {}
        self.entries = self.operands = self.densified = 0

    def main_graph(self, key: str | None) -> Subgraph:
        signature = self._signature(key)
        number = signature.SubgraphIndex() if signature else 0
        graph = _with_initialisers_first(self._graph(number, callers=()))
        if signature is None:
            return graph
        inputs, outputs = (_names(signature, self.model.Subgraphs(number), side) for side in ("Inputs", "Outputs"))
        return replace(graph, input_names=inputs, output_names=outputs)

    def _signature(self, key: str | None) -> Any:
        signatures = [self.model.SignatureDefs(i) for i in range(min(self.model.SignatureDefsLength(), MAX_TENSORS))]
        if key is None:
            return next((each for each in signatures if each.SubgraphIndex() == 0), None)
        by_key = {_text(each.SignatureKey()): each for each in signatures}
        if key not in by_key:
            hint = suggestion(key, by_key) if by_key else "it has none, so leave the option out."
            raise OptionError(f"--signature: {self.name} has no signature {key!r}: {hint}")
        return by_key[key]

    def _graph(self, number: int, callers: tuple[int, ...]) -> Subgraph:
        if not 0 <= number < self.model.SubgraphsLength():
            raise _DamageError(f"graph {number} does not exist" if number else "it has no graph")
        if number in callers:
            raise _DamageError(f"graph {number} calls itself")
        if len(callers) > MAX_NESTING:
            raise ModelError(f"{self.name} nests loops and branches deeper than the limit of {MAX_NESTING}")
        if number not in self.graphs:
            table = self.model.Subgraphs(number)
            self.entries += max(table.TensorsLength(), table.OperatorsLength())
            if self.entries > MAX_TENSORS:
                raise ModelError(f"{self.name} has more than the limit of {MAX_TENSORS:,} tensors or layers")
            tensors = [self._tensor(table.Tensors(i)) for i in range(table.TensorsLength())]
            nodes = [
                self._node(table.Operators(i), i, tensors, (*callers, number)) for i in range(table.OperatorsLength())
            ]
            inputs = _look_up(tensors, _vector(table.InputsAsNumpy()), "the model's inputs")
            outputs = _look_up(tensors, _vector(table.OutputsAsNumpy()), "the model's outputs")
            self.graphs[number] = Subgraph(self.name, tuple(nodes), inputs, outputs)
        return self.graphs[number]

    def _tensor(self, table: Any) -> Tensor:
        name = _text(table.Name())
        type_name = _TYPES.get(table.Type(), f"type {table.Type()}")
        if table.ShapeLength() > MAX_RANK:
            raise ModelError(f"tensor {name!r} has {table.ShapeLength()} dimensions; the limit is {MAX_RANK}")
        stored = _vector(table.ShapeAsNumpy()).tolist()
        declared = (
            _vector(table.ShapeSignatureAsNumpy()).tolist() if table.ShapeSignatureLength() == len(stored) else stored
        )
        open_axes = tuple(axis for axis, extents in enumerate(zip(stored, declared, strict=True)) if min(extents) < 0)
        shape = tuple(max(extent, 1) if axis in open_axes else extent for axis, extent in enumerate(stored))
        if math.prod(shape) > MAX_TENSOR_ELEMENTS:
            raise ModelError(f"tensor {name!r} is {format_shape(shape)}; the limit is {MAX_TENSOR_ELEMENTS:,} elements")
        quantization = _quantization(table.Quantization(), shape)
        tensor = Tensor(name, shape, type_name, quantization, is_variable=table.IsVariable(), open_axes=open_axes)
        raw = self._buffer(table.Buffer())
        if tensor.is_variable:  # the interpreters reset it, whatever the file holds
            return tensor
        if table.Sparsity() is None:
            return replace(tensor, data=_values(tensor, raw))
        if type_name not in (*NUMERIC_TYPES, "float16"):
            return replace(tensor, type=f"sparse {type_name}", data=raw)
        self.densified += tensor.size
        if self.densified > _ALWAYS_DENSIFIED + MAX_SPARSITY * len(self.content):
            raise ModelError(f"{self.name} has sparse tensors of more than {MAX_SPARSITY} times its own size")
        return replace(tensor, data=densified(raw.view(type_name), shape, table.Sparsity()))

    def _buffer(self, index: int) -> Array:
        if index == 0:
            return np.zeros(0, np.uint8)
        if index >= self.model.BuffersLength():
            raise _DamageError(f"buffer {index} does not exist")
        buffer = self.model.Buffers(index)
        return self._stored(buffer.DataAsNumpy(), buffer.Offset(), buffer.Size())

    def _stored(self, inside: Array | int, offset: int, size: int) -> Array:
        """Large files keep their data after the flatbuffer."""
        return np.frombuffer(self.content, np.uint8, size, offset) if offset > 1 else _vector(inside)

    def _node(self, table: Any, index: int, tensors: list[Tensor], callers: tuple[int, ...]) -> Node:
        if table.OpcodeIndex() >= self.model.OperatorCodesLength():
            raise _DamageError(f"layer {index} has no operator code")
        code = self.model.OperatorCodes(table.OpcodeIndex())
        number = _operator_number(code)
        operator, options, raw = _OPERATORS.get(number, f"operator {number}"), builtin_options(table), b""
        if operator == "CUSTOM":
            places = table.CustomOptionsAsNumpy(), table.LargeCustomOptionsOffset(), table.LargeCustomOptionsSize()
            raw = self._stored(*places).tobytes()
            operator, options = f"{CUSTOM}{_text(code.CustomCode())!r}", custom_options(raw)
        user = f"layer {index}"
        self.operands += table.InputsLength() + table.OutputsLength() + len(raw) // 16
        if self.operands > len(self.content):  # only layers that share one huge list get here
            raise _DamageError("its layers have more operands than the file has bytes")
        return Node(
            index,
            operator,
            tuple(None if i == -1 else _look_up(tensors, [i], user)[0] for i in _vector(table.InputsAsNumpy())),
            _look_up(tensors, _vector(table.OutputsAsNumpy()), user),
            options,
            subgraphs=tuple(self._graph(options.get(key, 0), callers) for key in _SUBGRAPH_OPTIONS.get(operator, ())),
            custom_options=raw,
            activation=Activation.NONE if raw else _activation(options),
        )


def _activation(options: Mapping[str, Any]) -> Activation:
    return Activation.__members__.get(options.get("fused_activation_function", "NONE"), Activation.OTHER)


def _operator_number(code: Any) -> int:
    """The larger of the schema's two fields. The package's BuiltinCode() reads only the old one below 127."""
    newer = code._tab.GetSlot(_BUILTIN_CODE_SLOT, 0, Int32Flags)
    return int(max(newer, code.DeprecatedBuiltinCode()))


def _with_initialisers_first(graph: Subgraph) -> Subgraph:
    calls = {node.subgraphs[0]: node.index for node in graph.nodes if node.name == "CALL_ONCE"}
    once = [replace(node, index=index, once=True) for called, index in calls.items() for node in called.nodes]
    return replace(graph, nodes=(*once, *(node for node in graph.nodes if node.name != "CALL_ONCE")))


def _names(signature: Any, subgraph: Any, side: str) -> tuple[str | None, ...]:
    """In the graph's order, which the signature need not share."""
    count = min(getattr(signature, f"{side}Length")(), MAX_TENSORS)
    names = {entry.TensorIndex(): _text(entry.Name()) for entry in map(getattr(signature, side), range(count))}
    return tuple(names.get(index) or None for index in _vector(getattr(subgraph, f"{side}AsNumpy")()))


def _vector(value: Array | int) -> Array:
    """The accessors return 0 for a vector that is absent."""
    return value if isinstance(value, np.ndarray) else np.zeros(0, np.int32)


def _text(value: bytes | None) -> str:
    return (value or b"")[:MAX_NAME_LENGTH].decode(errors="replace")


def _look_up(tensors: list[Tensor], indices: Iterable[int], user: str) -> tuple[Tensor, ...]:
    for index in indices:
        if not 0 <= index < len(tensors):
            raise _DamageError(f"tensor {index}, used by {user}, does not exist")
    return tuple(tensors[index] for index in indices)


def _values(tensor: Tensor, raw: Array) -> Array | None:
    if tensor.type not in STORED_TYPES:
        return raw if raw.size else None
    if not raw.size:
        return None if tensor.size else np.zeros(tensor.shape, tensor.dtype)
    if raw.size != (divide_up(tensor.size, 2) if tensor.type == "int4" else tensor.nbytes):
        found = f"{format_shape(tensor.shape)} {tensor.type}"
        raise _DamageError(f"tensor {tensor.name!r} is {found} but holds {raw.size} bytes")
    if tensor.type == "int4":  # the low half of a byte comes first
        return (np.stack([raw << 4, raw], 1).view(np.int8) >> 4).ravel()[: tensor.size].reshape(tensor.shape)
    return (raw != 0 if tensor.type == "bool" else raw.view(tensor.type)).reshape(tensor.shape)


def _quantization(table: Any, shape: tuple[int, ...]) -> Quantization | None:
    if table is None or table.ScaleLength() == 0 or table.ZeroPointLength() == 0:
        return None
    scales, zero_points = table.ScaleAsNumpy(), table.ZeroPointAsNumpy()
    if zero_points.size == 1:  # some converters store a shared zero point once
        zero_points = np.repeat(zero_points, scales.size)
    # Older ones give a bias the axis of its weights.
    return Quantization(scales, zero_points, 0 if len(shape) == 1 else table.QuantizedDimension())
