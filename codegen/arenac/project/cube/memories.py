"""Fits a chip's memories to a linker script. Scripts name regions as they like, so only addresses count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from pydantic import ValidationError

from arenac.board import Board, Memory
from arenac.board.schema import MemoryPart
from arenac.project.cube.claims import Claim
from arenac.project.cube.regions import LinkerRegion
from arenac.project.cube.script import Script, Section
from arenac.project.cube.usage import MpuWindow, Usage
from arenac.support.errors import BoardError
from arenac.support.schema import problems
from arenac.support.units import round_up

_LINE = 32
_CCM = 0x1000_0000
_D2_ALIAS, _D2 = range(0x1000_0000, 0x1004_8000), 0x3000_0000
"""The second core of an H7 sees the D2 SRAM at both of these addresses."""
_ORDINARY = re.compile(r"\.(?:text|rodata|data|bss)\*?")


def second_core_board(chip: str, script: Script) -> Board:
    """The board for an H7's Cortex-M4: the flash and RAM of its linker script, with no cache and no DMA."""
    memories = {
        name: {"kind": name, "address": region.address, "size": region.size, "linker_region": region.name}
        | {"reserved": min(region.size // 4, 32 << 10)}
        for name, region in (("flash", script.code), ("ram", script.data))
    }
    return _validated({"name": f"{chip} Cortex-M4", "core": "cortex-m4", "fpu": "fpv4-sp-d16", "memories": memories})


def fit_memories(board: Board, script: Script, usage: Usage, others: Sequence[Script]) -> tuple[Board, list[str]]:
    """The board as the project leaves it, and notes for the user. `others` are the scripts of other cores."""
    if script.code == script.data:
        raise BoardError(f"{script.path} puts code and data both in {script.code.name}. Link with the FLASH script")
    board, notes = _without_alias(board, script.data), []
    flash = max(
        (name for name, memory in board.memories.items() if memory.kind == "flash"),
        key=lambda name: _overlap(script.code, board.memories[name]),
    )
    memories = {flash: _code_memory(board.memories[flash], script.code)}
    parts = {flash: [flash]}
    for region, names in _groups(board, script, flash):
        name = board.main_ram if board.main_ram in names else max(names, key=lambda each: board.memories[each].size)
        memories[name], parts[name] = _within(region, [board.memories[each] for each in names]), names
        memories[name] = memories[name].model_copy(update={"linker_region": region.name if region else _own(name)})
        if len(names) > 1:
            notes.append(f"{memories[name].linker_region} spans {' and '.join(names)}, so both count as {name}.")
    main = next((name for name, memory in memories.items() if memory.linker_region == script.data.name), None)
    if main is None:
        raise BoardError(
            f"{script.path} puts .bss in {script.data.name} at {script.data.address:#x}, where {board.name} has no "
            "RAM. Name a board that has it with --board"
        )
    claims = [*usage.claims, *(_through_alias(claim) for claim in usage.claims if board.cache is None)]
    for name, memory in memories.items():
        if name == flash:
            continue
        reserved = max(memory.reserved, board.memories[board.main_ram].reserved if name == main else 0)
        reserved += _heap_and_stack(script, memory) + (usage.rtos_heap_bytes if name == main else 0)
        inside = [claim for claim in claims if _takes_from(claim, memory, name == main)]
        free = _largest_gap(memory, [claim for claim in inside if claim.size or name == main])
        users = [] if memory.external else list(_users(memory, script, usage, others))
        users = list(_device_windows(free or memory, usage)) if name == main else users
        pointers = [claim.name for claim in inside if name != main and (free is None or not claim.size)]
        if users or pointers:
            user = [*users, *pointers][0]
            notes.append(f"{name} is left alone, because of {user}. --reserve {name}=SIZE gives the model the rest.")
            reserved = memory.size
        elif inside and free:
            notes.append(f"In {name}, the model keeps clear of {', '.join(dict.fromkeys(c.name for c in inside))}.")
        part = free or memory
        changes = {"reserved": min(reserved, part.size)} | ({"reserved_first": True} if pointers else {})
        memories[name] = part.model_copy(update=changes)
    if not board.has_sections:
        memories = {name: memory.model_copy(update={"linker_region": None}) for name, memory in memories.items()}
    dma = {
        key: each.model_copy(update={"reaches": tuple(name for name in parts if {*parts[name]} <= {*each.reaches})})
        for key, each in board.dma.items()
    }
    return _validated(dict(board) | {"memories": memories, "application_memory": main, "dma": dma}), notes


def _through_alias(claim: Claim) -> Claim:
    """A claim in D2 SRAM, moved to the alias at which the second core of an H7 sees it."""
    alias = claim.address - _D2 + _D2_ALIAS.start
    return replace(claim, address=alias) if alias in _D2_ALIAS else claim


def _takes_from(claim: Claim, memory: Memory, is_main: bool) -> bool:
    is_device = isinstance(claim, MpuWindow) and claim.is_device
    if claim.is_area and claim.address <= memory.address and ((is_main and not is_device) or memory.end <= claim.end):
        return False
    if not claim.size:  # in the memory with .bss, a number in a source is just a bound or a mask
        return memory.address <= claim.address < memory.end and not (is_main and claim.is_from_source)
    return bool(_overlap(claim, memory))


def _largest_gap(memory: Memory, claims: Sequence[Claim]) -> Memory | None:
    """The largest part of a memory outside all claims, or None. A claim without a size reaches to the end."""
    if not claims:
        return memory
    gaps, start = [], memory.address
    for claim in sorted(claims, key=lambda claim: claim.address):
        gaps.append(range(start, claim.address - claim.address % _LINE))
        start = max(start, round_up(claim.end, _LINE) if claim.size else memory.end)
    gap = max([*gaps, range(start, memory.end)], key=len)
    if not gap or memory.kind == "code":  # code is copied to the start of its region
        return None
    return MemoryPart.model_validate(dict(memory) | {"address": gap.start, "size": len(gap), "reserved": 0})


def _validated(fields: dict[str, Any]) -> Board:
    try:
        return Board.model_validate(fields)
    except ValidationError as error:
        causes = "; ".join(f"{key} {text}".strip() for key, text in problems(error))
        raise BoardError(f"the linker script does not suit {fields['name']}: {causes}") from error


def _without_alias(board: Board, data: LinkerRegion) -> Board:
    """On a G4 or L4, merges the CCM into the main RAM if the script uses its alias there, as stock ones do."""
    main = board.memories[board.main_ram]
    alias = next((name for name, memory in board.rams.items() if memory.address == _CCM), None)
    follows = any(memory.address == main.end for memory in board.memories.values())
    if alias is None or follows or not data.address < main.end < data.end:
        return board
    memories = {name: memory for name, memory in board.memories.items() if name != alias}
    memories[board.main_ram] = main.model_copy(update={"size": main.size + board.memories[alias].size})
    return board.model_copy(update={"memories": memories})


def _own(name: str) -> str:
    """The name of the linker region that a drop-in declares for a memory that the script lacks."""
    return f"ARENAC_{name.upper()}"[:32]


def _overlap(region: LinkerRegion, memory: Memory) -> int:
    return region.overlap(memory.address, memory.end)


def _code_memory(flash: Memory, region: LinkerRegion) -> Memory:
    """The flash, with all outside `region` reserved. It keeps its extent, as other configurations may differ."""
    start, end = region.address - region.address % _LINE, region.end
    if _overlap(region, flash):
        start, end = min(start, flash.address), max(end, flash.end)
    reserved = min(end - start, end - start - region.size + flash.reserved)
    changes = {"address": start, "size": end - start, "reserved": reserved, "linker_region": region.name}
    return flash.model_copy(update=changes | {"external": flash.external and end - start == flash.size})


def _groups(board: Board, script: Script, flash: str) -> list[tuple[LinkerRegion | None, list[str]]]:
    """Groups the memories by linker region. A region may span several, as RAM does on the F746."""
    groups: list[tuple[LinkerRegion | None, list[str]]] = []
    busy = {script.region_of(section) for section in script.sections}
    for name, memory in board.memories.items():
        inside = [region for region in script.regions.values() if _overlap(region, memory) >= 2 * _LINE]
        usable = [region for region in inside if region != script.code]
        if name == flash or (memory.kind == "flash" and not memory.external) or (inside and not usable):
            continue
        best = max(usable, key=lambda r: (r == script.data, r not in busy, _overlap(r, memory)), default=None)
        shared = next((names for region, names in groups if region and region == best), None)
        if shared is None:
            groups.append((best, [name]))
        else:
            shared.append(name)
    return groups


def _within(region: LinkerRegion | None, parts: Sequence[Memory]) -> Memory:
    """Merges the memories under one linker region, taking the most cautious of their properties."""
    first = parts[0]
    if region is None:
        return first
    if first.external:
        size = min(first.end, region.end) - first.address if first.kind == "ram" else first.size
        reserved = min(size, max(first.reserved, size - _overlap(region, first)))
        return first.model_copy(update={"size": size, "reserved": reserved})
    start = max(region.address - region.address % _LINE, min(part.address for part in parts))
    end = min(round_up(region.end, 4), max(part.end for part in parts))
    clocks = [part.clock for part in parts if part.clock]
    bits = tuple(bit for clock in clocks if clock.address == clocks[0].address for bit in clock.bits)
    return first.model_copy(
        update={
            "address": start,
            "size": end - start,
            "speed": min(part.speed for part in parts),
            "cacheable": any(part.cacheable for part in parts),
            "reserved": min(end - start, sum(part.reserved for part in parts)),
            "clock": clocks[0].model_copy(update={"bits": bits}) if clocks else None,
        }
    )


def _heap_and_stack(script: Script, memory: Memory) -> int:
    heap_region = script.region_of(script.heap or script.bss)
    if heap_region and heap_region.name == memory.linker_region:
        return script.heap_bytes + script.stack_bytes
    return script.stack_bytes if memory.address < (script.stack_top or 0) <= memory.end else 0


def _device_windows(memory: Memory, usage: Usage) -> Iterator[str]:
    """The MPU regions that make a part of a memory Device memory, where the kernels' unaligned accesses fault."""
    for window in reversed(usage.windows):
        if window.is_device and _overlap(window, memory):
            yield f"your {window.name}, which makes it Device memory until you set its TEX level to 1"
        if _overlap(window, memory) == memory.size:  # it outranks the rest
            break


def _users(memory: Memory, script: Script, usage: Usage, others: Sequence[Script]) -> Iterator[str]:
    """Names the users of a memory whose size only a build can tell: sections, MPU regions and the other core."""
    for section in script.sections:
        region = script.region_of(section)
        if region and _overlap(region, memory) and section != script.heap and _has_content(section, usage):
            yield f"your section {section.name}"
    yield from (f"your {window.name}" for window in usage.windows if _overlap(window, memory) and not window.cacheable)
    for other in others:
        used = [section for section in other.sections if section == other.bss or _has_content(section, usage)]
        for region in filter(None, map(other.region_of, used)):
            alias = region.address - _D2_ALIAS.start + _D2 if region.address in _D2_ALIAS else region.address
            if _overlap(replace(region, address=alias), memory):
                yield f"the other core's {region.name}"


def _has_content(section: Section, usage: Usage) -> bool:
    """Whether anything goes into a section. Most projects leave stock ones, such as .ccmram, empty."""
    inputs = [word for listed in re.findall(r"[*\w]\s*\(([^()]*)\)", section.body) for word in listed.split()]
    grows = re.search(r"\.\s*(?:\+=|=\s*(?:\.\s*\+|ABSOLUTE))", section.body)
    return bool(grows) or any(
        _ORDINARY.fullmatch(pattern) or any(fnmatchcase(name, pattern) for name in usage.section_names)
        for pattern in inputs
    )
