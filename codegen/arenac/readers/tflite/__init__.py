"""The reader of .tflite files. TFLite's names for operators and options have a meaning only in this folder."""

from pathlib import Path

from arenac.graph import Model
from arenac.readers.bindings import read_bindings
from arenac.readers.settings import ModelSettings
from arenac.readers.tflite.choosing import cut_at, with_input_shapes
from arenac.readers.tflite.flatbuffer import read_graph
from arenac.readers.tflite.inlining import inlined


def read(path: Path, content: bytes, settings: ModelSettings, prefix: str) -> Model:
    graph = with_input_shapes(read_graph(path, content, settings.signature), settings.input_shape)
    return inlined(cut_at(graph, settings.cut_at), read_bindings(settings.custom, prefix), settings.lstm_state)
