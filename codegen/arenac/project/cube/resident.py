"""Adapts a model's firmware files to a CubeMX project, and records the resources that the model takes."""

import json
from pathlib import PurePath

from arenac.compilation import Compilation
from arenac.emit import firmware_files
from arenac.emit.names import Names
from arenac.project.cube.ledger import Resident
from arenac.project.cube.library import library_part
from arenac.project.cube.linking import regions_named, without_preamble
from arenac.project.cube.project import CubeProject
from arenac.project.cube.text import FOLDER
from arenac.project.folder import as_bytes, digest

_PRIVATE_TO_BUILDS = ("sources", "include_dirs", "linker_script", "cmsis_nn", "self_test")


def resident_files(project: CubeProject, compilation: Compilation, position: int) -> tuple[dict[str, bytes], Resident]:
    name, plan = compilation.options.name, compilation.plan
    contents = as_bytes(firmware_files(compilation))
    manifest = json.loads(contents[f"{name}.json"])
    own_dirs = [folder for folder in manifest["include_dirs"] if not PurePath(folder).is_absolute()]
    include_dirs = [PurePath(FOLDER, folder).as_posix() for folder in own_dirs]
    if functions := manifest["cmsis_nn"]["functions"]:
        part = library_part(project, compilation.library, functions)
        contents = {
            path: part.redirect(each) if path.endswith((".c", ".h")) else each for path, each in contents.items()
        }
        contents |= part.files
        include_dirs += part.include_dirs
    # Without the paths of this PC, so that --check gives the same answer on another.
    data = {key: value for key, value in manifest.items() if key not in _PRIVATE_TO_BUILDS}
    contents[f"{name}.json"] = (json.dumps(data, indent=1) + "\n").encode()
    fragment = without_preamble(contents.pop(manifest["linker_script"]).decode()) if manifest["linker_script"] else ""
    arenas: dict[str, dict[str, int]] = {}
    names = Names.of(compilation)
    for arena in (each for each in plan.arenas if not (each.zone.is_work and compilation.options.arena == "caller")):
        arenas.setdefault(arena.zone.memory, {})[names.arena(arena.zone)] = names.arena_bytes(arena)
    return contents, Resident(
        position=position,
        channels=[f"{channel.controller}:{channel.number}" for channel in plan.channels],
        waits_by_interrupt=compilation.options.dma_wait == "interrupt",
        mpu_regions=[region.number for region in plan.mpu],
        arenas=arenas,
        include_dirs=include_dirs,
        linker_regions=_regions(project, compilation, regions_named(fragment)),
        linker_sections=fragment.splitlines(),
        files={path: digest(content) for path, content in sorted(contents.items())},
    )


def _regions(project: CubeProject, compilation: Compilation, names: set[str]) -> dict[str, tuple[int, int]]:
    """The extent of each linker region. A new one starts after the reserved bytes, such as a frame buffer."""
    regions = {}
    for memory in compilation.plan.board.memories.values():
        if memory.linker_region in names:
            skipped = 0 if memory.linker_region in project.scripts[0].regions else memory.reserved
            regions[memory.linker_region] = (memory.address + skipped, memory.size - skipped)
    return regions
