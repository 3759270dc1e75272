"""Quantises a .tflite model with ai-edge-quantizer."""

from typing import Any

import numpy as np

from arenac.quantizing.request import QuantizeRequest, calling, importing
from arenac.support.errors import ModelError
from arenac.support.progress import counter

_PACKAGE = "ai-edge-quantizer"
_SEQUENCE = 64
"""Samples for each call. The calibrator resets a model's state between calls."""
_WITHOUT_LOOPS = "The file has loops, branches or several signatures. Export one graph; in Keras, use unroll=True. "

with importing(_PACKAGE):
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools import flatbuffer_utils
    from ai_edge_quantizer import Quantizer, recipe
    from ai_edge_quantizer.calibrator import Calibrator
    from ai_edge_quantizer.recipe_manager import RecipeManager
    from ai_edge_quantizer.utils.qsv_utils import min_max_update


def quantized(request: QuantizeRequest) -> bytes:
    with calling(_PACKAGE, request.path):
        file = flatbuffer_utils.read_model_from_bytearray(bytearray(request.content))
        if any(_has_scale(tensor) for graph in file.subgraphs for tensor in graph.tensors):
            raise ModelError(f"{request.path} already has integer weights. Export it again with no optimisations")
        _widen_half_floats(file)
        _name_tensors_apart(file)
        file.signatureDefs = file.signatureDefs or [_new_signature(file.subgraphs[0])]
        key, names = _calling_names(file, request.signature)
        content = bytes(flatbuffer_utils.convert_object_to_bytearray(file))
        settings = recipe.static_wi8_ai8() if request.activations == "int8" else recipe.static_wi8_ai16()
        manager = RecipeManager()
        manager.load_quantization_recipe(settings)
        # The default is a moving average, which forgets early samples, and so clips them.
        calibrator = Calibrator(content, num_threads=1, qsv_update_func=min_max_update)
    advice = _WITHOUT_LOOPS if len(file.subgraphs) > 1 else ""
    samples, length = request.samples, 1 if request.resets_state else _SEQUENCE
    feeds = [dict(zip(names, samples.inputs(number), strict=True)) for number in range(len(samples))]
    with counter("calibrating", len(feeds), "sample", request.progress) as advance:
        for sequence in (feeds[start : start + length] for start in range(0, len(feeds), length)):
            with calling(_PACKAGE, request.path, advice):
                calibrator.calibrate({key: sequence}, manager)
            advance(len(sequence))
    with calling(_PACKAGE, request.path, advice):
        result = Quantizer(content, settings).quantize(calibrator.get_model_qsvs(), enable_progress_report=False)
        return bytes(result.quantized_model)


def _has_scale(tensor: Any) -> bool:
    scales = tensor.quantization and tensor.quantization.scale
    return tensor.type != schema.TensorType.FLOAT32 and scales is not None and len(scales) > 0


def _widen_half_floats(file: Any) -> None:
    """Weights in float16 come through DEQUANTIZE, where the quantiser would take them for activations."""

    def widened(graph: Any, op: Any) -> bool:
        code = file.operatorCodes[op.opcodeIndex]
        if max(code.builtinCode, code.deprecatedBuiltinCode) != schema.BuiltinOperator.DEQUANTIZE:
            return False
        half = graph.tensors[op.inputs[0]]
        if half.type != schema.TensorType.FLOAT16 or (stored := file.buffers[half.buffer].data) is None:
            return False
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(stored, "<f2").astype("<f4").view(np.uint8)
        graph.tensors[op.outputs[0]].buffer = len(file.buffers)
        file.buffers.append(buffer)
        return True

    for graph in file.subgraphs:
        graph.operators = [op for op in graph.operators if not widened(graph, op)]


def _name_tensors_apart(file: Any) -> None:
    """The quantiser keeps each range under its tensor's name."""
    taken = set()
    for number, tensor in enumerate(tensor for graph in file.subgraphs for tensor in graph.tensors):
        while not tensor.name or tensor.name in taken:
            tensor.name = (tensor.name or b"tensor") + b"_%d" % number
        taken.add(tensor.name)


def _new_signature(graph: Any) -> Any:
    """The quantiser runs a model only through a signature, which older files lack."""

    def entry(index: int) -> Any:
        port = schema.TensorMapT()
        port.name, port.tensorIndex = graph.tensors[index].name, int(index)
        return port

    signature = schema.SignatureDefT()
    signature.signatureKey, signature.subgraphIndex = b"serving_default", 0
    signature.inputs, signature.outputs = list(map(entry, graph.inputs)), list(map(entry, graph.outputs))
    return signature


def _calling_names(file: Any, wanted: str | None) -> tuple[str, list[str]]:
    """The signature's key, and its names for the inputs in the model's order."""
    signature = next(each for each in file.signatureDefs if wanted in (None, each.signatureKey.decode()))
    names = {port.tensorIndex: port.name.decode() for port in signature.inputs}
    return signature.signatureKey.decode(), [names[index] for index in file.subgraphs[signature.subgraphIndex].inputs]
