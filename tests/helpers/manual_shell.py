"""Runs the manual's commands in a folder that holds stand-ins for a reader's files."""

import io
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from arenac.cli import main
from cube_projects import make_project
from nets_audio import AudioNet
from nets_state import StateNet
from serial_line import board_on_port, build_firmware
from support import DIGITS, ROOT, call, need_quantizers, need_tools, succeed

NOT_RUN = {
    r"python3 -m venv .*|\.venv/bin/pip install .*": "an install; test_project.py installs the wheel and runs it",
    r"pip install .*": "an install",
    r"sudo apt-get .*": "an install; .ci/run installs the same packages",
    r"micromamba create .*|export PATH=.*renode.*": "an install; .ci/run installs the same package",
    r"git clone .*": "a download; the tests' own copy of CMSIS-NN stands in",
    r"python train\.py": "needs TensorFlow, and replaces the bundled model",
    r"python export\.py": "needs PyTorch; the files that it writes are in tests/data/pytorch",
    r"tools/test.*|\.ci/run": "is what runs these tests",
    r"scons": "test_project.py runs it",
    r"python benchmarks/(ram|speed|stream)\.py .*": "test_benchmarks.py runs them on the bundled model",
    r"python tools/operators_page\.py": "rewrites the page; test_operators_page.py compares what it would write",
}
"""Any other command must run and succeed."""

CHANGED = {
    # What the reader fills in
    r"^\.venv/bin/": "",
    r"(?<=^arenac boards )(NAME|CHIP)$": "stm32h743",
    r"--cubeide PROJECT$": "--cubeide path/to/project",
    r"(?<=app=main\.c) \.\.\.$": "",
    r"^arenac analyze \.\.\.": "arenac analyze model.tflite --board stm32h743",
    r"^arenac (analyze --json|generate -o net)$": r"arenac \1 model.tflite --board stm32h743",
    # What would take long
    r"(?<=^arenac verify )convolution\.tflite": "example:digits",  # test_project.py runs that model's self-test
    r"(?<=^python benchmarks/sweep\.py --cmsis-nn CMSIS-NN) .*": " --board qemu-m4 --count 1",
    r"^python benchmarks/scale\.py": r"\g<0> dense --factor 0.01",
    r"--graphs \d+": "--graphs 1",
    r"--files \d+": "--files 4",
}

_ARM = ("arm-none-eabi-gcc", "qemu-system-arm")
_TOOLS = {r"qemu-|target=arm|^python ": _ARM, "--on renode": (*_ARM, "renode")}
_SHELL_PROGRAMS = {
    "cp": "cp",
    "python": shlex.quote(sys.executable),
    "scons": f"{shlex.quote(sys.executable)} -m SCons",
}


def furnish(folder, cmsis_nn):
    """Every model but the one for sound takes the bundled one's 8x8 pictures."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    make_project(folder / "path/to/project", "h7")
    links = {"CMSIS-NN": cmsis_nn, "path/to/CMSIS-NN": cmsis_nn, "benchmarks": ROOT / "benchmarks"}
    for name, target in (links | {"tests": ROOT / "tests"}).items():
        (folder / name).symlink_to(target)

    shutil.copy(DIGITS, folder / "model.tflite")
    net = StateNet()
    sequence = net.lstm(net.reshape(net.source((1, 8, 8, 1), "int8"), 1, 8, 8), 4)
    shutil.copy(
        net.save(folder / "lstm.tflite", net.dense(net.reshape(sequence, 1, 32), 10)), folder / "wake_word.tflite"
    )

    audio = AudioNet()
    frame = audio.source((1, 480), "int16", 15)
    audio.save(folder / "features.tflite", *audio.signal("Rfft", [frame], ((1, 514), "int16"), fft_length=512))
    soundfile.write(folder / "speech.wav", np.sin(np.arange(1600)) / 2, 16000)

    samples = np.load(DIGITS.with_name("samples.npy"))
    for name, array in {"x": samples, "frames": samples, "y": np.arange(10)}.items():
        np.save(folder / f"{name}.npy", array)
    (folder / "pictures").mkdir()
    for digit, sample in enumerate(samples):
        Image.fromarray((sample[..., 0].astype(int) + 128).astype(np.uint8)).save(folder / f"pictures/{digit}.png")


class Shell:
    """It works in the current directory. arenac runs in this process, which saves its start each time."""

    def __init__(self, folder):
        self._folder = folder

    def run(self, command):
        """Returns what the command printed."""
        if any(re.fullmatch(pattern, command) for pattern in NOT_RUN):
            return ""
        for pattern, replacement in CHANGED.items():
            command = re.sub(pattern, replacement, command)
        for pattern, tools in _TOOLS.items():
            need_tools(*tools if re.search(pattern, command) else ())
        if command.startswith("arenac quantize"):
            need_quantizers()
        program, _, rest = command.partition(" ")
        if program == "arenac":
            return self._arenac(rest)
        if program == "cd":
            os.chdir(rest)
            return ""
        assert program in _SHELL_PROGRAMS, f"no way to run {command!r}: add one, or list it in NOT_RUN"
        return succeed(call("sh", "-c", f"{_SHELL_PROGRAMS[program]} {rest}"))

    def _arenac(self, arguments):
        arguments, _, file = arguments.partition(" > ")
        printed, complaints = io.StringIO(), io.StringIO()
        with ExitStack() as stack, redirect_stdout(printed), redirect_stderr(complaints):
            if "serial:" in arguments:
                arguments = re.sub(r"serial:[^:\s]+", stack.enter_context(board_on_port(self._firmware)), arguments)
            status = main(shlex.split(arguments))
        assert status == 0, f"arenac {arguments}\n{printed.getvalue()}{complaints.getvalue()}"
        if file:
            Path(file).write_text(printed.getvalue())
        return printed.getvalue()

    @cached_property
    def _firmware(self):
        return build_firmware(self._folder / "firmware", DIGITS, "host")
