"""Exporters' habits are folded away, and the outputs stay the interpreter's."""

import numpy as np
import pytest

import arenac
from arenac.graph.movement import Concatenate, Pad, Rearrange, Reshape
from arenac.passes import simplify
from arenac.plan import work
from arenac.readers import read_model
from interpreters import assert_agrees, litert, micro, outputs_of, random_inputs
from nets_habits import ExportedNet, branching, channels_first, dilated, padded_window, recurrent, shuffled
from nets_movement import integers
from random_slices import random_slices
from support import assert_matches
from tflite_writer import Tensor

TYPES = ("int8", "float32")


def working(model):
    return [op for op in model.nodes if not isinstance(op, Reshape)]


def tolerance(type):
    return 1e-4 if type == "float32" else 0


def assert_same_outputs(path, net):
    as_read, inputs = read_model(path), random_inputs(net.inputs)
    simplified = simplify(as_read, for_library=False)
    for old, new in zip(outputs_of(as_read, inputs), outputs_of(simplified, inputs), strict=True):
        np.testing.assert_allclose(new, old, 1e-5, 1e-5)
    return simplified


@pytest.mark.parametrize("type", TYPES)
def test_only_the_transpose_of_the_input_remains(type, tmp_path):
    for seed in range(20):
        net, output = channels_first(seed, type)
        model = assert_agrees(
            micro, net.save(tmp_path / "m.tflite", output), random_inputs(net.inputs), tolerance(type)
        )
        moves = [op for op in model.nodes if isinstance(op, Rearrange) and op.input.size == op.output.size]
        assert [op.input for op in moves] == list(model.inputs), f"seed {seed}"


@pytest.mark.parametrize("type", TYPES)
def test_moves_in_any_order(type, tmp_path):
    for seed in range(100):
        net, outputs = shuffled(seed, type)
        assert_same_outputs(net.save(tmp_path / "m.tflite", *outputs), net)


@pytest.mark.parametrize("type", TYPES)
def test_dilation_goes_into_the_window(type, tmp_path):
    net = ExportedNet()
    path = net.save(tmp_path / "m.tflite", *(dilated(net, type) for _ in range(40)))
    assert_agrees(litert, path, random_inputs(net.inputs), tolerance(type))
    assert {op.name for op in working(assert_same_outputs(path, net))} == {
        "CONV_2D",
        "DEPTHWISE_CONV_2D",
        "ADD",
        "RELU",
    }


@pytest.mark.parametrize("type", TYPES)
def test_padding_goes_into_the_window(type, tmp_path):
    net = ExportedNet()
    path = net.save(tmp_path / "m.tflite", *(padded_window(net, type) for _ in range(40)))
    assert any(
        isinstance(op, Pad) for op in assert_agrees(litert, path, random_inputs(net.inputs), tolerance(type)).nodes
    )
    assert not any(isinstance(op, Pad) for op in assert_same_outputs(path, net).nodes)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["qemu-m0plus", "qemu-m4", "qemu-m55"])
def test_kernels_supply_wide_padding(board, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    net = ExportedNet(len(board))
    outputs = [make(net, type) for make in (padded_window, padded_window, dilated) for type in ("int8", *TYPES)]
    assert_matches(net.save(tmp_path / "m.tflite", *outputs), board, vectors=2)


def test_the_layers_of_a_reordered_model_are_checked(tmp_path):
    net, output = channels_first(1, "int8")
    assert_matches(net.save(tmp_path / "m.tflite", output), "host", vectors=2)


@pytest.mark.parametrize("update", ["slices", "in place"])
def test_a_loop_copies_each_result_once(update, tmp_path):
    net, outputs = recurrent(12, update)
    model = assert_agrees(litert, net.save(tmp_path / "m.tflite", *outputs), random_inputs(net.inputs), 1e-5)
    assert [op.output for op in model.nodes if isinstance(op, Concatenate)] == [model.outputs[1]]
    assert sum(op.output.size for op in model.nodes if isinstance(op, Rearrange)) == model.inputs[0].size


@pytest.mark.slow
def test_a_long_loop_runs(tmp_path):
    net, outputs = recurrent(18)
    assert_matches(net.save(tmp_path / "m.tflite", *outputs), "host", vectors=2)


def from_the_data(graph):
    return graph.node("CAST", [graph.reduce("REDUCE_MAX", graph.inputs[3], [0, 1, 2], False)], Tensor((), "int32"))


def test_a_count_that_depends_on_the_data_is_refused(tmp_path):
    net, outputs = recurrent(4, limit=from_the_data)
    with pytest.raises(arenac.ModelError, match=r"WHILE, layer 1 .*rounds depends on the data"):
        arenac.analyze(net.save(tmp_path / "m.tflite", *outputs), "host")


def test_an_endless_loop_is_refused(tmp_path):
    net, condition, body = ExportedNet(), ExportedNet(), ExportedNet()
    x, _, inner = (graph.start((1, 3), "float32") for graph in (net, condition, body))
    condition.outputs, body.outputs = [integers(True, "bool")], [body.relu(inner)]
    output = net.moved(
        "WHILE", x, [], x.shape, table="WhileOptions", cond_subgraph_index=condition, body_subgraph_index=body
    )
    with pytest.raises(arenac.ModelError, match="limit of 1,024 rounds"):
        arenac.analyze(net.save(tmp_path / "m.tflite", output), "host")


@pytest.mark.parametrize("truth", [True, False])
@pytest.mark.parametrize("is_constant", [True, False])
def test_branches(truth, is_constant, tmp_path):
    condition = Tensor((1,), "bool", data=[truth] if is_constant else None)
    condition.within = np.array([truth])
    net, output = branching(condition)
    model = assert_agrees(micro, net.save(tmp_path / "m.tflite", output), random_inputs(net.inputs), 1e-5)
    assert len(working(model)) == (1 if is_constant else 3)


def test_values_that_follow_from_shapes(tmp_path):
    net = ExportedNet()
    x = net.start((2, 1, 3), "float32")
    shape = net.node("SHAPE", [x], Tensor((3,), "int32"), table="ShapeOptions", out_type=2)
    rank = net.node("RANK", [x], Tensor((), "int32"))
    both = net.moved("BROADCAST_ARGS", shape, [integers([4, 1])], (3,))
    start, *others = (Tensor((), "float32", data=value) for value in (0.3, -1.7, -0.1))
    outputs = [
        net.moved("RANGE", integers(-2), [rank, integers(2)], (3,)),
        net.moved("RANGE", start, others, (20,)),
        net.node("FILL", [both, start], Tensor((1, 1, 1), "float32")),
        net.moved("ZEROS_LIKE", x, [], x.shape),
    ]
    model = assert_agrees(litert, net.save(tmp_path / "m.tflite", *outputs), random_inputs(net.inputs))
    assert {op.name for op in model.nodes} == {"COPY"}


def test_a_composite_is_replaced_by_its_decomposition(tmp_path):
    net, inner = ExportedNet(), ExportedNet()
    x, y = (graph.start((2, 3), "float32") for graph in (net, inner))
    inner.outputs = [inner.relu(y)]
    options = {"table": "StableHLOCompositeOptions", "name": "odml.relu", "decomposition_subgraph_index": inner}
    model = read_model(net.save(tmp_path / "m.tflite", net.moved("STABLEHLO_COMPOSITE", x, [], (), **options)))
    inputs = random_inputs(net.inputs)
    np.testing.assert_array_equal(outputs_of(model, inputs), np.maximum(inputs, 0))
