"""Runs a model file in either interpreter, and in arenac's reference."""

import numpy as np

from arenac.passes import simplify
from arenac.readers import read_model
from arenac.reference import evaluate
from sequences import litert_sequence, micro_sequence


def micro(path, inputs, count):
    return next(micro_sequence(path, [inputs], count))


def litert(path, inputs, count):
    return next(litert_sequence(path, [inputs], count))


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
    as_read = read_model(path)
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
