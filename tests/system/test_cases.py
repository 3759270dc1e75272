"""Situations from practice, each run as generated C and held to its figure."""

import math
from dataclasses import replace

import pytest

import arenac
from arenac.compiler import compile_model
from arenac.plan.check import check
from arenac.plan.steps import Compute, DmaStart, DmaWait
from instructions import count_instructions
from support import (
    CAMERA,
    DIGITS,
    EXTERNAL,
    SECOND_CORE,
    TILED,
    assert_matches,
    edit,
    run_application,
    scons,
    sections,
    succeed,
    symbols,
)

TRACED = "cflags=-DARENAC_TRACE"
TRACE_HOOK = """
#include "kernels/arenac_slice.h"
void net_trace(int layer, const void *output, const arenac_slice *slice)
{{
    (void)layer, (void)output, (void)slice;
    {}
}}
"""


def homes(data, role):
    return {(each["memory"], each["caching"]) for each in data["allocations"] if each["role"] == role}


def test_wake_word_on_the_f746_is_aligned_or_does_not_link(models, arm, tmp_path):
    data = arenac.generate(models / "case_d.tflite", "stm32f746", tmp_path)
    succeed(scons(tmp_path, "test"))
    succeed(scons(tmp_path, "target=arm"))
    linked = symbols(tmp_path / "build/arm/selftest.elf")
    for each in data["allocations"]:
        address = linked[each["arena"]] + each["offset"] if each["arena"] else linked[f"net_{each['name']}"]
        assert each["alignment"] == (32 if each["role"] == "input" else 16)
        assert address % each["alignment"] == 0

    script = tmp_path / "test" / "firmware.ld"
    original = script.read_text()
    four_past = ".odd : ALIGN(16) SUBALIGN(4) { LONG(0) *(.net_weights) } > FLASH\nINCLUDE net.ld"
    for old, new, complaint in [
        ("    INCLUDE net.ld", four_past, "no other rule may take it"),
        ("ORIGIN = 0x20000000", "ORIGIN = 0x10000000", ".net_arena_dtcm must lie in dtcm"),
    ]:
        script.write_text(original.replace(old, new))
        done = scons(tmp_path, "target=arm")
        assert done.returncode != 0
        assert complaint in done.stdout


