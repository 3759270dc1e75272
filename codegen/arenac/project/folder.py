"""Tells arenac's files in a folder from the user's, and works out what to write and to remove."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from arenac.project.writing import LEDGER, STAGING, Change, apply
from arenac.support.errors import ArenacError
from arenac.support.text import printable

_SAVED_BY_THE_IDE = (".project", ".cproject")


def digest(content: bytes) -> str:
    """The SHA-256 of a file, ignoring line endings, which git may change."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def as_bytes(files: Mapping[str, str | bytes]) -> dict[str, bytes]:
    return {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}


@dataclass(frozen=True)
class Update:
    """What it takes to bring a folder up to date."""

    changed: dict[str, bytes]
    obsolete: list[str]
    foreign: list[str]
    """Files that would be overwritten, though the user edited or created them."""


def compare(folder: Path, contents: Mapping[str, bytes], earlier: Mapping[str, str]) -> Update:
    """Compares a folder with its new contents. `earlier` has the digests of what arenac wrote last time."""
    earlier = {path: each for path, each in earlier.items() if path in contents or _is_removable(folder, path)}
    present = {path: _found(folder / path) for path in {*contents, *earlier} if os.path.lexists(folder / path)}
    kept = [path for path in _SAVED_BY_THE_IDE if path in present and path in contents]
    present |= {path: earlier[path] for path in kept if earlier.get(path) == digest(contents[path])}
    changed = {path: content for path, content in contents.items() if present.get(path) != digest(content)}
    obsolete = [path for path in earlier if path not in contents and present.get(path) == earlier[path]]
    replaced = [path for path in changed if path in present]
    foreign = [path for path in replaced if present[path] != earlier.get(path) or (folder / path).is_symlink()]
    return Update(changed, obsolete, foreign)


def _found(path: Path) -> str:
    """The digest of an existing file, or "" for a dangling link."""
    if path.exists() and not path.is_file():
        raise ArenacError(f"cannot write {path}: it is a folder or a device. Move it away. Nothing was changed")
    return digest(path.read_bytes()) if path.exists() else ""


def stays_inside(path: str) -> bool:
    """Whether a relative path stays inside its folder, also on Windows, which drops trailing dots and spaces."""
    return all(part.strip(". ") for part in path.split("/")) and not {":", "\\", "\0"} & set(path)


def _is_removable(folder: Path, path: str) -> bool:
    """Whether a path in the ledger is a regular file inside the folder, and not reached through a link."""
    if not stays_inside(path) or not os.path.isfile(folder / path):  # noqa: PTH113 (Path's raises for a long name)
        return False
    return (folder / path).resolve() == folder.resolve() / path


@contextmanager
def reporting_failures(*folders: Path) -> Iterator[None]:
    """Turns an OSError into a message that names the file."""
    try:
        yield
    except OSError as error:
        named = (name for name in (error.filename, error.filename2) if name and STAGING not in str(name))
        place = next(named, " and ".join(map(str, folders)))
        raise ArenacError(f"cannot write {place}: {error.strerror}. Nothing was changed") from error


def stale_files(folder: Path, files: Mapping[str, str | bytes]) -> list[str]:
    """The paths that write_project() would write or remove."""
    with reporting_failures(folder):
        update = compare(folder, as_bytes(files), _read_ledger(folder)[1])
    return sorted([*update.changed, *update.obsolete])


def project_change(folder: Path, name: str, files: Mapping[str, str | bytes], force: bool) -> Change:
    """Works out what to write and remove in an output folder. Without `force`, it refuses to lose edits."""
    contents = as_bytes(files)
    digests = {path: digest(content) for path, content in contents.items()}
    ledger = {LEDGER: (json.dumps({"name": name, "files": digests}, indent=1) + "\n").encode()}
    with reporting_failures(folder):
        earlier_name, earlier = _read_ledger(folder)
        if earlier_name not in (None, name) and not force:
            raise ArenacError(
                f"{folder} holds the model '{printable(str(earlier_name))}'. Give each model a folder of its own, "
                "or replace that one with --force"
            )
        update = compare(folder, contents, earlier)
        if update.foreign and not force:
            raise ArenacError(
                f"these files in {folder} were edited, or are not arenac's: {', '.join(update.foreign)}\n"
                "  Nothing was written. Move them away, choose another folder with -o, or replace them with --force."
            )
        return Change(folder, update.changed | compare(folder, ledger, {}).changed, update.obsolete)


def write_project(folder: Path, name: str, files: Mapping[str, str | bytes], force: bool = False) -> None:
    write_changes([project_change(folder, name, files, force)])


def write_changes(changes: Sequence[Change]) -> None:
    with reporting_failures(*(change.folder for change in changes)):
        apply(changes)


def _read_ledger(folder: Path) -> tuple[str | None, dict[str, str]]:
    """The model's name and the digests of its files. A missing or damaged ledger gives None and no files."""
    if not (folder / LEDGER).is_file():
        return None, {}
    try:
        ledger = json.loads((folder / LEDGER).read_bytes())
        return ledger["name"], dict(ledger["files"].items())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None, {}
