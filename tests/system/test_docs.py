"""The manual against the product: its commands and snippets run, and what it names exists."""

import importlib
import json
import os
import pkgutil
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
import yaml

import arenac
from arenac.board import schema as board_schema
from arenac.cli import main
from cube_projects import main_c, make_project, write
from manual import CHANGELOG, PAGES, missing_lines, workflow_steps
from manual_shell import CHANGED, NOT_RUN, Shell, furnish
from mutants import number_statements
from nets import Net
from nets_state import StateNet
from support import CAMERA, DIGITS, ROOT, assert_matches, call, need_tools, scons, succeed
from tflite_writer import Tensor

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell and pseudo-terminals")
COMMANDS = [command for page in PAGES.values() for script in page.scripts for command in script.commands]
TUTORIAL, NEW_OPERATOR = "docs/tutorial.md", "docs/how-to/add-an-operator.md"
PYTORCH = "docs/how-to/pytorch.md"
TEXT = "\n".join(page.text for page in PAGES.values())


def pages_with(language):
    return [name for name, page in PAGES.items() if page.code(language)]


# ---- Commands


def with_a_committed_project(shell):
    shell.run("arenac generate model.tflite --board host -o net --save")


def in_a_generated_project(shell):
    shell.run("arenac generate model.tflite --board qemu-m4 -o .")
    write(Path(), {"main.c": main_c("net"), "my_driver.c": "int my_driver;\n"})


def with_the_tutorials_main(shell):
    write(Path(), {"build/digits/main.c": "".join(PAGES[TUTORIAL].code("c"))})


def with_the_exported_module(shell):
    """These are the files that the page's script writes, less the exporter's stack traces."""
    need_tools("arm-none-eabi-gcc")
    shutil.copytree(ROOT / "tests/data/pytorch", Path(), dirs_exist_ok=True)
    write(Path(), {"gestures/main.c": "".join(PAGES[PYTORCH].code("c"))})


def with_a_new_board(shell):
    in_a_generated_project(shell)
    write(Path(), {"my_board.yaml": PAGES["docs/how-to/add-a-board.md"].code("yaml")[1]})


SETTINGS = {
    PYTORCH: with_the_exported_module,
    TUTORIAL: with_the_tutorials_main,
    "docs/how-to/add-a-board.md": with_a_new_board,
    "docs/how-to/test-a-model.md": with_a_committed_project,
    "docs/reference/generated-project.md": in_a_generated_project,
}
"""What a page takes for granted, besides the stand-ins."""


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if page.scripts])
def test_commands(name, cmsis_nn, monkeypatch, tmp_path):
    furnish(tmp_path, cmsis_nn)
    monkeypatch.chdir(tmp_path)
    shell, printed = Shell(tmp_path), ""
    if name in SETTINGS:
        SETTINGS[name](shell)
    for script in PAGES[name].scripts:
        monkeypatch.chdir(tmp_path)
        outputs = [shell.run(command) for command in script.commands]
        assert not missing_lines(script.shown, outputs[-1]), outputs[-1]
        printed += "".join(outputs)
    if name == "examples/tiled_convolution/README.md":
        figures = re.findall(r"\b\d+(?:,\d{3})+|\d+(?= tiles| rows)", PAGES[name].prose)
        assert figures
        assert set(figures) <= set(printed.split())
    if name == PYTORCH:
        scores = re.search(r"output 0: (\S+) (\S+) (\S+) (\S+)", printed).groups()
        assert list(map(float, scores)) == pytest.approx([0.1280, -0.1016, 0.0250, -0.0591], abs=1e-4)  # PyTorch's
        assert (tmp_path / "gestures/build/arm-app/app.elf").exists()


def test_each_exception_is_for_a_command_of_the_manual():
    assert [pattern for pattern in NOT_RUN if not any(re.fullmatch(pattern, command) for command in COMMANDS)] == []
    assert [pattern for pattern in CHANGED if not any(re.search(pattern, command) for command in COMMANDS)] == []


def test_no_block_escapes_these_tests():
    """Every page is searched for sh, c and yaml, and for text that follows sh. Each other block has its own test."""
    others = [
        (name, block.language)
        for name, page in PAGES.items()
        for block in page.blocks
        if block.language not in ("sh", "c", "yaml") and block.text not in [script.shown for script in page.scripts]
    ]
    assert others == [
        ("docs/architecture.md", ""),  # a diagram
        *[(NEW_OPERATOR, "python")] * 5,
        ("docs/how-to/custom-operator.md", "python"),
        *(("docs/how-to/other-builds.md", language) for language in ("cmake", "make", "python")),
        (PYTORCH, "python"),  # needs PyTorch, and is not run
        ("docs/reference/checks.md", "text"),
        *(("docs/reference/commands.md", language) for language in ("", "python")),
        ("docs/reference/data-files.md", "csv"),
    ]


