"""Reads STM32 parts from the data files of modm-devices.

The package itself is not imported: that takes longer than the look-up, and changes the process's environment.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from arenac.support.errors import BoardError

_FIELDS = re.compile(
    r"stm32(?P<family>..)(?P<name>..)(?P<pin>.)(?P<size>.)(?P<package>.)(?P<temperature>.)(?P<variant>\w*)@?(?P<core>.*)"
)
_FLASH_KIB = dict(zip("468bcdefgi", (16, 32, 64, 128, 256, 384, 512, 768, 1024, 2048), strict=True))
_SRAM_KIB = {"stm32f303.b": 32, "stm32g414": 40}
"""Corrected SRAM sizes, for parts where the database gives more than ST does."""


@dataclass(frozen=True)
class MemoryBlock:
    name: str
    address: int
    size: int


@dataclass(frozen=True)
class Stm32Part:
    number: str
    core: str
    fpu: str | None
    flash: MemoryBlock
    """The flash, without any second bank that is not contiguous."""
    rams: tuple[MemoryBlock, ...]
    """The RAMs, with adjacent ones merged."""
    peripherals: frozenset[str]
    """The names of its peripherals, such as dcmi and usart3."""


def part_numbers() -> list[str]:
    """All part numbers, in lower case. A dual-core part appears twice, with endings such as @m7 and @m4."""
    return list(_files())


def read_part(number: str) -> Stm32Part:
    fields = _FIELDS.fullmatch(number)
    assert fields
    identity = fields.groupdict()

    def children(node: ElementTree.Element, tag: str) -> Iterator[ElementTree.Element]:
        return (child for child in node.iterfind(tag) if _applies(child, identity))

    def attribute(node: ElementTree.Element, key: str) -> str | None:
        return node.get(key) or next((child.get("value") for child in children(node, f"attribute-{key}")), None)

    drivers = list(children(_device(_files()[number]), "driver"))
    core = next(driver for driver in drivers if driver.get("name") == "core")
    memories = [(node, _block(node)) for node in children(core, "memory")]
    flashes = [block for _, block in memories if block.name.startswith("flash")]
    rams = [
        _corrected(number, block) for node, block in memories if "w" in node.attrib["access"] and not node.get("alias")
    ]
    peripherals = {
        driver.attrib["name"] + instance
        for driver in drivers
        for instance in ("", *(node.attrib["value"] for node in children(driver, "instance")))
    }
    flash = _flash(identity, flashes)
    return Stm32Part(
        number, attribute(core, "type") or "", attribute(core, "fpu"), flash, _joined(rams), frozenset(peripherals)
    )


def _flash(identity: Mapping[str, str], blocks: list[MemoryBlock]) -> MemoryBlock:
    """The flash, sized by the part number, as the database is wrong for a few parts. Banks are the database's."""
    first = _joined(blocks)[0]
    has_banks = identity["family"] == "h7" and first.name != "flash"
    if has_banks or identity["family"] == "wb" or identity["size"] not in _FLASH_KIB:
        return first
    return replace(first, size=_FLASH_KIB[identity["size"]] << 10)


def _corrected(number: str, ram: MemoryBlock) -> MemoryBlock:
    sizes = [size for pattern, size in _SRAM_KIB.items() if ram.name == "sram" and re.match(pattern, number)]
    return replace(ram, size=sizes[0] << 10) if sizes else ram


def _applies(node: ElementTree.Element, identity: Mapping[str, str]) -> bool:
    """Whether an XML element applies to a part. Attributes such as device-size="e|g" restrict it."""
    return all(identity[key] in node.get(f"device-{key}", identity[key]).split("|") for key in identity)


def _block(node: ElementTree.Element) -> MemoryBlock:
    return MemoryBlock(node.attrib["name"], int(node.attrib["start"], 16), int(node.attrib["size"]))


def _joined(blocks: list[MemoryBlock]) -> tuple[MemoryBlock, ...]:
    runs: list[MemoryBlock] = []
    for block in sorted(blocks, key=lambda block: block.address):
        if runs and runs[-1].address + runs[-1].size == block.address:
            runs[-1] = MemoryBlock(runs[-1].name, runs[-1].address, runs[-1].size + block.size)
        else:
            runs.append(block)
    return tuple(runs)


@cache
def _device(file: Path) -> ElementTree.Element:
    return next(ElementTree.parse(file).iter("device"))


@cache
def _files() -> dict[str, Path]:
    package = find_spec("modm_devices")
    index = Path(package.origin).parent / "resources/devices/db.json" if package and package.origin else None
    if index is None or not index.is_file():
        raise BoardError("STM32 part numbers need the package modm-devices 0.13: pip install 'modm-devices==0.13.*'")
    families = json.loads(index.read_text(encoding="utf-8"))
    files = {number: file for name in families if name.startswith("stm32") for number, file in families[name].items()}
    paths = {file: index.parent / file for file in set(files.values())}
    return {number: paths[file] for number, file in files.items()}
