"""Data movement: the reference against the interpreters, and the generated C against the reference."""

import numpy as np
import pytest

import arenac
from arenac.kernels.cmsis_nn.library import Library
from arenac.plan import work
from arenac.readers import read_model
from interpreters import assert_agrees, litert, micro, random_inputs
from nets_movement import FAMILIES, movement_zoo
from random_slices import random_slices
from support import SANITIZERS, assert_matches, scons, succeed
from tflite_writer import Tensor, Writer

ONLY_IN_LITERT = ("slice_with_new_axes", "tile", "one_hot")


@pytest.mark.parametrize("family", FAMILIES)
def test_against_litert(family, tmp_path):
    net, outputs = movement_zoo([family], 60, seed=1)
    assert_agrees(litert, net.save(tmp_path / "m.tflite", *outputs), random_inputs(net.inputs))


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in ONLY_IN_LITERT])
def test_against_tflite_micro(family, tmp_path):
    net, outputs = movement_zoo([family], 25, seed=2, types=("int8", "float32"))
    assert_agrees(micro, net.save(tmp_path / "m.tflite", *outputs), random_inputs(net.inputs))


def test_every_shape_is_inferred(tmp_path):
    net, outputs = movement_zoo(FAMILIES, 6, seed=3)
    shapes = [tensor.shape for tensor in outputs]
    for tensor in outputs:
        tensor.shape = net.pick((), (0,), (-1, 1), (1,) * len(tensor.shape))
    model = read_model(net.save(tmp_path / "m.tflite", *outputs))
    assert [tensor.shape for tensor in model.outputs] == shapes


@pytest.mark.slow
@pytest.mark.parametrize(("board", "sliced"), [("qemu-m4", False), ("qemu-m0plus", True)])
def test_generated_c(board, sliced, tmp_path, monkeypatch):
    if sliced:
        monkeypatch.setattr(work, "slices", random_slices)
    net, outputs = movement_zoo(FAMILIES, 2, seed=len(board))
    assert_matches(net.save(tmp_path / "m.tflite", *outputs), board, vectors=2)


@pytest.mark.slow
def test_slices_under_sanitizers(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "slices", random_slices)
    net, outputs = movement_zoo(FAMILIES, 2, seed=4)
    arenac.generate(net.save(tmp_path / "m.tflite", *outputs), "host", tmp_path / "out")
    assert "passed" in succeed(scons(tmp_path / "out", "test", f"cflags=-O0 -Wconversion -Werror {SANITIZERS}"))


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m55"])
def test_transposes_with_cmsis_nn(board, cmsis_nn, tmp_path):
    net, outputs = movement_zoo(["transpose"], 25, seed=5, types=("int8",))
    path = net.save(tmp_path / "m.tflite", *outputs)
    kernels = {layer["kernel"] for layer in arenac.analyze(path, board, cmsis_nn=cmsis_nn)["layers"]}
    assert ("arm_transpose_s8" in kernels) == Library(cmsis_nn).has("arm_transpose_s8")
    assert_matches(path, board, cmsis_nn=cmsis_nn, vectors=1)


def test_a_position_outside_the_table_fails_the_run(tmp_path):
    net = Writer()
    net.inputs.append(tokens := Tensor((3,), "int32"))
    doubled = net.node("ADD", [tokens, tokens], Tensor((3,), "int32"))
    table = Tensor((10,), "int32", data=np.arange(10) + 50)
    path = net.save(tmp_path / "m.tflite", net.node("GATHER", [table, doubled], Tensor((3,), "int32")))
    assert_matches(path, "host")
    assert arenac.run(path, "host", np.array([0, 4, 1], np.int32)).outputs[0][0].tolist() == [50, 58, 52]
    for outside in (5, -1):
        with pytest.raises(arenac.ArenacError, match="ARENAC_ERROR_POSITION"):
            arenac.run(path, "host", np.array([0, outside, 1], np.int32))
