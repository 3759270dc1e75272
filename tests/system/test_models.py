"""Real models, end to end."""

import itertools
import json

import numpy as np
import pytest

import arenac
from arenac.readers import read_model
from arenac.reference import sample_inputs
from real_models import CORE, MLPERF_TINY
from sequences import assert_same_sequence, litert_sequence, micro_sequence
from support import DIGITS, EXHAUSTIVE, EXTERNAL, assert_matches, scons, sections, succeed

WIDE = [
    *("cnn_dynamic_range", "cnn_float16", "cnn_int16x8", "cnn_uint8_edges", "conv1d_dynamic_batch"),
    *("dtln_noise_suppression", "gru_unrolled", "gru_while_float", "hello_world_float", "keyword_scrambled"),
    *("keyword_scrambled_svdf", "lstm_fused", "lstm_unrolled", "lstm_while_float", "mcunet_detection"),
    *("micro_speech_lstm", "micro_speech_lstm_logits", "micro_wake_word", "mnist_lstm_int8", "mnist_lstm_int8_logits"),
    *("mobilenet_v2_quantized_1x3x224x224", "mobilenet_v2_uint8", "mobilenet_v3_like", "pretrainedResnet"),
    *("tcn_dilated", "tcn_dynamic_batch_float16", "transformer_block", "two_inputs_two_outputs", "unet"),
]


def manifest(models):
    return {
        entry["file"].removesuffix(".tflite"): entry for entry in json.loads((models / "manifest.json").read_text())
    }


@pytest.mark.parametrize(("tier", "names"), [("core", CORE), ("wide", WIDE)])
def test_the_lists_have_every_model(tier, names, models):
    assert sorted(names) == sorted(name for name, entry in manifest(models).items() if entry["tier"] == tier)


@pytest.mark.slow
@pytest.mark.parametrize("name", WIDE)
def test_wide_model_matches_the_reference_and_its_interpreter(name, models):
    path, entry = models / f"{name}.tflite", manifest(models)[name]
    model = read_model(path)
    runs = 30 if any(op.states for op in model.nodes) else 1 if path.stat().st_size > 2**20 else 4
    outputs = [sample.outputs for sample in assert_matches(path, "host", vectors=runs, lstm_state="keep").samples]
    interpreter = {"micro": micro_sequence, "litert": litert_sequence}[entry["oracle"]]
    expected = interpreter(path, [sample_inputs(model, number) for number in range(runs)], len(model.outputs))
    # With dynamic-range weights LiteRT rounds each layer's input to 8 bits, which moves scores on noise by up to 6 %.
    assert_same_sequence(outputs, expected, 0.1 if "tolerance" in entry else 1e-4)


def core_matrix():
    """All of it with ARENAC_EXHAUSTIVE set. Otherwise each smaller model, with boards and back ends in turn."""
    boards, back_ends = ["host", "qemu-m4"], ["native", "cmsis-nn"]
    if EXHAUSTIVE:
        return list(itertools.product(CORE, boards, back_ends))
    return [(name, boards[i // 2 % 2], back_ends[i % 2]) for i, name in enumerate(CORE[:-1])]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "board", "back_end"), core_matrix(), indirect=["back_end"])
def test_core_model(name, board, back_end, models):
    if (name, board) == ("mobilenet_v2_224", "qemu-m4"):
        board = "qemu-m55"  # the only one with room for it
    assert_matches(models / f"{name}.tflite", board, vectors=2, **back_end)


@pytest.mark.slow
@pytest.mark.parametrize("name", MLPERF_TINY if EXHAUSTIVE else ["kws_ref_model"])
def test_stm32h743_links_as_planned_and_matches_through_the_slots(name, back_end, models, arm, tmp_path):
    data = arenac.generate(models / f"{name}.tflite", "stm32h743", tmp_path, **back_end)
    succeed(scons(tmp_path, "target=arm", "cflags=-Werror"))
    linked = sections(tmp_path / "build/arm/selftest.elf")
    used = {f".{memory['arena'] or 'net_weights'}": memory for memory in data["memories"] if memory["used"]}
    assert set(used) == {section for section in linked if section.startswith(".net")}
    for section, memory in used.items():
        start, size = linked[section]["sh_addr"], linked[section]["sh_size"]
        assert memory["address"] <= start <= memory["address"] + memory["size"] - size
        assert (start % 16, size) == (0, memory["used"])
        assert (linked[section]["sh_type"] == "SHT_NOBITS") == (memory["kind"] == "ram")
    assert "through the DMA slots" in succeed(scons(tmp_path, "target=host", "test"))


@pytest.mark.parametrize(
    ("name", "bound"), [("kws_ref_model", 16000), ("pretrainedResnet_quant", 49152), ("vww_96_int8", 55296)]
)
def test_arena_is_the_lifetime_bound_and_scratch(name, bound, models):
    data = arenac.analyze(models / f"{name}.tflite", "qemu-m4")
    assert data["ram_bytes"] <= bound + max(a["size"] for a in data["allocations"] if a["role"] == "scratch")


WEIGHT_MODES = {
    "flash": {"weights": "in-place"},
    "qspi": {"weights": "in-place", "place": "weights=qspi"},
    "copy": {"weights": "copy", "place": "weights=qspi"},
    "stream": {"weights": "stream", "place": "weights=qspi"},
}
COMBINATIONS = list(itertools.product(WEIGHT_MODES, ["handoff", "every-layer", "uncached"], ["native", "cmsis-nn"]))


def hierarchy_matrix():
    """All of it with ARENAC_EXHAUSTIVE set. Otherwise each smaller model, with every fifth combination in turn."""
    if EXHAUSTIVE:
        return [(name, *combination) for name in CORE for combination in COMBINATIONS]
    return [(name, *COMBINATIONS[5 * i % len(COMBINATIONS)]) for i, name in enumerate(CORE[:-1])]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "weights", "coherency", "kernels"), hierarchy_matrix())
def test_core_model_with_external_memories(name, weights, coherency, kernels, models, cmsis_nn):
    options = {"coherency": coherency, "kernels": kernels, "cmsis_nn": cmsis_nn, **WEIGHT_MODES[weights]}
    assert_matches(models / f"{name}.tflite", EXTERNAL, vectors=2, **options)


def test_bundled_model_reads_its_samples():
    result = arenac.run("example:digits", "host", DIGITS.with_name("samples.npy"))
    assert [int(np.argmax(outputs[0])) for outputs in result.outputs] == list(range(10))
