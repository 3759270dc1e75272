"""Reads .npy, .npz and raw files."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from arenac.errors import ArenacError, suggestion
from arenac.graph import Array, Tensor
from arenac.runner.data.part import Numbers, Part, require_within_limit
from arenac.units import format_shape

_LABEL_KEY = re.compile(r"(?i)(?:.*_)?(?:y|labels?|targets?)(?:_.*)?")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArenacError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, EOFError, RuntimeError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise ArenacError(f"{path} is damaged, or holds Python objects instead of numbers") from error


@contextmanager
def open_archive(path: Path) -> Iterator[Mapping[str, Any]]:
    with _reading(path), path.open("rb") as file:
        if file.read(2) != b"PK":
            raise ArenacError(f"{path} is not an .npz archive")
        with np.lib.npyio.NpzFile(file) as archive:
            assert archive.zip is not None
            require_within_limit(sum(member.file_size for member in archive.zip.infolist()), str(path))
            yield archive


def load_npy(path: Path) -> Array:
    with _reading(path):
        require_within_limit(path.stat().st_size, str(path))
        return np.asarray(np.load(path))


def read_raw(path: Path, tensor: Tensor) -> Part:
    size = path.stat().st_size
    if size == 0 or size % tensor.nbytes:
        raise ArenacError(f"{path} has {size:,} bytes, and one sample has {tensor.nbytes:,}")
    require_within_limit(size, str(path))
    return Part(str(path), np.fromfile(path, "uint8" if tensor.type == "bool" else tensor.type), Numbers.BYTES)


def array_part(origin: str, array: Array, tensor: Tensor, labels: Array | None = None) -> Part:
    if array.dtype.kind not in "biuf":
        raise ArenacError(f"{origin} holds {array.dtype}, not numbers")
    if not _holds_samples(array.shape, tensor):
        raise ArenacError(
            f"{origin} is {format_shape(array.shape)}, but the input {tensor.name!r} is {format_shape(tensor.shape)}. "
            "Give one sample of that shape, or several along a first axis"
        )
    return Part(origin, array.astype(np.uint8) if array.dtype.kind == "b" else array, Numbers.TYPED, labels)


def _holds_samples(shape: tuple[int, ...], tensor: Tensor) -> bool:
    """Axes of 1 are free, and either side may be flat. Another order of axes would silently give nonsense."""
    given, wanted = ([extent for extent in each if extent != 1] for each in (shape, tensor.shape))
    size = int(np.prod(shape))
    if size == 0 or size % tensor.size:
        return False
    if len(given) <= 1 or given[-1] == tensor.size or given[-len(wanted) :] == wanted:
        return True
    return len(wanted) <= 1 and tensor.size in (size, size // given[0], 1)


def read_npz(path: Path, key: str | None, tensor: Tensor, position: int, input_count: int) -> Part:
    """`position` is the input's among the model's."""
    with open_archive(path) as archive:
        key = key or _input_key(path, archive, tensor, position, input_count)
        partners = [re.sub(r"(?i)^x(?=_|$)", y, key) for y in "yY"] + [key.replace("images", "labels")]
        label_key = next((each for each in (*partners, "labels", "y") if each != key and each in archive), None)
        labels = member(path, archive, label_key) if label_key else None
        return array_part(f"{path}:{key}", member(path, archive, key), tensor, labels)


def member(path: Path, archive: Mapping[str, Any], key: str) -> Array:
    if key not in archive:
        raise ArenacError(f"{path} has no array {key!r}: {suggestion(key, archive)}")
    return np.asarray(archive[key])


def label_keys(archive: Mapping[str, Any]) -> list[str]:
    return [key for key in archive if _LABEL_KEY.fullmatch(key)]


def _short_name(name: str) -> str:
    """The converter calls the tensor of a signature's input x serving_default_x:0."""
    return re.sub(r"^serving_default_|:\d+$", "", name)


def _input_key(path: Path, archive: Mapping[str, Any], tensor: Tensor, position: int, input_count: int) -> str:
    named = [key for key in archive if _short_name(key) == _short_name(tensor.name)]
    if tensor.name in archive or len(named) == 1:
        return tensor.name if tensor.name in archive else named[0]
    for pattern in ("input_{}", "arr_{}") if input_count > 1 else ("input_{}",):
        if all(pattern.format(number) in archive for number in range(input_count)):
            return pattern.format(position)
    others = [key for key in archive if key not in label_keys(archive)] or list(archive)
    fitting = [key for key in others if _holds_samples(np.shape(archive[key]), tensor)] if len(others) > 1 else others
    if len(fitting) == 1:
        return fitting[0]
    raise ArenacError(
        f"it is not clear which array of {path} is for the input {tensor.name!r}: "
        f"it has {', '.join(archive) or 'none'}. Name one, as in --input {path}:{next(iter(fitting or others), 'x')}"
    )
