"""Quantised layers against their meaning in real numbers, also where the interpreters are wrong."""

import numpy as np
import pytest

import arenac
import nets
import nets_movement
import nets_weighted
from interpreters import random_inputs
from meaning import QUANTIZED, errors_in_steps, with_own_scales
from nets_math import COMPARISONS, KINDS, MathNet
from nets_movement import integers
from nets_state import StateNet
from support import SANITIZERS, assert_matches, scons, succeed
from tflite_writer import Tensor, Writer

ONE_STEP = 1.5
"""From the exact value: one step from the rounded one."""
_INTERPOLATING = ("RESIZE_BILINEAR int8", "RESIZE_BILINEAR int16", "SOFTMAX int16", "SQUARED_DIFFERENCE int16")
_TABLES = ("COS", "ELU", "EXP", "GELU", "HARD_SWISH", "LOG", "NEG", "RSQRT", "SIN", "SQUARE")
_IN_16_BITS = ("LOGISTIC int16", "TANH int16", "REDUCE_PROD int16")
QUANTIZED_KINDS = [kind for kind in KINDS if set(kind.split()) & set(QUANTIZED) and not kind.startswith("CAST")]
SCALES = pytest.mark.parametrize("widest", [1, 3, 1000], ids=["as converted", "own scales", "extreme scales"])


def allowed_steps(kind):
    name, *_, last_type = kind.split()
    if kind in _INTERPOLATING or (name in _TABLES and last_type == "int16"):
        return 256 ** np.dtype(last_type).itemsize / 128 + ONE_STEP
    return 0 if name in COMPARISONS else 3 if kind in _IN_16_BITS else ONE_STEP


def largest_error(net, outputs, vectors, folder, widest=1):
    if widest > 1:
        with_own_scales(net, outputs, widest)
    return max(errors_in_steps(net, outputs, vectors, folder))


@pytest.mark.slow
@SCALES
def test_layers_without_weights(widest, tmp_path):
    errors = {}
    for kind in QUANTIZED_KINDS:
        net = MathNet(widest)
        outputs = [KINDS[kind][0](net) for _ in range(8)]
        errors[kind] = largest_error(net, outputs, [net.values], tmp_path, widest)
    assert {kind: error for kind, error in errors.items() if not error <= allowed_steps(kind)} == {}


@SCALES
def test_layers_that_move_values(widest, tmp_path):
    for family in nets_movement.FAMILIES.keys() - {"one_hot"}:
        net, outputs = nets_movement.movement_zoo([family], 8, seed=1, types=QUANTIZED)
        if widest > 1 and family != "squeeze":  # its two layers would saturate in between
            with_own_scales(net, net.inputs, widest)
        assert largest_error(net, outputs, [random_inputs(net.inputs)], tmp_path, widest) <= ONE_STEP, family


@SCALES
def test_layers_with_weights(widest, tmp_path):
    for family in nets_weighted.FAMILIES:
        net = nets_weighted.TypedNet(1)
        layer, net.format = family.split("-")
        if nets_weighted.FORMATS[net.format][0] != "float32":
            outputs = [nets_weighted.LAYERS[layer][0](net) for _ in range(4)]
            inputs = [each % 1000 if each.itemsize > 2 else each for each in random_inputs(net.inputs)]
            assert largest_error(net, outputs, [inputs], tmp_path, widest) <= ONE_STEP, family
    for family, make in nets.FAMILIES.items():
        net = nets.Net(1)
        outputs = [make(net) for _ in range(6)]
        assert largest_error(net, outputs, [random_inputs(net.inputs)], tmp_path, widest) <= ONE_STEP, family


