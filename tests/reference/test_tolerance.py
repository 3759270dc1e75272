"""Verifying models that compute in floating point, and inputs and outputs of every type."""

import numpy as np
import pytest

import arenac
from arenac.cli import main
from arenac.compiler import compile_model
from arenac.emit.golden import Reference
from arenac.reference import sample_inputs
from arenac.runner.compare import difference
from arenac.runner.text import run_text
from nets_state import StateNet
from support import assert_matches, call, edit, need_tools, run_application, scons, succeed, verify_project
from tflite_writer import Tensor

MAIN = '#include "net.h"\nint main(void) { return net_init() || net_self_test(); }\n'


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """int8, then floats, then int8 again. Its outputs leave at each stage."""
    net = StateNet(1)
    exact = net.dequantize(net.dense(net.input(1, 4, 9), 8))
    floats = net.lstm(exact, 10)
    steps = net.quantize(floats, scale=1 / 128, zero_point=0)
    return net.save(tmp_path_factory.mktemp("mixed") / "m.tflite", floats, exact, steps, net.dense(steps, 5))


def test_only_what_follows_float_arithmetic_has_a_tolerance(mixed):
    compilation = compile_model(mixed, "host", {})
    reference = Reference(compilation)
    vector = reference.run(sample_inputs(compilation.as_read, 0))
    assert reference.exact_layers == [True, True, False, False, False]
    assert vector.limits[:3] == [pytest.approx(1e-4 * np.abs(vector.outputs[0]).max() + 1e-6), 0, 1]
    assert 2 <= vector.limits[3] <= 18


def test_inexact_values_reach_earlier_layers_through_a_variable(tmp_path):
    net = StateNet()
    floats, handle = net.source((1, 2, 3), "float32"), net.handle("v")
    output = net.read(handle, floats)
    net.assign(handle, net.lstm(floats, 3))
    assert Reference(compile_model(net.save(tmp_path / "m.tflite", output), "host", {})).exact_layers == [False] * 3


def test_a_recording_from_the_pc_holds_with_fused_multiplication(mixed, arm, tmp_path):
    recorded = assert_matches(mixed, "host", record=tmp_path / "golden.npz")
    assert "every output agrees with the numpy reference" in recorded.message
    assert "3 of 5 layers depend on floating-point arithmetic" in recorded.message
    assert "output 0 by 0.01 % of its largest magnitude plus 1e-06; output 2 by 1 step" in recorded.message
    compared = assert_matches(mixed, "qemu-m7", golden=tmp_path / "golden.npz")
    assert any((a.outputs[0] != b.outputs[0]).any() for a, b in zip(recorded.samples, compared.samples, strict=True))


@pytest.mark.slow
def test_a_small_error_is_noticed_everywhere(mixed, tmp_path):
    arenac.generate(mixed, "host", tmp_path, self_test=True)
    assert "within floating-point tolerance" in succeed(scons(tmp_path, "test"))
    edit(tmp_path / "runtime/kernels/arenac_float_cells.c", "ODD 8.67", "ODD 8.77")
    assert "an output differs" in scons(tmp_path, "test").stdout
    succeed(run_application(tmp_path, "CHECK(!net_init() && net_self_test() == ARENAC_ERROR_SELF_TEST);"))
    message = verify_project(compile_model(mixed, "host", {}), tmp_path, "host", 2).message
    assert message.startswith("MISMATCH: element")
    assert "differ by more than" in message


def test_python_and_c_judge_alike(mixed, tmp_path):
    cases = [
        *(
            ("float32", *each)
            for each in [(1, 1.5, True), (1, 1.6, False), (np.nan, -np.nan, True), (np.nan, 1, False)]
        ),
        *(("float32", *each) for each in [(np.inf, np.inf, True), (np.inf, -np.inf, False), (1, np.inf, False)]),
        *(("int8", *each) for each in [(-1, 0, True), (127, -128, False), (3, 1, False)]),
        *(("uint8", 127, 128, True), ("uint8", 0, 255, False), ("int16", 255, 256, True), ("int16", 0, 256, False)),
    ]
    checks = []
    for kind, *pair, agrees in cases:
        got, want = (np.array([each], kind) for each in pair)
        assert (difference(0, got, want, 0.5 if kind == "float32" else 1) is None) == agrees
        texts = ", ".join('"' + "".join(f"\\{byte:o}" for byte in each.tobytes()) + '"' for each in (got, want))
        rest = "0.5f" if kind == "float32" else f"{got.itemsize}, {int(kind[0] == 'i')}, 1"
        checks.append(
            f"CHECK(arenac_{'floats' if kind == 'float32' else 'integers'}_agree({texts}, 1, {rest}) == {agrees:d});"
        )
    arenac.generate(mixed, "host", tmp_path)
    succeed(run_application(tmp_path, "\n".join(checks), declarations='#include "arenac_compare.h"'))


