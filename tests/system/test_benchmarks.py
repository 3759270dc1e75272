"""The benchmarks run, and price instructions by their rules. No test judges a speed."""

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
        pytest.param("a0ee810a", 3, 3, id="VFMA"),
    ],
)
def test_prices(code, m4, m0plus):
    from single_issue import block_cycles

    assert [block_cycles(bytes.fromhex(code), core) for core in ("cortex-m4", "cortex-m0plus")] == [m4, m0plus]


SMLAD, OTHER_SMLAD, SXTB16, VFMA = "21fb0200", "21fb0233", "2ffa85f4", "a0ee810a"
LDR, OTHER_LDR, LDR_FACTOR, STR, STRB = "3e68", "7d68", "3968", "3e60", "3e70"
RAM, FLASH_BYTES = 0x20000000, 1 << 20


def m7_rounds(code, addresses, rounds, is_loop=True):
    """The cycles of each round of a block in RAM. `addresses` maps offsets in the block to what they access."""
    from cycles import hooks
    from m7 import describe

    code, cycles = bytes.fromhex(code), []
    hooks().m7_reset(0, FLASH_BYTES)
    for number in range(rounds):
        for offset, address in addresses.items():
            hooks().m7_access(offset, address(number) if callable(address) else address)
        start = RAM if is_loop else RAM + number * len(code)
        goes_back = is_loop and number < rounds - 1
        cycles.append(hooks().m7_run(describe(code), start, len(code), start if goes_back else start + len(code)))
    return cycles


@pytest.mark.parametrize(
    ("code", "addresses", "cycles"),
    [
        pytest.param(SMLAD + SMLAD, {}, 2, id="sums follow each other"),
        pytest.param(SMLAD + OTHER_SMLAD, {}, 2, id="one multiplier"),
        pytest.param(SMLAD + LDR, {4: RAM}, 1, id="a load beside a multiply"),
        pytest.param(SMLAD + STR, {4: RAM}, 2, id="no store beside a multiply"),
        pytest.param(SXTB16 + SMLAD, {}, 1, id="an extension beside a multiply"),
        pytest.param(SXTB16 + SXTB16, {}, 2, id="extensions lead"),
        pytest.param(LDR_FACTOR + SMLAD, {0: RAM}, 2, id="a factor waits for its load"),
        pytest.param(LDR + OTHER_LDR, {0: RAM, 2: RAM + 4}, 1, id="two banks"),
        pytest.param(LDR + OTHER_LDR, {0: RAM, 2: RAM + 8}, 2, id="one bank"),
        pytest.param(LDR, {0: RAM + 1}, 4, id="an unaligned load"),
        pytest.param(STRB, {0: RAM}, 4, id="byte stores fill the queue"),
        pytest.param(VFMA, {}, 3, id="a float sum"),
        pytest.param(LDR, {0: lambda number: 32 * number}, 13, id="a new line of flash"),
        pytest.param(LDR, {0: 0}, 1, id="a cached line"),
    ],
)
def test_m7_prices(code, addresses, cycles):
    assert m7_rounds(code, addresses, 20, is_loop=False)[-2:] == [cycles, cycles]


def test_the_m7_mispredicts_the_end_of_a_loop():
    *_, steady, last = m7_rounds("0138 fdd1", {}, 10)  # SUBS, BNE
    assert last - steady == 8


@pytest.mark.slow
def test_the_tables_have_every_layer(arm, cmsis_nn):
    command = ["benchmarks/speed.py", "--cmsis-nn", cmsis_nn, "--board", "qemu-m7", "--layers", DIGITS]
    text = succeed(call(sys.executable, *command, cwd=ROOT))
    assert all(words in text for words in ("| 1 DEPTHWISE_CONV_2D |", "| `digits` |", "Geometric mean"))


@pytest.mark.slow
def test_the_table_of_ram_counts_more_than_the_arena(arm):
    text = succeed(call(sys.executable, "benchmarks/ram.py", DIGITS, cwd=ROOT))
    least = int(next(line for line in text.splitlines() if "`digits`" in line).split("|")[5].replace(",", ""))
    assert 100 < least - arenac.analyze(DIGITS, "qemu-m4", optimize="ram")["ram_bytes"] < 512


@pytest.mark.slow
def test_the_table_of_sliding_windows_has_both_runs(arm):
    text = succeed(call(sys.executable, "benchmarks/stream.py", f"{DIGITS}:1", cwd=ROOT))
    whole, sliding = (int(cell.replace(",", "")) for cell in text.splitlines()[-1].split("|")[3:5])
    estimates = [arenac.analyze(DIGITS, "qemu-m4", stream=hop)["estimated_cycles"] for hop in (None, 1)]
    assert [whole, sliding] == pytest.approx(estimates, rel=0.25)
