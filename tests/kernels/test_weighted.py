"""Layers that multiply, beyond plain int8: the reference against the interpreters, and the C against the reference."""

import json
from importlib.metadata import version

import numpy as np
import pytest

import arenac
from arenac.board.cores import CORES
from arenac.kernels import Slice, Target, candidates
from arenac.plan import work
from arenac.readers import read_model
from arenac.reference import sample_inputs
from cmsis_nn_copies import fake_copy, kernels
from interpreters import assert_agrees, litert, micro, outputs_of
from nets_weighted import FAMILIES, TypedNet, product, weighted_zoo
from random_slices import random_slices
from support import EXTERNAL, SANITIZERS, assert_matches, call, need_tools, scons, succeed
from tflite_writer import Tensor

INTEGER_FAMILIES = [family for family in FAMILIES if "int" in family.split("-")[1]]
PLAIN = {"padding": "SAME", "stride_h": 1, "stride_w": 1, "fused_activation_function": "NONE"}


def typed(name, seed=0):
    net = TypedNet(seed)
    net.format = name
    return net


@pytest.mark.parametrize("family", FAMILIES)
def test_the_reference_equals_the_interpreter(family, tmp_path):
    kind = family.split("-")[1]
    path = weighted_zoo(tmp_path / "zoo.tflite", [family], 20, seed=1)
    model = read_model(path)
    inputs = sample_inputs(model, 0)
    # With int8 weights for floats, LiteRT also rounds the inputs to 8 bits.
    tolerance = {"float32": 2e-5, "halves": 2e-5, "dynamic_range": 0.05}.get(kind, 0)
    assert_agrees(litert if kind in ("uint8", "dynamic_range") else micro, path, inputs, tolerance)
    assert np.mean([len(np.unique(each)) > min(10, each.size // 4) for each in outputs_of(model, inputs)]) > 0.6


@pytest.mark.parametrize("operator", ["CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL"])
def test_sums_halfway_between_two_outputs(operator, tmp_path):
    """They tell how often the reference rounds, and whether it multiplies the scales as floats."""
    (kind, zero), depth = ("int8", 0) if operator == "BATCH_MATMUL" else ("uint8", 128), 800
    for seed in range(4):
        net = TypedNet(seed)
        first, second, factor = net.rng.uniform([0.01, 0.01, 1.1e-5], [0.1, 0.1, 2e-5]).astype(np.float32)
        if operator == "CONV_2D" and version("ai-edge-litert").startswith("2.3."):
            first = np.float32(1 / 16)  # that release, which the quantiser pins, multiplies the scales as floats
        output_scale = np.float32(first * second / factor)
        halfway = (np.arange(-127, 127) + 0.5) * float(output_scale) / float(first) / float(second)
        sums = (halfway.astype(int)[:, None] + np.arange(-2, 3)).ravel()
        shares = (sums[:, None] // 127 + np.arange(depth - 1)) // (depth - 1)
        rows = (np.column_stack([shares, sums % 127]) + zero).astype(kind)[None, None]
        shape = (1, 1, 1, depth) if operator == "CONV_2D" else (1, depth)
        x = net.fed(Tensor(rows.shape, kind, first, zero))
        weights = Tensor(shape, kind, second, zero, data=np.array([*[127] * (depth - 1), 1]) + zero)
        inputs = [x, weights, Tensor((1,), "int32", first * second, data=[0])][: 2 if kind == "int8" else 3]
        options = {"CONV_2D": PLAIN, "FULLY_CONNECTED": {"keep_num_dims": True}}
        options["BATCH_MATMUL"] = {"adj_y": True, "table": "BatchMatMulOptions"}
        output = Tensor((1, 1, sums.size, 1), kind, output_scale, zero)
        path = net.save(tmp_path / "m.tflite", net.node(operator, inputs, output, **options[operator]))
        assert_agrees(micro if kind == "int8" else litert, path, [rows])
    if operator == "FULLY_CONNECTED":  # its C is the only one that approximates the reference's arithmetic
        np.testing.assert_array_equal(arenac.run(path, "host", rows).outputs[0][0], litert(path, [rows], 1)[0])


@pytest.mark.slow
def test_any_slices_under_the_sanitizers(tmp_path, monkeypatch):
    need_tools("clang")
    monkeypatch.setattr(work, "slices", random_slices)
    out = tmp_path / "out"
    arenac.generate(weighted_zoo(tmp_path / "zoo.tflite", FAMILIES, 2, seed=2), "host", out)
    assert "passed" in succeed(scons(out, "test", f"cflags=-O1 -Werror {SANITIZERS}"))
    sources = json.loads((out / "net.json").read_text())["sources"]
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-fsyntax-only"]
    for compiler in ("gcc", "clang"):
        succeed(call(compiler, *strict, "-I.", "-Iruntime", *sources, cwd=out))


@pytest.mark.slow
@pytest.mark.parametrize(("board", "count"), [("qemu-m0plus", 1), ("qemu-m4", 2)])
def test_any_slices_on_a_chip(board, count, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    assert_matches(weighted_zoo(tmp_path / "zoo.tflite", FAMILIES, count, seed=len(board)), board, vectors=2)


@pytest.mark.slow
def test_weights_stream_and_tensors_move_in_tiles(tmp_path):
    model = weighted_zoo(tmp_path / "zoo.tflite", FAMILIES, 1, seed=3)
    options = {"weights": "stream", "weight_slice": 64, "place": ["weights=qspi", "activations=sdram"]}
    assert_matches(model, EXTERNAL, on="host", io="direct", vectors=2, **options)


def test_int16_sums_beyond_32_bits(arm, tmp_path):
    net = typed("int16")
    x, options = net.source(1, 25, 25, 4), PLAIN | {"padding": "VALID"}
    outputs = [
        net.layer("CONV_2D", x, (3, 25, 25, 4), 0, (1, 1, 1, 3), **options),
        net.layer("DEPTHWISE_CONV_2D", x, (1, 25, 25, 4), 3, (1, 1, 1, 4), depth_multiplier=1, **options),
    ]
    for _, (_, weights, *_), output, _ in net.nodes:
        weights.data = np.full(weights.shape, -128)
        output.scale *= 400
    path, lowest = net.save(tmp_path / "m.tflite", *outputs), np.full(x.shape, -32768, np.int16)
    expected = micro(path, [lowest], 2)
    assert all(each.min() > 0 and each.max() < 32767 for each in expected)
    for found, wanted in zip(arenac.run(path, "qemu-m4", lowest).outputs[0], expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize(
    ("kind", "optimize", "size"),
    [
        *(("float32", "balanced", 4), ("halves", "balanced", 2), ("halves", "speed", 4), ("dynamic_range", "speed", 1)),
        *(("int4", "balanced", 0.5), ("int4", "speed", 1)),
    ],
)
def test_narrow_weights_stay_narrow(kind, optimize, size, tmp_path):
    net = typed(kind)
    path = net.save(tmp_path / "m.tflite", net.layer("FULLY_CONNECTED", net.source(1, 64), (32, 64), 0, (1, 32)))
    (op,) = read_model(path).nodes
    stored = candidates(op, Target(CORES["cortex-m4"], goal=optimize))[0].weights.data.nbytes
    assert 0 < stored - size * 32 * 64 <= 12 * 32  # the rest is each channel's bias and scale


def test_a_matrix_product_reads_only_the_rows_of_its_slice(tmp_path):
    net = typed("int8")
    output = product(net, net.source(1, 3, 10, 4), net.source(1, 3, 6, 4), adj_y=True)
    (op,) = read_model(net.save(tmp_path / "m.tflite", output)).nodes
    (kernel,) = candidates(op, Target(CORES["host"]))
    assert (kernel.output.batches, kernel.output.view.height) == (1, 30)
    assert [each.part(Slice(0, 8, 5, 0, 6)).rows for each in kernel.inputs] == [range(8, 13), range(18)]


@pytest.mark.parametrize("adj_y", [False, True])
def test_a_product_with_dynamic_range_weights_is_a_dense_layer(adj_y, tmp_path):
    net = typed("dynamic_range")
    x, shape = net.source(2, 3, 16), (5, 16) if adj_y else (16, 5)
    weights, _ = net.parameters(x, None, shape, int(not adj_y), per_channel=True)
    path = net.save(tmp_path / "m.tflite", product(net, x, weights, adj_y=adj_y))
    model = read_model(path)
    (values,) = sample_inputs(model, 0)
    real = (weights.data.T if adj_y else weights.data) * weights.scale
    np.testing.assert_allclose(outputs_of(model, [values])[0], values @ real, atol=1e-5)
    assert kernels(path, "host") == ["float32 conv x6"]


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("int8", {"shape": (4, 3, 3, 4)}, "weights of 4x3x3x4 do not suit 6 input channels"),
        ("int8", {"shape": (4, 3, 3, 2)}, "weights of 4x3x3x2 do not suit 6 input channels"),
        ("int8", {"zero_point": 3}, "weights must have zero point 0"),
        ("int16", {"type": "int16"}, "found int16 for int16"),
        ("uint8", {"scale": [0.1] * 4, "zero_point": 0}, "uint8 weights must have one scale"),
        ("dynamic_range", {"data": None}, "computed must be float32"),
    ],
)
def test_weights_that_cannot_work_are_named(kind, change, message, tmp_path):
    net = typed(kind)
    output = net.layer("CONV_2D", net.source(1, 5, 5, 6), (4, 3, 3, 6), 0, (1, 5, 5, 4), **PLAIN)
    weights = net.nodes[0][1][1]
    vars(weights).update({"data": np.ones(change.get("shape", weights.shape))} | change)
    with pytest.raises(arenac.ModelError, match=message):
        arenac.analyze(net.save(tmp_path / "m.tflite", output), "host")


def library_layers(path):
    net, outputs = TypedNet(), []
    for net.format, depth in (("int16", 4), ("int4", 4), ("int8", 2)):
        outputs.append(net.layer("CONV_2D", net.source(1, 5, 5, 4), (4, 3, 3, depth), 0, (1, 5, 5, 4), **PLAIN))
    outputs += [product(net, net.source(2, 4, 4), net.source(2, 4, 4), adj_y=adj_y) for adj_y in (True, False)]
    for size in (2, 4):  # the second has padding on top
        x, output = net.source(1, 4, 4, 8), net.tensor((1, 8, 8, 4))
        weights, bias = net.parameters(x, output, (4, size, size, 8), 0)
        options = {"padding": "SAME", "stride_h": 2, "stride_w": 2, "table": "TransposeConvOptions"}
        inputs = [Tensor((4,), "int32", data=output.shape), weights, x, bias]
        outputs.append(net.node("TRANSPOSE_CONV", inputs, output, **options))
    return net.save(path, *outputs)


@pytest.mark.parametrize(
    ("revision", "calls"),
    [
        (None, "- convolve_wrapper_s8 - - - - -"),
        ("12.4.0", "- convolve_wrapper_s8 - - - - -"),
        ("16.0.0", "convolve_wrapper_s16 convolve_wrapper_s8 convolve_wrapper_s8 - - - -"),
        (
            "18.0.0",
            "convolve_wrapper_s16 convolve_wrapper_s4 convolve_wrapper_s8 batch_matmul_s8 - transpose_conv_s8 -",
        ),
    ],
)
def test_newer_calls_need_a_copy_that_is_new_enough(revision, calls, tmp_path):
    functions = [f"arm_convolve_wrapper_s{bits}" for bits in (4, 8, 16)] + [
        "arm_batch_matmul_s8",
        "arm_transpose_conv_s8",
    ]
    copy = {"cmsis_nn": fake_copy(tmp_path, revision, functions)} if revision else {"kernels": "cmsis-nn"}
    labels = kernels(library_layers(tmp_path / "m.tflite"), "qemu-m4", **copy)
    assert [label[4:] if label.startswith("arm_") else "-" for label in labels] == calls.split()


@pytest.mark.slow
def test_with_cmsis_nn(cmsis_nn, tmp_path):
    assert_matches(weighted_zoo(tmp_path / "zoo.tflite", INTEGER_FAMILIES, 1, seed=4), "host", cmsis_nn=cmsis_nn)
