"""Recognises a project whose main() starts a scheduler, and never reaches its loop."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

from arenac.project.cube import text as files
from arenac.project.cube.claims import IocValues

_STARTS = {
    "ThreadX": re.compile(r"\b(?:MX_ThreadX_Init|tx_kernel_enter)\s*\(\s*\)"),
    "FreeRTOS": re.compile(r"\b(?:osKernelStart|vTaskStartScheduler)\s*\(\s*\)"),
}
_IN_THE_IOC = {"ThreadX": re.compile(r"THREADX|.*X-CUBE-AZRTOS.*"), "FreeRTOS": re.compile(r".*FREERTOS.*")}
_USUAL_FILES = {"ThreadX": "app_threadx.c", "FreeRTOS": "freertos.c"}
_TASK_BLOCKS = {"ThreadX": "App_ThreadX_Init", "FreeRTOS": "RTOS_THREADS"}
_DEFINITION_BLOCKS = ("FunctionPrototypes", "PFP", "Variables", "PV")
RTOS_FILES = ("main.c", "main.cpp", "freertos.c", "app_freertos.c", "app_threadx.c")


@dataclass(frozen=True)
class Rtos:
    name: str
    file: str
    """The source file in which CubeMX leaves room to create tasks."""
    definitions: str
    """Its USER CODE block for functions."""
    creation: str | None
    """Its block for creating tasks. A kernel that was added by hand has none."""
    allocates_statically: bool


def find_rtos(settings: Mapping[str, str], sources: Mapping[PurePath, str], macros: IocValues) -> Rtos | None:
    """Finds the RTOS that main() starts, or without a main() the .ioc file's. `sources` are the RTOS_FILES."""
    mains = {path.name: text for path, text in sources.items() if path.stem == "main"}
    parts = [value for key, value in settings.items() if re.fullmatch(r"Mcu\.(?:IP|ThirdParty)\d+", key)]
    parts += [key.partition(".")[0] for key in settings]
    for name, start in _STARTS.items():
        starters = [file for file, text in mains.items() if start.search(files.without_c_comments(text))]
        is_listed = any(map(_IN_THE_IOC[name].fullmatch, parts))
        if starters or (is_listed and not any(_has_block(text, "WHILE") for text in mains.values())):
            texts = {path.name: text for path, text in sources.items()}
            marked = [file for file, text in texts.items() if _has_block(text, _TASK_BLOCKS[name])]
            is_by_hand = name == "FreeRTOS" and not (marked or is_listed)
            file = starters[0] if is_by_hand else next(iter(marked), _USUAL_FILES[name])
            blocks = [block for block in _DEFINITION_BLOCKS if _has_block(texts.get(file, ""), block)]
            definitions = next(iter(blocks), _DEFINITION_BLOCKS[not file.endswith("freertos.c")])
            creation = None if is_by_hand else _TASK_BLOCKS[name]
            return Rtos(name, file, definitions, creation, bool(macros.value("configSUPPORT_STATIC_ALLOCATION")))
    return None


def _has_block(text: str, name: str) -> bool:
    return f"USER CODE BEGIN {name} " in text
