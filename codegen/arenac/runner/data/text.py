"""Reads rows of cells, as scripts, people and spreadsheets write them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from arenac.errors import ArenacError
from arenac.paths import decoded, read_at_most

MAX_TEXT_BYTES = 256 << 20
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([,. '\u202f])\d{3}(?:\2\d{3})*)(?!\2)[,.](\d+)")
"""Only a decimal mark of another kind shows that the first one groups thousands, as in 1.234,5."""
_COMMENT = re.compile(r"\s*#(?![^a-z\s]+?(?:[,;\t|]|$))")
"""A row that starts with a spreadsheet's #DIV/0! or #N/A is none."""
LABEL_HEADINGS = ("label", "labels", "class", "target", "category")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Each line that is neither blank nor a comment, with its number."""
    try:
        text = decoded(read_at_most(path, MAX_TEXT_BYTES))
    except OSError as error:
        raise ArenacError(f"cannot read {path}: {error.strerror}") from error
    if "\0" in text:
        raise ArenacError(f"{path} is not a text file. Save it as CSV in UTF-8")
    lines = enumerate(text.replace("\xa0", " ").replace("\N{MINUS SIGN}", "-").splitlines(), 1)
    return [(number, line) for number, line in lines if line.strip(' \t,;|"\x1a') and not _COMMENT.match(line)]


def read_rows(path: Path, splits_at_spaces: bool) -> list[Row]:
    """Commas separate cells unless the rows have something else that does. Then they are decimal commas."""
    lines = [(number, line) for number, line in read_lines(path) if not re.fullmatch(r'(?i)"?sep=."?', line)]
    if not lines:
        raise ArenacError(f"{path} is empty")
    typical = re.sub(r'"[^"]*"', '""', lines[len(lines) // 2][1]).strip()
    separator = next((each for each in ";\t|," if each in typical), None)
    if separator is None and splits_at_spaces:
        return [Row(number, [cell.strip('"') for cell in line.split()]) for number, line in lines]
    rows = []
    for number, line in lines:
        try:
            cells = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator or ",", skipinitialspace=True))
            ]
        except csv.Error as error:
            raise ArenacError(f"{path}, line {number}: {error}") from error
        while cells and not cells[-1]:
            cells.pop()
        rows.append(Row(number, cells))
    return [row for row in rows if row.cells]


def number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        if grouped := _GROUPED.fullmatch(cell):
            return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}")
        return float(cell.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(cell) else None
