"""Layers without weights: the reference against the interpreters, and the C against the reference."""

import itertools
from contextlib import suppress

import numpy as np
import pytest

import arenac
from arenac.board.cores import CORES
from arenac.kernels import Slice
from arenac.kernels.select import Target, candidates
from arenac.plan import work
from arenac.readers import read_model
from arenac.reference import evaluate
from interpreters import assert_agrees, litert, micro, outputs_of
from nets_math import COMPARISONS, KINDS, MathNet, chained_graph, math_zoo, unary
from random_slices import random_slices
from support import SANITIZERS, assert_matches, scons, succeed
from tflite_writer import Tensor

_JUDGES = {"micro": micro, "litert": litert}
_STEPS_ALLOWED = {"GELU int16": 1, "RSQRT int16": 1}
"""LiteRT fills these tables in float32, where the last bit depends on its compiler and its C library."""


def sound_quotients(model, inputs):
    """Both interpreters shift by over 31 bits where a quotient is below about one step, and give any value there."""
    values = evaluate(model, inputs)
    return [np.abs(values[tensor].astype(int) - tensor.zero_point) > 2 for tensor in model.outputs]


@pytest.mark.parametrize("operator", dict.fromkeys(kind.split()[0] for kind in KINDS))
def test_the_reference_equals_the_interpreter(operator, tmp_path):
    for kind, (_, judge) in KINDS.items():
        if kind.split()[0] != operator or judge is None:
            continue
        most_dimensions = 4 if kind == "PRELU float32" else 6  # TFLite Micro aborts above that
        path, inputs = math_zoo(
            tmp_path / "zoo.tflite", [kind], 10, seed=1, most_dimensions=most_dimensions, suits_interpreters=True
        )
        model = read_model(path)
        found, wanted = outputs_of(model, inputs), _JUDGES[judge](path, inputs, len(model.outputs))
        assert [each.shape for each in found] == [each.shape for each in wanted], kind
        if kind in ("DIV int8", "DIV uint8", "DIV int16"):
            masks = sound_quotients(model, inputs)
            found, wanted = ([each[mask] for each, mask in zip(side, masks, strict=True)] for side in (found, wanted))
        found, wanted = (np.concatenate([each.ravel() for each in side]) for side in (found, wanted))
        if kind in ("LOG int16", "RSQRT int16"):  # LiteRT interpolates across the pole
            is_near = np.abs(found.astype(int) - wanted) < 500
            assert is_near.mean() > 0.99
            found, wanted = found[is_near], wanted[is_near]
        relative, absolute = (1e-5, 1e-5) if found.dtype == np.float32 else (0, _STEPS_ALLOWED.get(kind, 0))
        np.testing.assert_allclose(found.astype(float), wanted, relative, absolute, err_msg=kind)
        assert len(np.unique(found)) > 1, kind


def runs_through_a_routine_of_its_own(kind):
    """The six comparisons share their C, as do the 8-bit functions of one value."""
    name, types = kind.split(maxsplit=1)
    is_table = KINDS[kind][0].func is unary and types in ("int8", "uint8") and name != "TANH"
    return not is_table and (name == "LESS_EQUAL" or name not in COMPARISONS)


ROUTINES = [kind for kind in KINDS if runs_through_a_routine_of_its_own(kind)]


