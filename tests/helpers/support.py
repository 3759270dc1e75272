import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest
from elftools.elf.elffile import ELFFile

import arenac
from arenac.runner import execute
from arenac.runner.compare import seeded_samples, verify_samples
from arenac.runner.execute import Program
from quick_build import quick_build

ROOT = Path(__file__).resolve().parents[2]
DIGITS = ROOT / "examples" / "digits" / "digits.tflite"
EXTERNAL = "stm32h743-sdram-qspi"
CAMERA = ROOT / "tests" / "data" / "industrial_camera.yaml"
TILED = ROOT / "examples" / "tiled_convolution" / "board.yaml"
SECOND_CORE = {"input_source": "m4", "output_sink": "m4", "coherency": "every-layer"}
EXHAUSTIVE = bool(os.environ.get("ARENAC_EXHAUSTIVE"))
TIMES = 3 if EXHAUSTIVE else 1
"""A factor for the number of random cases."""
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_tools(*names):
    for name in names:
        need(shutil.which(name), name)


def need_quantizers():
    need(all(map(find_spec, ("ai_edge_quantizer", "onnxruntime"))), "the quantize extra")


def call(*command, cwd=None, env=None):
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def succeed(done):
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def scons(folder, *arguments, env=None):
    return call(sys.executable, "-m", "SCons", "-Q", "-s", *arguments, cwd=folder, env=env)


def assert_matches(model, board, **options):
    if str(board).startswith("qemu") and options.get("on") != "host":
        need_tools("arm-none-eabi-gcc", "qemu-system-arm")
    uses_scons = "output" in options or os.environ.get("SCONSFLAGS")
    with nullcontext() if uses_scons else patch.object(execute, "build", quick_build):
        verification = arenac.verify(model, board, **options)
    assert verification, verification.message
    return verification


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def run_application(folder, body, *arguments, declarations=""):
    """Builds and runs a main() on the PC. CHECK() ends it with the line that failed."""
    (folder / "main.c").write_text(f"""
#include <stdio.h>
#include <string.h>
#include "net.h"
#include "arenac_internal.h"
{'#include "host/arenac_model.h"' * (folder / "test/host").is_dir()}
#define CHECK(condition) do {{ if (!(condition)) {{ puts(#condition); return 1; }} }} while (0)
{declarations}
int main(void)
{{
{body}
    return 0;
}}
""")
    return scons(folder, "app=main.c", "test", *arguments)


def sections(elf):
    with elf.open("rb") as file:
        return {s.name: dict(s.header) for s in ELFFile(file).iter_sections() if s["sh_flags"] & 2}


def symbols(elf):
    with elf.open("rb") as file:
        return {s.name: s["st_value"] for s in ELFFile(file).get_section_by_name(".symtab").iter_symbols()}


def verify_project(compilation, folder, platform, vectors):
    """Verifies a project as it lies in `folder`, which a test may have tampered with."""
    return verify_samples(
        compilation, Program(compilation, folder, platform), seeded_samples(compilation.as_read, vectors)
    )
