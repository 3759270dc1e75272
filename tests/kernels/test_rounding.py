"""--rounding litert."""

import numpy as np
import pytest

import arenac
from arenac.readers import ModelSettings, read_model
from interpreters import litert, outputs_of
from nets import Net
from support import assert_matches


@pytest.fixture
def dense_layers(tmp_path):
    net = Net(5)
    x = net.input(64, 24)
    options = [{}, {"per_channel": False}, {"style": "gain"}, {"fused_activation_function": "RELU"}, {"style": "dead"}]
    return net.save(tmp_path / "m.tflite", *(net.dense(x, 19, **each) for each in options))


def test_dense_layers_equal_litert(dense_layers):
    values = [np.random.default_rng(0).integers(-128, 128, (64, 24), np.int8)]
    once, twice = (
        outputs_of(read_model(dense_layers, ModelSettings(rounding=each)), values) for each in ("litert", "micro")
    )
    wanted = litert(dense_layers, values, len(once))
    assert all(map(np.array_equal, once, wanted))
    assert not all(map(np.array_equal, twice, wanted))


@pytest.mark.parametrize("board", ["host", "qemu-m0plus", "qemu-m4", "qemu-m55"])
def test_the_kernels_round_so_too(board, dense_layers):
    assert_matches(dense_layers, board, rounding="litert", vectors=2)


def test_it_costs_no_time(dense_layers):
    once, twice = (
        arenac.analyze(dense_layers, "qemu-m4", rounding=each)["estimated_cycles"] for each in ("litert", "micro")
    )
    assert once <= 1.01 * twice


def test_the_library_is_not_called_for_such_a_layer(dense_layers):
    layers = arenac.analyze(dense_layers, "qemu-m4", rounding="litert", kernels="cmsis-nn")["layers"]
    assert not any(layer["kernel"].startswith("arm_") for layer in layers)
