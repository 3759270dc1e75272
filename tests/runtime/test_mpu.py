"""net_init() beside an application that has hardware of its own."""

import pytest

import arenac
from arenac.board import board_names, load_board
from nets import Net
from support import DIGITS, EXTERNAL, edit, run_application, succeed

EVERYWHERE = ["weights=qspi", "activations=sdram", "output=d2:uncached"]

APPLICATION = """
#include "hardware/arenac_seam.h"
#include "hardware/arenac_system.h"

#define CONTROL 0xE000ED94u
#define NUMBER 0xE000ED98u
#define ATTRIBUTES 0xE000EDA0u
#define SPAN(bits) (((bits) - 1u) << 1 | 1u)
#define CUBEMX_GUARD (0x87u << 8 | SPAN(32))

/* An FMC device, external RAM, code in QSPI beyond the image, a frame buffer, and the application's own data. */
static const uint32_t probes[] = {0x60000000u, 0x70000000u, 0x90800000u, 0xD0800000u, 0x24000000u, 0x30040000u};
static arenac_mapping before[6];
static int changes;

static void count_changes(void)
{
    for (int i = 0; i < 6; i++) { changes += arenac_model_mapping(probes[i]) != before[i]; }
}

void watch(void)
{
    for (int i = 0; i < 6; i++) { before[i] = arenac_model_mapping(probes[i]); }
    arenac_model.after_mpu_write = count_changes;
}

void set_own(uint32_t number, uint32_t base, uint32_t attributes)
{
    arenac_write(NUMBER, number);
    arenac_write(0xE000ED9Cu, base);
    arenac_write(ATTRIBUTES, attributes);
}

void power_up(uint32_t control)
{
    arenac_model.after_mpu_write = NULL;
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    arenac_write(CONTROL, control);
}
"""


def run(folder, body, declarations=""):
    succeed(run_application(folder, body, declarations=APPLICATION + declarations))


def test_no_board_gets_a_region_for_memory_that_the_model_does_not_use():
    boards = [name for name in board_names() if any(each.external for each in load_board(name).memories.values())]
    assert "stm32h735g-dk" in boards
    for board in boards:
        assert [region for region in arenac.analyze(DIGITS, board)["mpu"] if not region["arena"]] == []


@pytest.mark.parametrize("reserved", [0, 1000, 124 << 10, 3 << 20])
@pytest.mark.parametrize("weights", [1, 90])
def test_the_images_region_is_the_image(reserved, weights, tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.dense(net.input(1, 1000), weights))
    data = arenac.analyze(model, EXTERNAL, place="weights=qspi", reserve=f"qspi={reserved}")
    image, (region,) = data["image"], [each for each in data["mpu"] if not each["arena"]]
    assert (region["address"], region["size"]) == (image["address"], image["size"])
    assert image["address"] % 4096 == 0 <= image["address"] - 0x90000000 - reserved < 4096 + image["size"]
    assert image["size"] < 1.5 * 1000 * max(weights, 4)


def test_the_applications_memory_is_the_same_at_every_moment(tmp_path):
    arenac.generate(DIGITS, EXTERNAL, tmp_path, place=EVERYWHERE)
    body = """
    power_up(0);
    watch();
    CHECK(net_init() == ARENAC_OK && net_init() == ARENAC_OK && net_run() == ARENAC_OK && changes == 0);

    power_up(3); /* no background, and on in fault handlers */
    set_own(0, 0, CUBEMX_GUARD);
    set_own(1, 0xD0000000u, ARENAC_MPU_UNCACHED | SPAN(25));
    set_own(2, 0x90800000u, ARENAC_MPU_DEFAULT_WRITE_THROUGH | SPAN(23));
    watch();
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK && changes == 0);
    CHECK(arenac_model_mapping(NET_IMAGE_ADDRESS + NET_IMAGE_BYTES - 1) == ARENAC_CACHED);
    CHECK(arenac_model_mapping(NET_IMAGE_ADDRESS + NET_IMAGE_BYTES) == ARENAC_FORBIDDEN);
    CHECK(arenac_read(CONTROL) == 3 && arenac_read(NUMBER) == 2);

    arenac_model.after_mpu_write = watch_the_image;
    CHECK(net_init() == ARENAC_OK && changes == 0);
    """
    watcher = "static void watch_the_image(void) { changes += arenac_model_mapping(0x90000000u) != ARENAC_CACHED; }"
    run(tmp_path, body, watcher)


