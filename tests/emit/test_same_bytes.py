"""The same inputs give the same bytes, so that --check in CI agrees with the PC that generated them."""

import os
import sys

import numpy as np
import pytest

from cube_projects import snapshot
from nets_math import math_zoo
from nets_state import state_zoo
from support import DIGITS, call, succeed


def _older_processor():
    """Makes numpy and its BLAS take other instructions, which round and sum differently."""
    extensions = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return {"NPY_DISABLE_CPU_FEATURES": " ".join(extensions), "OPENBLAS_CORETYPE": "Nehalem"}


_MODELS = {
    "integers": lambda path: DIGITS,
    "float state": lambda path: state_zoo(path, ["lstm_float", "lstm_variant", "rnn", "svdf_float"], 2, 0),
    "NaN": lambda path: math_zoo(path, ["LOG float32"], 4, 0)[0],
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", _MODELS)
def test_on_another_machine(kind, tmp_path):
    model = _MODELS[kind](tmp_path / "m.tflite")
    command = [sys.executable, "-m", "arenac", "generate", model, "--board", "stm32h743", "-o"]
    elsewhere = os.environ | {"PYTHONHASHSEED": "2"} | _older_processor()
    succeed(call(*command, tmp_path / "here", env=os.environ | {"PYTHONHASHSEED": "1"}))
    succeed(call(*command, tmp_path / "here", "--check", env=elsewhere))
    succeed(call(*command, tmp_path / "there", env=elsewhere))
    assert snapshot(tmp_path / "here") == snapshot(tmp_path / "there")
