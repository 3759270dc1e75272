"""The generated C against the numpy reference, on random layers and graphs."""

import json
import re
from itertools import cycle, product

import numpy as np
import pytest

import arenac
from arenac.support import resources
from nets import FAMILIES, Net, layer_zoo, tangled_graph
from support import EXHAUSTIVE, SANITIZERS, TIMES, assert_matches, call, need_tools, scons, succeed

INSTRUCTION_SETS = ("qemu-m0plus", "qemu-m4", "qemu-m55")
FLAGS = ("-O0", "-Os -flto", "-O3 -fno-omit-frame-pointer", "-DARENAC_NO_ASSEMBLY")
FLAGS_AND_BOARDS = list(product(FLAGS, INSTRUCTION_SETS))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "optimize"),
    [
        *((board, "balanced") for board in ("host", "qemu-m0plus", "qemu-m4", "qemu-m7", "qemu-m55")),
        *(("qemu-m4", optimize) for optimize in ("ram", "flash", "speed")),
        *(("qemu-m0plus", optimize) for optimize in ("flash", "speed")),
    ],
)
def test_random_layers(board, optimize, tmp_path):
    seed = sum((board + optimize).encode())
    families = [*FAMILIES, "conv", "conv", "depthwise", "dense", "wide"]
    options = {"optimize": optimize} | ({"ram": "1G"} if optimize == "balanced" else {})  # whole layers
    assert_matches(layer_zoo(tmp_path / "zoo.tflite", families, 2 * TIMES, seed), board, vectors=2, **options)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m4", "qemu-m55"])
def test_random_layers_with_cmsis_nn(board, cmsis_nn, tmp_path):
    assert_matches(layer_zoo(tmp_path / "zoo.tflite", FAMILIES, 3 * TIMES, seed=7), board, cmsis_nn=cmsis_nn, vectors=2)


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs(seed, tmp_path):
    assert_matches(tangled_graph(tmp_path / "graph.tflite", seed), ["host", "stm32h743", "stm32f407"][seed % 3])


@pytest.mark.slow
@pytest.mark.parametrize("board", INSTRUCTION_SETS)
def test_portable_twins_read_the_weights_packed_for_the_assembly(board, tmp_path):
    model = layer_zoo(tmp_path / "zoo.tflite", [*FAMILIES, "wide"], 3 * TIMES, seed=1)
    arenac.generate(model, board, tmp_path / "out", optimize="speed")
    assert "passed" in succeed(scons(tmp_path / "out", "test", f"cflags=-O1 -Werror {SANITIZERS}"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "board"), FLAGS_AND_BOARDS if EXHAUSTIVE else list(zip(FLAGS, cycle(INSTRUCTION_SETS[::-1])))
)
def test_any_compiler_flags(board, flags, arm, tmp_path):
    arenac.generate(layer_zoo(tmp_path / "zoo.tflite", FAMILIES, 2, seed=2), board, tmp_path / "out")
    assert "passed" in succeed(scons(tmp_path / "out", "target=arm", "test", f"cflags={flags} -Werror"))


@pytest.mark.slow
@pytest.mark.parametrize("board", ["stm32h743", "qemu-m0plus", "qemu-m55"])
def test_clang_takes_the_assembly_and_the_header_is_cpp(board, arm, tmp_path):
    need_tools("clang", "g++")
    out = tmp_path / "out"
    arenac.generate(layer_zoo(tmp_path / "zoo.tflite", FAMILIES, 2, seed=3), board, out)
    manifest = json.loads((out / "net.json").read_text())
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-I.", "-Iruntime", "-c"]
    header = next(
        word
        for word in call("arm-none-eabi-gcc", "-xc", "-M", "-include", "string.h", "/dev/null").stdout.split()
        if word.endswith("/string.h")
    )
    for_arm = [
        "--target=arm-none-eabi",
        *manifest["self_test"]["cpu_flags"],
        "-isystem",
        header.removesuffix("/string.h"),
    ]
    for target in (for_arm, []):
        succeed(call("clang", "-std=c99", *target, *strict, *manifest["sources"], cwd=out))
    succeed(call("g++", "-xc++", *strict, "net.h", cwd=out))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_every_kernel_compiles_without_a_warning(compiler):
    need_tools(compiler)
    sources = [path.name for path in (resources.RUNTIME / "kernels").glob("*.c")]
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-I..", "-fsyntax-only"]
    succeed(call(compiler, *strict, *sources, cwd=resources.RUNTIME / "kernels"))


