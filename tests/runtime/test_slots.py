"""Slots, DMA and cache calls, on the model of the hardware."""

import pytest

import arenac
from nets import Net
from support import DIGITS, SANITIZERS, assert_matches, run_application, scons, succeed


@pytest.fixture
def project(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    return tmp_path


@pytest.mark.parametrize("board", ["stm32h743", "stm32f746", "stm32f407"])
def test_self_test_is_clean(board, tmp_path):
    arenac.generate(DIGITS, board, tmp_path)
    assert "through the DMA slots" in succeed(scons(tmp_path, "test", f"cflags=-O1 -Werror {SANITIZERS}"))
    assert ("arenac_cache_" in (tmp_path / "net_slots.c").read_text()) == (board != "stm32f407")


def test_ports_queue_on_one_channel(tmp_path):
    net = Net()
    a, b = net.input(1, 37), net.input(1, 37)
    model = net.save(tmp_path / "m.tflite", net.add(a, b), net.dense(b, 3))
    assert_matches(model, "stm32h743", input_dma="DMA1_Stream2", output_dma="dma1:2")


def test_misuse_gives_named_errors(project):
    body = """
    static int8_t source[NET_INPUT_0_BYTES + 1], sink[64] __attribute__((aligned(32)));
    void *simple = net_input(0);
    CHECK(net_run() == ARENAC_ERROR_ORDER);
    CHECK(net_init() == ARENAC_OK);
    CHECK(net_input(0) == simple && net_input(1) == NULL && net_output(-1) == NULL);
    CHECK(net_input_submit(1, ARENAC_CPU) == ARENAC_ERROR_INDEX);
    CHECK(net_input_submit(0, ARENAC_CPU) == ARENAC_ERROR_ORDER);
    CHECK(net_input_fetch(0, source) == ARENAC_ERROR_ORDER);
    CHECK(net_output_acquire(0, ARENAC_CPU) == NULL && net_output_release(0) == ARENAC_ERROR_ORDER);

    void *first = net_input_acquire(0), *second = net_input_acquire(0);
    CHECK(first != NULL && second != NULL && first != second && net_input_acquire(0) == NULL);
    CHECK(net_run() == ARENAC_ERROR_NO_INPUT);
    CHECK(net_input_fetch(0, source + 1) == ARENAC_OK && net_input_fetch(0, source) == ARENAC_ERROR_ORDER);
    CHECK(net_input_submit(0, ARENAC_CPU) == ARENAC_OK);
    CHECK(net_input_submit(0, ARENAC_CPU) == ARENAC_ERROR_ORDER && net_input_submit(0, ARENAC_DMA) == ARENAC_OK);

    CHECK(net_run() == ARENAC_OK && net_output_acquire(0, ARENAC_CPU) == net_output(0));
    CHECK(net_output_drain(0, sink, sizeof sink) == ARENAC_ERROR_ORDER);
    CHECK(net_run() == ARENAC_OK && net_output_acquire(0, ARENAC_DMA) == net_output(0));
    CHECK(net_output_drain(0, sink, NET_OUTPUT_0_BYTES) == ARENAC_ERROR_BUFFER);
    CHECK(net_output_drain(0, sink + 4, 60) == ARENAC_ERROR_BUFFER);
    CHECK(net_run() == ARENAC_ERROR_NO_INPUT);
    CHECK(net_input(0) == simple && net_run() == ARENAC_ERROR_NO_SLOT);
    CHECK(net_output_release(0) == ARENAC_OK && net_run() == ARENAC_OK);
    """
    succeed(run_application(project, body))


def test_dma_faults_give_named_errors_and_the_slot_can_be_filled_again(project):
    body = """
    static int8_t source[64], in_dtcm[64] __attribute__((aligned(32)));
    arenac_model_map("in_dtcm", in_dtcm, 64, 32, "dtcm");
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_FAILS, 1);
    CHECK(net_init() == ARENAC_OK && net_input_acquire(0) != NULL);
    CHECK(net_input_fetch(0, in_dtcm) == ARENAC_ERROR_UNREACHABLE);
    CHECK(net_input_fetch(0, source) == ARENAC_OK && net_input_submit(0, ARENAC_DMA) == ARENAC_ERROR_BUS);
    CHECK(net_run() == ARENAC_ERROR_NO_INPUT);
    CHECK(net_input_submit(0, ARENAC_CPU) == ARENAC_OK && net_run() == ARENAC_OK);

    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_HANGS, 1);
    CHECK(net_init() == ARENAC_OK && net_input_acquire(0) != NULL);
    CHECK(net_input_fetch(0, source) == ARENAC_OK && net_input_submit(0, ARENAC_DMA) == ARENAC_ERROR_TIMEOUT);
    """
    succeed(run_application(project, body, "cflags=-DARENAC_DMA_POLL_LIMIT=1000u"))
