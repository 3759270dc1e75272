"""Reads each sample's label, as text, from wherever the user keeps it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from arenac.errors import ArenacError
from arenac.graph import Array
from arenac.runner.data.arrays import is_label_key
from arenac.runner.data.files import split_key
from arenac.runner.data.samples import Samples
from arenac.runner.data.stored import StoredArray, open_archive, read_npy
from arenac.runner.data.text import LABEL_HEADINGS, Row, number, read_rows

LabelSource = str | Path | Array | Sequence[int] | Sequence[str]

_DEEPEST_FOLDER = 64


def labels_with(samples: Samples) -> tuple[str, list[str]] | None:
    """A column of a CSV file, an array of an archive, or else the folder of each file. Also returns which."""
    held = [part.labels for part in samples.parts if part.labels is not None]
    if held and len(held) == len(samples.parts):
        origin = str(samples.files[0]) if len(held) == 1 else "the set of input files"
        _require_count(origin, sum(len(each) if isinstance(each, list) else _count(each) for each in held), samples)
        return origin, [text for each in held for text in (each if isinstance(each, list) else _texts(origin, each))]
    folders = [path.absolute().parent.name for path in samples.files if path]
    is_tree = len(set(folders)) > 1 or all("/" in name for name in samples.names)
    return ("the folder tree", folders) if len(folders) == len(samples) and is_tree else None


def labels_from(source: LabelSource, samples: Samples) -> tuple[str, list[str]]:
    """Also returns a name for the source."""
    origin, labels = _open(source, samples)
    _require_count(origin, len(labels) if isinstance(labels, list) else _count(labels, len(samples)), samples)
    return origin, labels if isinstance(labels, list) else _texts(origin, labels, len(samples))


def _open(source: LabelSource, samples: Samples) -> tuple[str, list[str] | Array | StoredArray]:
    if not isinstance(source, str | Path):
        return "the list of labels", np.asarray(source)
    path, key = split_key(source)
    if path.suffix.lower() == ".npy":
        return str(path), read_npy(path)
    if path.suffix.lower() != ".npz":
        return str(path), _from_text(path, samples)
    with open_archive(path) as archive:
        keys = [key] if key else list(filter(is_label_key, archive.members)) or list(archive.members)
        if len(keys) != 1:
            raise ArenacError(f"{path} has {', '.join(archive.members)}: name the labels, as in --labels {path}:NAME")
        return str(source), archive.array(keys[0])


def _require_count(origin: str, count: int, samples: Samples) -> None:
    if count != len(samples):
        raise ArenacError(f"{origin} has {count:,} labels, and there are {len(samples):,} samples")


def _has_rows(shape: tuple[int, ...], samples: int | None) -> bool:
    return len(shape) == 2 and shape[1] > 1 and shape != (1, samples)


def _count(labels: Array | StoredArray, samples: int | None = None) -> int:
    return labels.shape[0] if _has_rows(labels.shape, samples) else math.prod(labels.shape)


def _texts(origin: str, labels: Array | StoredArray, samples: int | None = None) -> list[str]:
    """An array of labels, or of one-hot rows."""
    array = labels.load() if isinstance(labels, StoredArray) else labels
    if _has_rows(array.shape, samples):
        if array.dtype.kind not in "biuf" or (np.count_nonzero(array, axis=1) != 1).any():
            raise ArenacError(f"{origin} has several values for each sample, and they are not one-hot")
        array = array.astype(bool).argmax(axis=1)
    values = (array.astype(int) if array.dtype.kind == "b" else array).ravel().tolist()
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]


def _from_text(path: Path, samples: Samples) -> list[str]:
    """Rows of a file's name and its label, or else labels in the order of the samples."""
    rows = read_rows(path, splits_at_spaces=False)
    headed = [at for at, row in enumerate(rows[:20]) if {cell.lower() for cell in row.cells} & {*LABEL_HEADINGS, "y"}]
    column = None
    if headed and (len(rows) > len(samples) or len(rows[headed[0]].cells) > 1):
        names = [cell.lower() for cell in rows[headed[0]].cells]
        column = next(names.index(heading) for heading in (*LABEL_HEADINGS, "y") if heading in names)
        rows = rows[headed[0] + 1 :]
    rows = [Row(row.line, _split_after_file(row.cells)) for row in rows]
    is_one_hot = column is None and all(_is_one_hot(row) and len(row.cells) == len(rows[0].cells) for row in rows)
    if is_one_hot and len(rows) == len(samples):
        return [str([number(cell) for cell in row.cells].index(1)) for row in rows]
    if (by_name := _by_file_name(path, rows, column, samples)) is not None:
        return by_name
    if column is None and len(rows) == 1 and len(samples) > 1:
        return rows[0].cells if len(rows[0].cells) > 1 else rows[0].cells[0].split()
    if column is None and any(len(row.cells) > 1 for row in rows):
        raise ArenacError(f"{path} has several columns and names none of the samples. Head the right one with 'label'")
    return [_cell(path, row, column or 0) for row in rows]


def _is_one_hot(row: Row) -> bool:
    values = [number(cell) for cell in row.cells]
    return set(values) == {0, 1} and values.count(1) == 1


def _split_after_file(cells: list[str]) -> list[str]:
    """Lists in the style of ImageNet's have a space between a file and its label."""
    match = re.fullmatch(r"(.+\.[A-Za-z]{3,4})\s+(\S+)", cells[0]) if len(cells) == 1 else None
    return list(match.groups()) if match else cells


def _by_file_name(path: Path, rows: list[Row], column: int | None, samples: Samples) -> list[str] | None:
    """None if no row names a sample's file."""
    if not all(samples.files) or all(len(row.cells) < 2 for row in rows):
        return None
    listed: dict[str, list[Row]] = {}
    for row in rows:
        name = row.cells[1 if column == 0 and len(row.cells) > 1 else 0]
        listed.setdefault(PurePosixPath(folded(name).replace("\\", "/")).as_posix(), []).append(row)
    by_end: dict[str, list[Row]] = {}  # for a list that was made where the files lay elsewhere
    for name, each in listed.items():
        for end in _ends(name):
            by_end.setdefault(end, []).extend(each)
    found = {}
    for file, name in zip(filter(None, samples.files), samples.names, strict=True):
        spellings = [*_ends(folded(file.absolute().as_posix())), folded(file.stem)]
        found[file] = next((listed[key] for key in spellings if key in listed), by_end.get(folded(name)))
    if not any(found.values()):
        return None
    labels = {}
    for file, matches in found.items():
        texts = {_cell(path, row, 1 if column is None else column) for row in matches or []}
        if len(texts) != 1:
            raise ArenacError(f"{path} has {'several labels' if texts else 'no label'} for {file}")
        labels[file] = texts.pop()
    return [labels[file] for file in samples.files if file]


def folded(name: str) -> str:
    """macOS keeps an accent apart from its letter."""
    return unicodedata.normalize("NFKC", name).casefold()


def _ends(path: str) -> list[str]:
    """a/b/c, b/c and c."""
    parts = path.rsplit("/", _DEEPEST_FOLDER)
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _cell(path: Path, row: Row, column: int) -> str:
    if column >= len(row.cells) or not row.cells[column]:
        raise ArenacError(f"{path}, line {row.line} has no label")
    return row.cells[column]
