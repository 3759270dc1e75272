"""Reads as much of a GNU linker script as it takes to know its memories, and what goes where."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from arenac.project.cube import text as files
from arenac.project.cube.regions import LinkerRegion, LinkerValues
from arenac.support.errors import ArenacError

_MAX_BYTES = 256 << 10
_MAX_INCLUDES = 100
_HEAD = re.compile(r"(?<![^\s;}])([\w./$-]+)(?:\s[^:;{}=>]{0,200})?:[^:;{}]{0,200}\Z")
_TAIL = re.compile(r"(?:\s*>\s*([\w.-]+))?(?:\s*AT\s*>\s*[\w.-]+)?(?:[ \t]*:\w+)*(?:[ \t]*=\s*\w+)?")
_INCLUDE = re.compile(r'\bINCLUDE\s+(?:"([^"\n]{1,250})"|([^\s;]{1,250}))')
_BRACE = re.compile(r'"[^"\n]*"|([{}])')


@dataclass(frozen=True)
class Section:
    """An output section."""

    name: str
    region: str | None
    body: str
    start: int
    """Its offset in the script, including the comments just above it."""
    end: int


@dataclass(frozen=True)
class Script:
    path: Path
    text: str
    """The script's text without arenac's blocks."""
    regions: Mapping[str, LinkerRegion]
    """The regions of the MEMORY block, by name and by alias."""
    sections: list[Section]
    sections_offset: int
    code: LinkerRegion
    data: LinkerRegion
    bss: Section
    heap: Section | None
    heap_bytes: int
    stack_bytes: int
    stack_top: int | None

    def region_of(self, section: Section) -> LinkerRegion | None:
        return self.regions.get(section.region or "")


def read_script(path: Path) -> Script:
    text = files.without_blocks(path, files.read(path, _MAX_BYTES))
    code = _checked_code(path, text)
    whole = _with_includes(path, code)
    values = LinkerValues(path, whole, [whole[start:end] for _, start, end in _blocks("MEMORY", whole)])
    keyword = next(_blocks("SECTIONS", code), None)
    sections = output_sections(text, keyword[1], keyword[2]) if keyword else []

    def holder(name: str) -> tuple[Section, LinkerRegion]:
        placed = [each for each in sections if each.region in values.regions]
        named = [each for each in placed if each.name == name]
        for section in named or [each for each in placed if re.search(rf"\*\s*\(\s*\{name}\b", each.body)]:
            return section, values.regions[section.region or ""]
        raise ArenacError(
            f"{path} does not put {name} in a region of its MEMORY block. "
            "For such a script, generate with -o and add the model by hand"
        )

    (_, code_region), (bss, data_region) = holder(".text"), holder(".bss")
    heaps = [each for each in sections if re.search(r"\b_{0,2}end(?:__)?\s*=", each.body) and each.region]
    return Script(
        path=path,
        text=text,
        regions=values.regions,
        sections=sections,
        sections_offset=keyword[0] if keyword else 0,
        code=code_region,
        data=data_region,
        bss=bss,
        heap=next((each for each in heaps if each.start >= bss.start), None),
        heap_bytes=values.optional("_Min_Heap_Size") or 0,
        stack_bytes=values.optional("_Min_Stack_Size") or 0,
        stack_top=values.optional("_estack"),
    )


def output_sections(text: str, start: int, end: int) -> list[Section]:
    code = re.sub(r'"[^"\n]*"', lambda match: " " * len(match[0]), files.without_c_comments(text))
    sections = []
    while (opening := code.find("{", start, end)) >= 0:
        closing = _closing(code, opening)
        head, tail = _HEAD.search(code, start, opening), _TAIL.match(code, closing + 1)
        assert tail
        if head:
            gap = start + len(code[start : head.start()].rstrip())
            below = re.compile(r"\n[ \t]*(?=/\*)").search(text, gap, head.start())
            # A comment that starts on the last statement's line may hold what looks like another's start.
            is_own = below and text.count("/*", gap, below.end()) == text.count("*/", gap, below.end())
            first = below.end() if below and is_own else head.start()
            sections.append(Section(head[1], tail[1], code[opening + 1 : closing], first, tail.end()))
        start = tail.end()
    return sections


def _checked_code(path: Path, text: str) -> str:
    """Strips comments, and checks that the braces pair up: a truncated script could pass for one without a heap."""
    code = files.without_c_comments(text)
    depths = [0, *(depth for _, depth in _depths(code, 0))]
    if min(depths) < 0 or depths[-1]:
        raise ArenacError(f"{path} is cut short or damaged: its braces do not pair up")
    return code


def _depths(code: str, start: int) -> Iterator[tuple[int, int]]:
    """Where each brace is, and how many are open after it."""
    depth = 0
    for brace in (each for each in _BRACE.finditer(code, start) if each[1]):
        depth += 1 if brace[1] == "{" else -1
        yield brace.start(), depth


def _closing(code: str, opening: int) -> int:
    return next((offset for offset, depth in _depths(code, opening) if depth == 0), len(code))


def _blocks(keyword: str, code: str) -> Iterator[tuple[int, int, int]]:
    """Where each keyword is, and where the text in its braces starts and ends."""
    opening, end = re.compile(rf"\b{keyword}\s*\{{"), 0
    while match := opening.search(code, end):
        end = _closing(code, match.end() - 1)
        yield match.start(), match.end(), end


def _with_includes(path: Path, code: str) -> str:
    """Expands INCLUDE lines, which may bring the MEMORY block. Paths start at the script's folder or one below."""
    left = _MAX_INCLUDES
    while match := _INCLUDE.search(code):
        name = match[1] or match[2]
        found = next(filter(os.path.isfile, (path.parent / name, path.parent / name.removeprefix("../"))), None)
        included = _checked_code(found, files.read(found, _MAX_BYTES)) if found else ""
        code, left = code[: match.start()] + included + code[match.end() :], left - 1
        if left < 0 or len(code) > 2 * _MAX_BYTES:
            raise ArenacError(
                f"{path}: INCLUDE goes in a circle, or beyond the limit of {_MAX_INCLUDES} files "
                f"and {2 * _MAX_BYTES >> 10} KiB"
            )
    return code
