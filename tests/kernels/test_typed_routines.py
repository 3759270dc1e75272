"""The assembly for floats, int16, narrow weights and element-wise layers, and its portable twins."""

import numpy as np
import pytest

import arenac
from arenac.plan import work
from nets_math import KINDS, math_zoo
from nets_state import FAMILIES, state_zoo
from nets_weighted import TypedNet, product, weighted_zoo
from random_slices import random_slices
from support import TIMES, assert_matches

pytestmark = pytest.mark.slow
TYPES = ("int4", "int16", "float32", "halves", "dynamic_range")
WEIGHTED = [*(f"{layer}-{kind}" for layer in ("conv", "depthwise", "dense") for kind in TYPES), "matmul-int8"]
PAIRWISE = [kind for kind in KINDS if kind.split()[0] in ("ADD", "SUB", "MUL", "SQUARED_DIFFERENCE")]
PAIRWISE = [kind for kind in PAIRWISE if kind.split()[1] in ("int8", "uint8", "int16")]
TARGETS = [("qemu-m4", "qemu"), ("qemu-m7", "qemu"), ("qemu-m55", "qemu"), ("qemu-m4", "host"), ("qemu-m55", "host")]


@pytest.mark.parametrize(("board", "on"), TARGETS)
def test_layers_with_weights(board, on, tmp_path, monkeypatch):
    if board == "qemu-m55":
        monkeypatch.setattr(work, "slices", random_slices)
    assert_matches(weighted_zoo(tmp_path / "m.tflite", WEIGHTED, 2 * TIMES, len(board + on)), board, on=on, vectors=2)


@pytest.mark.parametrize("board", ["qemu-m7", "qemu-m55"])
def test_element_wise_layers(board, tmp_path):
    path, inputs = math_zoo(tmp_path / "m.tflite", PAIRWISE, 5, len(board))
    assert_matches(path, board, inputs=inputs)


def test_recurrent_layers_on_a_core_that_issues_two_instructions(tmp_path):
    families = [family for family in FAMILIES if "lstm" in family]
    assert_matches(state_zoo(tmp_path / "m.tflite", families, 3, seed=9), "qemu-m7", vectors=4)


@pytest.mark.parametrize("board", ["qemu-m4", "qemu-m7", "qemu-m55"])
def test_a_float_layer_keeps_nan_and_limits_infinity(board, arm, tmp_path):
    net = TypedNet()
    layer = net.layer("FULLY_CONNECTED", net.source(9, 3), (5, 3), 0, (9, 5), fused_activation_function="RELU")
    path, values = net.save(tmp_path / "m.tflite", layer), np.ones((9, 3), np.float32)
    values[1, 0], values[5, 0] = np.nan, np.inf
    found = arenac.run(path, board, values).outputs[0][0]
    assert np.isnan(found).all(1).tolist() == [row == 1 for row in range(9)]
    assert set(found[5].tolist()) == {0, np.finfo(np.float32).max}


def test_a_matrix_product_whose_factor_vanishes(tmp_path):
    net = TypedNet()
    net.format = "int8"
    output = product(net, net.source(1, 9, 5), net.source(1, 5, 6))
    output.scale = 1e9
    assert_matches(net.save(tmp_path / "m.tflite", output), "qemu-m4", vectors=1)
