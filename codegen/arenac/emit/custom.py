"""Copies the C files of custom operators into the project."""

import re
from pathlib import PurePath

from arenac.emit.rendering import render
from arenac.graph.custom import Binding, Custom
from arenac.plan import Plan


def bindings_of(plan: Plan) -> list[Binding]:
    return list(dict.fromkeys(kernel.op.binding for kernel in plan.kernels if isinstance(kernel.op, Custom)))


def custom_files(plan: Plan, name: str) -> dict[str, str]:
    """The copies, by path. Headers keep their names; sources are renamed to plain ASCII for any build system."""
    bindings, files = bindings_of(plan), {}
    texts = {file: text for binding in bindings for file, text in binding.files.items()}
    for file, text in texts.items():
        if file.lower().endswith(".h"):
            files[f"custom/{file}"] = text
            continue
        stem = re.sub(r"[^a-z0-9]+", "_", PurePath(file).stem.lower()).strip("_")
        path = f"custom/{name}_custom_{stem}.c"
        while path in files:
            path = path.removesuffix(".c") + "_.c"
        files[path] = render("custom.c", {"bindings": bindings, "file": file, "text": text.rstrip("\n")})
    return files
