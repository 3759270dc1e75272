"""Turns an STM32 part number into the content of a board file."""

import re
from collections.abc import Callable
from typing import Any

from arenac.board.database import MemoryBlock, Stm32Part, part_numbers, read_part
from arenac.support.units import round_up

Content = dict[str, Any]

SAME_SILICON = {
    "stm32f407": "f405 f407 f415 f417",
    "stm32f411": "f411",
    "stm32f429": "f427 f429 f437 f439",
    "stm32f446": "f446",
    "stm32f469": "f469 f479",
    "stm32f722": "f722 f723 f730 f732 f733",
    "stm32f746": "f745 f746 f750 f756",
    "stm32f767": "f765 f767 f768 f769 f777 f778 f779",
    "stm32g071": "g070 g071 g081",
    "stm32g0b1": "g0b0 g0b1 g0c1",
    "stm32g431": "g431 g441",
    "stm32g474": "g471 g473 g474 g483 g484",
    "stm32h563": "h562 h563 h573",
    "stm32h723": "h723 h725 h730 h733 h735",
    "stm32h742": "h742",
    "stm32h743": "h743 h750 h753",
    "stm32h747": "h745 h747 h755 h757",
    "stm32h7a3": "h7a3 h7b0 h7b3",
    "stm32l476": "l471 l475 l476 l486",
    "stm32l496": "l496 l4a6",
    "stm32l4r5": "l4r5 l4r7 l4r9 l4s5 l4s7 l4s9",
    "stm32u575": "u575 u585",
}
"""The product lines that differ from a chip file only in their flash, and in which peripherals they have."""

RELATIVES = {
    "stm32f446": "f401 f410 f412 f413 f423",
    "stm32g071": "g030 g031 g041 g050 g051 g061",
    "stm32g474": "g491 g4a1",
    "stm32l496": "l412 l422 l431 l432 l433 l442 l443 l451 l452 l462",
    "stm32l4r5": "l4p5 l4q5",
    "stm32h563": "h503 h523 h533 h5e4 h5e5 h5f4 h5f5",
    "stm32u575": "u535 u545 u595 u599 u5a5 u5a9 u5f7 u5f9 u5g7 u5g9",
}
"""The product lines with a chip file's DMA controllers and MPU, but another clock and size of RAM."""

_NUMBER = re.compile(r"(stm32\w{4})((?:[a-z0-9]|\([a-z0-9](?:-[a-z0-9]){0,7}\)){0,10})(@m[047])?", re.ASCII)
_N6 = re.compile(r"stm32n6[45](?P<npu>[57])(?:[a-z](?:[0x][a-z0-9]{0,5})?)?")
"""The STM32N6 family, which the database lacks. Its parts all have the same memory."""
_ONE_RAM = re.compile(r"stm32(g4(?!14)|l4[^78])")
"""The lines whose RAM at 0x10000000 has an alias after the main RAM, where ST's linker scripts use it."""
_LINE = slice(5, 9)
_THROUGH_SIZE = 11
"""The length of a part number up to its flash size. The package and temperature codes change no memory."""
_SECOND_CORES = ("@m0", "h7.*@m4")
_SRAM = 0x2000_0000
_CLOCKED_RAM = 0x2800_0000
"""RAM from this address up is left out: it is for backup or low power, or needs its clock enabled."""


def part_content(name: str, chip_file: Callable[[str], Content]) -> Content | None:
    """The board for a part number, or None. If it fits several parts, the one with the least memory."""
    if fields := _N6.fullmatch(name):
        chip: Content = chip_file("stm32n657") | {"name": name, "description": name.upper()}
        return chip if fields["npu"] == "7" else chip | {"unused": chip["unused"] | {"npu": None}}
    parts = [read_part(number) for number in _numbers(name)]
    if not parts:
        return None
    part = min(parts, key=lambda part: (part.flash.size, sum(ram.size for ram in part.rams)))
    title = part.number[:_THROUGH_SIZE]
    is_vague = len({(each.flash, each.rams) for each in parts}) > 1
    return _content(part, chip_file) | {
        "name": title if "(" in name else name,
        "description": title.upper() + (f", the smallest part that {name.upper()} can mean" if is_vague else ""),
    }


