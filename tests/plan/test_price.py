"""The price of a plan, and the tightly coupled memories that it makes worth using."""

import pytest

import arenac
from nets import Net
from support import DIGITS, assert_matches


def board_with(tmp_path, text):
    (tmp_path / "board.yaml").write_text(f"format: 1\nextends: stm32h743\n{text}\n")
    return tmp_path / "board.yaml"


@pytest.fixture
def heavy(tmp_path):
    """Each layer's weights fit the cache, and all together do not."""
    net = Net()
    x = net.input(1, 32, 4, 32)
    for _ in range(4):
        x = net.conv(x, 32)
    return net.save(tmp_path / "m.tflite", x)


def test_the_layers_add_up_to_the_run_and_the_trade_shows_the_same_figure():
    data = arenac.analyze(DIGITS, "stm32h743")
    assert sum(layer["estimated_cycles"] for layer in data["layers"]) == pytest.approx(
        data["estimated_cycles"], rel=0.01
    )
    assert [point["estimated_cycles"] for point in data["trade"] if point["is_chosen"]] == [data["estimated_cycles"]]


def test_slower_flash_costs_each_line_of_weights(heavy, tmp_path):
    usual, slower = (
        arenac.analyze(heavy, board_with(tmp_path, f"memories: {{flash: {{latency: {latency}}}}}"))
        for latency in (0, 100)
    )
    lines = usual["constant_bytes"] / 32
    assert 100 * lines < slower["estimated_cycles"] - usual["estimated_cycles"] < 150 * lines


def test_depth_first_is_dearer_where_its_weights_overflow_the_cache(heavy, tmp_path):
    small, large = (
        arenac.analyze(heavy, board_with(tmp_path, f"cache: {{size: {size}}}"), optimize="ram")
        for size in ("16K", "256K")
    )
    assert small["estimated_cycles"] > 1.05 * large["estimated_cycles"]


def used(data, name):
    return next(memory for memory in data["memories"] if memory["name"] == name)["used"]


def test_speed_takes_up_to_half_of_each_tcm(heavy):
    balanced, speed = (arenac.analyze(heavy, "stm32h743", optimize=goal) for goal in ("balanced", "speed"))
    assert used(balanced, "itcm") == 0 < used(speed, "itcm") <= 32 << 10
    assert {layer["weights"]["mode"] for layer in speed["layers"]} == {"copy", "in-place"}
    assert used(speed, "dtcm") <= 64 << 10
    assert_matches(heavy, "stm32h743", optimize="speed", vectors=1)


@pytest.mark.parametrize("options", [{"ram": "1M"}, {"reserve": "itcm=64K", "weights": "in-place"}])
def test_a_budget_or_a_rule_keeps_it_out(options, heavy):
    data = arenac.analyze(heavy, "stm32h743", optimize="speed", **options)
    assert used(data, "itcm") == 0
    assert {layer["weights"]["mode"] for layer in data["layers"]} == {"in-place"}