@pytest.mark.parametrize("board", INSTRUCTION_SETS)
def test_sizes_beyond_the_offsets_that_one_instruction_holds(board, tmp_path):
    net = Net(4)
    outputs = [
        net.conv(net.input(1, 3, 3, 5), 1501, size=(1, 1)),
        net.conv(net.input(1, 3, 4, 1203), 3, stride=(1, 4)),
        net.conv(net.input(1, 4, 4, 300), 4, style="extreme"),
        net.depthwise(net.input(1, 25, 25, 6), size=(25, 23), padding="VALID"),
        net.depthwise(net.input(1, 2, 2, 5), multiplier=1400, size=(2, 1)),
        net.dense(net.input(1, 40001), 3),
        net.softmax(net.input(2, 5000, scale=1e-4)),
    ]
    assert_matches(net.save(tmp_path / "large.tflite", *outputs), board, vectors=2)


@pytest.mark.parametrize("board", [*INSTRUCTION_SETS, "qemu-m7"])
def test_layers_with_fewer_channels_than_a_block(board, tmp_path):
    net = Net(6)
    shapes = [(channels, style) for channels in (1, 2, 3) for style in ("usual", "extreme")]
    outputs = [net.conv(net.input(1, 5, 7, 6), channels, style=style) for channels, style in shapes]
    outputs += [net.dense(net.input(1, 150), channels, style=style) for channels, style in shapes]
    assert_matches(net.save(tmp_path / "narrow.tflite", *outputs), board, vectors=2)


@pytest.mark.parametrize("board", INSTRUCTION_SETS)
def test_averages_by_a_reciprocal_round_as_a_division_does(board, tmp_path):
    net = Net(7)
    x = net.input(1, 18, 18, 13)
    outputs = [net.pool(x, "AVERAGE", size, (1, 1), "SAME") for size in ((1, 2), (2, 3), (15, 17), (16, 16), (17, 17))]
    assert_matches(net.save(tmp_path / "means.tflite", *outputs), board, vectors=4)


@pytest.mark.slow
@pytest.mark.parametrize("board", INSTRUCTION_SETS)
def test_inner_loops_suit_a_cache_of_about_a_kilobyte(board, arm, tmp_path):
    model = layer_zoo(tmp_path / "zoo.tflite", ["wide", "dense"], 12, seed=8)
    arenac.generate(model, board, tmp_path / "out", optimize="speed")
    flags = json.loads((tmp_path / "out/net.json").read_text())["self_test"]["cpu_flags"]
    succeed(call("arm-none-eabi-gcc", *flags, "-Iruntime", "-c", "net_assembly.c", cwd=tmp_path / "out"))
    listing = succeed(call("arm-none-eabi-objdump", "-d", "net_assembly.o", cwd=tmp_path / "out"))
    jumps = re.findall(r"^ *(\w+):.*\tb\w{0,2}(?:\.[nw])?\t(\w+) <", listing, re.MULTILINE)
    loops = [(int(start, 16), int(end, 16)) for end, start in jumps if int(start, 16) < int(end, 16)]
    inner = [end - start for start, end in loops if not any(start <= other < end for _, other in loops)]
    assert 500 < max(inner) < 1600


def test_quantize_saturates_and_rounds_halves_away_from_zero(tmp_path):
    net = Net()
    path = net.save(tmp_path / "m.tflite", net.quantize(net.input(8, type="float32"), scale=0.5, zero_point=1))
    reals = np.array([0.25, -0.25, np.nextafter(np.float32(0.25), 0), 1.25, 1e30, -1e30, np.inf, np.nan], np.float32)
    assert arenac.run(path, "host", reals).outputs[0][0].tolist() == [2, 0, 1, 4, 127, -128, 127, -128]


@pytest.mark.slow
def test_an_integer_model_needs_only_memory_functions(arm, tmp_path):
    families = [family for family in FAMILIES if family != "conversion"]
    out = tmp_path / "out"
    arenac.generate(layer_zoo(tmp_path / "zoo.tflite", families, 2, seed=5), "stm32f407", out)
    sources = json.loads((out / "net.json").read_text())["sources"]
    flags = ["-mcpu=cortex-m4", "-mfloat-abi=soft", "-O2", "-I.", "-Iruntime", "-Wvla", "-Werror"]
    succeed(call("arm-none-eabi-gcc", *flags, *sources, "-r", "-nostdlib", "-o", "net.o", cwd=out))
    undefined = set(succeed(call("arm-none-eabi-nm", "-uj", "net.o", cwd=out)).split())
    linker_mark = "net_ld_must_be_included_in_the_linker_script_so_run_arenac_generate_again"
    assert undefined <= {"memcpy", "memmove", "memset", linker_mark}
