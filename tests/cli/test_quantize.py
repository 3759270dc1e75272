"""arenac quantize, with the real quantisers."""

import json
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import arenac
from arenac.cli import main
from arenac.graph.convolution import WeightedSum
from arenac.readers import read_model
from nets import Net
from support import DIGITS, assert_matches, need_quantizers
from tflite_writer import Tensor

FLOAT_DIGITS = DIGITS.with_name("digits_float.tflite")
CALIBRATION, HELD_OUT = DIGITS.with_name("calibration.npz"), DIGITS.with_name("held_out.npz")


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    need_quantizers()
    monkeypatch.chdir(tmp_path)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def weighted_types(path):
    return [(op.input.type, op.weights.dtype.name) for op in read_model(path).nodes if isinstance(op, WeightedSum)]


def dense_chain(path, *matrices, stored="float32"):
    """It has no signature."""
    net = Net()
    x = net.input(1, matrices[0].shape[1], type="float32")
    for matrix in matrices:
        weights = Tensor(matrix.shape, stored, data=matrix)
        if stored != "float32":
            weights = net.node("DEQUANTIZE", [weights], Tensor(matrix.shape, "float32"))
        bias = Tensor(matrix.shape[:1], "float32", data=np.zeros(len(matrix)))
        x = net.node("FULLY_CONNECTED", [x, weights, bias], Tensor((1, len(matrix)), "float32"))
    return net.save(path, x)


def onnx_classifier(path):
    """An old opset, an open batch, batch normalisation and external data."""
    arrays = {"w": normal(8, 3, 3, 3), "gain": normal(8) + 3, "b": normal(8), "variance": np.ones(8, np.float32)}
    nodes = [
        helper.make_node("Conv", ["x", "w"], ["conv"]),
        helper.make_node("BatchNormalization", ["conv", "gain", "b", "b", "variance"], ["normed"]),
        helper.make_node("Relu", ["normed"], ["relu"]),
        helper.make_node("Flatten", ["relu"], ["flat"]),
        helper.make_node("Gemm", ["flat", "m"], ["y"], transB=1),
    ]
    ports = {"x": ["batch", 3, 6, 6], "y": ["batch", 5]}
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in ports.items())
    constants = [numpy_helper.from_array(array, name) for name, array in (arrays | {"m": normal(5, 128)}).items()]
    graph = helper.make_graph(nodes, "classifier", [x], [y], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6)
    onnx.save(model, path, save_as_external_data=True, location="weights.bin")
    return path


@pytest.mark.slow
def test_the_example_loses_at_most_one_point(tmp_path):
    result = arenac.quantize(FLOAT_DIGITS, "stm32f407", CALIBRATION, "int8.tflite")
    assert weighted_types(tmp_path / "int8.tflite") == [("int8", "int8")] * 4
    assert (result.float_layers, result.same_class) == ([], result.samples)
    before, after = (arenac.run(model, "host", HELD_OUT).accuracy for model in (FLOAT_DIGITS, "int8.tflite"))
    assert before.correct == 346
    assert after.fraction >= before.fraction - 0.01


@pytest.mark.slow
def test_the_float_resnet(models, tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3))
    result = arenac.quantize(models / "pretrainedResnet.tflite", "host", pictures, "q.tflite")
    assert weighted_types(tmp_path / "q.tflite") == [("int8", "int8")] * 10
    assert result.float_layers == []
    assert_matches("q.tflite", "host", vectors=1)


@pytest.mark.slow
@pytest.mark.parametrize("activations", ["int8", "int16"])
def test_onnx(activations, tmp_path):
    model = onnx_classifier(tmp_path / "m.onnx")
    result = arenac.quantize(model, "host", normal(40, 3, 6, 6), "out/q.onnx", activations=activations)
    assert weighted_types(tmp_path / "out/q.onnx") == [(activations, "int8")] * 2
    assert result.float_layers == []
    assert {layer.operator for layer in result.layers} == {"Conv", "Gemm"}
    assert all(0 < layer.own_error_percent < 2 for layer in result.layers)
    assert_matches("out/q.onnx", "host")


