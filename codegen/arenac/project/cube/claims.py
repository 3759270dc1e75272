"""Finds the memory that a project uses at fixed addresses, which its linker script does not show."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from arenac.project.cube.regions import LinkerRegion, LinkerValues

_ADDRESS_KEY = re.compile(r"ad+r|pointer", re.IGNORECASE)
_LAYER_KEY = re.compile(r"(LTDC\w*)\.FBStartAdress_(L\d)")
_MAP_KEY = re.compile(r"(MMTAppReg\d+\.MEMORYMAP)\.StartAddress")
_PIXEL_BYTES = {"RGB888": 3, "RGB565": 2, "ARGB1555": 2, "ARGB4444": 2, "AL88": 2, "L8": 1, "AL44": 1}
_DESCRIPTOR_BYTES = 40
"""The size of the largest ETH_DMADescTypeDef."""
_OVERHEAD_BYTES = 64
"""An upper bound on LwIP's overhead for its heap, and for each receive buffer."""
_LOWEST_RAM = 0x1000_0000

_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+([^\n]{0,200})", re.MULTILINE)
_POINTER_CAST = re.compile(r"(?:\* ?\)|_cast<[^<>;]{1,60}\* ?>)[ (]{0,4}(\w+)")
_ASSIGNED = re.compile(r"\b(\w+) ?=[ (]{0,3}(?:uint32_t\) ?)?(0[xX][0-9a-fA-F]{8})(?![0-9a-fA-F])")
_BUFFER_NAME = re.compile(r"BUF|FRAME|LAYER|HEAP|POOL|(?:^|_)FB", re.IGNORECASE)
_NOT_ARITHMETIC = re.compile(r"\(\s*(?:u?int\w*|unsigned[ \w]*|void ?\*)\s*\)|(?<=[0-9a-fA-F])[uUlL]{1,3}\b")


@dataclass(frozen=True)
class Claim(LinkerRegion):
    """An address range that the project uses. Its size is 0 if the project does not state one."""

    is_area: bool = False
    """It only sets attributes or a name, so it takes nothing if it covers a whole memory or .data."""
    is_from_source: bool = False


@dataclass
class SourceAddresses:
    """Collects the numbers that sources may use as addresses."""

    macros: dict[str, str] = field(default_factory=dict)
    pointers: dict[str, str] = field(default_factory=dict)
    """The numbers and macros that are cast to a pointer or named like a buffer, with the file of each."""

    def add(self, code: str, file: str) -> None:
        for name, value in _DEFINE.findall(code):
            self.macros.setdefault(name, value)
            if _BUFFER_NAME.search(name):
                self.pointers.setdefault(name, file)
        spaced = " ".join(code.split())
        assigned = [number for name, number in _ASSIGNED.findall(spaced) if _BUFFER_NAME.search(name)]
        for word in (*_POINTER_CAST.findall(spaced), *assigned):
            self.pointers.setdefault(word, file)


class IocValues:
    """Evaluates the settings of the .ioc file, which are C expressions. CubeMX omits those at their defaults."""

    def __init__(self, settings: Mapping[str, str], macros: Mapping[str, str]) -> None:
        self._settings = settings
        plain = {name: _NOT_ARITHMETIC.sub("", value) for name, value in macros.items()}
        code = "".join(f"{name} = {value};" for name, value in plain.items() if not {*value} & {*";={}"})
        self._values = LinkerValues(Path(), code, [])

    def value(self, expression: str) -> int:
        """The value of an expression, or 0 if only a build can tell it, as for an array's address."""
        return self._values.optional(_NOT_ARITHMETIC.sub("", expression)) or 0

    def setting(self, key: str, default: int = 0) -> int:
        return self.value(self._settings.get(key, "")) or default


def find_claims(settings: Mapping[str, str], sources: SourceAddresses, numbers: IocValues) -> list[Claim]:
    claims = list(_ioc_claims(settings, numbers))
    if heap := numbers.value("LWIP_RAM_HEAP_POINTER"):  # lwipopts.h has it even at CubeMX's default
        claims.append(Claim("the LwIP heap", heap, _heap_bytes(numbers)))
    for word, file in sources.pointers.items():
        claims.append(Claim(f"{word} in {file}", numbers.value(word), 0, is_from_source=True))
    sized = [claim for claim in claims if claim.size and not claim.is_area]
    return [
        claim
        for claim in claims
        if claim.address >= _LOWEST_RAM
        and (claim.size or not any(each.overlap(claim.address, claim.address + 1) for each in sized))
    ]


def _ioc_claims(settings: Mapping[str, str], numbers: IocValues) -> Iterator[Claim]:
    for key in settings:
        if area := _MAP_KEY.fullmatch(key):
            if size := numbers.setting(f"{area[1]}.Size"):
                yield Claim(settings.get(f"{area[1]}.Name", key), numbers.setting(key), size, is_area=True)
        elif _ADDRESS_KEY.search(key) and not key.startswith("CORTEX_"):
            yield Claim(key, numbers.setting(key), _bytes_at(key, settings, numbers))


def _bytes_at(key: str, settings: Mapping[str, str], numbers: IocValues) -> int:
    part, _, name = key.rpartition(".")
    receiving = numbers.setting(f"{part}.ETH_RX_DESC_CNT", 4)
    if layer := _LAYER_KEY.fullmatch(key):
        return _frame_bytes(layer[1], layer[2], settings, numbers)
    if name.startswith("tgfx_address"):
        custom = 4 * numbers.setting(f"{part}.tgfx_custom_width") * numbers.setting(f"{part}.tgfx_custom_height")
        is_ltdc = settings.get(f"{part}.tgfx_display_interface") == "disp_ltdc"
        return _frame_bytes("LTDC", "L0", settings, numbers) if is_ltdc else custom
    if name == "RxBuffAddress":
        buffers = max(numbers.setting("LWIP.ETH_RX_BUFFER_CNT"), numbers.value("ETH_RX_BUFFER_CNT"), 12, 2 * receiving)
        return buffers * (numbers.setting(f"{part}.RxBuffLen", 1536) + _OVERHEAD_BYTES)
    return {
        "RxDescAddress": _DESCRIPTOR_BYTES * receiving,
        "TxDescAddress": _DESCRIPTOR_BYTES * numbers.setting(f"{part}.ETH_TX_DESC_CNT", 4),
        "LWIP_RAM_HEAP_POINTER": _heap_bytes(numbers),
    }.get(name, 0)


def _heap_bytes(numbers: IocValues) -> int:
    return max(numbers.setting("LWIP.MEM_SIZE", 1600), numbers.value("MEM_SIZE")) + _OVERHEAD_BYTES


def _frame_bytes(ltdc: str, layer: str, settings: Mapping[str, str], numbers: IocValues) -> int:
    """The size of an LTDC layer's frame buffer. A layer without a size is taken to fill the screen."""
    width = numbers.setting(f"{ltdc}.ImageWidth_{layer}") or numbers.setting(f"{ltdc}.ActiveW", 640)
    height = numbers.setting(f"{ltdc}.ImageHeight_{layer}") or numbers.setting(f"{ltdc}.ActiveH", 480)
    pixel = settings.get(f"{ltdc}.PixelFormat_{layer}", "").removeprefix("LTDC_PIXEL_FORMAT_")
    return width * height * _PIXEL_BYTES.get(pixel, 4)
