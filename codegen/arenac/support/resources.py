"""Where the templates, the C runtime, the boards and the example models are."""

import pkgutil
from importlib import import_module
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries them inside the package; a checkout keeps them at its root.
_ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent.parent

BOARDS = _ROOT / "boards"
EXAMPLES = _ROOT / "examples"
RUNTIME = _ROOT / "runtime_c"
TEMPLATES = _ROOT / "templates"


def modules_of(package: str) -> list[ModuleType]:
    """Imports all of them, so that a new family of operators or kernels needs no entry in any list."""
    return [import_module(f"{package}.{each.name}") for each in pkgutil.iter_modules(import_module(package).__path__)]
