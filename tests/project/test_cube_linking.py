"""Projects that have taken a drop-in build from what their own files say."""

import shutil

import pytest

import arenac
from cproject_builder import Configuration, build
from cube_projects import H743, drop, main_c, make_project, script, write
from support import DIGITS, EXTERNAL, call, need_tools, sections, succeed, symbols

pytestmark = pytest.mark.usefixtures("arm")

TIMED = """
#include <stdio.h>
#include "net.h"
#define SYSTICK ((volatile uint32_t *)0xE000E010)
void semihost(int operation, const void *argument);
int main(void)
{
    char text[16];
    if (net_init() != ARENAC_OK) { return 1; }
    for (int i = 0; i < NET_INPUT_0_BYTES; i++) { ((int8_t *)net_input(0))[i] = (int8_t)(3 * i - 90); }
    SYSTICK[1] = 0xFFFFFF; SYSTICK[2] = 0; SYSTICK[0] = 5;
    if (net_run() != ARENAC_OK) { return 2; }
    const int ticks = 0xFFFFFF - SYSTICK[2];
    for (int i = -1; i < NET_OUTPUT_0_BYTES; i++) {
        sprintf(text, "%d ", i < 0 ? ticks : ((const int8_t *)net_output(0))[i]);
        semihost(4, text);
    }
    return 0;
}
"""


def assert_sound(elf):
    """The heap cannot grow into an arena, and no arena takes flash."""
    found, values = sections(elf), symbols(elf)
    arenas = [section for name, section in found.items() if "_arena_" in name]
    assert arenas
    assert not any(values["_end"] <= section["sh_addr"] < values["_estack"] for section in arenas)
    succeed(call("arm-none-eabi-objcopy", "-O", "binary", elf, elf.with_suffix(".bin")))
    stored = sum(section["sh_size"] for section in found.values() if section["sh_type"] != "SHT_NOBITS")
    assert elf.with_suffix(".bin").stat().st_size < stored + 1024


def run_on_f4(elf):
    machine = ["-M", "netduinoplus2", "-display", "none", "-serial", "none", "-semihosting", "-icount", "shift=0"]
    ticks, *outputs = map(int, succeed(call("qemu-system-arm", *machine, "-kernel", elf)).split())
    return ticks, outputs


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chip", "back_end"),
    [("f7", "native"), ("h7", "native"), ("dual", "native"), ("dual", "cmsis-nn")],
    indirect=["back_end"],
)
def test_cubeide(chip, back_end, tmp_path):
    drop(make_project(tmp_path / "my 项目", chip), **back_end)
    for configuration in ("Debug", "Release"):
        elf = build(tmp_path / "my 项目" / ("CM7" if chip == "dual" else ""), configuration)
        assert_sound(elf)
        assert ("arenac_arm_convolve_wrapper_s8" in symbols(elf)) == bool(back_end)


@pytest.mark.slow
def test_an_f4_project_computes_the_right_values_and_cmsis_nn_is_fast_in_debug(back_end, tmp_path):
    write(make_project(tmp_path, "f4"), {"Core/Src/main.c": TIMED})
    drop(tmp_path, reserve="ccm=64K", **back_end)  # QEMU has no CCM
    (debug, outputs), (release, same) = (run_on_f4(build(tmp_path, each)) for each in ("Debug", "Release"))
    (tmp_path / "input.bin").write_bytes(bytes((3 * i - 90) % 256 for i in range(64)))
    assert outputs == same == arenac.run(DIGITS, "host", tmp_path / "input.bin").outputs[0][0].ravel().tolist()
    assert debug < 1.3 * release or not back_end


@pytest.mark.slow
@pytest.mark.parametrize("configuration", ["Debug", "Release"])
def test_cmake(configuration, back_end, tmp_path):
    need_tools("cmake", "ninja")
    drop(make_project(tmp_path / "my project", "h7", "CMake", data="DTCMRAM"), **back_end)
    settings = ["--toolchain", "cmake/gcc-arm-none-eabi.cmake", f"-DCMAKE_BUILD_TYPE={configuration}"]
    succeed(call("cmake", "-GNinja", "-B", tmp_path / "build", *settings, cwd=tmp_path / "my project"))
    succeed(call("ninja", "-j2", cwd=tmp_path / "build"))
    assert_sound(tmp_path / "build/demo")


def test_makefile(back_end, tmp_path):
    need_tools("make")
    drop(make_project(tmp_path, "f4", "Makefile"), **back_end)
    succeed(call("make", cwd=tmp_path))
    assert_sound(tmp_path / "demo")


