"""Reads each sample's label, as text, from wherever the user keeps it."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from arenac.graph import Array
from arenac.samples.arrays import is_label_key
from arenac.samples.files import split_key
from arenac.samples.gathering import Samples
from arenac.samples.stored import StoredArray, array_keys, open_archive, open_member, open_npy
from arenac.samples.text import INDEX_HEADING, LABEL_HEADINGS, Row, identifies_rows, read_rows
from arenac.support.errors import ArenacError

LabelSource = str | Path | Array | Sequence[int] | Sequence[str]

_DEEPEST_FOLDER = 64
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,3}")


def labels_with(samples: Samples) -> tuple[str, list[str]] | None:
    """Finds labels that come with the samples, in a CSV column, an archive or folder names, and their origin."""
    if samples.parts and all(part.labels for part in samples.parts):
        texts, size = list[str](), samples.columns[0][0].size
        for part in samples.parts:
            held = part.labels or []
            count = part.recordings or part.values.size // size
            texts += _from_array(held, _open_array(held), count) if isinstance(held, str) else held
        return str(samples.files[0]) if len(samples.parts) == 1 else "the set of input files", texts
    folders = [path.absolute().parent.name for path in samples.files]
    is_tree = len(set(folders)) > 1 or all("/" in name for name in samples.names)
    return ("the folder tree", folders) if len(folders) == len(samples) and is_tree else None


def labels_from(source: LabelSource, samples: Samples) -> tuple[str, list[str]]:
    """Reads the labels that the user gave. Returns a name for their source, and one label for each sample."""
    labels: Array | StoredArray
    if not isinstance(source, str | Path):
        source, labels = "the list of labels", np.asarray(source)
    elif (path := split_key(source)[0]).suffix.lower() in (".npy", ".npz"):
        labels = _open_array(source)
    else:
        labels = np.array(_from_text(path, samples), object)
    return str(source), _from_array(str(source), labels, len(samples))


def _open_array(source: str | Path) -> StoredArray:
    path, key = split_key(source)
    if path.suffix.lower() == ".npy":
        return open_npy(path)
    with open_archive(path) as archive:
        keys = [key] if key else list(filter(is_label_key, array_keys(archive))) or array_keys(archive)
        if len(keys) != 1:
            raise ArenacError(f"{path} has {', '.join(keys) or 'nothing'}: name the labels, as in --labels {path}:NAME")
        return open_member(path, archive, keys[0])


def _from_array(origin: str, labels: Array | StoredArray, count: int) -> list[str]:
    """The labels of `count` samples, from an array of labels or of one-hot rows."""
    has_rows = len(labels.shape) == 2 and labels.shape[1] > 1 and labels.shape != (1, count)
    found = labels.shape[0] if has_rows else math.prod(labels.shape)
    if found != count:
        hint = ". If the first row is a heading, call it 'label'" if found == count + 1 else ""
        raise ArenacError(f"{origin} has {found:,} labels, and there are {count:,} samples{hint}")
    array = np.asarray(labels)
    if has_rows:
        if array.dtype.kind not in "biuf" or (np.count_nonzero(array, axis=1) != 1).any():
            raise ArenacError(f"{origin} has several values for each sample, and they are not one-hot")
        array = array.astype(bool).argmax(axis=1)
    values = (array.astype(int) if array.dtype == bool else array).ravel().tolist()
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]


def _from_text(path: Path, samples: Samples) -> list[str]:
    """The labels in a table: those beside the names of the samples' files, or else all of them, in order."""
    rows = [Row(row.line, _split_after_file(row.cells)) for row in read_rows(path, ",") if row.cells]
    start = next(at for at, row in enumerate(rows) if len(row.cells) >= len(rows[-1].cells))  # below any title
    names = [cell.lower() for cell in rows[start].cells]
    headed = [names.index(name) for name in (*LABEL_HEADINGS, "y") if name in names][:1]
    if len(names) > 1 and identifies_rows(names[0]):
        headed = headed or [at for at, name in enumerate(names) if not identifies_rows(name)]
    is_no_sample = not _FILE_NAME.fullmatch(names[0]) if len(names) > 1 else len(rows) > len(samples)
    has_heading = len(headed) == 1 and start < len(rows) - 1 and is_no_sample
    column, rows = (headed[0], rows[start + 1 :]) if has_heading else (min(len(names) - 1, 1), rows)
    if gap := next((row for row in rows if not row.cell(column)), None):
        raise ArenacError(f"{path}, line {gap.line} has no label")
    keys = [at for at, name in enumerate(names) if at != column and not INDEX_HEADING.fullmatch(name)]
    key = max(keys, key=lambda at: bool(_FILE_NAME.fullmatch(rows[0].cell(at))), default=None)
    if key is not None and (by_name := _by_file_name(path, rows, key, column, samples)):
        return by_name
    if not has_heading and any(len(row.cells) > 1 for row in rows):
        raise ArenacError(f"{path} has several columns. Give a label on each line, or head the right column 'label'")
    return [row.cells[column] for row in rows]


def _split_after_file(cells: list[str]) -> list[str]:
    """Splits a lone cell that has a space between a file and its label, as in ImageNet's lists."""
    pair = cells[0].rsplit(maxsplit=1)
    return pair if len(cells) == 1 and _FILE_NAME.fullmatch(pair[0]) else cells


def _by_file_name(path: Path, rows: list[Row], key: int, column: int, samples: Samples) -> list[str]:
    """Looks up each sample's label by its file name in column `key`. Empty if that column has no file names."""
    listed, by_end = defaultdict(set), defaultdict(set)
    for row in rows:
        name = PurePosixPath(folded(row.cell(key)).replace("\\", "/")).as_posix()
        listed[name].add(row.cells[column])
        for end in _ends(name):  # for a list that was made where the files lay elsewhere
            by_end[end].add(row.cells[column])
    found = []
    for file, name in zip(samples.files, samples.names, strict=False):
        spellings = [*_ends(folded(file.absolute().as_posix())), folded(file.stem)]
        found.append(next((listed[each] for each in spellings if each in listed), by_end[folded(name)]))
    if not any(found) and not (len(samples.parts) > 1 and _FILE_NAME.fullmatch(rows[0].cell(key))):
        return []
    for file, labels in zip(samples.files, found, strict=True):
        if len(labels) != 1:
            raise ArenacError(f"{path} has {'several labels' if labels else 'no label'} for {file}")
    return [min(labels) for labels in found]


def folded(name: str) -> str:
    """Normalises a name's case and Unicode form, since macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFKC", name).casefold()


def _ends(path: str) -> list[str]:
    """For a/b/c, the paths a/b/c, b/c and c."""
    parts = path.rsplit("/", _DEEPEST_FOLDER)
    return ["/".join(parts[start:]) for start in range(len(parts))]
