"""Writes the report whole or not at all, and never over a file of the user's."""

from pathlib import Path

from arenac.project.seal import is_edited, sealed
from arenac.project.writing import write_file
from arenac.support.errors import ArenacError
from arenac.support.paths import user_path

GENERATOR = "arenac report"
_MARK = f'<meta name="generator" content="{GENERATOR}">'.encode()
_HEAD_BYTES = 256


def write_report(path: Path, page: str, force: bool) -> None:
    try:
        target = user_path(path)
        if target.exists() and not target.is_file():
            raise ArenacError(f"--html: {path} is a folder or a device. Name a file, such as report.html")
        if target.exists() and not force and (reason := _reason_to_keep(target)):
            raise ArenacError(
                f"--html: {path} {reason}.\n  Nothing was written. Choose another name, or replace it with --force."
            )
        write_file(target, sealed(page.encode()))
    except OSError as error:
        raise ArenacError(f"--html: cannot write {path}: {error.strerror}. Nothing was changed") from error


def _reason_to_keep(path: Path) -> str | None:
    with path.open("rb") as file:
        if _MARK not in (head := file.read(_HEAD_BYTES)):
            return "exists and is not an arenac report"
        return "was edited since arenac wrote it" if is_edited(head + file.read()) else None
