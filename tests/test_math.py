"""Layers without weights: the reference against the interpreters, and the C against the reference."""

import numpy as np
import pytest

from arenac.graph import read_model
from arenac.ops import evaluate, validate
from arenac.plan import work
from interpreters import litert, micro, outputs_of
from nets_math import KINDS, math_zoo
from support import assert_matches
from test_slices import random_slices

_JUDGES = {"micro": micro, "litert": litert}
_STEPS_ALLOWED = {"GELU int16": 1, "RSQRT int16": 1}
"""LiteRT fills these tables in float32, where the last bit depends on its compiler and its C library."""


def sound_quotients(model, inputs):
    """Both interpreters shift by over 31 bits where a quotient is below about one step, and give any value there."""
    values = evaluate(model, inputs)
    return [np.abs(values[tensor].astype(int) - tensor.zero_point) > 2 for tensor in model.outputs]


@pytest.mark.parametrize("operator", dict.fromkeys(kind.split()[0] for kind in KINDS))
def test_the_reference_equals_the_interpreter(operator, tmp_path):
    for kind, (_, judge) in KINDS.items():
        if kind.split()[0] != operator or judge is None:
            continue
        most_dimensions = 4 if kind == "PRELU float32" else 6  # TFLite Micro aborts above that
        path, inputs = math_zoo(tmp_path / "zoo.tflite", [kind], 10, seed=1, most_dimensions=most_dimensions)
        model = validate(read_model(path))
        found, wanted = outputs_of(model, inputs), _JUDGES[judge](path, inputs, len(model.outputs))
        assert [each.shape for each in found] == [each.shape for each in wanted], kind
        if kind in ("DIV int8", "DIV uint8", "DIV int16"):
            masks = sound_quotients(model, inputs)
            found, wanted = ([each[mask] for each, mask in zip(side, masks, strict=True)] for side in (found, wanted))
        found, wanted = (np.concatenate([each.ravel() for each in side]) for side in (found, wanted))
        relative, absolute = (1e-5, 1e-5) if found.dtype == np.float32 else (0, _STEPS_ALLOWED.get(kind, 0))
        np.testing.assert_allclose(found.astype(float), wanted, relative, absolute, err_msg=kind)
        assert len(np.unique(found)) > 1, kind


@pytest.mark.parametrize("board", ["host", "qemu-m0plus", "qemu-m4"])
def test_the_c_equals_the_reference_in_any_slices(board, tmp_path, monkeypatch):
    if board != "qemu-m0plus":
        monkeypatch.setattr(work, "slices", random_slices)
    path, inputs = math_zoo(tmp_path / "zoo.tflite", KINDS, 1, seed=len(board))
    assert_matches(path, board, inputs=inputs)
