"""The reader of .onnx files. ONNX's names for operators and attributes have a meaning only in this folder.

Nodes are read into steps, in floats. Steps are then fused, and rebuilt in integers where the file quantises them.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from arenac.graph import Model, Tensor
from arenac.readers.builder import require_sound_wiring
from arenac.readers.onnx.fusing import fused, with_last_steps
from arenac.readers.onnx.integer_layers import IntegerRewrite
from arenac.readers.onnx.network import Network
from arenac.readers.onnx.nodes import OnnxGraph
from arenac.readers.onnx.ports import cut_at, input_tensors
from arenac.readers.onnx.protobuf import MAX_NAME_BYTES, read_file
from arenac.readers.onnx.steps import needed_steps
from arenac.readers.onnx.values import Value
from arenac.readers.onnx.walking import GraphWalk
from arenac.readers.refusals import PLAIN_NAME, refusal_text
from arenac.readers.settings import ModelSettings
from arenac.support.errors import ModelError, OptionError
from arenac.support.paths import as_text
from arenac.support.schema import flag


def read(path: Path, content: bytes, settings: ModelSettings) -> Model:
    for key in (key for key in ("signature", "custom") if getattr(settings, key)):
        raise OptionError(f"{flag(key)} is only for .tflite models, and {path} is an ONNX model")
    name, file = as_text(path.name), read_file(path, content)
    graph = cut_at(file.graph, settings.cut_at)
    network = Network(keeps_state=settings.lstm_state == "keep")
    walk = GraphWalk(file, network)
    try:
        if settings.cut_at:
            graph = replace(graph, inputs=[each for each in graph.inputs if each in graph.used])
    except ModelError as error:
        raise ModelError(f"{name} cannot be compiled: {error}") from error
    inputs = input_tensors(name, graph, settings.input_shape)
    try:
        results = walk.outputs(graph, inputs)
    except ModelError as error:
        raise ModelError(f"{name} cannot be compiled: {error}") from error
    if walk.problems:
        raise ModelError(_refusal(name, graph, walk))
    if not all(isinstance(each, Value) for each in results):
        raise ModelError(f"{name} cannot be compiled: its outputs must be tensors, not sequences")
    with np.errstate(all="ignore"):
        model = _assembled(name, network, inputs, [each.laid_out() for each in results])
    input_names, output_names = (
        tuple(each[:MAX_NAME_BYTES] for each in side) for side in (graph.inputs, graph.outputs)
    )
    model = replace(model, input_names=input_names, output_names=output_names, external_digest=file.external_digest)
    require_sound_wiring(model, ())
    return model


def _assembled(name: str, network: Network, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Model:
    steps = fused(with_last_steps(needed_steps(network.steps, outputs), {*outputs}), {*outputs}, network.grids)
    rewrite = IntegerRewrite(steps, {*outputs}, network.grids)
    scaled = {each: rewrite.input_levels[each].label(each) for each in inputs if each in rewrite.input_levels}
    outputs = [rewrite.as_output(each) for each in outputs]
    for step in needed_steps(rewrite.steps, outputs):
        operators = [replace(op, inputs=tuple(scaled.get(each, each) for each in op.inputs)) for op in step.operators]
        network.builder.add([step.output], operators)
    scaled_inputs, scaled_outputs = (tuple(scaled.get(each, each) for each in side) for side in (inputs, outputs))
    return Model(name, tuple(network.builder.operators), scaled_inputs, scaled_outputs)


def _refusal(name: str, graph: OnnxGraph, walk: GraphWalk) -> str:
    problems = {
        key: [(node.index, next(filter(None, node.outputs))) for node in nodes] for key, nodes in walk.problems.items()
    }
    first = min((node for nodes in walk.problems.values() for node in nodes), key=lambda node: node.index)
    computed, cut = set(graph.inputs), None
    for node in graph.schedule[: [each.index for each in graph.schedule].index(first.index)]:
        if not computed.isdisjoint(node.reads):
            computed.update(node.outputs)
            for each in (each for each in node.outputs if each and each in first.inputs):
                cut = each if PLAIN_NAME.fullmatch(each.lstrip("/")) else str(node.index)
    return refusal_text(name, len(graph.nodes), problems, cut)
