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
        reason = path.exists() and path.stat().st_size and _reason_to_keep(path, mark, ", and is not such a report")
    except OSError as error:
        raise ArenacError(f"cannot read {path}, which the report would replace: {error.strerror}") from error
    if reason:
        raise ArenacError(f"{path} {reason}. Choose another name, or add --force")


def write_report(path: Path, page: str, force: bool) -> None:
    try:
        target = user_path(path)
        if target.exists() and not target.is_file():
            raise ArenacError(f"--html: {path} is a folder or a device. Name a file, such as report.html")
        if (
            target.exists()
            and not force
            and (reason := _reason_to_keep(target, _HTML_MARK, " and is not an arenac report"))
        ):
            raise ArenacError(
                f"--html: {path} {reason}.\n  Nothing was written. Choose another name, or replace it with --force."
            )
        write_file(target, sealed(page.encode()))
    except OSError as error:
        raise ArenacError(f"--html: cannot write {path}: {error.strerror}. Nothing was changed") from error


def _reason_to_keep(path: Path, mark: re.Pattern[bytes], if_foreign: str) -> str | None:
    with path.open("rb") as file:
        if not mark.search(head := file.read(_HEAD_BYTES)):
            return f"exists{if_foreign}"
        return "was edited since arenac wrote it" if is_edited(head + file.read()) else None
