"""The way in: kinds of file, signatures, open sizes and cuts."""

import importlib.util
import zipfile

import flatbuffers
import numpy as np
import pytest
import tflite

import arenac
from arenac.cli import main
from arenac.compiler import compile_model
from arenac.readers import ModelSettings, read_model
from interpreters import assert_agrees, litert, outputs_of, random_inputs
from nets_movement import MovementNet, integers
from support import DIGITS, need
from tflite_writer import Tensor


def compiled(path, **options):
    return compile_model(path, "host", options).as_read


def shapes(tensors):
    return [tensor.shape for tensor in tensors]


def constants(path):
    return [each.data.tobytes() for node in read_model(path).nodes for each in node.inputs if each.data is not None]


@pytest.mark.parametrize(("encoding", "newline"), [("ascii", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_model_saved_as_a_c_array(encoding, newline, tmp_path):
    content = DIGITS.read_bytes()
    lines = [", ".join(f"0x{byte:02x}" for byte in content[at : at + 12]) for at in range(0, len(content), 12)]
    head = "/* int no[] = {1, 2}; */\nint other[] = {3};\nalignas(8) const unsigned char model[] = { // bytes\n  "
    text = head + ",\n  ".join(lines) + "\n};\nunsigned int model_len = 1;\n"
    (tmp_path / "model.cc").write_text(text, encoding, newline=newline)
    assert constants(tmp_path / "model.cc") == constants(DIGITS)
    (tmp_path / "model.cc").write_text(text[:4000], encoding, newline=newline)
    with pytest.raises(arenac.ModelError, match="cut short"):
        read_model(tmp_path / "model.cc")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.KERAS", b"?", "from_keras_model"),
        ("m.tflite", b"\x89HDF\r\n\x1a\n", "from_keras_model"),
        ("m.tflite", {"metadata.json": '{"keras_version": "3.1"}'}, "from_keras_model"),
        ("m.bin", {"archive/data.pkl": ""}, "PyTorch"),
        ("m.zip", {"m.tflite": ""}, "Unpack it"),
        ("m.onnx", b"?", "damaged ONNX"),
        ("m.tflite", b"\x08\x08\x12\x07pytorch", "damaged ONNX"),
        ("saved_model.pb", b"?", "from_saved_model"),
    ],
    ids=range(8),
)
def test_other_formats_are_told_how_to_convert(name, content, message, tmp_path):
    if isinstance(content, dict):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(*next(iter(content.items())))
    else:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(arenac.ModelError, match=message):
        read_model(tmp_path if name.endswith(".pb") else tmp_path / name)


@pytest.fixture
def schema():
    need(importlib.util.find_spec("ai_edge_litert"), "ai-edge-litert")
    return importlib.import_module("ai_edge_litert.schema_py_generated")


def test_buffers_after_the_flatbuffer(schema, tmp_path):
    model, tail, start = schema.ModelT.InitFromPackedBuf(DIGITS.read_bytes(), 0), b"", 1 << 16
    for buffer in (each for each in model.buffers if each.data is not None):
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail, buffer.data = tail + bytes(buffer.data), None
    (tmp_path / "m.tflite").write_bytes(repacked(model).ljust(start) + tail)
    assert constants(tmp_path / "m.tflite") == constants(DIGITS)


def test_signatures(tmp_path):
    first, second = MovementNet(), MovementNet(1)
    second.outputs = [second.dense(second.input(1, 7), 2)]
    path = tmp_path / "m.tflite"
    path.write_bytes(first.serialize([first.dense(first.input(1, 4), 3)], [("decode", second), ("encode", None)]))
    assert shapes(compiled(path).outputs) == shapes(compiled(path, signature="encode").outputs) == [(1, 3)]
    model = compiled(path, signature="decode")
    assert (shapes(model.inputs), model.input_names, model.output_names) == ([(1, 7)], ("in_0",), ("out_0",))
    with pytest.raises(arenac.OptionError, match="did you mean 'decode'"):
        compiled(path, signature="decoder")


def open_model(path, time=1):
    """Flattens by SHAPE, STRIDED_SLICE and PACK, as Keras does for an open batch."""
    net = MovementNet()
    x = net.input(1, time, 3, name="audio", open_axes=(0, 1) if time == 1 else (0,))
    x = net.conv(net.expand(x, 1), 4, size=(1, 3))
    shape = net.node("SHAPE", [x], Tensor((4,), "int32"), table="ShapeOptions", out_type=tflite.TensorType.INT32)
    ranges = [integers([value]) for value in (0, 1, 1)]
    batch = net.moved("STRIDED_SLICE", shape, ranges, (), table="StridedSliceOptions", shrink_axis_mask=1)
    flat = net.moved("PACK", batch, [integers(-1)], (2,), table="PackOptions", values_count=2)
    return net.save(path, net.softmax(net.moved("RESHAPE", x, [flat], (1, time * 4))))


@pytest.mark.parametrize("rule", ["2x9x3", "audio=2,9,3", " 0 = (2, 9, 3)", "[2 X 9 X 3]"])
def test_open_sizes(rule, tmp_path):
    model = compiled(open_model(tmp_path / "m.tflite"), input_shape=rule)
    assert shapes(model.outputs) == [(2, 36)]
    inputs = random_inputs(model.inputs)
    for row in range(2):
        (expected,) = litert(open_model(tmp_path / "fixed.tflite", 9), [inputs[0][row : row + 1]], 1)
        np.testing.assert_allclose(outputs_of(model, inputs)[0][row], expected[0], atol=1)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([], r"'audio' is \?x\?x3.*--input-shape 1x32x3"),
        (["1x9x4"], "only a size that was exported as None"),
        (["9x3"], r"is \?x\?x3"),
        (["1x0x3"], "write a shape such as"),
        (["1x-1x3"], "write a shape such as"),
        (["99999x99999x3"], "write a shape such as"),
        (["audi=1x9x3"], "did you mean 'audio'"),
    ],
    ids=range(7),
)
def test_sizes_that_cannot_be(rules, message, tmp_path):
    with pytest.raises(arenac.ArenacError, match=message):
        compiled(open_model(tmp_path / "m.tflite"), input_shape=rules)


