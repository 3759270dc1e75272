"""Overlap, depth first, input by rows, and the search among them."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest

import arenac
from arenac.cli import main
from arenac.compiler import compile_model
from arenac.emit import project_files
from arenac.plan import Plan
from arenac.plan.buffers import Lifetime
from arenac.plan.check import check
from arenac.plan.search import choose
from arenac.plan.steps import Compute, CpuCopy, NextBand
from arenac.project.folder import write_project
from arenac.support.errors import PlanError
from nets import Net, hierarchy_options
from nets_deep import Deep, deep_graph
from support import CAMERA, DIGITS, EXTERNAL, assert_matches, run_application, succeed, verify_project


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m0plus", "qemu-m4", "qemu-m55"])
def test_random_graphs_in_the_least_ram(board, back_end, tmp_path, monkeypatch):
    monkeypatch.setenv("SCONSFLAGS", "cflags=-fsanitize=address" if board == "host" and not back_end else "")
    path = deep_graph(tmp_path / "m.tflite", 10 * len(board) + 2 * bool(back_end))
    assert_matches(path, board, optimize="ram", vectors=2, **back_end)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_the_checker_accepts_every_plan_of_the_trade(seed, tmp_path):
    extras = [{}, {"guards": True}, {"step_cycles": "5k"}, {"kernels": "cmsis-nn"}, {"input_rows": 2}][seed % 5]
    board, options = (EXTERNAL, hierarchy_options(seed)) if seed % 3 == 0 else ("qemu-m4", {})
    search = compile_model(deep_graph(tmp_path / "m.tflite", seed), board, options | extras).search
    for plan in search.attempts():
        assert isinstance(plan, Plan)
        check(plan)


def separable(tmp_path, blocks=3):
    net = Net()
    x = net.conv(net.input(1, 32, 16, 1), 32)
    for _ in range(blocks):
        x = net.conv(net.depthwise(x), 32, (1, 1))
    return net.save(tmp_path / "m.tflite", net.pool(x, "MAX", (32, 16)))


@pytest.mark.slow
def test_a_chain_with_overlap_alone_takes_one_tensor_and_a_few_rows(tmp_path, back_end):
    """Showing every layer's result rules out line buffers."""
    options = {"coherency": "every-layer", "optimize": "ram", "io": "direct"} | back_end
    data = arenac.analyze(separable(tmp_path, blocks=6), "stm32h743", **options)
    row = 16 * 32
    assert all(len(stage["layers"]) == 1 for stage in data["stages"])
    assert 32 * row < data["ram_bytes"] <= (32 + 4) * row
    assert_matches(separable(tmp_path, blocks=6), "stm32h743", vectors=1, **options)


@pytest.mark.slow
def test_an_inverted_bottleneck_never_exists_whole_and_nothing_is_computed_twice(tmp_path, back_end):
    net = Deep()
    x = net.conv(net.input(1, 40, 20, 1), 8)
    path = net.save(
        tmp_path / "m.tflite", net.pool(net.add(x, net.conv(net.depthwise(net.conv(x, 48, (1, 1))), 8, (1, 1))))
    )
    plan = compile_model(path, "qemu-m4", {"optimize": "ram"} | back_end).plan
    assert plan.ram < 40 * 20 * 48 // 4
    for kernel in plan.kernels:
        pieces = [step.slice for step in plan.actions if isinstance(step, Compute) and step.kernel is kernel]
        assert [row for each in pieces for row in range(each.first_row, each.first_row + each.rows)] == [
            *range(kernel.height)
        ]
    assert_matches(path, "qemu-m4", optimize="ram", vectors=2, **back_end)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["host", "qemu-m0plus", "qemu-m4"])
def test_each_reduction_takes_rows_as_they_come(board, tmp_path):
    net, size = Net(), (13, 5)
    heads = [
        lambda x: net.mean(x, [1, 2]),
        lambda x: net.mean(x, [1]),
        lambda x: net.pool(x, "AVERAGE", size, (1, 1), fused_activation_function="RELU"),
        lambda x: net.pool(x, "MAX", size, (1, 1)),
        lambda x: net.dense(net.reshape(x, 1, 13 * 5 * 37), 3),
        lambda x: net.depthwise(x, size=size, padding="VALID", style="gain"),
        lambda x: net.conv(x, 2, size, padding="VALID", style="extreme"),
    ]
    x = net.input(1, *size, 1)
    path = net.save(tmp_path / "m.tflite", *(head(net.conv(x, 37)) for head in heads))
    labels = [layer["kernel"] for layer in arenac.analyze(path, board, optimize="ram")["layers"]]
    assert labels.count("running sums") == len(heads)
    assert_matches(path, board, optimize="ram")