@pytest.mark.slow
def test_the_report_is_what_the_other_commands_measure(capsys, tmp_path):
    model, samples = dense_chain(tmp_path / "m.tflite", normal(16, 8), normal(4, 16)), normal(60, 8)
    truth = np.array([each[0].ravel() for each in arenac.run(model, "host", samples).outputs])
    np.savez("data.npz", x=samples, labels=truth.argmax(axis=1))
    assert (
        main([*["quantize", "m.tflite", "--board", "stm32f407", "--input", "data.npz", "-o", "q.tflite", "--json"]])
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    for key, path in (("before", model), ("after", "q.tflite")):
        plan = arenac.analyze(path, "stm32f407")
        assert report[key] == {name: plan.get(name) for name in report[key]}
    ran, port = arenac.run("q.tflite", "host", "data.npz"), plan["outputs"][0]
    found = (np.array([each[0].ravel() for each in ran.outputs], float) - port["zero_point"]) * port["scale"]
    assert report["outputs"][0]["largest_error"] == pytest.approx(np.abs(found - truth).max(), rel=1e-3)
    assert report["accuracy_before"]["correct"] == 60
    assert report["accuracy_after"]["correct"] == report["same_class"] == ran.accuracy.correct


def test_the_layer_that_loses_comes_first(tmp_path):
    """One huge weight, on an input that is always 0, leaves no steps for the others."""
    first, second = normal(16, 8), normal(16, 16, seed=1)
    first[0], second[:, 0] = 0, 200
    model = dense_chain(tmp_path / "m.tflite", first, second, normal(4, 16))
    worst, *others = arenac.quantize(model, "host", normal(50, 8), "q.tflite").layers
    assert worst.index == 1
    assert worst.own_error_percent > 20
    assert all(layer.own_error_percent < 3 for layer in others)
    assert next(layer for layer in others if layer.index == 2).total_error_percent > 20


def test_an_early_sample_is_not_clipped(tmp_path):
    samples = normal(100, 8)
    samples[0, 0] = 9
    arenac.quantize(dense_chain(tmp_path / "m.tflite", normal(4, 8)), "host", samples, "q.tflite")
    (tensor,) = read_model(tmp_path / "q.tflite").inputs
    assert (127 - tensor.zero_point) * tensor.scale == pytest.approx(9, abs=tensor.scale)


def test_half_float_weights_and_int16(tmp_path):
    model = dense_chain(tmp_path / "m.tflite", normal(4, 8), stored="float16")
    result = arenac.quantize(model, "host", normal(20, 8), "q.tflite", activations="int16")
    assert weighted_types(tmp_path / "q.tflite") == [("int16", "int8")]
    assert result.outputs[0].error_percent < 1


def test_a_float_model_that_does_not_fit_has_figures(tmp_path):
    model = dense_chain(tmp_path / "m.tflite", normal(128, 128))
    result = arenac.quantize(model, "stm32f407", normal(10, 128), "q.tflite", flash="48K")
    assert "does not fit" in result.before.refusal
    assert result.after.refusal is None
    assert result.before.estimated_flash_bytes > 4 * 128 * 128 > result.after.estimated_flash_bytes


def test_a_quantised_model_that_does_not_fit_is_kept(capsys, tmp_path):
    dense_chain(tmp_path / "m.tflite", normal(128, 128))
    np.save("x.npy", normal(10, 128))
    assert (
        main([*["quantize", "m.tflite", "--board", "stm32f407", "--ram", "64", "--input", "x.npy", "-o", "q.tflite"]])
        == 2
    )
    printed = capsys.readouterr()
    assert "q.tflite does not fit" in printed.err
    assert "Nothing was written" not in printed.err
    assert "FULLY_CONNECTED" in printed.out
    assert weighted_types(tmp_path / "q.tflite") == [("int8", "int8")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"output": "mine.tflite"}, "exists.*--force"),
        ({"output": "m.tflite", "force": True}, "is the float model"),
        ({"output": "q.onnx"}, r"end its name in \.tflite"),
        ({"model": DIGITS}, "already quantised"),
        ({"activations": "int4"}, "int8 or int16"),
        ({"cut_at": ["0"]}, "whole model"),
        ({"inputs": np.full((2, 8), np.nan, np.float32)}, "sample 0 holds NaN"),
    ],
)
def test_a_refusal_changes_nothing(change, message, tmp_path):
    dense_chain(tmp_path / "m.tflite", normal(4, 8))
    (tmp_path / "mine.tflite").write_text("mine")
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(arenac.ArenacError, match=message):
        arenac.quantize(**{"model": "m.tflite", "board": "host", "inputs": normal(2, 8), "output": "q.tflite"} | change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "arenac.quantizing.with_litert", raising=False)
    monkeypatch.setitem(sys.modules, "ai_edge_quantizer", None)
    with pytest.raises(arenac.ToolError, match=r"needs ai-edge-quantizer.*\[quantize\]"):
        arenac.quantize(FLOAT_DIGITS, "host", CALIBRATION, "q.tflite")
