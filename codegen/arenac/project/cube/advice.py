"""The instructions that are printed after a drop-in: the lines to add to main.c, and notes."""

from collections import defaultdict
from collections.abc import Sequence

from arenac.compilation import Compilation
from arenac.emit.hardware import interrupting_channels
from arenac.emit.rendering import Fields, render
from arenac.kernels.cost import stack_bytes
from arenac.project.cube.project import CubeProject

_TASK_STACK_BYTES = 1024
"""The stack that an RTOS task needs on top of the model's, for its saved context and the user's code."""


def _model(compilation: Compilation) -> Fields:
    plan, options = compilation.plan, compilation.options
    interrupting = interrupting_channels(plan, options)
    return {
        "name": options.name,
        "NAME": options.name.upper(),
        "inputs": len(plan.inputs),
        "image": plan.image,
        "borrows_arenas": options.arena == "caller",
        "source": plan.capture and options.input_source,
        "has_bands": plan.inputs[0].bands > 1,
        "interrupts": bool(interrupting),
        "blocks": len(interrupting) == len(plan.channels),  # a polled channel would never wake the task
    }


def _lines(project: CubeProject, compilations: Sequence[Compilation]) -> list[Fields]:
    """The interrupt lines, each with the models that it serves and the file that has its handler already."""
    vectors, served = project.usage.vectors, defaultdict[str, dict[str, None]](dict)
    for each in compilations:
        for channel in interrupting_channels(each.plan, each.options):
            served[vectors.handler(each.plan.board, channel)][each.options.name] = None
    return [
        {
            "handler": name,
            "irq": name.removesuffix("Handler") + "n",
            "models": [*models],
            "file": vectors.files.get(name),
        }
        for name, models in served.items()
    ]


def advice(
    project: CubeProject, compilations: Sequence[Compilation], outdated: Sequence[str], backups: Sequence[str]
) -> str:
    stack = max(stack_bytes(each.options.uses_cmsis_nn, each.plan.model) for each in compilations)
    context = {
        "models": [_model(each) for each in compilations],
        "lines": _lines(project, compilations),
        "has_priority_mask": project.chip.cpu.has_priority_mask,
        "rtos": project.usage.rtos,
        "task": f"{compilations[0].options.name}_task",
        "model_stack_bytes": stack,
        "other_stack_bytes": _TASK_STACK_BYTES,
        "notes": project.notes,
        "outdated": outdated,
        "backups": backups,
        "main_ram": project.chip.main_ram,
        "main_region": project.chip.memories[project.chip.main_ram].linker_region,
        "in_ide": any(build.path.name == ".cproject" for build in project.layout.builds),
        "core": project.layout.folder.name if project.layout.folder != project.layout.root else None,
    }
    return render("cube/advice.txt", context).rstrip()
