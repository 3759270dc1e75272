"""Each DMA driver, peripherals, interrupts and hooks, on the model of the hardware."""

import pytest

import arenac
from nets import Net
from support import DIGITS, EXTERNAL, SANITIZERS, assert_matches, call, edit, run_application, scons, succeed, symbols


@pytest.mark.parametrize("wait", ["poll", "interrupt"])
@pytest.mark.parametrize("controller", ["dma1", "mdma", "bdma"])
def test_copies_above_the_count_limit(controller, wait, tmp_path):
    board = tmp_path / "roomy.yaml"
    board.write_text("extends: stm32h743\nmemories: {d2: {size: 2M}, sram4: {size: 2M}}")
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.quantize(net.input(1, 270_003)))
    channels = {"input_dma": f"{controller}:1", "output_dma": f"{controller}:6"}
    assert_matches(model, board, vectors=2, dma_wait=wait, **channels)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "source", "sink"),
    [
        ("stm32h743", "spi2_rx", "usart1_tx"),
        ("stm32f746", "DCMI", "usart1-tx"),
        ("stm32f407", "adc1", "usart3_tx"),
        ("stm32f407", "usart3_rx", None),
    ],
)
def test_peripherals(board, source, sink, arm, tmp_path):
    arenac.generate(DIGITS, board, tmp_path, input_source=source, output_sink=sink, dma_wait="interrupt")
    succeed(scons(tmp_path, "test", f"cflags=-O1 -Werror {SANITIZERS}"))
    succeed(scons(tmp_path, "target=arm", "cflags=-O0 -Werror"))


def test_an_overrun_is_counted_and_spares_the_waiting_frame(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, input_source="adc1", input_frame="32x16")
    body = """
    static int8_t frames[5][NET_INPUT_0_BYTES], expected[5][NET_OUTPUT_0_BYTES];
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    CHECK(net_init() == ARENAC_OK);
    for (int i = 0; i < 5; i++) {
        for (int j = 0; j < NET_INPUT_0_BYTES; j++) { frames[i][j] = j % 32 == i + 13 || j / 32 == i + 4 ? 127 : -128; }
        memcpy(net_input(0), frames[i], NET_INPUT_0_BYTES);
        CHECK(net_run() == ARENAC_OK);
        memcpy(expected[i], net_output(0), NET_OUTPUT_0_BYTES);
        CHECK(i == 0 || memcmp(expected[i], expected[i - 1], NET_OUTPUT_0_BYTES) != 0);
    }
    CHECK(net_capture_start() == ARENAC_OK && net_capture_start() == ARENAC_ERROR_ORDER);
    arenac_model_feed(frames, 4 * NET_INPUT_0_BYTES);
    CHECK(net_capture_overruns() == 3 && net_run() == ARENAC_OK && !net_input_ready(0));
    CHECK(memcmp(net_output(0), expected[0], NET_OUTPUT_0_BYTES) == 0);
    arenac_model_feed(frames[4], NET_INPUT_0_BYTES);
    CHECK(net_run() == ARENAC_OK && memcmp(net_output(0), expected[4], NET_OUTPUT_0_BYTES) == 0);

    const uint32_t mask = arenac_lock(); /* the interrupt is kept out for two chunks */
    arenac_model_feed(frames, NET_INPUT_0_BYTES / 4);
    arenac_unlock(mask);
    CHECK(net_capture_status() == ARENAC_ERROR_OVERRUN && net_capture_overruns() == 4 && !net_input_ready(0));
    CHECK(net_capture_start() == ARENAC_OK);
    arenac_model.dma = ARENAC_DMA_FAILS;
    arenac_model_feed(frames, 1);
    CHECK(net_capture_status() == ARENAC_ERROR_BUS);
    """
    succeed(run_application(tmp_path, body, declarations='#include "hardware/arenac_seam.h"'))


@pytest.mark.slow
@pytest.mark.parametrize("frame", ["8x8", "11x11", "17x17", "97x8"])
def test_no_frame_is_lost_if_each_run_is_quick(frame, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, input_source="usart1_rx", input_frame=frame)
    body = """
    static int8_t frame[NET_INPUT_0_BYTES];
    CHECK(net_init() == ARENAC_OK && net_capture_start() == ARENAC_OK);
    for (int i = 0; i < 10; i++) {
        arenac_model_feed(frame, sizeof frame);
        CHECK(net_run() == ARENAC_OK && net_capture_overruns() == 0);
    }
    """
    succeed(run_application(tmp_path, body))


