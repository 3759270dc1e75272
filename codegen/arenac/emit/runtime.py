"""The files of runtime_c/, as they go into a project."""

import hashlib
from functools import cache

from arenac.compilation import Compilation
from arenac.emit.hardware import touches_hardware
from arenac.plan.steps import CpuCopy
from arenac.support import resources


@cache
def _texts() -> dict[str, str]:
    paths = {path.relative_to(resources.RUNTIME).as_posix(): path for path in resources.RUNTIME.rglob("*.[ch]")}
    return {name: paths[name].read_text(encoding="utf-8") for name in sorted(paths)}


def runtime_files() -> dict[str, str]:
    """All of it goes into every project, so that any one copy can serve several models."""
    return {path if path.startswith("test/") else f"runtime/{path}": text for path, text in _texts().items()}


def runtime_id() -> str:
    linked = "".join(text for path, text in _texts().items() if not path.startswith("test/"))
    return f"0x{hashlib.sha256(linked.encode()).hexdigest()[:7].upper()}"


def runtime_sources(compilation: Compilation) -> list[str]:
    """Those that the model needs."""
    plan, options = compilation.plan, compilation.options
    needed = {"arenac.c"} | {f"kernels/{source}" for kernel in plan.kernels for source in kernel.sources}
    if any(isinstance(action, CpuCopy) for action in plan.actions):
        needed.add("kernels/arenac_lines.c")
    if options.has_work_arenas:
        needed.add("arenac_work.c")
    if compilation.profiles:
        needed.add("arenac_cycles.c")
    folders = ("hardware/", "host/") * touches_hardware(plan) + ("monitor/",) * options.monitor
    needed |= {path for path in _texts() if path.startswith(folders) and path.endswith(".c")}
    return [f"runtime/{path}" for path in sorted(needed)]
