"""LSTMs and GRUs that an exporter wrote as plain layers become one layer."""

import numpy as np
import pytest

import arenac
from nets_cells import UNITS, Cell, looped, unrolled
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


@pytest.mark.parametrize("kind", KINDS)
def test_from_another_state_only_the_first_step_stays_apart(kind, tmp_path):
    for make in (
        lambda steps: looped(tmp_path / "m.tflite", kind, steps, takes_state=True),
        lambda steps: unrolled(tmp_path / "m.tflite", [Cell(kind)] * steps, range(steps), np.linspace(-1, 1, UNITS)),
        lambda steps: unrolled(tmp_path / "m.tflite", [Cell(kind)] * steps, range(steps), 0.5),
    ):
        short, path = operators(make(4)), make(9)
        assert operators(path) == short
        assert_matches(path, "host", vectors=2)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "takes_state"), [("lstm", True), ("gru", False)])
def test_flash_does_not_grow_with_the_steps(kind, takes_state, tmp_path):
    paths = (looped(tmp_path / "m.tflite", kind, steps, takes_state) for steps in (10, 1000))
    short, long = (arenac.analyze(path, "qemu-m4") for path in paths)
    assert long["estimated_flash_bytes"] <= short["estimated_flash_bytes"]
    assert long["ram_bytes"] - long["inputs"][0]["bytes"] < 4096