@pytest.mark.parametrize("channel", ["dma1:0", "mdma:0"])
def test_hooks_and_errors_within_a_run(channel, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, weights="stream", weight_dma=channel, dma_wait="interrupt")
    declarations = """
    static int waits, notices, patience = 1000;
    static int yield(void) { return ++waits < patience; }
    static void notify(void) { notices++; }
    """
    body = """
    const arenac_dma_hooks hooks = {yield, notify};
    net_set_dma_hooks(hooks);
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    CHECK(net_run() == ARENAC_ERROR_ORDER && net_init() == ARENAC_OK && net_run() == ARENAC_OK);
    CHECK(arenac_model.transfers == 4 && waits == 4 && notices == 4);
    arenac_model.dma = ARENAC_DMA_FAILS;
    CHECK(net_run() == ARENAC_ERROR_BUS && net_run() == ARENAC_ERROR_ORDER && net_init() == ARENAC_OK);
    arenac_model.dma = ARENAC_DMA_HANGS;
    CHECK(net_run() == ARENAC_ERROR_TIMEOUT && waits == patience);
    arenac_model.dma = ARENAC_DMA_EARLY;
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);
    """
    succeed(run_application(tmp_path, body, declarations=declarations))


@pytest.mark.slow
def test_a_driver_of_the_users(arm, tmp_path):
    board = tmp_path / "other.yaml"
    board.write_text("""
extends: stm32h743
dma: {dma1: null, dma2: null, mdma: null, bdma: null,
      copier: {driver: custom, symbol: my_driver, address: 0x41000000, channels: 4, reaches: [flash, axi]}}
defaults: null
""")
    assert_matches(DIGITS, board, weights="stream", output=tmp_path / "out")
    assert "my_driver" in scons(tmp_path / "out", "target=arm").stdout
    (tmp_path / "out" / "driver.c").write_text("""
#include <string.h>
#include "hardware/arenac_dma.h"
static uint32_t start(const arenac_dma_channel *channel, const arenac_dma_job *job)
{
    (void)channel;
    memcpy((void *)job->destination, (const void *)job->source, job->remaining);
    return job->remaining;
}
static int poll(const arenac_dma_channel *channel) { (void)channel; return ARENAC_OK; }
static void stop(const arenac_dma_channel *channel) { (void)channel; }
const arenac_dma_driver my_driver = {start, poll, stop};
""")
    succeed(scons(tmp_path / "out", "target=arm", "extra=driver.c", "cflags=-Werror"))


def test_the_second_cores_header_stands_alone(arm, tmp_path):
    arenac.generate(DIGITS, "stm32h747", tmp_path, input_source="m4")
    (tmp_path / "m4.c").write_text("""
#include "runtime/hardware/arenac_mailbox.h"
void serve(void)
{
    volatile arenac_mailbox *box = ARENAC_MAILBOX(0x3800FF00, ARENAC_MAILBOX_INPUT);
    if (arenac_mailbox_is_pending(box)) { arenac_mailbox_reply(box); }
}
""")
    flags = ("-mcpu=cortex-m4", "-mthumb", "-Wall", "-Wextra", "-Werror", "-nostdlib", "-Wl,-e,serve")
    succeed(call("arm-none-eabi-gcc", *flags, "m4.c", cwd=tmp_path))


def test_the_linker_keeps_the_images_place_free(arm, tmp_path):
    data = arenac.generate(DIGITS, EXTERNAL, tmp_path, place="weights=qspi", reserve="qspi=1000")
    assert data["image"]["address"] == 0x90001000
    succeed(scons(tmp_path, "target=arm", "cflags=-Wl,--fatal-warnings"))
    assert symbols(tmp_path / "build/arm/selftest.elf")["net_image"] == 0x90001000
    theirs = ".theirs 0x90001000 : { LONG(0) }\nINCLUDE net.ld"
    edit(tmp_path / "test" / "firmware.ld", "    INCLUDE net.ld", theirs)
    assert "overlaps" in scons(tmp_path, "target=arm").stdout
