"""Prints the RAM that models take by default and at the least, beside the lifetime bound and TFLite Micro's arena.

Usage: python benchmarks/ram.py [--board BOARD] MODEL...
"""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from measuring import BOARDS, measure
from speed import table

PLANS = {"`balanced`": {}, "`ram`": {"optimize": "ram"}}
_PRINTS_THE_ARENA = """import sys
from tflite_micro.python.tflite_micro import runtime
runtime.Interpreter.from_file(sys.argv[1], arena_size=1 << 26).print_allocations()
"""


def interpreter_arena(model):
    """The interpreter prints it from C, so it takes a process of its own."""
    done = subprocess.run([sys.executable, "-c", _PRINTS_THE_ARENA, model], capture_output=True, text=True, check=True)
    return int(re.search(r"Arena allocation total (\d+)", done.stdout + done.stderr)[1])


def row(model, board):
    default, least = (measure(model, board, with_stack=True, **options) for options in PLANS.values())
    sizes = (interpreter_arena(model), default.lifetime_bound, default.all_ram, least.all_ram)
    return (f"`{model.stem}`", *sizes, least.all_ram / least.lifetime_bound, sum(least.cost) / sum(default.cost))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--board", choices=BOARDS, default="qemu-m4")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(row, board=arguments.board), arguments.models))
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[-2:]]
    heading = ("model", "TFLite Micro", "lifetime bound", *PLANS)
    heading += ("`ram` over the bound", "time of `ram` over `balanced`")
    table(heading, [*rows, ("geometric mean", *[""] * 4, *means)])


if __name__ == "__main__":
    main()
