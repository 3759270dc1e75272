"""A model file becomes a graph. Each format has a folder, and all share how a layer becomes operators."""

from pathlib import Path

from arenac.graph import Model
from arenac.graph.rounding import with_litert_rounding
from arenac.readers import tflite
from arenac.readers.files import is_tflite, model_bytes
from arenac.readers.settings import ModelSettings

__all__ = ["ModelSettings", "read_model"]


def read_model(path: Path, settings: ModelSettings | None = None, prefix: str = "net") -> Model:
    """`prefix` starts the C names of the user's own operators."""
    content, settings = model_bytes(path), settings or ModelSettings.model_validate({})
    if is_tflite(content):
        model = tflite.read(path, content, settings, prefix)
    else:
        from arenac.readers import onnx  # its package takes long to load

        model = onnx.read(path, content, settings)
    return with_litert_rounding(model) if settings.rounding == "litert" else model