def test_the_c_does_not_grow_with_the_rows(tmp_path):
    lengths = set()
    for rows in (40, 400):
        net = Net()
        path = net.save(tmp_path / "m.tflite", net.mean(net.depthwise(net.conv(net.input(1, rows, 4, 1), 64)), [1, 2]))
        arenac.generate(path, "host", tmp_path / "out", optimize="ram")
        lengths.add((tmp_path / "out" / "net.c").read_text().count("\n"))
    assert len(lengths) == 1


class TestWrongPlans:
    @pytest.fixture
    def compilation(self, tmp_path):
        return compile_model(separable(tmp_path), "host", {"optimize": "ram"})

    def test_an_overlap_of_sixteen_bytes_more_is_refused(self, tmp_path):
        net = Net()
        path = net.save(tmp_path / "m.tflite", net.depthwise(net.input(1, 32, 8, 16)))
        plan = compile_model(path, "host", {"optimize": "ram", "share_io": True}).plan
        source, result = plan.inputs[0].buffer, plan.outputs[0].buffer
        assert 0 < plan.homes[source].offset - plan.homes[result].offset < 3 * 128
        closer = replace(plan.homes[source], offset=plan.homes[source].offset - 16)
        with pytest.raises(PlanError, match="live bytes were lost"):
            check(replace(plan, homes={**plan.homes, source: closer}))

    def test_any_missing_step_is_refused(self, compilation):
        plan = compilation.plan
        assert any(isinstance(action, CpuCopy) for action in plan.actions[:40])
        for missing in range(40):
            with pytest.raises(PlanError, match="live bytes were lost"):
                check(replace(plan, steps=plan.actions[:missing] + plan.actions[missing + 1 :]))

    def test_a_lifetime_that_ends_too_soon_shows_on_the_host(self, tmp_path):
        """No other buffer takes the bytes, so only the poison changes them."""
        compilation = compile_model(DIGITS, "host", {"optimize": "speed"})
        plan = compilation.plan
        buffer = plan.actions[0].output.buffer
        wrong = replace(compilation, plan=replace(plan, lifetimes={**plan.lifetimes, buffer: Lifetime(0, 0)}))
        write_project(tmp_path, "net", project_files(wrong))
        assert verify_project(wrong, tmp_path, "host", 1).first_differing_layer == 1


class TestSearch:
    @pytest.mark.slow
    def test_each_objective_keeps_its_promise(self, tmp_path):
        path = separable(tmp_path)
        plans = {goal: arenac.analyze(path, "stm32g474", optimize=goal) for goal in ("ram", "balanced", "speed")}
        trade = plans["balanced"]["trade"]
        assert plans["ram"]["ram_bytes"] == trade[0]["ram_bytes"] <= plans["balanced"]["ram_bytes"]
        assert plans["balanced"]["ram_bytes"] < plans["speed"]["lifetime_bound_bytes"] / 2
        assert plans["balanced"]["estimated_cycles"] <= 1.05 * trade[-1]["estimated_cycles"]
        assert plans["speed"]["estimated_cycles"] <= trade[-1]["estimated_cycles"]

    @pytest.mark.parametrize("kernels", ["native", "cmsis-nn"])
    def test_where_ram_is_plenty_each_layer_is_one_call(self, kernels, tmp_path):
        path = separable(tmp_path)
        assert not arenac.analyze(path, "stm32h743", kernels=kernels)["stages"]
        assert arenac.analyze(path, "stm32h743", kernels=kernels, ram="24K")["stages"]

    def test_a_flash_budget_that_whole_layers_just_fit_keeps_their_speed(self, tmp_path):
        whole = arenac.analyze(separable(tmp_path), "qemu-m4", ram="1M")
        limited = arenac.analyze(separable(tmp_path), "qemu-m4", flash=whole["estimated_flash_bytes"])
        assert limited["estimated_cycles"] == whole["estimated_cycles"]

    def test_kernels_that_overflow_the_flash_are_not_planned(self, tmp_path, monkeypatch):
        path, planned = separable(tmp_path), []
        small = compile_model(path, "qemu-m4", {"optimize": "flash"})
        make_plan = choose.make_plan
        monkeypatch.setattr(choose, "make_plan", lambda *given: planned.append(given[1]) or make_plan(*given))
        limited = compile_model(path, "qemu-m4", {"flash": small.estimated_flash})
        sizes = [choose.least_flash_bytes(stages, small.plan.board) for stages in planned]
        assert limited.estimated_flash <= small.estimated_flash
        assert sum(size > small.estimated_flash for size in sizes) == 1  # which shows that RAM is not what lacks

    @pytest.mark.parametrize(("board", "options"), [("qemu-m0plus", {}), (EXTERNAL, {"place": "weights=qspi"})])
    def test_no_plan_is_below_the_least_flash(self, board, options, back_end, tmp_path):
        net = Net()
        net.save(tmp_path / "wide.tflite", net.dense(net.input(1, 400), 64))
        for path in (separable(tmp_path), tmp_path / "wide.tflite"):
            plan = compile_model(path, board, options | back_end).plan
            assert 0 < choose.least_flash_bytes(plan.stages, plan.board) <= choose.flash_bytes(plan)

    @pytest.mark.slow
    def test_a_budget_gets_at_least_what_the_trade_shows(self, tmp_path, capsys):
        path = separable(tmp_path)
        trade = arenac.analyze(path, "qemu-m4")["trade"]
        assert len(trade) > 3
        assert all(a["ram_bytes"] < b["ram_bytes"] for a, b in pairwise(trade))
        for point in trade:
            plan = compile_model(path, "qemu-m4", {"ram": point["ram_bytes"]}).plan
            assert plan.ram <= point["ram_bytes"]
            assert plan.cycles <= point["estimated_cycles"]
        assert main(["analyze", str(path), "--board", "qemu-m4"]) == 0
        assert len(re.findall(r"(?m)^(--ram \d+|\(this plan\)) ", capsys.readouterr().out)) == len(trade)