class TestIndustrialCamera:
    @pytest.fixture
    def project(self, models, tmp_path):
        arenac.generate(models / "person_detect.tflite", CAMERA, tmp_path)
        return tmp_path

    def test_the_next_frame_arrives_during_inference(self, models, project):
        """Part of the next frame arrives in each call, and the UART's bytes must equal those of a run from the CPU."""
        calls = compile_model(models / "person_detect.tflite", CAMERA, {}).plan.actions
        declarations = f"#define CALLS {sum(isinstance(action, Compute) for action in calls)}"
        declarations += """
        enum { FRAMES = 3, BYTES = NET_INPUT_0_BYTES, PER_CALL = BYTES * 4 / 5 / CALLS };
        static uint8_t frames[FRAMES + 1][BYTES], expected[FRAMES][2], sent[FRAMES][2];
        static size_t fed, messages;
        static int streaming;
        static void feed(size_t size) { arenac_model_feed((uint8_t *)frames + fed, (uint32_t)size); fed += size; }
        static void uart(bool is_layer, uint32_t tag, const void *bytes, uint32_t size)
        {
            (void)is_layer, (void)tag;
            memcpy(sent[messages++], bytes, size);
        }
        """ + TRACE_HOOK.format("if (streaming) { feed(PER_CALL); }")
        body = """
        for (size_t i = 0; i < sizeof frames; i++) {
            ((uint8_t *)frames)[i] = (uint8_t)(i % 800 * (i / 800) >> (3 + 2 * (i / BYTES)));
        }
        arenac_model_connect(NULL, uart);
        arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
        CHECK(net_init() == ARENAC_OK);
        for (int i = 0; i < FRAMES; i++) {
            memcpy(net_input(0), frames[i], BYTES);
            CHECK(net_run() == ARENAC_OK);
            memcpy(expected[i], net_output(0), 2);
        }
        CHECK(memcmp(expected[0], expected[1], 2) != 0 && net_capture_start() == ARENAC_OK);
        streaming = 1;
        feed(BYTES);
        for (int i = 0; i < FRAMES; i++) {
            arenac_model.lines_maintained = 0;
            CHECK(net_input_ready(0) && net_run() == ARENAC_OK && fed - (i + 1u) * BYTES > BYTES * 3 / 4);
            CHECK(net_output_acquire(0, ARENAC_DMA) != NULL && net_output_send(0) == ARENAC_OK);
            feed((i + 2u) * BYTES - fed);
            CHECK(net_output_release(0) == ARENAC_OK);
            CHECK(arenac_model.lines_maintained == 96 * 96 / 32 + 1);
        }
        CHECK(messages == FRAMES && memcmp(sent, expected, sizeof sent) == 0 && net_capture_overruns() == 0);
        """
        succeed(run_application(project, body, TRACED, declarations=declarations))

    def test_sdram_needs_its_mpu_region(self, project):
        source = project / "net.c"
        source.write_text("".join(line for line in source.open() if "buffers in sdram" not in line))
        assert "no MPU region makes Normal" in scons(project, "test").stdout

    def test_cache_calls_are_under_one_percent_of_the_instructions(self, project, arm):
        (project / "main.c").write_text("""
        #include "net.h"
        __attribute__((noipa)) void begin(void) {}
        __attribute__((noipa)) void end(void) {}
        int main(void)
        {
            int status = net_init();
            for (int slot = 0; slot < 2; slot++) { /* each slot's first acquire drops what start-up code left */
                status |= net_input_acquire(0) == NULL;
            }
            begin();
            status |= net_input_submit(0, ARENAC_DMA);
            status |= net_run();
            status |= net_output_acquire(0, ARENAC_DMA) == NULL;
            status |= net_input_acquire(0) == NULL;
            if (status == 0) { end(); }
            __builtin_trap();
        }
        """)
        succeed(scons(project, "target=arm", "app=main.c"))
        counts = count_instructions(project / "build/arm-app/app.elf", arenac.boards(CAMERA)[0], "begin", "end")
        cache = sum(count for name, count in counts.items() if "cache" in name.lower() or "each_line" in name)
        print(f"{cache:,} of {counts.total():,} instructions maintain the cache")
        assert 96 * 3 * 3 < cache < counts.total() / 100


@pytest.mark.parametrize(
    ("large", "edges"),
    [
        ("sdram:write-through", ["input=sram4:uncached", "output=sdram"]),
        ("qspi", ["input=sdram:uncached", "output=sram4"]),
    ],
)
def test_placement_by_hand_on_the_h7(large, edges, models, arm, tmp_path):
    layers = arenac.analyze(models / "case_d.tflite", EXTERNAL)["layers"]
    weighted = sorted((layer for layer in layers if layer["weights"]), key=lambda layer: layer["constant_bytes"])
    *small, largest = (layer["index"] for layer in weighted)
    place = [f"weights:{','.join(map(str, small))}=axi", f"weights:{largest}={large}", "activations=d2", *edges]
    options = {"place": place, "weights": f"{largest}=in-place" if large == "qspi" else []}
    assert_matches(models / "case_d.tflite", EXTERNAL, output=tmp_path, **options)

    data = arenac.analyze(models / "case_d.tflite", EXTERNAL, **options)
    assert homes(data, "activation") == {("d2", "write-back")}
    for rule in edges:
        role, memory, *caching = rule.replace(":", "=").split("=")
        assert homes(data, role) == {(memory, *(caching or ["write-back"]))}
    by_name = {each["name"]: (each["memory"], each["caching"]) for each in data["allocations"]}
    copies = [home for name, home in by_name.items() if name.endswith("weights_in_ram")]
    assert copies.count(("axi", "write-back")) == len(small)
    if large == "qspi":
        assert (by_name[f"dense_{largest}_weights"], len(copies)) == (("qspi", None), len(small))
    else:
        assert by_name[f"dense_{largest}_weights_in_ram"] == ("sdram", "write-through")

    succeed(scons(tmp_path, "target=arm", "cflags=-Werror"))
    linked = sections(tmp_path / "build/arm/selftest.elf")
    for memory in data["memories"]:
        for arena, size in memory["arenas"].items():
            assert 0 <= linked[f".{arena}"]["sh_addr"] - memory["address"] <= memory["size"] - size


