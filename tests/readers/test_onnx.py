"""Whole ONNX models against ONNX Runtime, the options that choose from them, and what is refused."""

import sys

import numpy as np
import onnx
import pytest

import arenac
from arenac.graph.convert import Dequantize, Quantize
from arenac.graph.convolution import WeightedSum
from arenac.graph.movement import Rearrange, Reshape
from arenac.graph.recurrent import Recurrent
from arenac.passes.edges import with_bare_edges
from arenac.readers import ModelSettings, read_model
from arenac.reference import evaluate, sample_inputs
from nets import Net
from onnx_nets import CONVOLUTIONAL, IMAGE, NETS, beside_the_runtime, onnx_model, quantized, save
from support import DIGITS, assert_matches, call, succeed
from tflite_writer import Tensor

slow = pytest.mark.slow


def saved_net(name, folder):
    return save(onnx_model(*NETS[name]), folder)


def kinds(model):
    return [type(op).__name__ for op in model.nodes if not isinstance(op, Reshape)]


@pytest.mark.parametrize("name", NETS)
def test_floats(name, tmp_path):
    model, pairs = beside_the_runtime(saved_net(name, tmp_path))
    for got, wanted in pairs:
        np.testing.assert_allclose(got, wanted, 1e-4, 1e-5)
    if name in (*CONVOLUTIONAL, "groups from pytorch"):
        assert [op.input for op in model.nodes if isinstance(op, Rearrange) and op.is_transpose] == [*model.inputs]


def test_normalisation_and_activations_fold_into_the_layer_before(tmp_path):
    assert kinds(read_model(saved_net("residual", tmp_path)))[:5] == [
        *("Rearrange", "Convolution", "Depthwise", "Convolution", "Arithmetic")
    ]


def test_a_layer_that_two_others_read_is_not_fused(tmp_path):
    path = save(onnx_model("float[1,4] x", "a = MatMul(x, $4x4); b = Relu(a); c = Add(a, $4); y = Sub(b, c)"), tmp_path)
    for got, wanted in beside_the_runtime(path)[1]:
        np.testing.assert_allclose(got, wanted, 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("name", "count"), [("lstm", 2), ("lstm with state", 2), ("gru", 2), ("rnn", 1), ("lstm from keras", 0)]
)
def test_recurrent_layers_are_fused_where_they_can_be(name, count, tmp_path):
    assert sum(isinstance(op, Recurrent) for op in read_model(saved_net(name, tmp_path)).nodes) == count


def test_only_the_last_step_is_stored_if_no_other_is_read(tmp_path):
    assert [op.output.size for op in read_model(saved_net("last step", tmp_path)).nodes if op.states] == [4]


@slow
@pytest.mark.parametrize("name", ["decoder", "normalised", "lstm with state", "gru", "attention"])
def test_the_generated_c(name, tmp_path):
    assert_matches(saved_net(name, tmp_path), "host", vectors=2)


# ---- Quantised

FORMS = {
    "pairs of int8": {"per_channel": True},
    "pairs of uint8": {"activations": "QUInt8"},
    "operators": {"form": "QOperator", "activations": "QUInt8", "per_channel": True},
    "uint8 weights": {"form": "QOperator", "activations": "QUInt8", "weights": "QUInt8"},
    "int16": {"activations": "QInt16", "extra_options": {"UseQDQContribOps": True, "ActivationSymmetric": True}},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CONVOLUTIONAL)
def test_quantised(name, form, tmp_path):
    """The documented difference from ONNX Runtime comes from these."""
    path = quantized(saved_net(name, tmp_path), **FORMS[form])
    model, pairs = beside_the_runtime(path)
    for got, wanted in pairs:
        assert np.abs(got - wanted).max() <= 0.04 * np.abs(wanted).max()
    sums = [op for op in model.nodes if isinstance(op, WeightedSum)]
    if "form" not in FORMS[form]:  # as operators, ONNX Runtime leaves some layers in floats
        assert {op.output.type for op in sums} == {"int16" if form == "int16" else "int8"}
        assert [type(op) for op in model.nodes if isinstance(op, Quantize | Dequantize)] == [Quantize, Dequantize]
    assert any(op.output.type != "float32" for op in sums)


@slow
@pytest.mark.parametrize(("name", "form"), [("excitation", "uint8 weights"), ("decoder", "pairs of int8")])
def test_the_quantised_c(name, form, tmp_path):
    assert_matches(quantized(saved_net(name, tmp_path), **FORMS[form]), "qemu-m4", vectors=2)


