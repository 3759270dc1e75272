"""Opens data files, within limits."""

import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from arenac.support.errors import ArenacError
from arenac.support.units import format_bytes

MAX_BYTES = 1 << 30


def require_within_limit(count: int, what: str) -> None:
    if count > MAX_BYTES:
        raise ArenacError(
            f"the size of {what} exceeds the limit of {format_bytes(MAX_BYTES)}: run the samples in parts"
        )


@contextmanager
def decoding(path: Path, fault: str = "it is damaged or cut short") -> Iterator[BinaryIO]:
    """Opens a file for a library, and turns whatever that raises on damaged bytes into one message."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ArenacError(f"cannot read {path}: it is a folder, a pipe or a device. Name a file")
        file = path.open("rb")
    except OSError as error:
        raise ArenacError(f"cannot read {path}: {error.strerror}") from error
    with file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield file
        except ArenacError:
            raise
        except Exception as error:
            raise ArenacError(f"cannot read {path}: {fault}") from error
