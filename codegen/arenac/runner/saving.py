"""Writes single files, whole or not at all."""

import os
from pathlib import Path

from arenac.project.writing import write_file
from arenac.support.errors import ArenacError


def require_writable(path: Path) -> None:
    """To be called before the long work whose result goes there."""
    try:
        if path.exists() and not path.is_file():
            raise ArenacError(f"cannot write {path}: it is a folder or a device. Name a file")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise ArenacError(f"cannot write {path}: {error.strerror}") from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ArenacError(f"cannot write {path}: {folder} is not a folder that you may write to")


def save(path: Path, content: bytes, keeps_backup: bool = False) -> None:
    try:
        write_file(path, content, keeps_backup)
    except OSError as error:
        raise ArenacError(f"cannot write {path}: {error.strerror}") from error