def similar_numbers(name: str) -> set[str]:
    """Candidates for "did you mean": all part numbers, cut to the length of `name`."""
    length = max(_LINE.stop, len(name))
    return {number.partition("@")[0][:length] for number in part_numbers()} if name.startswith("stm") else set()


def _numbers(name: str) -> list[str]:
    """The part numbers that match the name: one for each pin count, flash size and variant."""
    fields = _NUMBER.fullmatch(name)
    if not fields:
        return []
    line, rest, core = fields.groups()
    in_line = [number for number in part_numbers() if number.startswith(line)]
    in_line = [n for n in in_line if (n.endswith(core) if core else not re.search("|".join(_SECOND_CORES), n))]
    codes = [
        "." if code == "x" else f"[{code.strip('()').replace('-', '')}]" for code in re.findall(r"\(.*?\)|.", rest)
    ]
    # Reels, engineering samples and new packages have endings that the database lacks.
    for length in range(len(codes), min(len(codes), _THROUGH_SIZE - _LINE.stop) - 1, -1):
        if found := [number for number in in_line if re.match(line + "".join(codes[:length]), number)]:
            return list({(number[:_THROUGH_SIZE], number[_THROUGH_SIZE + 2 :]): number for number in found}.values())
    return []


def _content(part: Stm32Part, chip_file: Callable[[str], Content]) -> Content:
    own = _from_database(part)
    for table in (SAME_SILICON, RELATIVES):
        for name, lines in table.items():
            if part.number[_LINE] in lines.split() and (chip := chip_file(name))["core"] == part.core:
                memories = chip["memories"] | {"flash": chip["memories"]["flash"] | _extent(own, "flash")}
                if table is RELATIVES:
                    memories |= {"sram": memories["sram"] | _extent(own, "sram")}
                    chip = {key: value for key, value in chip.items() if key not in ("clock", "renode")}
                peripherals = chip.get("peripherals", {}).items()
                present = {key: each for key, each in peripherals if key.partition("_")[0] in part.peripherals}
                return _with_own_dma(part.number[_LINE], chip | {"memories": memories, "peripherals": present})
    return own


def _with_own_dma(line: str, chip: Content) -> Content:
    if line in ("g030", "g031", "g041"):
        dma1 = chip["dma"]["dma1"]
        return chip | {"dma": {"dma1": dma1 | {"channels": 5, "interrupts": dma1["interrupts"][:5]}}}
    if line in ("l4p5", "l4q5"):  # a second ADC moves the later requests up
        peripherals = chip["peripherals"].items()
        moved = {key: each | {"request": int(each["request"]) + (key != "adc1")} for key, each in peripherals}
        return chip | {"peripherals": moved}
    return chip


def _extent(content: Content, memory: str) -> Content:
    return {key: content["memories"][memory][key] for key in ("size", "reserved")}


def _from_database(part: Stm32Part) -> Content:
    rams = [ram for ram in part.rams if 0 < ram.address < _CLOCKED_RAM and not _is_the_radios(part, ram)]
    if _ONE_RAM.match(part.number):
        rams = [MemoryBlock("sram", _SRAM, sum(ram.size for ram in rams))]
    main = max(rams, key=lambda ram: ram.size)
    memories = {"flash": _memory(part.flash, most_reserved=32 << 10) | {"kind": "flash"}}
    memories |= {"sram": _memory(main, most_reserved=16 << 10)}
    memories |= {ram.name: _memory(ram, most_reserved=0) for ram in rams if ram != main}
    if len(rams) > 1:
        regions = {"sram": "RAM", "ccm": "RAM2" if part.number.startswith("stm32l4") else "CCMRAM"}
        memories = {key: each | {"linker_region": regions.get(key, key.upper())} for key, each in memories.items()}
    return {"core": part.core, "fpu": part.fpu, "memories": memories, "unused": {"dma": "DMA"}}


def _is_the_radios(part: Stm32Part, ram: MemoryBlock) -> bool:
    return part.number.startswith("stm32wb") and ram.name == "sram2"


def _memory(block: MemoryBlock, most_reserved: int) -> Content:
    address = round_up(block.address, 32)
    size = block.address + block.size - address
    return {"address": hex(address), "size": size, "reserved": min(most_reserved, block.size // 4)}
