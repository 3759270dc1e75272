"""The Armv8-M MPU: in the planner, the checker, the host's model and QEMU."""

from dataclasses import replace

import pytest

import arenac
from arenac.compiler import compile_model
from arenac.plan.check import check
from support import DIGITS, assert_matches, edit, scons, sections, succeed, symbols

M55 = """
extends: qemu-m55
cache: {size: 32K}
mpu: {regions: 16}
memories:
  flash: {linker_region: FLASH}
  ram: {cacheable: true, linker_region: RAM}
  psram: {external: true, address: 0x68000000, size: 1M, cacheable: true, linker_region: PSRAM}
defaults: {mpu_region: 8}
"""
M33 = """
core: cortex-m33
mpu: {regions: 8}
memories:
  flash: {kind: flash, address: 0x10000000, size: 4M, linker_region: FLASH}
  ram: {address: 0x38000000, size: 1M, reserved: 16K, linker_region: RAM}
  psram: {external: true, address: 0x80000000, size: 1M, linker_region: PSRAM}
qemu: {machine: mps2-an505, boot_address: 0x10000000}
"""
WITH_DMA = "extends: stm32h747i-disco\ncore: cortex-m55\nfpu: auto\nerrata: []\n"
TWO_REGIONS = ["activations=psram", "input=ram:uncached"]


def board_file(folder, content):
    (folder / "board.yaml").write_text(content)
    return folder / "board.yaml"


def test_arenas_are_padded_to_32_bytes_and_nothing_overlaps(tmp_path):
    plan = compile_model(DIGITS, board_file(tmp_path, M55), {"place": TWO_REGIONS}).plan
    assert [(region.number, region.access) for region in plan.mpu] == [(8, "uncached"), (9, "write-back")]
    for region in plan.mpu:
        used = max(home.offset + buffer.total_size for buffer, home in plan.homes.items() if home.zone == region.zone)
        assert 0 <= region.size - used < 32
    assert arenac.analyze(DIGITS, "stm32n6570-dk")["mpu"] == []
    with pytest.raises(arenac.OptionError, match="overlapping"):
        arenac.analyze(DIGITS, "stm32n6570-dk", mpu_guard="on")


def test_the_checker_knows_the_rules(tmp_path):
    plan = compile_model(DIGITS, board_file(tmp_path, M55), {"place": TWO_REGIONS}).plan
    first, second = plan.mpu
    whole_chip = replace(second, number=10, zone=None, start=0x68000000, size=1 << 20)
    for wrong, complaint in [
        (replace(plan, mpu=(first,)), "no MPU region covers"),
        (replace(plan, mpu=(first, replace(second, size=second.size + 32))), "cannot cover exactly"),
        (replace(plan, mpu=(first, second, replace(whole_chip, start=0x68100010))), "cannot cover exactly"),
        (replace(plan, arenas=tuple(replace(arena, alignment=16) for arena in plan.arenas)), "cannot cover exactly"),
        (replace(plan, mpu=(first, second, replace(second, number=10, size=32))), "9 and 10 overlap"),
        (replace(plan, mpu=(first, second, whole_chip)), "9 and 10 overlap"),
        (replace(plan, mpu=(first, second, replace(whole_chip, start=0x68100000))), "the model does not use"),
    ]:
        with pytest.raises(arenac.PlanError, match=complaint):
            check(wrong)


def test_the_host_model_depends_on_the_encoding(tmp_path):
    """Without cache calls, DMA and the second core see the right bytes only through uncached regions."""
    board, project = board_file(tmp_path, WITH_DMA), tmp_path / "net"
    arenac.generate(DIGITS, board, project, coherency="uncached", output_sink="m4")
    succeed(scons(project, "test"))
    edit(project / "net.c", "ARENAC_MPU_V8_UNCACHED)); /* buffers", "ARENAC_MPU_V8_WRITE_BACK)); /* buffers")
    assert "is missing" in scons(project, "test").stdout


def test_a_cortex_m33_matches_in_qemu(arm, tmp_path):
    assert_matches(DIGITS, board_file(tmp_path, M33), place="activations=psram")


