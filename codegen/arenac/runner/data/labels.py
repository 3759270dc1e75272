"""Finds each sample's true class."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from arenac.errors import ArenacError, suggestion
from arenac.graph import Array, Tensor
from arenac.ops.base import has_one_scale
from arenac.runner.data.arrays import label_keys, load_npy, member, open_archive
from arenac.runner.data.files import split_key
from arenac.runner.data.samples import Samples
from arenac.runner.data.text import LABEL_HEADINGS, Row, number, read_lines, read_rows
from arenac.units import format_shape

LabelSource = str | Path | Array | Sequence[int] | Sequence[str]
ClassSource = str | Path | Sequence[str]

_MOST_CLASSES = 1_000_000


@dataclass(frozen=True)
class Labels:
    classes: list[str]
    numbers: list[int]


def find_labels(
    source: LabelSource | None, class_source: ClassSource | None, samples: Samples, output: Tensor
) -> tuple[Labels | None, list[str]]:
    """Also returns notes. Labels that the user did not ask for never stop a run."""
    try:
        given = _given(source, samples) if source is not None else _with_samples(samples)
        if given is None:
            if class_source is not None:
                raise ArenacError("--classes needs labels: add --labels, or keep the files in a folder for each class")
            return None, []
        origin, texts = given
        classes = _classes(class_source, _class_count(output, texts, class_source is not None))
        if len(texts) != len(samples):
            raise ArenacError(f"{origin} has {len(texts):,} labels, and there are {len(samples):,} samples")
        numbers = {
            text: _class_number(origin, text, classes, class_source is not None) for text in dict.fromkeys(texts)
        }
    except ArenacError as error:
        if source is not None or class_source is not None:
            raise
        return None, [f"There is no accuracy: {error}."]
    return Labels(classes, [numbers[text] for text in texts]), [f"The labels are from {origin}."] * (source is None)


def is_class_number(output: Tensor) -> bool:
    """As a model that ends in ARG_MAX gives."""
    return output.size == 1 and output.type in ("int32", "int64") and not has_one_scale(output)


def _class_count(output: Tensor, texts: list[str], are_named: bool) -> int | None:
    """None if only the names tell."""
    if is_class_number(output):
        values = [value for text in set(texts) if (value := number(text)) and 0 < value < _MOST_CLASSES]
        return None if are_named else int(max(values, default=0)) + 1
    if sum(extent > 1 for extent in output.shape) > 1:
        raise ArenacError(f"the first output is {format_shape(output.shape)}, not one score for each class")
    return max(output.size, 2)


def _classes(source: ClassSource | None, count: int | None) -> list[str]:
    if source is None:
        return [str(each) for each in range(count or 0)]
    if isinstance(source, Path) or (isinstance(source, str) and ("," not in source or _is_file(source))):
        names = [line.strip(' \t,;"') for _, line in read_lines(Path(source).expanduser())]
        if len(names) == 1:
            names = [name.strip(' "') for name in re.split("[,;\t]", names[0])]
        numbered = [re.fullmatch(rf"{position}[\s,;:]+(.+)", name) for position, name in enumerate(names)]
        names = [match[1] for match in numbered if match] if all(numbered) else names
    else:
        names = [str(name).strip() for name in (source.split(",") if isinstance(source, str) else source)]
    if count is not None and len(names) != count:
        raise ArenacError(f"--classes has {len(names):,} names, and the model has {count:,} classes")
    return names


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:  # a list of names may be too long for a path
        return False


def _class_number(origin: str, text: str, classes: list[str], are_named: bool) -> int:
    for names, wanted in ((classes, text), ([_folded(name) for name in classes], _folded(text))):
        if names.count(wanted) > 1:
            raise ArenacError(f"{origin} has the label {text!r}, and so do several classes. Use numbers for labels")
        if wanted in names:
            return names.index(wanted)
    value = number(text)
    if value is None:
        advice = suggestion(text, classes) if are_named else "give their names in the model's order with --classes"
        raise ArenacError(f"{origin} has the label {text!r:.40}, which is none of the classes: {advice}")
    if not value.is_integer() or not 0 <= value < len(classes):
        raise ArenacError(f"{origin} has the label {text}, and the model's classes are 0 to {len(classes) - 1}")
    return int(value)


def _with_samples(samples: Samples) -> tuple[str, list[str]] | None:
    """A column of a CSV file, an array of an archive, or else the folder of each file."""
    held = [part.labels for part in samples.parts if part.labels is not None]
    if held and len(held) == len(samples.parts):
        origin = str(samples.files[0]) if len(held) == 1 else "the set of input files"
        return origin, [text for each in held for text in (each if isinstance(each, list) else _texts(origin, each))]
    folders = [path.absolute().parent.name for path in samples.files if path]
    is_tree = len(set(folders)) > 1 or all("/" in name for name in samples.names)
    return ("the folder tree", folders) if len(folders) == len(samples) and is_tree else None


def _given(source: LabelSource, samples: Samples) -> tuple[str, list[str]]:
    if not isinstance(source, str | Path):
        return "the list of labels", _texts("the list of labels", np.asarray(source), len(samples))
    path, key = split_key(source)
    if path.suffix.lower() == ".npy":
        return str(path), _texts(str(path), load_npy(path), len(samples))
    if path.suffix.lower() == ".npz":
        with open_archive(path) as archive:
            keys = [key] if key else label_keys(archive) or list(archive)
            if len(keys) != 1:
                raise ArenacError(f"{path} has {', '.join(archive)}: name the labels, as in --labels {path}:NAME")
            return str(source), _texts(str(source), member(path, archive, keys[0]), len(samples))
    return str(path), _from_text(path, samples)


def _texts(origin: str, array: Array, count: int | None = None) -> list[str]:
    """An array of labels, or of one-hot rows."""
    if array.ndim == 2 and array.shape[1] > 1 and array.shape != (1, count):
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
        listed.setdefault(PurePosixPath(_folded(name).replace("\\", "/")).as_posix(), []).append(row)
    by_end: dict[str, list[Row]] = {}  # for a list that was made where the files lay elsewhere
    for name, each in listed.items():
        for end in _ends(name):
            by_end.setdefault(end, []).extend(each)
    found = {}
    for file, name in zip(filter(None, samples.files), samples.names, strict=True):
        spellings = [*_ends(_folded(file.absolute().as_posix())), _folded(file.stem)]
        found[file] = next((listed[key] for key in spellings if key in listed), by_end.get(_folded(name)))
    if not any(found.values()):
        return None
    labels = {}
    for file, matches in found.items():
        texts = {_cell(path, row, 1 if column is None else column) for row in matches or []}
        if len(texts) != 1:
            raise ArenacError(f"{path} has {'several labels' if texts else 'no label'} for {file}")
        labels[file] = texts.pop()
    return [labels[file] for file in samples.files if file]


def _folded(name: str) -> str:
    """macOS keeps an accent apart from its letter."""
    return unicodedata.normalize("NFKC", name).casefold()


def _ends(path: str) -> list[str]:
    """a/b/c, b/c and c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _cell(path: Path, row: Row, column: int) -> str:
    if column >= len(row.cells) or not row.cells[column]:
        raise ArenacError(f"{path}, line {row.line} has no label")
    return row.cells[column]