@pytest.mark.slow
@pytest.mark.parametrize("share", range(2))
def test_the_c_equals_the_reference_in_any_slices(share, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    path, inputs = math_zoo(tmp_path / "zoo.tflite", ROUTINES[share::2], 1, seed=4)
    assert_matches(path, "host", inputs=inputs)


@pytest.mark.slow
def test_wide_elements_on_a_core_that_needs_them_aligned(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    kinds = [kind for kind in ROUTINES if "int16" in kind or "int64" in kind][::2]
    path, inputs = math_zoo(tmp_path / "zoo.tflite", kinds, 1, seed=11)
    assert_matches(path, "qemu-m0plus", inputs=inputs)


@pytest.mark.slow
def test_floats_on_an_fpu(tmp_path):
    kinds = [kind for kind in ROUTINES if "float32" in kind][::2] + ["RESIZE_BILINEAR uint8"] * 5
    path, inputs = math_zoo(tmp_path / "zoo.tflite", kinds, 1, seed=2)
    assert_matches(path, "qemu-m4", inputs=inputs)


@pytest.mark.slow
def test_integers_of_any_size_are_defined_behaviour(tmp_path):
    """The self-test's inputs span each type's whole range, so sums overflow and roots are of negative numbers."""
    path, _ = math_zoo(tmp_path / "zoo.tflite", [kind for kind in ROUTINES if "float32" not in kind][::5], 1, seed=3)
    arenac.generate(path, "host", tmp_path / "out")
    assert "passed" in succeed(scons(tmp_path / "out", "test", f"cflags=-O0 -Werror {SANITIZERS}"))


def test_every_pattern_of_broadcasting(tmp_path):
    net, shape = MathNet(4), (2, 3, 2, 3, 2, 3)
    outputs = []
    for pattern in (0b010101, 0b101010, 0b101101, 0b011010, 0b110011, 0b000110, 0b100000, 0b111110):
        partial = tuple(n if pattern >> axis & 1 else 1 for axis, n in enumerate(shape))
        operands = [net.source(partial, "int8"), net.source(shape, "int8")]
        outputs.append(net.node("SUB", operands, net.tensor(shape, "int8", 12), table="SubOptions"))
    path = net.save(tmp_path / "m.tflite", *outputs)
    assert_agrees(micro, path, net.values)
    assert_matches(path, "host", inputs=net.values)


def test_what_c_leaves_undefined_has_a_fixed_result(tmp_path):
    net, low = MathNet(), -(2**31)

    def given(kind, *values):
        return net.holding(Tensor((len(values),), kind), np.array(values, kind))

    a, b = given("int32", 7, low, -7, 2), given("int32", 0, -1, 2, -3)
    outputs = [net.node(name, [a, b], net.like(a, (4,))) for name in ("DIV", "FLOOR_DIV", "FLOOR_MOD", "POW")]
    outputs.append(net.node("CAST", [given("float32", np.nan, -1.9, 2**31, -np.inf)], Tensor((4,), "int32")))
    path = net.save(tmp_path / "m.tflite", *outputs)
    expected = [[0, low, -3, 0], [0, low, -4, -1], [0, 0, 1, -1], [1, 0, 49, 0], [0, -1, low, 0]]
    assert [each.tolist() for each in outputs_of(read_model(path), net.values)] == expected
    assert [each.tolist() for each in arenac.run(path, "host", net.values).outputs[0]] == expected


def test_a_small_quotient_is_small(tmp_path):
    net = MathNet()
    a = net.holding(Tensor((3,), "int8", 0.03), np.array([0, 1, -1], np.int8))
    b = net.holding(Tensor((3,), "int8", 0.03), np.array([100, 100, 100], np.int8))
    path = net.save(tmp_path / "m.tflite", net.node("DIV", [a, b], Tensor((3,), "int8", 0.1, 5)))
    assert outputs_of(read_model(path), net.values)[0].tolist() == [5, 5, 5]


def kernels_of(path, **options):
    return [layer["kernel"] for layer in arenac.analyze(path, "qemu-m4", **options)["layers"]]


def test_a_byte_with_a_constant_scalar_is_one_look_up(tmp_path):
    net = MathNet()
    x = net.source((1, 8, 8, 4), "int8")
    for name in ("MUL", "ADD", "SQUARED_DIFFERENCE"):
        x = net.node(name, [net.source((), "int8", constant=True), x], net.tensor(x.shape, "int8"))
    assert kernels_of(net.save(tmp_path / "m.tflite", x)) == ["look-up"]


def test_swish_and_a_function_left_in_float_are_one_look_up_each(tmp_path):
    net = MathNet()
    x = net.holding(Tensor((256,), "int8", 0.04, -9), np.arange(-128, 128).astype(np.int8))
    gate = net.node("LOGISTIC", [x], Tensor(x.shape, "int8", 1 / 256, -128))
    swish = net.node("MUL", [x, gate], net.tensor(x.shape, "int8"))
    sine = net.node("SIN", [net.dequantize(x)], Tensor(x.shape, "float32"))
    path = net.save(tmp_path / "m.tflite", swish, net.quantize(sine, scale=0.008, zero_point=2))
    simplified = assert_agrees(micro, path, net.values)
    assert [type(op).__name__ for op in simplified.nodes] == ["Lookup", "Lookup"]


@pytest.mark.parametrize("kind", ["uint8", "float32"])
def test_chains_in_the_least_ram(kind, tmp_path):
    assert_matches(chained_graph(tmp_path / "m.tflite", len(kind), kind), "host", optimize="ram", vectors=1)


def test_layer_norm_and_upsampling_read_only_the_rows_they_need(tmp_path):
    net = MathNet()
    size = Tensor((2,), "int32", data=[16, 12])
    x = net.source((1, 8, 6, 4), "int8")
    options = {"table": "ResizeBilinearOptions", "half_pixel_centers": True}
    outputs = net.mean(x, [3], True), net.node("RESIZE_BILINEAR", [x, size], net.like(x, (1, 16, 12, 4)), **options)
    model = read_model(net.save(tmp_path / "m.tflite", *outputs))
    found = [candidates(op, Target(CORES["cortex-m4"]))[0] for op in model.nodes]
    assert [kernel.inputs[0].part(Slice(0, 3, 1, 0, 1)).rows for kernel in found] == [range(3, 4), range(2, 5)]


@pytest.mark.slow
def test_cmsis_nn(cmsis_nn, tmp_path, monkeypatch):
    """A copy that lacks a function leaves it to the native kernel."""
    calls = {
        "ADD int16": "arm_elementwise_add_s16",
        "MUL int8": "arm_elementwise_mul_s8",
        "MUL int16": "arm_elementwise_mul_s16",
        "AVERAGE_POOL_2D int16": "arm_avgpool_s16",
        "MAX_POOL_2D int16": "arm_max_pool_s16",
        "SOFTMAX uint8": "arm_softmax_u8",
        "SOFTMAX int8 to int16": "arm_softmax_s8_s16",
        "SOFTMAX int16": "softmax-int16",
        "MAXIMUM int8": "maximum-int8",  # new in 7.0.0, so called only in a named copy
    }
    path, inputs = math_zoo(tmp_path / "zoo.tflite", calls, 2, seed=5, broadcasts=False)
    assert set(kernels_of(path, kernels="cmsis-nn")) >= set(calls.values())
    monkeypatch.setattr(work, "slices", random_slices)
    assert_matches(path, "host", inputs=inputs, cmsis_nn=cmsis_nn)


@pytest.mark.parametrize(
    ("name", "first", "second", "words"),
    [
        ("MUL", Tensor((2, 3), "float32"), Tensor((4,), "float32"), "inputs of 2x3 and 4 do not broadcast"),
        ("MUL", Tensor((2,), "float32"), Tensor((2,), "int32"), "found float32 and int32"),
        ("SUB", Tensor((2,), "int16", 0.1, 3), Tensor((2,), "int16", 0.1), "int16 with a zero point of 3"),
        ("SUM", Tensor((2,), "float32"), Tensor((1,), "int32", data=[1]), r"has no axes \[1\]"),
        ("RESIZE_BILINEAR", Tensor((1, 2, 2, 1), "float32"), Tensor((2,), "int32"), "do not depend on the data"),
    ],
)
def test_refusals_name_the_cause(name, first, second, words, tmp_path):
    net = MathNet()
    net.inputs += [tensor for tensor in (first, second) if tensor.data is None]
    path = net.save(tmp_path / "m.tflite", net.node(name, [first, second], net.like(first, first.shape)))
    with pytest.raises(arenac.ArenacError, match=words):
        arenac.analyze(path, "host")


def test_nan_and_infinities_in_searches_and_extremes(tmp_path):
    net, rows = MathNet(), [[1, np.nan, 3, -2], [np.nan, 1, 3, -2], [np.nan] * 4, [-np.inf] * 4, [np.inf] * 4]
    x, axis = net.holding(Tensor((5, 4), "float32"), np.array(rows, "f")), Tensor((1,), "int32", data=[1])
    outputs = [
        *(net.node(name, [x, axis], Tensor((5,), "int32")) for name in ("ARG_MAX", "ARG_MIN")),
        *(
            net.node(name, [x, axis], net.like(x, (5,)), table="ReducerOptions")
            for name in ("REDUCE_MAX", "REDUCE_MIN")
        ),
    ]
    path = net.save(tmp_path / "m.tflite", *outputs)
    assert_agrees(micro, path, net.values)
    assert_matches(path, "host", inputs=net.values)


def test_int16_sigmoids_with_a_scale_near_zero(tmp_path):
    net = MathNet()
    x = net.holding(Tensor((3,), "int16", 3e-11), np.array([-32768, 5, 32767], np.int16))
    outputs = [net.node(name, [x], Tensor((3,), "int16", 2**-15)) for name in ("TANH", "LOGISTIC")]
    assert_matches(net.save(tmp_path / "m.tflite", *outputs), "host", inputs=net.values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_no_scale_makes_a_function_warn(kind, tmp_path):
    names = [each.split()[0] for each, (make, _) in KINDS.items() if make.func is unary and each.endswith(f" {kind}")]
    accepted = 0
    for name, scales in itertools.product(names, itertools.product([1e-45, 1e-20, 0.01, 1e20, 3e38], repeat=2)):
        net = MathNet()
        output = unary(name, kind, net)
        net.inputs[0].scale, output.scale = scales
        with suppress(arenac.ModelError):
            outputs_of(read_model(net.save(tmp_path / "m.tflite", output)), net.values)
            accepted += 1
    assert accepted > 5 * len(names)
