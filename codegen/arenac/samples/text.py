"""Reads lines, cells and numbers, as scripts, people and spreadsheets write them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from arenac.support.errors import ArenacError
from arenac.support.paths import read_at_most

MAX_TEXT_BYTES = 256 << 20
LABEL_HEADINGS = ("label", "labels", "class", "target", "category")
TIME_HEADING = re.compile(r"(date|(date ?)?time([ _]?stamp)?)( ?[(\[\uff08].*|[ _/][mnu]?s(ec)?)?|t[ _/(\[]+m?s[)\]]?")
INDEX_HEADING = re.compile(r"|unnamed: \d+|index")
_NAME_HEADING = re.compile(r"id|name|file([ _]?name)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([,. '\xa0\u202f])\d{3}(?:\2\d{3})*)(?!\2)[,.](\d+)")
"""A number with grouped thousands and a different decimal mark, such as 1.234,5."""
_COMMENT = re.compile(r'\s*#(?![^a-z\s]+?(?:[,;\t|]|$))|"?sep=."?$')
"""A comment line or Excel's sep= line, but not a row that starts with #DIV/0! or #N/A."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, with comments made blank."""
    try:
        text = read_at_most(path, MAX_TEXT_BYTES).decode("utf-8-sig", "replace")
    except OSError as error:
        raise ArenacError(f"cannot read {path}: {error.strerror}") from error
    if "\0" in text:
        raise ArenacError(f"{path} is not text in UTF-8. Save it as that, which Excel calls CSV UTF-8")
    return ["" if _COMMENT.match(line) or line.isspace() else line.strip(" ") for line in text.splitlines()]


def read_rows(path: Path, default_separator: str) -> list[Row]:
    """Parses a table, guessing its separator. Empty cells at the end of a row are dropped."""
    lines = read_lines(path)
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(filter(None, lines))).split("\n")
    separator = next((each for each in ";\t|," if each in unquoted[len(unquoted) // 2]), default_separator)
    reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), []
    try:
        for cells in filter(None, reader):
            width = max((at for at, cell in enumerate(cells, 1) if cell.strip()), default=0)
            rows.append(Row(reader.line_num, [cell.strip() for cell in cells[:width]]))
    except csv.Error as error:
        raise ArenacError(f"{path}, line {reader.line_num} is not CSV: {error}") from error
    while rows and not rows[-1].cells:
        rows.pop()
    if not rows:
        raise ArenacError(f"{path} is empty")
    return rows


def identifies_rows(heading: str) -> bool:
    """Whether the column under a heading holds each row's index, name or time."""
    return any(pattern.fullmatch(heading.lower()) for pattern in (INDEX_HEADING, _NAME_HEADING, TIME_HEADING))


def number(cell: str) -> float | None:
    cell = cell.replace("\N{MINUS SIGN}", "-")
    try:
        return float(cell)
    except ValueError:
        if grouped := _GROUPED.fullmatch(cell):
            return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3]}")
        return float(cell.replace(",", ".")) if _DECIMAL_COMMA.fullmatch(cell) else None
