"""Reads the files that --custom names. The Python file runs only if the model has a layer that needs it."""

import io
import re
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from arenac.graph.custom import Binding, failure
from arenac.support.errors import OptionError
from arenac.support.paths import read_at_most, user_path

MAX_FILE_BYTES = 16 << 20
_BETWEEN_FILES = re.compile(r"(?:(?<=\.[ch])|(?<=\.py))\s*,\s*", re.IGNORECASE)


def _split(rule: str) -> tuple[str, list[str]]:
    name, _, files = (part.strip() for part in rule.partition("="))
    paths = _BETWEEN_FILES.split(files)
    suffixes = [Path(path).suffix.lower() for path in paths]
    if not name or suffixes.count(".py") != 1 or ".c" not in suffixes or not {*suffixes} <= {".c", ".h", ".py"}:
        raise OptionError(f"--custom {rule}: write NAME=kernel.c,reference.py. More .c and .h files may follow")
    return name, paths


def with_paths(rules: Any, change: Callable[[str], object]) -> list[str]:
    """The rules, with each of their paths changed."""
    split = [_split(str(rule)) for rule in (rules if isinstance(rules, list | tuple) else [rules])]
    return [f"{name}={','.join(str(change(path)) for path in paths)}" for name, paths in split]


def read_bindings(rules: Sequence[str], model: str) -> dict[str, Binding]:
    """By the name of the operator."""
    bindings = [_binding(name, paths, model) for name, paths in dict(map(_split, rules)).items()]
    files: dict[str, str] = {}
    for name, text in (item for binding in bindings for item in binding.files.items()):
        if files.setdefault(name.lower(), text) != text:
            raise OptionError(f"--custom: two different files are called {name}. Rename one")
    functions = [binding.function for binding in bindings]
    if twice := [binding for binding in bindings if functions.count(binding.function) > 1]:
        raise OptionError(f"--custom: {twice[0].operator} and {twice[1].operator} would both be {twice[0].function}()")
    return {binding.operator: binding for binding in bindings}


def _binding(name: str, given: list[str], model: str) -> Binding:
    where, paths = f"--custom {name}", [user_path(path) for path in given]
    function = "custom_" + (re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or name.encode(errors="replace").hex())
    (script,) = (path for path in paths if path.suffix.lower() == ".py")
    files = {path.name: _c_text(path, where) for path in paths if path != script}
    if len(files) < len(set(paths)) - 1:
        raise OptionError(f"{where}: two of its files have the same name. Rename one")
    if not any(re.search(rf"\b{function}\b", text) for text in files.values()):
        raise OptionError(
            f"{where}: {', '.join(files)} must define\n"
            f"  void {function}(const arenac_custom_layer *layer, const void *const *inputs, void *const *outputs)"
        )

    @cache
    def reference() -> Callable[..., Any]:
        found = getattr(_module(script, where), function, None)
        if not callable(found):
            raise OptionError(f"{where}: {script} must define {function}(layer, *inputs), which returns the output")
        return cast("Callable[..., Any]", found)

    return Binding(name, function, f"{model}_{function}", files, reference)


def _content(path: Path, where: str) -> bytes:
    try:
        return read_at_most(path, MAX_FILE_BYTES)
    except OSError as error:
        raise OptionError(f"{where}: cannot read {path}: {error.strerror}") from error


def _c_text(path: Path, where: str) -> str:
    content = _content(path, where)
    if b"\0" in content:
        raise OptionError(f"{where}: {path} is not text that a C compiler reads. Save it as UTF-8")
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace").read()


def _module(path: Path, where: str) -> ModuleType:
    source, module = _content(path, where), ModuleType(f"arenac_reference_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise OptionError(f"{where}: running {path} failed{failure(error)}") from error
    return module
