"""Formats values and users' text as C."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from arenac.graph import Array
from arenac.support.c_literals import c_float
from arenac.support.text import printable

WIDTH = 120
_TYPES = {"float32": "float", "bool": "bool"}
_MEMBER_ROOM = WIDTH - 13


def c_type(type_name: str) -> str:
    return _TYPES.get(type_name, f"{type_name}_t")


def comment(text: str) -> str:
    """Escapes text for a C or linker comment, so that it cannot end it, nest another or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text).replace("\\", "/ "))


def wrap(items: Iterable[str], column: int) -> str:
    """Joins items with commas, wrapping lines and indenting them to `column`."""
    lines = [""]
    for item in items:
        if lines[-1] and column + len(lines[-1]) + len(item) + 4 > WIDTH:
            lines.append("")
        lines[-1] += f" {item}," if lines[-1] else f"{item},"
    return f"\n{' ' * column}".join(lines).removesuffix(",")


def initializer(value: Any, room: int = WIDTH - 8) -> str:
    """A C initialiser. One that does not fit in `room` columns gets a line for each member."""
    if isinstance(value, Mapping):
        members = [f".{key} = {initializer(member, _MEMBER_ROOM - len(key))}" for key, member in value.items()]
    elif isinstance(value, list | tuple):
        members = [initializer(member, _MEMBER_ROOM) for member in value]
    else:
        return str(value).lower() if isinstance(value, bool) else str(value)
    line = f"{{{', '.join(members)}}}"
    if len(line) <= room and "\n" not in line:
        return line
    return "{\n" + "".join("    " + member.replace("\n", "\n    ") + ",\n" for member in members) + "}"


def values(array: Array) -> str:
    """Formats an array's elements as the body of a C initialiser. Packed words are hexadecimal."""
    array = array.ravel()
    if array.dtype.kind == "f":
        texts = [f"{c_float(value)}," for value in array]
        return "\n".join("    " + " ".join(texts[start : start + 6]) for start in range(0, len(texts), 6))
    forms = {"uint32": ("0x%08Xu,", 8), "int32": ("%d,", 9), "int64": ("%d,", 5), "int16": ("%d,", 14)}
    form, per_line = forms.get(array.dtype.name, ("%d,", 16))
    lines = []
    for start in range(0, array.size, per_line):
        row = array[start : start + per_line].tolist()
        lines.append("    " + " ".join([form] * len(row)) % tuple(row))
    return "\n".join(lines).replace("-2147483648,", "INT32_MIN,").replace(f"{-(2**63)},", "INT64_MIN,")


def with_comments(lines: Iterable[tuple[str, str]]) -> list[str]:
    """Appends a comment to each statement, aligned in one column."""
    pairs = list(lines)
    column = max((len(code) for code, note in pairs if note and len(code) <= 78), default=0)
    return [f"{code:<{column}} /* {note} */" if note else code for code, note in pairs]