@pytest.mark.parametrize("kind", ["int8", "int16"])
@pytest.mark.parametrize("cell_scale", [2**-12, 1.3 * 2**-12])
def test_lstm(kind, cell_scale, tmp_path):
    net = StateNet(2)
    output = net.lstm(net.source((2, 4, 8), kind), 6)
    hidden, cell = net.nodes[0][1][18:20]
    cell.scale, hidden.scale = cell_scale, 1.4 * output.scale
    vectors = [random_inputs(net.inputs, seed) for seed in range(2)]
    assert largest_error(net, [output], vectors, tmp_path) <= 256 ** np.dtype(kind).itemsize / 128
    assert_matches(tmp_path / "quantised.tflite", "host")


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_svdf_applies_its_activation(kind, tmp_path):
    net = StateNet(3)
    output = net.svdf(net.source((2, 9), "int8"), 8, 1, 3, kind, fused_activation_function="RELU")
    net.nodes[0][1][4].scale *= 1.5
    vectors = [random_inputs(net.inputs, seed) for seed in range(4)]
    net.nodes[0][1][3].scale *= 1.5
    assert largest_error(net, [output], vectors, tmp_path) <= 2


def test_a_full_svdf_state_does_not_wrap(tmp_path):
    net = StateNet()
    x, state = Tensor((1, 1), scale=1.0), Tensor((1, 1), scale=1.0, zero_point=20, is_variable=True)
    net.inputs.append(x)
    one = Tensor((1, 1), scale=1.0, data=[[1]])
    inputs = [x, one, one, Tensor((1,), "int32", 1.0, data=[0]), state]
    path = net.save(tmp_path / "m.tflite", net.node("SVDF", inputs, net.like(x, (1, 1)), table="SVDFOptions", rank=1))
    assert arenac.run(path, "host", np.array([[120]], np.int8)).outputs[0][0].item() == 127 - 20


def awkward_layers(net):
    """Each has scales or sizes at which an interpreter overflows, drifts or takes a scale for granted."""
    every = np.arange(-128, 128).astype(np.int8)
    x = net.holding(Tensor((256,), "int8", 0.05, -60), every)
    other = net.holding(Tensor((256,), "int8", 0.11, 17), every[::-1])
    fine = net.holding(Tensor((256,), "int8", 1e-4), every)
    full = net.holding(Tensor((1, 1500), "int16", 1e-4), np.full((1, 1500), 32767, np.int16))
    bright = net.holding(Tensor((1, 1500), "int8", 0.1, -128), np.full((1, 1500), 127, np.int8))
    picture = net.source((1, 33, 2, 1), "int8")
    wide = net.holding(Tensor((70_000,), "int16", 1e-4), np.full(70_000, 32000, np.int16))
    ramp = net.holding(Tensor((1024,), "int16", 1e-3), np.arange(1, 1025).astype(np.int16))
    heavy = Tensor((2, 1500), scale=0.01, data=np.full((2, 1500), 127) * [[1], [-1]])
    handle = net.node("VAR_HANDLE", [], Tensor((), "resource"), table="VarHandleOptions", shared_name="v", container="")
    net.node("ASSIGN_VARIABLE", [handle, x], [])

    def dense(source, bias, output):
        return net.node("FULLY_CONNECTED", [source, heavy, bias], output)

    return {
        "sum of many scales": net.node("ADD_N", [x, other, x], Tensor(x.shape, "int8", 0.2, 9)),
        "sum of many inputs": net.node("ADD_N", [x] * 24, Tensor(x.shape, "int8", 1.3, -60)),
        "long running sum": net.node(
            "CUMSUM", [x, integers(0)], Tensor(x.shape, "int8", 4.0, -90), table="CumsumOptions"
        ),
        "relu6": net.node("RELU6", [x], Tensor(x.shape, "int8", 6 / 255, -128)),
        "close values": net.node("GREATER", [fine, Tensor((), "int8", 1e-4, data=3)], Tensor(x.shape, "bool")),
        "maximum": net.node("MAXIMUM", [x, other], Tensor(x.shape, "int8", 0.07, -100)),
        "zeros": net.node("ZEROS_LIKE", [x], net.like(x, x.shape)),
        "variable": net.node("READ_VARIABLE", [handle], net.like(other, x.shape)),
        "split": net.node("SPLIT", [integers(0), x], [net.like(x, (128,)), net.like(other, (128,))])[1],
        "hard swish": net.node("HARD_SWISH", [x], Tensor(x.shape, "int8", 300.0)),
        "tiny tanh": net.node(
            "TANH", [net.holding(Tensor(x.shape, "int8", 1e-10), every)], Tensor(x.shape, "int8", 2**-7)
        ),
        "huge gain": net.node("MUL", [ramp, ramp], Tensor(ramp.shape, "int16", 1e-11), table="MulOptions"),
        "steep table": net.node("RSQRT", [ramp], Tensor(ramp.shape, "int16", 1e-3)),
        "long mean": net.node("MEAN", [wide, integers([0])], net.like(wide, ())),
        "long resize": net.node(
            "RESIZE_BILINEAR",
            [picture, integers([513, 2])],
            net.like(picture, (1, 513, 2, 1)),
            table="ResizeBilinearOptions",
        ),
        "average": net.node(
            "AVERAGE_POOL_2D",
            [picture],
            Tensor((1, 16, 1, 1), "int8", picture.scale / 3, 5),
            **{"filter_height": 2, "filter_width": 2, "stride_h": 2, "stride_w": 2, "padding": "VALID"},
        ),
        "long int16 sum": dense(full, Tensor((2,), "int32", 1e-6, data=[5, 5]), Tensor((1, 2), "int16", 0.25)),
        "dead layer": dense(bright, Tensor((2,), "int32", 1e-3, data=[5, 5]), Tensor((1, 2), "int8", 1e-9)),
        "bias scale": dense(bright, Tensor((2,), "int32", 1.0, data=[-48000, 49000]), Tensor((1, 2), "int8", 8.0)),
    }


