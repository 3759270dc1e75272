"""What a quantised model means: the same layers in float32, on the real numbers that its tensors stand for."""

from dataclasses import replace

import numpy as np

from arenac.readers import read_model
from arenac.reference import evaluate
from tflite_writer import Writer, listed

QUANTIZED = ("int8", "uint8", "int16")


def reals(tensor, values):
    if tensor.scale is None:
        return values
    scales = np.asarray(tensor.scale, np.float32).astype(float)
    scales = scales.reshape(-1, *[1] * (len(tensor.shape) - 1 - tensor.axis)) if scales.size > 1 else scales.item()
    return ((np.asarray(values).astype(np.int64).reshape(tensor.shape) - tensor.zero_point) * scales).astype(np.float32)


def float_twin(net, path, outputs):
    def real(tensor):
        if tensor.scale is None:
            return tensor
        data = None if tensor.data is None else reals(tensor, tensor.data)
        return replace(tensor, type="float32", scale=None, zero_point=0, data=data)

    twins = {tensor: real(tensor) for tensor in net.tensors()}
    writer = Writer([twins[tensor] for tensor in net.inputs])
    for operator, inputs, output, options in net.nodes:
        name = "CAST" if operator in ("QUANTIZE", "DEQUANTIZE") else operator
        writer.node(name, [twins.get(each) for each in inputs], [twins[each] for each in listed(output)], **options)
    return writer.save(path, *(twins[tensor] for tensor in outputs))


def _runs(path, vectors):
    model, memory = read_model(path), {}
    return [[values[tensor] for tensor in model.outputs] for values in (evaluate(model, v, memory) for v in vectors)]


def errors_in_steps(net, outputs, vectors, folder):
    """For each output, the largest distance from its meaning over a sequence of runs."""
    found = _runs(net.save(folder / "quantised.tflite", *outputs), vectors)
    real_vectors = [[reals(*pair) for pair in zip(net.inputs, vector, strict=True)] for vector in vectors]
    meant = _runs(float_twin(net, folder / "float.tflite", outputs), real_vectors)

    def error(tensor, values, exact):
        if tensor.scale is not None:
            limits = np.iinfo(tensor.type)
            exact = np.clip(exact.astype(float) / np.float32(tensor.scale) + tensor.zero_point, limits.min, limits.max)
        return np.abs(values.astype(float) - exact).max()

    return [
        max(error(tensor, a[i], b[i]) for a, b in zip(found, meant, strict=True)) for i, tensor in enumerate(outputs)
    ]


def with_own_scales(net, tensors, widest=3.0):
    """Gives each of the tensors a scale and a zero point that no other has."""
    for tensor in tensors:
        if tensor.type in QUANTIZED and tensor.scale is not None and np.size(tensor.scale) == 1:
            tensor.scale = float(np.float32(tensor.scale * widest ** net.rng.uniform(-1, 1)))
            if tensor.type != "int16":
                limits = np.iinfo(tensor.type)
                tensor.zero_point = int(np.clip(tensor.zero_point + net.between(-40, 40), limits.min, limits.max))