class TestInputByRows:
    @pytest.mark.parametrize(
        ("board", "options"),
        [
            ("qemu-m0plus", {"input_rows": 1, "self_test": True, "profile": True}),
            ("stm32h743", {"input_rows": 2, "arena": "caller"}),
            ("stm32h743", {"input_rows": 4, "kernels": "native", "input_source": "dcmi", "input_frame": "16x20"}),
            ("stm32h747", {"input_rows": 4, "input_source": "m4", "input_unsigned": True, "optimize": "speed"}),
        ],
    )
    def test_it_matches(self, board, options):
        assert_matches(DIGITS, board, vectors=2, **options)

    def test_the_frame_is_never_stored(self, tmp_path):
        net = Net()
        x = net.conv(net.conv(net.input(1, 96, 96, 3), 8, stride=(2, 2)), 8, stride=(2, 2))
        path = net.save(tmp_path / "m.tflite", net.mean(x, [1, 2]))
        assert arenac.generate(path, "host", tmp_path / "out", input_rows=4, self_test=True)["ram_bytes"] < 27648 // 5
        body = """
        CHECK(net_init() == ARENAC_OK && NET_INPUT_0_BAND_COUNT == 24 && NET_INPUT_0_BAND_BYTES == 4 * 96 * 3);
        CHECK(net_run() == ARENAC_NEXT_BAND && net_init() == ARENAC_OK);
        for (int band = 1; band < NET_INPUT_0_BAND_COUNT; band++) {
            CHECK(net_run() == ARENAC_NEXT_BAND);
        }
        CHECK(net_run() == ARENAC_OK && net_self_test() == ARENAC_OK);
        """
        succeed(run_application(tmp_path / "out", body))

    def test_a_band_that_finds_no_slot_stops_the_capture(self, tmp_path):
        arenac.generate(DIGITS, CAMERA, tmp_path, input_rows=100)
        body = """
        static uint8_t band[NET_INPUT_0_BAND_BYTES];
        arenac_model_reset(ARENAC_CACHE_KEEPS, ARENAC_DMA_LATE, 1);
        CHECK(net_init() == ARENAC_OK && net_capture_start() == ARENAC_OK);
        arenac_model_feed(band, sizeof band);
        CHECK(net_input_ready(0) && net_capture_status() == ARENAC_OK);
        arenac_model_feed(band, sizeof band);
        CHECK(net_capture_status() == ARENAC_ERROR_OVERRUN && net_capture_overruns() == 1);
        CHECK(net_run() == ARENAC_NEXT_BAND && net_run() == ARENAC_ERROR_NO_INPUT);
        """
        succeed(run_application(tmp_path, body))

    def test_a_missing_wait_for_a_band_is_refused(self):
        plan = compile_model(DIGITS, "host", {"input_rows": 4}).plan
        others = tuple(action for action in plan.actions if not isinstance(action, NextBand))
        for steps, reason in ((others, "the input has 2 band"), ((*others, NextBand()), "live bytes were lost")):
            with pytest.raises(PlanError, match=reason):
                check(replace(plan, steps=steps))

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"input_rows": 3}, "equal bands. Choose from 1, 2, 4"),
            ({"input_rows": 8}, "two or more"),
            ({"input_rows": 2, "step_cycles": 1000}, "cannot be used with --step-cycles"),
            ({"share_io": True, "io": "slots"}, "--share-io needs one plain buffer"),
        ],
    )
    def test_refusals(self, options, message):
        with pytest.raises(arenac.OptionError, match=message):
            arenac.analyze(DIGITS, "stm32h743", **options)

    def test_a_refusal_offers_it(self, tmp_path):
        net = Net()
        path = net.save(tmp_path / "m.tflite", net.mean(net.conv(net.input(1, 96, 96, 3), 8, stride=(2, 2)), [1, 2]))
        with pytest.raises(arenac.DoesNotFitError, match=r"--input-rows \d+") as refusal:
            arenac.analyze(path, "qemu-m4", ram="8K")
        rows = re.search(r"--input-rows (\d+)", str(refusal.value))[1]
        assert arenac.analyze(path, "qemu-m4", ram="8K", input_rows=rows)["ram_bytes"] <= 8192


