"""Channels that never change, or that nothing uses, are removed without changing an output."""

import numpy as np
import pytest

import arenac
from nets import Net
from support import assert_matches


def chain(tmp_path, is_exposed=False):
    """The last layer has no weights for five of the first one's channels."""
    net = Net(3)
    first = net.conv(net.input(1, 6, 6, 3), 12)
    last = net.conv(net.pool(net.depthwise(first)), 5)
    constants(net)[0][..., 2:7] = 0
    return net.save(tmp_path / "chain.tflite", last, *[first] * is_exposed)


def constants(net):
    """The newest layer's weights and bias."""
    _, inputs, _, _ = net.nodes[-1]
    return [tensor.data for tensor in inputs[1:]]


def channels(model):
    return [layer["output_shape"][-1] for layer in arenac.analyze(model, "host")["layers"]]


@pytest.mark.parametrize("board", ["host", "qemu-m4"])
def test_unused_channels_go_in_whole_words(board, tmp_path):
    model = chain(tmp_path)
    assert channels(model) == [8, 8, 8, 5]
    assert_matches(model, board)


@pytest.mark.parametrize(
    ("bias", "size", "kept"),
    [
        pytest.param(-(10**8), (3, 3), 8, id="silenced by RELU"),
        pytest.param(10**8, (1, 1), 8, id="saturated"),
        pytest.param(10**8, (3, 3), 12, id="saturated, and so unlike the padding"),
    ],
)
def test_constant_channels(bias, size, kept, tmp_path):
    net = Net(1)
    hidden = net.conv(net.input(1, 5, 5, 3), 12, fused_activation_function="RELU")
    constants(net)[1][[0, 5, 6, 11]] = bias
    model = net.save(tmp_path / "constant.tflite", net.conv(hidden, 4, size))
    assert channels(model) == [kept, 4]
    assert_matches(model, "host")


def test_an_output_keeps_its_channels(tmp_path):
    model = chain(tmp_path, is_exposed=True)
    assert channels(model) == [12, 12, 12, 5]
    assert_matches(model, "host")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_random_chains_with_dead_channels(seed, tmp_path):
    net, outputs = Net(seed), []
    for _ in range(6):
        x = net.input(1, 6, 5, 3)
        for _ in range(5):
            options = {"style": net.pick("dead", "usual"), "fused_activation_function": net.pick("RELU", "NONE")}
            options["size"] = net.pick((1, 1), (3, 3))
            x = net.pick(net.conv, net.conv, net.depthwise)(
                x, net.between(1, 2) * (1 + 6 * (x.shape[3] < 9)), **options
            )
            weights = constants(net)[0]
            weights[..., np.flatnonzero(net.rng.random(weights.shape[3]) < 0.3)] = 0
        outputs.append(x)
    model = net.save(tmp_path / "dead.tflite", *outputs)
    assert sum(channels(model)) < sum(output.shape[3] for _, _, output, _ in net.nodes)
    assert_matches(model, "host")
