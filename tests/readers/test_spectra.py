"""Spectrograms inside a model, from tf.signal and in ONNX."""

from functools import partial

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import arenac
import support
from arenac.graph.indexing import Gather
from arenac.plan import work
from arenac.readers import read_model
from interpreters import assert_agrees, litert, outputs_of
from nets_audio import AudioNet, constant
from onnx_nets import beside_the_runtime, onnx_model, save
from quick_build import quick_build
from random_slices import random_slices
from support import SANITIZERS, assert_matches
from tflite_writer import Tensor


def test_tf_signal_equals_litert(tmp_path):
    net, outputs = AudioNet(), []
    for _ in range(10):
        spectrum = net.stft(net.between(1, 6), net.between(1, 9), net.between(1, 9), 2 ** net.between(1, 8))
        outputs += [net.real(operator, spectrum) for operator in ("COMPLEX_ABS", "REAL", "IMAG")]
    model = assert_agrees(litert, net.save(tmp_path / "m.tflite", *outputs), net.vectors(1)[0], 1e-5)
    assert not any(isinstance(op, Gather) for op in model.nodes), "frames are a strided copy, which can run by rows"


@pytest.mark.parametrize("positions", [[[0, 1], [2, 4]], [0, 1, 2, 5], [[3, 2], [1, 0], [5, 4]], [[4, 2], [3, 1]], [2]])
def test_positions_that_are_nearly_frames(positions, tmp_path):
    net = AudioNet()
    inputs, output = [net.source((6, 2), "float32", 0), constant(positions)], Tensor((), "float32")
    path = net.save(tmp_path / "m.tflite", net.node("GATHER", inputs, output, table="GatherOptions"))
    (x,) = net.vectors(1)[0]
    np.testing.assert_array_equal(outputs_of(read_model(path), [x])[0], x[np.array(positions)])


def test_a_cosine_transform_as_tf_signal_exports_it(tmp_path):
    """Its length is no power of two and its slice is a Flex operator, so LiteRT cannot run it."""
    net, size = AudioNet(), 10
    spectrum = net.spectrum(net.source((1, 3, size), "float32", 0), 2 * size)
    masks = b"*\x10\n\nbegin_mask\x12\x02\x18\x07*\x0e\n\x08end_mask\x12\x02\x18\x03"
    bounds, kept = map(constant, ([0, 0, 0], [0, 0, size], [1, 1, 1])), Tensor((1, 3, size), "complex64")
    net.node("CUSTOM", [spectrum, *bounds], kept, custom="FlexStridedSlice", node_def=masks)
    turns = constant(2 * np.exp(-0.5j * np.pi * np.arange(size) / size), "complex64")
    turned = net.node("MUL", [turns, kept], Tensor(kept.shape, "complex64"))
    shape = net.node("SHAPE", [turned], Tensor((3,), "int32"))
    (x,) = net.vectors(1)[0]
    model = read_model(net.save(tmp_path / "m.tflite", net.real("REAL", turned), shape, turned))
    cosines, sizes, pairs = outputs_of(model, [x])
    basis = 2 * np.cos(np.pi * np.outer(np.arange(size) + 0.5, np.arange(size)) / size)
    np.testing.assert_allclose(cosines, x @ basis, atol=1e-5)
    assert sizes.tolist() == [1, 3, size]
    np.testing.assert_allclose(pairs @ [1, 1j], np.fft.rfft(x, 2 * size)[..., :size] * turns.data, atol=1e-5)


def test_complex_numbers_are_refused_where_they_have_no_meaning(tmp_path):
    net = AudioNet()
    x = net.source((4, 8), "float32", 0)
    plane = net.node("RFFT2D", [x, constant([4, 8])], Tensor((4, 5), "complex64"))
    total = net.node("ADD", [net.spectrum(x, 8)] * 2, Tensor((4, 5), "complex64"))
    outputs = net.real("COMPLEX_ABS", plane), total, net.real("REAL", x), net.spectrum(x, 2**20)
    with pytest.raises(arenac.ModelError) as refusal:
        read_model(net.save(tmp_path / "m.tflite", *outputs))
    for cause in ("4 of its", "single rows", "Take its magnitude", "come from RFFT2D", "must be 1 to 65,536"):
        assert cause in str(refusal.value)