def test_outputs_share_the_inputs_bytes_only_on_request(tmp_path):
    net = Net()
    path = net.save(tmp_path / "m.tflite", net.conv(net.depthwise(net.input(1, 32, 16, 8)), 8))
    apart, shared = (
        arenac.analyze(path, "qemu-m4", optimize="ram", share_io=each)["ram_bytes"] for each in (False, True)
    )
    assert shared < 1.3 * 4096 < 2 * 4096 <= apart
    assert_matches(path, "stm32h743", optimize="ram", share_io=True)


class TestCases:
    def test_a_keyword_spotter_in_32_kb_takes_half_of_a_buffer_per_tensor(self, models):
        in_32_kb = {"reserve": "sram=96K"}
        assert arenac.analyze(models / "case_a.tflite", "stm32g474", **in_32_kb)["saving"]["percent"] >= 50
        assert_matches(models / "case_a.tflite", "stm32g474", vectors=2, **in_32_kb)

    def test_a_ds_cnn_on_the_f407_takes_at_most_16_kb_beside_its_application(self, models, tmp_path):
        system = {"stack": "8K", "tasks": "3x4K", "globals": "6K", "margin": "25%", "log": True, "ram": 15_000}
        assert_matches(models / "case_b.tflite", "stm32f407", vectors=2, output=tmp_path, **system)
        data = arenac.analyze(models / "case_b.tflite", "stm32f407", **system)
        assert data["ram_bytes"] + data["budget"]["model_stack_bytes"] <= 16_000
        assert data["budget"]["fits"]
        declarations = """
        static void show(const arenac_layer_record *record)
        {
            printf("%d %p %u\\n", record->layer, record->output.address, (unsigned)record->output.bytes);
        }
        """
        body = "net_set_log(show); CHECK(net_init() == ARENAC_OK && net_run() == ARENAC_OK);"
        listed = succeed(run_application(tmp_path, body, declarations=declarations)).splitlines()
        assert sorted(int(line.split()[0]) for line in listed) == [layer["index"] for layer in data["layers"]]

    def test_micro_speech_runs_on_an_m0_plus_with_8_kb(self, arm, models, tmp_path):
        """The firmware's start-up code makes unaligned accesses trap, and its linker script has only that RAM."""
        board = tmp_path / "board.yaml"
        board.write_text("format: 1\nextends: qemu-m0plus\nmemories:\n  ram: {size: 8K, reserved: 2K}\n")
        assert arenac.analyze(models / "micro_speech_quantized.tflite", board)["ram_bytes"] <= 6 * 1024
        assert_matches(models / "micro_speech_quantized.tflite", board, on="qemu")

    @pytest.mark.slow
    def test_mobilenet_v2_runs_from_400_kb_of_the_h743_with_weights_in_qspi(self, models, tmp_path):
        options = {"place": "weights=qspi", "io": "direct"}
        compilation = compile_model(models / "mobilenet_v2_224.tflite", EXTERNAL, options)
        plan = compilation.plan
        assert plan.ram <= 400_000
        assert not any(plan.board.memories[name].external for name in plan.bytes_by_memory)
        assert {use.storage for use in plan.weight_uses.values()} == {"qspi"}
        write_project(tmp_path, "net", project_files(compilation))
        verification = verify_project(compilation, tmp_path, "host", 1)
        assert verification, verification.message


def test_the_least_ram_gives_way_to_a_flash_budget():
    least, smallest = (compile_model(DIGITS, "qemu-m4", {"optimize": goal}) for goal in ("ram", "flash"))
    budget = smallest.estimated_flash + 200
    both = compile_model(DIGITS, "qemu-m4", {"optimize": "ram", "flash": budget})
    assert both.estimated_flash <= budget < least.estimated_flash
    assert least.plan.ram < both.plan.ram < smallest.plan.ram
