"""The arguments that several commands share."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from arenac.options import REPEATABLE, Options, merge_options
from arenac.plan.settings import CHANNELS
from arenac.project.file import DEFAULT_NAME, Job, Project, read_project
from arenac.project.firmware import setting_of
from arenac.support.errors import OptionError
from arenac.support.schema import flag

_METAVARS = {
    "signature": "NAME",
    "optimize": "GOAL",
    "kernels": "native|cmsis-nn",
    "io": "slots|direct",
    "dma_wait": "poll|interrupt",
    "coherency": "MODE",
    "arena": "own|caller|shared",
    "input_rows": "N",
    "input_shape": "[INPUT=]SHAPE",
    "cut_at": "TENSOR",
    "custom": "NAME=FILES",
    "cmsis_nn": "DIR",
    "ram": "SIZE",
    "flash": "SIZE",
    **dict.fromkeys(CHANNELS, "DMA:N"),
    "mpu_region": "N",
    "mpu_guard": "on|off",
    "tiling": "on|off",
    "place": "WHAT=MEMORY",
    "reserve": "MEMORY=SIZE",
    "weights": "[LAYERS=]MODE",
    "weight_slice": "SIZE",
    "input_source": "NAME",
    "output_sink": "NAME",
    "input_frame": "WxH[:FORMAT]",
    "input_window": "X,Y[,W,H]",
    "input_range": "LOW HIGH",
    "stream": "N",
    "stream_axis": "AXIS",
    "step_cycles": "N",
    "stack": "SIZE",
    "tasks": "[MEMORY=]NxSIZE",
    "globals": "[MEMORY=]SIZE",
    "margin": "PERCENT",
}


Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Command = Callable[[argparse.Namespace], int]


def add_command(commands: Commands, name: str, command: Command, purpose: str) -> argparse.ArgumentParser:
    # An abbreviation that works today would break when a later release adds a flag.
    parser = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
    parser.set_defaults(command=command)
    return parser


def add_compile_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        nargs="?",
        help=f"a .tflite or .onnx file, or example:digits (default: {DEFAULT_NAME}'s)",
    )
    parser.add_argument("--board", help="a name from 'arenac boards', an STM32 part number, or a YAML file")
    parser.add_argument(
        "--cubeide", metavar="DIR", help="a CubeMX project, which says what the chip and its memories are"
    )
    parser.add_argument("--project", metavar="FILE", help=f"a project file other than {DEFAULT_NAME}")
    group = parser.add_argument_group("compile options")
    for key, field in Options.model_fields.items():
        purpose = (field.description or "").replace("%", "%%")
        if field.annotation is bool:
            group.add_argument(flag(key), action="store_const", const=True, help=purpose)
        else:
            action = "append" if key in REPEATABLE else "store"
            count = "+" if key == "input_range" else None  # argparse would take -1,1 for a flag
            group.add_argument(flag(key), action=action, nargs=count, metavar=_METAVARS.get(key), help=purpose)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace files there that were edited or are not arenac's")


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in Options.model_fields}


def project_of(arguments: argparse.Namespace) -> Project:
    """Reads the project file, and overrides it with the command line."""
    path = Path(arguments.project or DEFAULT_NAME)
    if arguments.project is None and not path.exists():
        raise OptionError(f"name a MODEL, such as example:digits, or run arenac where {DEFAULT_NAME} is")
    project, options = read_project(path), given_options(arguments) | {"name": None}
    if arguments.cubeide and not project.cubeide:
        raise OptionError(f"--cubeide needs a MODEL, or a place in {path} as 'cubeide'")
    jobs = tuple(replace(job, options=merge_options(job.options, options)) for job in project.jobs)
    return Project(
        arguments.board or project.board, Path(arguments.cubeide) if arguments.cubeide else project.cubeide, jobs
    )


def require_one_source(arguments: argparse.Namespace) -> None:
    if arguments.model and arguments.project:
        raise OptionError("give either MODEL or --project")


def keywords(arguments: argparse.Namespace, *others: str) -> dict[str, Any]:
    """The keyword arguments for the API: one model, its board, its compile options, and those named in `others`."""
    require_one_source(arguments)
    rest = {key: getattr(arguments, key) for key in others}
    if arguments.model and arguments.board and not arguments.cubeide:
        return {"model": arguments.model, "board": arguments.board, **given_options(arguments), **rest}
    if arguments.model:
        cubeide = Path(arguments.cubeide) if arguments.cubeide else None
        project, position = (
            Project(arguments.board, cubeide, (Job(arguments.model, None, given_options(arguments)),)),
            0,
        )
    else:
        project = project_of(arguments)
        position = project.position(arguments.name)
    board, options = setting_of(project, position)
    return {"model": project.jobs[position].model, "board": board, **options, **rest}
