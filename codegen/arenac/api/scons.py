"""A tool for SCons that generates a model as part of a build.

env = Environment(tools=["default", arenac.api.scons.generate])
sources = env.Arenac("build/net", "model.tflite", "stm32h743", optimize="speed")
env.Program("firmware", ["main.c", *sources])
"""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Any

from arenac.compiler import compile_model
from arenac.emit import project_files
from arenac.project.folder import as_bytes, write_project
from arenac.project.writing import LEDGER
from arenac.support.errors import ArenacError


def generate(env: Any) -> None:
    env.AddMethod(_arenac, "Arenac")


def exists(_env: Any) -> bool:
    return True


def _arenac(env: Any, folder: Any, model: Any, board: Any, *, force: bool = False, **options: Any) -> list[Any]:
    """Returns the C files to compile, and adds their include and linker paths to `env`.

    The model is compiled, in memory, each time that SCons reads the script: only then are the targets known. So a
    change of anything that reaches the output regenerates it, even of a board file that the named one extends.
    """
    from SCons.Action import Action  # type: ignore[import-untyped, unused-ignore]
    from SCons.Errors import UserError  # type: ignore[import-untyped, unused-ignore]

    try:
        compilation = compile_model(_located(env, model), _located(env, board), options)
    except ArenacError as error:
        raise UserError(f"arenac: {error}") from error
    name, contents, output = compilation.options.name, as_bytes(project_files(compilation)), env.Dir(folder)

    state = env.Value(hashlib.sha256(repr(sorted(contents.items())).encode()).hexdigest())
    action = Action(_write, f"generating {name} in $TARGET.dir")
    write = partial(write_project, Path(output.abspath), name, contents, force)
    # Precious, or SCons would delete a file that the user has edited before arenac could refuse to.
    env.Precious(env.Command([output.File(path) for path in (LEDGER, *contents)], state, action, ARENAC_WRITE=write))
    manifest = json.loads(contents[f"{name}.json"])
    compiled = env.setdefault("ARENAC_COMPILED", [])
    env.AppendUnique(CPPPATH=[env.fs.Dir(str(Path(output.abspath, path))) for path in manifest["include_dirs"]])
    env.AppendUnique(CPPDEFINES=manifest["defines"], LIBPATH=[output] if manifest["linker_script"] else [])
    env.AppendUnique(LIBS=manifest["libraries"])
    # A file that several models need, of the runtime or of CMSIS-NN, is compiled for the first.
    sources = [path for path in manifest["sources"] if path not in compiled]
    env["ARENAC_COMPILED"] = [*compiled, *(path for path in sources if "/" in path and not path.startswith("custom/"))]
    return [env.fs.File(str(Path(output.abspath, path))) for path in sources]


def _write(target: Any, source: Any, env: Any) -> None:
    from SCons.Errors import BuildError  # type: ignore[import-untyped, unused-ignore]

    try:
        env["ARENAC_WRITE"]()
    except ArenacError as error:
        raise BuildError(target[0], f"arenac: {error}") from error


def _located(env: Any, name: Any) -> str:
    """A file is relative to the script, also with a variant folder. Anything else is a built-in name."""
    if isinstance(name, str) and not name.startswith("#") and not Path(env.Dir(".").srcnode().abspath, name).is_file():
        return name
    return str(env.File(str(name) if isinstance(name, Path) else name).srcnode().abspath)