def test_integers_at_the_edges_keep_their_type_and_get_their_scale(tmp_path):
    body = """a = DequantizeLinear(x, $float32[0.5], $uint8[100]); b = Relu(a)
    y = QuantizeLinear(b, $float32[0.25], $uint8[3]); z = Add(y, y)"""
    model, pairs = beside_the_runtime(save(onnx_model("uint8[1,64] x", body, "y, z"), tmp_path))
    assert all(np.array_equal(*pair) for pair in pairs)
    assert [(each.scale, each.zero_point) for each in (model.inputs[0], model.outputs[0])] == [(0.5, 100), (0.25, 3)]


def test_a_constant_between_the_levels_is_not_rounded(tmp_path):
    body = "a = DequantizeLinear(x, $float32[0.5]); y = Pad(a, $[1,1], $float32[0.3]); z = Clip(a, $float32[0.7])"
    assert all(
        np.array_equal(*pair) for pair in beside_the_runtime(save(onnx_model("int8[9] x", body, "y, z"), tmp_path))[1]
    )


def test_training_with_quantisation_leaves_float_weights_and_biases(tmp_path):
    def pair(source, target, scale):
        levels = f"{scale}, $int8[0]"
        return f"q{target} = QuantizeLinear({source}, {levels}); {target} = DequantizeLinear(q{target}, {levels});"

    body = pair("x", "a", "$float32[0.01]") + pair("$4x3x3x3", "w", "$float32[0.002]")
    body += "b = Conv(a, w, $4); c = Relu(b);" + pair("c", "y", "$float32[0.02]")
    model, pairs = beside_the_runtime(save(onnx_model(IMAGE, body), tmp_path))
    assert kinds(model) == ["Quantize", "Rearrange", "Convolution", "Rearrange", "Dequantize"]
    assert max(np.abs(got - wanted).max() for got, wanted in pairs) < 0.021


# ---- Options


def test_bare_edges(tmp_path):
    whole = read_model(quantized(save(onnx_model(IMAGE, "y = Conv(x, $4x3x3x3)"), tmp_path)))
    bare = with_bare_edges(whole)
    assert kinds(bare) == ["Convolution"]
    assert [(each.shape, each.type) for each in (*bare.inputs, *bare.outputs)] == [
        ((1, 12, 12, 3), "int8"),
        ((1, 10, 10, 4), "int8"),
    ]
    values, (inner,) = evaluate(whole, sample_inputs(whole, 0)), [op for op in whole.nodes if op.macs]
    output = bare.outputs[0]
    reals = (evaluate(bare, [values[inner.input]])[output].astype(int) - output.zero_point) * output.scale
    np.testing.assert_allclose(reals.transpose(0, 3, 1, 2), values[whole.outputs[0]], 1e-6)


def test_a_frame_needs_channels_last(tmp_path):
    path = save(onnx_model(IMAGE, "y = Conv(x, $1x3x3x3)"), tmp_path)
    with pytest.raises(arenac.OptionError, match="Add --bare-io"):
        arenac.analyze(path, "host", input_frame="20x16")
    (frame,) = arenac.analyze(path, "host", input_frame="20x16", bare_io=True)["inputs"]
    assert (frame["name"], frame["shape"]) == ("x", [1, 16, 20, 3])


@slow
def test_bare_edges_of_a_tflite_model(tmp_path):
    net = Net()
    levels = net.node("QUANTIZE", [net.input(1, 6, type="float32")], Tensor((1, 6), "int8", 0.02, 3))
    path = net.save(tmp_path / "m.tflite", net.node("DEQUANTIZE", [net.dense(levels, 4)], Tensor((1, 4), "float32")))
    summary = arenac.analyze(path, "host", bare_io=True)
    assert [each["type"] for each in (*summary["inputs"], *summary["outputs"])] == ["int8", "int8"]
    assert_matches(path, "host", bare_io=True, vectors=1)


def test_open_sizes(tmp_path):
    path = save(
        onnx_model("float[batch,time,2] x, float[1,batch,2] h, float[time,1] t", "a = Add(x, t); y = Add(a, h)"),
        tmp_path,
    )
    model = read_model(path, ModelSettings(input_shape=["x=1x5x2"]))
    assert [each.shape for each in model.inputs] == [(1, 5, 2), (1, 1, 2), (5, 1)]
    with pytest.raises(arenac.ModelError, match=r"is 1x\?x2.*--input-shape 1x32x2"):
        read_model(save(onnx_model("float[batch,time,2] x", "y = Relu(x)"), tmp_path))


