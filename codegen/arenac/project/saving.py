"""Writes single files, such as reports, atomically and never over the user's work."""

import os
import re
from pathlib import Path

from arenac.project.writing import write_file
from arenac.report.html.page import GENERATOR
from arenac.support.errors import ArenacError
from arenac.support.paths import user_path
from arenac.support.seal import is_edited, sealed

_HTML_MARK = re.compile(f'<meta name="generator" content="{GENERATOR}">'.encode())
_HEAD_BYTES = 256


def require_writable(path: Path) -> None:
    """Refuses a path that cannot be written, so that a command fails before its long work and not after."""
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


def require_replaceable(path: Path, mark: re.Pattern[bytes]) -> None:
    """Refuses to replace anything but an unedited report that starts with `mark`, or an empty file as mktemp leaves."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            is_foreign = head and not mark.search(head)
            if is_foreign or is_edited(head + file.read()):
                reason = "exists, and is not such a report" if is_foreign else "was edited since arenac wrote it"
                raise ArenacError(f"{path} {reason}. Nothing was written. Choose another name, or add --force")
    except FileNotFoundError:
        return
    except OSError as error:
        raise ArenacError(f"cannot read {path}, which the report would replace: {error.strerror}") from error


def write_report(path: Path, page: str, force: bool) -> None:
    target = user_path(path)
    require_writable(target)
    if not force:
        require_replaceable(target, _HTML_MARK)
    save(target, sealed(page.encode()))
