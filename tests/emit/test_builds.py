"""A generated folder builds with CMake, Make, an SCons tool and STM32CubeIDE's settings."""

import json
import re
import shutil

import pytest

import arenac
from cproject_builder import Configuration, build
from cube_projects import H743, STARTUP, main_c, script, write
from nets import Net
from support import DIGITS, call, edit, need_tools, scons, succeed, symbols

M7 = "-mcpu=cortex-m7 -mthumb --specs=nosys.specs"


@pytest.fixture
def two_models(back_end, arm, tmp_path):
    """The second needs files of the runtime that the first lacks."""
    arenac.generate(DIGITS, "stm32h743", tmp_path / "one", name="one", **back_end)
    apart = {"input_dma": "dma1:0", "output_dma": "dma1:1", "mpu_region": 12, "weights": "stream", "guards": True}
    arenac.generate(DIGITS, "stm32h743", tmp_path / "two", name="two", **apart, **back_end)
    regions = {"RAM_D1" if name == "RAM" else name: extent for name, extent in H743.items()}
    linking = script(regions, "RAM_D1").replace("  /* Room", "INCLUDE one.ld\nINCLUDE two.ld\n  /* Room")
    write(tmp_path, {"main.c": main_c("one", "two"), "startup.c": STARTUP, "FLASH.ld": linking})
    return tmp_path


@pytest.mark.slow
def test_cmake(two_models):
    need_tools("cmake", "ninja")
    (two_models / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.13)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(demo C)
include(one/one.cmake)
include(two/two.cmake)
add_executable(demo main.c startup.c)
target_compile_options(demo PRIVATE {M7})
target_link_options(demo PRIVATE {M7} -T ${{CMAKE_SOURCE_DIR}}/FLASH.ld)
target_link_libraries(demo PRIVATE arenac::one arenac::two)
""")
    succeed(call("cmake", "-GNinja", "-B", "build", cwd=two_models))
    succeed(call("ninja", "-j2", cwd=two_models / "build"))
    assert {"one_run", "two_run"} <= symbols(two_models / "build/demo").keys()


@pytest.mark.slow
def test_make(two_models):
    need_tools("make")
    (two_models / "Makefile").write_text(f"""include one/one.mk two/two.mk
demo: main.c startup.c $(ARENAC_SOURCES)
	arm-none-eabi-gcc {M7} $(ARENAC_CFLAGS) $^ $(ARENAC_LDFLAGS) -T FLASH.ld -o $@
""")
    succeed(call("make", cwd=two_models))
    assert {"one_run", "two_run"} <= symbols(two_models / "demo").keys()


def test_make_asks_for_cmsis_nn(tmp_path):
    need_tools("make")
    arenac.generate(DIGITS, "qemu-m4", tmp_path, kernels="cmsis-nn")
    assert "set CMSIS_NN_DIR" in call("make", "-f", "net.mk", cwd=tmp_path).stdout


@pytest.mark.slow
def test_scons_regenerates_when_the_model_or_the_board_changes(tmp_path):
    shutil.copy(DIGITS, tmp_path / "model.tflite")
    write(
        tmp_path,
        {
            "base.yaml": "extends: host\n",
            "board.yaml": "extends: base.yaml\n",
            "main.c": '#include "net.h"\n#include "two.h"\n'
            "int main(void) { return net_init() || net_run() || two_init() ? 0 : NET_OUTPUT_0_BYTES; }\n",
            "SConstruct": """import arenac.api.scons
env = Environment(tools=["gcc", "gnulink", arenac.api.scons.generate])
sources = env.Arenac("net", "model.tflite", "board.yaml") + env.Arenac("two", "example:digits", "stm32f407", name="two")
env.Program("demo", ["main.c", *sources])
""",
        },
    )
    succeed(scons(tmp_path))
    assert call(tmp_path / "demo").returncode == 10
    assert scons(tmp_path, "-q").returncode == 0
    net = Net()
    net.save(tmp_path / "model.tflite", net.dense(net.input(1, 8), 3))
    succeed(scons(tmp_path))
    assert call(tmp_path / "demo").returncode == 3
    write(tmp_path, {"base.yaml": "extends: host\ndefaults: {profile: true}\n", "net/net.c": "mine"})
    assert "were edited" in scons(tmp_path).stdout
    (tmp_path / "net/net.c").unlink()
    succeed(scons(tmp_path, "net/net.h"))
    assert "net_profile" in (tmp_path / "net/net.h").read_text()


def test_the_cubeide_project_builds_a_self_test_that_passes(back_end, arm, tmp_path):
    arenac.generate(DIGITS, "qemu-m4", tmp_path, **back_end)
    machine = json.loads((tmp_path / "net.json").read_text())["self_test"]["qemu"]
    succeed(call("qemu-system-arm", *machine, build(tmp_path)))


@pytest.mark.slow
def test_the_cubeide_project_names_the_chip_and_links(arm, tmp_path):
    arenac.generate(DIGITS, "stm32f746", tmp_path)
    assert re.fullmatch("STM32F746.G.x", Configuration(tmp_path, "Release").value("option.target_mcu"))
    assert "net_arena_sram" in symbols(build(tmp_path, "Release"))


def test_settings_that_the_ide_has_saved_are_kept(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    edit(tmp_path / ".cproject", "value.og", "value.o0")
    arenac.generate(DIGITS, "stm32h743", tmp_path, optimize="ram")
    assert "value.o0" in (tmp_path / ".cproject").read_text()
    with pytest.raises(arenac.ArenacError, match=r"(?s)\.cproject.*--force"):
        arenac.generate(DIGITS, "stm32f407", tmp_path)


def test_keil_and_iar_get_addresses_that_suit_the_mpu(tmp_path):
    plan = arenac.generate(DIGITS, "stm32h743", tmp_path, place=["scratch=axi:uncached", "input=axi"])
    keil, iar = ((tmp_path / name).read_text() for name in ("net.sct", "net.icf"))
    assert "NOT BUILT" in keil and "NOT BUILT" in iar
    addresses = {symbol: int(at, 16) for symbol, at in re.findall(r"RW_(\w+) (\w+)", keil)}
    assert addresses == {symbol: int(at, 16) for at, symbol in re.findall(r"mem:(\w+) \{ section \.(\w+)", iar)}
    for memory in plan["memories"]:
        end = memory["address"]
        for symbol in sorted(memory["arenas"], key=addresses.get):
            assert addresses[symbol] >= end
            end = addresses[symbol] + memory["arenas"][symbol]
        assert end <= memory["address"] + memory["size"]
    for region in plan["mpu"]:
        assert addresses[region["arena"]] % region["span"] + region["size"] <= region["span"]
