"""Allocation, placement, loops and budgets."""

import re
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arenac
from arenac.plan.allocate import allocate
from arenac.plan.buffers import Address, Buffer, Lifetime, Role
from arenac.plan.roll import roll
from arenac.plan.steps import Clean, Repeat, unrolled
from nets import Net
from support import DIGITS, EXTERNAL, assert_matches

BUFFER = Buffer("b", Role.ACTIVATION, 16)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(-1, 12), st.integers(0, 5)), min_size=1, max_size=25))
def test_buffers_alive_together_never_overlap(specifications):
    lifetimes = {
        Buffer("b", Role.ACTIVATION, 16 * lines): Lifetime(first, first + length)
        for lines, first, length in specifications
    }
    offsets = allocate(list(lifetimes), lifetimes, effort=2000).offsets
    assert all(offset % 16 == 0 for offset in offsets.values())
    for a, b in combinations(lifetimes, 2):
        if lifetimes[a].first <= lifetimes[b].last and lifetimes[b].first <= lifetimes[a].last:
            assert offsets[a] + a.size <= offsets[b] or offsets[b] + b.size <= offsets[a]


@given(st.lists(st.tuples(st.sampled_from([0, 32, 64]), st.sampled_from("ab")), max_size=60))
def test_rolling_into_loops_loses_nothing(items):
    actions = [Clean(Address(BUFFER, offset), 32, reason) for offset, reason in items]
    assert list(unrolled(roll(actions))) == actions


def test_ping_pong_becomes_one_loop():
    actions = [Clean(Address(BUFFER, at), 32, why) for i in range(9) for at, why in ((i % 2 * 64, "a"), (i * 96, "b"))]
    (loop,) = roll(actions)
    assert isinstance(loop, Repeat)
    assert loop.count == 9


def test_the_c_does_not_grow_with_the_batch(tmp_path):
    net = Net()
    assert_matches(
        net.save(tmp_path / "m.tflite", net.conv(net.input(50, 4, 4, 2), 3)), "host", output=tmp_path / "out"
    )
    assert (tmp_path / "out" / "net.c").read_text().count("net_conv_0(") == 1


def test_reshapes_alias_and_element_wise_layers_work_in_place(tmp_path):
    net = Net()
    x = net.conv(net.input(1, 4, 4, 2), 8)
    y = net.quantize(net.reshape(net.add(x, x), 1, 128))
    data = arenac.analyze(net.save(tmp_path / "m.tflite", net.dense(y, 2)), "host", optimize="speed")
    assert [layer["operator"] for layer in data["layers"]] == ["CONV_2D", "ADD", "QUANTIZE", "FULLY_CONNECTED"]
    assert len({layer["output_buffer"] for layer in data["layers"][:3]}) == 1


def test_layers_with_equal_weights_share_them(tmp_path):
    net = Net()
    first = net.dense(net.input(1, 64), 64)
    operator, (_, *parameters), _, options = net.nodes[0]
    other = net.input(1, 64, scale=net.inputs[0].scale, zero_point=net.inputs[0].zero_point)
    model = net.save(
        tmp_path / "m.tflite", first, net.node(operator, [other, *parameters], net.like(first, (1, 64)), **options)
    )
    assert 64 * 64 < arenac.analyze(model, "qemu-m4")["constant_bytes"] < 1.5 * 64 * 64
    assert_matches(model, EXTERNAL, vectors=1, place="weights=qspi")


def memories(data, *roles):
    return {each["memory"] for each in data["allocations"] if each["role"] in roles}


@pytest.mark.parametrize(
    ("board", "slots", "work"),
    [("stm32h743", "d2", "dtcm"), ("stm32f746", "sram", "dtcm"), ("stm32f407", "sram", "ccm")],
)
def test_slots_go_where_dma_reaches_and_work_goes_to_the_fastest_memory(board, slots, work):
    data = arenac.analyze(DIGITS, board)
    assert (memories(data, "input", "output"), memories(data, "activation", "scratch")) == ({slots}, {work})
    assert memories(data, "weight") == {"flash"}


def test_what_overflows_the_fastest_memory_goes_to_the_next(tmp_path):
    net = Net()
    x = net.input(1, 100, 100, 1)
    first, second = net.conv(x, 10), net.conv(x, 10)
    # Each waits for the other's mean, so both exist whole.
    sums = [net.add(one, net.mean(other, [1, 2], keep_dims=True)) for one, other in ((first, second), (second, first))]
    model = net.save(tmp_path / "m.tflite", net.mean(net.add(*sums), [1, 2]))
    assert memories(arenac.analyze(model, "stm32h743"), "activation") == {"dtcm", "axi"}
    assert_matches(model, "stm32h743", vectors=1)


def test_layers_run_depth_first_to_stay_in_the_fastest_memory(tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.mean(net.depthwise(net.conv(net.input(1, 100, 100, 1), 10)), [1, 2]))
    assert memories(arenac.analyze(model, "stm32h743", optimize="speed"), "activation") == {"dtcm"}


def test_a_budget_trades_speed_for_ram():
    fastest, smallest = (arenac.analyze(DIGITS, "qemu-m4", optimize=goal)["ram_bytes"] for goal in ("speed", "ram"))
    assert smallest < fastest
    assert arenac.analyze(DIGITS, "qemu-m4", optimize="speed", ram=fastest)["ram_bytes"] == fastest
    assert smallest <= arenac.analyze(DIGITS, "qemu-m4", ram=fastest - 1)["ram_bytes"] < fastest


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["ram", "flash"])
def test_a_refusal_offers_a_budget_that_fits(budget, tmp_path):
    with pytest.raises(arenac.DoesNotFitError, match="too many") as refusal:
        arenac.generate(DIGITS, "qemu-m4", tmp_path / "out", **{budget: 256})
    assert not (tmp_path / "out").exists()
    kibibytes = int(re.search(rf"--{budget} (\d+)K", str(refusal.value))[1])
    assert arenac.analyze(DIGITS, "qemu-m4", **{budget: f"{kibibytes}K"})
    with pytest.raises(arenac.DoesNotFitError):
        arenac.analyze(DIGITS, "qemu-m4", **{budget: f"{kibibytes - 1}K"})


def test_slots_that_do_not_fit_suggest_direct_io(tmp_path):
    net = Net()
    model = net.save(tmp_path / "m.tflite", net.mean(net.input(1, 250, 250, 1), [1, 2]))
    with pytest.raises(arenac.DoesNotFitError, match=r"(?s)input_0 .* found no room in sram.*--io direct"):
        arenac.analyze(model, "stm32f407")
    assert arenac.analyze(model, "stm32f407", io="direct")["dma"] == []
