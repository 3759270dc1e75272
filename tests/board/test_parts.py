"""STM32 part numbers as board names."""

import pytest

import arenac
from arenac.board import load_board
from arenac.board.database import part_numbers, read_part
from arenac.board.parts import SAME_SILICON
from support import DIGITS


def kibibytes(board):
    return board.memories[board.flash].size >> 10, sum(ram.size for ram in board.rams.values()) >> 10


@pytest.mark.parametrize(
    ("name", "core", "flash", "ram"),
    [
        ("STM32F407VGTx", "cortex-m4", 1024, 192),
        ("STM32F407VET6TR", "cortex-m4", 512, 192),
        ("STM32F407V(E-G)Tx", "cortex-m4", 512, 192),
        ("STM32F407xG", "cortex-m4", 1024, 192),
        ("STM32F750N8Hx", "cortex-m7", 64, 320),
        (" stm32h743zit6u ", "cortex-m7", 2048, 992),
        ("STM32H743VGTx", "cortex-m7", 512, 992),
        ("STM32H750VBTx", "cortex-m7", 128, 992),
        ("STM32H745ZITx", "cortex-m7", 1024, 991),
        ("STM32H745ZITx@M4", "cortex-m4", 1024, 288),
        ("STM32F103C8Tx", "cortex-m3", 64, 20),
        ("STM32F103C(8-B)Tx", "cortex-m3", 64, 20),
        ("STM32G431CBUx", "cortex-m4", 128, 32),
        ("STM32L151CBTx", "cortex-m3", 128, 16),
        ("STM32L151CBTxA", "cortex-m3", 128, 32),
        ("STM32U585AIIxQ", "cortex-m33", 2048, 768),
        ("STM32U5G9ZJTxQ", "cortex-m33", 4096, 3008),
        ("STM32F401CCUx", "cortex-m4", 256, 64),
        ("STM32F413ZHTx", "cortex-m4", 1536, 320),
        ("STM32F303CBTx", "cortex-m4", 128, 40),
        ("STM32N657X0HxQ", "cortex-m55", 511, 2048),
        ("STM32WL55JCIx", "cortex-m4", 256, 64),
    ],
)
def test_sizes_are_the_parts_own(name, core, flash, ram):
    board = load_board(name)
    assert (board.core, *kibibytes(board)) == (core, flash, ram)


def test_the_same_silicon_shares_a_chip_file():
    assert load_board("STM32H753IIKx").dma == load_board("stm32h743").dma
    assert load_board("STM32H755ZITx").second_core == "m4"
    assert set(load_board("stm32f407").peripherals) - set(load_board("STM32F405RGTx").peripherals) == {"dcmi"}
    assert not load_board("STM32F103C8Tx").dma


def test_a_relative_shares_its_controllers_but_not_its_clock():
    board = load_board("STM32F401RETx")
    assert (board.dma, board.clock) == (load_board("stm32f407").dma, None)
    assert "usart3_rx" not in board.peripherals


def test_only_some_n6_parts_have_an_npu():
    assert load_board("STM32N647X0HxQ").unused.npu
    assert not load_board("STM32N655X0HxQ").unused.npu


def test_ram_with_an_alias_is_counted_once():
    assert [(ram.address, ram.size) for ram in load_board("STM32L432KCUx").rams.values()] == [(0x20000000, 64 << 10)]


@pytest.mark.parametrize(("chip", "lines"), SAME_SILICON.items())
def test_chip_files_agree_with_the_database(chip, lines):
    board = load_board(chip)
    for line in lines.split():
        part = read_part(next(n for n in part_numbers() if n.startswith(f"stm32{line}") and not n.endswith("@m4")))
        assert (part.core, part.fpu) == (board.core, board.fpu)
        listed = {ram.address: ram.size for ram in part.rams}
        ours = {ram.address: ram.size for ram in board.rams.values()}
        if chip.startswith(("stm32f7", "stm32g4", "stm32l49", "stm32l4r")):  # the two divide it differently
            assert sum(ours.values()) == sum(size for address, size in listed.items() if 0 < address < 0x30000000)
        elif not board.second_core:
            assert ours.items() <= listed.items()


def test_every_product_line_resolves():
    for line in {number[:9] for number in part_numbers()}:
        number = next(number for number in part_numbers() if number.startswith(line))
        assert load_board(number).rams


def test_a_vague_name_says_which_part_it_took():
    board = load_board("STM32F407V(E-G)Tx")
    assert board.name == "stm32f407ve"
    assert "smallest" in board.description
    assert "smallest" not in load_board("STM32F407VETx").description


def test_a_file_can_extend_a_part(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: STM32F103RET6\nmemories:\n  sram: {reserved: 1K}\n")
    assert load_board(tmp_path / "mine.yaml").memories["sram"].available == 63 << 10
    assert arenac.analyze(DIGITS, tmp_path / "mine.yaml")["board"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [("STM32F407VIT6", "stm32f407v.t6"), ("STM32F470VGT6", "stm32f407vgt6"), ("stm23f103", "stm32f103")],
)
def test_a_part_that_does_not_exist_gets_suggestions(name, meant):
    with pytest.raises(arenac.BoardError, match=f"did you mean .*'{meant}'"):
        load_board(name)


@pytest.mark.parametrize("name", ["", "stm32", "stm32f407v(", "stm32f407v()", "stm32f407@m7", "stm32f407" + "x" * 9000])
def test_other_names_are_refused(name):
    with pytest.raises(arenac.BoardError, match="unknown board"):
        load_board(name)
