"""Finds the files that a name stands for, and reads each by its format."""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path

from arenac.errors import ArenacError
from arenac.graph import Tensor
from arenac.paths import real_path, user_path
from arenac.runner.data.arrays import array_part, read_npz, read_raw
from arenac.runner.data.media import read_picture, read_sound
from arenac.runner.data.opening import decoding
from arenac.runner.data.part import Part
from arenac.runner.data.stored import NPY_MAGIC, read_npy
from arenac.runner.data.table import read_table

MAX_FILES = 1_000_000
_READERS = {
    **dict.fromkeys((".bin", ".raw", ".dat"), read_raw),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_table),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), read_picture),
    ".wav": read_sound,
}
_LFS_POINTER = b"version https://git-lfs"
_SUFFIXES = (".npy", ".npz", *_READERS)
_NOT_SAMPLES = re.compile(r"(?i)\..*|__MACOSX|(?:labels?|classes|readme|licen[cs]e)\.\w+")


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """For reports: the path within the folder that the user named."""
    key: str | None = None
    """The array of an archive, if the user chose one."""


def split_key(source: str | Path) -> tuple[Path, str | None]:
    """FILE.npz:KEY names one array."""
    match = re.fullmatch(r"(?is)(.*\.npz):(.+)", str(source))
    return (user_path(match[1]), match[2]) if match else (user_path(source), None)


def find_files(source: str | Path, others: set[Path]) -> list[File]:
    """A file, a folder with all below it, or a pattern, which Windows does not expand. `others` are no samples."""
    path, key = split_key(source)
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it never raises
        root, paths = path, _walk(path)
    elif re.search(r"[*?\[]", str(path)) and not os.path.lexists(path):
        paths = [each for each in map(Path, glob.glob(str(path), recursive=True)) if each.is_file()]  # noqa: PTH207
        root = Path(os.path.commonpath([each.parent for each in paths] or [Path()]))
    else:
        return [File(path, path.name, key)]
    files = [File(each, each.relative_to(root).as_posix(), key) for each in paths if real_path(each) not in others]
    if not files:
        raise ArenacError(f"{source} holds no samples. arenac reads {', '.join(_SUFFIXES)}")
    return sorted(files, key=lambda file: (_natural_order(file.name), file.name))


def _walk(root: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise ArenacError(f"cannot read the folder {error.filename}: {error.strerror}")

    paths: list[Path] = []
    for folder, below, names in os.walk(root, onerror=refuse):
        below[:] = [name for name in below if not _NOT_SAMPLES.fullmatch(name)]
        paths += [Path(folder, n) for n in names if n.lower().endswith(_SUFFIXES) and not _NOT_SAMPLES.fullmatch(n)]
        if len(paths) > MAX_FILES:
            raise ArenacError(f"{root} holds more than {MAX_FILES:,} files: run them in parts")
    return paths


def _natural_order(name: str) -> list[str | int]:
    """2.png comes before 10.png, on every system."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def read_file(file: File, tensor: Tensor, position: int, input_count: int) -> Part:
    path = file.path
    with decoding(path) as stream:
        start = stream.read(len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise ArenacError(f"{path} is a Git LFS pointer. Run 'git lfs pull'")
    if start.startswith(NPY_MAGIC):
        return array_part(str(path), read_npy(path), tensor)
    if path.suffix.lower() == ".npz":
        return read_npz(path, file.key, tensor, position, input_count)
    if reader := _READERS.get(path.suffix.lower()):
        return reader(path, tensor)
    if path.suffix.lower() == ".npy":
        raise ArenacError(f"{path} is not a .npy file. Save it with numpy.save(), or as raw bytes in a .bin file")
    raise ArenacError(f"{path} has no format that arenac reads: {', '.join(_SUFFIXES)}")