def test_placement_by_default_gives_the_hottest_bytes_the_tcm(models):
    data = arenac.analyze(models / "case_d.tflite", EXTERNAL)
    assert homes(data, "activation") == homes(data, "scratch") == {("dtcm", None)}
    crowded = arenac.analyze(models / "case_d.tflite", EXTERNAL, reserve="dtcm=116K", ram="64K")
    hottest = max(crowded["layers"], key=lambda layer: layer["estimated_cycles"])["scratch_buffer"]
    assert [each["memory"] for each in crowded["allocations"] if each["name"] == hottest] == ["dtcm"]
    assert ("axi", "write-back") in homes(crowded, "activation")


def test_a_second_core_supplies_watches_and_takes(tmp_path):
    assert_matches(DIGITS, "stm32h747", **SECOND_CORE)
    data = arenac.generate(DIGITS, "stm32h747", tmp_path, optimize="speed", **SECOND_CORE)
    assert not {"dtcm", "d2"} & {
        memory for role in ("input", "output", "activation") for memory, _ in homes(data, role)
    }
    sizes = ", ".join(str(math.prod(layer["output_shape"])) for layer in data["layers"])
    declarations = f"static const size_t bytes[] = {{{sizes}}};"
    declarations += """
    static uint8_t seen[8][1024], written[8][1024], result[NET_OUTPUT_0_BYTES];
    static uint32_t looks, sizes[8];
    static void m4_writes(uint32_t tag, void *bytes, uint32_t size) { memset(bytes, (int)tag + 17, size); }
    static void m4_reads(bool is_layer, uint32_t tag, const void *bytes, uint32_t size)
    {
        memcpy(is_layer ? seen[tag] : result, bytes, size);
        if (is_layer) { sizes[tag] = size; looks++; }
    }
    """ + TRACE_HOOK.format("memcpy(written[layer], output, bytes[layer]);")
    body = f"""
    static const int numbers[] = {{{", ".join(str(layer["index"]) for layer in data["layers"])}}};
    arenac_model_connect(m4_writes, m4_reads);
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    CHECK(net_init() == ARENAC_OK && net_input_acquire(0) != NULL && net_input_request(0) == ARENAC_OK);
    CHECK(net_input_submit(0, ARENAC_DMA) == ARENAC_OK && net_run() == ARENAC_OK);
    CHECK(looks == sizeof numbers / sizeof *numbers);
    for (uint32_t i = 0; i < looks; i++) {{
        CHECK(sizes[numbers[i]] > 0 && memcmp(seen[numbers[i]], written[i], sizes[numbers[i]]) == 0);
    }}
    CHECK(net_output_acquire(0, ARENAC_DMA) != NULL && net_output_send(0) == ARENAC_OK);
    CHECK(net_output_release(0) == ARENAC_OK && memcmp(result, net_output(0), sizeof result) == 0);
    """
    succeed(run_application(tmp_path, body, TRACED, declarations=declarations))
    edit(tmp_path / "net.c", "ARENAC_TRY(arenac_mpu_cover(", "(void)((")
    assert "mailboxes of m4 are not in an uncached MPU region" in scons(tmp_path, "test").stdout


