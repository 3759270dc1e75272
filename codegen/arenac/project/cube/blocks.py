"""Tells whether the user has edited the lines between `arenac begin` and `arenac end`."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from arenac.project.cube import text as files
from arenac.project.cube.ledger import Ledger
from arenac.project.cube.linking import memory_line
from arenac.project.cube.regions import LinkerRegion
from arenac.support.seal import has_seal, is_edited

_UNSEALED_LINE = re.compile(
    r"(?:/\* |# )arenac (?:begin: generated, and replaced by the next arenac generate|end)(?: \*/)?"
    rf'|include {files.FOLDER}/arenac\.mk|include\("\$\{{CMAKE_CURRENT_LIST_DIR\}}/{files.FOLDER}/arenac\.cmake"\)'
)
_ALIAS = re.compile(r'REGION_ALIAS\("(\w+)", [\w.-]+\);')


def has_edited_block(path: Path, ledger: Ledger) -> bool:
    """Checks a sealed block against its seal, and one without a seal against the lines in the ledger."""
    blocks = files.blocks(path, files.read(path))
    if any(is_edited(files.encode(block)) for block in blocks):
        return True
    lines = _lines(line for block in blocks if not has_seal(files.encode(block)) for line in block.splitlines())
    models = ledger.models.values()
    regions = [LinkerRegion(name, *extent) for model in models for name, extent in model.linker_regions.items()]

    def is_plumbing(line: str) -> bool:
        alias = _ALIAS.fullmatch(line)
        declares = any(line == memory_line(each) or (alias and alias[1] == each.name) for each in regions)
        return declares or bool(_UNSEALED_LINE.fullmatch(line))

    sections = Counter(line for line in lines if not is_plumbing(line))
    return bool(sections) and sections != Counter(_lines(line for model in models for line in model.linker_sections))


def _lines(lines: Iterable[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line.strip()]
