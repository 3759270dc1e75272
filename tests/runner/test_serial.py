"""verify and run with --on serial, against the monitor in QEMU and on the PC."""

import json
import os
import random
import socket
import subprocess
import time

import numpy as np
import pytest

import arenac
from arenac.cli import main
from arenac.runner import link
from arenac.runner.monitor import HEADER, REPLY, Command, Outcome
from nets import Net
from serial_line import Noise, board_on_port, build_firmware, relay, terminal
from support import DIGITS, SANITIZERS, edit

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs pseudo-terminals")
SAMPLES = DIGITS.with_name("samples.npy")
PATIENT = {"timeout": 60}  # for a busy machine


@pytest.fixture(scope="module")
def in_qemu(tmp_path_factory):
    return build_firmware(tmp_path_factory.mktemp("qemu"), DIGITS, "qemu-m4")


@pytest.fixture(scope="module")
def on_pc(tmp_path_factory):
    return build_firmware(tmp_path_factory.mktemp("pc"), DIGITS, "host", f"cflags={SANITIZERS} -Werror")


def refusal(capsys, *words):
    assert main(["verify", *map(str, words)]) == 2
    return capsys.readouterr().err


def test_verify_matches_in_qemu_and_builds_nothing(in_qemu, capsys, monkeypatch, tmp_path):
    with board_on_port(in_qemu) as on:
        monkeypatch.setenv("PATH", "")
        words = ["--on", f"{on}:921600", "--timeout", "60", "--json-file", str(tmp_path / "r.json")]
        assert main(["verify", str(DIGITS), "--board", "qemu-m4", *words]) == 0
    text, report = capsys.readouterr().out, json.loads((tmp_path / "r.json").read_text())
    assert f"MATCH on {on}: every output equals the numpy reference on 4 test vectors" in text
    assert "cycles" in text.splitlines()[0]
    assert report["on"] == on
    assert [layer["operator"] for layer in report["profile"]][:2] == ["CONV_2D", "DEPTHWISE_CONV_2D"]


def test_run_gives_the_outputs_and_cycles_of_the_emulator(in_qemu):
    expected = arenac.run(DIGITS, "qemu-m4", SAMPLES)
    with socket.create_server(("127.0.0.1", 0)) as server, relay(in_qemu, lambda: server.accept()[0].detach()):
        on = f"serial:socket://127.0.0.1:{server.getsockname()[1]}"
        result = arenac.run(DIGITS, "qemu-m4", SAMPLES, on=on, labels=range(10), **PATIENT)
    assert np.array_equal(result.outputs, expected.outputs)
    assert (result.unit, result.accuracy.correct) == ("cycles", 10)
    instructions_per_tick = 40  # SysTick runs at 25 MHz, and QEMU at an instruction a nanosecond
    ticks = [layer.cost * instructions_per_tick for layer in result.profile]
    assert ticks == pytest.approx([layer.cost for layer in expected.profile], rel=0.05, abs=200)


@pytest.mark.slow
def test_a_bad_line_changes_no_result(in_qemu):
    down, up = Noise(1, period=250), Noise(2, period=250)
    with board_on_port(in_qemu, down, up) as on:
        verification = arenac.verify(DIGITS, "qemu-m4", SAMPLES, on=on, **PATIENT)
    assert verification, verification.message
    assert set(down.faults) == set(up.faults) == {"drop", "corrupt", "text"}
    assert "requests were repeated" in verification.notes[-1]


def test_long_ports_through_slots_on_a_bad_line(tmp_path):
    net = Net()
    a, b = net.input(1, 10, 10, 6), net.input(1, 10, 10, 6)
    total = net.add(a, b)
    model = net.save(tmp_path / "m.tflite", net.dequantize(net.pool(total)), net.conv(total, 4))
    firmware = build_firmware(tmp_path / "out", model, "stm32h743")
    with board_on_port(firmware, Noise(3, period=1500), Noise(4, period=1500)) as on:
        verification = arenac.verify(model, "stm32h743", on=on, vectors=3, **PATIENT)
    assert verification, verification.message


def test_a_lost_reply_does_not_run_the_model_twice(tmp_path):
    def spoil_input_in_each_run(folder):
        spoiling = "static int run(void) { int status = net_run(); *(char *)net_input(0) ^= 127; return status; }"
        edit(folder / "net_monitor.c", "static const char", f"{spoiling}\nstatic const char")
        edit(folder / "net_monitor.c", ".run = net_run", ".run = run")

    net = Net()
    model = net.save(tmp_path / "m.tflite", net.dense(net.input(1, 2), 8))
    firmware = build_firmware(tmp_path / "out", model, "host", change=spoil_input_in_each_run)
    lost = set()

    def lose_first_reply_to_each_run(data):
        if data[2:3] == bytes([Command.RUN | REPLY]) and data not in lost:
            lost.add(data)
            return b""
        return data

    with board_on_port(firmware, to_pc=lose_first_reply_to_each_run) as on:
        assert arenac.verify(model, "host", on=on, **PATIENT)
    assert lost


def test_wrong_firmware_is_a_mismatch(tmp_path):
    def sabotage(folder):
        edit(folder / "net_layers.c", ".average = false", ".average = true")

    with board_on_port(build_firmware(tmp_path, DIGITS, "host", change=sabotage)) as on:
        verification = arenac.verify(DIGITS, "host", on=on, **PATIENT)
    assert not verification
    assert "MISMATCH: element" in verification.message


