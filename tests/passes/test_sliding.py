"""With --stream, each run gives what the whole model gives for the latest window."""

import json

import numpy as np
import pytest

import arenac
from arenac.compiler import compile_model
from arenac.passes import simplify
from arenac.passes.sliding.reuse import reusing_models
from arenac.passes.sliding.window import with_window
from arenac.readers import read_model
from arenac.reference import evaluate, sample_inputs
from nets import Net
from nets_movement import integers
from nets_sliding import sliding_graph, windows
from onnx_nets import onnx_model, save
from sequences import assert_same_sequence, micro_sequence
from support import assert_matches, run_application, succeed


def hops_and_windows(model, hop, runs):
    """The inputs of each run with the option, and without it."""
    sliding = with_window(model, hop)
    vectors = [sample_inputs(sliding, 2 * number) for number in range(runs)]
    whole = windows([vector[0] for vector in vectors], model.inputs[0])
    return vectors, [[window, *vector[1:]] for window, vector in zip(whole, vectors, strict=True)]


def sequence(model, vectors):
    memory = {}
    runs = (evaluate(model, inputs, memory) for inputs in vectors)
    return [[values[tensor] for tensor in model.outputs] for values in runs]


def assert_rewrites_agree(path, hop, runs):
    """Returns the share of the work that the first rewrite does."""
    model = read_model(path)
    vectors, whole = hops_and_windows(model, hop, runs)
    expected, simplified = sequence(model, whole), simplify(with_window(model, hop), for_library=hop % 2)
    rewrites = [each for each, _ in reusing_models(simplified)]
    for rewritten in (rewrites[0], rewrites[len(rewrites) // 2]):
        assert_same_sequence(sequence(rewritten, vectors), expected)
    return sum(op.work for op in rewrites[0].nodes) / max(1, sum(op.work for op in simplified.nodes))


def test_random_graphs_and_hops_in_numpy(tmp_path):
    shares = [
        assert_rewrites_agree(*sliding_graph(tmp_path / "m.tflite", seed, ("int8", "float32", "int16")[seed % 3]), 14)
        for seed in range(60)
    ]
    assert max(shares) <= 1
    assert sum(0 < share < 0.5 for share in shares) > 15


@pytest.mark.parametrize("seed", range(100, 106))
def test_random_graphs_and_hops_equal_the_interpreter(tmp_path, seed, back_end):
    path, hop = sliding_graph(tmp_path / "m.tflite", seed)
    model = read_model(path)
    vectors, whole = hops_and_windows(model, hop, 2 * max(model.inputs[0].shape) // hop + 2)
    inputs = [np.stack(column) for column in zip(*vectors, strict=True)]
    board = "stm32h743" if seed % 3 == 0 else "host"
    found = assert_matches(path, board, inputs=inputs, stream=hop, **back_end)
    assert_same_sequence([each.outputs for each in found.samples], micro_sequence(path, whole, len(model.outputs)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "hop", "least_gain"),
    [("str_ww_ref_model_logits", 1, 8), ("micro_speech_quantized", 80, 2.5), ("kws_ref_model", 2, 1.8)],
)
def test_real_models(models, name, hop, least_gain):
    path = models / f"{name}.tflite"
    vectors, whole = hops_and_windows(read_model(path), hop, 35)
    found = assert_matches(path, "qemu-m4", inputs=np.stack([each[0] for each in vectors]), stream=hop)
    assert_same_sequence([each.outputs for each in found.samples], micro_sequence(path, whole, 1))
    plain, sliding = (compile_model(path, "qemu-m4", options).plan for options in ({}, {"stream": hop}))
    assert plain.cycles > least_gain * sliding.cycles
    assert sliding.constant_bytes < 1.05 * plain.constant_bytes


def keyword_model(path, padding="SAME"):
    net = Net(1)
    x = net.conv(net.input(1, 40, 6, 1), 16, (5, 3), (2, 1), padding=padding)
    for _ in range(3):
        x = net.conv(net.depthwise(x, padding=padding, size=(3, 1)), 16, (1, 1))
    return net.save(path, net.dense(net.mean(x, [1, 2]), 4))


def test_a_causal_model_computes_one_row_of_each_layer(tmp_path):
    net = Net()
    x = net.input(1, 1, 64, 8)
    for dilation in (1, 2, 4):
        padded = net.pad(x, [(0, 0), (0, 0), (2 * dilation, 0), (0, 0)])
        x = net.add(x, net.conv(padded, 8, (1, 3), dilation=(1, dilation), padding="VALID"))
    last = net.node(
        "SLICE", [x, *(integers(each) for each in ([0, 0, 63, 0], [1, 1, 1, 8]))], net.like(x, (1, 1, 1, 8))
    )
    path = net.save(tmp_path / "m.tflite", last)
    assert assert_rewrites_agree(path, 1, 70) == 1 / 64


@pytest.mark.parametrize("hop", [16, 32, 24])
def test_time_as_the_last_axis_after_a_mirrored_border(tmp_path, hop):
    """As in PyTorch's front ends: frames of a waveform, a product from the left, and a convolution over the result."""
    body = """
        padded = Pad <mode = "reflect"> (x, $[0, 0, 16, 0, 0, 16])
        frames = Conv <strides = [16]> (padded, $12x1x32)
        bands = MatMul ($6x12, frames)
        picture = Reshape (bands, $[1, 1, 6, 21])
        y = Conv <pads = [1, 1, 1, 1]> (picture, $4x1x3x3)
    """
    path = save(onnx_model("float[1, 1, 320] x", body), tmp_path)
    share = assert_rewrites_agree(path, hop, 25)
    assert share == 1 if hop == 24 else share < 0.3
    assert_matches(path, "host", stream=hop)


@pytest.mark.parametrize(
    ("shape", "layers", "time", "options"),
    [
        ("1, 3, 20", "scaled = Sub (x, $3x1)\n y = Conv (scaled, $4x3x5)", 2, {}),
        ("1, 1, 6, 20", "y = Conv (x, $4x1x3x3)", 3, {"stream_axis": -1}),
    ],
)
def test_entries_arrive_one_after_the_other_wherever_the_model_has_time(tmp_path, shape, layers, time, options):
    path = save(onnx_model(f"float[{shape}] x", layers), tmp_path)
    model, options = read_model(path), {"stream": 4, **options}
    recording = np.random.default_rng(0).normal(size=(28, model.inputs[0].shape[time - 1])).astype(np.float32)
    wanted = evaluate(model, [recording[-20:].T.reshape(model.inputs[0].shape)])[model.outputs[0]]
    np.testing.assert_allclose(arenac.run(path, "host", recording, **options).outputs[-1][0], wanted, atol=1e-5)
    note = arenac.analyze(path, "host", **options)["stream_notes"][0]
    assert f"4 new of 20 entries along axis {time}, and does 2" in note


def test_analyze_points_to_a_longer_axis(tmp_path):
    path = save(onnx_model("float[1, 1, 6, 20] x", "y = Conv (x, $4x1x3x3)"), tmp_path)
    assert "add --stream-axis 3" in arenac.analyze(path, "host", stream=2)["stream_notes"][1]
    assert len(arenac.analyze(path, "host", stream=2, stream_axis=2)["stream_notes"]) == 1


def test_the_hop_that_is_advised_is_the_next_multiple_of_the_stride(tmp_path):
    path = save(onnx_model("float[1, 1, 320] x", "y = Conv <strides = [16]> (x, $12x1x32)"), tmp_path)
    assert "With --stream 32," in arenac.analyze(path, "host", stream=25)["stream_notes"][1]


@pytest.mark.parametrize(("name", "is_warned"), [("micro_wake_word", True), ("lstm_fused", False)])
def test_analyze_warns_of_a_model_that_streams_by_itself(models, name, is_warned):
    notes = arenac.analyze(models / f"{name}.tflite", "host", stream=1)["stream_notes"]
    assert any("each entry several times" in note for note in notes) == is_warned


def test_analyze_says_what_would_save_more(tmp_path):
    def notes(path, hop, **options):
        return " ".join(arenac.analyze(path, "host", stream=hop, **options)["stream_notes"])

    path = keyword_model(tmp_path / "m.tflite")
    assert "does 100%" in notes(path, 1)
    assert "stride of layer 0 (CONV_2D) ends the reuse. With --stream 2, a run would do 3" in notes(path, 1)
    assert "padding touches" in notes(path, 2)
    assert "padding" not in notes(keyword_model(tmp_path / "valid.tflite", "VALID"), 2)
    assert "To save RAM" in notes(path, 2, optimize="ram")


def test_a_budget_gives_up_some_reuse(tmp_path):
    path = keyword_model(tmp_path / "m.tflite")
    free, plain = (compile_model(path, "host", options).plan for options in ({"stream": 2}, {}))
    bound = compile_model(path, "host", {"stream": 2, "ram": free.ram * 3 // 4}).plan
    assert bound.ram <= free.ram * 3 // 4
    assert free.cycles < bound.cycles < plain.cycles
    assert_matches(path, "host", stream=2, ram=free.ram * 3 // 4)


def test_a_hop_must_be_shorter_than_the_window(tmp_path):
    with pytest.raises(arenac.OptionError, match=r"1x40x6x1, a window of only 40 .* Choose 1 to 39.* --stream-axis"):
        arenac.analyze(keyword_model(tmp_path / "m.tflite"), "host", stream=40)


@pytest.mark.parametrize(("hop", "said"), [(None, "needs --stream,"), (2, "1x40x6x1, and axes count from 0")])
def test_a_time_axis_needs_a_hop_and_must_exist(tmp_path, hop, said):
    with pytest.raises(arenac.OptionError, match=said):
        arenac.analyze(keyword_model(tmp_path / "m.tflite"), "host", stream=hop, stream_axis=4)


def test_the_c_api_takes_a_hop_and_resets_to_zeros(tmp_path):
    path, folder = keyword_model(tmp_path / "m.tflite"), tmp_path / "out"
    arenac.generate(path, "host", folder, stream=2)
    assert json.loads((folder / "net.json").read_text())["stream"] == {"axis": 1, "hop": 2, "window": 40}
    body = """
    int8_t first[NET_OUTPUT_0_BYTES];
    CHECK(NET_INPUT_0_SIZE == NET_STREAM_HOP * 6 && NET_STREAM_WINDOW == 40 && net_init() == 0);
    for (int run = 0; run < 30; run++) {
        memset(net_input(0), 100, NET_INPUT_0_BYTES);
        CHECK(net_run() == 0);
        if (run == 0) memcpy(first, net_output(0), sizeof first);
    }
    CHECK(memcmp(first, net_output(0), sizeof first) != 0 && net_reset() == 0);
    memset(net_input(0), 100, NET_INPUT_0_BYTES);
    CHECK(net_run() == 0 && memcmp(first, net_output(0), sizeof first) == 0);
    """
    succeed(run_application(folder, body))


def test_a_peripheral_fills_the_hops(tmp_path):
    assert_matches(
        keyword_model(tmp_path / "m.tflite"), "stm32h743", stream=4, input_source="adc1", input_unsigned=True
    )
