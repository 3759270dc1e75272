"""Models on which other inference libraries have gone wrong."""

import numpy as np
import pytest

import arenac
from arenac.graph import read_model
from arenac.ops import validate
from interpreters import assert_agrees, micro, random_inputs
from nets_mixed import MixedNet
from nets_movement import integers
from nets_state import StateNet
from support import assert_matches, run_application, scons, succeed
from tflite_writer import Tensor


def _new_net():
    net = MixedNet()
    net.format = "int8"
    return net


def _transposed_with_padding(net):
    x, output = net.input(1, 4, 4, 8), net.activation((1, 8, 8, 4))
    weights, bias = net.parameters(x, output, (4, 4, 4, 8), 0)
    options = {"padding": "SAME", "stride_h": 2, "stride_w": 2, "table": "TransposeConvOptions"}
    return net.node("TRANSPOSE_CONV", [integers(output.shape), weights, x, bias], output, **options)


def _dense_with_scales_far_apart(net):
    output = net.dense(net.input(1, 16), 4)
    _, (_, weights, bias), _, _ = net.nodes[-1]
    weights.scale, bias.scale = (each.scale * np.float32([1, 0.01, 1, 0.1]) for each in (weights, bias))
    return output


def _global_maximum(net):
    x = net.input(1, 2, 2, 8)
    return net.node("REDUCE_MAX", [x, integers([1, 2])], net.like(x, (1, 8)), table="ReducerOptions")


def _grouped_pointwise(net):
    options = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    return net.layer("CONV_2D", net.input(1, 8, 8, 8), (8, 1, 1, 4), 0, (1, 8, 8, 8), **options)


def _global_average(net):
    return net.pool(net.input(1, 25, 5, 64), "AVERAGE", (25, 5), (25, 5))


def _odd_output_size(net):
    return net.dense(net.input(1, 3), 1001)


@pytest.fixture
def reported(tmp_path):
    net = _new_net()
    layers = [_transposed_with_padding, _dense_with_scales_far_apart, _global_maximum, _grouped_pointwise]
    outputs = [make(net) for make in (*layers, _global_average, _odd_output_size)]
    return net.save(tmp_path / "m.tflite", *outputs), net.inputs


def test_the_reference_agrees_with_the_interpreter(reported):
    path, sources = reported
    assert_agrees(micro, path, random_inputs(sources))


@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m55"])
def test_they_match_with_their_guards_intact(board, back_end, reported):
    assert_matches(reported[0], board, vectors=2, guards=True, **back_end)


def test_no_result_depends_on_what_the_arena_held(reported, tmp_path):
    arenac.generate(reported[0], "host", tmp_path / "out", arena="caller", self_test=True)
    body = """
    static uint8_t arena[NET_ARENA_RAM_WORK_BYTES] __attribute__((aligned(16)));
    CHECK(net_set_work_arena(0, arena, sizeof arena) == ARENAC_OK && net_init() == ARENAC_OK);
    for (int filler = 0; filler <= 0xFF; filler += 0x55) {
        memset(arena, filler, sizeof arena);
        CHECK(net_self_test() == ARENAC_OK);
    }
    """
    succeed(run_application(tmp_path / "out", body))


def test_one_byte_objects_before_the_weights_and_the_arena(arm, reported, tmp_path):
    out = tmp_path / "out"
    arenac.generate(reported[0], "qemu-m0plus", out)
    for name, declaration in (("net_weights.c", "const char"), ("net.c", "char")):
        stray = f"__attribute__((used)) {declaration} before_{name.removesuffix('.c')} = 0;\n"
        (out / name).write_text(stray + (out / name).read_text())
    assert "passed" in succeed(scons(out, "target=arm", "test", "cflags=-fno-data-sections -fno-toplevel-reorder"))


def test_an_lstm_with_a_batch_of_two_carries_its_state(back_end, tmp_path):
    net = StateNet()
    path = net.save(tmp_path / "m.tflite", net.lstm(net.source((2, 3, 4), "int8"), 2))
    assert_matches(path, "qemu-m4", vectors=2, **back_end)
    twice = np.repeat(np.random.default_rng(0).integers(-128, 128, (1, 2, 3, 4)), 2, 0).astype(np.int8)
    carried, reset = (
        arenac.run(path, "host", twice, values="quantized", reset_state=each).outputs for each in (False, True)
    )
    assert not np.array_equal(carried[0][0], carried[1][0])
    assert np.array_equal(carried[0][0], reset[1][0])


def test_shape_arithmetic_before_a_reshape_costs_nothing(tmp_path):
    net = _new_net()
    x = net.conv(net.input(1, 3, 3, 10), 100, padding="VALID")
    shape = net.node("SHAPE", [x], Tensor((4,), "int32"), table="ShapeOptions", out_type=2)
    bounds = [integers([each]) for each in (0, 1, 1)]
    batch = net.node(
        "STRIDED_SLICE", [shape, *bounds], Tensor((), "int32"), table="StridedSliceOptions", shrink_axis_mask=1
    )
    sizes = [batch, integers(50), integers(2)]
    packed = net.node("PACK", sizes, Tensor((3,), "int32"), table="PackOptions", values_count=3)
    path = net.save(tmp_path / "m.tflite", net.node("RESHAPE", [x, packed], net.like(x, (1, 50, 2))))
    assert validate(read_model(path)).outputs[0].shape == (1, 50, 2)
    assert [layer["operator"] for layer in arenac.analyze(path, "host")["layers"]] == ["CONV_2D"]
