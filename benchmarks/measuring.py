"""Builds one model for one board, runs it, and collects its figures."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cycles import can_estimate, layer_cycles
from elftools.elf.elffile import ELFFile

import arenac

os.environ["SCONSFLAGS"] = "cflags=-O3"  # CMSIS-NN is at its best so

BOARDS = ("qemu-m0plus", "qemu-m4", "qemu-m7", "qemu-m55")
_CALLS_THE_MODEL = """#include "net.h"
int main(void) { return net_init() || net_input(0) == 0 || net_run() || net_output(0) == 0; }
"""
_CALLS_NOTHING = "int main(void) { return 0; }\n"


@dataclass(frozen=True)
class Measurement:
    layers: list[dict]
    """As `analyze` gives them."""
    instructions: list[int]
    cycles: list[int] | None
    ram: int
    flash: int
    outputs: list[np.ndarray]

    @property
    def cost(self):
        """By layer: cycles where they can be estimated, else instructions."""
        return self.cycles or self.instructions


def _link(folder, source):
    (folder / "main.c").write_text(source)
    command = [sys.executable, "-m", "SCons", "-Q", "-s", "target=arm", "app=main.c"]
    subprocess.run(command, cwd=folder, check=True)
    with (folder / "build/arm-app/app.elf").open("rb") as file:
        return sum(segment["p_filesz"] for segment in ELFFile(file).iter_segments("PT_LOAD"))


def compare(model, board, cmsis_nn, optimize):
    """With one CMSIS-NN call for each layer, and with native kernels."""
    library, native = (
        measure(model, board, cmsis_nn=cmsis_nn, optimize="speed"),
        measure(model, board, optimize=optimize),
    )
    if not all(map(np.array_equal, library.outputs, native.outputs)):
        raise SystemExit(f"{model} gives other outputs with each back end on {board}")
    return library, native


def measure(model, board_name, **options):
    board, data = arenac.boards(board_name)[0], arenac.analyze(model, board_name, **options)
    rng = np.random.default_rng(0)
    inputs = [rng.integers(0, 256, port["shape"]).astype(port["type"]) for port in data["inputs"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = arenac.run(model, board_name, inputs, output=folder, values="quantized", **options)
        flash = -_link(folder, _CALLS_NOTHING) + _link(folder, _CALLS_THE_MODEL)
        cycles = None
        if can_estimate(board.core):
            numbers = [layer["index"] for layer in data["layers"]]
            raw = ([each.tobytes() for each in arrays] for arrays in (inputs, result.outputs[0]))
            cycles = layer_cycles(folder / "build/arm-app/app.elf", board, numbers, *raw)
    instructions = [layer.cost for layer in result.profile]
    return Measurement(data["layers"], instructions, cycles, data["ram_bytes"], flash, result.outputs[0])
