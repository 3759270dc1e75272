import codecs
import re

import pytest

import arenac
from arenac.board import board_names, load_board
from arenac.cli import main
from arenac.support.units import parse_bytes
from support import DIGITS, assert_matches, scons, succeed

CLEAN = """\
extends: stm32h743
clock: 400 MHz
memories:
  axi: {reserved: 256K}
  d2:
    size: 128K
defaults:
  input_dma: dma1:3
"""


def load(tmp_path, content):
    path = tmp_path / "my 板.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_board(path)


def test_built_in_boards():
    names = ["host", "qemu-m0plus", "qemu-m4", "qemu-m55", "qemu-m7", "stm32f407", "stm32f746", "stm32h743"]
    assert set(names) <= {board.name for board in arenac.boards()}
    assert load_board("STM32H743").name == "stm32h743"


@pytest.mark.parametrize("name", board_names())
def test_every_board_takes_a_model_in_each_of_its_memories(name):
    board = load_board(name)
    place = [f"activations={ram}" for ram, memory in board.rams.items() if memory.external]
    place += [f"weights={flash}" for flash in board.external_flashes]
    data = arenac.analyze(DIGITS, name, place=place, io="slots" if board.has_dma_on_request else None)
    assert bool(data["dma"]) == bool(board.dma)
    assert bool(data["image"]) == bool(board.external_flashes)


@pytest.mark.slow
def test_a_board_with_its_own_clock_bits_matches_on_the_host():
    assert_matches(DIGITS, "nucleo-h7a3zi-q", place=["input=d2", "output=sram4"])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "place"), [("rp2040", []), ("stm32n6570-dk", ["activations=psram", "weights=xspi"])])
def test_boards_link(name, place, arm, tmp_path):
    arenac.generate(DIGITS, name, tmp_path, place=place)
    succeed(scons(tmp_path, "target=arm"))


def test_the_list_says_what_each_board_lacks(capsys):
    assert main(["boards"]) == 0
    rows = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line}
    assert re.search(r"32M psram +cache, MPU +DMA driver, NPU, emulator$", rows["stm32n6570-dk"])
    assert rows["stm32h743"].endswith("DMA, cache, MPU, Renode")
    assert main(["boards", "NUCLEO_N657X0_Q"]) == 0
    assert "no driver for its GPDMA" in capsys.readouterr().out
    assert main(["boards", "nucleo-u575zi-q"]) == 0
    assert "DMA is used only with" in capsys.readouterr().out


def test_extending_merges_key_by_key(tmp_path):
    board = load(tmp_path, CLEAN + "cache: null\n")
    assert (board.name, board.clock, board.cache) == ("my 板", 400_000_000, None)
    assert (board.memories["axi"].available, board.memories["d2"].address) == (256 << 10, 0x30000000)
    assert arenac.analyze(DIGITS, tmp_path / "my 板.yaml")["dma"][0]["channel"] == 3


def test_a_board_from_scratch(tmp_path):
    load(
        tmp_path,
        "core: Cortex-M0+\nmemories:\n  rom: {kind: flash, address: 0, size: 64K}\n"
        "  ram: {address: 0x20000000, size: 8K}",
    )
    assert_matches(DIGITS, tmp_path / "my 板.yaml")


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.upper(),
        CLEAN.replace("256K", "0x40000").replace("128K", "128 KiB").replace("input_dma", "input-dma"),
        CLEAN.replace("\n", " \t\n").replace(": 400", ":\xa0400"),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    clean, other = load(tmp_path, CLEAN), load(tmp_path, saved)
    assert other.model_dump(exclude={"defaults"}) == clean.model_dump(exclude={"defaults"})
    assert other.defaults["input_dma"].lower() == "dma1:3"


BOMB = "a: &a [x, x, x, x]\n" + "".join(
    f"{chr(98 + i)}: &{chr(98 + i)} [{f'*{chr(97 + i)}, ' * 9}]\n" for i in range(12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("reserved", "reserve"), "memories.axi: unknown key 'reserve': did you mean 'reserved'"),
        (CLEAN.replace("128K", "lots"), "memories.d2.size: 'lots' is not a size"),
        (CLEAN.replace("128K", "200M"), "d2 .* and sram4 .* overlap"),
        (CLEAN.replace("size: 128K", "address: 30000000"), "hexadecimal"),
        (CLEAN.replace("256K", "1M"), "reserved, of only"),
        (CLEAN.replace("  d2", "\td2"), "line 5: .*spaces"),
        (CLEAN + "clock: 1 MHz\n", "line 9: the key 'clock' appears twice"),
        (CLEAN + "core: cortex-m8\n", "unknown core"),
        (CLEAN + "format: 2\n", "upgrade"),
        (CLEAN + "cache: {line: [1]}\n", "cache.line"),
        ("extends: my 板.yaml", "circle"),
        ("core: host", "memories: this key is required"),
        ("", "key: value"),
        ("a: " + "[" * 5000, "nested deeper"),
        (BOMB, "expands beyond"),
        (bytes(100), "not a text file"),
        (("# größe\n" + CLEAN).encode("cp1252"), "Save it as UTF-8"),
    ],
    ids=range(17),
)
def test_bad_files_are_named(content, message, tmp_path):
    with pytest.raises(arenac.BoardError, match=message):
        load(tmp_path, content)


def test_a_near_miss_is_suggested():
    with pytest.raises(arenac.BoardError, match="did you mean 'stm32h743'"):
        load_board("stm32h734")


@pytest.mark.parametrize("text", ["1536", "1,536", "1_536 B", "1.5K", "1.5 KiB", "1.5kb", "0x600"])
def test_sizes(text):
    assert parse_bytes(text) == 1536


@pytest.mark.parametrize("text", ["1.536", "1,5K", "-1", "K", ""])
def test_ambiguous_sizes_are_refused(text):
    with pytest.raises(ValueError, match="not a size"):
        parse_bytes(text)
