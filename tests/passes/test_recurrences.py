"""LSTMs and GRUs that an exporter wrote as plain layers become one layer."""

import pytest

import arenac
from nets_cells import Cell, looped, unrolled
from support import assert_matches

KINDS = ("lstm", "gru", "torch gru")


def operators(path):
    return [layer["operator"] for layer in arenac.analyze(path, "qemu-m4")["layers"]]


@pytest.mark.parametrize(("kind", "board"), [("lstm", "qemu-m4"), ("gru", "qemu-m7"), ("torch gru", "qemu-m55")])
def test_a_loop_becomes_one_layer(kind, board, tmp_path):
    path = looped(tmp_path / "m.tflite", kind, 11)
    assert operators(path) == [kind.split()[-1].upper()]
    assert_matches(path, board, vectors=3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", [range(5), range(4, -1, -1)])
def test_steps_become_one_layer_in_either_direction(kind, order, tmp_path):
    path = unrolled(tmp_path / "m.tflite", [Cell(kind)] * 5, order)
    assert len(operators(path)) == 1 + (order.step < 0)
    assert_matches(path, "host", vectors=2)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "gru"])
@pytest.mark.parametrize(("seeds", "order"), [((0, 0, 0, 1), (0, 1, 2, 3)), ((0, 0, 0, 0), (0, 1, 3, 2))])
def test_a_step_with_other_weights_or_out_of_turn_stays_apart(kind, seeds, order, tmp_path):
    path = unrolled(tmp_path / "m.tflite", [Cell(kind, seed) for seed in seeds], order)
    assert {kind.upper(), "TANH"} <= set(operators(path))
    assert_matches(path, "host", vectors=2)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_flash_does_not_grow_with_the_steps(kind, tmp_path):
    short, long = (arenac.analyze(looped(tmp_path / "m.tflite", kind, steps), "qemu-m4") for steps in (10, 1000))
    assert long["estimated_flash_bytes"] <= short["estimated_flash_bytes"]
    assert long["ram_bytes"] - long["inputs"][0]["bytes"] < 4096
