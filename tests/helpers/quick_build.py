"""Builds a project's runner as its SConstruct does, but compiles the runtime once for all projects."""

import hashlib
import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from arenac.emit.runtime import runtime_id
from arenac.kernels.cmsis_nn.library import HOST_DEFINES
from arenac.support import resources

_OBJECTS = Path(__file__).resolve().parents[2] / ".cache" / "objects"
_STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


def _run(*command, folder=None):
    uncached = os.environ | {"CCACHE_DISABLE": "1"}
    done = subprocess.run(command, cwd=folder, env=uncached, capture_output=True)
    assert done.returncode == 0, done.stderr[-4000:].decode(errors="replace")
    return done.stdout


@cache
def arm_clang():
    """It takes the C library's headers from gcc, and its enumerations have gcc's sizes."""
    words = _run("arm-none-eabi-gcc", "-xc", "-M", "-include", "string.h", os.devnull).decode().split()
    newlib = next(word for word in words if word.endswith("/newlib.h")).removesuffix("/newlib.h")
    return ("clang", "--target=arm-none-eabi", "-fshort-enums", "-isystem", newlib)


@cache
def _identity(compiler):
    """Of what a shared object depends on, besides its source and its flags."""
    included = sorted([*resources.RUNTIME.rglob("*.h"), *resources.RUNTIME.glob("test/host/*.c")])
    return _run(compiler, "--version") + b"".join(path.read_bytes() for path in included)


def _shared_object(folder, source, command):
    text = (folder / source).read_bytes()
    text += runtime_id().encode() if b"ARENAC_RUNTIME_" in text else b""
    key = hashlib.sha256(_identity(command[0]) + repr(command).encode() + text).hexdigest()
    path = _OBJECTS / f"{key}.o"
    if not path.exists():
        _OBJECTS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_OBJECTS) as private:  # another process may be at the same file
            _run(*command, "-c", source, "-o", Path(private, "o"), folder=folder)
            Path(private, "o").replace(path)
    return path


def quick_build(compilation, folder, target, program, cflags=("-O2",), compiler="gcc"):
    """Takes the place of arenac.runner.tools.build."""
    manifest = json.loads((folder / f"{compilation.options.name}.json").read_text(encoding="utf-8"))
    self_test, library, on_arm = manifest["self_test"], compilation.library, target == "arm"
    linker = ["arm-none-eabi-gcc", *self_test["cpu_flags"]] if on_arm else ["gcc"]
    driver = [*arm_clang(), *self_test["cpu_flags"]] if compiler == "clang" else linker
    defines = ["ARENAC_TRACE", *self_test["arm_defines"] * on_arm]
    defines += HOST_DEFINES if library and library.needs_cmsis_core and not on_arm else ()
    common = [
        *driver,
        "-std=c99",
        *cflags,
        "-pipe",
        "-ffunction-sections",
        "-fdata-sections",
        *(f"-D{name}" for name in defines),
    ]
    strict = [*common, *_STRICT, *(f"-I{each}" for each in manifest["include_dirs"] if not Path(each).is_absolute())]
    headers = [f"-isystem{each}" for each in library.include_dirs] if library else []

    sources = [each for each in manifest["sources"] if not Path(each).is_absolute()]
    sources += [*self_test["sources"], "test/cortex_m.c" if on_arm else "test/host.c", f"test/{program}.c"]
    shared = [each for each in sources if (resources.RUNTIME / each.removeprefix("runtime/")).is_file()]
    objects = [_shared_object(folder, each, strict) for each in shared]
    if library:
        # It loads words at any address, which is right on the chip, and undefined in C.
        lenient = [*common, *headers, "-O2", *manifest["cmsis_nn"]["flags"], "-w", "-include", "stdint.h"]
        lenient += ["-fno-sanitize=undefined"] * (not on_arm)
        objects += [
            _shared_object(folder, each, lenient) for each in library.sources(manifest["cmsis_nn"]["functions"])
        ]

    built = folder.resolve() / "build" / target / f"{program}{'.elf' * on_arm}"
    built.parent.mkdir(parents=True, exist_ok=True)
    linking = ["-nostartfiles", "-Wl,--gc-sections", "-Ttest/firmware.ld"] * on_arm
    own = [each for each in sources if each not in shared]
    libraries = [f"-l{name}" for name in manifest["libraries"]]
    if compiler == "clang":  # gcc links, since it knows where newlib is
        _run(*strict, *headers, "-c", *own, folder=folder)
        _run(
            *linker,
            *(f"{Path(each).stem}.o" for each in own),
            *objects,
            *linking,
            *libraries,
            "-o",
            built,
            folder=folder,
        )
    else:
        _run(*strict, *headers, *own, *objects, *linking, *libraries, "-o", built, folder=folder)
    return built
