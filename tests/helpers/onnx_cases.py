"""ONNX's own node tests, as files that arenac reads."""

import warnings
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

from arenac.graph.tensor import NUMERIC_TYPES
from arenac.readers.onnx.operators import EXPANDED, OF_CONSTANTS, READINGS

CLAIMED = {*READINGS, *EXPANDED, *OF_CONSTANTS}


def operators_of(graph):
    for node in graph.node:
        yield f"{node.domain}.{node.op_type}" if node.domain else node.op_type
        for each in node.attribute:
            yield from operators_of(each.g)


def _array(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def arrays_of(case):
    return [list(map(_array, side)) for side in case.data_sets[0]]


def _suits_a_chip(case):
    inputs, outputs = arrays_of(case)
    is_typed = all(each is not None and each.dtype.name in NUMERIC_TYPES for each in inputs + outputs)
    return is_typed and all(each.size for each in inputs[:1] + outputs)


@cache
def node_cases():
    """Those of the claimed operators, with tensors of the types that a model's inputs and outputs may have.

    A case named "expanded" repeats another one, with the operator replaced by its definition.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return {
        case.name.removeprefix("test_"): case
        for case in cases
        if "_expanded" not in case.name and {*operators_of(case.model.graph)} <= CLAIMED and _suits_a_chip(case)
    }


def saved(case, path, computed):
    """The first `computed` inputs stay inputs, and the others become constants. Returns the values of the former."""
    model, (inputs, _) = onnx.ModelProto(), arrays_of(case)
    model.CopyFrom(case.model)
    graph = model.graph
    graph.initializer.extend(
        map(numpy_helper.from_array, inputs[computed:], [each.name for each in graph.input[computed:]])
    )
    del graph.input[computed:]
    if not graph.input:
        graph.input.append(helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [1]))
    onnx.save(model, path)
    return inputs[:computed] or [np.zeros(1, np.float32)]
