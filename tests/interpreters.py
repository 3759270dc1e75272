"""Runs a model file in either interpreter, and in arenac's reference."""

import importlib.util

import numpy as np

from arenac.graph import read_model
from arenac.ops import evaluate, validate
from arenac.simplify import simplify
from support import need


def micro(path, inputs, count):
    need(importlib.util.find_spec("tflite_micro"), "tflite-micro")
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(str(path), arena_size=16 << 20)
    for index, values in enumerate(inputs):
        interpreter.set_input(values, index)
    interpreter.invoke()
    return [np.array(interpreter.get_output(index)) for index in range(count)]


def litert(path, inputs, count):
    need(importlib.util.find_spec("ai_edge_litert"), "ai-edge-litert")
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    for detail, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()[:count]]


def random_inputs(tensors, seed=0):
    rng = np.random.default_rng(seed)

    def values(tensor):
        if hasattr(tensor, "within"):
            return tensor.within
        if tensor.type in ("float32", "bool"):
            return rng.uniform(-1, 1, tensor.shape) if tensor.type == "float32" else rng.integers(0, 2, tensor.shape)
        return rng.integers(np.iinfo(tensor.type).min, np.iinfo(tensor.type).max, tensor.shape)

    return [np.array(values(tensor), tensor.type) for tensor in tensors]


def outputs_of(model, inputs):
    values = evaluate(model, inputs)
    return [values[tensor] for tensor in model.outputs]


def assert_agrees(interpreter, path, inputs, tolerance=0.0):
    """The model as read and as simplified, which it returns, both give the interpreter's outputs."""
    as_read = validate(read_model(path))
    simplified = simplify(as_read)
    expected = interpreter(path, inputs, len(as_read.outputs))
    for model in (as_read, simplified):
        for number, (found, wanted) in enumerate(zip(outputs_of(model, inputs), expected, strict=True)):
            assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype), f"output {number}"
            if tolerance:
                np.testing.assert_allclose(found, wanted, 0, tolerance, err_msg=f"output {number}")
            else:
                np.testing.assert_array_equal(found, wanted, f"output {number}")
    return simplified
