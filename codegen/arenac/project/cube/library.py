"""Brings in the part of CMSIS-NN that a model calls.

Each source gets a file in arenac's folder that turns optimisation on and renames its functions. It is then fast in a
Debug build, and cannot clash with a copy that the project builds, whatever that one's age.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from arenac.emit.rendering import render
from arenac.kernels.cmsis_nn.library import Library
from arenac.project.cube import text as files
from arenac.project.cube.project import CubeProject
from arenac.support.errors import OptionError

_FOLDER = "cmsis_nn"
_HEADER = "arm_nnfunctions.h"
_CORE_HEADERS = ("cmsis_compiler.h", "cmsis_gcc.h")


@dataclass(frozen=True)
class LibraryPart:
    files: dict[str, bytes]
    include_dirs: list[str]
    """The include paths to add, relative to the project."""
    preamble: str
    """The lines that replace #include "arm_nnfunctions.h" in the model's own files."""

    def redirect(self, source: bytes) -> bytes:
        return re.sub(rf'#include ["<]{_HEADER}[">]\n'.encode(), lambda _: self.preamble.encode(), source)


def library_part(project: CubeProject, library: Library | None, functions: Sequence[str]) -> LibraryPart:
    if library is None:
        found = "; ".join(map(str, project.libraries)) or "the project has none"
        raise OptionError(f"--kernels cmsis-nn needs a copy of CMSIS-NN, and {found}. Name one with --cmsis-nn DIR")
    if library.root.is_relative_to(project.folder):
        raise OptionError(f"--cmsis-nn: {project.folder} is for arenac's own files. Keep your copy elsewhere")
    # Beside another copy, which may come first on the include path, the sources need their own headers next to them.
    is_in_project = library.root.is_relative_to(project.layout.root) and len(project.usage.cmsis_nn) < 2
    added = {} if is_in_project else _headers(library)
    for path in library.sources(functions):
        text = files.read(path).lstrip("\ufeff").replace("\r\n", "\n")
        context = {
            "source": path.name,
            "functions": _renamed(library, re.findall(r"\barm_\w+(?=\s*\()", files.without_c_comments(text))),
            "included": _relative(path, project.folder / _FOLDER) if is_in_project else None,
        }
        added[f"arenac_{path.name}"] = files.encode(render("cube/library.c", context) + ("" if is_in_project else text))
    include = library.root / "Include"
    header = _relative(include / _HEADER, project.folder) if is_in_project else f"{_FOLDER}/{_HEADER}"
    return LibraryPart(
        files={f"{_FOLDER}/{name}": content for name, content in added.items()},
        include_dirs=[_relative(include, project.layout.folder)] if is_in_project else [],
        preamble=render("cube/library.h", {"functions": _renamed(library, functions), "header": header}),
    )


def _renamed(library: Library, functions: Iterable[str]) -> list[str]:
    return sorted(set(filter(library.has, functions)))


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def _headers(library: Library) -> dict[str, bytes]:
    """The library's headers and licence. Copied beside its sources, they come before any on the include path."""
    include = library.root / "Include"
    paths = {path.relative_to(include).as_posix(): path for path in sorted(include.rglob("*.h"))}
    paths |= {name: folder / name for folder in library.include_dirs[1:] for name in _CORE_HEADERS}
    paths |= {path.name: path for path in sorted(library.root.glob("LICENSE*"))}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