def test_another_model_or_other_inputs_are_refused(in_qemu, capsys, tmp_path):
    net = Net()
    other = net.save(tmp_path / "other.tflite", net.dense(net.reshape(net.input(1, 8, 8, 1), 1, 64), 10))
    with board_on_port(in_qemu) as on:
        words = ["--board", "qemu-m4", "--on", on, "--timeout", 60]
        assert "holds another model" in refusal(capsys, other, *words)
        said = refusal(capsys, DIGITS, *words, "--input-frame", "16x12")
        assert "input 0 is int8 1x8x8x1 in the firmware" in said
        assert "but int8 1x12x16x1 here" in said
        assert "but uint8 1x8x8x1 here" in refusal(capsys, DIGITS, *words, "--input-unsigned")


def test_firmware_with_another_window_is_refused(capsys, tmp_path):
    with board_on_port(build_firmware(tmp_path, DIGITS, "host", input_frame="16x12")) as on:
        words = [DIGITS, "--board", "host", "--on", on, "--timeout", 60, "--input-frame", "16x12"]
        assert "another --input-window" in refusal(capsys, *words, "--input-window", "1,1")


def test_a_port_without_a_monitor(capsys):
    words = [DIGITS, "--board", "host", "--timeout", 0.3, "--on"]
    with terminal() as (_, port):
        start = time.monotonic()
        assert f"serial:{port} was silent for 0.3 s at 115200 baud" in refusal(capsys, *words, f"serial:{port}")
        assert time.monotonic() - start < 5
    assert "but no monitor answered" in refusal(capsys, *words, "serial:loop://")
    assert "/dev/ttyNoSuchPort: there is no such port" in refusal(capsys, *words, "SERIAL:/dev/ttyNoSuchPort")
    assert "cannot open" in refusal(capsys, *words, "serial:nothing://")
    assert "needs a port" in refusal(capsys, *words, "serial")


def _frames(data):
    return filter(None, map(link.decode, data.split(b"\x7e")))


@pytest.mark.slow
def test_a_run_that_never_ends(on_pc):
    def swallow_runs(data):
        return b"".join(link.encode(frame) for frame in _frames(data) if frame[1] != Command.RUN)

    with board_on_port(on_pc, swallow_runs) as on, pytest.raises(arenac.ToolError, match="did not end within 2 s"):
        arenac.verify(DIGITS, "host", on=on, timeout=2)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("runtime/monitor/arenac_monitor.c", "VERSION = 1", "VERSION = 2", "speaks protocol 2"),
        ("net.c", "ARENAC_RUNTIME_SYMBOL();", "return ARENAC_ERROR_NO_IMAGE;", "returned ARENAC_ERROR_NO_IMAGE"),
        ("runtime/monitor/arenac_monitor.c", "monitor->has_run = true", "monitor->is_started = false", "was reset"),
    ],
)
def test_what_the_firmware_reports(file, old, new, message, tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.dense(net.input(1, 2), 2))
    firmware = build_firmware(tmp_path / "out", model, "host", change=lambda folder: edit(folder / file, old, new))
    with board_on_port(firmware) as on, pytest.raises(arenac.ToolError, match=message):
        arenac.verify(model, "host", on=on, **PATIENT)


def test_the_monitor_stays_in_bounds_whatever_it_is_asked(on_pc):
    chance = random.Random(0)
    requests = [HEADER.pack(1, Command.START, 0, 0, 0, 0)]
    for tag in range(1, 3000):
        index, offset = chance.choice([0, 0, 1, 8, 9, 65535]), chance.choice([0, 9, 10, 11, 24, 63, 64, 65, 2**32 - 1])
        header = HEADER.pack(1, chance.randrange(7), tag, index, offset, chance.choice([0, 1, 256, 257, 65535]))
        requests.append(header + chance.randbytes(chance.choice([0, 1, 2, 64, 65, 256])))
    too_long = link.encode(HEADER.pack(1, Command.DESCRIBE, 0, 0, 0, 0) + bytes(257))
    stream = too_long + b"".join(chance.randbytes(chance.choice([0, 3, 400])) + link.encode(each) for each in requests)
    done = subprocess.run(on_pc, input=stream, capture_output=True)
    assert done.returncode == 0, done.stderr
    replies = [HEADER.unpack_from(frame) for frame in _frames(done.stdout)]
    assert [reply[2] for reply in replies] == list(range(3000))
    assert {reply[3] for reply in replies} == {Outcome.DONE, Outcome.BAD_REQUEST}


@pytest.mark.parametrize(
    ("text", "baud", "port"),
    [
        ("COM12", None, ("COM12", 115200)),
        ("COM3:921600", None, ("COM3", 921600)),
        ("/dev/ttyACM0", 9600, ("/dev/ttyACM0", 9600)),
        ("/dev/serial/by-path/usb-0:1:1.2", None, ("/dev/serial/by-path/usb-0:1:1.2", 115200)),
        ("socket://localhost:5555", None, ("socket://localhost:5555", 115200)),
    ],
)
def test_ports_as_people_name_them(text, baud, port):
    assert link.parse_port(text, baud) == link.SerialPort(*port)
