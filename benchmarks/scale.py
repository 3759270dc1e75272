"""Measures how generation grows with a model: ten times the layers, and ten times the weights.

Each case runs in a process of its own. Time is its CPU time and memory its peak, Python's start included.
"""

import argparse
import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import arenac

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "helpers"))
from nets import Net

ALLOWED_GROWTH = 12


def chain(net: Any, size: int) -> Any:
    x = net.input(1, 16, 16, 8)
    for _ in range(size // 2):
        x = net.conv(net.depthwise(x), 8, (1, 1))
    return x


def residual(net: Any, size: int) -> Any:
    x = net.input(1, 16, 16, 8)
    for _ in range(size // 4):
        x = net.add(x, net.conv(net.depthwise(net.conv(x, 24, (1, 1))), 8, (1, 1)))
        x.scale = net.inputs[0].scale
    return x


def branches(net: Any, size: int) -> Any:
    x = net.input(1, 8, 8, 8)
    total = x
    for _ in range(size // 2):
        total = net.add(total, net.conv(x, 8, (1, 1)))
        total.scale = x.scale
    return total


def dense(net: Any, size: int) -> Any:
    return net.dense(net.dense(net.input(1, 1000), size // 1000), 4)


def convolution(net: Any, size: int) -> Any:
    return net.conv(net.input(1, 8, 8, 128), size // (9 * 128))


@dataclass(frozen=True)
class Case:
    make: Callable[[Any, int], Any]
    size: int
    unit: str
    board: str = "qemu-m4"
    optimize: str = "balanced"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    compile_seconds: float


CASES = {
    "chain": Case(chain, 100, "layers"),
    "residual": Case(residual, 100, "layers"),
    "residual, least RAM": Case(residual, 100, "layers", optimize="ram"),
    "residual, STM32H743": Case(residual, 100, "layers", "stm32h743"),
    "branches": Case(branches, 100, "layers"),
    "dense": Case(dense, 1_000_000, "weights", "qemu-m55"),
    "convolution, streamed": Case(convolution, 1_000_000, "weights", "stm32h743-sdram-qspi"),
}


def save(make: Callable[[Any, int], Any], size: int, path: Path) -> None:
    net = Net()
    net.save(path, make(net, size))


def generate(case: Case, path: Path, folder: Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    arenac.generate(path, case.board, folder, optimize=case.optimize)
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def compile_seconds(folder: Path) -> float:
    manifest = json.loads((folder / "net.json").read_text())
    flags = ["-O2", *manifest["self_test"]["cpu_flags"], *(f"-I{each}" for each in manifest["include_dirs"])]
    own = [each for each in manifest["sources"] if "/" not in each]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["arm-none-eabi-gcc", *flags, "-c", *own], cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(case: Case, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        path, folder = Path(name, "m.tflite"), Path(name, "out")
        apart(save, case.make, size, path)
        return Cost(*apart(generate, case, path, folder), compile_seconds(folder))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(map(repr, CASES))} (default: all)")
    parser.add_argument("--factor", type=float, default=1, help="multiplies all sizes")
    arguments = parser.parse_args()
    worst = 0.0
    print("| model | size | generation, s | growth | memory, MB | growth | gcc -O2, s |\n|---|---|---|---|---|---|---|")
    for name in arguments.cases or CASES:
        case = CASES[name]
        size = round(case.size * arguments.factor)
        small, large = (measure(case, each) for each in (size, 10 * size))
        time_growth, memory_growth = large.seconds / small.seconds, large.megabytes / small.megabytes
        worst = max(worst, time_growth, memory_growth)
        cells = [
            f"{size:,} to {10 * size:,} {case.unit}",
            f"{small.seconds:.1f} to {large.seconds:.1f}",
            f"{time_growth:.1f}",
            f"{small.megabytes:.0f} to {large.megabytes:.0f}",
            f"{memory_growth:.1f}",
            f"{small.compile_seconds:.1f} to {large.compile_seconds:.1f}",
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return int(worst > ALLOWED_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
