"""The user's own C files, as they go into a project."""

import re
from pathlib import PurePath

from arenac.emit.rendering import render
from arenac.graph.custom import Binding, Custom
from arenac.plan import Plan


def bindings_of(plan: Plan) -> list[Binding]:
    return list(dict.fromkeys(kernel.op.binding for kernel in plan.kernels if isinstance(kernel.op, Custom)))


def custom_files(plan: Plan, name: str) -> dict[str, str]:
    """Headers keep their names, since the sources include them. Sources get names that any build system takes."""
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
