"""What the onnx package knows of a standard node: its schema, its function body, its shapes and its result."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from arenac.graph import Array, Tensor
from arenac.graph.layer import UnsupportedError
from arenac.graph.rules import require_possible_shape
from arenac.readers.onnx.nodes import OnnxFunction, OnnxNode
from arenac.readers.onnx.protobuf import Decoder, first_line, type_name
from arenac.readers.onnx.values import Value

_REJECTIONS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, RuntimeError, ValueError, IndexError)
_SMALL = 64
"""Shapes and axes are no larger. Inference needs the values of nothing else."""


def schema_of(node: OnnxNode, opsets: Mapping[str, int]) -> Any:
    """An OpSchema, whose type stubs lack its function bodies, or None."""
    with suppress(onnx.defs.SchemaError, TypeError):
        return onnx.defs.get_schema(node.kind, opsets.get(node.domain, 1), node.domain)
    return None


def require_schema(node: OnnxNode, opsets: Mapping[str, int]) -> None:
    """The node's attributes, and the number of its inputs and outputs, must be those of its opset."""
    if node.domain not in opsets:
        raise UnsupportedError("the file names no opset for its domain")
    if (schema := schema_of(node, opsets)) is None:
        return
    if not schema.min_input <= len(node.inputs) <= schema.max_input or not 0 < len(node.outputs) <= schema.max_output:
        raise UnsupportedError(f"it cannot have {len(node.inputs)} input(s) and {len(node.outputs)} output(s)")
    for name, formal in zip(node.inputs, schema.inputs, strict=False):
        if not name and formal.option != schema.FormalParameterOption.Optional:
            raise UnsupportedError(f"its input {formal.name} is missing")
    declared = schema.attributes
    for each in node.proto.attribute:
        if each.name not in declared or int(declared[each.name].type) != each.type:
            raise UnsupportedError(f"opset {opsets[node.domain]} has no attribute {each.name!r:.40} of that type")
    if missing := [name for name, each in declared.items() if each.required and name not in node.attributes]:
        raise UnsupportedError(f"its attribute {missing[0]} is missing")


def _type_of(value: Value | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(value.type)), value.shape)


def _resolved(node: OnnxNode) -> onnx.NodeProto:
    """With the values of attributes that a calling function gave."""
    proto = helper.make_node(node.kind, node.inputs, node.outputs, domain=node.domain)
    for each in (each for each in node.proto.attribute if each.name in node.attributes):
        value = node.attributes[each.name]
        if each.ref_attr_name:
            value = numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            each = helper.make_attribute(each.name, value, attr_type=each.type)
        proto.attribute.append(each)
    return proto


def function_body(node: OnnxNode, opsets: Mapping[str, int], inputs: Sequence[Value | None]) -> OnnxFunction:
    schema, version = schema_of(node, opsets), opsets[node.domain]
    if schema is None:
        raise UnsupportedError(f"opset {version} has no such operator")

    def nearest(versions: Sequence[int]) -> int:
        return max((each for each in versions if each <= version), default=min(versions))

    try:
        if versions := schema.context_dependent_function_opset_versions:
            types = [_type_of(each).SerializeToString() for each in inputs]
            stored = _resolved(node).SerializeToString()
            content = schema.get_context_dependent_function_with_opset_version(nearest(versions), stored, types)
        else:
            content = schema.get_function_with_opset_version(nearest(schema.function_opset_versions))
    except _REJECTIONS as error:
        raise UnsupportedError(f"onnx cannot expand it: {first_line(error)}") from error
    decoder = Decoder()
    if not (function := decoder.function(onnx.FunctionProto.FromString(content))).body.nodes:
        raise UnsupportedError("onnx cannot expand it with these inputs and attributes")
    defaults = decoder.attributes(each.default_value for each in schema.attributes.values() if each.default_value.name)
    return OnnxFunction(function.body, defaults, function.opsets)


def declared_tensor(name: str, declared: onnx.TypeProto | None) -> Tensor | None:
    """None unless its type and all its sizes are given."""
    if declared is None or not declared.tensor_type.HasField("shape"):
        return None
    dims = declared.tensor_type.shape.dim
    with suppress(UnsupportedError):
        require_possible_shape(shape := tuple(each.dim_value for each in dims))
        if all(each.HasField("dim_value") for each in dims):
            return Tensor(name, shape, type_name(declared.tensor_type.elem_type))
    return None


def inferred_outputs(node: OnnxNode, opsets: Mapping[str, int], inputs: Sequence[Value | None]) -> list[Tensor | None]:
    found: Mapping[str, onnx.TypeProto] = {}
    given = {name: value for name, value in zip(node.inputs, inputs, strict=True) if value}
    if schema := schema_of(node, opsets):
        with suppress(UnsupportedError, TypeError, *_REJECTIONS):
            require_schema(node, opsets)
            types = {name: _type_of(value) for name, value in given.items()}
            small = {name: value for name, value in given.items() if value.is_constant and value.size <= _SMALL}
            data = {name: numpy_helper.from_array(value.known(name)) for name, value in small.items()}
            found = onnx.shape_inference.infer_node_outputs(schema, _resolved(node), types, data)
    return [declared_tensor(name, found.get(name)) for name in node.outputs]


def evaluated(node: OnnxNode, opsets: Mapping[str, int], inputs: Sequence[Value | None]) -> list[Array]:
    """All inputs are constants."""
    from onnx.reference import ReferenceEvaluator  # it takes long to load, and few models need it

    given = {name: value.known(name) for name, value in zip(node.inputs, inputs, strict=True) if value}
    try:
        with warnings.catch_warnings(record=True):
            results = ReferenceEvaluator(_resolved(node), opsets={"": opsets[""]}).run(None, given)
    except Exception as error:  # its operators raise whatever numpy does
        raise UnsupportedError(f"onnx cannot compute it from its constant inputs: {first_line(error)}") from error
    return [np.asarray(each) for each in results]
