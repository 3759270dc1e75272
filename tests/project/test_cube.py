"""What a drop-in reads from a project, and how it treats the user's files."""

import json
import re
from pathlib import Path

import pytest

import arenac
from arenac.project.cube.project import open_project
from cproject_builder import Configuration
from cube_projects import F407, drop, make_project, mpu_region, script, snapshot, write
from support import DIGITS, EXTERNAL, edit

TOOLCHAINS = {"STM32CubeIDE": ".cproject", "CMake": "CMakeLists.txt", "Makefile": "Makefile"}


def plan(folder, name="net"):
    return json.loads((folder / "arenac" / f"{name}.json").read_text())


def memories(folder, board=None):
    return {
        name: (m.address, m.size, m.linker_region) for name, m in open_project(folder, board).board.memories.items()
    }


def assert_refused(folder, pattern, **options):
    before = snapshot(folder)
    with pytest.raises(arenac.ArenacError, match=pattern):
        drop(folder, **options)
    assert snapshot(folder) == before


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_edits_only_add_are_backed_up_and_happen_once(toolchain, newline, tmp_path):
    make_project(tmp_path, "h7", toolchain)
    for path in (tmp_path / name for name in ("FLASH.ld", "demo.ioc", TOOLCHAINS[toolchain])):
        comment = "/* 内存 */\n".encode("gbk") if path.suffix == ".ld" else b"\xef\xbb\xbf"
        path.write_bytes((comment + path.read_bytes()).replace(b"\n", newline))
    before = snapshot(tmp_path)
    preview = drop(tmp_path, dry_run=True)
    assert drop(tmp_path, check=True).changed == preview.changed
    assert snapshot(tmp_path) == before
    assert f"+++ b/{TOOLCHAINS[toolchain]}" in preview.diff
    assert drop(tmp_path).changed == preview.changed
    after = snapshot(tmp_path)
    for name in ("FLASH.ld", TOOLCHAINS[toolchain]):
        assert after[f"{name}.arenac-backup"] == before[name]
        assert set(re.findall(rb"\r?\n", after[name])) == {newline}
        lines = iter(after[name].splitlines())
        assert all(line in lines for line in before[name].splitlines())
    assert not [name for name in after if "/test" in name]
    assert drop(tmp_path).changed == []
    assert snapshot(tmp_path) == after


