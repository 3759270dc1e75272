"""The packer against brute force, the order of branches, and layers that need no copy."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arenac
from arenac.plan import allocate as allocator
from arenac.plan.allocate import allocate, extent
from arenac.plan.buffers import Buffer, Lifetime, Role
from arenac.plan.search.order import lifetime_bound, lowest_peak_order
from arenac.readers import read_model
from nets import Net
from nets_deep import Deep
from support import EXHAUSTIVE, assert_matches


def smallest_by_brute_force(lifetimes):
    """Some order of stacking gives the best packing."""

    def stacked(order):
        offsets = {}
        for buffer in order:
            life = lifetimes[buffer]
            below = [b for b in offsets if lifetimes[b].first <= life.last and life.first <= lifetimes[b].last]
            top = max((offsets[b] + b.size for b in below), default=0)
            offsets[buffer] = -(-top // buffer.alignment) * buffer.alignment
        return extent(offsets)

    return min(map(stacked, permutations(lifetimes)))


BUFFERS = st.tuples(st.integers(1, 6), st.sampled_from([16, 32]), st.integers(0, 5), st.integers(0, 3))


@given(st.lists(BUFFERS, min_size=2, max_size=6))
def test_the_packing_is_the_best_and_is_proved_so(specifications):
    lifetimes = {
        Buffer("b", Role.ACTIVATION, units * alignment, alignment): Lifetime(first, first + length)
        for units, alignment, first, length in specifications
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(allocator, "_REPAIRS", 1)  # leaves more to the search
        packing = allocate(list(lifetimes), lifetimes, effort=100_000)
    assert extent(packing.offsets) == packing.least == smallest_by_brute_force(lifetimes)
    offsets = packing.offsets
    assert not any(offset % buffer.alignment for buffer, offset in offsets.items())
    for a, b in combinations(lifetimes, 2):
        if lifetimes[a].first <= lifetimes[b].last and lifetimes[b].first <= lifetimes[a].last:
            assert offsets[a] + a.size <= offsets[b] or offsets[b] + b.size <= offsets[a]


def test_the_search_finds_what_first_fit_misses():
    rng, gains = np.random.default_rng(0), 0
    for _ in range(40):
        firsts = rng.integers(0, 12, 18).tolist()
        lifetimes = {
            Buffer("b", Role.ACTIVATION, 16 * int(rng.integers(1, 30))): Lifetime(t, t + int(rng.integers(0, 5)))
            for t in firsts
        }
        quick, thorough = (extent(allocate(list(lifetimes), lifetimes, effort=e).offsets) for e in (0, 40_000))
        assert thorough <= quick
        gains += thorough < quick
    assert gains


def test_branches_are_ordered_for_the_lowest_peak(tmp_path):
    """The file widens in all four branches before it narrows in any."""
    net = Net()
    x = net.input(1, 8)
    narrow = [net.dense(wide, 8) for wide in [net.dense(x, 1024) for _ in range(4)]]
    path = net.save(tmp_path / "m.tflite", net.add(net.add(*narrow[:2]), net.add(*narrow[2:])))
    model = read_model(path)
    assert lifetime_bound(model) > 4096
    assert lifetime_bound(lowest_peak_order(model)) == 1024 + 3 * 8
    assert arenac.analyze(path, "host")["ram_bytes"] < 1200
    assert_matches(path, "host")


def _inception(net, x):
    return net.concatenate([net.conv(x, 8, (1, 1)), net.conv(x, 4), net.depthwise(x)], 3)


def _dense_block(net, x):
    x = net.conv(x, 4)
    for _ in range(3):
        x = net.concatenate([x, net.conv(x, 4)], 3)
    return x


SHARING = {
    "channels joined": _inception,
    "joined again": _dense_block,
    "rows joined": lambda net, x: net.concatenate([net.depthwise(x), net.conv(x, 8)], 1),
    "rows cut": lambda net, x: net.cut(net.depthwise(x), 1, 2, 5),
    "channels split": lambda net, x: net.add(net.cut(x, 3, 0, 4), net.cut(x, 3, 4, 4)),
    "rows padded": lambda net, x: net.pad(net.depthwise(x), [(0, 0), (4, 0), (0, 0), (0, 0)], 5),
    "all sides padded": lambda net, x: net.pad(net.depthwise(x), [(0, 0), (3, 1), (2, 2), (0, 4)], 5),
}


def _copying_layers(path, board, **options):
    layers = arenac.analyze(path, board, optimize="speed", **options)["layers"]
    return [
        each["operator"]
        for each in layers
        if each["operator"] in ("CONCATENATION", "SLICE", "PADV2") and each["kernel"] != "fill"
    ]


@pytest.mark.slow
@pytest.mark.parametrize("board", ["qemu-m4", "qemu-m55", *["host", "qemu-m0plus"] * EXHAUSTIVE])
def test_concatenations_slices_and_pads_cost_no_copy(board, tmp_path):
    net = Deep()
    outputs = [net.depthwise(make(net, net.input(1, 9, 6, 8))) for make in SHARING.values()]
    path = net.save(tmp_path / "m.tflite", *outputs)
    assert _copying_layers(path, board) == []
    assert_matches(path, board, optimize="speed", vectors=2)


@pytest.mark.parametrize("case", SHARING)
def test_cmsis_nn_shares_only_whole_rows(case, tmp_path):
    net = Deep()
    path = net.save(tmp_path / "m.tflite", net.depthwise(SHARING[case](net, net.input(1, 9, 6, 8))))
    assert bool(_copying_layers(path, "qemu-m4", kernels="cmsis-nn")) != case.startswith("rows")
