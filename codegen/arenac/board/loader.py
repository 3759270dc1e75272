"""Finds a board by name, part number or path, and merges it over the board that it extends."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from arenac.board.parts import part_content, similar_numbers
from arenac.board.schema import DRIVERS_ON_REQUEST, FORMAT, Board
from arenac.support import resources
from arenac.support.errors import BoardError, nearest
from arenac.support.paths import as_text, real_path, user_path
from arenac.support.schema import dashed, invalid
from arenac.support.yaml_file import YamlError, read_mapping, slashed

MAX_EXTENDS = 8


def board_names() -> list[str]:
    return sorted(path.stem for path in resources.BOARDS.glob("*.yaml"))


def load_board(name_or_path: str | Path) -> Board:
    """Loads a built-in board, an STM32 part number or a board file."""
    try:
        board = Board.model_validate(_content(str(name_or_path), Path(), ()))
    except ValidationError as error:
        raise BoardError(invalid(f"the board file {name_or_path}", error)) from error
    has_nothing_to_cache = board.has_stm32_dcache and not any(map(board.is_cached, board.memories))
    return board.model_copy(update={"cache": None}) if has_nothing_to_cache else board


def is_board_path(name: str) -> bool:
    return name.strip().lower().endswith((".yaml", ".yml")) or "/" in slashed(name)


def _content(name: str, folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    """A board's keys before validation. `children` are the files that extend it, to detect a cycle."""
    plain = dashed(name)
    if plain in board_names():
        return _merged_content(resources.BOARDS / f"{plain}.yaml", children)
    if is_board_path(name) or os.path.isfile(folder / name):  # noqa: PTH113 - unlike Path's, it never raises
        return _merged_content(folder / user_path(name), children)
    if part := part_content(plain, lambda chip: _content(chip, folder, ())):
        return part
    raise BoardError(
        f"unknown board {name[:200]!r}: {_near_misses(plain[:40])}`arenac boards` lists the names. "
        "An STM32 part number or a YAML file's path works too"
    )


def _near_misses(name: str) -> str:
    near = nearest(name, [*board_names(), *sorted(similar_numbers(name))])
    return f"did you mean {' or '.join(map(repr, near[:3]))}? " if near else ""


def _merged_content(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if real_path(path) in children or len(children) > MAX_EXTENDS:
        raise BoardError(f"{path}: 'extends' goes in a circle, or deeper than the limit of {MAX_EXTENDS} files")
    try:
        content = read_mapping(path, FORMAT)
    except YamlError as error:
        raise BoardError(f"cannot read the board file {path}: {error}") from error
    parent, inherited = content.pop("extends", None), {}
    if parent is not None:
        inherited = _content(slashed(str(parent)), path.parent, (*children, real_path(path)))
    return _merge(_dma_left_by(content, inherited) | {"name": as_text(path.stem), "description": ""}, content)


def _entries(content: dict[str, Any], key: str) -> dict[str, Any]:
    return content[key] if isinstance(content.get(key), dict) else {}


def _drivers(content: dict[str, Any]) -> set[str]:
    controllers = _entries(content, "dma").values()
    return {dashed(str(each["driver"])) for each in controllers if isinstance(each, dict) and "driver" in each}


def _dma_left_by(changes: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    """A file's own driver replaces DMA that is used only on request. Memories that it removes are out of reach."""
    if _drivers(base) & {*DRIVERS_ON_REQUEST} and _drivers(changes) - {*DRIVERS_ON_REQUEST}:
        return {key: value for key, value in base.items() if key not in ("dma", "peripherals")}
    removed = [name for name, memory in _entries(changes, "memories").items() if memory is None]
    reaches = {
        name: {"reaches": [memory for memory in each["reaches"] if memory not in removed]}
        for name, each in _entries(base, "dma").items()
        if isinstance(each, dict) and isinstance(each.get("reaches"), list)
    }
    return _merge(base, {"dma": reaches}) if reaches else base


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge key by key, other values replace, and null removes."""
    merged = dict(base)
    for key, value in changes.items():
        inherited = base.get(key)
        if isinstance(value, dict):
            merged[key] = _merge(inherited if isinstance(inherited, dict) else {}, value)
        elif value is not None or inherited is None:  # a null that removes nothing may be misspelt: the schema tells
            merged[key] = value
        else:
            del merged[key]
    return merged
