"""The generated C and the runtime compile without a warning, and the model's headers are C++ too."""

import hashlib
import itertools
import json
import re
import shutil
from pathlib import Path

import pytest

import arenac
from arenac.emit.runtime import HARDWARE_MODEL, hardware_model
from arenac.support import resources
from cube_projects import write
from quick_build import arm_clang
from real_models import CORE
from support import DIGITS, EXHAUSTIVE, EXTERNAL, SECOND_CORE, call, need_tools, succeed

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
SETTINGS = list(itertools.product(["gcc", "clang"], ["-O0", "-Os", "-O3"]))

_found_clean = set()


def _compiler(name, cpu_flags):
    need_tools(name, *["arm-none-eabi-gcc"] * bool(cpu_flags))
    if not cpu_flags:
        return [name]
    if name == "gcc":
        return ["arm-none-eabi-gcc", *cpu_flags]
    return [*arm_clang(), *cpu_flags]


def assert_clean(folder, compiler, level, sources=None):
    """For the board's core. A file that was found clean with the same command and headers is not compiled again."""
    manifest = json.loads((folder / "net.json").read_text())
    command = [*_compiler(compiler, manifest["self_test"]["cpu_flags"]), level, *STRICT, "-I.", "-Iruntime"]
    library = [word for path in manifest["include_dirs"] if Path(path).is_absolute() for word in ("-isystem", path)]
    library += [f"-D{name}" for name in manifest["defines"]]
    headers = b"".join(path.read_bytes() for path in sorted(folder.glob("*.h")))
    for source in sources or [path for path in manifest["sources"] if not Path(path).is_absolute()]:
        is_shared = source.startswith("runtime/")
        content = (folder / source).read_bytes() + (b"" if is_shared else headers)
        full = (*command, *(() if is_shared else library))
        if (key := (full, hashlib.sha256(content).digest())) not in _found_clean:
            succeed(call(*full, "-std=c99", "-c", source, "-o", "object.o", cwd=folder))
            _found_clean.add(key)
    public = [path.name for path in folder.glob("*.h") if path.name != "net_private.h"]
    (folder / "user.cpp").write_text("".join(f'#include "{name}"\n' for name in public))
    succeed(call(*command, "-std=c++11", "-fsyntax-only", "user.cpp", cwd=folder))


def core_matrix():
    """All of it with ARENAC_EXHAUSTIVE set. Otherwise each compiler and level once, on models and boards in turn."""
    places = [("host", "native"), ("host", "cmsis-nn"), (EXTERNAL, "native"), (EXTERNAL, "cmsis-nn")]
    if EXHAUSTIVE:
        return [(name, *place, SETTINGS) for name in CORE for place in places]
    names = ["kws_ref_model", "arm_ds_cnn_s", "case_d", "micro_speech_quantized", "hello_world_int8", "ad01_int8"]
    return [(name, *place, [each]) for name, place, each in zip(names, itertools.cycle(places), SETTINGS)]


@pytest.mark.parametrize(("name", "board", "back_end", "settings"), core_matrix(), indirect=["back_end"])
def test_core_model(name, board, back_end, settings, models, tmp_path):
    arenac.generate(models / f"{name}.tflite", board, tmp_path, **back_end)
    for setting in settings:
        assert_clean(tmp_path, *setting)


def runtime_matrix():
    """clang's warnings do not depend on the level, and gcc finds most at -O3."""
    if EXHAUSTIVE:
        return [(board, *each) for board in ("host", EXTERNAL, "qemu-m0plus", "qemu-m55") for each in SETTINGS]
    return [("host", "clang", "-O0"), (EXTERNAL, "gcc", "-O3")]


@pytest.mark.slow
@pytest.mark.parametrize(("board", "compiler", "level"), runtime_matrix())
def test_all_of_the_runtime_and_the_self_test(board, compiler, level, tmp_path):
    arenac.generate(DIGITS, board, tmp_path)
    written = shutil.ignore_patterns("test", "arenac_internal.h")
    shutil.copytree(resources.RUNTIME, tmp_path / "runtime", ignore=written, dirs_exist_ok=True)
    write(tmp_path, {HARDWARE_MODEL: hardware_model()})
    harness = json.loads((tmp_path / "net.json").read_text())["self_test"]["sources"]
    platform = "host" if board == "host" else "cortex_m"
    harness += [f"test/{stem}.c" for stem in ("golden", "selftest", "runner", platform)]
    runtime = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("runtime/**/*.c"))
    assert_clean(tmp_path, compiler, level, runtime + harness)


@pytest.mark.parametrize(
    ("board", "options"),
    [
        ("stm32h743", {"log": True, "guards": True, "self_test": True, "monitor": True, "place": "code=itcm"}),
        ("stm32h743", {"step_cycles": 2000, "arena": "caller", "weights": "stream", "dma_wait": "interrupt"}),
        ("stm32h743", {"input_source": "dcmi", "output_sink": "usart1_tx", "input_rows": 4, "profile": True}),
        ("stm32h747", SECOND_CORE),
        (EXTERNAL, {"place": ["weights=qspi", "activations=sdram"]}),
    ],
)
def test_what_the_options_add(board, options, tmp_path):
    arenac.generate(DIGITS, board, tmp_path, **options)
    for setting in SETTINGS if EXHAUSTIVE else [("gcc", "-O3")]:
        assert_clean(tmp_path, *setting, sorted(path.name for path in tmp_path.glob("*.c")))


_DEVICE_HEADER = """
#include <stdint.h>
#define __DCACHE_PRESENT 1
void SCB_CleanDCache_by_Addr(volatile void *address, int32_t size);
void SCB_InvalidateDCache_by_Addr(volatile void *address, int32_t size);
"""


@pytest.mark.parametrize("name", ["stm32h7xx.h", "stm32f7xx.h", "own.h"])
def test_the_projects_device_header_does_the_cache_work(name, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    (tmp_path / name).write_text(_DEVICE_HEADER)
    command = [*_compiler("gcc", ["-mthumb", "-mcpu=cortex-m7"]), *STRICT, "-O2", "-I.", "-Iruntime", "-S", "-o-"]
    command += [f'-DARENAC_DEVICE_HEADER="{name}"'] * (name == "own.h")
    assembly = succeed(call(*command, "runtime/hardware/arenac_system.c", cwd=tmp_path))
    assert set(re.findall(r"\tbl?\tSCB_(\w+)DCache_by_Addr", assembly)) == {"Clean", "Invalidate"}
