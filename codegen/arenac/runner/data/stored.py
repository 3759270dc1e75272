"""Reads .npy and .npz files. A header comes first, so that an array of the wrong shape costs no time or memory."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from arenac.errors import ArenacError, suggestion
from arenac.graph import Array
from arenac.runner.data.opening import decoding, require_within_limit

NPY_MAGIC = b"\x93NUMPY"
_LONGEST_HEADER = 10_000


@dataclass(frozen=True)
class StoredArray:
    path: Path
    member: str | None
    """Its file in the archive, if `path` is one."""
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def load(self) -> Array:
        with decoding(self.path) as file, zipfile.ZipFile(file).open(self.member) if self.member else file as source:
            array: Array = np.lib.format.read_array(source)
        return array.astype(array.dtype.newbyteorder("="), copy=False)


def read_npy(path: Path) -> StoredArray:
    with decoding(path) as file:
        return _header(path, None, file, path.stat().st_size)


def _header(path: Path, member: str | None, file: IO[bytes], size: int) -> StoredArray:
    origin = f"{path}:{member.removesuffix('.npy')}" if member else str(path)
    require_within_limit(size, origin)
    start = io.BytesIO(file.read(_LONGEST_HEADER))
    if not start.getvalue().startswith(NPY_MAGIC):
        raise ArenacError(f"{origin} is not a .npy file. Save it with numpy.save()")
    is_first_version = np.lib.format.read_magic(start)[0] == 1
    reader = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, _, dtype = reader(start)
    if dtype.hasobject:
        raise ArenacError(f"{origin} holds Python objects instead of numbers")
    stated, found = math.prod(shape) * dtype.itemsize, size - start.tell()
    if not dtype.itemsize or dtype.shape or not all(0 <= extent < 2**31 for extent in shape) or found < stated:
        raise ArenacError(f"{origin} is damaged or cut short: its header does not suit its size")
    if found > stated:
        raise ArenacError(f"{origin} is damaged, or has several arrays in a row. Save one, with numpy.stack()")
    return StoredArray(path, member, shape, dtype)


class Archive:
    def __init__(self, path: Path, opened: zipfile.ZipFile) -> None:
        self.path, self._opened = path, opened
        self.members = {each.filename.removesuffix(".npy"): each for each in opened.infolist()}
        """By key."""
        require_within_limit(sum(each.file_size for each in opened.infolist()), str(path))
        # Python unpacks the other methods without a bound, whatever size the archive states.
        if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in opened.infolist()):
            raise ArenacError(f"{path} is damaged, or not compressed as numpy.savez_compressed() does it")

    def array(self, key: str) -> StoredArray:
        if key not in self.members:
            raise ArenacError(f"{self.path} has no array {key!r}: {suggestion(key, self.members)}")
        member = self.members[key]
        with self._opened.open(member) as file:
            return _header(self.path, member.filename, file, member.file_size)

    def content(self, key: str) -> bytes:
        with self._opened.open(self.members[key]) as file:
            return file.read(self.members[key].file_size)


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with decoding(path) as file:
        if file.read(2) != b"PK":
            raise ArenacError(f"{path} is not an .npz archive")
        with zipfile.ZipFile(file) as opened:
            yield Archive(path, opened)
