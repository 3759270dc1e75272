"""Brings the generated files of all models up to date, or says how they differ from what is there."""

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arenac.compilation import Compilation
from arenac.emit import project_files, summary
from arenac.emit.runtime import HARDWARE_MODEL
from arenac.project.cube.drop import drop_in
from arenac.project.file import Project
from arenac.project.firmware import compile_project
from arenac.project.folder import project_change, stale_files, write_changes
from arenac.project.record import read_record
from arenac.support.text import printable

Files = Mapping[str, str | bytes]


@dataclass(frozen=True)
class Generation:
    models: list[dict[str, Any]]
    """The summary of each model's plan, as in net.json."""
    changed: list[str]
    """The files that were out of date. With `check` or `dry_run`, they still are."""
    diff: str = ""
    advice: str = ""
    replaced: Sequence[str] = ()
    """A sentence for each model that takes the place of another with the same name."""


def update_project(project: Project, *, force: bool, dry_run: bool, check: bool) -> Generation:
    jobs, firmware = project.jobs, compile_project(project)
    models = [summary(compilation) for compilation in firmware.compilations]
    replaced = list(_replaced(models, [firmware.cube.folder if firmware.cube else job.output for job in jobs]))
    if firmware.cube:
        result = drop_in(firmware.cube, firmware.compilations, dry_run=dry_run, force=force, check=check)
        return Generation(models, result.changed, result.diff, result.advice, replaced)
    folders = {job.output: each for job, each in zip(jobs, firmware.compilations, strict=True) if job.output}
    files = {folder: project_files(each) for folder, each in folders.items()}
    # Each folder gets the runtime files of all models, so that a build of them all can compile any one copy.
    union = {path: content for each in files.values() for path, content in each.items()}
    runtime = {path: content for path, content in union.items() if path.startswith(("runtime/", HARDWARE_MODEL))}
    files = {folder: dict(sorted((each | runtime).items())) for folder, each in files.items()}
    changed, diffs = [], []
    for folder, compilation in folders.items():
        comparable = _as_made_there(folder, compilation, files[folder])
        for path in stale_files(folder, comparable):
            changed.append((folder / path).as_posix())
            diffs += [_diff(folder, path, comparable.get(path))] if dry_run else []
    if not (dry_run or check):
        write_changes([project_change(path, each.options.name, files[path], force) for path, each in folders.items()])
    return Generation(models, changed, "".join(diffs), replaced=replaced)


def _replaced(models: Sequence[Mapping[str, Any]], folders: Sequence[Path | None]) -> Iterator[str]:
    for new, folder in zip(models, folders, strict=True):
        old = read_record(folder, new["name"]) if folder and (folder / f"{new['name']}.h").exists() else None
        if old and old.model_hash != new["model_hash"]:
            yield (
                f"{printable(new['model'])} replaces {printable(old.model)} ({printable(old.model_hash)}) as "
                f"{new['name']}. To keep both, give one of them another --name."
            )


def _as_made_there(folder: Path, compilation: Compilation, files: Files) -> Files:
    """Rewrites CMSIS-NN's path to the one in the folder's net.json, so that --check works on another PC."""
    if compilation.library is None:
        return files
    try:
        there = json.loads((folder / f"{compilation.options.name}.json").read_bytes())["cmsis_nn"]["folder"].split("/")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return files
    here = compilation.library.root.as_posix().split("/")
    while len(here) > 2 and len(there) > 2 and here[-1] == there[-1]:
        here, there = here[:-1], there[:-1]
    old, new = "/".join(here), "/".join(there)
    return {path: each.replace(old, new) if isinstance(each, str) else each for path, each in files.items()}


def _diff(folder: Path, path: str, new: str | bytes | None) -> str:
    """A unified diff of one file. Tests and tables of numbers are only listed by name."""
    file = folder / path
    is_table = path.startswith("test/") or path.endswith((".json", "_weights.c", "_self_test.c"))
    if is_table or not isinstance(new, str) or not file.is_file():
        return f"{'removed' if new is None else 'changed' if file.exists() else 'new'}: {file.as_posix()}\n"
    old = file.read_text(encoding="utf-8", errors="replace")
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), file.as_posix(), file.as_posix()))
