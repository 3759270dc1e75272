"""The .cproject of STM32CubeIDE. Edits are insertions into its text, so the rest stays as the IDE saved it."""

import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import count
from pathlib import Path
from xml.parsers import expat

from arenac.emit.ide import CUBEIDE
from arenac.project.cube import text as files
from arenac.support.errors import ArenacError

_MAX_DEPTH = 64
_MAX_ELEMENTS = 50_000
_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    start: int
    closing: int = 0
    """The offset of its end tag, in bytes."""
    children: list["_Element"] = field(default_factory=list)
    descendants: dict[str, list["_Element"]] = field(default_factory=dict)
    """All elements below this one, by tag, in the file's order."""

    def find(self, tag: str, super_class: str = "") -> Iterator["_Element"]:
        """The descendants with a tag and, if given, a superClass, whose numeric suffix is ignored."""
        for child in self.descendants.get(tag, ()):
            derives_from = child.attributes.get("superClass", "").rstrip(".0123456789")
            if not super_class or derives_from == f"{CUBEIDE}.{super_class}":
                yield child

    def values(self, super_class: str) -> list[str]:
        return [value for option in self.find("option", super_class) if (value := option.attributes.get("value"))]


class EclipseBuild:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._content = files.encode(files.read(path))
        self._root = self._parse()
        self._configurations = [each for each in self._root.find("configuration") if any(each.find("toolChain"))]
        description = path.with_name(".project")
        self._is_cpp = description.is_file() and "cdt.core.ccnature" in files.read(description)

    @property
    def chip(self) -> str | None:
        return next(iter(self._root.values("option.target_mcu")), None)

    @property
    def scripts(self) -> list[Path]:
        tools = ("cpp", "c") if self._is_cpp else ("c", "cpp")
        named = [
            [value for tool in tools for value in each.values(f"tool.{tool}.linker.option.script")][:1]
            for each in self._configurations
        ]
        paths = map(self._locate, dict.fromkeys(value for values in named for value in values))
        return [files.found_here(path, self.path.parent) for path in paths]

    def fragments(self, sources: Sequence[str], include_dirs: Sequence[str]) -> dict[str, str]:
        return {}

    def edited(self, include_dirs: Sequence[str]) -> str:
        edits = []
        for configuration in self._configurations:
            edits += [*self._include_paths(configuration, include_dirs), *self._source_folder(configuration)]
        content = self._content
        for start, end, new in sorted(edits, reverse=True):
            content = content[:start] + new + content[end:]
        return content.decode("utf-8", "surrogateescape")

    def _include_paths(self, configuration: _Element, folders: Sequence[str]) -> Iterator[tuple[int, int, bytes]]:
        def entries(present: Sequence[_Element]) -> list[str]:
            known = [self._locate(each.attributes.get("value", "")) for each in present]
            missing = [f"../{folder}" for folder in folders if self._locate(f"../{folder}") not in known]
            quoted = [f'"{folder}"' if " " in folder else folder for folder in missing]
            return [f'<listOptionValue builtIn="false" value="{escape(folder)}"/>' for folder in quoted]

        for language in ("c", "cpp"):
            kind = f"tool.{language}.compiler.option.includepaths"
            for option in configuration.find("option", kind):
                if lines := entries(option.children):
                    yield self._append(option, lines)
                    if empty := re.compile(rb'IS_VALUE_EMPTY="(true)"').search(self._content, *self._tag(option)):
                        yield *empty.span(1), b"false"
            whole_project = [
                each for each in configuration.find("folderInfo") if not each.attributes.get("resourcePath")
            ]
            for tool in (tool for each in whole_project for tool in each.find("tool", f"tool.{language}.compiler")):
                if not any(tool.find("option", kind)) and (language == "c" or self._is_cpp):
                    number = zlib.crc32(tool.attributes.get("id", "").encode()) >> 1
                    head = (
                        f'<option id="{CUBEIDE}.{kind}.{number}" superClass="{CUBEIDE}.{kind}" valueType="includePath">'
                    )
                    yield self._append(tool, [head, *(f"\t{line}" for line in entries([])), "</option>"])

    def _source_folder(self, configuration: _Element) -> Iterator[tuple[int, int, bytes]]:
        """The edit that makes arenac/ a source folder, unless the whole project already is one."""
        for group in configuration.find("sourceEntries"):
            entries = {each.attributes.get("name", ""): each.attributes.get("excluding", "") for each in group.children}
            in_root = "" in entries and files.FOLDER not in re.split(r"/?\||/$", entries[""])
            if entries and not in_root and files.FOLDER not in entries:
                entry = f'<entry flags="VALUE_WORKSPACE_PATH|RESOLVED" kind="sourcePath" name="{files.FOLDER}"/>'
                yield self._append(group, [entry])

    def _tag(self, element: _Element) -> tuple[int, int]:
        match = _TAG.match(self._content, element.start)
        assert match
        return match.span()

    def _append(self, parent: _Element, lines: Sequence[str]) -> tuple[int, int, bytes]:
        """The edit that appends child lines to an element: a start, an end and the new bytes."""
        before = self._content[self._content.rfind(b"\n", 0, parent.start) + 1 : parent.start]
        newline = b"\r\n" if b"\r\n" in self._content else b"\n"
        margin = newline + (b"" if before.strip() else before)
        added = b"".join(margin + b"\t" + line.encode() for line in lines)
        end = self._tag(parent)[1]
        if self._content[end - 2 : end] == b"/>":
            return end - 2, end, b">" + added + margin + f"</{parent.tag}>".encode()
        last = len(self._content[: parent.closing].rstrip())
        return last, last, added

    def _locate(self, value: str) -> Path:
        """Resolves a path in a setting. One without variables is relative to the build folder, such as Debug/."""
        name = value.strip().strip('"').replace("\\", "/")
        name = re.sub(r"^\$\{workspace_loc:/?(?:\$\{ProjName\}|[^/}]*(?=[/}]))(.*)\}", r"..\1", name)
        name = re.sub(r"^\$\{(?:ProjDirPath|PROJECT_LOC|project_loc)\}|^\$\{workspace_loc\}/[^/]*", "..", name)
        return Path(os.path.normpath(self.path.parent / "Debug" / name))

    def _parse(self) -> _Element:
        parser = expat.ParserCreate()
        open_elements, numbers = [_Element("", {}, 0)], count(1)

        def start(tag: str, attributes: dict[str, str]) -> None:
            if len(open_elements) > _MAX_DEPTH:
                raise expat.ExpatError(f"it nests deeper than the limit of {_MAX_DEPTH}")
            if next(numbers) > _MAX_ELEMENTS:
                raise expat.ExpatError(f"it has more than the limit of {_MAX_ELEMENTS:,} elements")
            if tag == "configuration" and any(each.tag == tag for each in open_elements):
                raise expat.ExpatError(f"the configuration in line {parser.CurrentLineNumber} lies inside another")
            element = _Element(tag, attributes, parser.CurrentByteIndex)
            open_elements[-1].children.append(element)
            for ancestor in open_elements:
                ancestor.descendants.setdefault(tag, []).append(element)
            open_elements.append(element)

        def end(_tag: str) -> None:
            open_elements.pop().closing = parser.CurrentByteIndex

        def refuse_doctype(*_: object) -> None:
            raise expat.ExpatError("it has a DOCTYPE")

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = refuse_doctype
        try:
            parser.Parse(self._content, True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise ArenacError(
                f"{self.path} is damaged: {error}. Restore it, or let CubeMX generate it again"
            ) from error
        return open_elements[0]
