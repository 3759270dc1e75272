"""arenac.yaml: the models, the board and the options of a build, so that `arenac generate` alone repeats it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, ValidationError

from arenac.board import is_board_path
from arenac.compiler import EXAMPLE
from arenac.options import Options, merge_options, validated_options
from arenac.readers.bindings import with_paths
from arenac.support.errors import OptionError, suggestion
from arenac.support.paths import real_path, user_path
from arenac.support.schema import Strict, flag, given, invalid
from arenac.support.yaml_file import YamlError, read_mapping, slashed

FORMAT = 1
DEFAULT_NAME = "arenac.yaml"
MAX_MODELS = 64


class ModelEntry(Strict):
    model: str
    name: str | None = None
    output: str | None = None
    options: dict[str, Any] | None = None


class ProjectFile(Strict):
    format: int = FORMAT
    board: str | None = None
    cubeide: str | None = None
    options: dict[str, Any] | None = None
    models: Annotated[tuple[ModelEntry, ...], Field(min_length=1, max_length=MAX_MODELS)]


@dataclass(frozen=True)
class Job:
    """One model to generate."""

    model: str | Path
    output: Path | None
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Project:
    board: str | Path | None
    cubeide: Path | None
    jobs: tuple[Job, ...]

    def position(self, name: str | None) -> int:
        """The index of the model with that name, or of the only model."""
        names = [job.options.get("name", "net") for job in self.jobs]
        if name is None and len(names) > 1:
            raise OptionError(f"the project has several models: choose one with --name, from {', '.join(names)}")
        if name is None:
            return 0
        wanted, folded = validated_options({"name": name}, flag).name.lower(), [each.lower() for each in names]
        if wanted not in folded:
            raise OptionError(f"--name {name}: the project has no such model: {suggestion(name, names)}")
        return folded.index(wanted)


def read_project(path: Path) -> Project:
    """Reads and validates a project file. Paths in it are relative to its folder."""
    content = _validated(path)
    folder = path.parent
    _checked(f"{path}: options", content.options)
    jobs = []
    for number, entry in enumerate(content.models):
        _checked(f"{path}: models.{number}.options", entry.options)
        options = merge_options(content.options or {}, entry.options or {})
        fallback = Path(slashed(entry.model.removeprefix(EXAMPLE))).stem if len(content.models) > 1 else "net"
        name = entry.name or options.get("name", fallback)
        options["name"] = _checked(f"{path}: models.{number}", {"name": name}).name
        if "cmsis_nn" in options:
            options["cmsis_nn"] = _within(folder, options["cmsis_nn"])
        if "custom" in options:
            options["custom"] = with_paths(options["custom"], lambda path: _within(folder, path))
        model = entry.model if entry.model.startswith(EXAMPLE) else _within(folder, entry.model)
        output = None if content.cubeide else _within(folder, entry.output or options["name"])
        jobs.append(Job(model, output, options))
    _require_distinct(path, jobs)
    board = _within(folder, content.board) if content.board and is_board_path(content.board) else content.board
    return Project(board, _within(folder, content.cubeide) if content.cubeide else None, tuple(jobs))


def _validated(path: Path) -> ProjectFile:
    try:
        raw = read_mapping(path, FORMAT)
    except YamlError as error:
        raise OptionError(f"cannot read the project file {path}: {error}") from error
    try:
        content = ProjectFile.model_validate(raw)
    except ValidationError as error:
        raise OptionError(invalid(f"the project file {path}", error)) from error
    if not content.board and not content.cubeide:
        raise OptionError(f"{path} needs a 'board', or the folder of a CubeMX project as 'cubeide'")
    if content.cubeide and any(entry.output for entry in content.models):
        raise OptionError(f"{path}: with 'cubeide', the files go into that project: remove 'output'")
    return content


def _checked(where: str, values: Mapping[str, Any] | None) -> Options:
    return validated_options(values or {}, lambda key: f"{where}.{key}".rstrip("."))


def _require_distinct(path: Path, jobs: list[Job]) -> None:
    names = [job.options["name"].lower() for job in jobs]
    outputs = [real_path(job.output) for job in jobs if job.output]
    for what, values in (("name", names), ("output", outputs)):
        if twice := [value for value in values if values.count(value) > 1]:
            raise OptionError(f"{path}: two models have the {what} {twice[0]}. Give each its own")


def _within(folder: Path, text: str) -> Path:
    return folder / user_path(slashed(text))


def project_text(project: Project, folder: Path) -> str:
    """The project as YAML for a file in `folder`: the inverse of read_project()."""

    def relative(path: str | Path) -> str:
        try:
            return Path(os.path.relpath(path, folder)).as_posix()
        except ValueError:  # on another drive
            return Path(path).as_posix()

    def entry(job: Job) -> dict[str, Any]:
        options = {key: value for key, value in given(job.options).items() if key in Options.model_fields}
        options |= {"cmsis_nn": relative(options["cmsis_nn"])} if "cmsis_nn" in options else {}
        options |= {"custom": with_paths(options["custom"], relative)} if "custom" in options else {}
        model = job.model if str(job.model).startswith(EXAMPLE) else relative(job.model)
        output = relative(job.output) if job.output else None
        return given({"model": model, "name": options.pop("name", None), "output": output, "options": options or None})

    board = relative(project.board) if project.board and Path(project.board).is_file() else project.board
    cubeide = relative(project.cubeide) if project.cubeide else None
    content = {"format": FORMAT, "board": board, "cubeide": cubeide, "models": [entry(job) for job in project.jobs]}
    return yaml.safe_dump(given(content), sort_keys=False, allow_unicode=True)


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
