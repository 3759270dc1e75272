"""Steps, lent and shared arenas, and what watches a run on the target."""

import hashlib
import json

import numpy as np
import pytest

import arenac
from arenac.compiler import compile_model
from arenac.plan.steps import Compute
from nets import FAMILIES, Net, layer_zoo, tangled_graph
from support import DIGITS, EXTERNAL, SANITIZERS, assert_matches, edit, run_application, scons, succeed

SAVING = """
#include <string.h>
#include "harness.h"
#include "net.h"
#include "platform.h"
#define CHECK(condition) do { if (!(condition)) { platform_print(#condition); return 1; } } while (0)
int main(void)
{
    static uint8_t saved[NET_SAVE_BYTES];
    int status, steps = 1, largest_is_needed = 0;
    CHECK(net_init() == ARENAC_OK && net_save(saved, sizeof saved) == ARENAC_ERROR_ORDER);
    for (int i = 0; i < NET_INPUT_COUNT; i++) {
        memcpy(net_input(i), golden_vectors[0].inputs[i], NET_INPUT_0_BYTES);
    }
    for (; (status = net_step()) == ARENAC_MORE; steps++) {
        if (net_save(saved, sizeof saved - 1) == ARENAC_ERROR_BUFFER) {
            largest_is_needed = 1;
            CHECK(net_save(saved, sizeof saved) == ARENAC_OK);
        }
        for (int i = 0; i < NET_WORK_ARENA_COUNT; i++) {
            memset(net_work_arena(i), steps, net_work_arena_bytes(i));
        }
        CHECK(net_step() == ARENAC_ERROR_ORDER);
        saved[4]++;
        CHECK(net_restore(saved, sizeof saved) == ARENAC_ERROR_BUFFER);
        saved[4]--;
        CHECK(net_restore(saved, sizeof saved) == ARENAC_OK);
    }
    CHECK(status == ARENAC_OK && steps == NET_STEP_COUNT && steps > NET_LAYER_COUNT && largest_is_needed);
    CHECK(memcmp(net_output(0), golden_vectors[0].outputs[0], NET_OUTPUT_0_BYTES) == 0);
    return 0;
}
"""


def run_saving(folder, *arguments):
    (folder / "main.c").write_text(SAVING)
    succeed(scons(folder, "app=main.c", "extra=test/golden.c", "test", "cflags=-Werror", *arguments))


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_run_is_saved_overwritten_and_restored_at_every_step(seed, back_end, arm, tmp_path):
    model = DIGITS if seed is None else tangled_graph(tmp_path / "m.tflite", seed)
    arenac.generate(model, "qemu-m4", tmp_path / "out", step_cycles="3k", **back_end)
    run_saving(tmp_path / "out", "target=arm")


def test_so_is_one_with_transfers_under_way(tmp_path):
    options = {"place": ["weights=qspi", "activations:1=sdram"], "weights": "stream", "weight_slice": 256}
    assert_matches(DIGITS, EXTERNAL, step_cycles=2000, output=tmp_path, **options)
    run_saving(tmp_path)


@pytest.mark.slow
def test_steps_keep_to_their_bound_and_change_no_result(back_end, tmp_path):
    assert_matches(layer_zoo(tmp_path / "zoo.tflite", FAMILIES, 3, seed=5), "host", step_cycles=900, **back_end)
    calls = compile_model(DIGITS, "qemu-m4", {"step_cycles": "5k"}).plan.actions
    assert max(step.kernel.cycles_of(step.slice) for step in calls if isinstance(step, Compute)) <= 5000


@pytest.mark.slow
@pytest.mark.parametrize("board", ["qemu-m4", "stm32h743"])
def test_two_models_share_an_arena(board, models, arm, tmp_path):
    (tmp_path / "arenac.yaml").write_text(f"""
board: {board}
options: {{arena: shared, self_test: true}}
models:
  - {{name: small, model: {json.dumps(str(DIGITS))}, output: small}}
  - {{name: large, model: {json.dumps(str(models / "kws_ref_model.tflite"))}, output: large}}
""")
    small, large = arenac.generate_project(tmp_path / "arenac.yaml").models
    shared = [{name for m in data["memories"] for name in m["arenas"] if "shared" in name} for data in (small, large)]
    assert shared[0] == shared[1] != set()
    (tmp_path / "small" / "main.c").write_text("""
#include "../large/large.h"
#include "small.h"
int main(void)
{
    int status = small_init() || large_init() || small_work_arena(0) != large_work_arena(0);
    for (int i = 0; i < 2; i++) { status |= small_self_test() || large_self_test(); }
    return status;
}
""")
    first, second = (
        json.loads((tmp_path / name / f"{name}.json").read_text())["sources"] for name in ("small", "large")
    )
    extra = [
        source if source.startswith("runtime") else f"../large/{source}" for source in second if source not in first
    ]
    if board == "stm32h743":
        edit(tmp_path / "small/test/firmware.ld", "    INCLUDE small.ld", "INCLUDE small.ld\nINCLUDE ../large/large.ld")
    arguments = ["app=main.c", f"extra={','.join(extra)}"]
    succeed(scons(tmp_path / "small", *arguments, "target=arm", *(["test"] if board == "qemu-m4" else [])))
    succeed(scons(tmp_path / "small", *arguments, "test"))
    succeed(scons(tmp_path / "large", "target=arm"))


