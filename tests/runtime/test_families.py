"""The GPDMA and DCACHE of the U5 and H5, and the channel DMA of the L4, G4 and G0."""

import pytest

import arenac
from arenac.board import load_board
from arenac.compiler import compile_model
from mutants import assert_each_is_caught
from nets import Net
from nets_echo import echo
from support import DIGITS, assert_matches, run_application, scons, succeed

PSRAM = "b-u585i-iot02a"


@pytest.mark.parametrize(
    ("board", "options"),
    [
        ("stm32l476", {"input_source": "sai2_a", "output_sink": "usart2_tx"}),
        ("stm32l4r5", {"input_source": "dcmi", "input_frame": "64x32"}),
        ("stm32g431", {"io": "slots", "dma_wait": "interrupt", "weights": "stream"}),
        ("stm32g071", {"io": "slots", "weights": "stream"}),
        ("stm32u575", {"input_source": "dcmi", "input_frame": "64x32", "output_sink": "usart1_tx"}),
        ("stm32h573i-dk", {"io": "slots", "dma_wait": "interrupt", "place": "weights=ospi", "weights": "stream"}),
    ],
)
def test_each_family_matches(board, options, tmp_path):
    model = echo(tmp_path, "int16", 1, 160) if "sai2_a" in options.values() else DIGITS
    assert "DMA slots" in assert_matches(model, board, vectors=2, **options).message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "source"),
    [
        ("stm32g0b1", "i2s2_rx"),
        ("stm32g474", "adc1"),
        ("stm32l476", "sai1_a"),
        ("stm32h563", "i2s1_rx"),
        (PSRAM, "sai1_b"),
    ],
)
def test_they_link(board, source, arm, tmp_path):
    arenac.generate(echo(tmp_path, "int32", 1, 320), board, tmp_path / "out", input_source=source)
    succeed(scons(tmp_path / "out", "target=arm", "cflags=-O0 -Werror"))


def test_the_gpdma_splits_a_long_copy(tmp_path):
    net = Net()
    assert_matches(
        net.save(tmp_path / "m.tflite", net.quantize(net.input(1, 70_003))), "stm32h563", io="slots", vectors=2
    )


@pytest.mark.parametrize("board", ["stm32g071", "stm32l476", PSRAM])
def test_dma_is_used_only_on_request(board):
    place = ["weights=ospi", "activations=psram"] * (board == PSRAM)
    plan = compile_model(DIGITS, board, {"place": place}).plan
    without = compile_model(DIGITS, load_board(board).model_copy(update={"dma": {}}), {"place": place}).plan
    assert (plan.channels, plan.ram) == ([], without.ram)
    streamed = compile_model(DIGITS, board, {"weights": "stream"}).plan
    assert (len(streamed.channels), streamed.has_slots) == (1, False)


def test_channels_are_counted_as_st_does(tmp_path):
    with pytest.raises(arenac.OptionError, match="dma1 has channels 1 to 5"):
        arenac.analyze(DIGITS, "STM32G031K8", input_dma="dma1:0")
    arenac.generate(DIGITS, "stm32l476", tmp_path, input_source="usart1_rx", input_dma="DMA1_Channel5")
    assert "dma1_channel_5: IRQ 15" in (tmp_path / "net.h").read_text()
    body = """
    static const int8_t frames[2][NET_INPUT_0_BYTES];
    const uint32_t rcc_ahb1enr = 0x40021048, dma1_ccr5 = 0x40020058, dma1_cselr = 0x400200A8;
    arenac_write(rcc_ahb1enr, 1);
    arenac_write(dma1_cselr, 0x7777777);
    arenac_write(dma1_ccr5, 0x80);
    CHECK(net_init() == ARENAC_ERROR_BUSY);
    arenac_write(dma1_ccr5, 0);
    CHECK(net_init() == ARENAC_OK && net_capture_start() == ARENAC_OK && arenac_read(dma1_cselr) == 0x7727777);
    const uint32_t mask = arenac_lock(); /* the interrupt is kept out for three halves of the ring */
    arenac_model_feed(frames, sizeof frames);
    arenac_model_feed(frames, sizeof frames[0]);
    arenac_unlock(mask);
    CHECK(net_capture_status() == ARENAC_ERROR_OVERRUN && !net_input_ready(0) && net_capture_start() == ARENAC_OK);
    arenac_model.dma = ARENAC_DMA_FAILS;
    arenac_model_feed(frames, 1);
    CHECK(net_capture_status() == ARENAC_ERROR_BUS);
    """
    succeed(run_application(tmp_path, body, "cflags=-O0", declarations='#include "hardware/arenac_seam.h"'))


def test_each_wait_of_the_gpdma_and_the_dcache_is_needed(tmp_path):
    arenac.generate(DIGITS, PSRAM, tmp_path, input_source="dcmi", input_frame="64x32", place="input=psram")
    mutants = [
        ("stm32_gpdma", "polls < POLLS_FOR_A_LINK", "FAILED"),
        ("stm32_gpdma", "polls < ARENAC_DMA_POLL_LIMIT", "must be suspended"),
        ("stm32_dcache", "polls < MOST_POLLS", "before the wait for its last command"),
        ("stm32_dcache", "(arenac_read(CR) & CR_EN)", "an invalidate is missing"),
    ]
    assert_each_is_caught(tmp_path, mutants)


def test_a_board_file_from_before_these_drivers_keeps_its_meaning(tmp_path):
    own = "dma: {copier: {driver: custom, symbol: mine, address: 0x40020000, reaches: [flash, sram]}}"
    (tmp_path / "own.yaml").write_text(f"extends: stm32l476\nmemories: {{sram2: null}}\n{own}")
    (tmp_path / "fewer.yaml").write_text("extends: stm32l476\nmemories: {sram2: null}")
    assert {each["controller"] for each in arenac.analyze(DIGITS, tmp_path / "own.yaml")["dma"]} == {"copier"}
    assert load_board(tmp_path / "fewer.yaml").dma["dma1"].reaches == ("flash", "sram")
