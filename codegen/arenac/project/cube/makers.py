"""CubeMX's CMake and Makefile projects. Each gets one line, which includes a file that lists the sources."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from arenac.emit.builds import for_cmake, for_make
from arenac.emit.rendering import render
from arenac.project.cube import text as files


def _uncommented(text: str) -> str:
    return re.sub(r"#.*", "", text.lstrip("\ufeff"))


class CMakeBuild:
    """A CMake project. The include goes into the top CMakeLists.txt, which CubeMX never rewrites."""

    chip = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = files.without_blocks(path, files.read(path))
        executable = re.search(r"\badd_executable\s*\(\s*([^\s)]+)", _uncommented(self._text), re.IGNORECASE)
        self._target = executable[1] if executable else None

    @property
    def scripts(self) -> list[Path]:
        folder = self.path.parent
        others = sorted([*folder.glob("*.cmake"), *folder.glob("cmake/*.cmake")])
        text = _uncommented("\n".join([self._text, *map(files.read, others)]))
        # A name with spaces follows a variable that holds its folder.
        names = re.findall(r'\}/([^"\\${}()\n]{1,250}?\.ld)\b|(?:-T|[\s"])((?!-)[^\s"\\${}()]{1,250}\.ld)\b', text)
        paths = [base / "".join(name) for name in dict.fromkeys(names) for base in (folder, folder / "cmake")]
        found = [files.found_here(Path(os.path.normpath(path)), folder) for path in paths]
        return [path for path in found if self._target and path.is_file()]

    def fragments(self, sources: Sequence[str], include_dirs: Sequence[str]) -> dict[str, str]:
        context = {
            "target": self._target,
            "sources": map(for_cmake, sources),
            "include_dirs": map(for_cmake, include_dirs),
        }
        return {"arenac.cmake": render("cube/arenac.cmake", context)}

    def edited(self, include_dirs: Sequence[str]) -> str:
        line = f'include("${{CMAKE_CURRENT_LIST_DIR}}/{files.FOLDER}/arenac.cmake")'
        return files.insert_block(self._text, len(self._text), line)


class MakeBuild:
    chip = None

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = files.without_blocks(path, files.read(path))
        self._objects = re.search(r"^OBJECTS\s*[:+]?=.*C_SOURCES", self._text, re.MULTILINE)

    @property
    def scripts(self) -> list[Path]:
        names = re.findall(r"^[ \t]*LDSCRIPT\s*[:?]?=[ \t]*([^\s$]+)", _uncommented(self._text), re.MULTILINE)
        folder = self.path.parent
        paths = [Path(os.path.normpath(folder / name.replace("\\", "/"))) for name in dict.fromkeys(names)]
        return [files.found_here(path, folder) for path in paths if self._objects]

    def fragments(self, sources: Sequence[str], include_dirs: Sequence[str]) -> dict[str, str]:
        quoted = [for_make(shlex.quote(folder)) for folder in include_dirs]
        return {"arenac.mk": render("cube/arenac.mk", {"sources": sources, "include_dirs": quoted})}

    def edited(self, include_dirs: Sequence[str]) -> str:
        assert self._objects
        return files.insert_block(self._text, self._objects.start(), f"include {files.FOLDER}/arenac.mk")
