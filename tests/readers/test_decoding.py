"""TFLite Micro's table-compressed weights."""

import numpy as np
import pytest

import arenac
from arenac.readers import read_model
from interpreters import assert_agrees, micro, random_inputs
from nets import Net
from support import assert_matches
from tflite_writer import Tensor

CHANNELS, DEPTH = 12, 100


def compressed(path, bits, per_channel=False, method=0, cut=None):
    net = Net(bits)
    output = net.dense(net.input(3, DEPTH), CHANNELS, per_channel=per_channel)
    weights, indices = net.nodes[-1][1][1], net.rng.integers(0, 1 << bits, (CHANNELS, DEPTH), np.uint8)
    tables = net.rng.integers(-127, 128, (CHANNELS if per_channel else 1, 1 << bits), np.int8)
    stream = np.packbits(np.unpackbits(indices[..., None], 2)[..., 8 - bits :])
    header = np.array([method, 1, 0, 0, 1, bits, 1 << bits, *[0] * 9, *tables.view(np.uint8).ravel()])[:cut]
    weights.data = None
    net.node(
        "CUSTOM", [Tensor(each.shape, "uint8", data=each) for each in (stream, header)], weights, custom="TFLM_DECODE"
    )
    net.nodes.reverse()
    return net, net.save(path, output)


@pytest.mark.parametrize(("bits", "per_channel"), [(1, False), (3, False), (4, True), (7, True)])
def test_they_mean_what_they_do_in_tflite_micro(bits, per_channel, tmp_path):
    net, path = compressed(tmp_path / "m.tflite", bits, per_channel)
    assert_agrees(micro, path, random_inputs(net.inputs))


@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m55"])
def test_up_to_16_values_stay_packed_in_flash(board, tmp_path):
    _, path = compressed(tmp_path / "m.tflite", 3)
    assert arenac.analyze(path, board)["constant_bytes"] < 0.75 * CHANNELS * DEPTH
    assert_matches(path, board, vectors=2)


@pytest.mark.parametrize(("change", "words"), [({"method": 1}, "by look-up table"), ({"cut": 20}, "too short")])
def test_refusals(change, words, tmp_path):
    with pytest.raises(arenac.ArenacError, match=words):
        read_model(compressed(tmp_path / "m.tflite", 3, **change)[1])