@pytest.mark.slow
def test_cmake_and_make_link_libm(mixed, tmp_path):
    need_tools("cmake", "make")
    arenac.generate(mixed, "host", tmp_path / "net", self_test=True)
    (tmp_path / "main.c").write_text(MAIN)
    (tmp_path / "Makefile").write_text(
        "include net/net.mk\nmade: main.c $(ARENAC_SOURCES)\n\t$(CC) $(ARENAC_CFLAGS) $^ $(ARENAC_LDLIBS) -o $@\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(demo C)\ninclude(net/net.cmake)\n"
        "add_executable(demo main.c)\ntarget_link_libraries(demo PRIVATE arenac::net)\n"
    )
    for command in (["make"], ["./made"], ["cmake", "-B", "build"], ["cmake", "--build", "build"], ["build/demo"]):
        succeed(call(*command, cwd=tmp_path))


@pytest.fixture(scope="module")
def every_type(tmp_path_factory):
    """Each input comes out reshaped. The last one picks from a table."""
    net = StateNet()
    net.inputs += [Tensor((1, 3), "int16", 0.5), Tensor((1, 3), "uint8", 0.5, 100)]
    net.inputs += [Tensor((1, 3), kind) for kind in ("bool", "int64", "int32")]
    outputs = [net.reshape(each, 3) for each in net.inputs[:-1]]
    table = Tensor((7,), "int32", data=np.arange(7) * 10**8)
    outputs.append(net.node("GATHER", [table, net.inputs[-1]], Tensor((1, 3), "int32"), table="GatherOptions"))
    return net.save(tmp_path_factory.mktemp("types") / "m.tflite", *outputs)


def test_seeded_inputs_of_every_type_are_recorded(every_type, tmp_path):
    assert "every output equal" in assert_matches(every_type, "host", vectors=20, record=tmp_path / "g.npz").message
    recorded = np.load(tmp_path / "g.npz")
    assert set(recorded["input_4"].ravel()) == set(range(7))
    assert set(recorded["input_2"].ravel()) == {False, True}
    assert np.ptp(recorded["input_0"].astype(int)) > 50_000
    assert_matches(every_type, "stm32h743", golden=tmp_path / "g.npz")


def test_files_for_inputs_of_every_type(every_type, tmp_path, capsys):
    np.save(tmp_path / "2.npy", [True, False, True])
    np.save(tmp_path / "4.npy", [6.0, 0, 1])
    for number, text in {0: "-100.5,0,16000", 1: "-50,0.5,1", 3: "-5000000000,0,1"}.items():
        (tmp_path / f"{number}.csv").write_text(text)
    command = ["run", str(every_type), "--board", "host", *(f"--input={path}" for path in sorted(tmp_path.iterdir()))]
    assert main(command) == 0
    shown = [line.split(": ")[1].split("  ")[0] for line in capsys.readouterr().out.splitlines()[:5]]
    assert shown == ["-201 0 32000", "0 101 102", "1 0 1", "-5000000000 0 1", "600000000 0 100000000"]
    np.save(tmp_path / "2.npy", [2, 0, 1])
    assert main(command) == 2
    assert "whole numbers from 0 to 1" in capsys.readouterr().err


def test_a_lone_integer_is_the_class(tmp_path):
    net = StateNet()
    net.inputs.append(Tensor((1, 1), "int32"))
    path, answers = net.save(tmp_path / "m.tflite", net.reshape(net.inputs[0], 1)), np.array([0, 2, 7, 1])
    for labels, classes in (([0, 2, 1, 1], None), (["a", "c", "b", "b"], "a,b,c")):
        result = arenac.run(path, "host", answers, labels=labels, classes=classes)
        assert result.accuracy.correct == 3
        assert "but was taken for 7" in run_text(result)


def test_the_header_converts_int16(every_type, tmp_path):
    arenac.generate(every_type, "host", tmp_path)
    body = """
    const NET_INPUT_2_TYPE flag = true;
    CHECK(net_input_0_quantize(1000.f) == 2000 && net_input_0_quantize(-1e9f) == INT16_MIN && flag);
    CHECK(net_input_1_quantize(1e9f) == 255 && net_output_0_dequantize(-3000) == -1500.f);"""
    succeed(run_application(tmp_path, body, "cflags=-Werror"))
