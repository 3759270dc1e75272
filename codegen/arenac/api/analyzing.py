"""analyze()."""

from pathlib import Path
from typing import Any

from arenac.board import Board
from arenac.compiler import SharedBoard, compile_model
from arenac.project.saving import write_report
from arenac.report.analysis import Analysis
from arenac.report.html.page import refusal_page, report_page
from arenac.support.errors import DoesNotFitError


def analyze(
    model: str | Path, board: str | Path, *, html: str | Path | None = None, force: bool = False, **options: Any
) -> dict[str, Any]:
    """The layers, buffers and memories of the plan, as `arenac analyze --json` prints them.

    `html` names a file for the report. Only with `force` does it replace one that is not an earlier, unedited report.
    """
    return analysis_of(model, board, html=html, force=force, **options).data


def analysis_of(
    model: str | Path, board: str | Path | Board, *, html: str | Path | None, force: bool, **options: Any
) -> Analysis:
    """A model that does not fit gets a page too, so that no earlier page goes on saying that it does."""
    try:
        compilation = compile_model(model, board, options)
    except DoesNotFitError as error:
        if html is None:
            raise
        reasons = str(error).replace("\n  Nothing was written.", "")
        write_report(Path(html), refusal_page(reasons), force)
        raise DoesNotFitError(f"{reasons}\n  Wrote this to {html}") from error
    analysis = Analysis(compilation, board.taken if isinstance(board, SharedBoard) else {})
    if html is not None:
        write_report(Path(html), report_page(analysis), force)
    return analysis
