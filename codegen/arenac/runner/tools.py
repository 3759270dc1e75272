"""Calls SCons and the programs that it builds."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from arenac.compilation import Compilation
from arenac.emit.manifest import library_functions
from arenac.support.errors import OptionError, ToolError

_SECONDS_TO_START = 60
_SLOWEST_MACS_PER_SECOND = 100_000


def work(compilation: Compilation) -> int:
    """A rough cost of one run, in MACs."""
    return sum(kernel.op.macs + kernel.op.output.size for kernel in compilation.plan.kernels)


def time_limit(compilation: Compilation, vectors: int) -> int:
    """A timeout in seconds, so generous that only a program that hangs reaches it."""
    return _SECONDS_TO_START + vectors * work(compilation) // _SLOWEST_MACS_PER_SECOND


def call(
    command: Sequence[str], folder: Path, seconds: int | None = None, variables: Mapping[str, str] | None = None
) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=seconds,
    )


def build(compilation: Compilation, folder: Path, target: str, program: str) -> Path:
    if library_functions(compilation.plan) and compilation.library is None:
        raise OptionError("building with --kernels cmsis-nn needs your copy of the library: add --cmsis-nn DIR")
    suffix = ".elf" if target == "arm" else ".exe" if os.name == "nt" else ""
    path = f"build/{target}/{program}{suffix}"
    done = call(
        [sys.executable, "-m", "SCons", "-Q", "-s", f"-j{os.cpu_count() or 1}", f"target={target}", path], folder
    )
    if done.returncode:
        said = "\n".join(done.stdout.strip().splitlines()[-30:])
        raise ToolError(said.removeprefix("error: ") if said.startswith("error: ") else f"the build failed:\n{said}")
    return folder.resolve() / path
