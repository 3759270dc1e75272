"""Puts the models' sections into a linker script.

They are written out in the script, since the path of an INCLUDE would depend on the folder that the linker runs in.
"""

import re
from collections.abc import Mapping, Sequence

from arenac.project.cube.regions import LinkerRegion
from arenac.project.cube.script import Script, output_sections
from arenac.project.cube.text import insert_block
from arenac.support.errors import ArenacError

_COMMENT = "/* {} */"


def without_preamble(fragment: str) -> str:
    """Strips the opening comments of net.ld, which are about including it by hand."""
    return re.sub(r"\A(?:/\*.*?\*/\n)+\n*", "", fragment, flags=re.DOTALL)


def regions_named(fragment: str) -> set[str]:
    return {section.region for section in output_sections(fragment, 0, len(fragment)) if section.region}


def with_sections(script: Script, fragments: Sequence[str], regions: Mapping[str, LinkerRegion]) -> str:
    """The linker script with the models' sections inserted, and any of `regions` that it lacks declared."""
    if not fragments:
        return script.text
    # Below the heap, which grows up to the stack.
    anchor = script.heap or script.bss
    # The user's sections keep their addresses, on which their MPU regions may rely.
    later = [each for each in script.sections if each.start > anchor.start and script.region_of(each)]
    crowded = {script.region_of(each) for each in later} - {script.region_of(anchor), script.code}
    early, late = "\n".join(fragments), ""
    for section in reversed(output_sections(early, 0, len(early))):
        if script.region_of(section) in crowded:
            late = early[section.start : section.end] + "\n" + late
            early = early[: section.start] + early[section.end :].lstrip("\n")
    text = script.text
    if late:
        rest_of_line = re.compile(r"[ \t\r]*\n|").match(text, later[-1].end)
        text = insert_block(text, rest_of_line.end() if rest_of_line else later[-1].end, late, _COMMENT, "  ")
    text = insert_block(text, anchor.start, early, _COMMENT, "  ")
    if declarations := [line for region in regions.values() if (line := _declaration(script, region))]:
        text = insert_block(text, script.sections_offset, "\n".join(declarations), _COMMENT)
    return text


def _declaration(script: Script, wanted: LinkerRegion) -> str | None:
    same_place = [each for each in script.regions.values() if each.overlap(wanted.address, wanted.end)]
    if script.regions.get(wanted.name) in same_place:
        return None
    if wanted.name in script.regions:
        raise ArenacError(
            f"{script.path} has {wanted.name} at {script.regions[wanted.name].address:#x}, and the model was planned "
            f"with it at {wanted.address:#x}. Give a region the same name in each of the project's linker scripts"
        )
    if same_place:
        return f'REGION_ALIAS("{wanted.name}", {max(same_place, key=lambda each: each.size).name});'
    return memory_line(wanted)


def memory_line(region: LinkerRegion) -> str:
    return f"MEMORY {{ {region.name} : ORIGIN = 0x{region.address:08X}, LENGTH = {region.size} }}"
