"""Decodes an ONNX file and the data beside it. Nothing in either is trusted."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, TensorProto, external_data_helper, helper, numpy_helper, version_converter

from arenac.graph import Array
from arenac.graph.layer import UnsupportedError
from arenac.graph.tensor import MAX_RANK, MAX_TENSOR_ELEMENTS
from arenac.readers.files import MAX_FILE_BYTES
from arenac.readers.onnx.nodes import Forwarded, OnnxFunction, OnnxGraph, OnnxNode
from arenac.support.errors import ModelError
from arenac.support.paths import real_path
from arenac.support.units import format_bytes, format_shape

MAX_ITEMS = 200_000
MAX_NAME_BYTES = 1024
OLDEST_OPSET = 7
_DAMAGE = (DecodeError, onnx.checker.ValidationError, ValueError, TypeError, KeyError, OverflowError)


@dataclass(frozen=True)
class OnnxFile:
    graph: OnnxGraph
    opsets: Mapping[str, int]
    functions: Mapping[tuple[str, str, str], OnnxFunction]
    """By domain, name and overload."""
    external_digest: bytes


def read_file(path: Path, content: bytes) -> OnnxFile:
    try:
        model = onnx.ModelProto.FromString(content)
        if not model.HasField("graph") or not (opsets := opsets_of(model.opset_import)):
            raise ValueError("it has no graph, or names no opset")
        if opsets.get("", 0) > (newest := onnx.defs.onnx_opset_version()):
            raise ModelError(
                f"it has opset {opsets['']}, and onnx {onnx.__version__} knows up to {newest}. Upgrade that package"
            )
        decoder = Decoder(path.parent)
        graph = decoder.graph(model.graph)
        if opsets.get("", OLDEST_OPSET) < OLDEST_OPSET:
            model = _upgraded(model)
            graph, opsets = decoder.graph(model.graph), opsets_of(model.opset_import)
        functions = {(_text(f.domain), _text(f.name), _text(f.overload)): decoder.function(f) for f in model.functions}
        return OnnxFile(graph, opsets, functions, decoder.external_digest)
    except _DAMAGE as error:
        raise ModelError(f"{path} is a damaged ONNX file: {first_line(error)}. Copy or export it again") from error
    except ModelError as error:
        raise ModelError(f"{path} cannot be read: {error}") from error


def _upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        onnx.checker.check_model(model)
        return version_converter.convert_version(model, OLDEST_OPSET)
    except (RuntimeError, IndexError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise ModelError(
            f"its opset is below {OLDEST_OPSET}, and onnx cannot convert it: {first_line(error)}"
        ) from error


def first_line(error: Exception) -> str:
    return "".join(c if c.isprintable() else "?" for c in str(error).strip().partition("\n")[0][:300]).rstrip(".")


def opsets_of(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in imports}


def type_name(code: int) -> str:
    """numpy's name for one of ONNX's types."""
    if code == TensorProto.STRING or code not in helper.get_all_tensor_dtypes():
        raise UnsupportedError(
            f"it must hold numbers (found {'strings' if code == TensorProto.STRING else f'type {code}'})"
        )
    return str(helper.tensor_dtype_to_np_dtype(code).name)


def _text(field: str | bytes) -> str:
    """Protobuf hands over bytes for a string that is not UTF-8."""
    return field if isinstance(field, str) else field.decode()


def _domain(field: str) -> str:
    return "" if field == "ai.onnx" else _text(field)


class Decoder:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder and real_path(folder)
        self._items = self._external_bytes = 0
        self.external_digest = b""

    def _count(self, items: int) -> None:
        self._items += items
        if self._items > 2 * MAX_ITEMS or items > MAX_ITEMS:
            raise ModelError(f"it has more than the limit of {MAX_ITEMS:,} layers or tensors")

    def graph(self, proto: onnx.GraphProto) -> OnnxGraph:
        for items in (proto.initializer, proto.sparse_initializer, proto.input, proto.output):
            self._count(len(items))
        constants = {_text(each.name): self._array(each) for each in proto.initializer}
        constants |= {_text(each.values.name): self._dense(each) for each in proto.sparse_initializer}
        types = {_text(each.name): each.type for each in (*proto.value_info[:MAX_ITEMS], *proto.output, *proto.input)}
        inputs = [_text(each.name) for each in proto.input if each.name not in constants]
        return OnnxGraph(self._nodes(proto), inputs, [_text(each.name) for each in proto.output], constants, types)

    def function(self, proto: onnx.FunctionProto) -> OnnxFunction:
        self._count(1)
        body = OnnxGraph(self._nodes(proto), [*map(_text, proto.input)], [*map(_text, proto.output)], {}, {})
        return OnnxFunction(body, self.attributes(proto.attribute_proto), opsets_of(proto.opset_import))

    def _nodes(self, owner: onnx.GraphProto | onnx.FunctionProto) -> list[OnnxNode]:
        self._count(len(owner.node))
        return [self._node(index, each) for index, each in enumerate(owner.node)]

    def _node(self, index: int, proto: onnx.NodeProto) -> OnnxNode:
        inputs, outputs, attributes = (
            tuple(map(_text, proto.input)),
            tuple(map(_text, proto.output)),
            self.attributes(proto.attribute),
        )
        return OnnxNode(index, _domain(proto.domain), _text(proto.op_type), inputs, outputs, attributes, proto)

    def attributes(self, protos: Iterable[AttributeProto]) -> dict[str, Any]:
        return {_text(each.name): self._attribute(each) for each in protos}

    def _attribute(self, proto: AttributeProto) -> Any:
        if proto.ref_attr_name:
            return Forwarded(_text(proto.ref_attr_name))
        value = helper.get_attribute_value(proto)
        if isinstance(value, onnx.GraphProto):
            return self.graph(value)
        if isinstance(value, TensorProto):
            return self._array(value)
        if isinstance(value, onnx.SparseTensorProto):
            return self._dense(value)
        if proto.type == AttributeProto.STRINGS:
            return [each.decode(errors="replace") for each in value]
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def _array(self, proto: TensorProto) -> Array:
        size = _size(proto.name, proto.dims)
        if external_data_helper.uses_external_data(proto):
            self._load(proto, size)
        return np.asarray(numpy_helper.to_array(proto))

    def _dense(self, proto: onnx.SparseTensorProto) -> Array:
        size, values, places = (
            _size(proto.values.name, proto.dims),
            self._array(proto.values),
            self._array(proto.indices),
        )
        self._count(size // 256)
        if places.ndim == 2:
            places = np.asarray(np.ravel_multi_index(tuple(places.T), tuple(proto.dims)))
        if places.dtype != np.int64 or not ((places >= 0) & (places < size)).all():
            raise ValueError("a sparse tensor has a position outside it")
        dense = np.zeros(size, values.dtype)
        dense[places] = values
        return dense.reshape(proto.dims)

    def _load(self, proto: TensorProto, size: int) -> None:
        """Whatever the installed onnx checks itself, no link or .. may lead out of the model's folder."""
        entries = {each.key: each.value for each in proto.external_data}
        location = _text(entries.get("location", ""))
        file = self._folder and real_path(self._folder / location)
        if not file or self._folder not in file.parents:
            raise ModelError(
                f"its data file {location[:200]!r} lies outside the model's folder. Put the data beside the model"
            )
        try:
            if not file.is_file():
                raise ModelError(f"its data file {location[:200]!r} is missing. Copy it into the model's folder")
            offset, whole = int(entries.get("offset", 0)), file.stat().st_size
            length = int(entries.get("length", whole - offset))
            if (
                not 0 <= offset <= offset + length <= whole
                or length > size * helper.tensor_dtype_to_np_dtype(proto.data_type).itemsize
            ):
                raise ModelError(f"its data file {location[:200]!r} is cut short, or belongs to another model")
            self._external_bytes += length
            if self._external_bytes > MAX_FILE_BYTES:
                raise ModelError(f"its data is larger than the limit of {format_bytes(MAX_FILE_BYTES)}")
            del proto.external_data[:]
            for key, value in {"location": file.name, "offset": offset, "length": length}.items():
                proto.external_data.add(key=key, value=str(value))
            if length:
                external_data_helper.load_external_data_for_tensor(proto, str(file.parent))
        except OSError as error:
            raise ModelError(f"cannot read its data file {location[:200]!r}: {error.strerror}") from error
        proto.data_location = TensorProto.DEFAULT
        del proto.external_data[:]
        self.external_digest = hashlib.sha256(self.external_digest + proto.raw_data).digest()


def _size(name: str, dims: Any) -> int:
    if len(dims) > MAX_RANK or min(dims, default=0) < 0 or math.prod(max(n, 1) for n in dims) > MAX_TENSOR_ELEMENTS:
        raise ModelError(
            f"the tensor {name[-80:]!r} is {format_shape(tuple(dims[:16]))}; "
            f"the limits are {MAX_RANK} dimensions and {MAX_TENSOR_ELEMENTS:,} elements"
        )
    return int(math.prod(dims))
