import os
import re

import pytest

import arenac
from arenac.compiler import compile_model
from arenac.plan.search import Search
from arenac.plan.search.choose import MOST_CALLS
from arenac.readers import read_model
from nets import Net
from nets_movement import MovementNet, integers
from support import DIGITS, assert_matches
from tflite_writer import Tensor


def refusal(path):
    with pytest.raises(arenac.ModelError) as error:
        arenac.analyze(path, "host")
    return str(error.value)


def test_one_message_lists_every_layer(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 4, 4, 2), 2, fused_activation_function="TANH")
    for operator in ("LSH_PROJECTION", "WHERE", "LSH_PROJECTION"):
        x = net.node(operator, [x], net.like(x, x.shape))
    x = net.node("MAX_POOL_2D", [x], Tensor((1, 2, 2, 2), "float32"))
    message = refusal(net.save(tmp_path / "m.tflite", x))
    assert "5 of its 5 layers" in message
    assert re.search(r"CONV_2D, layer 0 \('t\d+'\): a fused activation must be .* \(found TANH\)", message)
    assert re.search(r"LSH_PROJECTION, layers 1, 3 .*: this operator is not supported", message)
    assert re.search(r"WHERE, layer 2 .*: the shape of its output depends on the data", message)
    assert re.search(r"MAX_POOL_2D, layer 4 .* \(found int8 and float32\)", message)


def test_a_stored_shape_that_is_wrong_is_inferred(tmp_path):
    net = Net()
    output = net.conv(net.input(1, 4, 4, 2), 2)
    output.shape = (1, 5, 4, 2)
    assert read_model(net.save(tmp_path / "m.tflite", output)).outputs[0].shape == (1, 4, 4, 2)


def test_layers_out_of_order(tmp_path):
    net = Net()
    output = net.softmax(net.dense(net.input(1, 4), 4))
    net.nodes.reverse()
    assert "read before any layer writes it" in refusal(net.save(tmp_path / "m.tflite", output))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\n<!DOCTYPE html>", "web page"),
        (DIGITS.read_bytes()[:5000], "cut short"),
    ],
    ids=range(4),
)
def test_files_that_are_no_model(content, message, tmp_path):
    (tmp_path / "m.tflite").write_bytes(content)
    assert message in refusal(tmp_path / "m.tflite")
    assert "cannot read" in refusal(tmp_path)


@pytest.mark.parametrize("kind", ["string", "resource", "complex64", "float32"])
def test_an_operand_of_any_type_with_a_scale(kind, tmp_path):
    net = Net()
    left, right = net.input(2, 2), Tensor((2, 2), kind, 0.1)
    output = net.node("BATCH_MATMUL", [left, right], net.like(left, (2, 2)))
    assert re.search(rf"BATCH_MATMUL, layer 0 .*{kind}", refusal(net.save(tmp_path / "m.tflite", output)))


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "m.tflite")
    assert "empty" in refusal(tmp_path / "m.tflite")


def test_constants_beyond_what_the_file_can_justify(tmp_path):
    net, shape = MovementNet(), (1, 1024, 1024, 1)
    x = net.input(1, 1, 1, 1)
    constant = net.moved("BROADCAST_TO", net.constant(1), [integers(shape)], shape)
    assert read_model(net.save(tmp_path / "m.tflite", net.add(x, constant))).outputs[0].shape == shape
    pooled = net.pool(constant, size=(99, 99))
    assert "MAX_POOL_2D, makes a constant of 1x463x463x1" in refusal(
        net.save(tmp_path / "m.tflite", net.add(x, pooled))
    )


@pytest.mark.parametrize(("shape", "need"), [((1, 2**20, 4, 4), "41,943,040"), ((8192, 4, 4, 4), "1,310,720")])
def test_a_huge_input_is_refused_without_planning(shape, need, tmp_path, monkeypatch):
    net = Net()
    path = net.save(tmp_path / "m.tflite", net.pool(net.input(*shape)))
    monkeypatch.delattr(Search, "best")
    with pytest.raises(arenac.DoesNotFitError, match=f"inputs and outputs take at least {need} B"):
        arenac.analyze(path, "stm32h743")


def test_too_many_images(tmp_path):
    net = Net()
    assert "40,000 images" in refusal(net.save(tmp_path / "m.tflite", net.pool(net.input(40_000, 2, 2, 1))))


def test_a_window_beyond_32_bit_offsets(tmp_path):
    net = Net()
    output = net.depthwise(net.input(1, 2, 1024, 64), dilation=(16_000, 1), size=(3, 1), stride=(32_767, 1))
    assert "must span at most" in refusal(net.save(tmp_path / "m.tflite", output))


@pytest.mark.slow
def test_the_calls_of_a_tall_layer_do_not_grow_with_it(tmp_path):
    net = Net()
    path = net.save(
        tmp_path / "m.tflite", net.pool(net.conv(net.input(1, 160_000, 1, 1), 8), size=(8, 1), stride=(8, 1))
    )
    plan = compile_model(path, "qemu-m4", {"optimize": "ram"}).plan
    assert len(plan.actions) <= MOST_CALLS
    assert plan.ram < 160_000 + 160_000 + 8_000
    assert_matches(path, "qemu-m4", optimize="ram", vectors=1)
