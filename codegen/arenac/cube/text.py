"""Reads and edits the user's text files, keeping every byte that is not arenac's."""

import codecs
import re
from pathlib import Path

from arenac.errors import ArenacError
from arenac.paths import read_at_most

FOLDER = "arenac"
"""The source folder that a drop-in adds."""
MAX_FILE_BYTES = 4 << 20

_BEGIN, _END = "arenac begin: generated, and replaced by the next arenac generate", "arenac end"
_MARK = re.compile(r"^[ \t]*(?:/\*|#) arenac (begin|end)\b.*\n?", re.MULTILINE)
_C_COMMENT = re.compile(
    r"""'\\?"'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?"""
    r"|(?<=[\w*])/\*[\w*]{0,64}\.(?:c\.)?(?:o|obj|a)\b"  # a linker script's pattern, as in Src/*.o
    r"|(/\*.*?(?:\*/|\Z)|//[^\n]*)",
    re.DOTALL,
)
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


def read(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Bytes that are not UTF-8, such as a comment in GBK, come back out of encode() as they were."""
    try:
        content = read_at_most(path, limit)
    except OSError as error:
        raise ArenacError(f"cannot read {path}: {error.strerror}") from error
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ArenacError(f"{path} is in UTF-16, which ST's tools do not read either: save it as UTF-8")
    if b"\0" in content:
        raise ArenacError(f"{path} is damaged, or is not a text file. Restore it")
    text = content.decode("utf-8", "surrogateescape")
    if conflict := _CONFLICT.search(text):
        raise ArenacError(f"{path}, line {line_number(text, conflict.start())}: resolve this conflict from a merge")
    return text


def line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def without_c_comments(text: str) -> str:
    """Offsets stay as they were."""
    return _C_COMMENT.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)


def without_blocks(path: Path, text: str) -> str:
    """The file as it was before insert_block()."""
    marks = list(_MARK.finditer(text))
    if [mark[1] for mark in marks] != ["begin", "end"] * (len(marks) // 2):
        raise ArenacError(f"{path}: the comments 'arenac begin' and 'arenac end' do not pair up. Delete that block")
    starts = [0, *(end.end() for end in marks[1::2])]
    ends = [*(begin.start() for begin in marks[::2]), len(text)]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def insert_block(text: str, offset: int, body: str, comment: str = "# {}", indent: str = "") -> str:
    """On lines of its own: above the line of `offset`, if only blanks lead up to that."""
    line_start = text.rfind("\n", 0, offset) + 1
    starts_line = not text[line_start:offset].strip()
    offset = line_start if starts_line else offset
    lines = [comment.format(_BEGIN), *body.strip("\n").split("\n"), comment.format(_END)]
    block = "".join((indent + line).rstrip() + newline(text) for line in lines)
    return text[:offset] + ("" if starts_line else newline(text)) + block + text[offset:]