def test_an_mpu_that_is_off_stays_off_if_the_default_map_will_do(tmp_path):
    assert len(arenac.generate(DIGITS, EXTERNAL, tmp_path, place="weights=qspi")["mpu"]) == 2
    body = """
    power_up(0);
    set_own(0, 0, CUBEMX_GUARD);
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK && arenac_read(CONTROL) == 0);
    """
    run(tmp_path, body)


def test_a_region_of_the_applications_that_is_in_the_way_is_an_error(tmp_path):
    arenac.generate(DIGITS, EXTERNAL, tmp_path, place=EVERYWHERE)
    body = """
    power_up(0); /* it would come into force */
    set_own(0, 0, CUBEMX_GUARD);
    CHECK(net_init() == ARENAC_ERROR_MPU && arenac_read(CONTROL) == 0 && net_run() == ARENAC_ERROR_ORDER);

    power_up(5); /* it has one of the model's numbers */
    set_own(9, 0x60000000u, ARENAC_MPU_DEVICE | SPAN(26));
    watch();
    CHECK(net_init() == ARENAC_ERROR_MPU && changes == 0);

    power_up(5); /* it outranks the model's, and caches what the plan never cleans */
    set_own(15, 0x30000000u, ARENAC_MPU_WRITE_BACK | SPAN(18));
    CHECK(net_init() == ARENAC_ERROR_MPU);
    set_own(15, 0x30000000u, ARENAC_MPU_UNCACHED | SPAN(18));
    CHECK(net_init() == ARENAC_OK);
    set_own(12, 0, CUBEMX_GUARD);
    CHECK(net_init() == ARENAC_ERROR_MPU);
    set_own(13, 0x90000000u, ARENAC_MPU_DEFAULT_WRITE_BACK | SPAN(24));
    set_own(14, 0xD0000000u, ARENAC_MPU_WRITE_BACK | SPAN(25));
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);
    """
    run(tmp_path, body)


def test_an_arena_where_no_region_fits_is_an_error(tmp_path):
    arenac.generate(DIGITS, EXTERNAL, tmp_path, place="activations=sdram")
    moved = 'static uint8_t theirs[32] ARENAC_ALIGNED(32); arenac_model_map("theirs", theirs, 32, 32, "sdram");'
    board = tmp_path / "test/host/net_board.inc"
    edit(board, "arenac_model_use_board(&board, NULL);", "arenac_model_use_board(&board, 0);" + moved)
    edit(board, "sizeof net_arena_sdram, ", "sizeof net_arena_sdram, 32 + 0 * ")
    run(tmp_path, "CHECK(net_init() == ARENAC_ERROR_MPU && arenac_read(CONTROL) == 0);")


def test_the_guard_forbids_nothing_and_yields_to_the_applications_regions(tmp_path):
    arenac.generate(DIGITS, EXTERNAL, tmp_path, mpu_guard="on")
    body = """
    power_up(0);
    arenac_model.after_mpu_write = watch_the_code;
    CHECK(net_init() == ARENAC_OK && net_init() == ARENAC_OK && changes == 0);
    CHECK(arenac_model_mapping(0x60000000u) == ARENAC_DEVICE && arenac_model_mapping(0x91000000u) == ARENAC_DEVICE);

    power_up(5);
    set_own(0, 0x70000000u, ARENAC_MPU_WRITE_THROUGH | SPAN(24));
    watch();
    CHECK(net_init() == ARENAC_OK && changes == 0);
    """
    watcher = "static void watch_the_code(void) { changes += arenac_model_mapping(0x90800000u) >= ARENAC_DEVICE; }"
    run(tmp_path, body, watcher)
