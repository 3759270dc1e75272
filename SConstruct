"""Generates, builds and tests the examples. arenac must be installed.

scons                     for the PC and for Arm       scons target=host    for the PC only
scons cmsis_nn=DIR        with your CMSIS-NN; by default, the copy that tools/test fetches
"""

import subprocess
import sys
from pathlib import Path

from SCons.Script import ARGUMENTS, Action, Alias, AlwaysBuild, Default, DefaultEnvironment, Exit

import arenac

DefaultEnvironment(tools=[])
targets = [ARGUMENTS["target"]] if "target" in ARGUMENTS else ["host", "arm"]
cmsis_nn = Path(ARGUMENTS.get("cmsis_nn", ".cache/cmsis-nn"))
output = Path(ARGUMENTS.get("output", "build/examples"))

MODELS = (".tflite", ".onnx")
EXAMPLES = {
    "digits_qemu_m4": {"board": "qemu-m4"},
    "digits_stm32h743": {"board": "stm32h743"},
    "stm32h743_cmsis_nn": {"board": "stm32h743", "cmsis_nn": cmsis_nn},
    "camera": {"board": "examples/camera/board.yaml"},
    "microphone": {"board": "examples/microphone/board.yaml"},
    "tiled_convolution": {"board": "examples/tiled_convolution/board.yaml"},
}

if not cmsis_nn.is_dir():
    print(f"error: {cmsis_nn} does not exist. Give cmsis_nn=DIR, or run tools/fetch_cmsis_nn.py", file=sys.stderr)
    Exit(2)


def build_and_test(target, source, env):
    name = str(target[0])
    options, folder, application = EXAMPLES[name], output / name, Path("examples", name, "main.c")
    model = next((path for path in Path("examples", name).glob("*") if path.suffix in MODELS), "example:digits")
    others = ",".join(str(path.resolve()) for path in Path("examples", name).glob("*.c") if path != application)
    arenac.generate(model, output=folder, **options)
    can_emulate = arenac.boards(options["board"])[0].qemu is not None
    for platform in targets:
        for program in [[], [f"app={application.resolve()}", f"extra={others}"]] if application.exists() else [[]]:
            goal = ["test"] if platform == "host" or can_emulate else []
            command = [sys.executable, "-m", "SCons", "-Q", "-s", "-j2", f"target={platform}", *program, *goal]
            if status := subprocess.run(command, cwd=folder).returncode:
                return status
    return 0


for example in EXAMPLES:
    Default(AlwaysBuild(Alias(example, [], Action(build_and_test, f"example {example}"))))
