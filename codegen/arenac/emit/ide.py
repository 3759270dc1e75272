"""The files that make a generated folder a project of STM32CubeIDE, which builds the self-test."""

import re
import zlib
from collections.abc import Mapping
from html import escape
from pathlib import PurePath
from typing import Any

from arenac.board import Board
from arenac.board.database import part_numbers
from arenac.compilation import Compilation
from arenac.emit.rendering import render

CUBEIDE = "com.st.stm32cube.ide.mcu.gnu.managedbuild"
"""The prefix of the ids of STM32CubeIDE's tools and options."""

_STAND_INS = {
    "cortex-m0": "STM32F091RCTx",
    "cortex-m0plus": "STM32G0B1RETx",
    "cortex-m3": "STM32F207ZGTx",
    "cortex-m4": "STM32F407VGTx",
    "cortex-m7": "STM32H743ZITx",
    "cortex-m33": "STM32U575ZITx",
    "cortex-m55": "STM32N657X0HxQ",
}
"""The IDE takes the core from a part number, so a board that names none gets a part with its core."""
_BEYOND_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_USUAL_FPUS = {"cortex-m4": "fpv4-sp-d16", "cortex-m33": "fpv5-sp-d16"}
_CONFIGURATIONS = {"Debug": {"optimization": "og", "debug": "g3"}, "Release": {"optimization": "o2", "debug": "g0"}}


def ide_files(compilation: Compilation, manifest: Mapping[str, Any]) -> dict[str, str]:
    name, board, test = compilation.options.name, compilation.plan.board, manifest["self_test"]
    context = {
        "name": name,
        "prefix": CUBEIDE,
        "xml": lambda text: escape(_BEYOND_XML.sub("?", text)),
        "number": lambda *words: zlib.crc32(" ".join((name, *words)).encode()) >> 1,
        "configurations": _CONFIGURATIONS,
        "part": _part(board),
        "fpu": _USUAL_FPUS.get(board.core, "fpv5-d16") if board.fpu == "auto" else board.fpu,
        "defines": [*manifest["defines"], *test["arm_defines"]],
        "include_dirs": [
            f'"{folder}"' if PurePath(folder).is_absolute() else PurePath("..", folder).as_posix()
            for folder in manifest["include_dirs"]
        ],
        "linked": [PurePath(path) for path in manifest["sources"] if PurePath(path).is_absolute()],
        "excluded": ["build", "Debug", "Release", "test/host.c", "test/runner.c"],
    }
    return {".project": render("builds/project.xml", context), ".cproject": render("builds/cproject.xml", context)}


def _part(board: Board) -> str:
    """A part number that matches the board's name or description. One letter, as in F746G, is the flash size."""
    text = f"{board.description} {board.name}".lower()
    for line, letters in re.findall(r"(?:stm32|nucleo-|\bb-)([a-z]\w{3})([a-z0-9]{0,3})", text):
        pattern = re.compile(f"stm32{line}{'.' * (len(letters) == 1)}{letters.replace('x', '.')}")
        fitting = [number.partition("@")[0].upper() for number in part_numbers() if pattern.match(number)]
        if fitting:
            number = min(
                fitting,
                key=lambda each: (each.endswith("Q") != board.name.endswith("-q"), len(each), each[11] != "T", each),
            )
            return f"{number[:12]}x{number[13:]}"
    return _STAND_INS[board.core]
