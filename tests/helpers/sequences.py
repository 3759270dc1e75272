"""Runs a sequence of inputs through an interpreter, which keeps its state between them."""

import importlib.util

import numpy as np

from support import need


def micro_sequence(path, vectors, outputs):
    need(importlib.util.find_spec("tflite_micro"), "tflite-micro")
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_file(str(path), arena_size=64 << 20)
    for inputs in vectors:
        for index, values in enumerate(inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
        yield [np.array(interpreter.get_output(index)) for index in range(outputs)]


def litert_sequence(path, vectors, outputs):
    need(importlib.util.find_spec("ai_edge_litert"), "ai-edge-litert")
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    interpreter.allocate_tensors()
    for inputs in vectors:
        for detail, values in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(detail["index"], values)
        interpreter.invoke()
        yield [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()[:outputs]]


def assert_same_sequence(found, expected, tolerance=1e-4):
    """Integers are equal, and floats within a fraction of the output's largest magnitude."""
    for run, pair in enumerate(zip(found, expected, strict=True)):
        for index, (got, want) in enumerate(zip(*pair, strict=True)):
            allowed = tolerance * np.abs(want).max() + 1e-6 if want.dtype.kind == "f" else 0
            assert got.dtype == want.dtype
            np.testing.assert_allclose(got.ravel(), want.ravel(), 0, allowed, err_msg=f"run {run}, output {index}")