def test_the_second_core_takes_a_model_when_named(tmp_path):
    drop(make_project(tmp_path, "dual") / "CM4")
    assert_sound(build(tmp_path / "CM4"))
    assert not (tmp_path / "CM7/arenac").exists()


def test_a_lost_linker_edit_fails_the_link_until_the_next_drop_in(tmp_path):
    stock = (make_project(tmp_path, "h7") / "FLASH.ld").read_bytes()
    drop(tmp_path)
    (tmp_path / "FLASH.ld").write_bytes(stock)
    failed = Configuration(tmp_path, "Debug").link()
    assert failed.returncode != 0
    assert "run_arenac_generate_again" in failed.stdout
    assert drop(tmp_path).changed == ["FLASH.ld"]
    assert_sound(build(tmp_path))


def test_two_models_share_the_runtime_and_the_library(cmsis_nn, tmp_path):
    write(make_project(tmp_path, "h7"), {"Core/Src/main.c": main_c("one", "two")})
    drop(tmp_path, name="one", cmsis_nn=cmsis_nn)
    drop(tmp_path, name="two", cmsis_nn=cmsis_nn, optimize="ram")
    assert drop(tmp_path, name="one", cmsis_nn=cmsis_nn).changed == []
    drop(tmp_path, name="one")
    assert {"one_run", "two_run", "arenac_arm_convolve_wrapper_s8"} <= symbols(build(tmp_path)).keys()


def test_models_of_a_project_file_share_an_arena(tmp_path):
    write(make_project(tmp_path, "h7"), {"Core/Src/main.c": main_c("one", "two")})
    models = "".join(f"  - {{model: 'example:digits', name: {name}}}\n" for name in ("one", "two"))
    write(tmp_path, {"arenac.yaml": f"format: 1\ncubeide: .\noptions: {{arena: shared}}\nmodels:\n{models}"})
    assert arenac.api.generate_project(tmp_path / "arenac.yaml").changed
    assert not arenac.api.generate_project(tmp_path / "arenac.yaml", check=True).changed
    assert len([name for name in sections(build(tmp_path)) if "shared" in name]) == 1


@pytest.mark.slow
def test_the_projects_own_cmsis_nn_is_used_where_it_is(cmsis_nn, tmp_path):
    """The project builds that copy too, since it lies in a source folder."""
    shutil.copytree(cmsis_nn / "cmsis_nn", make_project(tmp_path, "f4") / "Drivers/CMSIS/NN")
    shutil.copytree(cmsis_nn / "cmsis_core/Include", tmp_path / "Core/Inc")
    drop(tmp_path)
    assert not (tmp_path / "arenac/cmsis_nn").exists()
    drop(tmp_path, kernels="cmsis-nn")
    assert not list((tmp_path / "arenac/cmsis_nn").glob("*.h"))
    assert "arenac_arm_convolve_wrapper_s8" in symbols(build(tmp_path))


def test_a_recent_cmsis_nn_links_beside_the_projects_old_one(cmsis_nn, tmp_path):
    shutil.copytree(cmsis_nn, make_project(tmp_path, "f4") / "Middlewares/nn")
    old = {"Core/Inc/arm_nnfunctions.h": "#error old\n", "Core/Src/old.c": "int arm_convolve_s8(void) { return 0; }\n"}
    write(tmp_path, old)
    drop(tmp_path, kernels="cmsis-nn")
    assert "arenac_arm_convolve_s8" in symbols(build(tmp_path))


def test_memories_that_the_script_lacks_are_declared(tmp_path):
    make_project(tmp_path, "h7")
    write(tmp_path, {"FLASH.ld": script({name: H743[name] for name in ("FLASH", "RAM")})})
    advice = drop(tmp_path, board=EXTERNAL, place=["activations=sdram", "code=itcm"], reserve="sdram=1M").advice
    elf = build(tmp_path)
    assert_sound(elf)
    assert symbols(elf)["net_arena_sdram"] == 0xD0100000
    assert sections(elf)[".net_code_itcm"]["sh_addr"] == 0
    assert "main.c" in advice


def test_the_users_sections_keep_their_addresses(tmp_path):
    make_project(tmp_path, "h7", data="DTCMRAM", more="  .frames (NOLOAD) : { KEEP(*(.frames)) } >RAM /* camera */")
    write(tmp_path, {"Core/Src/camera.c": 'char frames[4096] __attribute__((section(".frames")));\n'})
    assert "axi is left alone, because of your section .frames" in drop(tmp_path).advice
    drop(tmp_path, reserve="axi=4K", place="activations=axi")
    assert drop(tmp_path, reserve="axi=4K", place="activations=axi").changed == []
    values = symbols(build(tmp_path))
    assert (values["frames"], values["net_arena_axi"]) == (0x24000000, 0x24001000)
