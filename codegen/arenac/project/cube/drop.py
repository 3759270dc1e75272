"""Works out every change that a drop-in makes, and then makes all of them or none."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from arenac.compilation import Compilation
from arenac.project.cube import text as files
from arenac.project.cube.advice import advice
from arenac.project.cube.blocks import has_edited_block
from arenac.project.cube.clashes import require_no_clash
from arenac.project.cube.ledger import Ledger, Resident
from arenac.project.cube.linking import with_sections
from arenac.project.cube.project import CubeProject
from arenac.project.cube.regions import LinkerRegion
from arenac.project.cube.resident import resident_files
from arenac.project.folder import as_bytes, compare, digest, reporting_failures
from arenac.project.writing import LEDGER, Change, apply, backup_names
from arenac.support.errors import ArenacError, OptionError


@dataclass(frozen=True)
class DropIn:
    changed: list[str]
    """The paths that differ, relative to `folder`."""
    diff: str
    """A unified diff of the user's files, and one line for each of arenac's own."""
    advice: str
    folder: Path


def drop_in(
    project: CubeProject,
    compilations: Sequence[Compilation],
    *,
    dry_run: bool = False,
    force: bool = False,
    check: bool = False,
) -> DropIn:
    """Adds the models to a CubeMX project. With `dry_run` or `check`, nothing is written."""
    root = project.layout.folder
    with reporting_failures(root):
        contents, ledger, outdated = _gather(project, compilations)
        require_no_clash(project, compilations, ledger.models, force)
        # The files of models that stay are neither written nor removed.
        earlier = {
            path: each
            for path, each in project.ledger.digests.items()
            if path in contents or path not in ledger.digests
        }
        lists = _lists(project, ledger)
        ledger.lists = _digests(lists)
        earlier |= project.ledger.lists or _digests(_lists(project, project.ledger))
        update = compare(project.folder, contents | lists, earlier)
        edits = _edits(project, ledger.models)
        edited = [path for path in edits if has_edited_block(root / path, project.ledger)]
        if not (force or check):
            _require_nothing_lost(project, update.foreign, edited)
        record = as_bytes({LEDGER: ledger.model_dump_json(indent=1) + "\n"})
        own = update.changed | compare(project.folder, record, {}).changed
        written = {f"{files.FOLDER}/{path}": content for path, content in own.items()}
        removed = [f"{files.FOLDER}/{path}" for path in update.obsolete]
        diff = "".join(_diff(root, edits, written, removed))
        names = {path: _backup_path(root, path, path in edited) for path in edits}
        backups = {name: (root / path).read_bytes() for path, name in names.items() if name}
        if not (dry_run or check):
            apply(
                [Change(root, backups | written | {path: files.encode(text) for path, text in edits.items()}, removed)]
            )
    steps = advice(project, compilations, outdated, [] if dry_run or check else list(backups))
    return DropIn(sorted([*edits, *written, *removed]), diff, steps, root)


def _require_nothing_lost(project: CubeProject, foreign: Sequence[str], edited: Sequence[str]) -> None:
    """Refuses to overwrite edits: `foreign` files in arenac's folder, or `edited` blocks in the user's files."""
    causes = []
    if foreign:
        causes.append(f"these files in {project.folder} were edited, or are not arenac's: {', '.join(foreign)}")
    if edited:
        causes.append(f"the lines between 'arenac begin' and 'arenac end' were edited in {', '.join(edited)}")
    if causes:
        raise ArenacError(
            "\n  ".join([*causes, "Nothing was written. Move your work away, or replace it with --force."])
        )


def _digests(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {path: digest(content) for path, content in contents.items()}


def _gather(project: CubeProject, compilations: Sequence[Compilation]) -> tuple[dict[str, bytes], Ledger, list[str]]:
    """Returns the new files, the new ledger, and the other models whose shared files have changed."""
    names = [compilation.options.name for compilation in compilations]
    staying = {name: model for name, model in project.residents.items() if name not in names}
    models: dict[str, Resident] = {}
    contents: dict[str, bytes] = {}
    for name, compilation, position in zip(names, compilations, project.positions(names), strict=True):
        own, model = resident_files(project, compilation, position)
        for other, each in (staying | models).items():
            # Folders on Windows ignore case.
            shared = {path.lower(): value for path, value in each.files.items() if other in models or "/" not in path}
            for path in (path for path, value in model.files.items() if shared.get(path.lower(), value) != value):
                if other in models or path.lower().startswith(name.lower()):
                    raise OptionError(f"{name} and {other} need different files as {path}. Give them distinct names")
        models[name] = model
        contents |= own
    digests = _digests(contents)
    outdated = []
    for name, model in staying.items():
        models[name] = model.model_copy(
            update={"files": {path: digests.get(path, d) for path, d in model.files.items()}}
        )
        outdated += [name] if models[name] != model else []
    return contents, Ledger(models=dict(sorted(models.items(), key=lambda item: item[1].position))), outdated


def _include_dirs(models: Mapping[str, Resident]) -> list[str]:
    return list(dict.fromkeys(folder for model in models.values() for folder in model.include_dirs))


def _lists(project: CubeProject, ledger: Ledger) -> dict[str, bytes]:
    """The CMake and Make fragments that list the sources of all models."""
    sources = sorted(f"{files.FOLDER}/{path}" for path in ledger.digests if path.endswith(".c"))
    lists: dict[str, str] = {}
    for build in project.layout.builds:
        lists |= build.fragments(sources, _include_dirs(ledger.models))
    return as_bytes(lists)


def _edits(project: CubeProject, models: Mapping[str, Resident]) -> dict[str, str]:
    """The new text of each of the user's files that changes."""
    fragments = ["\n".join(model.linker_sections) + "\n" for model in models.values() if model.linker_sections]
    extents = sorted((name, *extent) for model in models.values() for name, extent in model.linker_regions.items())
    regions = {name: LinkerRegion(name, address, size) for name, address, size in reversed(extents)}
    texts = {script.path: with_sections(script, fragments, regions) for script in project.scripts}
    texts |= {build.path.resolve(): build.edited(_include_dirs(models)) for build in project.layout.builds}
    return {
        Path(os.path.relpath(path, project.layout.folder)).as_posix(): text
        for path, text in texts.items()
        if text.replace("\r\n", "\n") != files.read(path).replace("\r\n", "\n")
    }


def _backup_path(root: Path, path: str, has_edits: bool) -> str | None:
    """A free name for a backup of the file, or None if an existing backup already has the user's lines."""

    def users_part(name: str) -> str:
        text = files.read(root / name)
        return text if has_edits else files.without_blocks(root / name, text).rstrip()

    for backup in backup_names(path):
        if not (root / backup).exists():
            return backup
        if users_part(backup) == users_part(path):
            break
    return None


def _diff(root: Path, edits: Mapping[str, str], written: Mapping[str, bytes], removed: Sequence[str]) -> Iterator[str]:
    for path, text in edits.items():
        old, new = (
            files.encode(each).decode(errors="replace").splitlines() for each in (files.read(root / path), text)
        )
        yield from (line + "\n" for line in difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))
    yield from (f"{'replace' if (root / path).exists() else 'add'} {path}\n" for path in sorted(written))
    yield from (f"remove {path}\n" for path in removed)
