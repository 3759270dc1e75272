"""Opens .npy and .npz files. The header is read first, so that an array of the wrong shape costs no time or memory."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from arenac.graph import Array
from arenac.samples.opening import decoding, require_within_limit
from arenac.support.errors import ArenacError, suggestion

_LONGEST_HEADER = 10_000


@dataclass(frozen=True)
class StoredArray:
    """An array in a file, of which only the header has been read."""

    path: Path
    key: str | None
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __array__(self, dtype: None = None, copy: bool | None = None) -> Array:
        with decoding(self.path) as file:
            array: Array = np.load(file) if self.key is None else np.load(file)[self.key]
        return array.astype(array.dtype.newbyteorder("="), copy=False)


@contextmanager
def open_archive(path: Path) -> Iterator[ZipFile]:
    with decoding(path, "it is damaged, or not an .npz archive") as file, ZipFile(file) as archive:
        require_within_limit(sum(each.file_size for each in archive.infolist()), str(path))
        # Python unpacks the other methods without a bound, whatever size the archive states.
        if any(each.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for each in archive.infolist()):
            raise ArenacError(f"{path} is damaged, or not compressed as numpy.savez_compressed() does it")
        yield archive


def array_keys(archive: ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def open_npy(path: Path) -> StoredArray:
    with decoding(path) as file:
        return _described(path, None, file.read(_LONGEST_HEADER), path.stat().st_size)


def open_member(path: Path, archive: ZipFile, key: str) -> StoredArray:
    if f"{key}.npy" not in archive.NameToInfo:
        raise ArenacError(f"{path} has no array {key!r}: {suggestion(key, array_keys(archive))}")
    with archive.open(f"{key}.npy") as file:
        return _described(path, key, file.read(_LONGEST_HEADER), archive.getinfo(f"{key}.npy").file_size)


def _described(path: Path, key: str | None, start: bytes, size: int) -> StoredArray:
    origin, header, npy = f"{path}:{key}" if key else str(path), io.BytesIO(start), np.lib.format
    require_within_limit(size, origin)
    if not start.startswith(npy.MAGIC_PREFIX):
        raise ArenacError(f"{origin} is not a .npy file. Save it with numpy.save()")
    read_header = npy.read_array_header_1_0 if npy.read_magic(header)[0] == 1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(header)
    if dtype.hasobject:
        raise ArenacError(f"{origin} holds Python objects. Convert it with astype(float) or astype(str)")
    if not dtype.itemsize or min(shape, default=1) < 1 or math.prod(shape) * dtype.itemsize != size - header.tell():
        raise ArenacError(f"{origin} is damaged or empty, or has several arrays in a row. Save one, with numpy.save()")
    return StoredArray(path, key, shape, dtype)
