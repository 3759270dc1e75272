"""Reads samples from CSV and other tables of text."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from arenac.graph import Array, Tensor
from arenac.samples.arrays import squeezed
from arenac.samples.raw import RawSamples
from arenac.samples.recordings import Slide
from arenac.samples.text import LABEL_HEADINGS, TIME_HEADING, Row, identifies_rows, number, read_rows
from arenac.support.errors import ArenacError
from arenac.support.units import format_shape

_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_MISSING = re.compile(r"#[A-Z/0]+[!?]?|N/?A|NULL|null|None")


def read_table(path: Path, tensor: Tensor, slide: Slide | None) -> RawSamples:
    """With a `slide`, `tensor` is one entry of the window, and the table is one recording, or a window in each row."""
    heading, rows = _split_heading(path, read_rows(path, " "))
    names = [name.lower() for name in heading]
    columns, label_column = _choose_columns(names, rows, tensor)
    has_windows = slide is not None and slide.is_flat_window([len(columns)], tensor.size)
    if has_windows or (slide and tensor.size == 1 and columns and slide.length % len(columns) == 0):
        tensor = replace(tensor, shape=(len(columns),))  # a flat input does not say how wide a step is
    left_out = [repr(heading[at] or "index") for at in sorted({*range(len(heading))} - {label_column, *columns})]
    notes = [f"Left out the CSV column(s) {', '.join(left_out)}."] if left_out else []
    values = _values(path, rows, columns)
    if not heading and _fits(len(rows) - 1, len(columns), [], tensor) and _may_be_headings(values):
        cells = rows[0].cells
        if cells != [str(at) for at in range(len(cells))] or len(cells) < 2 or (values % 1 == 0).all():
            raise ArenacError(
                f"{path}, line {rows[0].line}: the first row, {', '.join(cells):.40}, may be headings or a sample. "
                "If it is headings, put # before it. If not, add a row of names above it"
            )
        rows, values, notes = rows[1:], values[1:], ["The first CSV row, 0, 1 and so on, was taken as headings."]
    # If the input has room for a column that was left out, that may be a feature after all.
    if not _fits(len(rows), len(columns), names, tensor) or 0 < tensor.size - len(columns) <= len(left_out):
        wanted = (
            f"each entry of the input {tensor.name!r} has {tensor.size:,}. Give a recording with an entry in each row"
            if slide
            else f"the input {tensor.name!r} is {format_shape(tensor.shape)}. Give a sample of {tensor.size:,} "
            "value(s) in each row, or whole windows with a step in each row"
        )
        raise ArenacError(
            f"{path} has {len(rows):,} row(s) of {len(columns):,} value(s), but {wanted}. "
            "Head a column of labels with 'label', and another that is no feature with 'time'"
            + (f". Left out: {', '.join(left_out)}. A feature needs numbers, and another heading" if left_out else "")
        )
    labels = None if label_column is None else _labels(path, rows, label_column, tensor.size // len(columns))
    if slide and labels and not has_windows:
        notes += [f"The labels of {path} change within the recording, so they were left out."] * (len(set(labels)) > 1)
        labels = labels[:1] if len(set(labels)) == 1 else None
    headings = tuple(names[at] for at in columns if names)
    return RawSamples(str(path), values, "table", labels, tuple(notes), headings, recordings=len(rows) * has_windows)


def _split_heading(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The headings, if there are any, and the rows of data. Titles may lie above the headings, and units below."""
    last, above, widest = rows[-1].cells, [], 0
    for cells in (row.cells for row in rows):
        if any(number(cell) is not None or _MISSING.fullmatch(cell) for cell in cells):
            is_title = bool(cells[0]) and number(cells[0]) is None and len(cells) < len(last)
            heads_index = not cells[0] and bool(last[0]) and (number(last[0]) or 0) % 1 == 0  # as pandas writes it
            is_heading = heads_index or _known_words(cells) or (cells[-1] == "y" and number(last[-1]) is not None)
            if not (is_title or is_heading) or widest >= len(last):
                break
        above.append(cells)
        widest = max(widest, len(cells))
    data = rows[len(above) :]
    if not data:
        raise ArenacError(f"{path} has no row of numbers")
    heading = max((cells for cells in above if len(cells) >= len(data[0].cells)), key=_known_words, default=[])
    width = len(heading or data[0].cells)
    if longer := next((row for row in data if len(row.cells) > width), None):
        raise ArenacError(f"{path}, line {longer.line} has {len(longer.cells)} cells, and those above have {width}")
    return heading, data


