"""Gets a model's bytes from a file, or says what the file is instead."""

import re
from pathlib import Path

from arenac.support.errors import ModelError
from arenac.support.paths import opened
from arenac.support.units import format_bytes

MAX_FILE_BYTES = 1 << 30
MAX_SOURCE_BYTES = 1 << 28

_IDENTIFIER = b"TFL3"
_ONNX_START = re.compile(rb"\x08[\x03-\x1f][\x12\x3a]")
"""Its ir_version, which the producer's name or the graph follows."""
_START_BYTES = 1 << 16
_FROM_KERAS = (
    "Convert it in Python, with a few hundred typical inputs as `samples`:\n"
    "    converter = tf.lite.TFLiteConverter.{source}\n"
    "    converter.optimizations = [tf.lite.Optimize.DEFAULT]\n"
    "    converter.representative_dataset = lambda: ([sample[None]] for sample in samples)\n"
    "    open('model.tflite', 'wb').write(converter.convert())\n"
    "  Without the two middle lines, it stays in float32"
)
_KERAS = _FROM_KERAS.format(source="from_keras_model(keras.models.load_model(path))")
_SAVED_MODEL = _FROM_KERAS.format(source="from_saved_model(folder)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_ARRAY = re.compile(r"=\s*\{([\s,0-9a-fA-FxXuU]*)(\}|\Z)")


def is_tflite(content: bytes) -> bool:
    return content[4:8] == _IDENTIFIER


def model_bytes(path: Path) -> bytes:
    try:
        if (path / "saved_model.pb").is_file():
            raise ModelError(f"{path} is not a .tflite or ONNX model: it is a TensorFlow SavedModel. {_SAVED_MODEL}")
        with opened(path) as file:
            start, size = file.read(_START_BYTES), path.stat().st_size
            if is_tflite(start) or _ONNX_START.match(start):
                _require_at_most(path, size, MAX_FILE_BYTES)
                return start + file.read()
            if kind := _other_kind(path, start):
                raise ModelError(f"{path} is not a .tflite or ONNX model: {kind}")
            if path.suffix.lower() == ".onnx":
                _require_at_most(path, size, MAX_FILE_BYTES)
                return start + file.read()
            if b"{" in start:
                _require_at_most(path, size, MAX_SOURCE_BYTES)
                if content := _from_c_array(path, _ascii(start + file.read())):
                    return content
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
    raise ModelError(f"{path} is not a .tflite or ONNX model: it lacks the TFL3 identifier")


def _require_at_most(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise ModelError(f"{path} is larger than the limit of {format_bytes(limit)}")


def _other_kind(path: Path, start: bytes) -> str | None:
    suffix, is_zip = path.suffix.lower(), start.startswith(b"PK\x03\x04")
    if not start:
        return "it is empty"
    if start.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer. Run 'git lfs pull'"
    if start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        return "it is a web page. Download the raw file"
    if suffix in (".keras", ".h5", ".hdf5") or start.startswith(b"\x89HDF") or (is_zip and b"keras_version" in start):
        return f"it is a Keras model. {_KERAS}"
    if suffix in (".pt", ".pth", ".pt2") or (is_zip and b"data.pkl" in start):
        return "it is a PyTorch model. Export it with torch.onnx.export(model, (example,), 'model.onnx')"
    if start[4:8] == b"ORTM":
        return "it is in ONNX Runtime's own format. Use the .onnx file that it was made from"
    if suffix == ".pb":
        return f"it is a TensorFlow graph. {_SAVED_MODEL}"
    return "it is an archive. Unpack it" if is_zip or start.startswith(b"\x1f\x8b") else None


def _ascii(content: bytes) -> str:
    """An array is ASCII. Without its zero bytes, so is one in the UTF-16 that PowerShell's > writes."""
    return content.replace(b"\0", b"").decode("ascii", "replace")


def _from_c_array(path: Path, text: str) -> bytes | None:
    """The first array that holds a model, as `xxd -i` writes one."""
    for array in _ARRAY.finditer(_COMMENT.sub(" ", text)):
        words = array[1].lower().replace(",", " ").replace("u", " ").split()
        if _as_bytes(words[4:8]) == _IDENTIFIER:
            content = _as_bytes(words)
            if content is None or not array[2]:
                raise ModelError(f"the array in {path} is cut short or damaged. Copy or export it again")
            return content
    return None


def _as_bytes(words: list[str]) -> bytes | None:
    try:
        return bytes(int(word, 0) for word in words)
    except ValueError:
        return None
