"""Reads a YAML file as people save it. Every scalar stays text: the schema decides what it means."""

import re
from pathlib import Path
from typing import Any

import yaml

from arenac.support.paths import read_at_most
from arenac.support.schema import normal_key

MAX_BYTES = 256 << 10
MAX_DEPTH = 16
MAX_VALUES = 20_000
_MAX_CHARACTERS = 4 * MAX_BYTES


class YamlError(Exception):
    """The message is to follow the file's name."""


def read_mapping(path: Path, known_format: int) -> dict[str, Any]:
    try:
        root = yaml.compose(read_at_most(path, MAX_BYTES), _Loader)
    except OSError as error:
        raise YamlError(str(error.strerror)) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise YamlError(f"line {line + 1}: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise YamlError("it is not a text file in UTF-8 or UTF-16. Save it as UTF-8") from error
    except (ValueError, OverflowError) as error:
        raise YamlError("a \\U escape or a %YAML line has a number that is out of range") from error
    if not isinstance(root, yaml.MappingNode):
        raise YamlError("expected lines of 'key: value'")
    content = _Converter().mapping(root, depth=0)
    if (found := content.get("format")) not in (None, str(known_format)):
        advice = "upgrade it" if isinstance(found, str) and found.isdigit() else "correct that line"
        raise YamlError(f"it has format {found!s:.20}, and this arenac reads format {known_format}: {advice}")
    return content


def slashed(path: str) -> str:
    """The file may have been written on Windows, and be read in CI on Linux."""
    return path.replace("\\", "/")


class _Loader(yaml.BaseLoader):
    """Stops early in a file that would take long, or overflow the stack."""

    _depth = _nodes = 0

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        # Text pasted from a web page has no-break spaces. YAML refuses a tab even at the end of a line.
        lines = self.buffer.removesuffix("\0").replace("\xa0", " ").splitlines()
        self.buffer = "\n".join(map(str.rstrip, lines)) + "\0"

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._depth, self._nodes = self._depth + 1, self._nodes + 1
        if self._depth > MAX_DEPTH + 1:
            raise YamlError(f"it is nested deeper than the limit of {MAX_DEPTH} levels")
        if self._nodes > MAX_VALUES:
            raise YamlError(f"it has more than the limit of {MAX_VALUES:,} keys and values")
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _Converter:
    """Counts values as it goes, since aliases can make a small file expand without end."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise YamlError(f"line {line}: a key must be a plain word")
            key, value = normal_key(self._scalar(key_node)), self._value(value_node, depth + 1)
            if key in result:
                raise YamlError(f"line {line}: the key {key!r} appears twice")
            sources = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(source, dict) for source in sources):
                merged |= {name: each for source in reversed(sources) for name, each in source.items()}
            else:
                result[key] = value
        return merged | result

    def _value(self, node: yaml.Node, depth: int) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or depth > MAX_DEPTH:
            raise YamlError(f"it expands beyond the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, depth + 1) for item in node.value]
        assert isinstance(node, yaml.ScalarNode)
        if node.style is None and node.value.lower() in ("", "~", "null"):
            return None
        return self._scalar(node)

    def _scalar(self, node: yaml.ScalarNode) -> str:
        self._characters += len(node.value)
        if self._characters > _MAX_CHARACTERS:
            raise YamlError(f"it expands beyond the limit of {_MAX_CHARACTERS:,} characters")
        if re.search("[\0\ud800-\udfff]", node.value):
            raise YamlError(
                f"line {node.start_mark.line + 1}: an escape in double quotes stands for no character. "
                "Write a path with / or in single quotes"
            )
        return str(node.value)
