"""Builds a project's runner with SCons and runs vectors through it. runtime_c/test/runner.c has the formats."""

import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from arenac.board import Board
from arenac.compilation import Compilation
from arenac.emit.manifest import qemu_arguments
from arenac.graph import Array
from arenac.runner.target import Execution, Kind, LayerCost, ResultRecord, has_state
from arenac.runner.tools import build, call, time_limit, work
from arenac.support.errors import OptionError, ToolError

Platform = Literal["host", "qemu", "renode"]
_WORK_PER_BATCH = 100_000_000
"""The MACs in one batch of samples: about a second in QEMU, after which progress is shown."""
_BATCH_SIZES = range(8, 257)


def choose_platform(board: Board, on: str | None) -> Platform:
    choice = (on or ("qemu" if board.qemu else "host")).lower()
    if choice == "host":
        return "host"
    if choice == "renode":
        if board.renode is None:
            raise OptionError(f"no Renode platform is set for {board.name}. Use --on host, or --board stm32h743")
        return "renode"
    if choice != "qemu":
        raise OptionError(f"--on {on}: choose host, qemu, renode or serial:PORT")
    if board.qemu is None:
        raise OptionError(
            f"QEMU has no model of {board.name}. Use --on host, which models its cache and DMA, "
            "or a qemu-* board with the same core"
        )
    return "qemu"


class Program:
    """The target that builds test/runner.c with the model, and runs it on the PC or in QEMU."""

    checks_layers = True

    def __init__(self, compilation: Compilation, folder: Path, platform: Platform, resets_state: bool = False) -> None:
        plan = compilation.plan
        self.name: str = platform
        self.notes: list[str] = []
        self.layers = [LayerCost(each.op.index, each.op.name, each.label, each.op.macs) for each in plan.kernels]
        self.batch = min(max(_WORK_PER_BATCH // max(work(compilation), 1), _BATCH_SIZES[0]), _BATCH_SIZES[-1])
        self.resets_state = resets_state
        if has_state(plan.model) and not resets_state:  # the state lasts only as long as the program
            self.batch = sys.maxsize
        self.unit, self.per_tick = "microseconds", 1e-3
        if platform == "qemu":  # it runs one instruction each nanosecond
            self.unit, self.per_tick = "instructions", 1e9 / (plan.board.clock or 1e9)
        self._compilation = compilation
        self._command = _emulator(plan.board) if platform == "qemu" else []
        self._command.append(str(build(compilation, folder, "arm" if platform == "qemu" else "host", "runner")))

    def reset(self) -> None:
        """Each call of execute() starts the program anew."""

    def execute(self, vectors: Sequence[Sequence[Array]], under_each_policy: bool) -> Execution:
        seconds = time_limit(self._compilation, len(vectors))
        with tempfile.TemporaryDirectory() as name:
            with Path(name, "inputs.bin").open("wb") as file:
                file.write(struct.pack("<3I", len(vectors), under_each_policy, self.resets_state))
                file.writelines(array.tobytes() for vector in vectors for array in vector)
            try:
                done = call(self._command, Path(name), seconds)
            except subprocess.TimeoutExpired:
                return Execution([], f"the program did not end within {seconds} s")
            results = Path(name, "results.bin")
            records = list(_records(results.read_bytes())) if results.exists() else []
        failure = f"{done.stdout.strip()} (exit status {done.returncode})" if done.returncode else None
        return Execution(records, failure)


def _emulator(board: Board) -> list[str]:
    if shutil.which("qemu-system-arm") is None:
        raise ToolError(
            "qemu-system-arm is not on the PATH. On Debian or Ubuntu: sudo apt install qemu-system-arm. "
            "Or use --on host"
        )
    return ["qemu-system-arm", *(qemu_arguments(board) or [])]


def _records(content: bytes) -> Iterator[ResultRecord]:
    position = 0
    while position + 16 <= len(content):
        kind, vector, index, size = struct.unpack_from("<4I", content, position)
        position += 16 + size
        if position <= len(content):
            yield ResultRecord(Kind(kind), vector, index, content[position - size : position])
