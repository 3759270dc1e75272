"""Renders the fragments for CMake, Make, Keil and IAR, and the STM32CubeIDE project."""

import re
from os.path import relpath
from pathlib import Path, PurePath

from arenac.compilation import Compilation
from arenac.emit.ide import ide_files
from arenac.emit.rendering import Fields, render

# These characters cannot be quoted in a path. If CMSIS-NN's has one, the build asks for CMSIS_NN_DIR.
_BEYOND_CMAKE = re.compile(r"[\x00-\x1f\ud800-\udfff;\\]|\$<")
_BEYOND_MAKE = re.compile(r"[\x00-\x20\ud800-\udfff;\\$&|<>()'\"`]")


def build_files(compilation: Compilation, manifest: Fields, context: Fields) -> dict[str, str]:
    name, board = compilation.options.name, compilation.plan.board
    own = [path for path in manifest["sources"] if not PurePath(path).is_absolute()]
    fields = {
        **context,
        "model_sources": [path for path in own if not path.startswith("runtime/")],
        "runtime_sources": [path.removeprefix("runtime/") for path in own if path.startswith("runtime/")],
        "host_defines": manifest["host_defines"],
        "libraries": manifest["libraries"],
        "linker_script": manifest["linker_script"],
        "library": _library(manifest),
        "for_cmake": for_cmake,
        "for_make": for_make,
    }
    files = {f"{name}.cmake": render("builds/model.cmake", fields), f"{name}.mk": render("builds/model.mk", fields)}
    if board.has_sections:
        fields |= {"placed": _placed(context["sections"]), "loaded": context["code_sections"]}
        files |= {f"{name}.sct": render("builds/keil.sct", fields), f"{name}.icf": render("builds/iar.icf", fields)}
    return files | (ide_files(compilation, manifest) if board.cpu.is_arm else {})


def _library(manifest: Fields) -> Fields | None:
    """Describes CMSIS-NN to the fragments, with paths relative to its root so that a build can move it."""
    if not manifest["cmsis_nn"]["functions"]:
        return None
    folder = manifest["cmsis_nn"]["folder"] or ""

    def within(key: str) -> list[str]:
        paths = [Path(path) for path in manifest[key] if PurePath(path).is_absolute()]
        return [PurePath(relpath(path, folder)).as_posix() for path in paths]

    return {
        "cmake_folder": "" if _BEYOND_CMAKE.search(folder) else for_cmake(folder),
        "make_folder": "" if _BEYOND_MAKE.search(folder) else for_make(folder),
        "flags": manifest["cmsis_nn"]["flags"],
        "sources": within("sources"),
        "include_dirs": within("include_dirs") or ["Include"],
    }


def _placed(sections: list[Fields]) -> list[Fields]:
    """Fixed addresses for the arenas, from the top of each memory down, each within its MPU region's span."""
    tops: dict[str, int] = {}
    placed: list[Fields] = []
    for section in (each for each in sections if each["noload"]):
        address = tops.get(section["memory_name"], section["memory"].end) - section["size"]
        address -= address % section["alignment"]
        region = section["region"]
        if region and address % region.span + region.size > region.span:
            address -= address % region.span + region.size - region.span
            address -= address % section["alignment"]
        tops[section["memory_name"]] = address
        placed.append({**section, "address": address})
    return placed


def for_cmake(text: str) -> str:
    return re.sub(r'([\\"$])', r"\\\1", text)


def for_make(text: str) -> str:
    return text.replace("$", "$$").replace("#", r"\#")
