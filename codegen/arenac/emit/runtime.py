"""Selects the files of runtime_c/ that a project needs."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cache

from arenac.compilation import Compilation
from arenac.emit.hardware import captured_channel, touches_hardware
from arenac.plan import Plan
from arenac.plan.steps import CpuCopy
from arenac.support import resources

HARDWARE_MODEL = "test/host/arenac_model.h"
_BLANK_ID = "0x0000000"
"""What arenac_internal.h has in place of the runtime's digest."""
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">].*\n?', re.MULTILINE)


@cache
def _texts() -> dict[str, str]:
    """Every file, by the path that it has in a project."""
    paths = {path.relative_to(resources.RUNTIME).as_posix(): path for path in resources.RUNTIME.rglob("*.[ch]")}
    return {
        name if name.startswith("test/") else f"runtime/{name}": paths[name].read_text(encoding="utf-8")
        for name in sorted(paths)
    }


@cache
def runtime_id() -> str:
    """A digest of all firmware files, whether or not a project needs them, so that all projects agree on it."""
    firmware = "".join(text for path, text in _texts().items() if path.startswith("runtime/"))
    return f"0x{hashlib.sha256(firmware.encode()).hexdigest()[:7].upper()}"


def runtime_sources(compilation: Compilation) -> list[str]:
    """The C files of the runtime that the model calls."""
    plan, options = compilation.plan, compilation.options
    controllers = [plan.board.dma[channel.controller] for channel in plan.channels]
    is_needed = {
        "arenac.c": True,
        "arenac_cycles.c": compilation.profiles,
        "arenac_work.c": options.has_work_arenas,
        "hardware/arenac_capture.c": captured_channel(plan),
        "hardware/arenac_dma.c": plan.channels,
        f"hardware/arenac_mpu_v{8 if plan.board.cpu.armv8m else 7}.c": plan.mpu,
        "hardware/arenac_slots.c": plan.has_slots,
        "hardware/arenac_stm32_dcache.c": plan.board.has_stm32_dcache and touches_hardware(plan),
        "hardware/arenac_system.c": touches_hardware(plan),
        "kernels/arenac_lines.c": any(isinstance(action, CpuCopy) for action in plan.actions),
        "monitor/arenac_monitor.c": options.monitor,
    }
    sources = {path for path, condition in is_needed.items() if condition}
    sources |= {f"hardware/arenac_{each.c_name}.c" for each in controllers if not each.symbol}
    sources |= {f"kernels/{source}" for kernel in plan.kernels for source in kernel.sources}
    return [f"runtime/{path}" for path in sorted(sources)]


def with_runtime(files: Mapping[str, str], sources: Iterable[str] = ()) -> dict[str, str]:
    """Adds `sources` to `files`, and every header of the runtime that any of them includes, directly or not."""
    found = {**files, **{path: _texts()[path] for path in sources}}
    unread = [path for path in found if path.endswith((".c", ".h"))]
    while unread:
        path = unread.pop()
        for name in _INCLUDE.findall(found[path]):
            for header in (posixpath.join(folder, name) for folder in (posixpath.dirname(path), "runtime")):
                if header.startswith("runtime/") and header in _texts() and header not in found:
                    found[header] = _texts()[header].replace(_BLANK_ID, runtime_id())
                    unread.append(header)
    return found


def harness_files(plan: Plan) -> dict[str, str]:
    """The files of test/ that are the same for every model."""
    names = ["harness.c", "harness.h", "host.c", "platform.h", "runner.c", "selftest.c"]
    files = {f"test/{name}": _texts()[f"test/{name}"] for name in names + ["cortex_m.c"] * plan.board.cpu.is_arm}
    if touches_hardware(plan):
        files["test/harness.c"] = _joined(["test/harness.c", "test/pipeline.c", "test/policies.c"])
        files[HARDWARE_MODEL] = hardware_model()
    return files


def hardware_model() -> str:
    """Joins test/host/ into one header. arenac_system.c asks it for the definitions too."""
    parts = [path for path in _texts() if path.startswith("test/host/")]
    headers, sources = ([path for path in parts if path.endswith(suffix)] for suffix in (".h", ".c"))
    definitions = _joined(["runtime/hardware/arenac_mailbox.h", *sources], headers)
    return f"{_joined(headers)}\n#ifdef ARENAC_MODEL_IMPLEMENTATION\n\n{definitions}\n#endif\n"


def _joined(paths: list[str], earlier: Iterable[str] = ()) -> str:
    """Concatenates files, without their #include lines for each other and for the `earlier` ones."""
    names = {posixpath.basename(path) for path in (*paths, *earlier)}
    text = "\n".join(_texts()[path] for path in paths)
    return _INCLUDE.sub(lambda line: "" if posixpath.basename(line[1]) in names else line[0], text)
