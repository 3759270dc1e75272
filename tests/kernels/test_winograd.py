"""3x3 convolutions by Winograd's transform."""

import pytest

import arenac
from nets import Net
from random_slices import random_slices
from support import assert_matches

SHAPES = [(8, 8, 16, 8), (5, 7, 24, 12), (3, 14, 32, 16), (9, 4, 68, 8)]


@pytest.fixture
def model(tmp_path):
    net = Net(3)
    styles = [{"fused_activation_function": "RELU"}, {"style": "extreme"}, {"padding": "VALID"}, {"style": "dead"}]
    layers = [
        net.conv(net.input(1, *shape[:3]), shape[3], **style) for shape, style in zip(SHAPES, styles, strict=True)
    ]
    return net.save(tmp_path / "m.tflite", *layers)


def test_only_speed_spends_flash_on_it(model):
    def count(optimize):
        return sum(
            "winograd" in each["kernel"] for each in arenac.analyze(model, "qemu-m4", optimize=optimize)["layers"]
        )

    assert count("speed") >= 3
    assert count("balanced") == 0


@pytest.mark.parametrize(("board", "on"), [("qemu-m4", "qemu"), ("qemu-m7", "qemu"), ("qemu-m4", "host")])
def test_it_is_exact_in_any_slices(board, on, model, monkeypatch):
    assert_matches(model, board, on=on, optimize="speed", vectors=2)
    monkeypatch.setattr("arenac.plan.work.slices", random_slices)
    assert_matches(model, board, on=on, optimize="speed", vectors=2)
