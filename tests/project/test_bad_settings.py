"""Board files, project files and CubeMX projects: damaged ones, and sound ones as people save them."""

import json
import os

import pytest

import arenac
from arenac.board import load_board
from arenac.cli import main
from arenac.project.cube.project import open_project
from arenac.project.file import read_project
from arenac.support.units import parse_bytes
from cube_projects import F407, make_project, script, write
from support import DIGITS, edit

H743 = "extends: stm32h743\n"
PROJECT = "board: host\nmodels:\n  - model: example:digits\n"


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refusal(capsys, tmp_path):
    def call(*words, **files):
        write(tmp_path, {f"{name}.yaml": text for name, text in files.items()})
        assert main([str(word) for word in words]) == 2
        return capsys.readouterr().err

    return call


def nested(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


@pytest.mark.parametrize("value", ["1", None])
@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("cahce", "cache"),
        ("extend", "extends"),
        ("cache.szie", "size"),
        ("mpu.region", "regions"),
        ("memories.axi.cachable", "cacheable"),
        ("memories.d2.clock.bit", "bits"),
        ("dma.dma1.reach", "reaches"),
        ("dma.dma1.clock.adress", "address"),
        ("peripherals.dcmi.requst", "request"),
        ("unused.nup", "npu"),
        ("qemu.machin", "machine"),
        ("renode.platfrom", "platform"),
        ("defaults.optimise", "optimize"),
    ],
)
def test_a_misspelt_key_of_a_board(path, meant, value, refusal):
    said = refusal("boards", "b.yaml", b=json.dumps({"extends": "stm32h743"} | nested(path, value)))
    assert f"unknown key '{path.split('.')[-1]}': did you mean '{meant}'?" in said


@pytest.mark.parametrize("value", ["1", ""])
@pytest.mark.parametrize(
    ("line", "meant"),
    [("bord", "board"), ("options:\n  rma", "ram"), ("    ouput", "output"), ("    options:\n      plcae", "place")],
)
def test_a_misspelt_key_of_a_project(line, meant, value, refusal):
    said = refusal("generate", arenac=f"{PROJECT}{line}: {value}")
    assert said.endswith(f"unknown key '{line.split()[-1]}': did you mean '{meant}'?\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("memories: {axi: {reserved:256K}}", "put a space after each colon"),
        ("memories: {axi: {reserved: 32,768}}", "quotes around a value that has a comma"),
        ("memories: {sram_4: null}", "no 'sram_4' to remove: did you mean 'sram4'"),
        ("clock: 480", "as in 480 MHz"),
        ("memories: {axi: {speed: 1e-320}}", "axi.speed"),
        ("dma: {dma2: {address: 0x40020000}}", "dma.dma1 and dma.dma2 have the same address"),
        ('description: "\\UFFFFFFFF"', "out of range"),
        ('name: "a\\0"', "line 2: an escape"),
        (f"name: &a {'x' * 5000}\nerrata: [{'*a,' * 300}]", "expands beyond the limit"),
        (f"errata: [{'x,' * 1000}]", "errata.19: "),
        ("format: one", "correct that line"),
    ],
    ids=range(11),
)
def test_a_board_that_would_be_misread(text, message, refusal):
    said = refusal("boards", "b.yaml", b=H743 + text)
    assert message in said
    assert len(said) < 3000


def test_a_null_or_a_blank_still_removes(tmp_path):
    text = "cache: null\nrenode:\nqemu: null\nmemories: {ccm: null}\ndefaults: {ram: null, mpu_region: null}"
    write(make_project(tmp_path, "h7"), {"b.yaml": H743 + text})
    board = open_project(tmp_path, "b.yaml").chip
    assert (board.cache, board.renode, "ram" in board.defaults) == (None, None, False)


@pytest.mark.parametrize("text", ["3 4K", "0,512K", "1 5 MiB"])
def test_two_numbers_are_not_joined(text):
    with pytest.raises(ValueError, match="not a size"):
        parse_bytes(text)


@pytest.mark.parametrize("size", ["512K", "512 KiB", "0x80000", "0X0008_0000", "524 288", "0.5 mb", "'524,288'"])
def test_a_size_in_any_spelling(size, tmp_path):
    write(tmp_path, {"b.yaml": f"{H743}memories: {{axi: {{reserved: {size}}}}}"})
    assert load_board("b.yaml").memories["axi"].reserved == 512 << 10
    write(tmp_path, {"arenac.yaml": f"{PROJECT}options: {{ram: {size}}}"})
    assert parse_bytes(read_project(tmp_path / "arenac.yaml").jobs[0].options["ram"]) == 512 << 10


def test_names_in_any_spelling(tmp_path):
    memory = "{address: 0x38800000, size: 4K, linker_region: BKP}"
    text = "memories: {{{0}: {1}}}\ndma: {{bdma: {{driver: {2}, reaches: [{0}]}}}}\ncore: {3}\nname: b"
    write(tmp_path, {"a.yaml": H743 + text.format("bkp_ram", memory, "stm32-bdma", "cortex-m7")})
    write(tmp_path, {"b.yaml": H743 + text.format("BKP-Ram", memory, "STM32_BDMA", "Cortex M7")})
    assert load_board("a.yaml") == load_board("b.yaml")