@pytest.mark.slow
@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("dropped_before", [False, True])
def test_a_failure_at_any_step_changes_nothing(failure, method, dropped_before, tmp_path, monkeypatch):
    make_project(tmp_path, "f4")
    if dropped_before:
        drop(tmp_path, io="direct")
    before, original = snapshot(tmp_path), getattr(Path, method)
    touched = len(drop(tmp_path, dry_run=True).changed)
    for failing_call in (1, touched // 2, touched - 1, touched):
        countdown = iter(range(failing_call - 1, -1000, -1))

        def fail_once(*arguments, countdown=countdown):
            if next(countdown) == 0:
                raise failure
            return original(*arguments)

        monkeypatch.setattr(Path, method, fail_once)
        with pytest.raises((arenac.ArenacError, KeyboardInterrupt)):
            drop(tmp_path)
        assert snapshot(tmp_path) == before


def test_each_version_of_the_users_script_is_backed_up_once(tmp_path):
    drop(make_project(tmp_path, "f4"))
    drop(tmp_path, io="direct")
    edit(tmp_path / "FLASH.ld", "0x200;", "0x400;")
    drop(tmp_path)
    backups = sorted(tmp_path.glob("FLASH.ld.*"))
    assert [("0x400;" in path.read_text()) for path in backups] == [False, True]


def test_an_edited_file_is_replaced_only_by_force(tmp_path):
    drop(make_project(tmp_path, "f4"))
    write(tmp_path, {"arenac/net.c": "mine"})
    assert_refused(tmp_path, r"(?s)net\.c.*--force")
    assert drop(tmp_path, check=True).changed == drop(tmp_path, force=True).changed == ["arenac/net.c"]


def test_memories_are_matched_by_address(tmp_path):
    make_project(tmp_path, "h7", data="DTCMRAM")
    edit(tmp_path / "FLASH.ld", "0x24000000, LENGTH = 512K", "0x24000000 + skip, LENGTH = LENGTH(DTCMRAM) * 2")
    edit(tmp_path / "FLASH.ld", "ENTRY", "skip = 64k;\nENTRY")
    assert memories(tmp_path)["axi"] == (0x24010000, 256 << 10, "RAM")
    board = open_project(tmp_path, None).board
    assert board.main_ram == "dtcm"
    assert board.memories["dtcm"].reserved == (32 << 10) + 0x1200


def test_input_slots_go_where_dma_reaches_although_the_data_is_in_dtcm(tmp_path):
    drop(make_project(tmp_path, "h7", data="DTCMRAM"), input_dma="dma1:2")
    assert "dtcm" not in {each["memory"] for each in plan(tmp_path)["allocations"] if each["role"] == "input"}
    assert_refused(tmp_path, "dma1 .* cannot reach dtcm", input_dma="dma1:2", place="input=dtcm")


@pytest.mark.parametrize(("chip", "size"), [("f7", 320 << 10), ("g4", 128 << 10)])
def test_a_region_over_two_memories_makes_one(chip, size, tmp_path):
    rams = open_project(make_project(tmp_path, chip), None).board.rams
    assert [(memory.address, memory.size) for memory in rams.values()] == [(0x20000000, size)]


def test_the_other_cores_memory_is_left_alone(tmp_path):
    make_project(tmp_path, "dual")
    write(tmp_path, {"CM4/FLASH.ld": script({"FLASH": (0x8100000, "1M"), "RAM": (0x38000000, "64K")})})
    assert "sram4 is left alone, because of the other core's RAM" in drop(tmp_path).advice
    assert not [each for each in plan(tmp_path / "CM7")["memories"] if each["used"] and each["name"] in ("d2", "sram4")]


def test_channels_and_regions_in_use_are_avoided(tmp_path):
    ioc = ["Dma.DCMI.0.Instance=DMA2_Stream6", "Mdma.MDMA_Channel13.MDMA_REQUEST_SW.0.Priority=LOW"]
    make_project(tmp_path, "h7", ioc=[*ioc, *mpu_region(9, 0x30000000, "16KB")])
    bsp = "#define SDRAM_STREAM DMA2_Stream7\n/* DMA2_Stream5 */ x = MPU_REGION_NUMBER10; f(DMA2, LL_DMA_STREAM_4);"
    write(tmp_path, {"Drivers/BSP/sdram.h": bsp, "Drivers/CMSIS/chip.h": "#define DMA2_Stream3"})
    defaults = open_project(tmp_path, None).options(0, {})
    assert [defaults[key] for key in ("input_dma", "output_dma", "weight_dma")] == ["dma2:5", "dma2:3", "mdma:12"]
    assert "d2 is left alone, because of your MPU region 9" in drop(tmp_path).advice
    assert plan(tmp_path)["mpu"][0]["region"] == 11
    assert_refused(tmp_path, "dma2:6, which the .ioc file uses.*--input-dma", input_dma="dma2:6", force=True)
    assert_refused(tmp_path, "dma2:7, which Drivers/BSP/sdram.h uses", output_dma="dma2:7")
    assert_refused(tmp_path, "MPU region 9, which the .ioc file uses", mpu_region=9)
    assert drop(tmp_path, output_dma="dma2:7", force=True).changed


def test_without_free_streams_there_are_no_slots(tmp_path):
    drop(make_project(tmp_path, "f4", ioc=[f"Dma.R{n}.{n}.Instance=DMA2_Stream{n}" for n in range(8)]))
    assert plan(tmp_path)["dma"] == []


def test_without_free_memory_that_dma_reaches_there_are_no_slots(tmp_path):
    windows = [line for n, at in enumerate((0x24, 0x30, 0x38)) for line in mpu_region(n, at << 24, "16KB")]
    drop(make_project(tmp_path, "h7", ioc=windows, data="DTCMRAM"))
    assert plan(tmp_path)["dma"] == []
    drop(tmp_path, reserve="d2=16K")
    assert plan(tmp_path)["dma"]


def test_a_wired_peripheral_takes_its_free_stream(tmp_path):
    drop(make_project(tmp_path, "f4", ioc=["Dma.ADC3.0.Instance=DMA2_Stream1"]), input_source="dcmi")
    assert plan(tmp_path)["dma"][0]["channel"] == 7


@pytest.mark.parametrize(
    ("chip", "ioc", "source", "expected"),
    [
        ("g4", "Dma.ADC1.0.Instance=DMA2_Channel8", "f(DMA2, LL_DMA_CHANNEL_6);", ["dma2:7", "dma2:5"]),
        ("u5", "GPDMA1.REQUEST_GPDMACH15=GPDMA1_REQUEST_ADC1", "x = GPDMA1_Channel13;", ["gpdma1:14", "gpdma1:12"]),
    ],
)
def test_channels_in_use_are_avoided_on_the_newer_families(chip, ioc, source, expected, tmp_path):
    write(make_project(tmp_path, chip, ioc=[ioc]), {"Core/Src/dma.c": source})
    drop(tmp_path)
    assert plan(tmp_path)["dma"] == []
    drop(tmp_path, io="slots")
    assert [f"{each['controller']}:{each['channel']}" for each in plan(tmp_path)["dma"]] == expected
    assert_refused(tmp_path, "which the .ioc file uses", input_dma="DMA2_Channel8" if chip == "g4" else "gpdma1:15")


def test_the_other_side_makes_way_for_a_wired_peripheral(tmp_path):
    board = tmp_path / "board.yaml"
    board.write_text("extends: stm32f407\nperipherals: {usart1_rx: {streams: [dma2:5]}}")
    drop(make_project(tmp_path, "f4"), board=board, input_source="usart1_rx")
    for data in (plan(tmp_path), arenac.analyze(DIGITS, board, input_source="usart1_rx")):
        assert [each["channel"] for each in data["dma"]] == [5, 7]


def test_models_are_added_replaced_and_removed(tmp_path):
    make_project(tmp_path, "h7")
    for name in ("one", "two", "three"):
        drop(tmp_path, board=EXTERNAL, name=name)
    plans = [plan(tmp_path, name) for name in ("one", "two", "three")]
    assert len({(each["controller"], each["channel"]) for p in plans for each in p["dma"]}) == 6
    numbers = [each["region"] for p in plans for each in p["mpu"]]
    assert len(set(numbers)) == len(numbers)
    assert_refused(tmp_path, "which the model one uses", name="two", input_dma="dma2:6")
    assert_refused(tmp_path, "distinct names", name="one_layers")
    assert_refused(tmp_path, "distinct names", name="ONE")
    (tmp_path / "arenac/two.h").unlink()
    drop(tmp_path, board=EXTERNAL, name="three")
    assert not list(tmp_path.glob("arenac/two*"))
    assert "two_" not in (tmp_path / "FLASH.ld").read_text()
    assert [plan(tmp_path, "three")[key] for key in ("dma", "mpu")] == [plans[2]["dma"], plans[2]["mpu"]]


def test_every_configuration_gets_the_model_however_it_is_written(tmp_path):
    path = make_project(tmp_path, "f4") / ".cproject"
    paths = r'(?s)<option IS_VALUE_EMPTY="false"([^>]*)>.*?</option>'
    text = re.sub(paths, "", re.sub(paths, r'<option IS_VALUE_EMPTY="true"\1/>', path.read_text(), count=1), count=1)
    text = "RAM.ld".join(text.replace('name="Drivers"', 'name="" excluding="x|arenac/"', 1).rsplit("FLASH.ld", 1))
    write(tmp_path, {".cproject": text, "RAM.ld": script(F407).replace("CCMRAM", "FAST")})
    drop(tmp_path)
    for name in ("Debug", "Release"):
        assert "-I../arenac/runtime" in Configuration(tmp_path, name).c_flags
        assert tmp_path / "arenac/net.c" in Configuration(tmp_path, name).sources
    assert 'IS_VALUE_EMPTY="true"' not in path.read_text()
    assert 'REGION_ALIAS("CCMRAM", FAST)' in (tmp_path / "RAM.ld").read_text()
    assert drop(tmp_path).changed == []


@pytest.mark.parametrize("named", ["", "demo.ioc", "STM32CubeIDE", "STM32CubeIDE/.cproject"])
def test_a_project_that_is_not_generated_under_its_root(named, tmp_path):
    (make_project(tmp_path / "STM32CubeIDE", "f4") / "demo.ioc").rename(tmp_path / "demo.ioc")
    assert drop(tmp_path / named).folder == tmp_path / "STM32CubeIDE"


@pytest.mark.parametrize("folder", ["C:\\Users\\Ana\\work\\demo\\", "/home/ana/demo/"])
@pytest.mark.parametrize("toolchain", ["STM32CubeIDE", "Makefile"])
def test_a_script_that_is_named_by_another_pcs_path(folder, toolchain, tmp_path):
    build = make_project(tmp_path, "f4", toolchain) / TOOLCHAINS[toolchain]
    build.write_text(
        re.sub(r"\$\{workspace_loc.*?/FLASH.ld}|FLASH.ld", lambda _: folder + "FLASH.ld", build.read_text())
    )
    assert "FLASH.ld" in drop(tmp_path).changed


def test_cmsis_nn_must_be_there_and_recent(tmp_path):
    assert_refused(make_project(tmp_path, "f4"), "the project has none.*--cmsis-nn DIR", kernels="cmsis-nn")
    write(tmp_path, {"Drivers/CMSIS/NN/Include/arm_nnfunctions.h": "/* $Revision: V.1.0.0 */"})
    assert_refused(tmp_path, r"NN is older than 4\.0\.0.*--cmsis-nn DIR", kernels="cmsis-nn")
    assert drop(tmp_path).changed


def test_nothing_in_the_project_names_a_folder_of_this_pc(cmsis_nn, tmp_path):
    drop(make_project(tmp_path, "f4"), cmsis_nn=cmsis_nn)
    for path in (cmsis_nn.resolve(), tmp_path):
        assert not [name for name, content in snapshot(tmp_path).items() if content and bytes(path) in content]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({".cproject": "<cproject><a></cproject>"}, "damaged"),
        ({".cproject": "<!DOCTYPE a><a/>"}, "DOCTYPE"),
        ({".cproject": "<a>" * 100}, "deeper than the limit"),
        ({".cproject": "<cproject/>"}, "names a linker script"),
        ({"other.ioc": ""}, "demo.ioc and other.ioc"),
        ({"demo.ioc": "Mcu.UserName=STM32Q999"}, "STM32Q999.*--board"),
        ({"FLASH.ld": ""}, "does not put .text in a region"),
        ({"FLASH.ld": "a = b; b = a;" + script(F407 | {"RAM": (0x20000000, "a")})}, "cannot work out the region RAM"),
        ({"FLASH.ld": script(F407 | {"RAM": (0x70000000, "1M")})}, "0x70000000, where .* has no RAM"),
        ({"FLASH.ld": script(F407).replace(">FLASH", ">RAM")}, "code and data both in RAM"),
        ({"FLASH.ld": "/* arenac begin */\n" + script(F407)}, "do not pair up"),
        ({"arenac/.arenac-files.json": "{"}, "damaged"),
        ({"arenac/.arenac-files.json": "<<<<<<< HEAD"}, "line 1: resolve this conflict"),
        ({"arenac/net.h": "mine"}, "not arenac's"),
        ({"Core/Inc/net.h": ""}, "Core/Inc/net.h already.*--name"),
    ],
)
def test_bad_projects(files, message, tmp_path):
    write(make_project(tmp_path, "f4"), files)
    assert_refused(tmp_path, message)