def test_the_fault_that_the_host_model_prints(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, weights="stream", place="slices=axi")
    number = next(i for i, line in enumerate(number_statements(tmp_path), 1) if "weight_slices has arrived" in line)
    succeed(scons(tmp_path))
    said = call(tmp_path / "build/host/selftest", env={"MUTANT": str(number)}).stdout
    assert not missing_lines(*PAGES["docs/reference/checks.md"].code("text"), said), said


# ---- Snippets


def test_python(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"snippet.py": "".join(PAGES["docs/reference/commands.md"].code("python"))})
    runpy.run_path("snippet.py")
    assert (tmp_path / "verify.xml").exists()


def test_the_custom_operator(tmp_path):
    page, net = PAGES["docs/how-to/custom-operator.md"], Net()
    write(tmp_path, {"atan.c": "".join(page.code("c")), "atan.py": "".join(page.code("python"))})
    output = net.node("CUSTOM", [net.input(1, 9, type="float32")], Tensor((1, 9), "float32"), custom="Atan")
    rule = f"Atan={tmp_path / 'atan.c'},{tmp_path / 'atan.py'}"
    assert_matches(net.save(tmp_path / "m.tflite", output), "host", custom=rule)


def test_the_new_operator(tmp_path):
    """Each block is appended to the file that its first line names, in a copy of the repository."""
    for folder in ("codegen", "runtime_c", "templates", "boards", "tests/helpers", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for block in (block for block in PAGES[NEW_OPERATOR].blocks if block.language != "sh"):
        path = tmp_path / block.text.split()[1]
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write(block.text)
    (tmp_path / "docs/reference").mkdir(parents=True)
    in_the_copy = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": os.pathsep.join(["codegen", "tests/helpers"])}}
    assert "1 passed" in succeed(call(sys.executable, "-m", "pytest", "tests/kernels", **in_the_copy))
    succeed(call(sys.executable, "tools/operators_page.py", **in_the_copy))
    assert "`ATAN2`" in (tmp_path / "docs/reference/operators.md").read_text()


def test_the_table_is_one_window(tmp_path):
    net = Net()
    inputs = [net.input(1, 2, 3, type="float32"), Tensor((2,), "int32", data=(1, 6))]
    model = net.save(tmp_path / "m.tflite", net.node("RESHAPE", inputs, Tensor((1, 6), "float32")))
    write(tmp_path, {"log.csv": "".join(PAGES["docs/reference/data-files.md"].code("csv"))})
    result = arenac.run(model, "host", tmp_path / "log.csv", classes="idle,a,b,c,d,e")
    assert list(result.outputs[0][0].ravel()) == pytest.approx([0.12, -0.40, 9.81, 0.10, -0.38, 9.79])


BUILDS = {
    "cmake": (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(demo C)\nadd_executable(firmware main.c)\n{}",
        "cmake . && make",
    ),
    "make": (
        "Makefile",
        "SOURCES = main.c\n{}firmware:\n\t$(CC) $(CFLAGS) $(SOURCES) $(LDFLAGS) $(LDLIBS) -o $@\n",
        "make",
    ),
}


@pytest.mark.parametrize("language", BUILDS)
def test_cmake_and_make(language, tmp_path):
    need_tools("make", language)
    file, frame, command = BUILDS[language]
    arenac.generate(DIGITS, "host", tmp_path / "net")
    write(tmp_path, {file: frame.format(*PAGES["docs/how-to/other-builds.md"].code(language)), "main.c": main_c("net")})
    succeed(call("sh", "-c", f"{command} && ./firmware", cwd=tmp_path))


@pytest.mark.slow
def test_the_scons_tool(tmp_path):
    shutil.copy(DIGITS, tmp_path / "model.tflite")
    write(
        tmp_path, {"SConstruct": "".join(PAGES["docs/how-to/other-builds.md"].code("python")), "main.c": main_c("net")}
    )
    succeed(scons(tmp_path))
    succeed(call(tmp_path / "firmware"))


@pytest.mark.parametrize("name", pages_with("yaml"))
def test_yaml(name, tmp_path):
    for text in PAGES[name].code("yaml"):
        content, path = yaml.safe_load(text), tmp_path / "example.yaml"
        path.write_text(text)
        if steps := workflow_steps(text):
            assert all(("run" in step) != ("uses" in step) for step in steps)
        elif content is None:
            assert any(command.endswith(" > " + text.split("$schema=")[1].strip()) for command in COMMANDS)
        elif "models" in content:
            for model in (tmp_path / entry["model"] for entry in content["models"]):
                model.parent.mkdir(exist_ok=True)
                shutil.copy(DIGITS, model)
            assert len(arenac.generate_project(path).models) == len(content["models"])
        else:
            assert arenac.analyze(DIGITS, path)["board"] == "example"


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """Between them, they have every function of net.h."""
    folder, net = tmp_path_factory.mktemp("projects"), StateNet()
    stateful = net.save(folder / "lstm.tflite", net.lstm(net.source((1, 8, 8), "int8"), 4))
    watched = dict.fromkeys(("log", "guards", "self_test", "monitor"), True)
    options = {"step_cycles": 500, "arena": "caller", "dma_wait": "interrupt", "stream": 2}
    arenac.generate(stateful, "stm32h743", folder / "most", **options, **watched)
    shutil.copy(ROOT / "runtime_c/kernels/arenac_custom.h", folder / "most/runtime/kernels")  # as --custom adds it
    arenac.generate(DIGITS, CAMERA, folder / "camera", place="weights=qspi")
    arenac.generate(DIGITS, "stm32h747", folder / "bands", input_rows=2, input_source="m4", kernels="cmsis-nn")
    return [folder / name for name in ("most", "camera", "bands")]


READERS_CODE = """
#include <stdio.h>
#include <string.h>
#include "net.h"
extern int status, dma_done, huart3;
extern uint8_t image[4096], frame[4096], result[4096], store[4096];
enum { osOK, HAL_OK, HAL_MAX_DELAY };
int osSemaphoreAcquire(int, int), osSemaphoreRelease(int);
int HAL_UART_Transmit(int *, uint8_t *, uint16_t, uint32_t), HAL_UART_Receive(int *, uint8_t *, uint16_t, uint32_t);
void __HAL_UART_CLEAR_OREFLAG(int *), Error_Handler(void), poll_the_buttons(void);
void use_as_a_frame_buffer(void *, size_t), read_rows(int, void *, size_t);
"""
FILE_SCOPE = re.compile(r"^#include.*|^(?:static|void) .*(?:}.*|\n{\n(?s:.*?)\n})$", re.MULTILINE)


@pytest.mark.parametrize(
    "name", [name for name in pages_with("c") if name not in ("README.md", TUTORIAL, PYTORCH, NEW_OPERATOR)]
)
def test_c_compiles(name, projects, tmp_path):
    need_tools("arm-none-eabi-gcc")
    for text in PAGES[name].code("c"):
        statements = f"void snippet(void)\n{{\n{FILE_SCOPE.sub('', text)}}}\n"
        write(tmp_path, {"snippet.c": "\n".join([READERS_CODE, *FILE_SCOPE.findall(text), statements])})
        command = ["arm-none-eabi-gcc", "-std=c99", "-fsyntax-only", "-Wall", "-Wno-unused", "-Werror"]
        tries = [call(*command, "-I.", "-Iruntime", tmp_path / "snippet.c", cwd=project) for project in projects]
        assert any(done.returncode == 0 for done in tries), min((done.stdout for done in tries), key=len)


def test_the_readme_quotes_the_generated_c(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    generated = (tmp_path / "net.c").read_text() + (tmp_path / "net_slots.c").read_text()
    assert not missing_lines(*PAGES["README.md"].code("c"), generated)


def test_the_lines_for_main_c_are_those_that_arenac_prints(capsys, tmp_path):
    assert main(["generate", str(DIGITS), "--cubeide", str(make_project(tmp_path, "h7"))]) == 0
    assert not missing_lines(*PAGES["docs/how-to/cubeide.md"].code("c"), capsys.readouterr().out)


# ---- Names


def test_links_and_anchors():
    by_path = {page.path: page for page in PAGES.values()}
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in (*PAGES.values(), CHANGELOG)
        for path, anchor in page.links
        if not path.exists() or (anchor and anchor not in by_path[path].anchors)
    ]
    assert broken == []
    assert set(ROOT.glob("docs/**/*.md")) <= {path for path, _ in PAGES["README.md"].links}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.fixture
def help_of(capsys):
    def text(*command):
        with pytest.raises(SystemExit) as end:
            main([*command, "--help"])
        assert end.value.code == 0, f"no command {command}"
        return capsys.readouterr().out

    return text


def test_the_synopsis_has_each_command_with_its_own_flags(help_of):
    (synopsis,) = PAGES["docs/reference/commands.md"].code("")
    lines = dict(re.findall(r"^arenac (\w+)(.*)", synopsis, re.MULTILINE))
    assert set(lines) == set(re.findall(r"^ {4}(\w+) ", help_of(), re.MULTILINE))
    assert set(re.findall(r"`arenac (\w+)", TEXT)) - {"begin", "end"} <= set(lines)  # marks in a linker script
    for command, line in lines.items():
        assert flags_in(line) <= flags_in(help_of(command))


def test_the_manual_names_every_flag_and_no_other(help_of):
    commands = re.findall(r"^ {4}(\w+) ", help_of(), re.MULTILINE)
    usages = [help_of(), *map(help_of, commands)]
    real = flags_in(" ".join(text.partition("\n\n")[0] for text in usages).replace("-o ", "--output ")) | {"--help"}
    of_scripts = set()
    for path, arguments in re.findall(r"^python ((?:tests|benchmarks)/\S+)(.*)", "\n".join(COMMANDS), re.MULTILINE):
        own = set(re.findall(r'add_argument\(\s*"(--[a-z-]+)', (ROOT / path).read_text()))
        assert flags_in(arguments) <= own, path
        of_scripts |= own
    in_prose = flags_in(" ".join(span for page in PAGES.values() for span in page.spans))
    assert in_prose - real - of_scripts == set()
    assert real - flags_in(TEXT) == set()


def test_c_names_and_generated_files(projects):
    files = [path for project in projects for path in project.rglob("*") if path.is_file()]
    sources = [*files, *(ROOT / "codegen/arenac/kernels/cmsis_nn").glob("*.py")]
    known = " ".join(path.name + " " + path.read_text(errors="replace") for path in sources)
    spans = " ".join(span for page in PAGES.values() for span in page.spans)
    named = set(re.findall(r"\b(?:net[_.]|NET_|arenac_|ARENAC_)[\w.]*\w", spans))
    elsewhere = {
        *("ARENAC_MODELS", "ARENAC_CMSIS_NN", "ARENAC_EXHAUSTIVE", "ARENAC_SOURCE", "arenac_golden.json"),  # not C
        *("NET_OUTPUT_INDEX_SCORES", "arenac_angle"),  # examples
    }
    assert named - set(re.findall(r"\w+\.\w+", known)) - set(re.findall(r"\w+", known)) == elsewhere

    page = PAGES["docs/reference/generated-project.md"]
    written = {path.name + "/" * path.is_dir() for project in projects for path in project.iterdir()}
    assert written - set(page.spans) == set()
    assert set(json.loads((projects[0] / "net.json").read_text())) - set(page.spans) == set()


def test_boards_and_the_keys_of_their_files():
    spans = set(PAGES["docs/reference/boards.md"].spans)
    schemas = [each for each in vars(board_schema).values() if isinstance(each, type) and hasattr(each, "model_fields")]
    assert {key for schema in schemas for key in schema.model_fields} - spans == set()
    listed = spans | {f"stm32{span}" for span in spans}
    unlisted = {board.name for board in arenac.boards()} - listed
    assert {name for name in unlisted if not name.startswith("nucleo-")} == set()


def test_the_architecture_lists_the_layers_in_their_order():
    rows = re.findall(r"^\| (`.*?) \|", PAGES["docs/architecture.md"].text, re.MULTILINE)
    listed = re.findall(r"`(\w+)", " ".join(rows))
    enforced = re.search(r"(?s)\nlayers = \[(.*?)\]", (ROOT / "pyproject.toml").read_text())[1]
    assert listed == re.findall(r"\w+", enforced)[::-1]


def test_each_limit_in_the_code_is_stated():
    """A constant whose name starts with MAX_ is a limit."""
    internal = {"passes.lists.MAX_INPUTS", "kernels.native.dsp.pieces.MAX_OFFSET"}
    sizes = PAGES["docs/reference/limits.md"].text.partition("## Trusted")[0]
    units = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
    stated = {int(n.replace(",", "")) * units[unit] for n, unit in re.findall(r"(\d+(?:,\d{3})*) ?(.iB|)", sizes)}
    unstated = set()
    for name in (each.name for each in pkgutil.walk_packages(arenac.__path__, "arenac.") if "__" not in each.name):
        module = importlib.import_module(name)
        for key in re.findall(r"^_?MAX_\w+", Path(module.__file__).read_text(encoding="utf-8"), re.MULTILINE):
            unstated |= set() if getattr(module, key) in stated else {f"{name.removeprefix('arenac.')}.{key}"}
    assert unstated - internal == set()