def test_a_mapping_merges_several_others(tmp_path):
    text = "memories:\n  axi: &a {reserved: 1K}\n  d2: &b {reserved: 2K, speed: 1}\n  sram4: {<<: [*a, *b]}"
    write(tmp_path, {"b.yaml": H743 + text})
    memory = load_board("b.yaml").memories["sram4"]
    assert (memory.reserved, memory.speed) == (1024, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_project_from_windows(encoding, tmp_path, capsys):
    def save(name, text):
        (folder / name).write_bytes(("\ufeff" * encoding.endswith("be") + text).replace("\n", "\r\n").encode(encoding))

    folder = tmp_path / "我的 项目"
    (folder / "板 子").mkdir(parents=True)
    (folder / "板 子" / "模 型.tflite").write_bytes(DIGITS.read_bytes())
    save("base.yml", "Extends: QEMU-M4\n")
    save("板 子/b.YAML", "extends: ..\\base.yml\n")
    models = "  - Model: 板 子\\模 型.tflite\n    Name: wake-word\n    Options: {Optimize: RAM, Keep-Inputs: Yes}\n"
    save("p.yaml", f"BOARD: 板 子\\b.YAML\nModels:\n{models}")
    assert main(["analyze", "--project", str(folder / "p.yaml"), "--name", "Wake-Word", "--json"]) == 0
    clean = arenac.analyze(DIGITS, "qemu-m4", name="wake_word", optimize="ram", keep_inputs=True)
    assert json.loads(capsys.readouterr().out)["allocations"] == json.loads(json.dumps(clean["allocations"]))


def test_what_is_no_file(refusal, tmp_path):
    os.mkfifo("pipe.yaml")
    (tmp_path / "loop").symlink_to("loop")
    assert "expected lines of" in refusal("boards", "pipe.yaml")
    assert "unknown board" in refusal("boards", "内" * 200)
    assert "~nobody-here" in refusal("generate", arenac=PROJECT.replace("example:", "~nobody-here/"))
    assert "there is no loop" in refusal("analyze", DIGITS, "--cubeide", "loop")
    assert "too long" in refusal("analyze", DIGITS, "--cubeide", "x" * 300)
    assert "either MODEL or --project" in refusal("analyze", DIGITS, "--board", "host", "--project", "arenac.yaml")


def test_a_message_is_short_and_harmless_to_a_terminal(refusal):
    said = refusal("analyze", DIGITS, "--board", "host", "--reserve", "\x1b[2J" + "x" * 50_000)
    assert said.startswith("arenac: error: --reserve \\x1b[2J")
    assert said.endswith("such as ram=32K\n")
    assert len(said) < 3000


SCRIPT = script(F407)
INNER = "<configuration><toolChain/></configuration>"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"FLASH.ld": SCRIPT[: SCRIPT.index("/* Room")]}, "cut short"),
        ({"FLASH.ld": "INCLUDE FLASH.ld\n" + SCRIPT}, "INCLUDE goes in a circle"),
        ({"FLASH.ld": SCRIPT.replace("128K", "128KB")}, "cannot work out the region RAM"),
        ({"FLASH.ld": SCRIPT.replace("128K", "True")}, "cannot work out the region RAM"),
        ({"FLASH.ld": SCRIPT.replace("128K", "1if 1else 2")}, "cannot work out the region RAM"),
        ({"FLASH.ld": SCRIPT + "\0" * 9}, "not a text file"),
        ({"FLASH.ld": "<<<<<<< HEAD\n" + SCRIPT}, "line 1: resolve this conflict"),
        ({"demo.ioc": "CORTEX_M4.IPParameters=\n"}, "cut short"),
        ({"demo.ioc": "Mcu.UserName=STM32F407VGTx\nDma.ADC1.0.Inst"}, "line 2 is damaged"),
        ({".cproject": f"<configuration>{INNER}</configuration>"}, "lies inside another"),
        ({".cproject": f"<a>{'<b/>' * 50_000}</a>"}, "50,000 elements"),
    ],
    ids=range(11),
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_cube_project(files, message, refusal, tmp_path):
    write(make_project(tmp_path, "f4"), files)
    assert message in refusal("generate", DIGITS, "--cubeide", tmp_path)


def test_what_a_script_may_hold(tmp_path):
    path = make_project(tmp_path, "f4") / "FLASH.ld"
    edit(path, "_Min_Stack_Size = 0x1000;", "_Min_Stack_Size = 0x1000;\n_Min_Stack_Size += 2 * 1k;")
    edit(path, "*(.bss*)", 'Core/*.o(.bss*) *(.bss*) ASSERT(1, "}");')
    (found,) = open_project(tmp_path, None).scripts
    assert (found.stack_bytes, found.heap.name) == (0x1800, "._user_heap_stack")


@pytest.mark.parametrize("toolchain", ["STM32CubeIDE", "CMake", "Makefile"])
def test_a_cube_project_from_windows(toolchain, tmp_path):
    ioc = ["Dma.ADC1.0.Instance=DMA2_Stream7"]
    clean, other = (make_project(tmp_path / name, "f4", toolchain, ioc) for name in ("clean", "我的 项目 [1]"))
    edit(other / "FLASH.ld", "128K", "0X20000")
    edit(other / "demo.ioc", "STM32F407VGTx", "stm32f407vgtx")
    for path in filter(os.path.isfile, other.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (other / "demo.ioc").rename(other / "演 示.IOC")
    assert open_project(other, None).board == open_project(clean, None).board


def test_a_controller_for_slots_that_reaches_no_ram(refusal):
    board = "extends: stm32f407\ndma: {dma2: {reaches: [flash]}}"
    said = refusal("analyze", "example:digits", "--board", "b.yaml", b=board)
    assert "needs a memory that its DMA controller reaches" in said
    assert "--io direct" in said
