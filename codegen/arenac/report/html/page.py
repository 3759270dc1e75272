"""Renders the HTML report."""

from typing import Any

import jinja2

from arenac.plan.steps import DmaWait
from arenac.report.analysis import Analysis
from arenac.report.html import tables
from arenac.report.html.lifetimes import ROLES, Columns, arena_maps, layer_peaks, peak_text
from arenac.report.html.memories import memory_gauges
from arenac.report.html.parts import plain
from arenac.report.html.timeline import MOST_BARS, timeline
from arenac.report.html.traffic import traffic
from arenac.report.usage import peak, residents, saving_text
from arenac.support import resources
from arenac.support.seal import BLANK_SEAL
from arenac.support.units import format_bytes

GENERATOR = "arenac report"


def report_page(analysis: Analysis) -> str:
    return _render("page.html.j2", _context(analysis))


def refusal_page(reasons: str) -> str:
    """The page of a model that does not fit. `reasons` is the refusal's message."""
    headline, *lines = reasons.split("\n")
    return _render("refusal.html.j2", {"headline": headline, "lines": [line.removeprefix("  ") for line in lines]})


def _render(template: str, context: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "bytes": format_bytes,
        "count": lambda number: f"{number:,}",
        "percent": lambda fraction: f"{round(100 * fraction, 5):.8g}%",
        "plain": plain,
    }
    return environment.get_template(template).render(context, generator=GENERATOR, seal=BLANK_SEAL)


def _context(analysis: Analysis) -> dict[str, Any]:
    plan, data, pace = analysis.compilation.plan, analysis.data, analysis.pace
    columns = Columns(plan)
    alive = {kernel.op.index: size for kernel, size in layer_peaks(plan, columns).items()}
    most = peak(plan, residents(plan), columns.layers)
    roles = {buffer.role for buffer in residents(plan)}
    return {
        "data": data,
        "pace": pace,
        "occupancies": analysis.occupancies,
        "memories": memory_gauges(data),
        "slowest": tables.slowest_table(plan, data),
        "peak": peak_text(most),
        "at_peak": tables.peak_table(plan, most, columns),
        "saving": saving_text(data["saving"]),
        "alternatives": tables.alternative_table(analysis),
        "hardware": tables.hardware_table(data),
        "slots": tables.slot_table(plan),
        "roles": [(role.value, text) for role, text in ROLES.items() if role in roles],
        "arenas": [(each, tables.peak_table(plan, each.peak, columns)) for each in arena_maps(analysis.names, columns)],
        "timeline": timeline(plan, columns.layers, pace),
        "waiting": sum(span.cycles for span in plan.timeline if isinstance(span.action, DmaWait)),
        "most_bars": MOST_BARS,
        "traffic": traffic(plan),
        "ports": tables.port_table(plan, data),
        "layers": tables.layer_table(plan, data, alive),
        "buffers": tables.buffer_table(plan, columns),
    }
