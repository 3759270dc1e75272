"""Writes projects, or says how they differ from what is there."""

import difflib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from arenac.api.projects import compile_project
from arenac.compilation import Compilation
from arenac.emit import project_files, summary
from arenac.emit.c_text import printable
from arenac.options import merge_options
from arenac.project.cube.drop import drop_in
from arenac.project.file import DEFAULT_NAME, Job, Project, read_project
from arenac.project.folder import project_change, stale_files, write_changes, write_project
from arenac.project.record import read_record
from arenac.support.errors import OptionError

Files = Mapping[str, str | bytes]


@dataclass(frozen=True)
class Generation:
    models: list[dict[str, Any]]
    """For each model, what `analyze` returns about the chosen plan."""
    changed: list[str]
    """The files that differed. With `check` or `dry_run`, they still do."""
    diff: str = ""
    advice: str = ""
    replaced: Sequence[str] = ()
    """A sentence for each model that takes the place of another with the same name."""


def generate(
    model: str | Path,
    board: str | Path | None = None,
    output: str | Path | None = None,
    *,
    cubeide: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Writes the C project into the folder `output`, or into a CubeMX project, and describes its plan."""
    return generate_project(one_model(model, board, output, cubeide, options), force=force).models[0]


def generate_project(
    project: str | Path | Project = DEFAULT_NAME,
    *,
    force: bool = False,
    dry_run: bool = False,
    check: bool = False,
    **options: Any,
) -> Generation:
    """Generates all models of a project file. With `dry_run` or `check`, it writes nothing."""
    project = project if isinstance(project, Project) else read_project(Path(project))
    jobs = tuple(replace(job, options=merge_options(job.options, options)) for job in project.jobs)
    firmware = compile_project(replace(project, jobs=jobs))
    models = [summary(compilation) for compilation in firmware.compilations]
    replaced = list(_replaced(models, [firmware.cube.folder if firmware.cube else job.output for job in jobs]))
    if firmware.cube:
        result = drop_in(firmware.cube, firmware.compilations, dry_run=dry_run, force=force, check=check)
        return Generation(models, result.changed, result.diff, result.advice, replaced)
    folders = {job.output: each for job, each in zip(jobs, firmware.compilations, strict=True) if job.output}
    files = {folder: project_files(each, firmware.compilations) for folder, each in folders.items()}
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


def one_model(
    model: str | Path,
    board: str | Path | None,
    output: str | Path | None,
    cubeide: str | Path | None,
    options: Mapping[str, Any],
) -> Project:
    if (output is None) == (cubeide is None):
        raise OptionError("give either a folder to write with -o, or a CubeMX project with --cubeide")
    job = Job(model, None if output is None else Path(output), options)
    return Project(board, None if cubeide is None else Path(cubeide), (job,))


def write(compilation: Compilation, folder: Path, force: bool) -> None:
    write_project(folder, compilation.options.name, project_files(compilation), force)


def _as_made_there(folder: Path, compilation: Compilation, files: Files) -> Files:
    """With CMSIS-NN where it lay on the machine that made the folder."""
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
    """Tables of numbers are only named, since nobody reads their differences."""
    file = folder / path
    is_table = path.startswith("test/") or path.endswith((".json", "_weights.c", "_self_test.c"))
    if is_table or not isinstance(new, str) or not file.is_file():
        return f"{'removed' if new is None else 'changed' if file.exists() else 'new'}: {file.as_posix()}\n"
    old = file.read_text(encoding="utf-8", errors="replace")
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), file.as_posix(), file.as_posix()))