def _known_words(cells: list[str]) -> int:
    return sum(cell.lower() in LABEL_HEADINGS or identifies_rows(cell) for cell in cells if cell)


def _choose_columns(names: list[str], rows: list[Row], tensor: Tensor) -> tuple[list[int], int | None]:
    """The columns that hold the input's values, and the one that holds labels."""
    if not names:
        return sorted({at for row in rows for at, cell in enumerate(row.cells) if cell}), None
    label = next((names.index(name) for name in LABEL_HEADINGS if name in names), None)
    numeric = {at for row in rows for at, cell in enumerate(row.cells) if number(cell) is not None}
    columns = [at for at in sorted(numeric) if at != label and not identifies_rows(names[at])]
    # t may be a temperature and y an axis, so each is left out only if the columns do not fit with it.
    if "t" in names and not _fits(len(rows), len(columns), names, tensor):
        columns = [at for at in columns if names[at] != "t"]
    is_axis = "x" in names and tensor.size > 1
    if label is None and "y" in names and not is_axis and not _fits(len(rows), len(columns), names, tensor):
        label = names.index("y")
    return [at for at in columns if at != label], label


def _fits(height: int, width: int, names: list[str], tensor: Tensor) -> bool:
    """Whether a table is whole samples. A row holds the input's last axes, all of them, or one value."""
    if not height * width or height * width % tensor.size or tensor.size % width:
        return False
    if width in {math.prod(tensor.shape[axis:]) for axis in range(len(tensor.shape) + 1)}:
        return True
    # A flat input does not say how wide a step is, so the table must be one window, or show that rows are steps.
    is_flat = len(squeezed(*tensor.shape)) == 1
    return is_flat and (height * width == tensor.size or any(map(TIME_HEADING.fullmatch, names)))


@np.errstate(all="ignore")
def _may_be_headings(values: Array) -> bool:
    """Whether the first row is in order, as column numbers and wavelengths are, and is unlike the other rows."""
    steps, width = np.diff(values), values.shape[1]
    are_whole = np.asarray((values % 1 == 0).all(axis=1))
    are_in_order = np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))
    is_no_chance = width > 5 or (width > 2 and are_whole[0] and len(set(steps[0])) == 1)
    return bool(are_in_order[0]) and bool(
        (values[0] == np.arange(width)).all()
        or (are_whole[0] and not are_whole[1:].any())
        or (is_no_chance and not are_in_order[1:].any())
        or values[0].min() > 10 * abs(values[1:]).max()
    )


def _values(path: Path, rows: list[Row], columns: list[int]) -> Array:
    values = []
    for row in rows:
        values.append([number(row.cell(at)) for at in columns])
        if None in values[-1]:
            at = columns[values[-1].index(None)]
            raise ArenacError(f"{path}, line {row.line}, column {at + 1}: {row.cell(at)!r:.40} is not a number")
    # 1,234 is ambiguous unless another number shows that commas are decimal marks. If they are, so is 1.234.
    for mark, other, name in ((",", ".", "comma"), (".", ",", "point")):
        cells = ((row.line, row.cells[at]) for row in rows for at in columns)
        marked = [(line, cell) for line, cell in cells if mark in cell and other not in cell.rpartition(mark)[2]]
        if not marked:
            break
        if all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in marked):
            raise ArenacError(
                f"{path}, line {marked[0][0]}: the {name} in {marked[0][1]!r} may mark thousands or decimals. "
                "Write numbers with a decimal point, and without grouping"
            )
    return np.array(values)


def _labels(path: Path, rows: list[Row], column: int, rows_per_sample: int) -> list[str]:
    for position, row in enumerate(rows):
        first = rows[position - position % rows_per_sample]
        if row.cell(column) != first.cell(column):
            raise ArenacError(f"{path}, lines {first.line} and {row.line} are one sample, but their labels differ")
    return [row.cell(column) for row in rows[::rows_per_sample]]
