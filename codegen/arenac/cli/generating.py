"""arenac generate."""

import argparse
from pathlib import Path

from arenac import api
from arenac.cli.arguments import (
    Commands,
    add_command,
    add_compile_options,
    add_force,
    given_options,
    project_of,
    require_one_source,
)
from arenac.project.file import DEFAULT_NAME, Project, one_model, project_text
from arenac.project.saving import require_writable, save
from arenac.project.updating import Generation
from arenac.report.text import totals
from arenac.support.errors import OptionError

_LISTED_FILES = 20


def register(commands: Commands) -> None:
    parser = add_command(commands, "generate", _generate, "write the C project, or all models of arenac.yaml")
    add_compile_options(parser)
    parser.add_argument("-o", "--output", metavar="DIR", help="the project's folder")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit with 1 if the output is stale")
    parser.add_argument("--save", action="store_true", help=f"also write this command as {DEFAULT_NAME}")
    add_force(parser)


def _generate(arguments: argparse.Namespace) -> int:
    project, saved = _project(arguments), Path(DEFAULT_NAME)
    if arguments.save and saved.exists() and not arguments.force:
        raise OptionError(f"--save: {saved} exists. Edit it, or replace it with --force. Nothing was written")
    if arguments.save:
        require_writable(saved)
    generation = api.generate_project(project, force=arguments.force, dry_run=arguments.dry_run, check=arguments.check)
    if arguments.check:
        print(_staleness(generation))
        return 1 if generation.changed else 0
    if arguments.dry_run:
        print(*generation.replaced, sep="\n", end="\n" * bool(generation.replaced))
        print(f"{generation.diff}Nothing was written: {len(generation.changed)} file(s) would change.")
        return 0
    for job, data in zip(project.jobs, generation.models, strict=True):
        print(f"Wrote {data['name']}.h and its project to {job.output or project.cubeide}\n{totals(data)}")
    for line in generation.replaced:
        print(line)
    if arguments.save:
        save(saved, project_text(project, saved.parent).encode(), keeps_backup=True)
        print(f"Wrote {saved}: 'arenac generate' alone now repeats this.")
    print(generation.advice, end="\n" * bool(generation.advice))
    return 0


def _project(arguments: argparse.Namespace) -> Project:
    require_one_source(arguments)
    if arguments.model:
        return one_model(
            arguments.model, arguments.board, arguments.output, arguments.cubeide, given_options(arguments)
        )
    if arguments.output or arguments.name or arguments.save:
        raise OptionError(
            f"-o, --name and --save need a MODEL. Without one, all models of {DEFAULT_NAME} are generated"
        )
    return project_of(arguments)


def _staleness(generation: Generation) -> str:
    if not generation.changed:
        return "The generated files are up to date."
    more = len(generation.changed) - _LISTED_FILES
    lines = [*generation.changed[:_LISTED_FILES], *[f"and {more} more"] * (more > 0)]
    return "\n  ".join(["STALE: these files differ from what arenac would write. Run it without --check:", *lines])
