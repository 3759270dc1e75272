"""The plan as one web page that works offline."""

from arenac.report.html.page import report_page

__all__ = ["report_page"]
