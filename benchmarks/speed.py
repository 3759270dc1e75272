"""Runs models on the QEMU boards with both back ends, and prints what they take as Markdown tables.

Usage: python benchmarks/speed.py --cmsis-nn DIR [--board BOARD] [--optimize GOAL] [--layers] MODEL...
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from measuring import BOARDS, compare

FLOORS = {"qemu-m0plus": 1, "qemu-m4": 1 / 2, "qemu-m7": 1 / 2, "qemu-m55": 1 / 16}
"""Cycles (M55: instructions) an int8 MAC, of multiplies and adds alone: MULS and ADDS for two, SMLAD, VMLADAVA."""


def table(heading, rows):
    print(f"\n| {' | '.join(heading)} |\n|---|{'--:|' * (len(heading) - 1)}")
    for row in rows:
        cells = (
            f"{cell:,}" if isinstance(cell, int) else f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row
        )
        print(f"| {' | '.join(cells)} |")


def _error(estimate, cost):
    return f"{estimate / max(1, cost) - 1:+.1%}"


def print_layers(board, name, library, native):
    """The CMSIS-NN columns are empty for a layer that the library has no call for."""
    unit = "cycles" if native.cycles else "instructions"
    heading = (name, "kernel", "MACs", "instructions", unit, "per MAC", "int8 floor", "estimate", "error")
    bases, rows = library.library_costs, []
    for layer, count, cost in zip(native.layers, native.instructions, native.cost, strict=True):
        macs, estimate, base = layer["macs"], layer["estimated_cycles"], bases.get(layer["index"])
        row = (f"{layer['index']} {layer['operator']}", layer["kernel"], macs, count, cost)
        row += (cost / macs, round(macs * FLOORS[board])) if macs else ("", "")
        rows.append((*row, estimate, _error(estimate, cost), *((base, base / max(1, cost)) if base else ("", ""))))
    table((*heading, f"CMSIS-NN {unit}", "speed-up"), rows)


def print_board(board, names, results):
    unit = "cycles" if results[0][1].cycles else "instructions"
    heading = (f"`{board}`", "instructions", unit, "per MAC", "estimate", "error", f"CMSIS-NN {unit}", "speed-up")
    rows = []
    for name, (library, native) in zip(names, results, strict=True):
        cost, base, macs = sum(native.cost), sum(library.cost), sum(layer["macs"] for layer in native.layers)
        row = (f"`{name}`", sum(native.instructions), cost, cost / macs if macs else "")
        row += (native.estimate, _error(native.estimate, cost), base, base / cost)
        rows.append((*row, native.ram, library.ram, native.flash, library.flash))
    table((*heading, "arena", "CMSIS-NN arena", "flash", "CMSIS-NN flash"), rows)
    speed_up = geometric_mean(sum(library.cost) / sum(native.cost) for library, native in results)
    flash = geometric_mean(native.flash / library.flash for library, native in results)
    print(f"\nGeometric mean: {speed_up:.2f} times as fast, in {flash:.2f} of the flash.", end=" ")
    print(f"Floor for int8: {FLOORS[board]:g} a MAC.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--cmsis-nn", required=True)
    parser.add_argument("--board", action="append", choices=BOARDS, help="default: all four")
    parser.add_argument("--optimize", default="balanced")
    parser.add_argument("--layers", action="store_true", help="a table for each model too")
    arguments = parser.parse_args()
    names = [model.stem for model in arguments.models]
    with ProcessPoolExecutor() as pool:
        for board in arguments.board or BOARDS:
            run = partial(compare, board=board, cmsis_nn=arguments.cmsis_nn, optimize=arguments.optimize)
            results = list(pool.map(run, arguments.models))
            for name, result in zip(names, results, strict=True) if arguments.layers else ():
                print_layers(board, name, *result)
            print_board(board, names, results)


if __name__ == "__main__":
    main()
