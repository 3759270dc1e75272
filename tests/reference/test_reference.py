"""The numpy reference against TFLite Micro."""

import importlib.util
import json

import numpy as np
import pytest

from arenac.passes import simplify
from arenac.readers import read_model
from arenac.reference import evaluate, sample_inputs
from nets import FAMILIES, Net, layer_zoo, tangled_graph
from support import DIGITS, need


def assert_equals_interpreter(path, vectors=2):
    need(importlib.util.find_spec("tflite_micro"), "tflite-micro")
    from tflite_micro.python.tflite_micro import runtime

    model = read_model(path)
    interpreter = runtime.Interpreter.from_file(str(path), arena_size=16 << 20)
    for number in range(vectors):
        inputs = sample_inputs(model, number)
        for index, values in enumerate(inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()
        values = evaluate(model, inputs)
        for index, tensor in enumerate(model.outputs):
            np.testing.assert_array_equal(values[tensor], interpreter.get_output(index), f"{path.name}, output {index}")


@pytest.mark.parametrize("family", FAMILIES)
def test_random_layers(family, tmp_path):
    for seed in range(8):
        assert_equals_interpreter(layer_zoo(tmp_path / f"{seed}.tflite", [family], 15, seed))


@pytest.mark.slow
def test_dense_scales_are_multiplied_in_the_precision_of_the_reference(tmp_path):
    """Multiplying the scales as floats instead would change about one output in a million."""
    for seed in range(200):
        net = Net(seed)
        output = net.dense(net.input(1000, 64), 64, per_channel=bool(seed % 2))
        assert_equals_interpreter(net.save(tmp_path / f"{seed}.tflite", output), vectors=1)


def test_bundled_model():
    assert_equals_interpreter(DIGITS)


def test_real_models(models):
    core = [entry for entry in json.loads((models / "manifest.json").read_text()) if entry["tier"] == "core"]
    assert core
    for entry in core:
        assert_equals_interpreter(models / entry["file"])


@pytest.mark.parametrize("family", ["conv", "depthwise", "dense", "add"])
def test_random_layers_do_not_just_saturate(family, tmp_path):
    model = read_model(layer_zoo(tmp_path / "zoo.tflite", [family], 40, seed=0))
    values = evaluate(model, sample_inputs(model, 0))
    assert np.mean([len(np.unique(values[tensor])) > min(10, tensor.size // 4) for tensor in model.outputs]) > 0.6


@pytest.mark.parametrize("seed", range(10))
def test_simplifying_changes_no_output(seed, tmp_path):
    for path in (
        tangled_graph(tmp_path / "a.tflite", seed),
        layer_zoo(tmp_path / "b.tflite", ["padded_conv"], 20, seed),
    ):
        model = read_model(path)
        simpler, inputs = simplify(model), sample_inputs(model, 0)
        before, after = evaluate(model, inputs), evaluate(simpler, inputs)
        for old, new in zip(model.outputs, simpler.outputs, strict=True):
            np.testing.assert_array_equal(before[old], after[new])


def test_padding_is_folded_into_a_convolution(tmp_path):
    net = Net()
    padded = net.pad(net.input(1, 8, 8, 3), [(0, 0), (0, 1), (0, 1), (0, 0)])
    path = net.save(tmp_path / "m.tflite", net.conv(padded, 4, stride=(2, 2), padding="VALID"))
    assert [op.name for op in simplify(read_model(path)).nodes] == ["CONV_2D"]
