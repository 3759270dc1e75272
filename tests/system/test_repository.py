"""The repository as a whole: its examples, its package, and the direction of its imports."""

import ast
import os
import sys
from collections import defaultdict

import pytest

from support import ROOT, call, need, scons, succeed

PACKAGE = ROOT / "codegen" / "arenac"


@pytest.mark.slow
def test_examples(arm, cmsis_nn, tmp_path):
    text = succeed(scons(ROOT, f"cmsis_nn={cmsis_nn}", f"output={tmp_path}"))
    assert "drew 7, read 7" in text
    assert "".join(f"UART: label {digit}\n" for digit in "7043") + "ARENAC_OK, 0 frames lost" in text
    assert "dialled 4072#, heard 4072#\nARENAC_OK, 0 hops lost" in text
    for example in ("camera", "microphone", "stm32h743_cmsis_nn"):
        assert (tmp_path / example / "build/arm-app/app.elf").exists()


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        succeed(call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT))
        (requirement,) = tmp_path.glob("*.whl")
    else:
        need((ROOT / ".git").exists(), "a git checkout")
        requirement = f"git+{ROOT.as_uri()}"
    site = tmp_path / "site"
    succeed(
        call(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, requirement)
    )
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in succeed(
        call(sys.executable, "-c", "import arenac.support.resources as r; print(r.BOARDS)", **installed)
    )
    assert "MATCH" in succeed(
        call(site / "bin" / "arenac", "verify", "example:digits", "--board", "stm32h743", **installed)
    )


def imports_of(path):
    """Also those inside functions. Ruff forbids relative ones."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_checker_takes_only_the_plans_types_from_the_planner():
    names = (name for path in PACKAGE.glob("plan/check/*.py") for name in imports_of(path))
    assert {name.split(".")[2] for name in names if name.startswith("arenac.plan.")} == {
        *("check", "buffers", "model", "steps")
    }


def test_no_two_classes_share_a_name():
    """A leading underscore does not make a name different."""
    homes = defaultdict(list)
    for path in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(path.relative_to(PACKAGE).as_posix())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
