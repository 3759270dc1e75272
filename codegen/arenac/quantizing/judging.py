"""Says whether a model can be quantised, and what its outputs lost by it."""

from collections.abc import Sequence

import numpy as np

from arenac.graph import Array, Model
from arenac.graph.convert import Dequantize, Quantize
from arenac.graph.movement import Rearrange, Reshape
from arenac.graph.tensor import QUANTIZED, has_one_scale
from arenac.quantizing.noise import NoiseMeter, real_values
from arenac.quantizing.result import OutputLoss
from arenac.samples import Samples
from arenac.support.errors import ArenacError, ModelError

Outputs = Sequence[Sequence[Array]]


def require_float(model: Model) -> None:
    tensors = [*model.inputs, *(op.output for op in model.nodes)]
    if any(tensor.type in QUANTIZED and has_one_scale(tensor) for tensor in tensors):
        raise ModelError(f"{model.name} is already quantised. Give the float model, or compile this one as it is")
    if all(tensor.type != "float32" for tensor in tensors):
        raise ModelError(f"{model.name} computes nothing in floats, so there is nothing to quantise")


def require_finite(samples: Samples) -> None:
    for column in samples.columns:
        are_finite = np.isfinite(column).reshape(len(samples), -1).all(axis=1)
        if not are_finite.all():
            name = samples.names[are_finite.argmin()]
            raise ArenacError(f"{name} holds NaN or infinity, which no scale can cover. Remove that sample")


def require_finite_outputs(model: Model, samples: Samples, outputs: Outputs) -> None:
    for name, arrays in zip(samples.names, outputs, strict=True):
        if not all(np.isfinite(array).all() for array in arrays):
            raise ModelError(f"{model.name} gives NaN or infinity for {name}. Scale the samples as in training")


def output_losses(exact: Model, rounded: Model, truth: Outputs, found: Outputs) -> list[OutputLoss]:
    losses = []
    for at, tensor in enumerate(rounded.outputs):
        meter = NoiseMeter()
        for expected, stored in zip(truth, found, strict=True):
            meter.add(expected[at], real_values(tensor, stored[at]))
        name = (exact.output_names and exact.output_names[at]) or exact.outputs[at].name
        losses.append(OutputLoss(name, meter.percent, meter.largest_error))
    return losses


def same_class(model: Model, truth: Outputs, found: Outputs) -> int | None:
    if sum(extent > 1 for extent in model.outputs[0].shape) != 1:
        return None
    return sum(int(one[0].argmax() == other[0].argmax()) for one, other in zip(truth, found, strict=True))


def float_layers(model: Model) -> list[str]:
    conversions = Quantize | Dequantize | Reshape | Rearrange
    left = (op for op in model.nodes if op.output.type == "float32" and not isinstance(op, conversions))
    return list(dict.fromkeys(f"{op.index} {op.name}" for op in left))
