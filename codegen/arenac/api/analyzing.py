"""Describes a plan."""

from pathlib import Path
from typing import Any

from arenac.compilation import Compilation
from arenac.compiler import compile_model
from arenac.emit import summary
from arenac.emit.names import Names
from arenac.plan.search import Point
from arenac.report.usage import usage


def analyze(
    model: str | Path, board: str | Path, *, html: str | Path | None = None, force: bool = False, **options: Any
) -> dict[str, Any]:
    """The layers, buffers and memories of the plan, as `arenac analyze --json` prints them.

    `html` names a file for the report. Only with `force` does it replace one that is not an earlier, unedited report.
    """
    compilation = compile_model(model, board, options)
    names = Names.of(compilation)
    data = summary(compilation) | usage(names, compilation.as_read) | {"trade": _trade(compilation)}
    if html is not None:
        from arenac.project.report_file import write_report
        from arenac.report.html import report_page

        write_report(Path(html), report_page(names, data), force)
    return data


def _trade(compilation: Compilation) -> list[dict[str, Any]]:
    plan = compilation.plan
    assert compilation.search is not None
    return [
        {"ram_bytes": point.ram, "estimated_cycles": point.cycles, "is_chosen": point == Point(plan.ram, plan.cycles)}
        for point in compilation.search.trade(plan)
    ]
