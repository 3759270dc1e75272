"""boards(), and schema(): the JSON schemas of the board file and the project file, for editors."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from arenac.board import Board, board_names, load_board
from arenac.options import Options, resolve_options
from arenac.project.file import ProjectFile
from arenac.support.errors import OptionError

Schema = dict[str, Any]


def boards(name: str | Path | None = None) -> list[Board]:
    """The built-in boards, or the one of that name, part number or path."""
    found = [load_board(each) for each in (board_names() if name is None else [name])]
    for board in found:
        resolve_options(board, {})  # a board's own schema cannot check its defaults
    return found


def schema(kind: str) -> Schema:
    """The JSON schema of a 'board' or a 'project' file."""
    if kind == "board":
        board = _as_typed(_of(Board), partial=True)
        board["properties"] |= {"extends": {"type": "string"}, "defaults": _options()}
        return board
    if kind != "project":
        raise OptionError(f"there is no schema {kind!r}: choose board or project")
    project: Schema = _as_typed(_of(ProjectFile), partial=False)
    for holder in (project, project["$defs"]["ModelEntry"]):
        holder["properties"]["options"] = {"$ref": "#/$defs/Options"}
    project["$defs"]["Options"] = _options()
    return project


def _of(model: type[BaseModel]) -> Schema:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()}


def _options() -> Schema:
    options = _as_typed(Options.model_json_schema(), partial=True)
    for name, field in options["properties"].items():
        is_listed = "'array'" in str(field)
        loose = {"type": ["array", "string", "integer"]} if is_listed else {"type": "boolean"}
        if is_listed or "'off'" in str(field):  # one rule needs no list, and YAML 1.1 reads 'off' as false
            options["properties"][name] = {"description": field["description"], "anyOf": [field, loose]}
    return options


def _as_typed(node: Schema, partial: bool) -> Schema:
    """Loosens a schema to what users type: numbers may be text such as 64K, and if `partial`, keys absent or null."""
    node = {key: value for key, value in node.items() if key not in ("title", *["required"] * partial)}
    for key in ("properties", "$defs", "patternProperties"):
        node |= {key: {name: _as_typed(each, partial) for name, each in node[key].items()}} if key in node else {}
    for key in ("items", "additionalProperties"):
        node |= {key: _as_typed(node[key], partial)} if isinstance(node.get(key), dict) else {}
    for key in ("anyOf", "prefixItems"):
        node |= {key: [_as_typed(each, partial) for each in node[key]]} if key in node else {}
    if isinstance(node.get("type"), str) and node["type"] != "null":
        node["type"] = [node["type"], *["string"] * (node["type"] in ("integer", "number")), *["null"] * partial]
    return node
