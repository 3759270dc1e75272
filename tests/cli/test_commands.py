"""The command line, as a user meets it."""

import json
import os

import numpy as np
import pytest

import arenac
from arenac.cli import main
from arenac.runner import venue
from nets import Net
from support import DIGITS, assert_matches, edit, scons, succeed

SAMPLES = DIGITS.with_name("samples.npy")


@pytest.fixture
def command(capsys):
    def call(*words, status=0):
        assert main([str(word) for word in words]) == status
        captured = capsys.readouterr()
        return captured.err if status == 2 else captured.out

    return call


def test_analyze(command):
    text = command("analyze", DIGITS, "--board", "stm32h743")
    first_layer = next(line for line in text.splitlines() if line.startswith("0  CONV_2D")).split()
    assert {"1x8x8x1", "1x8x8x16", "9,216", "d2+0x0000", "1,024"} <= set(first_layer)
    assert "0x24000000" in text
    assert json.loads(command("analyze", DIGITS, "--board", "host", "--json")) == arenac.analyze(DIGITS, "host")


def test_boards(command):
    assert "stm32f407" in command("boards")
    assert "RAM_D2" in command("boards", "stm32h743")


def test_verify_names_the_first_layer_that_differs(command, monkeypatch):
    assert "MATCH on host" in command("verify", DIGITS, "--board", "host")
    render = venue.project_files

    def sabotage(compilation):
        files = render(compilation)
        return files | {"net_layers.c": files["net_layers.c"].replace(".average = false", ".average = true")}

    monkeypatch.setattr(venue, "project_files", sabotage)
    assert "first layer that differs is layer 3, MAX_POOL_2D" in command("verify", DIGITS, "--board", "host", status=1)


def test_the_self_test_can_fail(tmp_path):
    arenac.generate(DIGITS, "host", tmp_path)
    edit(tmp_path / "net_layers.c", ".average = false", ".average = true")
    assert "layer 3 MAX_POOL_2D is the first that differs" in scons(tmp_path, "test").stdout
    done = scons(tmp_path, "test", "trace=0")
    assert done.returncode != 0
    assert "an output differs" in done.stdout


def test_run_in_qemu_counts_instructions(command, arm):
    text = command("run", DIGITS, "--board", "qemu-m4", "--input", SAMPLES)
    assert "(largest at 7)" in text.splitlines()[7]
    total = next(line for line in text.splitlines() if "total" in line).split()
    macs, instructions = (int(word.replace(",", "")) for word in total[1:])
    assert macs / 2 < instructions < 20 * macs  # SMLAD does two


def test_run_takes_real_values_and_raw_bytes(command, tmp_path):
    samples = np.load(SAMPLES)
    np.save(tmp_path / "real.npy", (samples.reshape(10, 64).astype(float) + 128) / 255)
    (tmp_path / "raw.bin").write_bytes(samples.tobytes())
    files = ([SAMPLES], [tmp_path / "real.npy"], [tmp_path / "raw.bin", "--values", "quantized"])
    outputs = [json.loads(command("run", DIGITS, "--board", "host", "--json", "--input", *f))["outputs"] for f in files]
    assert outputs[0] == outputs[1] == outputs[2]


@pytest.mark.parametrize(
    ("array", "message"),
    [(np.zeros((4, 16), np.int8), "is 4x16"), (np.full(64, 200, np.uint8), "holds 200"), (np.full(64, np.nan), "NaN")],
)
def test_run_refuses_data_that_would_mislead(array, message):
    with pytest.raises(arenac.ArenacError, match=message):
        arenac.run(DIGITS, "host", array)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--ram", "lots"], "--ram: 'lots' is not a size"),
        (["--optimize", "fast"], "--optimize: input should be 'balanced'"),
        (["--name", "string"], "clash"),
        (["--input-dma", "dma3:0"], "no controller 'dma3'"),
        (["--input-dma", "dma1:8"], "streams 0 to 7"),
        (["--mpu-region", "16"], "Start at 15"),
        (["--on", "qemu"], "QEMU has no model of stm32h743"),
    ],
)
def test_bad_options(words, message, command):
    assert message in command("verify", DIGITS, "--board", "stm32h743", *words, status=2)


@pytest.mark.parametrize(
    ("board", "package"), [("host", "apt install gcc"), ("qemu-m4", "apt install qemu-system-arm")]
)
def test_a_missing_tool_is_named(board, package, command, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert package in command("verify", DIGITS, "--board", board, status=2)
    command("generate", DIGITS, "--board", "qemu-m4", "-o", tmp_path / "out")
    assert "apt install gcc-arm-none-eabi" in scons(tmp_path / "out", "target=arm", env=dict(os.environ)).stdout


@pytest.mark.slow
def test_names_stay_text(arm, tmp_path):
    net = Net()
    output = net.dense(net.input(1, 4, name='*/ #error "/*" ??/\n$x {{ 名 }}\\'), 2)
    output.name = "*/ */\0\u202e"
    board, out = tmp_path / "b.yaml", tmp_path / "my $dir #1 项目"
    board.write_text("extends: stm32h743\nname: '*/ ASSERT(0, x)'")
    assert_matches(net.save(tmp_path / "a $b.tflite", output), board, name="3 wake-word", output=out)
    succeed(scons(out, "target=arm", "cflags=-Werror"))
    assert "int net_3_wake_word_run(void);" in (out / "net_3_wake_word.h").read_text(encoding="utf-8")
