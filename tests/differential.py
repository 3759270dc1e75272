"""Crosses random graphs with boards and options, and compares TFLite Micro, the numpy reference and the generated C.

Usage: python tests/differential.py [--graphs N] [--seed N] [--cmsis-nn DIR]
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import HealthCheck, Phase, given, note, seed, settings
from hypothesis import strategies as st

import arenac
from arenac.graph import read_model
from arenac.ops import validate
from interpreters import micro, outputs_of, random_inputs
from nets import hierarchy_options
from nets_mixed import mixed_graph
from support import EXTERNAL

BOARDS = ["host", "host", "qemu-m0plus", "qemu-m4", "qemu-m55", "stm32h743", "stm32f407", EXTERNAL, EXTERNAL]
EXTRAS = [{}, {}, {}, {"ram": "6K"}, {"step_cycles": "5k"}, {"guards": True}, {"input_rows": 2}, {"share_io": True}]
_SANITIZED = "cflags=-fsanitize=address,undefined"
_FLOAT_TOLERANCE = 1e-3


def compare_with_the_interpreter(path, sources):
    model, inputs = validate(read_model(path)), random_inputs(sources)
    expected = micro(path, inputs, len(model.outputs))
    for found, wanted in zip(outputs_of(model, inputs), expected, strict=True):
        limit = _FLOAT_TOLERANCE * (1 + np.abs(wanted).max()) if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(found.ravel(), wanted.ravel(), 0, limit)


def try_graphs(count, first_seed, cmsis_nn):
    """Returns how many matched, and how many were refused for their options or scales. A mismatch raises."""
    outcomes = Counter()

    @seed(first_seed)
    @settings(
        max_examples=count,
        deadline=None,
        database=None,
        derandomize=False,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(
        number=st.integers(0, 2**32),
        format=st.sampled_from(["int8", "int8", "int8", "int16", "float32"]),
        layers=st.integers(2, 12),
        board=st.sampled_from(BOARDS),
        optimize=st.sampled_from(["ram", "ram", "balanced", "speed", "flash"]),
        extras=st.sampled_from(EXTRAS),
        library=st.sampled_from([None, None, None, cmsis_nn]),
    )
    def one(number, format, layers, board, optimize, extras, library):
        options = {"optimize": optimize, "cmsis_nn": library} | extras
        options |= hierarchy_options(number) if board == EXTERNAL else {}
        note(f"options: {options}")
        # The library loads words at any address, which is right on the chip, and undefined in C.
        flags = {"SCONSFLAGS": _SANITIZED * (not board.startswith("qemu") and library is None)}
        with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, flags, UBSAN_OPTIONS="halt_on_error=1"):
            path, sources = mixed_graph(Path(folder, "m.tflite"), number, format, layers)
            try:
                compare_with_the_interpreter(path, sources)
                verification = arenac.verify(path, board, vectors=2, **options)
            except (arenac.OptionError, arenac.DoesNotFitError, arenac.ModelError):
                outcomes["refused"] += 1
                return
        assert verification, verification.message
        outcomes["matched"] += 1

    one()
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cmsis-nn")
    arguments = parser.parse_args()
    outcomes = try_graphs(arguments.graphs, arguments.seed, arguments.cmsis_nn)
    print(f"{outcomes['matched']:,} graphs matched, and {outcomes['refused']:,} were refused.")


if __name__ == "__main__":
    main()
