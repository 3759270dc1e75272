"""Under the flags that an IDE offers, the code is right or the build stops with the reason."""

import json
import random
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest

import arenac
from arenac.compiler import compile_model
from arenac.emit import project_files
from arenac.runner import execute
from nets import Net
from nets_weighted import LAYERS, TypedNet
from quick_build import quick_build
from support import DIGITS, EXHAUSTIVE, call, need_tools, succeed

LEVELS = ["-O0", "-Og", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Ofast"]
FLAGS = [
    *("-fstack-protector-all", "-mno-unaligned-access", "-fsigned-char", "-fno-strict-aliasing", "-fno-builtin"),
    *("-fno-inline", "-fno-omit-frame-pointer", "-fwrapv", "-std=gnu11", "-g3", "-fstack-usage"),
]
ONLY_GCC = ["-flto", "-fno-short-enums", "-fsingle-precision-constant"]
BOARDS = ["qemu-m4", "qemu-m7", "qemu-m55", "qemu-m0plus"]


def int8_model(path):
    """Every kind of routine in assembly, on pixels that are whole words and on pixels that are not."""
    net, outputs = Net(1), []
    for channels in (3, 6, 8):
        x = net.conv(net.input(1, 6, 7, channels), channels)
        x = net.add(x, net.conv(net.depthwise(net.depthwise(x), size=(2, 4)), channels, (1, 1)))
        x = net.pad(net.pool(net.pool(x, "MAX", stride=(1, 1)), "AVERAGE"), [(0, 0), (1, 0), (0, 1), (1, 2)])
        outputs.append(net.softmax(net.dense(net.reshape(x, 1, int(np.prod(x.shape))), 5)))
    return net.save(path, *outputs)


def mixed_model(path):
    net = TypedNet(2)
    outputs = []
    for layer, net.format in (("conv", "int16"), ("depthwise", "uint8"), ("dense", "float32"), ("matmul", "int8")):
        outputs.append(LAYERS[layer][0](net))
    outputs.append(net.dense(net.quantize(net.input(1, 301, type="float32")), 3))
    return net.save(path, *outputs)


def verify(model, board, compiler, flags, **options):
    need_tools(compiler, "arm-none-eabi-gcc", "qemu-system-arm")
    with patch.object(execute, "build", partial(quick_build, cflags=flags, compiler=compiler)):
        verification = arenac.verify(model, board, **options)
    assert verification, verification.message


def sample():
    """The flags that once did harm on each core, and seeded mixtures. ARENAC_EXHAUSTIVE draws many more."""
    dice, known = random.Random(0), ["-fstack-protector-all", "-mno-unaligned-access"]
    cases = [(int8_model, board, "gcc", ["-O2", *known]) for board in BOARDS]
    cases += [(mixed_model, "qemu-m7", "gcc", ["-Ofast", *known]), (int8_model, "qemu-m4", "clang", ["-O0", *known])]
    for number in range(60 if EXHAUSTIVE else 4):
        compiler = ("gcc", "clang")[number % 2]
        level = dice.choice(LEVELS if compiler == "gcc" else LEVELS[:-1])
        flags = dice.sample(FLAGS + ONLY_GCC * (compiler == "gcc"), 4)
        cases.append((dice.choice([int8_model, mixed_model]), dice.choice(BOARDS), compiler, [level, *flags]))
    return [pytest.param(*case, id=" ".join([case[0].__name__, *case[1:3], *case[3]])) for case in cases]


@pytest.mark.parametrize(("make", "board", "compiler", "flags"), sample())
def test_outputs_are_equal(make, board, compiler, flags, tmp_path):
    verify(make(tmp_path / "m.tflite"), board, compiler, flags, vectors=2)


def test_fast_math_does_not_move_a_rounding(tmp_path):
    net = Net()
    scale = np.float32(0.0371)
    halves = ((np.arange(-120, 120) + np.float32(0.5)) * scale).astype(np.float32)
    near = np.concatenate([np.nextafter(halves, -9), halves, np.nextafter(halves, 9), [np.nan]]).astype(np.float32)
    path = net.save(
        tmp_path / "m.tflite", net.quantize(net.input(near.size, type="float32"), scale=scale, zero_point=0)
    )
    verify(path, "qemu-m4", "gcc", ["-Ofast"], inputs=[near])
    with pytest.raises(AssertionError, match="-ffast-math change"):
        verify(path, "qemu-m4", "clang", ["-Ofast"], inputs=[near])


@pytest.mark.parametrize(
    ("board", "flags", "words"),
    [
        ("qemu-m55", ["-mcpu=cortex-m55", "-mfloat-abi=soft"], "-mfloat-abi=soft"),
        ("qemu-m4", ["-mcpu=cortex-m3"], "-mcpu=cortex-m4"),
        ("qemu-m4", ["-mcpu=cortex-m4", "-fpack-struct"], "drop_fpack_struct"),
    ],
)
def test_the_build_stops_and_names_the_flag(board, flags, words, arm, tmp_path):
    arenac.generate(DIGITS, board, tmp_path)
    command = ["arm-none-eabi-gcc", "-mthumb", *flags, "-I.", "-Iruntime", "-fsyntax-only", "net_assembly.c"]
    done = call(*command, cwd=tmp_path)
    assert done.returncode and words in done.stdout
    assert call(*command, "-DARENAC_NO_ASSEMBLY", cwd=tmp_path).returncode == ("-fpack-struct" in flags)


MEASURING = """
#include "net.h"
#include "platform.h"
int main(void)
{
    volatile uint32_t *top;
    uint32_t bytes = 3000;
    net_init();
    __asm volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= 750; i++) { top[-i] = 0xDEADBEEF; }
    net_run();
    while (top[-(int)bytes / 4] == 0xDEADBEEF) { bytes -= 4; }
    return !platform_write(&bytes, sizeof bytes);
}
"""


def deep_model(path):
    net = Net(3)
    x = net.input(1, 10, 6, 3)
    for channels in range(4, 24):
        x = net.depthwise(net.conv(x, channels))
    return net.save(path, x)


@pytest.mark.slow
@pytest.mark.parametrize("make", [deep_model, mixed_model])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_stated_stack_holds_in_a_debug_build(make, compiler, arm, tmp_path):
    need_tools(compiler)
    compilation = compile_model(make(tmp_path / "m.tflite"), "qemu-m4", {"stack": 0, "optimize": "ram"})
    for path, content in project_files(compilation).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    (tmp_path / "test/measuring.c").write_text(MEASURING + "void net_trace(void) {}\n")
    manifest = json.loads((tmp_path / "net.json").read_text())
    manifest["self_test"]["sources"] = []
    (tmp_path / "net.json").write_text(json.dumps(manifest))
    program = quick_build(compilation, tmp_path, "arm", "measuring", ["-O0", "-fstack-protector-all"], compiler)
    succeed(call("qemu-system-arm", *manifest["self_test"]["qemu"], program, cwd=tmp_path))
    assert 200 < int.from_bytes((tmp_path / "results.bin").read_bytes(), "little") <= compilation.budget.model_stack
