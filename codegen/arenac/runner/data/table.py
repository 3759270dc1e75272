"""Reads samples from CSV."""

import math
import re
from pathlib import Path

import numpy as np

from arenac.errors import ArenacError
from arenac.graph import Array, Tensor
from arenac.runner.data.part import Numbers, Part
from arenac.runner.data.text import LABEL_HEADINGS, Row, number, read_rows
from arenac.units import format_shape

_IGNORED_HEADINGS = ("", "id", "index", "unnamed: 0", "time", "timestamp", "file", "filename", "name")
_MOST_ROWS_BEFORE_DATA = 20
_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_MISSING = re.compile(r"#[A-Z/0]+[!?]?|N/?A|NULL|null|None")


def read_table(path: Path, tensor: Tensor) -> Part:
    rows = read_rows(path, splits_at_spaces=True)
    start = _first_data_row(path, rows)
    width = len(rows[start].cells)
    heading, rows = _heading(rows[:start], width), rows[start:]
    for row in rows:
        if len(row.cells) != width:
            raise ArenacError(
                f"{path}, line {row.line} has {len(row.cells)} cells, and line {rows[0].line} has {width}"
            )
    names = [name.lower() for name in heading] if heading else [""] * width
    label_column = _label_column(names, tensor)
    columns = [i for i in range(width) if i != label_column and any(row.cells[i] for row in rows)]
    notes = []
    if heading and not _is_row_width(len(columns), tensor):
        surplus = [i for i in columns if names[i] in _IGNORED_HEADINGS or all(number(r.cells[i]) is None for r in rows)]
        columns = [i for i in columns if i not in surplus]
        notes += [f"Left out the CSV column {heading[i]!r}." for i in surplus]
    if not start and _counts_columns(rows[0].cells):
        notes.append(
            "The first CSV row counts the columns from 0, and was read as data. If it is a heading, remove it."
        )
    _require_shape(path, len(rows), len(columns), tensor)
    labels = None if label_column is None else _labels(path, rows, label_column, tensor.size // len(columns))
    headings = tuple(names[column] for column in columns)
    return Part(str(path), _values(path, rows, columns), Numbers.TEXT, labels, notes, headings)


def _first_data_row(path: Path, rows: list[Row]) -> int:
    """Titles and headings come before it. A row of numbers with a slip in it is data, so that the slip is reported."""
    middle = rows[len(rows) // 2] if _count_numbers(rows[len(rows) // 2]) else rows[-1]
    typical = _count_numbers(middle)
    for position, row in enumerate(rows[:_MOST_ROWS_BEFORE_DATA]):
        count = _count_numbers(row)
        is_title = not count or (count < len(row.cells) and 2 * count < typical)
        has_slips = len(row.cells) == len(middle.cells) and (number(row.cells[0]) is not None or _has_only_gaps(row))
        if (has_slips or not is_title) and not _is_numbered_heading(row, rows[position + 1 : position + 2]):
            return position
    raise ArenacError(f"{path} has no row of numbers among its first {_MOST_ROWS_BEFORE_DATA}")


def _heading(rows: list[Row], width: int) -> list[str]:
    """A title may lie above it, and units below."""
    fitting = [row.cells for row in rows if len(row.cells) == width]
    known = {*LABEL_HEADINGS, *_IGNORED_HEADINGS} - {""}
    return max(reversed(fitting), key=lambda cells: len(known & {cell.lower() for cell in cells}), default=[])


def _has_only_gaps(row: Row) -> bool:
    return all(_MISSING.fullmatch(cell) or number(cell) is not None for cell in row.cells)


def _count_numbers(row: Row) -> int:
    return sum(number(cell) is not None for cell in row.cells)


def _counts_columns(cells: list[str]) -> bool:
    return len(cells) > 2 and cells == [str(column) for column in range(len(cells))]


def _is_numbered_heading(row: Row, following: list[Row]) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on."""
    numbered = [cell for cell in row.cells if cell.lower() not in (*_IGNORED_HEADINGS, *LABEL_HEADINGS, "y")]
    if not following or not _counts_columns(numbered):
        return False
    return numbered != row.cells or any(re.search("[.,]", cell) for cell in following[0].cells)


def _label_column(names: list[str], tensor: Tensor) -> int | None:
    """A column y is an axis of a sensor, unless it is one too many."""
    headings = LABEL_HEADINGS if _is_row_width(len(names), tensor) or "z" in names else (*LABEL_HEADINGS, "y")
    return next((names.index(heading) for heading in headings if heading in names), None)


def _is_row_width(width: int, tensor: Tensor) -> bool:
    """A row holds the last axes of the input, all of them, or one value."""
    return width in {math.prod(tensor.shape[axis:]) for axis in range(len(tensor.shape) + 1)}


def _require_shape(path: Path, height: int, width: int, tensor: Tensor) -> None:
    if not _is_row_width(width, tensor) or height * width % tensor.size:
        hint = " Head a column of labels with 'label'." if width == tensor.size + 1 else ""
        raise ArenacError(
            f"{path} has {height:,} row(s) of {width:,} value(s), but the input {tensor.name!r} is "
            f"{format_shape(tensor.shape)}. Give one sample of {tensor.size:,} value(s) in each row.{hint}"
        )


def _values(path: Path, rows: list[Row], columns: list[int]) -> Array:
    values = np.empty((len(rows), len(columns)))
    for position, row in enumerate(rows):
        cells = [row.cells[column] for column in columns]
        numbers = [number(cell) for cell in cells]
        if None in numbers:
            column = columns[numbers.index(None)]
            raise ArenacError(
                f"{path}, line {row.line}, column {column + 1}: {row.cells[column]!r:.40} is not a number"
            )
        values[position] = numbers
    _require_clear_marks(path, rows, columns)
    return values


def _require_clear_marks(path: Path, rows: list[Row], columns: list[int]) -> None:
    """1,234 needs another number to show that commas are decimal ones. Beside those, so does 1.234."""
    for mark, other, name in ((",", ".", "comma"), (".", ",", "point")):
        cells = ((row.line, row.cells[column]) for row in rows for column in columns)
        marked = [(line, cell) for line, cell in cells if mark in cell and other not in cell.rpartition(mark)[2]]
        if not marked:
            return
        if all(_LIKE_THOUSANDS.fullmatch(cell) for _, cell in marked):
            line, cell = marked[0]
            raise ArenacError(
                f"{path}, line {line}: the {name} in {cell!r} may mark thousands or decimals. "
                "Write numbers with a decimal point, and without grouping"
            )


def _labels(path: Path, rows: list[Row], column: int, rows_per_sample: int) -> list[str]:
    for position, row in enumerate(rows):
        first = rows[position - position % rows_per_sample]
        if row.cells[column] != first.cells[column]:
            raise ArenacError(
                f"{path}, lines {first.line} and {row.line} belong to one sample, but their labels differ"
            )
    return [row.cells[column] for row in rows[::rows_per_sample]]
