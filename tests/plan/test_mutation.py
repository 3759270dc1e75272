"""Every cache call and every wait is needed: without any one, the C fails and the checker refuses the plan."""

import re

import pytest

import arenac
from arenac.compiler import compile_model
from arenac.plan.check import check
from mutants import number_statements, plan_mutants
from nets import Net, hierarchy_options, tall_graph
from support import CAMERA, DIGITS, EXTERNAL, SECOND_CORE, TILED, call, scons, succeed


def assert_no_mutant_survives(model, board, folder, level="-O3", **options):
    """Returns how many statements the C has."""
    arenac.generate(model, board, folder, **options)
    statements = number_statements(folder)
    succeed(scons(folder, f"cflags={level}"))
    succeed(call(folder / "build/host/selftest", env={"MUTANT": "0"}))
    for number, statement in enumerate(statements, 1):
        done = call(folder / "build/host/selftest", env={"MUTANT": str(number)})
        assert done.returncode == 1, statement
        assert re.search("FAILED|hardware model", done.stdout), statement

    plan = compile_model(model, board, options).plan
    mutants = list(plan_mutants(plan))
    is_captured = plan.capture is not None  # its wait is the interrupt, and no statement
    assert len(mutants) == len(statements) + is_captured
    for deleted, mutant in mutants:
        with pytest.raises(arenac.PlanError):
            check(mutant)
            pytest.fail(f"the checker accepts the plan without {deleted}")
    return len(statements)


@pytest.mark.slow
def test_default_slots(tmp_path):
    assert assert_no_mutant_survives(DIGITS, "stm32h743", tmp_path) == 8


@pytest.mark.slow
def test_camera(models, tmp_path):
    assert assert_no_mutant_survives(models / "person_detect.tflite", CAMERA, tmp_path) == 4


def test_second_core(tmp_path):
    assert assert_no_mutant_survives(DIGITS, "stm32h747", tmp_path, **SECOND_CORE) == 16


@pytest.mark.slow
def test_tiled_convolution(tmp_path):
    """It has the example's tensors, with a ninth of its work."""
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.conv(net.input(1, 112, 112, 64), 64, size=(1, 1)))
    assert assert_no_mutant_survives(model, TILED, tmp_path / "out") > 20


@pytest.mark.slow
def test_streamed_weights(models, back_end, tmp_path):
    options = {"place": "weights=qspi", "weight_dma": "dma1:0", "weight_slice": "4K", "weights": "stream"}
    assert assert_no_mutant_survives(models / "case_d.tflite", EXTERNAL, tmp_path, **options, **back_end) > 20


def test_weights_loaded_into_write_through_memory(tmp_path):
    assert assert_no_mutant_survives(DIGITS, EXTERNAL, tmp_path, place="weights=sdram:write-through", io="direct") == 12


@pytest.mark.slow
def test_the_gpdma_and_the_dcache(tmp_path):
    """With the application's data in PSRAM too, since no call is needed for a copy's far end in on-chip RAM."""
    board = tmp_path / "board.yaml"
    board.write_text("extends: b-u585i-iot02a\napplication_memory: psram")
    options = {"io": "slots", "weights": "stream", "place": ["input=psram", "output=psram", "slices=psram"]}
    assert assert_no_mutant_survives(DIGITS, board, tmp_path / "out", "-O0", tiling="off", **options) > 16


@pytest.mark.slow
def test_the_channel_dma(tmp_path):
    assert assert_no_mutant_survives(DIGITS, "stm32g474", tmp_path, "-O0", io="slots", weights="stream") == 6


@pytest.mark.slow
@pytest.mark.parametrize("seed", [22, 25, 31, 35, 52])
def test_random_plans(seed, tmp_path):
    model = tall_graph(tmp_path / "m.tflite", seed)
    assert assert_no_mutant_survives(model, EXTERNAL, tmp_path / "out", **hierarchy_options(seed)) > 0
