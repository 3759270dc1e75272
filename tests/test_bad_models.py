import re

import numpy as np
import pytest

import arenac
from arenac.graph import read_model
from arenac.ops import validate
from nets import Net
from nets_habits import recurrent
from nets_movement import FAMILIES as MOVES
from nets_movement import movement_zoo
from support import DIGITS
from tflite_writer import Tensor

ROUNDS = 10


def refusal(path):
    with pytest.raises(arenac.ModelError) as error:
        arenac.analyze(path, "host")
    return str(error.value)


def test_one_message_lists_every_layer(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 4, 4, 2), 2, fused_activation_function="TANH")
    for operator in ("RFFT2D", "WHERE", "RFFT2D"):
        x = net.node(operator, [x], net.like(x, x.shape))
    x = net.node("MAX_POOL_2D", [x], Tensor((1, 2, 2, 2), "float32"))
    message = refusal(net.save(tmp_path / "m.tflite", x))
    assert "5 of its 5 layers" in message
    assert re.search(r"CONV_2D, layer 0 \('t\d+'\): a fused activation must be .* \(found TANH\)", message)
    assert re.search(r"RFFT2D, layers 1, 3 .*: this operator is not supported", message)
    assert re.search(r"WHERE, layer 2 .*: the shape of its output depends on the data", message)
    assert re.search(r"MAX_POOL_2D, layer 4 .* \(found int8 and float32\)", message)


def test_a_stored_shape_that_is_wrong_is_inferred(tmp_path):
    net = Net()
    output = net.conv(net.input(1, 4, 4, 2), 2)
    output.shape = (1, 5, 4, 2)
    assert validate(read_model(net.save(tmp_path / "m.tflite", output))).outputs[0].shape == (1, 4, 4, 2)


def test_layers_out_of_order(tmp_path):
    net = Net()
    output = net.softmax(net.dense(net.input(1, 4), 4))
    net.nodes.reverse()
    assert "read before any layer writes it" in refusal(net.save(tmp_path / "m.tflite", output))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\n<!DOCTYPE html>", "web page"),
        (DIGITS.read_bytes()[:5000], "cut short"),
    ],
    ids=range(4),
)
def test_files_that_are_no_model(content, message, tmp_path):
    (tmp_path / "m.tflite").write_bytes(content)
    assert message in refusal(tmp_path / "m.tflite")
    assert "cannot read" in refusal(tmp_path)


def test_damage_is_refused_or_compiled_but_never_a_crash(tmp_path):
    net, rng = Net(), np.random.default_rng(0)
    x = net.pool(net.depthwise(net.conv(net.pad(net.input(1, 3, 3, 1), [(0, 0), (1, 1), (0, 0), (0, 0)]), 2)))
    whole = np.frombuffer(net.serialize([net.softmax(net.dense(net.mean(net.add(x, x), [1, 2]), 2))]), np.uint8)
    refused = 0
    for _ in range(400):
        damaged = whole.copy()
        damaged[rng.integers(0, whole.size, 2)] = rng.choice([0, 1, 2, 128, 255], 2)
        (tmp_path / "m.tflite").write_bytes(damaged.tobytes())
        try:
            arenac.analyze(tmp_path / "m.tflite", "qemu-m4")
        except (arenac.ModelError, arenac.DoesNotFitError):
            refused += 1
    assert 0 < refused < 400


def test_damaged_moves_and_loops_never_crash(tmp_path):
    rng, refused = np.random.default_rng(1), 0
    nets = [recurrent(2), *(movement_zoo([family], 1, seed=5) for family in MOVES)]
    for net, outputs in nets:
        whole = np.frombuffer(net.serialize(outputs), np.uint8)
        for _ in range(ROUNDS):
            damaged = whole.copy()
            damaged[rng.choice(np.flatnonzero(whole), 1)] = rng.choice([0, 1, 2, 3, 7, 128, 255], 1)
            (tmp_path / "m.tflite").write_bytes(damaged.tobytes())
            try:
                arenac.analyze(tmp_path / "m.tflite", "qemu-m4")
            except (arenac.ModelError, arenac.DoesNotFitError):
                refused += 1
    assert 0 < refused < ROUNDS * len(nets)
