"""Whatever a name or a path holds, it stays text in C, linker scripts, build files, reports and the terminal."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import flatbuffers
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import arenac
from arenac.cli import main
from arenac.emit.c_text import comment
from cube_projects import H743, STARTUP, main_c, script, write
from nets import Net
from support import DIGITS, call, need_tools, run_application, scons, sections, succeed

HOSTILE = [
    b"*/ #error",
    b"*\\",
    b"/* ??/ ??) \\",
    b"a\n#error\r\nb\\",
    b"\"'`$x ${y} $(z) %s %n #",
    b"]]></script><img src=x>&amp;<!--",
    b"{{ 7 }} {% x %}",
    b"\x1b[2J\x07\x00\x7f\xe2\x80\xae\xef\xbf\xbf",
    b"\xff\xfe\xed\xa0\x80",
    "唤醒词".encode() * 1000,
    b"int",
    b"class",
    b"a-b",
    b"A_B",
]
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.", "-Iruntime"]


@pytest.fixture
def hostile(tmp_path, monkeypatch):
    """A model with each of those names on an input, an output and both in its signature, and a board."""
    net = Net()
    outputs = [net.quantize(net.input(1, 2, name=name), name=name) for name in HOSTILE]
    renamed = {f"{side}_{i}": name for side in ("in", "out") for i, name in enumerate(HOSTILE)}
    create = flatbuffers.Builder.CreateString
    with monkeypatch.context() as patch:
        patch.setattr(flatbuffers.Builder, "CreateString", lambda self, text: create(self, renamed.get(text, text)))
        model = tmp_path / os.fsdecode(b"-*\\ \"$x' ]]><img>\n\x1b\xff.tflite")
        model.write_bytes(net.serialize(outputs, [("serve", None)]))
    board, name = tmp_path / "board.yaml", json.dumps('*\\ */ ASSERT(0, "x") ]]><img>\n\x1b[2J 板')
    board.write_text(f"extends: stm32h743\nname: {name}\ndescription: {name}\n")
    return model, board


@given(st.text("*/\\? \n", max_size=6))
@example("*\\")
def test_no_text_ends_a_comment(text):
    assert not re.search(r"\*/|/\*|\?\?|\\|\n", comment(text))


def test_no_name_hides_a_header_of_the_c_library(arm):
    words = call("arm-none-eabi-gcc", "-xc", "-M", "-include", "string.h", os.devnull).stdout.split()
    folders = {Path(word).parent for word in words if word.endswith(("/stddef.h", "/newlib.h"))}
    names = {path.stem for folder in folders for path in folder.glob("*.h") if re.fullmatch(r"[a-z]\w*", path.stem)}
    assert "malloc" in names
    for name in names - {"mmintrin"}:
        with pytest.raises(arenac.ArenacError, match="clash with a library"):
            arenac.analyze(DIGITS, "host", name=name.title())


def test_the_project_builds_and_its_macros_hold_the_names(hostile, arm, tmp_path):
    out = tmp_path / "out"
    arenac.generate(*hostile, out, name="3 wake-word", log=True, monitor=True, self_test=True)
    succeed(scons(out, "target=arm", "cflags=-O0 -Werror -Wl,--fatal-warnings"))
    for file in (".project", ".cproject"):
        ElementTree.parse(out / file)
    ports = json.loads((out / "net_3_wake_word.json").read_text())["inputs"]
    assert [port["name"][:40] for port in ports] == [name.decode(errors="replace")[:40] for name in HOSTILE]

    prints = "".join(f'printf("%s|", NET_3_WAKE_WORD_INPUT_{i}_NAME);' for i in range(len(HOSTILE)))
    (out / "main.c").write_text(f'#include <stdio.h>\n#include "net_3_wake_word.h"\nint main(void) {{ {prints} }}\n')
    succeed(call("g++", *STRICT[1:], "-fsyntax-only", "-xc++", "main.c", cwd=out))
    succeed(call("gcc", *STRICT, "main.c", "-o", "main", cwd=out))
    shown = subprocess.check_output(out / "main").decode().split("|")[:-1]
    assert [name[:40] for name in shown] == [port["name"].partition("\0")[0][:40] for port in ports]


class _Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append(tag)


def test_reports_parse_and_the_terminal_gets_no_control_character(hostile, tmp_path, capsys):
    model, board = hostile
    common = [str(model), "--board", str(board)]
    page, junit, data = (tmp_path / name for name in ("a.html", "a.xml", "a.json"))
    assert main(["analyze", *common, "--html", str(page)]) == 0
    assert main(["boards", str(board)]) == 0
    assert main(["verify", *common, "--io", "direct", "--junit", str(junit), "--json-file", str(data)]) == 0
    assert not CONTROLS.search("".join(capsys.readouterr()))
    tags = _Tags(page.read_text(encoding="utf-8")).found
    assert ("img" in tags, tags.count("script")) == (False, 1)
    assert "]]><img>" in ElementTree.parse(junit).find("testsuite").get("name")
    assert json.loads(data.read_text())["matches"]


def test_class_names(tmp_path, capsys):
    names = [name.decode(errors="replace").replace(",", "") for name in HOSTILE if not re.search(b"[\n\0]", name)]
    names = ["\x1b[2J\x07", *names][:10]
    np.save(tmp_path / "labels.npy", np.roll(np.arange(10), 1))
    words = ["run", str(DIGITS), "--board", "host", "--input", str(DIGITS.with_name("samples.npy"))]
    assert main([*words, "--labels", str(tmp_path / "labels.npy"), "--classes", ",".join(names)]) == 0
    said = capsys.readouterr().out
    assert "*/ #error" in said and not CONTROLS.search(said)


def test_a_custom_operators_name_and_files(tmp_path):
    name, function = '*/ "x" ??/ $y %s\\', "custom_x_y_s"
    signature = f"void {function}(const arenac_custom_layer *layer, const void *const *in, void *const *out)"
    source, reference = tmp_path / "*\\ $x 算子.c", tmp_path / "a.py"
    source.write_text(f"{signature} {{ (void)layer; *(int8_t *)out[0] = *(const int8_t *)in[0]; }}\n")
    reference.write_text(f"def {function}(layer, x):\n    return x\n")
    net = Net()
    x = net.input(1)
    model = net.save(tmp_path / "m.tflite", net.node("CUSTOM", [x], net.like(x, (1,)), custom=name))
    options = {"custom": f"{name}={source},{reference}", "log": True, "monitor": True}
    arenac.generate(model, "host", tmp_path / "out", **options)
    assert "passed" in succeed(scons(tmp_path / "out", "test", "cflags=-O0 -Werror"))


@pytest.mark.parametrize("name", ["is", "int", "harness", "platform", "accesses"])
def test_a_models_name_clashes_with_nothing_in_its_project(name, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, name=name, step_cycles=2000)
    manifest = json.loads((tmp_path / f"{name}.json").read_text())
    own = [path for path in manifest["sources"] if not path.startswith("runtime/")]
    flags = [*STRICT, "-DARENAC_TRACE", "-fsyntax-only"]
    succeed(call("gcc", *flags, *own, "test/model.c", "test/golden.c", cwd=tmp_path))


@pytest.mark.parametrize("name", ["text_classifier", "data", "relu"])
def test_no_rule_of_a_stock_script_takes_a_models_section(name, arm, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, name=name, io="direct")
    regions = {"RAM_D1" if key == "RAM" else key: extent for key, extent in H743.items()}
    linking = script(regions, "RAM_D1").replace("  /* Room", f"INCLUDE {name}.ld\n  /* Room")
    write(tmp_path, {"main.c": main_c(name), "startup.c": STARTUP, "FLASH.ld": linking})
    flags = ["-mcpu=cortex-m7", "--specs=nosys.specs", "-I.", "-Iruntime", "-TFLASH.ld", "-Wa,--fatal-warnings"]
    sources = json.loads((tmp_path / f"{name}.json").read_text())["sources"]
    succeed(call("arm-none-eabi-gcc", *flags, "main.c", "startup.c", *sources, "-o", "demo", cwd=tmp_path))
    succeed(call("arm-none-eabi-strip", "--strip-debug", "demo", cwd=tmp_path))
    kinds = [each["sh_type"] for key, each in sections(tmp_path / "demo").items() if f"{name}_" in key]
    assert sorted(kinds) == ["SHT_NOBITS", "SHT_PROGBITS"]


def test_a_models_name_takes_no_variable_of_the_makefile(tmp_path):
    need_tools("make")
    arenac.generate(DIGITS, "host", tmp_path / "model", name="build")
    (tmp_path / "Makefile").write_text("BUILD_DIR = mine\ninclude model/build.mk\nall:\n\t@echo $(BUILD_DIR)\n")
    assert succeed(call("make", "-s", cwd=tmp_path)) == "mine\n"


@pytest.mark.parametrize(("other", "options"), [("d2_end", {}), ("d2_work", {"guards": True})])
def test_memories_whose_symbols_would_be_one_are_refused(other, options, tmp_path):
    board = tmp_path / "board.yaml"
    board.write_text(f"extends: stm32h743\nmemories: {{{other}: {{address: 0x31000000, size: 64K, linker_region: X}}}}")
    place = ["activations=d2", f"scratch={other}", f"weights={other}"]
    with pytest.raises(arenac.BoardError, match=f"net_arena_{other}.*[Rr]ename"):
        arenac.generate(DIGITS, board, tmp_path / "out", io="direct", place=place, **options)


@pytest.mark.parametrize("folder", ["a b#c$d${e}&f'g(%)<库", 'a;b"c`touch x`\\', "a\nb\x01\udcff"], ids=range(3))
def test_the_path_of_cmsis_nn(folder, cmsis_nn, tmp_path):
    """A build file holds it as it is, or else asks for it."""
    need_tools("cmake", "make")
    library = shutil.copytree(cmsis_nn, tmp_path / folder)
    net, out = Net(), tmp_path / "out"
    arenac.generate(net.save(tmp_path / "m.tflite", net.dense(net.input(1, 4), 2)), "qemu-m4", out, cmsis_nn=library)
    for file in (".project", ".cproject"):
        ElementTree.parse(out / file)
    assert "set CMSIS_NN_DIR" in call("make", "-f", "net.mk", cwd=out).stdout
    (out / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(demo NONE)\ninclude(net.cmake)\n"
    )
    configured = call("cmake", "-B", "cmake", cwd=out)
    assert configured.returncode == 0 if "库" in folder else "set CMSIS_NN_DIR" in configured.stdout
    succeed(run_application(out, "CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);", "cflags=-O0"))
    assert not (out / "x").exists()
