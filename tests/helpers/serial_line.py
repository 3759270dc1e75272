"""Firmware with the monitor, and a line to it that can be made to misbehave."""

import json
import os
import random
import select
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager

import arenac
from support import ROOT, need_tools, scons, succeed


def build_firmware(folder, model, board, *settings, change=lambda folder: None, **options):
    """Returns the command that runs it, with its UART on the standard input and output."""
    on_arm = board.startswith("qemu")
    if on_arm:
        need_tools("arm-none-eabi-gcc", "qemu-system-arm")
    arenac.generate(model, board, folder, monitor=True, **options)
    change(folder)
    (folder / "main.c").write_bytes((ROOT / "tests" / "helpers" / "monitor_firmware.c").read_bytes())
    succeed(scons(folder, f"target={'arm' if on_arm else 'host'}", "app=main.c", "cflags=-Werror", *settings))
    if not on_arm:
        return [folder / "build/host-app/app"]
    words = json.loads((folder / "net.json").read_text())["self_test"]["qemu"]
    words[words.index("-serial") + 1] = "stdio"
    return ["qemu-system-arm", *words, folder / "build/arm-app/app.elf"]


class Noise:
    """Drops and corrupts bytes, and puts a log line between them, each about once in `period` bytes."""

    def __init__(self, seed, period):
        self.random, self.period, self.faults = random.Random(seed), period, Counter()

    def __call__(self, data):
        passed = bytearray()
        for byte in data:
            fault = {0: "drop", 1: "corrupt", 2: "text"}.get(self.random.randrange(self.period))
            self.faults.update([fault] if fault else [])
            passed += b"adc ~ {42}\r\n" if fault == "text" else b""
            passed += b"" if fault == "drop" else bytes([byte ^ (self.random.randrange(1, 256) * (fault == "corrupt"))])
        return bytes(passed)


@contextmanager
def terminal():
    """Yields a pseudo-terminal's far end, and the name of its port."""
    import tty

    far, near = os.openpty()
    tty.setraw(near)
    try:
        yield far, os.ttyname(near)
    finally:
        os.close(far)
        os.close(near)


@contextmanager
def relay(command, connect, to_board=bytes, to_pc=bytes):
    """Runs the firmware, and passes bytes between it and the descriptor that connect() returns."""
    stop = threading.Event()

    def pass_bytes(board):
        pc = connect()
        routes = {pc: (to_board, board.stdin.fileno()), board.stdout.fileno(): (to_pc, pc)}
        while not stop.is_set():
            for source in select.select(routes, [], [], 0.05)[0]:
                if not (data := os.read(source, 4096)):
                    return
                change, destination = routes[source]
                os.write(destination, change(data))

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as board:
        thread = threading.Thread(target=pass_bytes, args=[board], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(5)
            board.kill()


@contextmanager
def board_on_port(command, to_board=bytes, to_pc=bytes):
    """Yields the value for --on."""
    with terminal() as (far, port), relay(command, lambda: far, to_board, to_pc):
        yield f"serial:{port}"
