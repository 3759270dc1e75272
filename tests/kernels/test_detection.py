"""TFLite_Detection_PostProcess."""

import numpy as np
import pytest

import arenac
from arenac.readers import read_model
from interpreters import litert, micro, outputs_of
from nets_detection import detection
from nets_math import MathNet
from support import assert_matches


@pytest.mark.parametrize(
    ("interpreter", "settings"),
    [
        (micro, {}),
        (litert, {"kind": "uint8", "stores_shapes": False}),
        (litert, {"max_classes_per_detection": 2, "use_regular_nms": False, "classes": 3}),
    ],
)
def test_the_reference_equals_the_interpreter(interpreter, settings, tmp_path):
    counts = set()
    for seed in range(25):
        net = MathNet(seed)
        path = net.save(tmp_path / "m.tflite", *detection(net, **settings))
        *found, count = outputs_of(read_model(path), net.values)
        *wanted, wanted_count = interpreter(path, net.values, 4)
        assert count == wanted_count
        used = int(count[0]) * settings.get("max_classes_per_detection", 1)  # the interpreters leave the rest unset
        for ours, theirs in zip(found, wanted, strict=True):
            assert ours.shape == theirs.shape
            np.testing.assert_allclose(ours[:, :used], theirs[:, :used], atol=1e-6)
            assert not ours[:, used:].any()
        counts.add(int(count[0]))
    assert len(counts) > 3


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m4"])
def test_the_c_equals_the_reference(board, tmp_path):
    net = MathNet(len(board))
    layers = [
        detection(net, kind, max_classes_per_detection=net.pick(1, 1, 2, 4))
        for kind in ("float32", "uint8", "int8")
        for _ in range(5)
    ]
    path = net.save(tmp_path / "m.tflite", *(output for outputs in layers for output in outputs))
    assert_matches(path, board, inputs=net.values)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"num_classes": 40}, "scores of 1xNx40"),
        ({"max_detections": 10**9}, "max_detections must be a number from 1 to 10000"),
        ({"y_scale": "ten"}, "y_scale must be a number"),
    ],
)
def test_options_that_cannot_be_right_are_named(options, words, tmp_path):
    net = MathNet()
    path = net.save(tmp_path / "m.tflite", *detection(net, stores_shapes=False, **options))
    with pytest.raises(arenac.ArenacError, match=words):
        arenac.analyze(path, "host")