def test_the_caller_owns_the_arena_and_keeps_the_input(tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.dense(net.quantize(net.quantize(net.input(1, 40))), 7))
    assert_matches(model, "host", output=tmp_path / "out", arena="caller", keep_inputs=True, self_test=True)
    body = """
    static uint8_t arena[NET_ARENA_RAM_WORK_BYTES + 16] __attribute__((aligned(16))), before[NET_INPUT_0_BYTES];
    CHECK(net_init() == ARENAC_ERROR_BUFFER && net_run() == ARENAC_ERROR_ORDER);
    CHECK(net_set_work_arena(1, arena, sizeof arena) == ARENAC_ERROR_INDEX);
    CHECK(net_set_work_arena(0, arena + 4, sizeof arena) == ARENAC_ERROR_BUFFER);
    CHECK(net_set_work_arena(0, arena, NET_ARENA_RAM_WORK_BYTES - 1) == ARENAC_ERROR_BUFFER);
    CHECK(net_set_work_arena(0, arena + 16, NET_ARENA_RAM_WORK_BYTES) == ARENAC_OK);
    CHECK(net_init() == ARENAC_OK && net_self_test() == ARENAC_OK);
    CHECK((uintptr_t)net_output(0) - (uintptr_t)arena < sizeof arena);
    memset(before, 33, sizeof before);
    memcpy(net_input(0), before, sizeof before);
    CHECK(net_run() == ARENAC_OK && memcmp(net_input(0), before, sizeof before) == 0);
    """
    succeed(run_application(tmp_path / "out", body, f"cflags={SANITIZERS}"))


@pytest.mark.slow
@pytest.mark.parametrize("stray", ["((uint8_t *)output)[1024]", "((uint8_t *)output)[-1]", "((uint8_t *)scratch)[-16]"])
def test_guards_name_the_layer_that_overran(stray, tmp_path):
    assert_matches(DIGITS, "stm32h743", output=tmp_path, guards=True, self_test=True)
    edit(tmp_path / "net_layers.c", "    arenac_sliding(", f"    {stray}++;\n    arenac_sliding(")
    body = "CHECK(net_init() == ARENAC_OK && net_self_test() == ARENAC_ERROR_GUARD && net_overrun_layer() == 1);"
    succeed(run_application(tmp_path, body))


def test_the_golden_self_test_can_fail(tmp_path):
    arenac.generate(DIGITS, "host", tmp_path, self_test=True)
    edit(tmp_path / "net_layers.c", ".average = false", ".average = true")
    succeed(run_application(tmp_path, "CHECK(net_init() == 0 && net_self_test() == ARENAC_ERROR_SELF_TEST);"))


def test_the_log_lists_what_analyze_does(tmp_path):
    data = arenac.generate(DIGITS, "host", tmp_path, log=True, step_cycles="9k")
    declarations = """
    static void show(const arenac_layer_record *record)
    {
        const long offset = (const char *)record->output.address - (const char *)net_work_arena(0);
        printf("%d %s %ld %u\\n", record->layer, record->kind, offset, (unsigned)record->output.bytes);
    }
    """
    body = "net_set_log(show); CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);"
    buffers = {each["name"]: each for each in data["allocations"]}
    assert succeed(run_application(tmp_path, body, declarations=declarations)).splitlines() == [
        f"{each['index']} {each['operator']} {held['offset']} {min(held['size'], np.prod(each['output_shape']))}"
        for each in data["layers"]
        for held in [buffers[each["output_buffer"]]]
    ]


def test_the_profile_counts_what_qemu_does(arm, tmp_path):
    result = arenac.run(DIGITS, "qemu-m4", np.zeros((8, 8)), output=tmp_path, profile=True, optimize="speed")
    checks = "".join(
        f"if (net_profile()[{i}] * 40 - {layer.cost - 200}u > 400) {{ return {i + 1}; }}\n"  # a tick is 40 instructions
        for i, layer in enumerate(result.profile)
    )
    (tmp_path / "main.c").write_text(f"""
#include "net.h"
int main(void)
{{
    net_init();
    for (int run = 0; run < 2; run++) {{
        for (int i = 0; i < NET_INPUT_0_SIZE; i++) {{ ((int8_t *)net_input(0))[i] = net_input_0_quantize(0); }}
        net_run();
    }}
    {checks}
    return 0;
}}
""")
    succeed(scons(tmp_path, "target=arm", "app=main.c", "test"))


def test_the_header_quantises_as_the_reference_does(tmp_path):
    net = Net()
    x = net.input(1, 4, scale=0.25, zero_point=-3, name='*/ "a\\?" \N{SNOWMAN}')
    arenac.generate(
        net.save(tmp_path / "m.tflite", net.quantize(x, scale=0.5, zero_point=10)), "host", tmp_path / "out"
    )
    body = """
    CHECK(net_input_0_quantize(0.125f) == -2 && net_input_0_quantize(-0.125f) == -4);
    CHECK(net_input_0_quantize(0.12499999f) == -3 && net_input_0_quantize(32.3f) == 126);
    CHECK(net_input_0_quantize(1e30f) == 127 && net_input_0_quantize(-1e30f) == -128);
    CHECK(net_output_0_dequantize(-128) == -69.0f);
    puts(NET_INPUT_0_NAME);
    """
    assert succeed(run_application(tmp_path / "out", body, "cflags=-Werror")).strip() == x.name


@pytest.mark.slow
def test_signature_names_and_the_hash_are_in_the_header(models, tmp_path):
    data = arenac.generate(models / "mobilenet_v2_224.tflite", "host", tmp_path)
    assert data["inputs"][0]["signature_name"] == "in0"
    header, digest = (tmp_path / "net.h").read_text(), hashlib.sha256((models / "mobilenet_v2_224.tflite").read_bytes())
    assert "#define NET_INPUT_INDEX_IN0 0" in header
    assert f"NET_MODEL_HASH UINT64_C(0x{digest.hexdigest()[:16].upper()})" in header
