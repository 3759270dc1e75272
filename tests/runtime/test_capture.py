"""Samples from microphones and sensors, on the model of the hardware."""

import pytest

import arenac
from mutants import assert_each_is_caught
from nets_echo import echo
from support import assert_matches, run_application, succeed


@pytest.mark.parametrize(
    ("board", "source", "dtype", "shape"),
    [
        ("stm32h743", "sai2_b", "int32", (1, 320)),
        ("stm32h743", "i2s1_rx", "int8", (1, 160, 2)),
        ("stm32f746", "i2s3_rx", "int32", (1, 131)),
        ("stm32f407", "adc1", "int16", (1, 1000)),
        ("stm32h563", "spi2_rx", "int8", (1, 1)),
    ],
)
def test_the_width_follows_the_input(board, source, dtype, shape, tmp_path):
    assert_matches(echo(tmp_path, dtype, *shape), board, input_source=source, vectors=2)


def test_no_sample_of_a_microphone_is_lost(tmp_path):
    """24 bits in 32, on the left channel, through the F4's 16-bit register. Each result is taken a frame late."""
    arenac.generate(echo(tmp_path, "int32", 1, 320), "stm32f407", tmp_path / "out", input_source="i2s2_rx")
    assert "each sample in 32 bits. The input gets only the left" in (tmp_path / "out/net.h").read_text()
    declarations = """
    static uint32_t sent, taken;
    static uint32_t sample(uint32_t time) { return time * 0x010203u << 8; }
    static void speak(uint32_t count)
    {
        for (; count != 0; count--) { arenac_model_feed_samples((uint32_t[]){sample(sent++), ~0u}, 2, 4); }
    }
    static int hears_the_next_frame(void)
    {
        int same = net_run() == ARENAC_OK;
        for (int i = 0; i < 320; i++) { same &= ((const uint32_t *)net_output(0))[i] == sample(taken++); }
        return same;
    }
    """
    body = """
    CHECK(net_init() == ARENAC_OK && net_capture_start() == ARENAC_OK);
    speak(320 + 100);
    for (int frame = 0; frame < 20; frame++) {
        speak(320);
        CHECK(hears_the_next_frame() && net_capture_overruns() == 0);
    }
    speak(2 * 320); /* the second of these finds both slots waiting */
    CHECK(net_capture_overruns() == 1 && hears_the_next_frame() && hears_the_next_frame() && !net_input_ready(0));
    taken += 320;
    speak(320);
    CHECK(hears_the_next_frame() && net_capture_status() == ARENAC_OK);
    """
    succeed(run_application(tmp_path / "out", body, "cflags=-O0", declarations=declarations))


def test_the_model_fails_without_each_part_of_a_capture(tmp_path):
    arenac.generate(echo(tmp_path, "int16", 1, 160), "stm32h743", tmp_path / "out", input_source="sai1_a")
    mutants = [
        ("capture", "invalidate_ring(capture, capture->ring, 2 * bytes", "under a dirty line"),
        ("capture", "invalidate_ring(capture, half, capture->half_ring_bytes", "FAILED"),
        ("stm32_stream", "HIGHEST_PRIORITY, item_bits", "gives 2 byte(s) for each request, and dma2 takes 1"),
        ("stm32_stream", "request_mux, channel->peripheral.request", "request 0 of the register at 0x40015820"),
    ]
    assert_each_is_caught(tmp_path / "out", mutants)


@pytest.mark.parametrize(
    ("source", "dtype", "shape", "options", "message"),
    [
        ("sai1_a", "int8", (1, 49, 10, 1), {}, "raw audio.* 10 values at each step.*front end"),
        ("sai1_a", "int16", (1, 49, 40), {"stream": 1}, "40 values at each step"),
        ("i2s2_rx", "int16", (1, 96, 3), {}, "up to 2 channels"),
        ("i2s2_rx", "uint8", (1, 160), {}, "samples are signed"),
        ("sai1_a", "float32", (1, 160), {}, "float32 1x160: DMA cannot convert.*integer input"),
        ("adc1", "float32", (1, 160), {}, "DMA cannot convert"),
        ("dcmi", "int8", (1, 640), {}, "pixels.*not height x width x channels"),
        ("dcmi", "int8", (1, 3, 32, 32), {}, "--bare-io"),
        ("dcmi", "float32", (1, 32, 32, 3), {}, "pixels are bytes.*arenac quantize"),
        ("sai1_a", "int16", (1, 16001), {}, "more factors"),
    ],
)
def test_a_source_that_cannot_be_the_input(source, dtype, shape, options, message, tmp_path):
    with pytest.raises(arenac.OptionError, match=message):
        arenac.analyze(echo(tmp_path, dtype, *shape), "stm32h743", input_source=source, **options)


def test_flat_features_are_told_by_their_zero_point(tmp_path):
    with pytest.raises(arenac.OptionError, match="its zero point is -128"):
        arenac.analyze(echo(tmp_path, "int8", 1, 1960, zero_point=-128), "stm32h743", input_source="sai1_a")
