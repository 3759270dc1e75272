"""The benchmarks run, and price instructions as Arm's manuals do. No test judges a speed."""

import sys

import pytest

import arenac
from support import DIGITS, ROOT, call, succeed

sys.path.append(str(ROOT / "benchmarks"))


@pytest.mark.parametrize(
    ("code", "m4", "m0plus"),
    [
        pytest.param("0868 4a68", 3, 4, id="two loads"),
        pytest.param("0868 0268", 4, 4, id="a load of what the one before points to"),
        pytest.param("0ec8", 4, 4, id="LDM of three"),
        pytest.param("0860 4843", 2, 3, id="a store and a multiply"),
    ],
)
def test_prices(code, m4, m0plus):
    from cycles import block_cycles

    assert [block_cycles(bytes.fromhex(code), core) for core in ("cortex-m4", "cortex-m0plus")] == [m4, m0plus]


def test_the_tables_have_every_layer(arm, cmsis_nn):
    command = ["benchmarks/speed.py", "--cmsis-nn", cmsis_nn, "--board", "qemu-m4", "--layers", DIGITS]
    text = succeed(call(sys.executable, *command, cwd=ROOT))
    assert all(words in text for words in ("| 1 DEPTHWISE_CONV_2D |", "| `digits` |", "Geometric mean"))


def test_the_table_of_ram_counts_more_than_the_arena(arm):
    text = succeed(call(sys.executable, "benchmarks/ram.py", DIGITS, cwd=ROOT))
    least = int(next(line for line in text.splitlines() if "`digits`" in line).split("|")[6].replace(",", ""))
    assert 100 < least - arenac.analyze(DIGITS, "qemu-m4", optimize="ram")["ram_bytes"] < 512
