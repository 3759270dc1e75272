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
_FLOAT_TOLERANCE = 1e-4
"""As a share of an output's largest magnitude."""
_CALLS_THE_MODEL = """#include "net.h"
int main(void) { return net_init() || net_input(0) == 0 || net_run() || net_output(0) == 0; }
"""
_MEASURES_THE_STACK = """#include "net.h"
#include "platform.h"
enum { WORDS = 768, PAINT = 0x5AC3E187 };
int main(void)
{
    volatile uint32_t *top;
    uint32_t bytes = 4 * WORDS;
    net_init();
    __asm volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= WORDS; i++) { top[-i] = PAINT; }
    net_run();
    while (top[-(int)bytes / 4] == PAINT) { bytes -= 4; }
    return !platform_write(&bytes, sizeof bytes);
}
"""
_CALLS_NOTHING = "int main(void) { return 0; }\n"


@dataclass(frozen=True)
class Measurement:
    layers: list[dict]
    """As `analyze` gives them, but in the file's order."""
    instructions: list[int]
    cycles: list[int] | None
    estimate: int
    """The plan's price, in cycles."""
    ram: int
    """The arenas."""
    all_ram: int | None
    """All static data, and the stack."""
    lifetime_bound: int
    flash: int
    outputs: list[np.ndarray]

    @property
    def cost(self):
        """By layer: cycles where they can be estimated, else instructions."""
        return self.cycles or self.instructions

    @property
    def library_costs(self):
        """By the layer's number, for those that call CMSIS-NN."""
        pairs = zip(self.layers, self.cost, strict=True)
        return {layer["index"]: cost for layer, cost in pairs if layer["kernel"].startswith("arm_")}


def _scons(folder, *targets):
    command = [sys.executable, "-m", "SCons", "-Q", "-s", "target=arm", "app=main.c", *targets]
    subprocess.run(command, cwd=folder, check=True, capture_output=bool(targets))


def _link(folder, source):
    """The bytes of flash, and of static data."""
    (folder / "main.c").write_text(source)
    _scons(folder)
    with (folder / "build/arm-app/app.elf").open("rb") as file:
        image = ELFFile(file)
        data = sum(section["sh_size"] for section in image.iter_sections() if section.name in (".data", ".bss"))
        return np.array([sum(segment["p_filesz"] for segment in image.iter_segments("PT_LOAD")), data])


def _stack(folder):
    (folder / "main.c").write_text(_MEASURES_THE_STACK)
    _scons(folder, "test")
    return int.from_bytes((folder / "results.bin").read_bytes(), "little")


def _agree(expected, actual):
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    return np.allclose(actual, expected, rtol=0, atol=_FLOAT_TOLERANCE * np.abs(expected).max(initial=0))


def _random_input(rng, port):
    is_float = port["type"].startswith("float")
    most = 1 << 16 if port["type"] == "int16" else 256
    return (rng.uniform(-1, 1, port["shape"]) if is_float else rng.integers(0, most, port["shape"])).astype(
        port["type"]
    )


def compare(model, board, cmsis_nn, **options):
    """With one CMSIS-NN call for each layer that it has one for, and with native kernels."""
    library, native = (
        measure(model, board, cmsis_nn=cmsis_nn, optimize="speed"),
        measure(model, board, **options),
    )
    if not all(map(_agree, library.outputs, native.outputs)):
        raise SystemExit(f"{model} gives other outputs with each back end on {board}")
    return library, native


def measure(model, board_name, with_stack=False, **options):
    board, data = arenac.boards(board_name)[0], arenac.analyze(model, board_name, **options)
    rng = np.random.default_rng(0)
    inputs = [_random_input(rng, port) for port in data["inputs"]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = arenac.run(model, board_name, inputs, output=folder, values="quantized", **options)
        flash, static = (-_link(folder, _CALLS_NOTHING) + _link(folder, _CALLS_THE_MODEL)).tolist()
        cycles = None
        if can_estimate(board.core):
            numbers = [layer["index"] for layer in data["layers"]]
            raw = ([each.tobytes() for each in arrays] for arrays in (inputs, result.outputs[0]))
            cycles = layer_cycles(folder / "build/arm-app/app.elf", board, numbers, *raw)
        all_ram = static + _stack(folder) if with_stack else None
    order = sorted(range(len(data["layers"])), key=lambda position: data["layers"][position]["index"])
    layers, instructions = [data["layers"][i] for i in order], [result.profile[i].cost for i in order]
    cycles = cycles and [cycles[i] for i in order]
    return Measurement(
        layers,
        instructions,
        cycles,
        data["estimated_cycles"],
        data["ram_bytes"],
        all_ram,
        data["lifetime_bound_bytes"],
        flash,
        result.outputs[0],
    )
