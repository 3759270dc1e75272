"""Changes a set of files atomically.

New files are written to a staging folder, and then renamed into place. If a rename fails, the others are undone, and
signals are deferred until the end. SIGKILL can still interrupt the renames, but their order makes that harmless: old
files are moved out before their ledger changes, and new ones are moved in after it.

So the ledger is always true, and a project may lack files but never mixes two generations. A file outside any ledger is
replaced in one step. Files and folders are synced between the steps, so a power cut does no more harm than SIGKILL.
"""

import logging
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from arenac.support.paths import real_path
from arenac.support.seal import has_seal, is_edited

LEDGER = ".arenac-files.json"
"""Lists what arenac wrote, with digests, so that it can tell its own files from the user's."""
STAGING = ".arenac-staging-"
_ABANDONED_SECONDS = 600
"""The age at which a leftover staging folder is deleted. A younger one may belong to another process."""


@dataclass(frozen=True)
class Change:
    folder: Path
    written: Mapping[str, bytes]
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class _Staged:
    path: Path
    new: Path | None
    old: Path
    """Where the replaced file is kept until the change is complete."""


def backup_names(name: str) -> Iterator[str]:
    return (f"{name}.arenac-backup" + (f"-{number}" if number > 1 else "") for number in count(1))


def write_file(path: Path, content: bytes, keeps_backup: bool = False) -> None:
    """Replaces one file atomically. If `keeps_backup`, or if the content is sealed, an edited file is backed up."""
    target = real_path(path)  # renaming onto a link would replace the link, and not its file
    old = target.read_bytes() if (keeps_backup or has_seal(content)) and target.is_file() else b""
    backups = {}
    if old not in (b"", content) and (not has_seal(old) or is_edited(old)):
        backups[next(name for name in backup_names(target.name) if not os.path.lexists(target.parent / name))] = old
    apply([Change(target.parent, backups | {target.name: content})])
    for name in backups:
        logging.getLogger("arenac").warning("The earlier %s is kept as %s", path, name)


def apply(changes: Sequence[Change]) -> None:
    with _signals_held(), ExitStack() as undo:
        stagings: list[Path] = []
        files: list[_Staged] = []
        for change in (each for each in changes if each.written or each.removed):
            _make_folders([change.folder / path for path in (*change.written, *change.removed)], undo)
            _remove_abandoned(change.folder)
            stagings.append(Path(tempfile.mkdtemp(prefix=STAGING, dir=change.folder)))
            undo.callback(_discard, stagings[-1], files)
            files += _stage(change, stagings[-1])
        _exchange(files, undo)
        undo.pop_all()
        for staging in stagings:
            shutil.rmtree(staging, ignore_errors=True)
        emptied = {each.folder / up for each in changes for path in each.removed for up in Path(path).parents[:-1]}
        for folder in sorted(emptied, reverse=True):
            _remove_if_empty(folder)


@contextmanager
def _signals_held() -> Iterator[None]:
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    arrived: list[int] = []
    handlers = {number: handler for number in numbers if (handler := signal.getsignal(number)) is not None}
    try:
        for number in handlers:
            signal.signal(number, lambda which, _: arrived.append(which))
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in arrived:
            signal.raise_signal(number)


def _make_folders(files: Sequence[Path], undo: ExitStack) -> None:
    for folder in sorted({parent for file in files for parent in file.parents}):
        if not folder.exists():
            undo.callback(_remove_if_empty, folder)
            folder.mkdir(exist_ok=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _discard(staging: Path, files: Sequence[_Staged]) -> None:
    """Deletes the staging folder after a failure, unless it has the only copy of a file."""
    if not any(os.path.lexists(file.old) and not os.path.lexists(file.path) for file in files):
        shutil.rmtree(staging, ignore_errors=True)


def _remove_abandoned(folder: Path) -> None:
    for staging in folder.glob(f"{STAGING}*"):
        with suppress(OSError):
            if time.time() - staging.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(staging)


def _stage(change: Change, staging: Path) -> Iterator[_Staged]:
    for number, name in enumerate([*change.written, *change.removed]):
        path, new = change.folder / name, staging / f"new-{number}" if name in change.written else None
        if new:
            new.write_bytes(change.written[name])
            with new.open("r+b") as file:
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, new)
        yield _Staged(path, new, staging / f"old-{number}")


def _exchange(files: Sequence[_Staged], undo: ExitStack) -> None:
    ledgers = [file for file in files if file.path.name == LEDGER]
    others = [file for file in files if file.path.name != LEDGER]
    for file in others:
        is_covered = any(ledger.path.parent in file.path.parents for ledger in ledgers)
        if (is_covered or file.new is None) and os.path.lexists(file.path):
            undo.callback(_put_back, file)
            file.path.replace(file.old)
    _flush_folders(others)
    for group in (ledgers, others):
        for file in group:
            _put_in_place(file, undo)
        _flush_folders(group)


def _put_in_place(file: _Staged, undo: ExitStack) -> None:
    if file.new:
        if os.path.lexists(file.path):
            shutil.copy2(file.path, file.old, follow_symlinks=False)
            undo.callback(_put_back, file)
        else:
            undo.callback(file.path.unlink, missing_ok=True)
        file.new.replace(file.path)


def _flush_folders(files: Iterable[_Staged]) -> None:
    for folder in {file.path.parent for file in files}:
        with suppress(OSError):  # Windows and some network drives cannot flush a folder
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _put_back(file: _Staged) -> None:
    if os.path.lexists(file.old):
        file.old.replace(file.path)
