"""Loops that keep their inputs and results in TensorFlow's lists, as Keras exports an RNN with an open batch."""

import numpy as np
import pytest

import arenac
from nets_movement import integers
from tflite_writer import Tensor, Writer

STEPS, WIDTH = 5, 3


def flex(graph, name, inputs, output):
    return graph.node("CUSTOM", inputs, output, custom=f"FlexTensorList{name}")


def carried():
    """The counter, the list of inputs, the list of results, and the running total."""
    return [Tensor((), "int32"), Tensor((), "variant"), Tensor((), "variant"), Tensor((1, WIDTH), "float32")]


def running_totals(path, rounds=STEPS, position=None):
    shape, net, condition, body = integers([-1, WIDTH]), Writer(), Writer(carried()), Writer(carried())
    condition.outputs = [condition.node("LESS", [condition.inputs[0], integers(rounds)], Tensor((), "bool"))]
    counter, sources, results, total = body.inputs
    item = flex(body, "GetItem", [sources, counter, shape], Tensor(total.shape, "float32"))
    total = body.node("ADD", [total, item], Tensor(total.shape, "float32"))
    place = body.node("CAST", [body.node("ARG_MAX", [item, integers(1)], Tensor((1,), "int32"))], Tensor((1,), "int32"))
    results = flex(
        body, "SetItem", [results, place if position == "computed" else counter, total], Tensor((), "variant")
    )
    body.outputs = [body.node("ADD", [counter, integers(1)], Tensor((), "int32")), sources, results, total]

    net.inputs.append(Tensor((STEPS, 1, WIDTH), "float32"))
    sources = flex(net, "FromTensor", [net.inputs[0], shape], Tensor((), "variant"))
    results = flex(net, "Reserve", [shape, integers(STEPS)], Tensor((), "variant"))
    start = [integers(0), sources, results, Tensor((1, WIDTH), "float32", data=np.zeros((1, WIDTH)))]
    ends = net.node(
        "WHILE", start, carried(), table="WhileOptions", cond_subgraph_index=condition, body_subgraph_index=body
    )
    return net.save(path, flex(net, "Stack", [ends[2], shape], Tensor((1, 1, WIDTH), "float32")))


@pytest.mark.parametrize("rounds", [STEPS, 2])
def test_items_are_read_written_and_stacked(rounds, tmp_path):
    x = np.arange(STEPS * WIDTH, dtype=np.float32).reshape(STEPS, 1, WIDTH)
    expected = x.cumsum(0)
    expected[rounds:] = 0
    found = arenac.run(running_totals(tmp_path / "m.tflite", rounds), "host", x[None]).outputs[0][0]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("change", "words"),
    [({"rounds": STEPS + 1}, "position must be from 0 to 4"), ({"position": "computed"}, "not depend on the data")],
)
def test_refusals(change, words, tmp_path):
    with pytest.raises(arenac.ArenacError, match=words):
        arenac.analyze(running_totals(tmp_path / "m.tflite", **change), "host")
