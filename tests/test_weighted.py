"""Layers that multiply, beyond plain int8: the reference against the interpreters, and the C against the reference."""

import numpy as np
import pytest

from arenac.graph import read_model
from arenac.ops import sample_inputs, validate
from arenac.plan import work
from interpreters import assert_agrees, litert, micro, outputs_of
from nets_weighted import FAMILIES, weighted_zoo
from support import assert_matches
from test_slices import random_slices


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reference_equals_the_interpreter(family, tmp_path):
    kind = family.split("-")[1]
    path = weighted_zoo(tmp_path / "zoo.tflite", [family], 30, seed=1)
    model = validate(read_model(path))
    inputs = sample_inputs(model, 0)
    # With int8 weights for floats, LiteRT also rounds the inputs to 8 bits.
    tolerance = {"float32": 2e-5, "halves": 2e-5, "dynamic_range": 0.05}.get(kind, 0)
    assert_agrees(litert if kind in ("uint8", "dynamic_range") else micro, path, inputs, tolerance)
    assert np.mean([len(np.unique(each)) > min(10, each.size // 4) for each in outputs_of(model, inputs)]) > 0.6


@pytest.mark.parametrize("board", ["host", "qemu-m0plus", "qemu-m4"])
def test_the_c_equals_the_reference_in_any_slices(board, tmp_path, monkeypatch):
    if board != "qemu-m0plus":
        monkeypatch.setattr(work, "slices", random_slices)
    assert_matches(weighted_zoo(tmp_path / "zoo.tflite", FAMILIES, 3, seed=len(board)), board, vectors=2)
