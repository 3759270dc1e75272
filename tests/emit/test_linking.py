"""Linker sections, their assertions, and several models in one firmware."""

import json

import pytest

import arenac
from nets import Net
from support import DIGITS, call, edit, scons, succeed, symbols


@pytest.fixture
def project(tmp_path, arm):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    return tmp_path


@pytest.mark.parametrize("board", ["stm32f746", "stm32f407"])
def test_links_for_other_chips(board, arm, tmp_path):
    arenac.generate(DIGITS, board, tmp_path)
    succeed(scons(tmp_path, "target=arm", "cflags=-O0 -Werror -Wl,--fatal-warnings"))


def test_wrong_scripts_fail_the_link(project):
    script = project / "test" / "firmware.ld"
    original = script.read_text()
    for old, new, message in [
        ("INCLUDE net.ld", "", "net_ld_must_be_included_in_the_linker_script"),
        ("ORIGIN = 0x30000000", "ORIGIN = 0x38800000", ".net_arena_d2 must lie in d2"),
        ("    INCLUDE net.ld", ".other : { *(.net_weights) } > FLASH\nINCLUDE net.ld", ".net_weights must be"),
    ]:
        script.write_text(original)
        edit(script, old, new)
        done = scons(project, "target=arm")
        assert done.returncode != 0
        assert message in done.stdout


@pytest.mark.parametrize(("before", "start"), [(1, 32), (96, 96), (97, 256)])
def test_slots_move_only_as_far_as_their_mpu_region_needs(before, start, project):
    theirs = f".theirs (NOLOAD) : {{ . += {before}; }} > RAM_D2\nINCLUDE net.ld"
    edit(project / "test" / "firmware.ld", "    INCLUDE net.ld", theirs)
    succeed(scons(project, "target=arm"))
    assert symbols(project / "build/arm/selftest.elf")["net_arena_d2"] == 0x30000000 + start


def link_two_models(folder, **second_options):
    net = Net()
    other = net.save(folder / "other.tflite", net.dense(net.input(1, 5), 3))
    arenac.generate(DIGITS, "stm32h743", folder / "a", name="a")
    arenac.generate(other, "stm32h743", folder / "b", name="b", **second_options)
    (folder / "main.c").write_text(
        '#include "a/a.h"\n#include "b/b.h"\nint main(void) { return a_init() || b_init() || a_run() || b_run(); }\n'
    )
    listed = [(name, s) for name in "ab" for s in json.loads((folder / name / f"{name}.json").read_text())["sources"]]
    sources = {source: f"{name}/{source}" for name, source in reversed(listed)}.values()
    return lambda: call("gcc", "-Ia/runtime", "-Ib/runtime", "main.c", *sources, "-o", "both", cwd=folder)


def test_two_models_share_one_runtime(tmp_path):
    link = link_two_models(tmp_path, input_dma="dma1:0", output_dma="dma1:1", mpu_region=9)
    succeed(link())
    succeed(call(tmp_path / "both"))
    edit(tmp_path / "b" / "b_private.h", "ARENAC_RUNTIME_ID != 0x", "ARENAC_RUNTIME_ID != 0x1")
    assert "another version of the runtime" in link().stdout


def test_two_models_on_one_stream_or_region_do_not_link(tmp_path):
    complaint = link_two_models(tmp_path, output_dma="dma1:1")().stdout
    assert "arenac_only_one_model_may_use_dma2_stream_6" in complaint
    assert "arenac_only_one_model_may_use_mpu_region_8" in complaint
