"""Custom operators that are bound to the user's own code."""

import json

import pytest

import arenac
from arenac.project.file import project_text, read_project
from nets import Net
from support import SANITIZERS, assert_matches, scons, succeed
from tflite_writer import Tensor

KERNEL = """\
#include "kernels/arenac_custom.h"
#include "limit.h"

void custom_clip_count(const arenac_custom_layer *layer, const void *const *inputs, void *const *outputs)
{
    const int8_t *const values = inputs[0];
    const int32_t top = arenac_custom_option_named(layer, "top")->integer + layer->inputs[0].zero_point;
    const char mark = arenac_custom_option_named(layer, "no\\"te $x")->text[1];
    int8_t *const clipped = outputs[0];
    int32_t *const count = outputs[1];
    *count = mark + layer->raw_options[0] + (arenac_custom_option_named(layer, "absent") == 0);
    for (int32_t i = 0; i < layer->inputs[0].count; i++) {
        clipped[i] = (int8_t)LIMIT(values[i], top);
        *count += values[i] > top;
    }
}
"""
REFERENCE = """\
import numpy as np

def custom_clip_count(layer, values):
    top = layer.options["top"] + layer.inputs[0].zero_point
    return np.minimum(values, top), (values > top).sum() + ord(layer.options['no"te $x'][1]) + layer.raw_options[0] + 1
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "我的 ops, v2"
    folder.mkdir()
    (folder / "my clip.c").write_text(KERNEL.replace("\n", "\r\n"), "utf-8-sig")
    (folder / "limit.h").write_text("#define LIMIT(value, top) ((value) > (top) ? (top) : (value))\n")
    (folder / "clip.py").write_text(REFERENCE, "utf-8-sig")
    net = Net()
    x = net.dense(net.input(3, 8), 10)
    x.zero_point = -5
    options = {"custom": "Clip/Count", "top": 9, 'no"te $x': "*/\\", "gain": 0.5, "list": [1, 2]}
    clipped, count = net.node("CUSTOM", [x], [net.like(x, (1, 1)), Tensor((1,), "int32")], **options)
    net.save(folder / "m.tflite", net.softmax(clipped), count)
    return folder


def rule(folder):
    return f"Clip/Count={folder / 'my clip.c'},{folder / 'limit.h'}, {folder / 'clip.py'}"


def test_python_runs_only_for_an_operator_that_the_model_has(folder):
    (folder / "clip.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()\n{REFERENCE}", "utf-8")
    arenac.analyze("example:digits", "host", custom=rule(folder))
    assert not (folder / "ran").exists()
    arenac.analyze(folder / "m.tflite", "host", custom=rule(folder))
    assert (folder / "ran").exists()


@pytest.mark.parametrize("key", ["custom", "cmsis_nn"])
def test_a_board_file_cannot_name_code(key, folder):
    value = rule(folder) if key == "custom" else str(folder)
    (folder / "board.yaml").write_text(json.dumps({"format": 1, "extends": "host", "defaults": {key: value}}))
    with pytest.raises(arenac.ArenacError, match=f"defaults.{key}: a board file cannot name code"):
        arenac.analyze(folder / "m.tflite", folder / "board.yaml")


@pytest.mark.parametrize("board", ["host", "qemu-m0plus"])
def test_the_function_runs_and_is_compared_with_the_reference(board, folder):
    assert_matches(folder / "m.tflite", board, custom=rule(folder))


def test_a_function_that_differs_from_its_reference_is_named(folder):
    (folder / "limit.h").write_text("#define LIMIT(value, top) ((value) > (top) ? (top) - 1 : (value))\n")
    verification = arenac.verify(folder / "m.tflite", "host", custom=rule(folder))
    assert not verification
    assert "CUSTOM_CLIP_COUNT" in verification.message


@pytest.mark.slow
def test_paths_in_a_project_file_are_relative_to_it(folder):
    text = "board: host\nmodels:\n- model: m.tflite\n  options:\n    custom: Clip/Count=my clip.c,limit.h,clip.py\n"
    (folder / "arenac.yaml").write_text(text)
    arenac.generate_project(folder / "arenac.yaml")
    assert "custom/net_custom_my_clip.c" in json.loads((folder / "net" / "net.json").read_text())["sources"]
    assert "Clip/Count=my clip.c,limit.h,clip.py" in project_text(read_project(folder / "arenac.yaml"), folder)
    (folder / "net").rename(folder.parent / "net")
    assert "passed" in succeed(scons(folder.parent / "net", "test", f"cflags=-Wconversion -Werror {SANITIZERS}"))


def test_an_unbound_operator_is_told_both_ways_out(folder):
    with pytest.raises(arenac.ModelError, match=r"(?s)--custom Clip/Count=kernel.c,reference.py.*--cut-at t\d"):
        arenac.analyze(folder / "m.tflite", "host")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("my clip.c", "int x;", r"must define\n  void custom_clip_count\(const arenac_custom_layer"),
        ("clip.py", "x = 1", r"must define custom_clip_count\(layer"),
        ("clip.py", "def (", "running .*clip.py failed: SyntaxError"),
        ("clip.py", "def custom_clip_count(layer, x):\n    return 1 / 0", "clip.py, line 2: ZeroDivisionError"),
        ("clip.py", "def custom_clip_count(layer, x):\n    return x", "must return 2 array"),
        ("limit.h", None, "cannot read .*limit.h"),
    ],
    ids=range(6),
)
def test_faulty_files(file, text, message, folder):
    (folder / file).write_text(text) if text else (folder / file).unlink()
    with pytest.raises(arenac.OptionError, match=message):
        arenac.analyze(folder / "m.tflite", "host", custom=rule(folder))


@pytest.mark.parametrize("text", ["a.c,a.py", "A=a.c", "A=a.py", "A=a.cpp,a.py", "A="])
def test_faulty_rules(text, folder):
    with pytest.raises(arenac.OptionError, match=r"write NAME=kernel\.c,reference\.py"):
        arenac.analyze(folder / "m.tflite", "host", custom=text)


def test_a_built_in_operator_that_arenac_lacks(tmp_path):
    (tmp_path / "shift.py").write_text("def custom_right_shift(layer, values, by):\n    return values >> by\n")
    (tmp_path / "shift.c").write_text("""
void custom_right_shift(const arenac_custom_layer *layer, const void *const *inputs, void *const *outputs)
{
    for (int32_t i = 0; i < layer->outputs[0].count; i++) {
        ((uint8_t *)outputs[0])[i] = (uint8_t)(((const uint8_t *)inputs[0])[i] >> *(const uint8_t *)inputs[1]);
    }
}""")
    net = Net()
    x = net.input(2, 9, type="uint8", zero_point=0)
    path = net.save(
        tmp_path / "m.tflite", net.node("RIGHT_SHIFT", [x, Tensor((), "uint8", data=3)], net.like(x, x.shape))
    )
    assert_matches(path, "host", custom=f"RIGHT_SHIFT={tmp_path / 'shift.c'},{tmp_path / 'shift.py'}")
