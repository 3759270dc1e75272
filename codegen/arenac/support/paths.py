"""Finds and reads the files that users name, whatever lies at those paths."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def user_path(name: str | Path) -> Path:
    """With ~ expanded. Path.expanduser() raises for a file such as ~old.csv."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def real_path(path: Path) -> Path:
    """Path.resolve() raises for a link that leads to itself."""
    return Path(os.path.realpath(path))


def as_text(name: str) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """A pipe that nobody writes to is empty, and is no hang."""
    no_wait = getattr(os, "O_NONBLOCK", 0)
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | no_wait)) as file:
        if no_wait:
            os.set_blocking(file.fileno(), True)
        yield file


def read_at_most(path: Path, limit: int) -> bytes:
    """Raises OSError above the limit, which is whole KiB."""
    with opened(path) as file:
        if os.fstat(file.fileno()).st_size <= limit and len(content := file.read(limit + 1)) <= limit:
            return content
    amount = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
    raise OSError(errno.EFBIG, f"it is larger than the limit of {amount}", str(path))