@pytest.fixture
def unfinished(tmp_path):
    net = MovementNet()
    first = net.dense(net.input(1, 4), 3)
    second = net.dense(first, 5)
    first.name, second.name = "features", "logits;bias"
    return net.save(tmp_path / "m.tflite", net.moved("CUSTOM", second, [net.input(1)], (1,), custom="FlexErf"))


def test_cutting(unfinished):
    with pytest.raises(arenac.ModelError, match=r"(?s)Replace 'Erf'.*--cut-at 1$"):
        compiled(unfinished)
    model = compiled(unfinished, cut_at=[1, "features"])
    assert [tensor.name for tensor in model.outputs] == ["logits;bias", "features"]
    assert shapes(model.inputs) == [(1, 4)]
    assert len(compiled(unfinished, cut_at="features").nodes) == 1
    with pytest.raises(arenac.OptionError, match=r"from 0 to 2\. Did you mean 'logits;bias'"):
        compiled(unfinished, cut_at="logits")


def test_cutting_keeps_the_variables_that_are_read(models):
    graph = read_model(models / "micro_wake_word.tflite", ModelSettings(cut_at=["14"]))
    assert [op.index for op in graph.nodes if op.states] == [10, 13]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("refuse_flex", ["FlexErf", "layer 1 (", "without SELECT_TF_OPS"]),
        ("refuse_data_dependent_shape", ["WHERE, layer 4 (", "depends on the data"]),
        ("person_detect_vela", ["Ethos-U", "that Vela was given"]),
    ],
)
def test_real_refusals(name, words, models, capsys):
    need((models / f"{name}.tflite").is_file(), name)
    assert main(["analyze", str(models / f"{name}.tflite"), "--board", "host"]) == 2
    message = capsys.readouterr().err
    assert [word for word in words if word not in message] == []


def repacked(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@pytest.mark.parametrize("block", [1, 4])
def test_sparse_weights(block, schema, tmp_path):
    net = MovementNet()
    kept = net.rng.random((5, 12 // block)) < 0.4
    dense = net.rng.uniform(-1, 1, (5, 12)).astype(np.float32) * np.repeat(kept, block, 1)
    weights = net.moved("DENSIFY", Tensor((5, 12), "float32", data=dense[dense != 0], name="sparse"), [], (5, 12))
    output = net.moved("FULLY_CONNECTED", net.input(1, 12, type="float32"), [weights], (1, 5))
    model = schema.ModelT.InitFromPackedBuf(net.serialize([output]), 0)
    segments, indices = (
        schema.Int32VectorT([0, *np.cumsum(kept.sum(1))]),
        schema.Uint8VectorT(kept.nonzero()[1].tolist()),
    )
    levels = [schema.DimensionMetadataT(0, 5), schema.DimensionMetadataT(1, 0, 1, segments, 3, indices)]
    levels += [schema.DimensionMetadataT(0, block)] * (block > 1)
    (tensor,) = (each for each in model.subgraphs[0].tensors if each.name == b"sparse")
    tensor.sparsity = schema.SparsityParametersT(list(range(len(levels))), [1] * (block > 1), levels)
    (tmp_path / "m.tflite").write_bytes(repacked(model))
    (layer,) = assert_agrees(litert, tmp_path / "m.tflite", random_inputs(net.inputs), 1e-5).nodes
    np.testing.assert_array_equal(layer.weights.reshape(5, 12), dense)