def test_a_large_convolution_is_tiled_and_its_transfers_hidden(tmp_path):
    model = TILED.with_name("convolution.tflite")
    data = arenac.generate(model, TILED, tmp_path)
    assert (
        sum(memory["used"] for memory in data["memories"] if memory["arena"] and memory["name"] != "sdram") <= 256 << 10
    )
    assert homes(data, "input") == homes(data, "output") == {("sdram", "write-back")}
    assert (tmp_path / "net.c").read_text().count("net_conv_0(") <= 4

    running, hidden = {}, []
    for step in compile_model(model, TILED, {}).plan.actions:
        if isinstance(step, DmaStart):
            running[step.channel] = False
        elif isinstance(step, Compute):
            running = dict.fromkeys(running, True)
        elif isinstance(step, DmaWait):
            hidden.append(running.pop(step.channel))
    assert hidden == [False, *[True] * (len(hidden) - 2), False]

    (layer,) = data["layers"]
    tiles, weights = layer["tiles"]["count"], 64 * 3 * 3 * 64
    assert layer["moved_bytes"] + layer["constant_bytes"] <= 1.2 * (2 * 112 * 112 * 64 + weights)
    body = f"""
    arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
    CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);
    CHECK(arenac_model.bytes_moved == {layer["moved_bytes"]} && arenac_model.transfers == {len(hidden)});
    CHECK(calls == {tiles} && beside_calls == {len(hidden) - 2});
    """
    hook = TRACE_HOOK.format("calls++; beside_calls += arenac_model_transfers_in_flight();")
    succeed(run_application(tmp_path, body, TRACED, declarations=f"static uint32_t calls, beside_calls;{hook}"))


def test_transfers_on_one_channel_are_ordered():
    options = {"place": ["activations=sdram", "weights=qspi"], "weights": "stream"}
    options |= dict.fromkeys(("weight_dma", "load_dma", "store_dma"), "dma1:0")
    assert_matches(DIGITS, EXTERNAL, **options)
    plan = compile_model(DIGITS, EXTERNAL, options).plan
    steps = plan.actions
    early = next(i for i, step in enumerate(steps) if isinstance(step, DmaWait) and isinstance(steps[i + 1], DmaStart))
    with pytest.raises(arenac.PlanError, match="dma1:0 is started while it is busy"):
        check(replace(plan, steps=(*steps[:early], steps[early + 1], steps[early], *steps[early + 2 :])))


def test_any_number_of_samples_passes_through_one_arena(tmp_path):
    arenac.generate(DIGITS, "stm32h743", tmp_path)
    declarations = """
    static int8_t samples[600][NET_INPUT_0_BYTES], expected[600][NET_OUTPUT_0_BYTES];
    static uint32_t in_flight;
    """ + TRACE_HOOK.format("in_flight = arenac_model_transfers_in_flight();")
    body = """
    static const int counts[] = {0, 1, 2, 7, 600};
    arenac_model_reset(ARENAC_CACHE_RANDOM, ARENAC_DMA_LATE, 1);
    CHECK(net_init() == ARENAC_OK);
    for (int i = 0; i < 600; i++) {
        for (int j = 0; j < NET_INPUT_0_BYTES; j++) { samples[i][j] = (int8_t)((i + 3) * (j + 5) * (j + i)); }
        memcpy(net_input(0), samples[i], NET_INPUT_0_BYTES);
        CHECK(net_run() == ARENAC_OK);
        memcpy(expected[i], net_output(0), NET_OUTPUT_0_BYTES);
    }
    for (const int *count = counts; count < counts + 5; count++) {
        for (int i = -1; i < *count; i++) {
            CHECK(i < 0 || net_input_submit(0, ARENAC_DMA) == ARENAC_OK);
            CHECK(i + 1 == *count || (net_input_acquire(0) != NULL && net_input_fetch(0, samples[i + 1]) == ARENAC_OK));
            CHECK(i < 0 || (net_run() == ARENAC_OK && in_flight == (i + 1 < *count)));
            CHECK(i < 0 || memcmp(net_output(0), expected[i], NET_OUTPUT_0_BYTES) == 0);
        }
    }
    """
    succeed(run_application(tmp_path, body, TRACED, declarations=declarations))
