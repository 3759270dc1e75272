"""Layers with state: the reference against the interpreters, and the C against the reference."""

import json

import numpy as np
import pytest

import arenac
from arenac.plan import work
from arenac.readers import ModelSettings, read_model
from arenac.reference import evaluate, sample_inputs
from nets_state import FAMILIES, INTEGER_FAMILIES, MICRO_FAMILIES, StateNet, state_zoo
from random_slices import random_slices
from sequences import assert_same_sequence, litert_sequence, micro_sequence
from support import SANITIZERS, assert_matches, scons, succeed
from tflite_writer import Tensor


def reference_sequence(path, runs):
    model, memory = read_model(path, ModelSettings(lstm_state="keep")), {}
    vectors = [sample_inputs(model, number) for number in range(runs)]
    results = (evaluate(model, inputs, memory) for inputs in vectors)
    return vectors, [[values[tensor] for tensor in model.outputs] for values in results]


def assert_equals(interpreter, path, runs=10, **tolerance):
    vectors, outputs = reference_sequence(path, runs)
    assert_same_sequence(outputs, interpreter(path, vectors, len(outputs[0])), **tolerance)
    return outputs


@pytest.mark.parametrize("family", FAMILIES)
def test_reference_equals_the_interpreter(family, tmp_path):
    interpreter = micro_sequence if family in MICRO_FAMILIES else litert_sequence
    last = assert_equals(interpreter, state_zoo(tmp_path / "zoo.tflite", [family], 40, seed=1))[-1]
    assert np.mean([len(np.unique(output)) > min(10, output.size // 2) for output in last]) > 0.6


def test_call_once_gives_variables_their_first_values(tmp_path):
    net, once = StateNet(), StateNet(1)
    net.node("CALL_ONCE", [], [], table="CallOnceOptions", init_subgraph_index=once)
    x, handle = net.input(1, 5), net.handle("sum")
    first = once.constant(1, 5)
    once.assign(once.handle("sum"), once.node("QUANTIZE", [first], net.like(x, x.shape)))
    total = net.node("ADD", [x, net.read(handle, x)], net.like(x, x.shape))
    net.assign(handle, total)
    path = net.save(tmp_path / "m.tflite", total, net.read(handle, x))
    assert_equals(micro_sequence, path)
    assert "all 4 layers" in assert_matches(path, "host").message


def test_two_layers_share_a_variable_tensor(tmp_path):
    net = StateNet()
    first, second = (net.lstm(net.source((1, 2, 3), "float32"), 4) for _ in range(2))
    net.nodes[1][1][18:20] = net.nodes[0][1][18:20]
    assert_equals(micro_sequence, net.save(tmp_path / "m.tflite", first, second))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["int8", "int16", "float32"])
def test_an_lstm_over_several_steps_starts_each_run_from_zero(kind, tmp_path):
    net = StateNet(5)
    outputs = [net.lstm(net.source((2, steps, 6), kind), 8) for steps in (3, 1)]
    path = net.save(tmp_path / "m.tflite", *outputs)
    thrice = [np.stack([each] * 3) for each in sample_inputs(read_model(path), 1)]
    for choice, repeats in ((None, [True, False]), ("keep", [False, False]), ("reset", [True, True])):
        first, _, last = arenac.run(path, "host", thrice, lstm_state=choice).outputs
        assert list(map(np.array_equal, first, last)) == repeats, choice


def test_dynamic_range_weights_become_floats(tmp_path):
    """LiteRT quantises the values too, so it is only near."""
    net = StateNet(2)
    path = net.save(tmp_path / "m.tflite", net.lstm(net.source((1, 5, 30), "float32"), 12, weights="int8"))
    assert_equals(litert_sequence, path, tolerance=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m0plus", "qemu-m4", "qemu-m55"])
def test_generated_code(board, tmp_path):
    assert_matches(state_zoo(tmp_path / "zoo.tflite", FAMILIES, 4, seed=len(board)), board, vectors=10)


@pytest.mark.slow
def test_slices_under_the_sanitizers(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    arenac.generate(state_zoo(tmp_path / "zoo.tflite", FAMILIES, 4, seed=3), "host", tmp_path / "net")
    succeed(scons(tmp_path / "net", "test", f"cflags=-O1 -Wconversion -Werror {SANITIZERS}"))


def test_integer_layers_use_no_floating_point(arm, tmp_path):
    path = state_zoo(tmp_path / "zoo.tflite", INTEGER_FAMILIES, 1, seed=4)
    arenac.generate(path, "qemu-m0plus", tmp_path / "net")
    assert json.loads((tmp_path / "net/net.json").read_text())["libraries"] == []
    succeed(scons(tmp_path / "net", "target=arm", "cflags=-Werror"))
    assert "__aeabi_f" not in (tmp_path / "net/build/arm/selftest.map").read_text()


@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m55"])
def test_svdf_in_cmsis_nn(board, cmsis_nn, tmp_path):
    """A copy without the functions leaves the layers to the native kernels."""
    path = state_zoo(tmp_path / "zoo.tflite", ["svdf_int8", "svdf_int16"], 6, seed=5)
    assert "arm_svdf_state_s16_s8" in {
        each["kernel"] for each in arenac.analyze(path, board, kernels="cmsis-nn")["layers"]
    }
    if (cmsis_nn / "Source" / "SVDFunctions").is_dir() or board == "host":
        assert_matches(path, board, vectors=10, cmsis_nn=cmsis_nn)


def _spoil_state(net):
    net.lstm(net.source((1, 2, 3), "int8"), 4)
    net.nodes[-1][1][18].is_variable = False


def _spoil_weights(net):
    net.lstm(net.source((1, 2, 3), "int8"), 4)
    net.nodes[-1][1][6] = net.weights((4, 5), "int8")


def _spoil_rank(net):
    net.svdf(net.source((1, 3), "int8"), 5, 1, 2, "int16")
    net.nodes[-1][3]["rank"] = 2


def _spoil_stride(net):
    FAMILIES["circular_buffer"](net)
    net.nodes[-1][3]["cycles_max"] = 3


def _spoil_size(net):
    handle, x = net.handle("v"), net.source((1, 3), "int8")
    net.assign(handle, x)
    net.assign(handle, net.source((1, 4), "int8"))
    net.read(handle, x)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda net: net.lstm(net.source((1, 2, 3), "int8"), 4, variants=["coupled", "norms"]),
            "float32 .found no input gate, layer norm",
        ),
        (_spoil_state, "input 18 must be a variable tensor"),
        (_spoil_weights, r"input 6 must be 4x4 int8 \(found 4x5 int8\)"),
        (_spoil_rank, "rank must divide its 5 filters"),
        (_spoil_stride, "cycles_max must be 1.*found 3"),
        (_spoil_size, "it gives 1x4 int8 to 'v', which is 1x3 int8"),
        (lambda net: net.read(*[net.source((1,), "int8")] * 2), "must come from a VAR_HANDLE"),
    ],
)
def test_refusals(build, message, tmp_path):
    build(net := StateNet())
    with pytest.raises(arenac.ArenacError, match=message):
        arenac.analyze(net.save(tmp_path / "m.tflite", net.nodes[-1][2]), "host")


def _counter(starts_itself=False):
    """A graph that adds its input to a variable, and gives the sum."""
    net = StateNet()
    x = net.source((1,), "float32")
    if starts_itself:
        _start_at_100(net)
    handle = net.handle("sum")
    net.outputs = [net.node("ADD", [net.read(handle, x), x], net.like(x, x.shape))]
    net.assign(handle, net.outputs[0])
    return net


def _start_at_100(net):
    once = StateNet()
    once.assign(once.handle("sum"), Tensor((1,), "float32", data=[100]))
    net.node("CALL_ONCE", [], [], table="CallOnceOptions", init_subgraph_index=once)


def _call(net, x, graph, name=""):
    branches = {"then_subgraph_index": graph, "else_subgraph_index": _counter()}
    output = Tensor((1,), "float32", name=name)
    return net.node("IF", [Tensor((), "bool", data=True), x], output, table="IfOptions", **branches)


def test_a_cut_keeps_all_that_writes_a_variable_inside_a_branch(tmp_path):
    net = StateNet()
    x = net.source((1,), "float32")
    _start_at_100(net)
    path = net.save(tmp_path / "m.tflite", _call(net, x, _counter(), "first"), _call(net, x, _counter()))
    model, memory = read_model(path, ModelSettings(cut_at=["first"])), {}
    assert [evaluate(model, [np.ones(1, "f")], memory)[model.outputs[0]].item() for _ in range(2)] == [101, 103]


def test_a_cut_keeps_a_later_layer_that_shares_a_state(tmp_path):
    net = StateNet()
    first, second = (net.lstm(net.source((1, 2, 3), "float32"), 4) for _ in range(2))
    net.nodes[1][1][18:20] = net.nodes[0][1][18:20]
    assert len(read_model(net.save(tmp_path / "m.tflite", first, second), ModelSettings(cut_at=["0"])).nodes) == 2


def test_call_once_inside_a_branch_is_refused(tmp_path):
    net = StateNet()
    path = net.save(tmp_path / "m.tflite", _call(net, net.source((1,), "float32"), _counter(starts_itself=True)))
    with pytest.raises(arenac.ModelError, match="must be in the main graph"):
        read_model(path)


@pytest.mark.parametrize("use", ["input", "result", "constant result", "operand"])
def test_a_state_that_others_write_or_read_is_refused(use, tmp_path):
    net = StateNet()
    output = net.lstm(net.source((1, 2, 5), "float32"), 3)
    cell = net.nodes[0][1][19]
    if use == "input":
        net.inputs.append(cell)
    elif use == "operand":
        cell.data = np.zeros(cell.shape)
        output = net.node("ADD", [output, cell], net.like(output, output.shape))
    else:
        source = net.source(cell.shape, "float32") if use == "result" else net.weights(cell.shape, "float32")
        net.nodes.insert(0, ("NEG", [source], cell, {}))
    with pytest.raises(arenac.ModelError, match="before any layer writes it" if use == "operand" else "from outside"):
        read_model(net.save(tmp_path / "m.tflite", output))
