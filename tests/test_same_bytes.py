"""The same inputs give the same bytes, so that --check in CI agrees with the PC that generated them."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from arenac.kernels.cost import code_bytes
from arenac.kernels.interface import Routine
from nets_state import state_zoo
from support import DIGITS, call, succeed


def _older_processor():
    """Makes numpy and its BLAS take other instructions, which round and sum differently."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return {"NPY_DISABLE_CPU_FEATURES": " ".join(extensions), "OPENBLAS_CORETYPE": "Nehalem"}


@pytest.mark.parametrize("family", [None, "lstm_float", "lstm_variant", "rnn", "svdf_float"])
def test_on_another_machine(family, tmp_path):
    model = state_zoo(tmp_path / "m.tflite", [family], 4, 0) if family else DIGITS
    command = [sys.executable, "-m", "arenac", "generate", model, "--board", "stm32h743", "-o", tmp_path / "net"]
    succeed(call(*command, env=os.environ | {"PYTHONHASHSEED": "1"}))
    succeed(call(*command, "--check", env=os.environ | {"PYTHONHASHSEED": "2"} | _older_processor()))


def test_the_estimate_of_code_has_no_rounding_that_an_order_could_change():
    def estimate(*lengths):
        routines = [(name, Routine("", str(name), ("nop",) * length, "helium")) for name, length in enumerate(lengths)]
        return code_bytes([SimpleNamespace(routines=routines, sources=(), is_library_call=False)], has_drivers=False)

    for count in range(10, 200, 10):
        assert estimate(*[7] * count) == estimate(7 * count)