def assert_near(pairs):
    for got, want in pairs:
        np.testing.assert_allclose(got, want, 0, 1e-4 * np.abs(want).max() + 1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_dft_equals_onnx_runtime(seed, tmp_path):
    net, (inverse, one_sided) = AudioNet(seed), divmod(seed % 4, 2)
    shape, axis = [net.between(2, 14) for _ in range(3)], net.pick(0, 1, 2, -2, -3)
    parts, length = 1 + inverse if one_sided else net.between(1, 2), net.pick("", f"$int64[{net.between(2, 20)}]")
    node = f"DFT<inverse={inverse}, onesided={one_sided}>(x, {length}, $int64[{axis}])"
    model, x = onnx_model(f"float{[*shape, parts]} x", f"y = {node}", opset=20), net.rng.random((*shape, parts), "f")
    ((found, expected),) = beside_the_runtime(save(model, tmp_path), [[x]])[1]
    if inverse and one_sided and length:  # ONNX Runtime 1.32 is wrong if it must cut or pad the spectrum
        (expected,) = ReferenceEvaluator(model).run(None, {"x": x})
    assert_near([(found, expected)])


@pytest.mark.parametrize("seed", range(12))
def test_stft_equals_onnx_runtime(seed, tmp_path):
    net = AudioNet(seed)
    length, one_sided = net.pick(7, 16, 30, 49, 400), seed % 3 > 0
    window = net.pick("", f"${length}", f"${length}")
    node = f"STFT<onesided={int(one_sided)}>(x, $int64[{net.between(1, 60)}], {window}, $int64[{length}])"
    model = onnx_model(f"float[{net.between(1, 2)}, {length + net.between(0, 90)}, 1] x", f"y = {node}")
    assert_near(beside_the_runtime(save(model, tmp_path))[1])


LOG_MEL = """window = HannWindow($int64[400]); spectrum = STFT(x, $int64[160], window)
turned = Transpose<perm=[0, 2, 1, 3]>(spectrum); sizes = ReduceL2<axes=[-1], keepdims=0>(turned)
rows = Transpose<perm=[0, 2, 1]>(sizes)
weights = MelWeightMatrix($int64[40], $int64[400], $int64[16000], $float32[20], $float32[7600])
mel = MatMul(rows, weights); raised = Add(mel, $float32[1]); y = Log(raised)"""


def test_log_mel_as_pytorch_exports_it(tmp_path):
    path = save(onnx_model("float[1, 1200, 1] x", LOG_MEL), tmp_path)
    assert_near(beside_the_runtime(path)[1])
    kernels = [layer["kernel"] for layer in arenac.analyze(path, "qemu-m4")["layers"]]
    assert {"fft-float32", "magnitude", "bands"} <= {*kernels}
    assert kernels.count("rearrange") == 1, "only the frames move"


@pytest.mark.parametrize(
    ("shape", "node", "cause"),
    [
        ("1, 8, 2", "DFT<onesided=1>(x)", "last axis of 1"),
        ("1, 8, 3", "DFT(x)", "last axis of 1 or 2"),
        ("1, 8, 1", "DFT<axis=2>(x)", "must not be the last"),
        ("1, 8, 1", "DFT(x, $int64[1000000])", "1 to 65,536"),
        ("1, 8, 1", "STFT(x, $int64[0])", "steps of 0"),
        ("1, 8, 1", "STFT(x, $int64[2], $9)", "no frames of 9"),
        ("1, 8, 1", "STFT(x, $int64[2], $4, $int64[6])", "window must have 6 values"),
    ],
)
def test_onnx_refusal_names_the_cause(shape, node, cause, tmp_path):
    with pytest.raises(arenac.ModelError, match=cause):
        read_model(save(onnx_model(f"float[{shape}] x", f"y = {node}"), tmp_path))


def front_ends(path):
    """With every radix, an odd length, and a frame that is cut."""
    net = AudioNet()
    sizes = [net.real("COMPLEX_ABS", net.stft(5, 9, 4, length)) for length in (2, 60, 77, 308, 400)]
    return net.save(path, *sizes, net.mel(sizes[-1], 20))


@pytest.mark.slow
def test_generated_code(tmp_path):
    assert_matches(front_ends(tmp_path / "m.tflite"), "qemu-m4", optimize="ram", vectors=2)


@pytest.mark.slow
def test_slices_under_the_sanitizers(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    monkeypatch.setattr(support, "quick_build", partial(quick_build, cflags=("-O1", *SANITIZERS.split())))
    assert_matches(front_ends(tmp_path / "m.tflite"), "host", vectors=2)


@pytest.mark.slow
def test_a_window_keeps_its_products_finite(tmp_path):
    net = AudioNet()
    x, window = net.source((3, 19), "float32", 0), constant(np.arange(19) - 9, "float32")
    path = net.save(tmp_path / "m.tflite", net.node("MUL", [x, window], Tensor(x.shape, "float32"), table="MulOptions"))
    frames = np.ones((1, 3, 19), np.float32)
    frames[0, 0, 5], frames[0, 1, 18], frames[0, 2, 3:16:12] = 1e38, 1e38, 1e38
    assert arenac.analyze(path, "host")["layers"][0]["kernel"] == "mul-rows-float32"
    (found,) = assert_matches(path, "host", inputs=frames).samples[0].outputs
    np.testing.assert_array_equal(found, litert(path, list(frames), 1)[0])
