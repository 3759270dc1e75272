"""Prints what a run takes with --stream and without, as a Markdown table.

Usage: python benchmarks/stream.py [--board BOARD] MODEL:HOP...
"""

import argparse
from pathlib import Path

from measuring import BOARDS, measure
from speed import table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL:HOP")
    parser.add_argument("--board", choices=BOARDS, default="qemu-m4")
    arguments = parser.parse_args()
    rows = []
    for path, _, hop in (each.rpartition(":") for each in arguments.models):
        whole, sliding = (measure(path, arguments.board, stream=each) for each in (None, hop))
        before, after = sum(whole.cost), sum(sliding.cost)
        rows.append((f"`{Path(path).stem}`", hop, before, after, before / after, whole.ram, sliding.ram))
    unit = "cycles" if whole.cycles else "instructions"
    table(("model", "`--stream`", f"{unit}: whole", "sliding", "speed-up", "arenas: whole", "sliding"), rows)


if __name__ == "__main__":
    main()
