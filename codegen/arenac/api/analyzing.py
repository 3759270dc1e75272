"""analyze()."""

from pathlib import Path
from typing import Any

from arenac.compiler import compile_model
from arenac.emit import summary
from arenac.emit.names import Names
from arenac.project.saving import write_report
from arenac.report.html.page import report_page
from arenac.report.usage import trade, usage


def analyze(
    model: str | Path, board: str | Path, *, html: str | Path | None = None, force: bool = False, **options: Any
) -> dict[str, Any]:
    """The layers, buffers and memories of the plan, as `arenac analyze --json` prints them.

    `html` names a file for the report. Only with `force` does it replace one that is not an earlier, unedited report.
    """
    compilation = compile_model(model, board, options)
    names = Names.of(compilation)
    data = summary(compilation) | usage(names, compilation.as_read) | {"trade": trade(compilation)}
    if html is not None:
        write_report(Path(html), report_page(names, data), force)
    return data
