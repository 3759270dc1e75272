"""Finds the parts of a project: its .ioc file, the builds that are to get the model, and those of other cores."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from arenac.project.cube import text as files
from arenac.project.cube.eclipse import EclipseBuild
from arenac.project.cube.makers import CMakeBuild, MakeBuild
from arenac.support.errors import ArenacError
from arenac.support.paths import real_path, user_path

Build = EclipseBuild | CMakeBuild | MakeBuild

_BUILDS: dict[str, tuple[str, type[Build]]] = {
    "stm32cubeide": (".cproject", EclipseBuild),
    "cmake": ("CMakeLists.txt", CMakeBuild),
    "makefile": ("Makefile", MakeBuild),
}
"""The build file and its reader, by the toolchain's name in the .ioc file."""
_TOOLCHAIN_FOLDERS = (".", "STM32CubeIDE", "Makefile")
CONTEXTS = ("CM7", "Appli", "AppliNonSecure", "NonSecure", "AppliSecure", "Secure", "FSBL", "CM4")
"""The subfolders of a project with several programs, in the order in which they are tried for the model."""
_CORES = ("CM7", "CM4")
_MAX_IOC_BYTES = 1 << 20
_SAVE_AGAIN = "Restore it, or save it again in CubeMX"


@dataclass(frozen=True)
class CubeLayout:
    root: Path
    """The folder of the whole project, with all its cores."""
    folder: Path
    """The folder with the build files of the program that gets the model."""
    settings: Mapping[str, str]
    """The keys and values of the .ioc file, if there is one."""
    builds: list[Build]

    @property
    def chip(self) -> str | None:
        names = [self.settings.get("Mcu.UserName"), self.settings.get("ProjectManager.DeviceId")]
        return next(filter(None, names + [build.chip for build in self.builds]), None)

    @property
    def scripts(self) -> list[Path]:
        return list(dict.fromkeys(path.resolve() for build in self.builds for path in build.scripts))

    @property
    def is_second_core(self) -> bool:
        return self.folder.name == "CM4" and (self.chip or "").upper().startswith("STM32H7")

    @property
    def other_cores_scripts(self) -> list[Path]:
        others = [self.folder.with_name(core) for core in _CORES if core != self.folder.name in _CORES]
        return [path for folder in others for build in _builds(folder, "") for path in build.scripts if path.is_file()]


def find_layout(given: Path) -> CubeLayout:
    path = real_path(user_path(given))
    if not path.exists():
        raise ArenacError(f"--cubeide: there is no {given}. Name the project's folder, which holds its .ioc file")
    start = path if path.is_dir() else path.parent
    root = start.parent if start.name in CONTEXTS else start
    root = root.parent if root.name in _TOOLCHAIN_FOLDERS else root
    description = path if path.suffix.lower() == ".ioc" else _find_ioc(start) or _find_ioc(root)
    settings = _read_ioc(description) if description else {}
    toolchain = settings.get("ProjectManager.TargetToolchain", "")
    for folder in (start / outer / inner for inner in (".", *CONTEXTS) for outer in _TOOLCHAIN_FOLDERS):
        if builds := _builds(folder, toolchain):
            for missing in (script for build in builds for script in build.scripts if not script.is_file()):
                raise ArenacError(f"the project links with {missing}, which is missing. Correct its linker settings")
            return CubeLayout(description.parent if description else root, folder, settings, builds)
    raise ArenacError(
        f"--cubeide: {given} has no .cproject, CMakeLists.txt or Makefile that names a linker script"
        + (f" (its toolchain is {toolchain}). " if toolchain else ". ")
        + "Name the project's folder, after CubeMX has generated it for STM32CubeIDE, CMake or Makefile"
    )


def _builds(folder: Path, toolchain: str) -> list[Build]:
    """The builds in a folder, the current toolchain's first. Another counts if its linker scripts exist."""
    kinds = sorted(_BUILDS, key=lambda kind: kind != toolchain.lower())
    found = [reader(folder / name) for name, reader in map(_BUILDS.__getitem__, kinds) if (folder / name).is_file()]
    linking = [build for build in found if build.scripts]
    return linking[:1] + [build for build in linking[1:] if all(path.is_file() for path in build.scripts)]


def _find_ioc(folder: Path) -> Path | None:
    found = sorted(path for path in folder.glob("*.[iI][oO][cC]") if not path.name.startswith("."))
    if len(found) > 1:
        raise ArenacError(f"{folder} has {' and '.join(path.name for path in found)}: give --cubeide the one to use")
    return next(iter(found), None)


def _read_ioc(path: Path) -> dict[str, str]:
    """Parses an .ioc file, which has Java properties, one on each line."""
    settings = {}
    for number, line in enumerate(re.split(r"\r\n?|\n", files.read(path, _MAX_IOC_BYTES).lstrip("\ufeff")), 1):
        key, equals, value = (part.strip() for part in line.replace("\x1a", "").partition("="))
        if key and not key.startswith(("#", "!")):
            if not equals:
                raise ArenacError(f"{path}, line {number} is damaged: expected KEY=VALUE. {_SAVE_AGAIN}")
            settings[key] = re.sub(r"\\(.)", r"\1", value)
    # Keys are sorted, and these follow those of DMA and the MPU. Without them, the file may be truncated.
    if not any(key.startswith(("Mcu.", "ProjectManager.")) for key in settings):
        raise ArenacError(f"{path} is empty or cut short: it names no chip. {_SAVE_AGAIN}")
    return settings
