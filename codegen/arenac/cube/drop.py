"""Works out every change that a drop-in makes, and then makes all of them or none."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from arenac.cube import text as files
from arenac.cube.clashes import require_no_clash
from arenac.cube.firmware import firmware
from arenac.cube.ledger import Ledger, Resident
from arenac.cube.linking import with_sections
from arenac.cube.project import CubeProject
from arenac.cube.regions import Region
from arenac.emit import Compilation
from arenac.emit.folder import LEDGER, as_bytes, commit, compare, digest, reporting_failures
from arenac.emit.hardware import interrupting_channels
from arenac.emit.rendering import render
from arenac.errors import ArenacError, OptionError

_BACKUP = ".arenac-backup"


@dataclass(frozen=True)
class DropIn:
    changed: list[str]
    """The paths that differ, relative to `folder`."""
    diff: str
    """The edits of the user's files in full, and a line for each of arenac's own."""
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
    """With `dry_run` or `check`, nothing is written."""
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
        update = compare(project.folder, contents, earlier)
        if update.foreign and not (force or check):
            raise ArenacError(
                f"these files in {project.folder} were edited, or are not arenac's: {', '.join(update.foreign)}\n"
                "  Nothing was written. Move them away, or replace them with --force."
            )
        own = update.changed | compare(project.folder, _lists(project, ledger), {}).changed
        written = {f"{files.FOLDER}/{path}": content for path, content in own.items()}
        removed = [f"{files.FOLDER}/{path}" for path in update.obsolete]
        edits = _edits(project, ledger.models)
        diff = "".join(_diff(root, edits, written, removed))
        backups = {backup: (root / path).read_bytes() for path in edits if (backup := _backup_path(root, path))}
        if not (dry_run or check):
            commit(root, backups | written | {path: files.encode(text) for path, text in edits.items()}, removed)
    advice = _advice(project, compilations, outdated, [] if dry_run or check else list(backups))
    return DropIn(sorted([*edits, *written, *removed]), diff, advice, root)


def _gather(project: CubeProject, compilations: Sequence[Compilation]) -> tuple[dict[str, bytes], Ledger, list[str]]:
    """The new files, the new ledger, and the models that stay although files which they share have changed."""
    names = [compilation.options.name for compilation in compilations]
    staying = {name: model for name, model in project.residents.items() if name not in names}
    models: dict[str, Resident] = {}
    contents: dict[str, bytes] = {}
    for name, compilation, position in zip(names, compilations, project.positions(names), strict=True):
        own, model = firmware(project, compilation, position)
        for other, each in (staying | models).items():
            # Folders on Windows ignore case.
            shared = {path.lower(): value for path, value in each.files.items() if other in models or "/" not in path}
            for path in (path for path, value in model.files.items() if shared.get(path.lower(), value) != value):
                if other in models or path.lower().startswith(name.lower()):
                    raise OptionError(f"{name} and {other} need different files as {path}. Give them distinct names")
        models[name] = model
        contents |= own
    digests = {path: digest(content) for path, content in contents.items()}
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
    """The files that describe all models together."""
    sources = sorted(f"{files.FOLDER}/{path}" for path in ledger.digests if path.endswith(".c"))
    lists = {LEDGER: ledger.model_dump_json(indent=1) + "\n"}
    for build in project.layout.builds:
        lists |= build.fragments(sources, _include_dirs(ledger.models))
    return as_bytes(lists)


def _edits(project: CubeProject, models: Mapping[str, Resident]) -> dict[str, str]:
    """The new text of each of the user's files that changes."""
    fragments = ["\n".join(model.linker_sections) + "\n" for model in models.values() if model.linker_sections]
    extents = sorted((name, *extent) for model in models.values() for name, extent in model.linker_regions.items())
    regions = {name: Region(name, address, size) for name, address, size in reversed(extents)}
    texts = {script.path: with_sections(script, fragments, regions) for script in project.scripts}
    texts |= {build.path.resolve(): build.edited(_include_dirs(models)) for build in project.layout.builds}
    return {
        Path(os.path.relpath(path, project.layout.folder)).as_posix(): text
        for path, text in texts.items()
        if text.replace("\r\n", "\n") != files.read(path).replace("\r\n", "\n")
    }


def _backup_path(root: Path, path: str) -> str | None:
    """None if a backup has all that is the user's in the file. No backup is ever replaced."""

    def users_part(name: str) -> str:
        return files.without_blocks(root / name, files.read(root / name)).rstrip()

    for number in count(1):
        backup = f"{path}{_BACKUP}" + (f"-{number}" if number > 1 else "")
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


def _advice(
    project: CubeProject, compilations: Sequence[Compilation], outdated: Sequence[str], backups: Sequence[str]
) -> str:
    models = [
        {
            "name": each.options.name,
            "NAME": each.options.name.upper(),
            "inputs": len(each.plan.inputs),
            "image": each.plan.image,
            "borrows_arenas": each.options.arena == "caller",
            "interrupts": list(interrupting_channels(each.plan, each.options)),
        }
        for each in compilations
    ]
    main = project.chip.memories[project.chip.main_ram]
    context = {
        "models": models,
        "notes": project.notes,
        "outdated": outdated,
        "backups": backups,
        "main_ram": project.chip.main_ram,
        "main_region": main.linker_region,
        "in_ide": any(build.path.name == ".cproject" for build in project.layout.builds),
        "core": project.layout.folder.name if project.layout.folder != project.layout.root else None,
    }
    return render("cube/advice.txt", context).rstrip()
