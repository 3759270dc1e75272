"""Models and situations in which other inference libraries, or firmware around them, have gone wrong."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

import arenac
from arenac.cli import main
from arenac.compiler import compile_model
from arenac.plan.check import check
from arenac.readers import read_model
from cproject_builder import Configuration
from cube_projects import drop, make_project
from interpreters import assert_agrees, litert, micro, random_inputs
from nets import Net
from nets_habits import ExportedNet
from nets_movement import integers
from nets_state import StateNet
from nets_weighted import TypedNet
from support import (
    DIGITS,
    EXHAUSTIVE,
    EXTERNAL,
    assert_matches,
    call,
    edit,
    run_application,
    scons,
    sections,
    succeed,
    symbols,
)
from tflite_writer import Tensor, Writer

BOARDS = ["host", "qemu-m4", "qemu-m55"]


def _int8_net():
    net = TypedNet()
    net.format = "int8"
    return net


def _saved(folder, *graphs):
    """Several unconnected graphs as one model, so that one build tries them all."""
    whole = Writer(*([each for graph in graphs for each in getattr(graph, part)] for part in ("inputs", "nodes")))
    return whole.save(folder / "m.tflite", *(output for graph in graphs for output in graph.outputs))


def _ending_in(net, *outputs):
    net.outputs = list(outputs)
    return net


def _assert_reference_agrees(interpreter, graph, folder, tolerance=0.0):
    path = _saved(folder, graph)
    assert_agrees(interpreter, path, random_inputs(graph.inputs), tolerance)
    return path


def dilated_conv1d(type="int8"):
    """With an open batch, the file says 1 where there are 2."""
    net = ExportedNet()
    x = net.input(1, 8, 1, open_axes=(0,), **({"type": type} if type == "float32" else {"zero_point": 37}))
    y = net.node("SPACE_TO_BATCH_ND", [x, integers([2]), integers([[2, 2]])], net.like(x, (1, 6, 1)))
    y = net.node("EXPAND_DIMS", [y, integers(1)], net.like(y, (1, 1, 6, 1)))
    y = net.conv(y, 1, (1, 3), padding="VALID")
    y = net.node("RESHAPE", [y, integers([-1, 4, 1])], net.like(y, (1, 4, 1)))
    y = net.node("BATCH_TO_SPACE_ND", [y, integers([2]), integers([[0, 0]])], net.like(y, (1, 8, 1)))
    for _, _, output, _ in net.nodes:
        output.open_axes = (0,)
    return _ending_in(net, y)


def padded_transposed_convolution():
    net = _int8_net()
    x, output = net.input(1, 4, 4, 8), net.activation((1, 8, 8, 4))
    weights, bias = net.parameters(x, output, (4, 4, 4, 8), 0)
    options = {"padding": "SAME", "stride_h": 2, "stride_w": 2, "table": "TransposeConvOptions"}
    return _ending_in(net, net.node("TRANSPOSE_CONV", [integers(output.shape), weights, x, bias], output, **options))


def dense_with_scales_far_apart():
    net = Net()
    output = net.dense(net.input(1, 16), 4)
    _, (_, weights, bias), _, _ = net.nodes[-1]
    weights.scale, bias.scale = (each.scale[0] * np.float32([1, 0.01, 1, 0.1]) for each in (weights, bias))
    return _ending_in(net, output)


def dense_with_one_scale(triples=2, rows=4):
    net = Net()
    return _ending_in(net, *(net.dense(net.input(rows, 64), 64, per_channel=False) for _ in range(triples)))


def lstm_with_a_batch_of_two():
    net = StateNet()
    return _ending_in(net, net.lstm(net.source((2, 3, 4), "int8"), 2))


def global_maximum():
    net = Net()
    x = net.input(1, 2, 2, 8)
    return _ending_in(net, net.node("REDUCE_MAX", [x, integers([1, 2])], net.like(x, (1, 8)), table="ReducerOptions"))


def grouped_pointwise():
    net, options = _int8_net(), {"padding": "SAME", "stride_h": 1, "stride_w": 1}
    return _ending_in(net, net.layer("CONV_2D", net.input(1, 8, 8, 8), (8, 1, 1, 4), 0, (1, 8, 8, 8), **options))


def global_average():
    net = Net()
    return _ending_in(net, net.pool(net.input(1, 25, 5, 64), "AVERAGE", (25, 5), (25, 5)))


def odd_output_size():
    net = Net()
    return _ending_in(net, net.dense(net.input(1, 3), 1001))


def pixels_at_odd_addresses():
    net = Net()
    return _ending_in(net, net.conv(net.input(1, 12, 12, 13), 13, (1, 1)))


SMALL = [
    *(padded_transposed_convolution, dense_with_scales_far_apart, lstm_with_a_batch_of_two, global_maximum),
    *(grouped_pointwise, global_average, odd_output_size),
]


# ---- Layers


@pytest.mark.parametrize("make", SMALL)
def test_the_reference_agrees_with_tflite_micro(make, tmp_path):
    _assert_reference_agrees(micro, make(), tmp_path)


@pytest.mark.parametrize(("type", "tolerance"), [("int8", 0), ("float32", 1e-6)])
def test_dilation_by_batches_agrees_with_litert(type, tolerance, tmp_path):
    _assert_reference_agrees(litert, dilated_conv1d(type), tmp_path, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("board", BOARDS)
def test_the_layers_match_twice_with_their_guards_intact(board, back_end, tmp_path):
    graphs = [dilated_conv1d(), dilated_conv1d("float32"), dense_with_one_scale(), *(make() for make in SMALL)]
    assert_matches(_saved(tmp_path, *graphs), board, vectors=2, guards=True, **back_end)


def _kernels(graph, board, folder):
    return [layer["kernel"] for layer in arenac.analyze(_saved(folder, graph), board, kernels="cmsis-nn")["layers"]]


def test_a_padded_transposed_convolution_is_kept_from_the_library(tmp_path):
    (kernel,) = _kernels(padded_transposed_convolution(), "qemu-m4", tmp_path)
    assert not kernel.startswith("arm_")


@pytest.mark.slow
def test_multipliers_have_the_references_precision(tmp_path):
    _assert_reference_agrees(micro, dense_with_one_scale(200, 1000), tmp_path)


@pytest.mark.parametrize("board", BOARDS if EXHAUSTIVE else ["host"])
def test_requantisation_does_not_drift(board, back_end, tmp_path):
    path = _saved(tmp_path, dense_with_one_scale(200 if EXHAUSTIVE else 10, 50))
    assert_matches(path, board, vectors=20, **back_end)


def test_an_lstm_carries_its_state_until_it_is_reset(tmp_path):
    path = _saved(tmp_path, lstm_with_a_batch_of_two())
    arenac.generate(path, "host", tmp_path / "out", lstm_state="keep")
    body = """
    int8_t results[3][NET_OUTPUT_0_BYTES];
    CHECK(net_init() == ARENAC_OK);
    for (int run = 0; run < 3; run++) {
        if (run == 2) { net_reset(); }
        for (int i = 0; i < NET_INPUT_0_BYTES; i++) { ((int8_t *)net_input(0))[i] = (int8_t)(i * 37 % 200 - 100); }
        CHECK(net_run() == ARENAC_OK);
        memcpy(results[run], net_output(0), NET_OUTPUT_0_BYTES);
    }
    CHECK(memcmp(results[0], results[1], NET_OUTPUT_0_BYTES) && !memcmp(results[0], results[2], NET_OUTPUT_0_BYTES));
    """
    succeed(run_application(tmp_path / "out", body))


def test_no_result_depends_on_what_the_arena_held(tmp_path):
    arenac.generate(_saved(tmp_path, global_maximum()), "host", tmp_path / "out", arena="caller", self_test=True)
    body = """
    static uint8_t arena[NET_ARENA_RAM_WORK_BYTES] __attribute__((aligned(16)));
    CHECK(net_set_work_arena(0, arena, sizeof arena) == ARENAC_OK && net_init() == ARENAC_OK);
    for (int filler = 0; filler <= 0xFF; filler += 0x55) {
        memset(arena, filler, sizeof arena);
        CHECK(net_self_test() == ARENAC_OK);
    }
    """
    succeed(run_application(tmp_path / "out", body))


@pytest.mark.parametrize("board", ["qemu-m0plus", "qemu-m7"])
def test_the_librarys_average_gets_its_scratch_on_the_other_cores_too(board, cmsis_nn, tmp_path):
    assert_matches(_saved(tmp_path, global_average()), board, vectors=1, cmsis_nn=cmsis_nn)


def test_the_librarys_error_is_named(cmsis_nn, tmp_path):
    arenac.generate(_saved(tmp_path, global_average()), "host", tmp_path / "out", cmsis_nn=cmsis_nn)
    refusing = "int __wrap_arm_avgpool_s8(void) { return -1; }"
    body = "CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_ERROR_LIBRARY);"
    succeed(run_application(tmp_path / "out", body, "cflags=-Wl,--wrap=arm_avgpool_s8", declarations=refusing))


# ---- What converters write


def test_shape_arithmetic_before_a_reshape_costs_nothing(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 3, 3, 10, open_axes=(0,)), 100, padding="VALID")
    shape = net.node("SHAPE", [x], Tensor((4,), "int32"), table="ShapeOptions", out_type=2)
    bounds = [integers([each]) for each in (0, 1, 1)]
    batch = net.node(
        "STRIDED_SLICE", [shape, *bounds], Tensor((), "int32"), table="StridedSliceOptions", shrink_axis_mask=1
    )
    sizes = [batch, integers(50), integers(2)]
    packed = net.node("PACK", sizes, Tensor((3,), "int32"), table="PackOptions", values_count=3)
    path = net.save(tmp_path / "m.tflite", net.node("RESHAPE", [x, packed], net.like(x, (1, 50, 2))))
    assert read_model(path).outputs[0].shape == (1, 50, 2)
    arenac.generate(path, "host", tmp_path / "out")
    run = (tmp_path / "out/net.c").read_text().partition("int net_run(void)")[2]
    assert re.findall(r"^ +([a-z]\w+)\(", run, re.MULTILINE) == ["net_conv_0"]


def test_outputs_keep_the_files_order_and_show_their_names(tmp_path, capsys):
    net, path = Net(), tmp_path / "m.tflite"
    x = net.input(1, 3, 3, 32)
    heads = {filters: net.conv(x, filters, (1, 1)) for filters in (2, 16, 32)}
    path.write_bytes(net.serialize([heads[16], heads[32], heads[2]], [("serve", None)]))
    arenac.generate(path, "host", tmp_path / "out")
    assert main(["analyze", str(path), "--board", "host"]) == 0
    header, table = (tmp_path / "out/net.h").read_text(), capsys.readouterr().out
    for index, filters in enumerate((16, 32, 2)):
        assert f'#define NET_OUTPUT_{index}_NAME "out_{index}"\n' in header
        assert f"#define NET_OUTPUT_{index}_SHAPE {{1, 3, 3, {filters}}}\n" in header
        assert f"#define NET_OUTPUT_INDEX_OUT_{index} {index}\n" in header
        assert re.search(rf"output_{index} +out_{index} +int8 +1x3x3x{filters} ", table)


# ---- Building and linking


def flag_matrix():
    """All of it with ARENAC_EXHAUSTIVE set. Otherwise some that test_kernels.py does not have."""
    if not EXHAUSTIVE:
        return [("qemu-m7", "-Og", "native"), ("qemu-m55", "-Os -fno-omit-frame-pointer", "cmsis-nn")]
    levels = itertools.product(["-O0", "-Og", "-Os", "-O3"], ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
    return list(itertools.product(["qemu-m4", "qemu-m7", "qemu-m55"], map(" ".join, levels), ["native", "cmsis-nn"]))


@pytest.mark.slow
@pytest.mark.parametrize(("board", "flags", "back_end"), flag_matrix(), indirect=["back_end"])
def test_convolutions_build_and_match_under_any_flags(board, flags, back_end, arm, tmp_path):
    net = Net()
    x = net.conv(net.depthwise(net.conv(net.input(1, 6, 6, 3), 8)), 5, (1, 1))
    arenac.generate(net.save(tmp_path / "m.tflite", x), board, tmp_path / "out", **back_end)
    assert "passed" in succeed(scons(tmp_path / "out", "target=arm", "test", f"cflags={flags}"))


@pytest.mark.slow
@pytest.mark.parametrize("board", ["qemu-m0plus", "qemu-m4"])
def test_one_byte_objects_before_the_weights_and_the_arena(board, arm, tmp_path):
    out = tmp_path / "out"
    arenac.generate(_saved(tmp_path, odd_output_size()), board, out)
    for name, declaration in (("net_weights.c", "const char before_weights"), ("net.c", "char before_arena")):
        (out / name).write_text(f"{declaration} = 0;\n{(out / name).read_text()}")
    edit(out / "SConstruct", ', "-fdata-sections"', "")
    assert "passed" in succeed(scons(out, "target=arm", "test", "cflags=-fno-toplevel-reorder"))
    addresses = symbols(out / "build/arm/selftest.elf")
    assert addresses["net_arena_ram"] - addresses["before_arena"] == 16
    assert addresses["net_dense_0_weights"] % 16 == 0 < addresses["net_dense_0_weights"] - addresses["before_weights"]


def test_a_stock_script_fails_the_link_by_the_sections_name(arm, tmp_path):
    stock = (make_project(tmp_path, "h7") / "FLASH.ld").read_bytes()
    drop(tmp_path, io="direct")
    (tmp_path / "FLASH.ld").write_bytes(stock)
    failed = Configuration(tmp_path, "Debug").link()
    assert failed.returncode != 0 and re.search(r"missing_section\.net_arena_\w+", failed.stdout)
    drop(tmp_path, io="direct")
    succeed(Configuration(tmp_path, "Debug").link())


def test_a_missing_or_stale_image_is_noticed(tmp_path, capsys):
    for seed, folder in enumerate(["last", "out"]):
        net = Net(seed)
        model = net.save(tmp_path / "m.tflite", net.dense(net.input(1, 8), 8))
        words = ["--board", EXTERNAL, "--place", "weights=qspi", "--reserve", "qspi=1000", "-o", str(tmp_path / folder)]
        assert main(["generate", str(model), *words]) == 0
        assert re.search(r"Program net_weights\.bin .* at 0x90001000", capsys.readouterr().out)
    body = """
    static uint32_t file[NET_IMAGE_BYTES / 4 + 1];
    CHECK(fread(file, 1, sizeof file, fopen("net_weights.bin", "rb")) == NET_IMAGE_BYTES);
    CHECK(memcmp(file, net_image, NET_IMAGE_BYTES) == 0 && net_init() == ARENAC_OK);
    CHECK(fread(net_image, 1, NET_IMAGE_BYTES, fopen("../last/net_weights.bin", "rb")) == NET_IMAGE_BYTES);
    CHECK(net_init() == ARENAC_ERROR_STALE_IMAGE && net_run() == ARENAC_ERROR_ORDER);
    memset(net_image, 0xFF, NET_IMAGE_BYTES);
    CHECK(net_init() == ARENAC_ERROR_NO_IMAGE);
    memcpy(net_image, file, NET_IMAGE_BYTES / 2);
    CHECK(net_init() == ARENAC_ERROR_NO_IMAGE);
    """
    succeed(run_application(tmp_path / "out", body, declarations="extern uint32_t net_image[];"))


def test_ram_sections_do_not_inflate_the_image(arm, tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    succeed(scons(tmp_path, "target=arm"))
    linked = sections(elf := tmp_path / "build/arm/selftest.elf")
    assert {".net_arena_dtcm", ".net_arena_d2"} <= linked.keys()
    for form in ("binary", "ihex"):
        succeed(call("arm-none-eabi-objcopy", "-O", form, elf, tmp_path / form))
    flash = sum(section["sh_size"] for section in linked.values() if section["sh_type"] != "SHT_NOBITS")
    assert flash <= (tmp_path / "binary").stat().st_size < flash + 1024
    assert set(re.findall(r":02000004(\w{4})", (tmp_path / "ihex").read_text())) == {"0800"}


# ---- Caches, memories and clocks


def _fails_without(statement, file):
    """What the self-test says on the model of the hardware, when the file lacks the statement."""
    whole = file.read_text()
    edit(file, statement, "")
    done = scons(file.parent, "test")
    file.write_text(whole)
    assert done.returncode != 0
    return done.stdout


def test_a_buffer_that_dma_refills_is_invalidated_after_the_wait(tmp_path):
    net = Net()
    arenac.generate(net.save(tmp_path / "m.tflite", net.dense(net.input(1, 512), 2)), "stm32h743", tmp_path / "out")
    assert "through the DMA slots" in succeed(scons(tmp_path / "out", "test"))
    slots = tmp_path / "out/net_slots.c"
    (after_the_wait,) = re.findall(r"input_0_submit\(.*\n\{\n +(arenac_cache_invalidate\(.*512\).*)", slots.read_text())
    assert "an invalidate is missing" in _fails_without(after_the_wait, slots)


def test_sdram_is_made_normal_memory_before_it_is_used(tmp_path):
    path, board = _saved(tmp_path, pixels_at_odd_addresses()), "stm32f746g-disco"
    options = {"place": ["input=sdram", "output=sdram"], "io": "direct", "tiling": "off"}
    arenac.generate(path, board, tmp_path / "out", **options)
    succeed(scons(tmp_path / "out", "test"))
    (region,) = re.findall(r"ARENAC_TRY\(arenac_mpu_cover\w*\(.*;", (tmp_path / "out/net.c").read_text())
    assert "no MPU region makes Normal" in _fails_without(region, tmp_path / "out/net.c")
    with pytest.raises(arenac.PlanError, match="no MPU region covers"):
        check(replace(compile_model(path, board, options).plan, mpu=()))


def test_slots_go_where_their_controller_reaches(tmp_path):
    board = tmp_path / "board.yaml"
    board.write_text("extends: stm32h743\napplication_memory: dtcm\n")
    allocations = arenac.analyze(DIGITS, board, input_dma="dma1:0")["allocations"]
    assert next(each["memory"] for each in allocations if each["role"] == "input") in ("axi", "d2", "sram4")
    allocations = arenac.analyze(DIGITS, "stm32f746", place="input=dtcm")["allocations"]
    assert next(each["memory"] for each in allocations if each["role"] == "input") == "dtcm"


def test_a_slot_pinned_out_of_reach_is_refused(capsys):
    assert main(["analyze", str(DIGITS), "--board", "stm32f407", "--place", "input=ccm"]) == 2
    assert re.search(r"dma2 .* cannot reach ccm", capsys.readouterr().err)


def test_a_cache_that_is_off_is_left_alone(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path, weights="stream", self_test=True)
    body = """
    static int8_t source[NET_INPUT_0_BYTES];
    for (int is_on = 0; is_on < 2; is_on++) {
        arenac_model_reset(is_on ? ARENAC_CACHE_KEEPS : ARENAC_CACHE_OFF, ARENAC_DMA_LATE, 1);
        CHECK(net_init() == ARENAC_OK && net_self_test() == ARENAC_OK && net_input_acquire(0) != NULL);
        CHECK(net_input_fetch(0, source) == ARENAC_OK && net_input_submit(0, ARENAC_DMA) == ARENAC_OK);
        CHECK(net_run() == ARENAC_OK && (arenac_model.lines_maintained != 0) == is_on);
    }
    puts("so far, so good");
    arenac_write(0xE000ED14u, 0);
    """
    said = run_application(tmp_path, body, declarations='#include "hardware/arenac_seam.h"').stdout
    assert "so far, so good" in said and "the caches are the application's" in said


def test_each_clock_is_on_before_it_is_needed(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    succeed(scons(tmp_path, "test"))
    clocks = re.findall(r"(arenac_enable_clock\(.*;) /\* (\w+)", (tmp_path / "net.c").read_text())
    assert [user for _, user in clocks] == ["d2", "dma2"]
    for statement, user in clocks:
        assert f"{user} is used while its clock is off" in _fails_without(statement, tmp_path / "net.c")
