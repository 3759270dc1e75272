"""A node's options as a dictionary, under the names of TFLite's schema."""

import re
from functools import cache
from typing import Any

import numpy as np
import tflite
from flatbuffers import flexbuffers

_MAX_CUSTOM_VALUES = 1 << 16
_MAX_CUSTOM_DEPTH = 8


def enum_names(enum: type) -> dict[int, str]:
    return {value: name for name, value in vars(enum).items() if isinstance(value, int) and name[0] != "_"}


_TABLES = enum_names(tflite.BuiltinOptions), enum_names(tflite.BuiltinOptions2)
_ENUMS = {
    "padding": enum_names(tflite.Padding),
    "fused_activation_function": enum_names(tflite.ActivationFunctionType),
    "weights_format": enum_names(tflite.FullyConnectedOptionsWeightsFormat),
}


def builtin_options(operator: Any) -> dict[str, Any]:
    """Vectors become tuples, and strings text. One that is absent is empty."""
    kind, table = _TABLES[0].get(operator.BuiltinOptionsType(), "NONE"), operator.BuiltinOptions()
    if table is None:
        kind, table = _TABLES[1].get(operator.BuiltinOptions2Type(), "NONE"), operator.BuiltinOptions2()
    accessors = getattr(tflite, kind, None)
    if table is None or not isinstance(accessors, type):
        return {}
    fields: Any = accessors()
    fields.Init(table.Bytes, table.Pos)
    return {key: _value(key, name, getattr(fields, name)()) for key, name in _accessor_names(accessors).items()}


@cache
def _accessor_names(accessors: type) -> dict[str, str]:
    names = [name for name, each in vars(accessors).items() if getattr(each, "__code__", None)]
    names = [name for name in names if getattr(accessors, name).__code__.co_argcount == 1]
    vectors = [name.removesuffix("IsNone") for name in names if name.endswith("IsNone")]
    helpers = {vector + suffix for vector in vectors for suffix in ("IsNone", "Length")}
    return {
        re.sub(r"(?<!^)(?=[A-Z])", "_", name.removesuffix("AsNumpy")).lower(): name
        for name in names
        if name not in helpers
    }


def _value(key: str, accessor: str, value: Any) -> Any:
    if accessor.endswith("AsNumpy"):
        return tuple(value.tolist()) if isinstance(value, np.ndarray) else ()
    if value is None or isinstance(value, bytes):
        return (value or b"").decode(errors="replace")
    return _ENUMS[key].get(value, str(value)) if key in _ENUMS else value


def custom_options(raw: bytes) -> dict[str, Any]:
    """Empty unless the bytes are a FlexBuffers map. A custom operator may store anything there."""
    budget = _MAX_CUSTOM_VALUES

    def plain(value: Any, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > _MAX_CUSTOM_DEPTH:
            raise ValueError("too many values")
        if value.IsMap:
            entries = value.AsMap
            return {
                entries.Keys[i].AsKey: plain(entries[entries.Keys[i].AsKey], depth + 1) for i in range(len(entries))
            }
        if value.IsVector:
            return [plain(value.AsVector[i], depth + 1) for i in range(len(value.AsVector))]
        return value.Value

    try:
        options = plain(flexbuffers.GetRoot(raw), 0)
    except Exception:  # the decoder checks nothing, and fails in many ways
        return {}
    return options if isinstance(options, dict) else {}