def test_a_refusal_lists_every_node_and_its_cut_works(tmp_path):
    body = """a = Relu(x); b = Atan(a)
    c = Resize<coordinate_transformation_mode="tf_crop_and_resize">(b, , $float32[1,2])
    d = local.Mine(c); e = Relu<unheard_of=1>(d); y = NonZero(e); unused = Det(x)"""
    path = save(onnx_model("float[1,4] x", body), tmp_path)
    with pytest.raises(arenac.ModelError) as refusal:
        read_model(path)
    head, *lines, advice = str(refusal.value).splitlines()
    assert "5 of its 7 layers" in head
    assert [line.split()[:3] for line in lines] == [
        [f"{name},", "layer", str(number)]
        for number, name in enumerate(("Atan", "Resize", "local.Mine", "Relu", "NonZero"), 1)
    ]
    assert advice.endswith("--cut-at a")
    for cut in ("a", "0"):
        assert kinds(read_model(path, ModelSettings(cut_at=[cut]))) == ["Unary"]


@pytest.mark.parametrize(
    ("inputs", "body", "message"),
    [
        ("float16[2] x", "y = Relu(x)", "Export the model in float32"),
        (IMAGE, 'y = Conv<auto_pad="SAME_UPPER", pads=[2,2,0,0]>(x, $1x3x3x3)', "its pads differ"),
        ("float[2] x", "a = Relu(y); y = Add(x, a)", "cycle"),
        ("float[2] x", "y = Add(x, absent)", "no layer writes it"),
        ("float[2] x", "y = Relu(x); y = Neg(x)", "more than one place"),
        ("float[2] x, int64[1] s", "y = Reshape(x, s)", "must not depend on the data"),
        ("float[1] x", "a = ConstantOfShape($[8192,8192]); y = Add(x, a)", "makes a constant of 67,108,864"),
        ("uint8[2] x", "y = com.microsoft.QLinearSigmoid<new=1>(x, $1, , $1)", "attribute 'new'"),
    ],
)
def test_refusals(inputs, body, message, tmp_path):
    with pytest.raises(arenac.ModelError, match=message):
        read_model(save(onnx_model(inputs, body), tmp_path))


def test_an_old_opset_is_converted(tmp_path):
    old = onnx_model("float[2,3] x", "y = Mul<broadcast=1, axis=0>(x, $float32[2,3])", "float[2,3] y", 6)
    old.graph.input.append(onnx.helper.make_tensor_value_info("c0", onnx.TensorProto.FLOAT, [2]))
    model = read_model(save(old, tmp_path))
    assert evaluate(model, [np.ones((2, 3), np.float32)])[model.outputs[0]].tolist() == [[2] * 3, [3] * 3]


def test_functions_and_nodes_out_of_order(tmp_path):
    function = (
        '<domain: "local", opset_import: ["": 17]> Leak <slope> (p) => (q) { q = LeakyRelu<alpha: float = @slope>(p) }'
    )
    body = "y = local.Leak<slope=0.5>(a); a = local.Leak<slope=0.25>(x)"
    model = read_model(save(onnx_model("float[2] x", body, functions=function), tmp_path))
    assert evaluate(model, [np.array([-8, 8], np.float32)])[model.outputs[0]].tolist() == [-1, 8]
    endless = '<domain: "local", opset_import: ["local": 1]> Again (p) => (q) { q = local.Again(p) }'
    with pytest.raises(arenac.ModelError, match="16 deep"):
        read_model(save(onnx_model("float[2] x", "y = local.Again(x)", functions=endless), tmp_path))


# ---- External data


@pytest.fixture
def external(tmp_path):
    (folder := tmp_path / "model").mkdir()
    model = onnx_model("float[1,4] x", "y = MatMul(x, $4x4)")
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    return folder / "m.onnx"


def test_external_data_is_read_and_hashed(external):
    first, pairs = beside_the_runtime(external)
    np.testing.assert_allclose(*pairs[0], 1e-5, 1e-6)
    external.with_name("m.data").write_bytes(bytes(64))
    assert read_model(external).external_digest != first.external_digest


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "missing", "short"])
def test_external_data_must_lie_in_the_models_folder(way, external, tmp_path):
    data, outside = external.with_name("m.data"), tmp_path / "m.data"
    data.rename(outside)
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = {"parent": "../m.data", "absolute": str(outside)}.get(
        way, "m.data"
    )
    external.write_bytes(model.SerializeToString())
    if way == "link":
        data.symlink_to(outside)
    elif way == "short":
        data.write_bytes(bytes(60))
    with pytest.raises(arenac.ModelError, match={"missing": "is missing", "short": "cut short"}.get(way, "outside")):
        read_model(external)


def test_a_tflite_model_does_not_load_onnx():
    script = "import arenac, sys; arenac.analyze(sys.argv[1], 'host'); print('onnx' in sys.modules)"
    assert succeed(call(sys.executable, "-c", script, DIGITS)).strip() == "False"
