"""Finds the DMA channels, MPU regions and memory that a project uses, in its .ioc file and its sources."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from arenac.project.cube import text as files
from arenac.project.cube.claims import Claim, IocValues, SourceAddresses, find_claims
from arenac.project.cube.layout import CONTEXTS, CubeLayout
from arenac.project.cube.rtos import RTOS_FILES, Rtos, find_rtos
from arenac.project.cube.vectors import Vectors
from arenac.support.units import parse_bytes

IOC = "the .ioc file"

_MAX_SOURCE_BYTES = 16 << 20
_SOURCES = (".c", ".h", ".cpp", ".cc", ".hpp", ".s")
_VENDORS = re.compile(r"CMSIS|\w+_HAL_Driver", re.IGNORECASE)
"""Folders that name every stream and region without using any."""
_LIBRARIES = {"Drivers", "Middlewares", "Utilities"}
"""Folders whose code has addresses for boards and features that the project may not use."""
_OUTPUTS = {"CMakeCache.txt", "objects.list", ".arenac-files.json"}
"""Files that mark a folder as a build's, or as arenac's."""
_CHANNEL = re.compile(r"\b([A-Z]{0,2}DMA\d?)(?:_(Stream|Channel)|\s*,\s*LL_\w?DMA_(STREAM|CHANNEL)_)(\d{1,2})\b")
_GPDMA_KEY = re.compile(r"(GPDMA\d)[._]\w{0,40}GPDMACH(\d{1,2})")
_REGION_NUMBER = re.compile(r"\b(?:LL_)?MPU_REGION_NUMBER(\d{1,2})\b|\bARM_MPU_RBAR\s*\(\s*(\d{1,2})[uU]?\s*,")
_REGION_KEY = re.compile(r"CORTEX_\w+\.([A-Za-z]{1,40})\w*-Cortex_Memory_Protection_Unit_Region(\d{1,2})_Settings")
_SECTION_NAME = re.compile(r'"(\.?[A-Za-z_][\w.]*)"|\.section\s+([\w.]+)')


@dataclass(frozen=True)
class MpuWindow(Claim):
    """The addresses that one of the project's MPU regions covers."""

    cacheable: bool = False
    is_device: bool = False
    """Unaligned accesses fault there."""


@dataclass
class Usage:
    channels: dict[str, str] = field(default_factory=dict)
    """The file that uses each DMA channel, by names such as dma2:3."""
    regions: dict[int, str] = field(default_factory=dict)
    windows: list[MpuWindow] = field(default_factory=list)
    section_names: set[str] = field(default_factory=set)
    file_names: dict[str, str] = field(default_factory=dict)
    """The path of each source and header, by its name in lower case."""
    cmsis_nn: list[Path] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    """All address ranges in use, including `windows`."""
    vectors: Vectors = field(default_factory=Vectors)
    rtos: Rtos | None = None
    rtos_heap_bytes: int = 0


def find_usage(layout: CubeLayout) -> Usage:
    usage = Usage()
    core = layout.folder.name
    other_core = {"CM7": "CM4", "CM4": "CM7"}.get(core)
    _add_channels(usage, "\n".join(f"{key}={value}" for key, value in layout.settings.items()), IOC)
    addresses = SourceAddresses()
    rtos_files: dict[PurePath, str] = {}
    for path in _sources(layout.root):
        place = path.relative_to(layout.root)
        if path.name == "arm_nnfunctions.h":
            usage.cmsis_nn.append(path.parent.parent)
        if any(map(_VENDORS.fullmatch, place.parts)):
            continue
        if other_core not in place.parts:
            usage.file_names.setdefault(path.name.lower(), place.as_posix())
        text = _content(path)
        is_own = _LIBRARIES.isdisjoint(place.parts)
        if is_own and path.name in RTOS_FILES and {*CONTEXTS}.isdisjoint({*place.parts} - {core}):
            rtos_files[place] = text
        if not is_own and not re.search(r"DMA|MPU_R|section", text):
            continue
        code = files.without_c_comments(text)
        if is_own:
            addresses.add(code, place.as_posix())
        _add_channels(usage, code, place.as_posix())
        if other_core not in place.parts:
            usage.vectors.add(code, path.name)
            for hal, cmsis in _REGION_NUMBER.findall(code):
                usage.regions.setdefault(int(hal or cmsis), place.as_posix())
        if "section" in code:
            usage.section_names.update(quoted or bare for quoted, bare in _SECTION_NAME.findall(code))
    suffix = f"_{other_core[1:]}" if other_core else None
    own = {key: value for key, value in layout.settings.items() if not (suffix and key.split(".")[0].endswith(suffix))}
    numbers = IocValues(layout.settings, addresses.macros)
    _add_ioc_regions(usage, own, numbers)
    usage.claims = [*usage.windows, *find_claims(layout.settings, addresses, numbers)]
    usage.rtos = find_rtos(own, rtos_files, numbers)
    usage.rtos_heap_bytes = sum(numbers.setting(key) for key in own if key.endswith(".configTOTAL_HEAP_SIZE"))
    return usage


def _sources(root: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(root):
        is_output = Path(folder) != root and not _OUTPUTS.isdisjoint(names)
        folders[:] = [] if is_output else sorted(name for name in folders if name[0] != "." and name != files.FOLDER)
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SOURCES) and not is_output)


def _content(path: Path) -> str:
    """A source's text, or "" if it is unreadable or so large that it must be a picture or a font."""
    try:
        return path.read_bytes().decode("latin-1") if 0 < path.stat().st_size <= _MAX_SOURCE_BYTES else ""
    except OSError:
        return ""


def _add_channels(usage: Usage, text: str, user: str) -> None:
    for controller, hal_kind, ll_kind, number in _CHANNEL.findall(text):
        counts_from_one = controller.startswith("DMA") and (hal_kind or ll_kind).lower() == "channel"
        usage.channels.setdefault(f"{controller.lower()}:{int(number) - counts_from_one}", user)
    for controller, number in _GPDMA_KEY.findall(text):
        usage.channels.setdefault(f"{controller.lower()}:{int(number)}", user)


def _add_ioc_regions(usage: Usage, settings: Mapping[str, str], numbers: IocValues) -> None:
    regions: dict[int, dict[str, str]] = {}
    for key, value in settings.items():
        if match := _REGION_KEY.match(key):
            regions.setdefault(int(match[2]), {})[match[1]] = value
        elif key.endswith(".default_mode_Activation") and value == "1":
            usage.regions[0] = IOC
    for number, fields in sorted(regions.items()):
        if fields.get("Enable") != "MPU_REGION_ENABLE":
            continue
        usage.regions[number] = IOC
        base = fields.get("BaseAddress", "0")
        address = numbers.value(base)
        try:
            size = parse_bytes(fields.get("Size", "32").removeprefix("MPU_REGION_SIZE_"))
        except ValueError:
            continue
        if size >= 1 << 32 or (address == 0 and base.strip("0xX")):  # a guard, or an address that only a build can tell
            continue
        cacheable = fields.get("IsCacheable") == "MPU_ACCESS_CACHEABLE"
        is_device = not cacheable and fields.get("TypeExtField") != "MPU_TEX_LEVEL1"
        disabled = f"{numbers.value(fields.get('SubRegionDisable', '0')) & 0xFF:08b}"[::-1]
        for eighths in re.finditer("0+", disabled):
            extent = address + eighths.start() * size // 8, len(eighths[0]) * size // 8
            name = f"MPU region {number}"
            usage.windows.append(MpuWindow(name, *extent, is_area=True, cacheable=cacheable, is_device=is_device))
