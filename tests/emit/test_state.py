"""State through the tools and the C API."""

import json
import os

import numpy as np
import pytest

import arenac
from arenac.cli import main
from nets_state import StateNet
from sequences import assert_same_sequence, micro_sequence
from serial_line import board_on_port, build_firmware
from support import EXTERNAL, assert_matches, edit, scons, succeed

APPLICATION = """
#include <string.h>
#include "harness.h"
#include "net.h"
#include "platform.h"
#define CHECK(condition) do { if (!(condition)) { platform_print(#condition); return 1; } } while (0)

static int gives(int vector)
{
#ifdef NET_WORK_ARENA_COUNT
    for (int i = 0; i < NET_WORK_ARENA_COUNT; i++) {
        memset(net_work_arena(i), 0x77, net_work_arena_bytes(i));
    }
#endif
    memcpy(net_input(0), golden_vectors[vector].inputs[0], NET_INPUT_0_BYTES);
    return net_run() == ARENAC_OK && golden_output_agrees(vector, 0, net_output(0));
}

int main(void)
{
    PREPARE;
    CHECK(net_reset() == ARENAC_ERROR_ORDER);
    CHECK(net_init() == ARENAC_OK && gives(0) && gives(1) && gives(2));
    CHECK(!gives(0));
    CHECK(net_reset() == ARENAC_OK);
    CHECK(gives(0) && gives(1));
    CHECK(net_self_test() == ARENAC_OK && gives(0));
    CHECK(net_init() == ARENAC_OK && gives(0));
    return 0;
}
"""
PREPARATIONS = {
    "caller": "static uint8_t arena[4096] __attribute__((aligned(16))); net_set_work_arena(0, arena, sizeof arena)",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """An LSTM, an SVDF, and a variable that adds the last run's result."""
    net = StateNet(7)
    steps = net.lstm(net.source((1, 6, 10), "int8"), 12)
    result = net.svdf(net.reshape(steps, 1, 72), 16, 2, 4, "int16")
    handle = net.handle("last")
    output = net.add(result, net.read(handle, result))
    net.assign(handle, result)
    return net.save(tmp_path_factory.mktemp("state") / "m.tflite", output)


@pytest.fixture(scope="module")
def samples():
    """More than a batch of the runner."""
    return np.random.default_rng(0).integers(-128, 128, (300, 1, 6, 10), np.int8)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "options"),
    [
        ("qemu-m4", {"step_cycles": 2000}),
        ("host", {"arena": "caller"}),
        ("host", {"arena": "shared", "guards": True, "log": True}),
        ("stm32h743", {}),
    ],
)
def test_reset_from_an_application(board, options, model, arm, tmp_path):
    arenac.generate(model, board, tmp_path, self_test=True, **options)
    (tmp_path / "main.c").write_text(APPLICATION.replace("PREPARE;", f"{PREPARATIONS.get(options.get('arena'), '')};"))
    target = "target=arm" if board == "qemu-m4" else "target=host"
    succeed(scons(tmp_path, "app=main.c", "extra=test/golden.c", "test", target, "cflags=-Werror"))


@pytest.mark.parametrize("reset_state", [False, True])
def test_every_pass_of_the_harness_starts_anew(reset_state, model):
    options = {"place": ["weights=qspi", "activations=sdram"], "weights": "stream", "weight_slice": 256}
    assert "8 policies" in assert_matches(model, EXTERNAL, reset_state=reset_state, **options).message


@pytest.mark.slow
def test_run_is_one_sequence_unless_asked(model, samples):
    result = arenac.run(model, "host", samples, lstm_state="keep")
    assert_same_sequence(result.outputs, micro_sequence(model, [[each] for each in samples], 1))
    assert "--reset-state" in result.notes[-1]
    apart = arenac.run(model, "host", samples[:5], reset_state=True)
    assert_same_sequence(apart.outputs, [next(micro_sequence(model, [[each]], 1)) for each in samples[:5]])


def test_a_golden_file_knows_how_it_was_recorded(model, tmp_path, capsys):
    def verify(*words):
        return main(["verify", str(model), "--board", "host", *map(str, words)])

    assert (
        verify("--record", tmp_path / "apart.npz", "--reset-state") == verify("--golden", tmp_path / "apart.npz") == 0
    )
    assert capsys.readouterr().out.count("reset before each sample") == 2
    assert json.loads(np.load(tmp_path / "apart.npz")["arenac_golden.json"])["reset_state"]
    assert verify("--record", tmp_path / "sequence.npz") == 0
    assert verify("--golden", tmp_path / "sequence.npz", "--reset-state") == 2
    assert "recorded as one sequence" in capsys.readouterr().err


def test_the_self_test_notices_a_state_that_is_lost(model, tmp_path):
    arenac.generate(model, "host", tmp_path)
    edit(tmp_path / "net.c", "int net_run(void)\n{", "int net_run(void)\n{\n    net_reset();")
    assert "a layer differs from the reference, on vector 1" in scons(tmp_path, "test").stdout


@pytest.mark.skipif(os.name == "nt", reason="needs pseudo-terminals")
def test_on_a_serial_line(model, tmp_path):
    firmware = build_firmware(tmp_path, model, "host")
    for reset_state in (False, True):
        with board_on_port(firmware) as on:
            for _ in range(2):
                assert_matches(model, "host", on=on, reset_state=reset_state, timeout=60)