APPLICATION = r"""
#include "hardware/arenac_seam.h"
#include "net.h"
#include "platform.h"

#define CHECK(condition) do { if (!(condition)) { platform_print(#condition); return 1; } } while (0)
#define CONTROL 0xE000ED94u
#define MAIR0 0xE000EDC0u
#define MAIR1 0xE000EDC4u
#define NONE (-1)

extern uint8_t net_arena_psram[NET_ARENA_PSRAM_BYTES], net_arena_ram_uncached[NET_ARENA_RAM_UNCACHED_BYTES];

/* As the processor decodes the registers: the one region that holds an address and lets it be written. */
static int region_at(uint32_t address)
{
    uint32_t answer;
    __asm volatile("tt %0, %1" : "=r"(answer) : "r"(address) : "memory");
    return (answer >> 16 & 1) && (answer >> 19 & 1) ? (int)(answer & 0xFF) : NONE;
}

static bool covers_exactly(int number, uint32_t start, uint32_t size)
{
    return region_at(start - 1) == NONE && region_at(start) == number && region_at(start + size - 1) == number &&
           region_at(start + size) == NONE;
}

static void set_own(uint32_t number, uint32_t base, uint32_t limit)
{
    arenac_write(0xE000ED98u, number);
    arenac_write(0xE000ED9Cu, base);
    arenac_write(0xE000EDA0u, limit);
}

static uint32_t index_of(uint32_t number)
{
    arenac_write(0xE000ED98u, number);
    return arenac_read(0xE000EDA0u) >> 1 & 7;
}

int main(void)
{
    const uint32_t psram = (uint32_t)net_arena_psram, uncached = (uint32_t)net_arena_ram_uncached;

    /* Index 7 is Device memory in a region, and index 6 is set for later. Index 1 suits the uncached arena. */
    arenac_write(MAIR0, 0x000044AAu);
    arenac_write(MAIR1, 0x00EE0000u);
    set_own(0, 0x40000000u | 1, 0x40000FE0u | 7 << 1 | 1);
    CHECK(net_init() == ARENAC_ERROR_MPU && arenac_read(CONTROL) == 0); /* it would bring that region into force */
    arenac_write(CONTROL, 5);
    set_own(8, 0x40001000u | 1, 0x40001FE0u | 7 << 1 | 1);
    CHECK(net_init() == ARENAC_ERROR_MPU && region_at(0x40001000u) == 8);
    set_own(8, 0, 0);
    for (int time = 0; time < 2; time++) {
        CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);
        CHECK(covers_exactly(8, uncached, sizeof net_arena_ram_uncached) && index_of(8) == 1);
        CHECK(covers_exactly(9, psram, sizeof net_arena_psram) && index_of(9) == 5);
        CHECK(arenac_read(MAIR0) == 0x000044AAu && arenac_read(MAIR1) == 0x00EEFF00u);
    }

    set_own(1, psram, (psram + 0xFFFE0u) | 0 << 1 | 1); /* the whole chip, write-through */
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK && region_at(psram) == 1);
    set_own(1, psram, (psram + 0xFFFE0u) | 7 << 1 | 1); /* as Device memory */
    CHECK(net_init() == ARENAC_ERROR_MPU);
    set_own(1, psram | 4, (psram + 0xFFFE0u) | 1); /* read-only */
    CHECK(net_init() == ARENAC_ERROR_MPU);
    set_own(1, psram, psram | 1); /* a part of the arena */
    CHECK(net_init() == ARENAC_ERROR_MPU);
    set_own(1, uncached, (uncached + 0x1000u) | 5 << 1 | 1); /* cached, where the plan has no cache calls */
    CHECK(net_init() == ARENAC_ERROR_MPU);

    arenac_write(MAIR1, 0);
    for (uint32_t i = 0; i < 8; i++) {
        set_own(i, 0x40000000u + 32 * i, (0x40000000u + 32 * i) | i << 1 | 1);
    }
    CHECK(net_init() == ARENAC_ERROR_MPU && arenac_read(MAIR1) == 0);
    return 0;
}
"""


def test_qemu_decodes_the_regions_beside_the_applications(arm, tmp_path):
    project = tmp_path / "net"
    arenac.generate(DIGITS, board_file(tmp_path, M55), project, place=TWO_REGIONS)
    edit(project / "test/firmware.ld", "INCLUDE", ".before (NOLOAD) : { . += 33; } > RAM\n    INCLUDE")
    (project / "main.c").write_text(APPLICATION)
    succeed(scons(project, "target=arm", "app=main.c", "test"))
    elf = project / "build/arm-app/app.elf"
    assert symbols(elf)["net_arena_ram_uncached"] - sections(elf)[".before"]["sh_addr"] == 64