def test_awkward_layers(tmp_path):
    net = MathNet()
    layers = awkward_layers(net)
    errors = dict(zip(layers, errors_in_steps(net, list(layers.values()), [net.values], tmp_path), strict=True))
    allowed = {"steep table": 513, "long mean": 32}
    assert {name: error for name, error in errors.items() if not error <= allowed.get(name, ONE_STEP)} == {}


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m4"])
def test_the_c_computes_them_too(board, back_end, tmp_path):
    net = MathNet()
    assert_matches(net.save(tmp_path / "m.tflite", *awkward_layers(net).values()), board, inputs=net.values, **back_end)


@pytest.mark.slow
def test_saturation_is_defined_behaviour(tmp_path):
    net = MathNet()
    arenac.generate(net.save(tmp_path / "m.tflite", *awkward_layers(net).values()), "host", tmp_path / "out")
    assert "passed" in succeed(scons(tmp_path / "out", "test", f"cflags=-O0 -Werror {SANITIZERS}"))


@pytest.mark.parametrize("kind", ["int8", "int16"])
def test_a_product_of_many_factors(kind, tmp_path):
    net = MathNet()
    one = 100 if kind == "int8" else 20000
    values = net.rng.integers(0.6 * one, 1.25 * one, (30, 12))
    values[:10, :2] //= 8
    x = net.holding(Tensor(values.shape, kind, 1.3 / one), values.astype(kind))
    product = net.node("REDUCE_PROD", [x, integers([1])], Tensor((30,), kind, 8 / one), table="ReducerOptions")
    assert largest_error(net, [product], [net.values], tmp_path) <= 256 ** np.dtype(kind).itemsize / 128


def test_softmax_over_many_classes(tmp_path):
    net, values = MathNet(), np.full((1, 5000), -30000, np.int16)
    values[0, 7] = 30000
    peak = net.holding(Tensor(values.shape, "int16", 5e-4), values)
    level = net.holding(Tensor(values.shape, "int8", 0.1), np.zeros(values.shape, np.int8))
    outputs = [
        net.node("SOFTMAX", [peak], Tensor(values.shape, "int16", 2**-15), beta=1.0),
        net.node("LOG_SOFTMAX", [level], Tensor(values.shape, "int8", 1 / 16, 127)),
    ]
    assert largest_error(net, outputs, [net.values], tmp_path) <= 3


@pytest.mark.parametrize("field", ["builtin_code", "deprecated_builtin_code"])
def test_an_operator_code_in_one_field(field, tmp_path):
    x = Tensor((2,), "float32")
    net = Writer([x], code_fields=(field,))
    path = net.save(tmp_path / "m.tflite", net.node("MUL", [x, x], Tensor((2,), "float32")))
    assert [layer["operator"] for layer in arenac.analyze(path, "host")["layers"]] == ["MUL"]
