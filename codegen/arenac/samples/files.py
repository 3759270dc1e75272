"""Finds the files that a name stands for, and reads each by its format."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from arenac.graph import Tensor
from arenac.samples.arrays import read_array, read_npz, read_raw
from arenac.samples.opening import decoding
from arenac.samples.pictures import PICTURE_SUFFIXES, read_picture
from arenac.samples.raw import RawSamples
from arenac.samples.recordings import Slide
from arenac.samples.sounds import SOUND_SUFFIXES, read_sound
from arenac.samples.stored import open_npy
from arenac.samples.table import read_table
from arenac.support.errors import ArenacError
from arenac.support.paths import real_path, user_path

MAX_FILES = 1_000_000
_TABLE_SUFFIXES, _RAW_SUFFIXES = (".csv", ".tsv", ".txt"), (".bin", ".raw", ".dat")
_SUFFIXES = (".npy", ".npz", *_TABLE_SUFFIXES, *_RAW_SUFFIXES, *PICTURE_SUFFIXES, *SOUND_SUFFIXES)
_NOT_SAMPLES = re.compile(r"(?i)\..*|__MACOSX|(?:labels?|classes|readme|licen[cs]e)\.\w+")
_TEXT = re.compile(rb"(?=\D*\d.*[\r\n])[^\0-\x08\n-\x1f]*[\r\n][\s -~]*|[-\d.]+(?:[,; \t]+[-\d.]+)+")
"""Matches the start of a .bin, .raw or .dat file that is really a table of text."""


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """Its path within the folder that the user named, for reports."""
    key: str | None = None
    """The array of an archive, if the user chose one."""


def split_key(source: str | Path) -> tuple[Path, str | None]:
    """Splits FILE.npz:KEY, which names one array."""
    match = re.fullmatch(r"(?is)(.*\.npz):(.+)", str(source))
    return (user_path(match[1]), match[2]) if match else (user_path(source), None)


def find_files(source: str | Path, others: set[Path]) -> tuple[list[File], list[str]]:
    """The sample files that a file, folder or pattern names, except `others`, and a note on those skipped."""
    path, key = split_key(source)
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, it never raises
        tops = _entries(path)
    elif re.search(r"[*?\[]", str(path)) and not os.path.lexists(path):  # Windows expands no pattern
        tops = [Path(each) for each in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        return [File(path, path.name, key)], []
    paths = list(islice(_walk(tops), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise ArenacError(f"{source} holds more than {MAX_FILES:,} files: run them in parts")
    root = os.path.commonpath([each.parent for each in tops] or [Path()])
    files, passed_over = [], []
    for each in sorted((each for each in set(paths) if real_path(each) not in others), key=_natural_order):
        name = each.relative_to(root).as_posix()
        if each.suffix.lower() in _SUFFIXES and not _NOT_SAMPLES.fullmatch(each.name):
            files.append(File(each, name, key))
        else:
            passed_over.append(name)
    if not files:
        raise ArenacError(f"{source} holds no samples. arenac reads {', '.join(_SUFFIXES)}")
    shown = ", ".join(map(repr, passed_over[:5])) + " and more" * (len(passed_over) > 5)
    return files, [f"Passed over {len(passed_over):,} file(s) in {source}: {shown}."] if passed_over else []


def _walk(paths: list[Path]) -> Iterator[Path]:
    """Yields the files at or below `paths`, following links. A hidden folder is yielded and not entered."""
    waiting, seen = list(paths), dict[Path, Path]()
    while waiting:
        path = waiting.pop()
        if not os.path.isdir(path) or _NOT_SAMPLES.fullmatch(path.name):  # noqa: PTH112
            yield path
        elif (first := seen.setdefault(real_path(path), path)) != path:
            raise ArenacError(f"{first} and {path} are the same folder. Remove the link")
        elif first is path:
            waiting += _entries(path)


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError as error:
        raise ArenacError(f"cannot read the folder {folder}: {error.strerror}") from error


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts 2.png before 10.png, on every system."""
    pieces = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.as_posix()


def read_file(
    file: File, tensors: Sequence[Tensor], position: int, are_quantized: bool, slide: Slide | None
) -> RawSamples:
    """Reads samples for the model's input at `position`. `are_quantized` stands for --values quantized.

    With a `slide`, that input's tensor is one entry of the window.
    """
    path, suffix, tensor = file.path, file.path.suffix.lower(), tensors[position]
    with decoding(path) as stream:
        start = stream.read(1 << 16)
    if start.startswith(b"version https://git-lfs"):
        raise ArenacError(f"{path} is a Git LFS pointer. Run 'git lfs pull'")
    if suffix == ".npy" or start.startswith(b"\x93NUMPY"):
        return read_array(str(path), open_npy(path), tensor, slide)
    if suffix == ".npz":
        return read_npz(path, file.key, tensors, position, slide)
    if suffix in _RAW_SUFFIXES and not _TEXT.fullmatch(start):
        return read_raw(path, tensor, are_quantized)
    if suffix not in _SUFFIXES:
        raise ArenacError(f"{path} has no format that arenac reads: {', '.join(_SUFFIXES)}")
    if suffix in PICTURE_SUFFIXES:
        return read_picture(path, tensor)
    return (read_sound if suffix in SOUND_SUFFIXES else read_table)(path, tensor, slide)
