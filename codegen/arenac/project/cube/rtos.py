"""Recognises a project whose main() starts a scheduler, and never reaches its loop."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath

from arenac.project.cube import text as files

_STARTS = {
    "ThreadX": re.compile(r"\b(?:MX_ThreadX_Init|tx_kernel_enter)\s*\(\s*\)"),
    "FreeRTOS": re.compile(r"\b(?:osKernelStart|vTaskStartScheduler)\s*\(\s*\)"),
}
_IN_THE_IOC = {"ThreadX": re.compile(r"THREADX|.*X-CUBE-AZRTOS.*"), "FreeRTOS": re.compile(r".*FREERTOS.*")}
_USUAL_FILES = {"ThreadX": "app_threadx.c", "FreeRTOS": "freertos.c"}
_TASK_MARKS = {"ThreadX": "USER CODE BEGIN App_ThreadX_Init", "FreeRTOS": "USER CODE BEGIN RTOS_THREADS"}
RTOS_FILES = ("main.c", "main.cpp", "freertos.c", "app_freertos.c", "app_threadx.c")


@dataclass(frozen=True)
class Rtos:
    name: str
    file: str
    """The source file in which CubeMX leaves room to create tasks."""


def find_rtos(settings: Mapping[str, str], sources: Mapping[PurePath, str]) -> Rtos | None:
    """Finds the RTOS that main() starts, or without a main() the .ioc file's. `sources` are the RTOS_FILES."""
    mains = [text for path, text in sources.items() if path.stem == "main"]
    parts = [value for key, value in settings.items() if re.fullmatch(r"Mcu\.(?:IP|ThirdParty)\d+", key)]
    parts += [key.partition(".")[0] for key in settings]
    for name, start in _STARTS.items():
        is_started = any(start.search(files.without_c_comments(text)) for text in mains)
        is_listed = any(map(_IN_THE_IOC[name].fullmatch, parts))
        if is_started or (is_listed and not any("USER CODE BEGIN WHILE" in text for text in mains)):
            marked = (path.name for path, text in sources.items() if _TASK_MARKS[name] in text)
            return Rtos(name, next(marked, _USUAL_FILES[name]))
    return None
