"""The instructions that are printed after a drop-in: the lines to add to main.c, and notes."""

from collections.abc import Sequence

from arenac.compilation import Compilation
from arenac.emit.hardware import interrupting_channels
from arenac.emit.rendering import render
from arenac.kernels.cost import stack_bytes
from arenac.project.cube.project import CubeProject

_TASK_STACK_BYTES = 1024
"""The stack that an RTOS task needs on top of the model's, for its saved context and the user's code."""


def advice(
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
    stack = max(stack_bytes(each.options.uses_cmsis_nn, each.plan.model) for each in compilations)
    context = {
        "models": models,
        "rtos": project.usage.rtos,
        "task": f"{compilations[0].options.name}_task",
        "task_stack_bytes": stack + _TASK_STACK_BYTES,
        "notes": project.notes,
        "outdated": outdated,
        "backups": backups,
        "main_ram": project.chip.main_ram,
        "main_region": project.chip.memories[project.chip.main_ram].linker_region,
        "in_ide": any(build.path.name == ".cproject" for build in project.layout.builds),
        "core": project.layout.folder.name if project.layout.folder != project.layout.root else None,
    }
    return render("cube/advice.txt", context).rstrip()
