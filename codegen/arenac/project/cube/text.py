"""Reads and edits the user's text files, keeping every byte that is not arenac's."""

import re
from pathlib import Path

from arenac.support.errors import ArenacError
from arenac.support.paths import read_at_most
from arenac.support.seal import BLANK_SEAL, sealed

FOLDER = "arenac"
"""The source folder that a drop-in adds."""
MAX_FILE_BYTES = 4 << 20

_BEGIN, _END = f"arenac begin: generated, so put your own lines outside. {BLANK_SEAL}", "arenac end"
_MARK = re.compile(r"^[ \t]*(?:/\*|#) arenac (begin|end)\b.*\n?", re.MULTILINE)
_C_COMMENT = re.compile(
    r"""'\\?"'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?"""
    r"|(?<=[\w*])/\*[\w*]{0,64}\.(?:c\.)?(?:o|obj|a)\b"  # a linker script's pattern, as in Src/*.o
    r"|(/\*.*?(?:\*/|\Z)|//[^\n]*)",
    re.DOTALL,
)
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)


def read(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Reads a text file. Bytes that are not UTF-8, such as a comment in GBK, survive until encode()."""
    try:
        content = read_at_most(path, limit)
    except OSError as error:
        raise ArenacError(f"cannot read {path}: {error.strerror}") from error
    if b"\0" in content:
        raise ArenacError(f"{path} is not a text file that ST's tools read: it is damaged, or in UTF-16. Restore it")
    text = content.decode("utf-8", "surrogateescape")
    if conflict := _CONFLICT.search(text):
        raise ArenacError(f"{path}, line {line_number(text, conflict.start())}: resolve this conflict from a merge")
    return text


def found_here(path: Path, folder: Path) -> Path:
    """Maps a missing path from another PC to the file in `folder` that shares the longest ending with it."""
    is_elsewhere = not path.is_relative_to(folder) or any(":" in part for part in path.parts[1:])
    if path.is_file() or not is_elsewhere:
        return path
    tails = (folder.joinpath(*path.parts[first:]) for first in range(1, len(path.parts)))
    return next((tail for tail in tails if tail.is_file()), path)


def line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def newline(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def without_c_comments(text: str) -> str:
    """Replaces comments with spaces, so that offsets do not change."""
    return _C_COMMENT.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)


def blocks(path: Path, text: str) -> list[str]:
    """The current text of each block that insert_block() added, with its begin and end comments."""
    return [text[start:end] for start, end in _spans(path, text)]


def without_blocks(path: Path, text: str) -> str:
    """The file as it was before insert_block()."""
    for start, end in reversed(_spans(path, text)):
        text = text[:start] + text[end:]
    return text


def _spans(path: Path, text: str) -> list[tuple[int, int]]:
    marks = list(_MARK.finditer(text))
    if [mark[1] for mark in marks] != ["begin", "end"] * (len(marks) // 2):
        raise ArenacError(f"{path}: the comments 'arenac begin' and 'arenac end' do not pair up. Delete that block")
    return [(begin.start(), end.end()) for begin, end in zip(marks[::2], marks[1::2], strict=True)]


def insert_block(text: str, offset: int, body: str, comment: str = "# {}", indent: str = "") -> str:
    """Inserts `body` at `offset`, on lines of its own, between the comments `arenac begin` and `arenac end`."""
    line_start = text.rfind("\n", 0, offset) + 1
    starts_line = not text[line_start:offset].strip()
    offset = line_start if starts_line else offset
    lines = [comment.format(_BEGIN), *body.strip("\n").split("\n"), comment.format(_END)]
    block = sealed("".join((indent + line).rstrip() + newline(text) for line in lines).encode()).decode()
    return text[:offset] + ("" if starts_line else newline(text)) + block + text[offset:]
