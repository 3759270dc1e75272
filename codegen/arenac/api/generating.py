"""generate() and generate_project()."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from arenac.options import merge_options
from arenac.project.file import DEFAULT_NAME, Project, one_model, read_project
from arenac.project.updating import Generation, update_project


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
    return update_project(replace(project, jobs=jobs), force=force, dry_run=dry_run, check=check)
